import ast
import re
from pathlib import Path

import pytest

from foldproof_proof import cli
from foldproof_proof.gallery import bugs
from foldproof_proof.mutants.cli import recorded_reasons
from foldproof_proof.suite import Suite
from foldproof_proof.table import table
from foldproof_replay.code import parameters
from foldproof_replay.runs import Run, Step, end_of, record_class
from foldproof_replay.show import story
from foldproof_replay.witness import Witness

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / name).read_text("utf-8")


def test_the_table_of_theorems_is_current():
    assert page("theorems.md") == table(Suite()), "run: python -m foldproof_proof.table > docs/theorems.md"


def test_every_option_of_verify_is_documented(capsys):
    with pytest.raises(SystemExit):
        cli.main(["--help"])
    options = set(re.findall(r"--[a-z][\w-]+", capsys.readouterr().out)) - {"--help"}
    assert options == set(re.findall(r"--[a-z][\w-]+", page("verification.md")))


def test_every_survivor_and_every_bug_is_listed():
    assert all(f"`{key.partition(':')[0]}`" in page("verification.md") for key in recorded_reasons())
    assert all(re.search(f"`{bug.name}`.*`{bug.theorem}`", page("debugging.md")) for bug in bugs().values())


def test_the_example_theorem_is_proved():
    source = re.search(r"```python\n(.*?)```", page("verification.md"), re.DOTALL)[1]
    assert cli.main([ast.parse(source).body[-1].name], {"foldproof_proof.theorems.example": source}) == 0


def test_the_walk_through_shows_the_real_witness():
    # Not the solver's witness, which may differ between its versions, but the one that the page describes.
    code = Suite(bugs()["half-applied-batch"].overrides()).code

    def record(name, **fields):
        kind = record_class(code, f"foldproof_kernel.{name}")
        return kind(**{field: of() for field, of in parameters(kind).items()} | fields)

    messages = [record("state.Message"), record("state.Message", kind=2, tokens=1), record("state.Message")]
    run = Run(record("state.Limits"), tuple(Step("append", {"message": message}) for message in messages))
    asks = (record("fold.Ask", first=2, last=2), record("fold.Ask"))
    theorem = code.function("foldproof_proof.theorems.batches.a_failed_batch_changes_nothing")
    witness = Witness(theorem, {"state": end_of(code, run), "limits": run.limits, "asks": asks}, run)
    assert [line for line in story(witness, code) if line not in page("debugging.md") and "violated" not in line] == []
