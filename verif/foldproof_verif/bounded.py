"""The encoding that finds witnesses: ranges are short and written out, so there is no quantifier. It proves nothing."""

from collections.abc import Iterator
from math import inf
from time import process_time

from foldproof_verif import terms as t
from foldproof_verif.encoding import Encoding, Range
from foldproof_verif.terms import Term

LONGEST_CONSTANT_RANGE = 256


class Bounded(Encoding):
    """Input tuples hold at most `size` items. Ranges and loops get two steps more, since tuples grow.

    Loops that call loops write out to a formula too large to build. So `passes` may cut loops shorter, and after
    `seconds` of CPU time the encoding gives up with a `TimeoutError`.
    """

    def __init__(self, size: int, passes: int | None = None, seconds: float = inf) -> None:
        self.size = size
        self.steps = size + 2
        self.passes = passes or self.steps
        self._deadline = process_time() + seconds
        self._limits: dict[Term, None] = {}

    def _expand(self, over: Range, body: Term, descending: bool = False) -> Iterator[tuple[Term, Term, Term]]:
        """For each step: its index, whether the range reaches it, and the body there."""
        count = over.count
        steps = min(count.value, LONGEST_CONSTANT_RANGE) if count.op == "const" else self.steps
        self._limits[t.le(count, t.const(steps))] = None
        inner = t.and_(*[limit for limit in self._limits if over.variable in limit.free])
        for step in range(steps):
            if process_time() > self._deadline:
                raise TimeoutError
            index = t.shift(over.hi, -1 - step) if descending else t.shift(over.lo, step)
            reached = t.lt(t.const(step), count)
            self._limits[t.implies(reached, over.at(inner, index))] = None
            yield index, reached, over.at(body, index)

    def every(self, over: Range, body: Term) -> Term:
        return t.and_(*[t.implies(reached, there) for _, reached, there in self._expand(over, body)])

    def total(self, over: Range, body: Term) -> Term:
        return t.add(*[t.ite(reached, there, t.ZERO) for _, reached, there in self._expand(over, body)])

    def first(self, over: Range, body: Term, descending: bool) -> Term:
        found = t.shift(over.lo, -1) if descending else over.hi
        for index, reached, there in reversed(list(self._expand(over, body, descending))):
            found = t.ite(t.and_(reached, there), index, found)
        return found

    def join(self, over: Range, body: Term, separator: Term) -> Term:
        return t.concat(
            *[
                t.ite(reached, there if index is t.ZERO else t.concat(separator, there), t.EMPTY)
                for index, reached, there in self._expand(over, body)
            ]
        )

    def background(self, formula: Term) -> list[Term]:
        return [limit for limit in self._limits if not limit.free]
