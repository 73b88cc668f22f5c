"""From a function to what a solver is asked: obligations that must all be `unsat`, or a search for inputs."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse, groupby
from math import inf
from typing import Any

from foldproof_verif import terms as t
from foldproof_verif.bounded import Bounded
from foldproof_verif.executor import Executor
from foldproof_verif.models import cells, concrete, parse_values
from foldproof_verif.program import Program
from foldproof_verif.smtlib import script
from foldproof_verif.solvers import Query, solve
from foldproof_verif.source import Definition
from foldproof_verif.terms import Term
from foldproof_verif.trace import SAFETY, Check
from foldproof_verif.triggers import Triggers
from foldproof_verif.unbounded import Unbounded
from foldproof_verif.values import Value

# Unrolled loops make deep terms.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 20_000))


@dataclass(frozen=True)
class Obligation:
    checks: Sequence[Check]
    part: str
    query: Query

    def __str__(self) -> str:
        places = dict.fromkeys(check.module.where(check.node) for check in self.checks)
        return f"{self.checks[0].claim}{self.part} at {', '.join(places)}"


@dataclass(frozen=True)
class Proof:
    """The function is proved when every obligation is `unsat` and all that it relies on is proved."""

    obligations: list[Obligation]
    reached: list[Definition]
    relied_on: list[Definition]


def proof(program: Program, function: Definition) -> Proof:
    encoding, triggers = Unbounded(), Triggers()
    executor = Executor(program, encoding)
    executor.run(function, executor.inputs(function))
    obligations = [
        Obligation(checks, part, refutation(t.and_(*checks[0].facts, t.not_(goal)), encoding, triggers))
        for checks, part, goal in _goals(executor.trace.checks)
    ]
    return Proof(obligations, list(executor.reached), list(executor.relied_on))


def refutation(formula: Term, encoding: Unbounded, triggers: Triggers) -> Query:
    """The query that is `unsat` only if the formula cannot hold, whatever its free variables are."""
    closed = t.substitute(formula, {variable: t.app(variable.value, t.INT) for variable in formula.free})
    return Query(*script(triggers.prepare([closed, *encoding.background(closed)])))


def _goals(checks: Sequence[Check]) -> Iterator[tuple[list[Check], str, Term]]:
    """Index checks are easy and go together. Any other goal gets a query for each quantified conjunct."""
    distinct = {(check.facts, check.path, check.goal): check for check in checks}.values()
    for (_, claim), run in groupby(distinct, lambda check: (check.facts, check.claim)):
        if claim == SAFETY:
            group = list(run)
            yield group, "", t.and_(*[t.implies(check.path, check.goal) for check in group])
            continue
        for check in run:
            conjuncts = list(_conjuncts(check.goal))
            plain = t.and_(*filterfalse(_is_universal, conjuncts))
            parts = [part for part in (plain, *filter(_is_universal, conjuncts)) if part is not t.TRUE]
            for number, part in enumerate(parts, 1):
                goal = t.implies(check.path, part)
                if t.implies(t.and_(*check.facts), goal) is not t.TRUE:
                    yield [check], f" (part {number} of {len(parts)})" if parts[1:] else "", goal


def _is_universal(goal: Term) -> bool:
    """Whether the goal concludes with a quantifier, as opposed to only testing one."""
    conclusions = {"and": goal.args, "or": goal.args[-1:], "ite": goal.args[1:]}.get(goal.op, ())
    return goal.op == "forall" or (goal.height > 0 and any(map(_is_universal, conclusions)))


def _conjuncts(goal: Term) -> Iterator[Term]:
    last = goal.args[-1] if goal.op == "or" else goal
    if last.op not in ("and", "ite") or not _is_universal(last):
        yield goal
        return
    test, then, otherwise = (*last.args, t.TRUE)[:3]
    for part in last.args if last.op == "and" else (t.implies(test, then), t.or_(test, otherwise)):
        yield from _conjuncts(t.or_(*goal.args[:-1], part) if goal.op == "or" else part)


@dataclass(frozen=True)
class Search:
    """A bounded question. It can find inputs, and finding none proves nothing."""

    query: Query
    inputs: dict[str, Value]
    cells: list[Term]

    def find(self, solver: str, seconds: float) -> dict[str, Any] | None:
        """Arguments by name, as `models.concrete` gives them."""
        answer = solve(self.query, solver, seconds)
        if answer.status != "sat":
            return None
        model = dict(zip(self.cells, parse_values(answer.values), strict=False))
        return {name: concrete(value, model) for name, value in self.inputs.items()}


def search(formula: Term, inputs: dict[str, Value], encoding: Bounded) -> Search:
    scalars = [cell for value in inputs.values() for cell in cells(value, encoding.size)]
    short = [t.le(term, t.const(encoding.size)) for term, is_length in scalars if is_length]
    wanted = [term for term, _ in scalars]
    # A solver's strings have more than 256 letters. A proof covers them all, but a witness must be bytes.
    narrow = [t.make("is_bytes", t.BOOL, (term,)) for term in wanted if term.sort == t.BYTES]
    text = script([formula, *short, *narrow, *encoding.background(formula)], [*wanted, t.TRUE])
    return Search(Query(*text), inputs, wanted)


def counterexample(
    program: Program, function: Definition, size: int, passes: int | None = None, seconds: float = inf
) -> Search:
    """Looks for inputs, within the limits of `Bounded`, on which the function raises or breaks a loop annotation."""
    encoding = Bounded(size, passes, seconds)
    executor = Executor(program, encoding)
    inputs = executor.inputs(function)
    executor.run(function, inputs)
    return search(t.not_(t.and_(*[check.formula for check in executor.trace.checks])), inputs, encoding)


def example(program: Program, theorem: Definition, size: int) -> Search:
    """Looks for inputs that meet the theorem's premises."""
    encoding = Bounded(size)
    executor = Executor(program, encoding)
    inputs = executor.inputs(theorem)
    met = executor.premises(theorem, inputs)
    return search(t.and_(met, *executor.trace.facts), inputs, encoding)
