"""The files that `--smt2` writes need nothing of ours: not an option, and not a time limit."""

import shutil
import subprocess
import sys
from pathlib import Path

import cvc5
import pytest

from foldproof_proof.cli import main

# Between them: quantifiers, sums, searches, a loop, strings and division.
THEOREMS = ["a_fold_strictly_shrinks", "widening_is_least", "shared_pieces_are_shared_bytes", "limits_are_sensible"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smt2")
    assert main([*THEOREMS, "--alone", "--smt2", str(folder)]) == 0
    return folder


def stock_z3(file):
    program = shutil.which("z3", path=Path(sys.executable).parent)
    return subprocess.run([program, file], capture_output=True, text=True, check=True).stdout


def cvc5_parser(file):
    solver = cvc5.Solver(cvc5.TermManager())
    parser = cvc5.InputParser(solver)
    parser.setFileInput(cvc5.InputLanguage.SMT_LIB_2_6, str(file))
    output = ""
    while not (command := parser.nextCommand()).isNull():
        output += command.invoke(solver, parser.getSymbolManager())
    return output


@pytest.mark.parametrize("name", THEOREMS)
@pytest.mark.parametrize(("solver", "run"), [("z3", stock_z3), ("cvc5", cvc5_parser)])
def test_every_file_is_unsat(folder, name, solver, run):
    assert {run(file) for file in folder.glob(f"{name}.*.{solver}.smt2")} == {"unsat\n"}
