"""What a symbolic run has learnt so far, and what it must prove."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import count

import libcst as cst

from foldproof_verif import terms as t
from foldproof_verif.bounded import Bounded
from foldproof_verif.encoding import Encoding, Range
from foldproof_verif.source import Definition, Module
from foldproof_verif.terms import Term
from foldproof_verif.values import Value

SAFETY = "does not raise"


@dataclass(frozen=True)
class Scope:
    """One point of a run."""

    module: Module
    function: Definition | None
    names: dict[str, Value]
    called: Term = t.TRUE  # the condition under which the function is called
    local: Term = t.TRUE  # and under which it then gets here; kept apart so that values do not depend on the caller
    checking: bool = True  # false within code whose obligations are proved elsewhere
    ghost: bool = False  # within an annotation, whose obligations are proved nowhere
    quoting: bool = False  # within a theorem that is being used as a lemma
    stack: tuple[Definition, ...] = ()
    variables: tuple[Term, ...] = ()  # of the enclosing generators

    @property
    def path(self) -> Term:
        return t.and_(self.called, self.local)

    def when(self, test: Term) -> "Scope":
        return replace(self, local=t.and_(self.local, test))

    def having(self, names: dict[str, Value]) -> "Scope":
        return replace(self, names=self.names | names)

    def unchecked(self) -> "Scope":
        return replace(self, checking=False)

    def as_ghost(self) -> "Scope":
        return replace(self, checking=False, ghost=True)


@dataclass(frozen=True)
class Check:
    """Given the facts, the goal holds on the path."""

    facts: tuple[Term, ...]
    path: Term
    goal: Term
    claim: str
    module: Module
    node: cst.CSTNode = field(repr=False)

    @property
    def formula(self) -> Term:
        return t.implies(t.and_(*self.facts, self.path), self.goal)


class Trace:
    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self.bounded = encoding if isinstance(encoding, Bounded) else None
        self.facts: list[Term] = []
        self.checks: list[Check] = []
        self._numbers = count()

    def name(self, stem: str) -> str:
        return f"{stem}!{next(self._numbers)}"

    def assume(self, scope: Scope, fact: Term) -> None:
        guarded = t.implies(scope.path, fact)
        if guarded is not t.TRUE and guarded not in self.facts:
            self.facts.append(guarded)

    def check(self, scope: Scope, goal: Term, claim: str, node: cst.CSTNode) -> None:
        if scope.checking and t.implies(scope.path, goal) is not t.TRUE:
            self.checks.append(Check(tuple(self.facts), scope.path, goal, claim, scope.module, node))

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Facts learnt within are forgotten afterwards."""
        known = len(self.facts)
        yield
        del self.facts[known:]

    def mark(self) -> tuple[int, int]:
        return len(self.facts), len(self.checks)

    def generalise(self, mark: tuple[int, int], over: Range, visited: Term = t.TRUE) -> None:
        """What was learnt since the mark, about one item of a generator, holds for all of them.

        A proof covers every item. A witness must fail at one that Python gets to, which `visited` tells.
        """
        facts, checks = mark
        self.facts[facts:] = [self.encoding.every(over, fact) for fact in self.facts[facts:]]
        if self.bounded:
            self.bounded.every(over, t.TRUE)  # carries the limits on inner ranges outwards
            self.checks[checks:] = [
                replace(check, facts=(), path=t.TRUE, goal=self.encoding.every(over, t.implies(visited, check.formula)))
                for check in self.checks[checks:]
            ]
