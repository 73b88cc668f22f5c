import os
import re
import subprocess
import sys


def test_the_demo_folds_recovers_a_detail_and_leaves_nothing(tmp_path):
    scratch = dict.fromkeys(("HOME", "TMPDIR", "XDG_DATA_HOME"), str(tmp_path))
    command = [sys.executable, "-c", "import sys; from foldproof.cli import main; sys.exit(main(['demo']))"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | scratch, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")

    def row(name):
        [line] = [line for line in done.stdout.splitlines() if line.startswith(f"  {name}")]
        return [float(cell.replace(",", "").rstrip("%")) for cell in line.split()[-2:]]

    assert row("Peak context")[0] < 200_000 < row("Peak context")[1]
    assert row("Folds")[0] >= 5
    assert row("Cache breaks") == [0, 0]
    assert row("Cache read share")[0] > 90
    assert row("Bill")[0] < row("Bill")[1] / 2
    assert re.search(r"staging database is on port \d{5}", done.stdout)
    assert "model is scripted" in done.stdout and "\x1b" not in done.stdout
    assert list(tmp_path.iterdir()) == []
