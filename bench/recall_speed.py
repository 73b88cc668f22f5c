"""How long a search and a hint take in a very long conversation, and how much room the index needs."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from foldproof import pipeline, tools
from foldproof.http.server import Proxy
from foldproof.settings import Settings
from foldproof.sim import Agent, Provider, Workload, call

STRIDE = 2_000
QUERIES = 60
COMMON = ("self", "return None", "raise ValueError", "def __init__(self", "import os sys re", "the file is not found")


@contextmanager
def timed(module: object, name: str) -> Iterator[list[float]]:
    """The CPU time of each call that the proxy makes to one of its functions."""
    times: list[float] = []
    inner: Callable[..., Any] = getattr(module, name)

    def timing(*arguments: Any) -> Any:
        start = time.thread_time()
        result = inner(*arguments)
        times.append(time.thread_time() - start)
        return result

    with patch.object(module, name, timing):
        yield times


def pause_for_index(proxy: Proxy) -> None:
    """Indexing happens between requests. A real model leaves seconds for it, and a scripted one none."""
    services = proxy.pipeline.services
    [(step,)] = services.ledger.store.query("SELECT max(id) FROM steps")
    while any(place.id < 0 for place in services.index.backlog(services.ledger.branch(step))):
        time.sleep(0.1)


def spread(times: list[float]) -> str:
    ordered = sorted(seconds * 1e3 for seconds in times)
    high = ordered[len(ordered) * 95 // 100]
    return f"median {median(ordered):.1f} ms, 95th percentile {high:.1f}, most {ordered[-1]:.1f}"


def report(messages: int) -> None:
    work, rng = Workload(1), random.Random(1)
    lines = [line.strip() for lines in work.files.values() for line in lines if len(line.strip()) > 30]
    with (
        TemporaryDirectory() as folder,
        Provider(window=200_000, keep=2) as provider,
        Proxy(Settings(port=0, data_dir=Path(folder), window=200_000)) as proxy,
    ):
        agent = Agent("anthropic", f"{proxy.url}/bili/{provider.url}")
        agent.timeout = 600
        while len(agent.history) < messages:
            work.fill(agent, min(len(agent.history) + STRIDE, messages))
            agent.step()
        with timed(tools, "run") as searches:
            for query in [*COMMON, *rng.sample(lines, QUERIES - len(COMMON))]:
                pause_for_index(proxy)
                provider.script(call("search_context", query=query), "Done.")
                agent.step("continue")
        with timed(pipeline, "offer_recall") as hints:
            for line in rng.sample(lines, QUERIES):
                pause_for_index(proxy)
                provider.script("Done.")
                agent.step(f"Where did we see this? {line}")
        body = len(agent.body())
        sizes = {path.name: path.stat().st_size for path in Path(folder).iterdir()}
    index = sum(size for name, size in sizes.items() if name.startswith("search"))
    print(f"{len(agent.history):,} messages, {body / 1e6:.0f} MB")
    print(f"search_context: {spread(searches)}\nhint: {spread(hints)}")
    print(f"index {index / body:.2f} of the conversation's size, data folder {sum(sizes.values()) / body:.2f}")
