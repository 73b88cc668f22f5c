"""A false proof is the one fault that replay cannot show, so each way to one that we know of is kept here."""

import ast
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest

from foldproof_proof.prove import UNSUPPORTED, VACUOUS, Options, decide
from foldproof_proof.runner import run
from foldproof_replay.code import KERNEL, THEOREMS
from foldproof_replay.loader import Loader
from foldproof_verif.solvers import SOLVERS
from foldproof_verif.source import RefusalError, read_package
from support.toys import HINTS, IMPORTS, solver_proves, toy_suite

ATTEMPTS = tomllib.loads(Path(__file__).with_name("false_theorems.toml").read_text("utf-8"))


@pytest.mark.parametrize("name", ATTEMPTS)
def test_a_false_theorem_is_not_proved(name):
    attempt = ATTEMPTS[name]
    # As bytes, which is how an import reads a file.
    texts = {"toy": attempt.get("kernel", "").encode(), "thm": (IMPORTS + HINTS + attempt["theorems"]).encode()}
    claim = Loader({module: (module, text) for module, text in texts.items()}, {}).get("thm", "claim")
    with pytest.raises((AssertionError, ArithmeticError, AttributeError, IndexError, NameError, TypeError)):
        claim(-7, (1, 2))
    try:
        suite = toy_suite(**attempt)
        proving = [solver for solver in SOLVERS if solver_proves(suite, "claim", solver, seconds=2)]
    except RefusalError:
        proving = []
    assert proving == []


def test_a_true_theorem_is_proved_by_the_same_means():
    attempt = ATTEMPTS["lemma_without_its_premise"]["theorems"].replace("use(", "requires(n > 1)\n    use(")
    assert all(solver_proves(toy_suite(attempt), "claim", solver) for solver in SOLVERS)


@pytest.mark.parametrize("premise", ["n < 0 < n", "len(v) > 0 and all(x != x for x in v)", "len(v[n:]) > len(v)"])
def test_premises_that_nothing_meets_are_no_proof(premise):
    suite = toy_suite(f'def claim(n: int, v: tuple[int, ...]) -> None:\n "."\n requires({premise})\n assert n == 1')
    assert decide(suite, suite.claims["claim"], Options()).verdict == VACUOUS


def test_lemmas_cannot_prove_each_other():
    lemma = 'def {}(n: int) -> None:\n "."\n use({}, n)\n assert n != 12345\n'
    text = HINTS + lemma.format("hen", "egg") + lemma.format("egg", "hen")
    results = run((("foldproof_proof.theorems.circle", text),), ["hen"], Options(), jobs=1, alone=False)
    verdicts = {result.name: result.verdict for result in results}
    assert verdicts == {"hen": UNSUPPORTED, "egg": UNSUPPORTED}


@pytest.mark.parametrize("package", [KERNEL, THEOREMS])
def test_no_code_lies_where_the_verifier_does_not_read(package):
    folder = Path(find_spec(package).origin).parent
    read = {Path(module.path) for module in read_package(package).values()}
    assert set(folder.rglob("*.py")) - read == {folder / "__init__.py"}
    assert [type(node.value) for node in ast.parse((folder / "__init__.py").read_bytes()).body] == [ast.Constant]
