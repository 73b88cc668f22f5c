"""`foldproof replay`, on a copy of the packages in which a bug is planted as a user would plant it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import foldproof_kernel
from foldproof_replay.cli import main

THEOREM = "a_fold_strictly_shrinks"
GOOD, BAD = "0 <= tokens < total(", "0 <= tokens <= total("


class Checkout:
    def __init__(self, folder, old, new):
        self.folder = folder
        kernel = shutil.copytree(Path(foldproof_kernel.__file__).parent, folder / "foldproof_kernel")
        text = (kernel / "fold.py").read_text("utf-8")
        assert old in text
        (kernel / "fold.py").write_text(text.replace(old, new), "utf-8")

    def run(self, *words, typed=""):
        environment = os.environ | {"PYTHONPATH": str(self.folder)}
        command = [sys.executable, *words]
        return subprocess.run(command, input=typed, cwd=self.folder, env=environment, capture_output=True, text=True)

    def foldproof(self, *words, typed=""):
        return self.run(shutil.which("foldproof", path=Path(sys.executable).parent), *words, typed=typed)


@pytest.fixture(scope="module")
def buggy(tmp_path_factory):
    return Checkout(tmp_path_factory.mktemp("buggy"), GOOD, BAD)


@pytest.fixture(scope="module")
def witness(buggy):
    done = buggy.foldproof("verify", THEOREM, "--alone", "--solver", "z3")
    assert done.returncode == 1 and f"foldproof replay witnesses/{THEOREM}.json" in done.stdout
    return buggy.folder / "witnesses" / f"{THEOREM}.json"


def labels(output):
    return [line.split()[0] for line in output.splitlines()[1:] if not line.startswith(" ")]


def test_it_shows_the_run_then_state_step_state_and_the_violated_line(buggy, witness):
    done = buggy.foldproof("replay", witness)
    assert done.returncode == 1
    assert [label for label in labels(done.stdout) if label != "given"] == ["run", "state", "step", "state", "violated"]
    assert "fold(state, limits, lo=1, hi=2" in done.stdout and "assert total(outcome.state.view)" in done.stdout


def test_the_saved_witness_is_as_small_as_can_be(witness):
    data = json.loads(witness.read_text())
    assert [step["step"] for step in data["run"]["steps"]] == ["append"] * 3
    assert set(data["arguments"]["limits"].values()) == {0}


def test_once_the_bug_is_fixed_it_holds(witness, capsys):
    assert main([str(witness)]) == 0
    assert labels(capsys.readouterr().out)[-1] == "holds"


def test_pdb_stops_in_the_kernel(buggy, witness):
    done = buggy.foldproof("replay", witness, "--pdb", typed="p ('range', lo, hi)\ncontinue\n")
    assert "fold.py(" in done.stdout and ")fold()" in done.stdout and "('range', 1, 2)" in done.stdout
    assert (done.returncode, done.stderr) == (1, "")


def test_quitting_pdb_is_quiet(buggy, witness):
    assert buggy.foldproof("replay", witness, "--pdb", typed="quit\n").stderr == ""


def test_pdb_stops_where_the_kernel_raises(witness, tmp_path):
    raising = Checkout(tmp_path, "and view[lo].opens", "and view[lo + 9].opens")
    done = raising.foldproof("replay", witness, "--pdb", typed="quit\n")
    assert "IndexError" in done.stdout and ")foldable()\n-> and view[lo + 9].opens" in done.stdout


def test_the_regression_test_fails_with_the_bug_and_passes_without(buggy, witness, tmp_path):
    test = tmp_path / "test_regression.py"
    assert buggy.foldproof("replay", witness, "--pytest", "--out", test).returncode == 0
    script = f"import runpy; runpy.run_path({str(test)!r})['test_{THEOREM}']()"
    assert "AssertionError" in buggy.run("-c", script).stderr
    assert "1 passed" in Checkout(tmp_path, GOOD, GOOD).run("-m", "pytest", "-q", test).stdout


def test_an_existing_test_is_not_overwritten(witness, tmp_path, capsys):
    copy = shutil.copy(witness, tmp_path)
    test = tmp_path / f"test_{THEOREM}.py"
    assert main([copy, "--pytest"]) == 0 and test.exists()
    test.write_text("edited")
    assert main([copy, "--pytest"]) == 2
    assert "exists" in capsys.readouterr().err and test.read_text() == "edited"


def test_it_needs_no_solver(buggy, witness):
    script = "import sys; sys.modules.update(z3=None, cvc5=None, libcst=None); from foldproof.cli import main; main()"
    done = buggy.run("-c", script, "replay", witness)
    assert "violated" in done.stdout and done.stderr == ""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_and_crlf_change_nothing(witness, tmp_path, capsys, encoding):
    saved = tmp_path / "saved.json"
    saved.write_text(witness.read_text(), encoding, newline="\r\n")
    outputs = [(main([str(file)]), capsys.readouterr()) for file in (witness, saved)]
    assert outputs[0] == outputs[1]


def refusal(file, capsys):
    assert main([str(file)]) == 2
    printed = capsys.readouterr()
    assert printed.out == "" and printed.err.count("\n") == 1
    return printed.err


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not JSON"),
        (b'{"witness": 1,', "not JSON"),
        (b"\xff\x00\xfe", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"9" * 100_000, "not JSON"),
        (b" " * 2_000_000, "larger than"),
        (b"[]", "not a witness"),
        (b'{"witness": 2}', "has format 2"),
        (b'{"witness": 1}', '"function" should name'),
    ],
    ids=lambda value: value[:12],
)
def test_a_malformed_file(tmp_path, capsys, content, reason):
    (tmp_path / "w.json").write_bytes(content)
    assert reason in refusal(tmp_path / "w.json", capsys)


def test_a_missing_file(tmp_path, capsys):
    assert "No such file" in refusal(tmp_path / "w.json", capsys)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda data: data.update(function=data["function"] + "_old"), "may be outdated"),
        (lambda data: data["arguments"].pop("lo"), "arguments lacks 'lo'. The witness may be outdated"),
        (lambda data: data["arguments"]["limits"].update(old=1), "arguments.limits has the unknown 'old'"),
        (lambda data: data["arguments"].update(lo=True), "arguments.lo should be an integer"),
        (lambda data: data["arguments"].update(lo="1 + 1"), "arguments.lo should be an integer"),
        (lambda data: data["arguments"]["state"].update(view=3), "arguments.state.view should be a list"),
        (lambda data: data["arguments"]["state"].update(view=[3]), "arguments.state.view[0] should be an object"),
        (lambda data: data.update(run=[1]), "run should be an object"),
        (lambda data: data["run"]["steps"][0].update(step="print"), "run.steps[0] should have"),
    ],
)
def test_an_outdated_or_ill_typed_witness(witness, tmp_path, capsys, change, reason):
    data = json.loads(witness.read_text())
    change(data)
    (tmp_path / "w.json").write_text(json.dumps(data))
    assert reason in refusal(tmp_path / "w.json", capsys)


@pytest.mark.parametrize(
    "function",
    [
        "builtins.print",
        "this.s",
        "foldproof_proof.hints.requires",
        "foldproof_kernel.fold.replace",
        "foldproof_kernel.fold.Span",
        "foldproof_kernel.fold.__builtins__",
        "foldproof_kernel.fold.fold.__call__",
    ],
)
def test_a_witness_can_name_only_what_the_kernel_or_the_theorems_define(tmp_path, capsys, function):
    (tmp_path / "w.json").write_text(json.dumps({"witness": 1, "function": function, "arguments": {}}))
    assert "there is no theorem or kernel function" in refusal(tmp_path / "w.json", capsys)
