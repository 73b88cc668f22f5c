"""Looks for a witness against a mutant: among generated cases, which is cheap, and then with the solver."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from random import Random

import libcst as cst

from foldproof_proof.cases import Case, breed, solver_witness
from foldproof_proof.mutants.changes import Mutant, definitions, without_hints
from foldproof_proof.suite import Claim, Suite
from foldproof_replay.code import KERNEL, Code
from foldproof_replay.run import UNMET
from foldproof_replay.samples import Sampler
from foldproof_replay.witness import Witness, from_json, to_json
from foldproof_verif.program import Program
from foldproof_verif.source import load

GENERATED, SOLVED, SURVIVED = "generated", "solved", "survived"
CASES = 500  # for each theorem
TOTALITY_CASES = 100
CLOSEST = 6  # theorems put to the solver
SIZES = (2, 4)
SECONDS = 20


class BaselineError(Exception):
    """A theorem fails on the kernel as it is, so a failure on a mutant would mean nothing."""


@dataclass(frozen=True)
class Verdict:
    mutant: Mutant
    how: str
    claim: str = ""
    status: str = ""  # of the replay


@cache
def _mentions(text: str) -> dict[str, set[str]]:
    names = {name: ast.walk(node) for name, node in definitions(text).items()}
    return {name: {node.id for node in nodes if isinstance(node, ast.Name)} for name, nodes in names.items()}


def _bare_suite(code: Code) -> Suite:
    kernel, theorems = (
        {name: load(name, path, without_hints(text)) for name, (path, text) in sources.items()}
        for sources in (code.kernel, code.theorems)
    )
    return Suite(program=Program(kernel, theorems))


class Hunter:
    def __init__(self, suite: Suite) -> None:
        self.real = suite.code
        self.suite = _bare_suite(self.real)
        self._sampler = Sampler(self.suite.code, Random(0))
        self._cases: dict[str, list[Case]] = {}
        self._reach = {name: self._names_behind(claim) for name, claim in self.suite.claims.items()}

    def _names_behind(self, claim: Claim) -> set[str]:
        """The full names of all that a claim mentions, directly or not."""
        found, todo = set(), [claim.function]
        while todo:
            definition = todo.pop()
            if definition.key not in found:
                found.add(definition.key)
                module = definition.module
                for name in _mentions(module.text).get(definition.name, set()) & module.names.keys():
                    target = self.suite.program.resolve(module, cst.Name(name))
                    todo += [] if isinstance(target, str) else [target]
        return found

    def _cases_of(self, claim: Claim) -> list[Case]:
        if claim.name not in self._cases:
            self._sampler.random.seed(claim.name)
            cases = islice(breed(self.suite, claim, self._sampler), CASES if claim.is_theorem else TOTALITY_CASES)
            distinct = {tuple(case.witness.arguments.values()): case for case in cases if not case.abandoned}.values()
            if any(case.outcome.fails for case in distinct):
                raise BaselineError(f"{claim.name} fails on the kernel as it is; run `foldproof verify` first")
            self._cases[claim.name] = sorted(distinct, key=lambda case: case.outcome.status == UNMET)
        return self._cases[claim.name]

    def _closest(self, mutant: Mutant) -> list[Claim]:
        """The claims that reach the change, those about the least else first."""
        key = f"{mutant.module}.{mutant.owner}"
        claims = [claim for name, claim in self.suite.claims.items() if key in self._reach[name]]
        return sorted(claims, key=lambda claim: sum(name.startswith(KERNEL) for name in self._reach[claim.name]))

    def _changed(self, code: Code, mutant: Mutant, text: str, peer: Code | None = None) -> Code:
        return Code({**code.kernel, mutant.module: (code.kernel[mutant.module][0], text)}, code.theorems, peer)

    def _generated(self, mutant: Mutant) -> Iterator[tuple[Claim, Witness]]:
        base = self.suite.code
        code = self._changed(base, mutant, without_hints(mutant.text), peer=base)
        lines = {(base.kernel[mutant.module][0], line) for line in mutant.lines}
        for claim in self._closest(mutant):
            function = code.loader.get(claim.function.module.name, claim.function.name)
            for case in self._cases_of(claim):
                if not lines or not lines.isdisjoint(case.lines):
                    yield claim, Witness(function, case.witness.arguments)

    def _solved(self, mutant: Mutant) -> Iterator[tuple[Claim, Witness]]:
        suite = _bare_suite(self._changed(self.real, mutant, mutant.text))
        for size in SIZES:
            for claim in (suite.claims[claim.name] for claim in self._closest(mutant)[:CLOSEST]):
                if witness := solver_witness(suite, claim, [size], "z3", SECONDS):
                    yield claim, witness

    def hunt(self, mutant: Mutant, worth_solving: Callable[[str], bool]) -> Verdict:
        """`worth_solving` is given the mutant's key."""
        for how, witnesses in ((GENERATED, self._generated), (SOLVED, self._solved)):
            for claim, witness in witnesses(mutant) if how == GENERATED or worth_solving(mutant.key) else ():
                outcome = witness.replay()
                if outcome.error.startswith("TypeError") and mutant.swapped:
                    return self.hunt(mutant.swapped, worth_solving)
                # Once more, as a witness file on a fresh copy of the real source.
                real = outcome.fails and self._changed(self.real, mutant, mutant.text)
                if real and from_json(to_json(witness), real).replay().fails:
                    return Verdict(mutant, how, claim.name, outcome.status)
        return Verdict(mutant, SURVIVED)
