import shutil
import subprocess
from pathlib import Path

import pytest

import foldproof_kernel
from foldproof_proof.gallery import Bug, bugs, find, main
from foldproof_replay.code import Code
from foldproof_replay.run import FAILED
from foldproof_replay.runs import STATE, end_of, first_of_type
from foldproof_replay.witness import load, save
from foldproof_verif.source import RefusalError

GALLERY = bugs()


def test_there_are_seven_bugs():
    assert len(GALLERY) == 7


@pytest.mark.parametrize("name", GALLERY)
def test_the_solver_finds_the_bug_and_replay_confirms_it(name, tmp_path):
    buggy, witness = find(GALLERY[name])
    assert witness is not None
    save(witness, tmp_path / "witness.json")
    assert load(tmp_path / "witness.json", buggy).replay().status == FAILED
    assert not load(tmp_path / "witness.json", Code.installed()).replay().fails
    if state := first_of_type(witness.function, STATE):
        assert end_of(buggy, witness.run) == witness.arguments[state]


@pytest.mark.parametrize("name", GALLERY)
def test_the_patch_plants_the_same_bug(name, tmp_path, capsys):
    kernel = shutil.copytree(Path(foldproof_kernel.__file__).parent, tmp_path / "kernel" / "foldproof_kernel")
    assert main([name, "--patch"]) == 0
    subprocess.run(["git", "apply"], input=capsys.readouterr().out.encode(), cwd=tmp_path, check=True)
    assert (kernel / f"{GALLERY[name].module}.py").read_text("utf-8") == GALLERY[name].texts()[1]


def test_a_harmless_patch_is_not_found():
    assert find(Bug("none", "", "rounds", "rounds.done + 1", "1 + rounds.done", "round_is_counted"))[1] is None


def test_a_patch_that_no_longer_applies_says_so():
    with pytest.raises(RefusalError, match="stale does not apply"):
        Bug("stale", "", "fold", "no such text", "", "").patch()
