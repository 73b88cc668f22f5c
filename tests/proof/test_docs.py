import ast
import re
from pathlib import Path

import pytest

from foldproof_proof import cli
from foldproof_proof.gallery import bugs, find
from foldproof_proof.mutants.cli import recorded_reasons
from foldproof_proof.suite import Suite
from foldproof_proof.table import table
from foldproof_replay.show import story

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
    code, witness = find(bugs()["half-applied-batch"])
    assert [line for line in story(witness, code) if line not in page("debugging.md") and "violated" not in line] == []
