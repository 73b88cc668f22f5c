"""`foldproof verify`, on the real kernel and on small programs with known verdicts."""

import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from foldproof_proof import prove, runner
from foldproof_proof.cli import main
from foldproof_proof.prove import BAD_ANNOTATION, FAULT, PROVED, REFUTED, UNDECIDED, Options, decide
from foldproof_verif import terms
from foldproof_verif.solvers import SOLVERS, Answer, Query, solve
from foldproof_verif.source import read_package
from support.toys import IMPORTS, toy_suite

FOLD = "foldproof_kernel.fold"
THEOREM = "a_fold_touches_only_its_range"
COUNT = """
def count(n: int) -> int:
    i = 0
    while i < n:
        invariant(lambda: {invariant})
        decreases(lambda: {measure})
        i = i + 1
    return i
"""


def planted(old, new):
    text = read_package("foldproof_kernel")[FOLD].text
    assert text.count(old) == 1
    return {FOLD: text.replace(old, new)}


def verdict(name, theorems="", kernel=""):
    suite = toy_suite(theorems, IMPORTS + kernel)
    return decide(suite, suite.claims[name], Options())


def test_a_theorem_gets_one_line_with_both_solvers(capsys):
    assert main([THEOREM]) == 0
    lines = capsys.readouterr().out.splitlines()
    (line,) = [line for line in lines if THEOREM in line]
    assert line.startswith("proved") and "z3 proved" in line and "cvc5 proved" in line
    assert any("fold.fold_is_total" in line for line in lines), "what it relies on is proved with it"


