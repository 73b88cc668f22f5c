"""What differs between the two encodings: how a statement about a range of indices becomes a term."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from foldproof_verif import terms as t
from foldproof_verif.terms import Term
from foldproof_verif.values import Record, Tuple, Value, alike, hole, type_of


@dataclass(frozen=True)
class Range:
    """A variable that runs from `lo` up to `hi`, the last excluded."""

    variable: Term
    lo: Term
    hi: Term

    @property
    def holds(self) -> Term:
        return t.within(self.lo, self.variable, self.hi)

    @property
    def count(self) -> Term:
        return t.sub(self.hi, self.lo)

    def at(self, body: Term, index: Term) -> Term:
        return t.substitute(body, {self.variable: index})


class Encoding(ABC):
    @abstractmethod
    def every(self, over: Range, body: Term) -> Term:
        """Whether the body holds throughout."""

    @abstractmethod
    def total(self, over: Range, body: Term) -> Term:
        """The sum of the body."""

    @abstractmethod
    def first(self, over: Range, body: Term, descending: bool) -> Term:
        """The first index met at which the body holds, or an index outside the range."""

    @abstractmethod
    def join(self, over: Range, body: Term, separator: Term) -> Term:
        """The body's byte strings, with the separator between them. The range starts at 0."""

    @abstractmethod
    def background(self, formula: Term) -> list[Term]:
        """What must be asserted beside a formula for it to mean what it should."""

    def equal(self, left: Value, right: Value) -> Term:
        left, right = alike(left, right)
        if left == right:
            return t.TRUE
        if isinstance(left, Record) and isinstance(right, Record):
            return t.and_(*map(self.equal, left.values, right.values))
        if isinstance(left, Tuple) and isinstance(right, Tuple):
            assert left.item is not None and right.item is not None
            shared = right.length if right.length.op == "const" else left.length
            over = Range(hole(type_of(left.item)), t.ZERO, shared)
            return t.and_(t.eq(left.length, right.length), self.every(over, self.equal(left.item, right.item)))
        assert isinstance(left, Term) and isinstance(right, Term)
        return t.eq(left, right)
