import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import pytest

from foldproof.sim import BrokenReply
from support.folding import SMALL_FLAGS, FoldingRun

PHOENIX = Path(__file__).parents[1] / "support" / "phoenix.py"


def test_kill_9_at_200_random_points(provider, data_dir):
    run, rng, durations = FoldingRun(provider), random.Random(0), []
    command = [sys.executable, "-P", PHOENIX, "--port=0", f"--data-dir={data_dir}", *SMALL_FLAGS]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as phoenix:

        def next_life():
            url = phoenix.stdout.readline().strip()
            assert url.startswith("http"), url
            run.through(SimpleNamespace(url=url))

        for life in range(200):
            next_life()
            # In one life of four, the kill can fall in the first request, which recovers from the last kill.
            if life % 4 < 3:
                started = time.monotonic()
                run.steps(1)
                durations.append(time.monotonic() - started)
            print(rng.uniform(0, median(durations[-9:])), file=phoenix.stdin, flush=True)
            with pytest.raises(BrokenReply, match="connection failed"):
                run.steps(10_000)
        next_life()
        run.steps(3)
    run.check(data_dir)
    assert len(provider.breaks) >= 20