def test_an_off_by_one_in_the_fold_prints_a_replayed_counterexample(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report = tmp_path / "junit.xml"
    bug = planted("(block,) + view[hi:]", "(block,) + view[hi + 1 :]")
    assert main([THEOREM, "--alone", "--junit", str(report)], bug) == 1
    printed = capsys.readouterr().out
    assert printed.startswith("REFUTED")
    assert "AssertionError" in printed and "len(after.view) == len(view) - (hi - lo) + 1" in printed
    (case,) = ElementTree.parse(report).getroot()
    assert case.get("name") == THEOREM and case.find("failure").get("message") == REFUTED


def test_a_theorem_is_no_better_than_what_it_relies_on(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bug = planted("tokens < total(view[lo:hi])", "tokens <= total(view[lo:hi])")
    assert main(["a_fold_is_lawful", "--solver", "z3"], bug) == 1
    verdicts = {line.split()[1]: line.split()[0] for line in capsys.readouterr().out.splitlines() if " z3 " in line}
    assert verdicts["a_fold_strictly_shrinks"] == "REFUTED" and verdicts["a_fold_is_lawful"] == "UNSUPPORTED"


def test_a_kernel_outside_the_subset_fails_the_run(capsys):
    assert main([], planted("state.edits + 1", "state.edits + 1.0")) == 1
    assert "fold.py:" in capsys.readouterr().err


def test_a_function_that_no_theorem_reaches_fails_the_run(capsys, monkeypatch):
    theorem = 'from toy import used\ndef claim(n: int) -> None:\n "."\n assert used(n) > n\n'
    suite = toy_suite(theorem, "def used(n: int) -> int: return n + 1\ndef idle(n: int) -> int: return n")
    monkeypatch.setattr("foldproof_proof.cli.suite_for", lambda _: suite)
    monkeypatch.setattr(runner, "_decide_all", lambda *_: (decide(suite, c, Options()) for c in suite.claims.values()))
    assert main([]) == 1
    printed = capsys.readouterr().out
    assert "3 of 3 proved" in printed and "what toy.idle does" in printed and "what toy.used does" not in printed


def test_a_misspelt_name_is_an_error_with_a_suggestion(capsys):
    with pytest.raises(SystemExit) as stopped:
        main(["a_fold_strictly_shrink"])
    assert stopped.value.code == 2 and "did you mean a_fold_strictly_shrinks?" in capsys.readouterr().err


def test_the_query_files_run_in_the_stock_solver(tmp_path):
    assert main(["a_fold_strictly_shrinks", "--alone", "--smt2", str(tmp_path)]) == 0
    files = sorted(tmp_path.glob("*.z3.smt2"))
    assert files and len(files) == len(list(tmp_path.glob("*.cvc5.smt2")))
    program = shutil.which("z3", path=Path(sys.executable).parent)
    for file in files:
        assert subprocess.run([program, file], capture_output=True, text=True, check=True).stdout == "unsat\n"


@pytest.mark.parametrize(
    ("body", "error"),
    [("v[n]", "IndexError"), ("7 // n", "ZeroDivisionError"), ("next(x for x in v if x > n)", "StopIteration")],
)
def test_a_kernel_function_that_can_raise_is_refuted(body, error):
    result = verdict("toy.f_is_total", kernel=f"def f(n: int, v: tuple[int, ...]) -> int: return {body}")
    assert result.verdict == REFUTED and error in "\n".join(result.notes)


@pytest.mark.parametrize(
    ("invariant", "measure", "expected"),
    [("i >= 0", "n - i", PROVED), ("i < 2", "n - i", BAD_ANNOTATION), ("i >= 0", "n", BAD_ANNOTATION)],
)
def test_a_wrong_loop_annotation_is_reported_as_such(invariant, measure, expected):
    assert verdict("toy.count_is_total", kernel=COUNT.format(invariant=invariant, measure=measure)).verdict == expected


def test_a_true_theorem_without_its_invariant_is_undecided():
    theorem = 'from toy import count\ndef claim(n: int) -> None:\n "."\n {}\n assert count(n) == max(n, 0)\n'
    kernel = COUNT.format(invariant="i >= 0", measure="n - i")
    assert verdict("claim", theorem.format("n = n"), kernel).verdict == UNDECIDED
    assert verdict("claim", theorem.format("during(count, lambda i: i <= max(n, 0))"), kernel).verdict == PROVED


def test_holding_for_short_tuples_is_no_proof():
    assert verdict("claim", 'def claim(v: tuple[int, ...]) -> None:\n "."\n assert len(v) < 99').verdict == UNDECIDED


def test_a_witness_that_does_not_reproduce_is_a_fault_of_the_verifier(monkeypatch):
    monkeypatch.setattr(terms, "maximum", lambda left, _: left)
    assert verdict("claim", 'def claim(n: int) -> None:\n "."\n assert max(n, 0) >= 0').verdict == FAULT


def test_one_solver_alone_is_not_enough(monkeypatch):
    def doubting(query, solver, seconds):
        return Answer("unknown", 0) if solver == "cvc5" else solve(query, solver, seconds)

    monkeypatch.setattr(prove, "solve", doubting)
    result = verdict("claim", 'def claim(n: int) -> None:\n "."\n assert max(n, 0) >= n')
    assert result.verdict == UNDECIDED and result.solvers == {"z3": PROVED, "cvc5": UNDECIDED}


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_solver_gives_up_at_its_time_limit(solver):
    pigeons = range(14)
    nests = "".join(f"(declare-const p{n} Int)(assert (< 0 p{n} {len(pigeons)}))" for n in pigeons)
    apart = "".join(f"(assert (not (= p{a} p{b})))" for a in pigeons for b in range(a))
    assert solve(Query(f"(set-logic QF_UFLIA){nests}{apart}(check-sat)"), solver, 0.2).status == "unknown"


@pytest.mark.parametrize("solver", SOLVERS)
def test_either_solver_gives_a_witness_of_records_and_bytes(solver):
    suite = toy_suite("""
@dataclass(frozen=True)
class Bag:
    items: tuple[bytes, ...]
    size: int
def claim(bags: tuple[Bag, ...]) -> None:
    "."
    assert not any(bag.size == -3 and bag.items == (b'a"', b"\\xff\\\\") for bag in bags)
""")
    assert decide(suite, suite.claims["claim"], Options(solvers=[solver])).verdict == REFUTED
