"""Small programs in the subset, for testing the verifier itself."""

from foldproof_proof.suite import Suite
from foldproof_verif.program import Program
from foldproof_verif.queries import proof
from foldproof_verif.solvers import solve

IMPORTS = """
from dataclasses import dataclass, replace
from itertools import pairwise
from foldproof_kernel.spec import decreases, invariant
"""
HINTS = "from foldproof_proof.hints import at_calls, during, hide, requires, use\n"


def toy_suite(theorems, kernel=""):
    """The theorems are the module `thm`, and may import from the module `toy`."""
    return Suite(program=Program.from_text({"toy": kernel + "\n"}, {"thm": IMPORTS + HINTS + theorems}))


def solver_proves(suite, name, solver, seconds=10):
    """By the solver alone, lemmas included, with no replay to catch a wrong answer."""
    plan = proof(suite.program, suite.provable[name].function)
    return all(solve(item.query, solver, seconds).status == "unsat" for item in plan.obligations) and all(
        solver_proves(suite, suite.name_of[lemma], solver, seconds) for lemma in plan.relied_on
    )
