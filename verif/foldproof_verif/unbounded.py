"""The encoding that proves: tuples of any length, with quantifiers.

Sums, searches and joins become fresh functions. Their axioms are the recursive definitions of those functions, which
some function always satisfies. The one exception, that a sum of non-negative terms never falls, is a lemma: the
theorem `sums_never_fall` proves it by induction with the lemma switched off.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import product

from foldproof_verif import terms as t
from foldproof_verif.encoding import Encoding, Range
from foldproof_verif.terms import Term
from foldproof_verif.values import source_tuple

_INDEX, _A, _B = t.var("index"), t.var("a"), t.var("b")
_WRITTEN_OUT = 8  # a constant range up to this long needs no quantifier

Function = Callable[..., Term]
Axioms = Callable[[Function, Sequence[Term], Sequence[Term]], list[Term]]


class Unbounded(Encoding):
    def __init__(self) -> None:
        self.sum_lemma = True
        self._names: dict[tuple[object, ...], str] = {}
        self._axioms: dict[str, list[Term]] = {}

    def _define(self, kind: str, sort: str, variable: Term, given: Sequence[Term], axioms: Axioms) -> Function:
        """One function for each distinct `given`, which also takes the variables of enclosing generators."""
        outer = [free for free in t.free_variables(*given) if free is not variable]
        parameters = [t.var(f"p{number}") for number in range(len(outer))]
        rename = t.substitution({variable: _INDEX, **dict(zip(outer, parameters, strict=True))})
        canonical = [rename(term) for term in given]
        name = self._names.setdefault((kind, *canonical), f"{kind}@{len(self._names)}")
        if name not in self._axioms:
            self._axioms[name] = axioms(lambda *args: t.app(name, sort, (*parameters, *args)), parameters, canonical)
        return lambda *args: t.app(name, sort, (*outer, *args))

    def background(self, formula: Term) -> list[Term]:
        found: list[Term] = []
        unused = dict(self._axioms)
        fresh = [formula]
        while fresh:
            fresh = [axiom for term in t.subterms(fresh) if term.op == "app" for axiom in unused.pop(term.value, ())]
            found += fresh
        return found

    def every(self, over: Range, body: Term) -> Term:
        if over.count.op == "const" and over.count.value <= _WRITTEN_OUT:
            return t.and_(*[over.at(body, t.shift(over.lo, step)) for step in range(over.count.value)])
        if over.variable not in body.free:
            return t.implies(t.lt(over.lo, over.hi), body)
        return t.forall(over.variable, t.implies(over.holds, body))

    def first(self, over: Range, body: Term, descending: bool) -> Term:
        def axioms(function: Function, parameters: Sequence[Term], given: Sequence[Term]) -> list[Term]:
            lo, hi, wanted = given
            found, whole = function(), Range(_INDEX, lo, hi)
            if descending:
                placed = t.within(t.shift(t.minimum(lo, hi), -1), found, hi)
                skipped = Range(_INDEX, t.shift(found, 1), hi)
            else:
                placed = t.and_(t.le(lo, found), t.le(found, t.maximum(lo, hi)))
                skipped = Range(_INDEX, lo, found)
            passed = t.implies(skipped.holds, t.not_(wanted))
            # No other term may name the ends of what was skipped, so no trigger would reach them.
            ends = [whole.at(passed, end) for end in (skipped.lo, t.shift(skipped.hi, -1))]
            met = whole.at(t.implies(whole.holds, wanted), found)
            return [t.triggered(parameters, t.and_(placed, met, t.forall(_INDEX, passed), *ends), [[found]])]

        return self._define("last" if descending else "first", t.INT, over.variable, (over.lo, over.hi, body), axioms)()

    def join(self, over: Range, body: Term, separator: Term) -> Term:
        def axioms(prefix: Function, parameters: Sequence[Term], given: Sequence[Term]) -> list[Term]:
            piece, between = t.substitute(given[0], {_INDEX: _A}), t.ite(t.eq(_A, t.ZERO), t.EMPTY, given[1])
            step = t.eq(prefix(_B), t.concat(prefix(_A), between, piece))
            return _recursion(prefix, parameters, t.EMPTY, t.implies(t.le(t.ZERO, _A), step))

        return self._define("join", t.BYTES, over.variable, (body, separator), axioms)(over.hi)

    def total(self, over: Range, body: Term) -> Term:
        return self._total_between(over.variable, (over.lo,), (over.hi,), body)

    def _total_between(self, variable: Term, lows: tuple[Term, ...], highs: tuple[Term, ...], body: Term) -> Term:
        """Distributes the sum over slices, `+` and branches, until each part reads tuples at one offset."""
        gaps = [gap.value for high, low in product(highs, lows) if (gap := t.sub(high, low)).op == "const"]
        if min(gaps, default=1) <= 0:
            return t.ZERO
        over = Range(variable, reduce(t.maximum, lows), reduce(t.minimum, highs))
        if min(gaps, default=0) == 1:
            only = next(low for high, low in product(highs, lows) if t.sub(high, low) is t.ONE)
            return t.ite(t.lt(over.lo, over.hi), over.at(body, only), t.ZERO)
        if body.op == "const":
            return t.mul(body, t.maximum(over.count, t.ZERO))
        test = _branch(body, variable)
        if test is None:
            return t.ite(t.lt(over.lo, over.hi), self._difference(over, body), t.ZERO)
        yes, no = (t.substitute(body, {test: truth}, (variable,)) for truth in (t.TRUE, t.FALSE))
        cut = t.threshold(test, variable)
        if cut is None:
            return t.ite(test, *[self._total_between(variable, lows, highs, side) for side in (yes, no)])
        at, rising = cut
        above = self._total_between(variable, (*lows, at), highs, yes if rising else no)
        return t.add(above, self._total_between(variable, lows, (*highs, at), no if rising else yes))

    def _difference(self, over: Range, body: Term) -> Term:
        """The sum over a range that is not empty, as the difference of two prefix sums."""
        reads = _reads(body, over.variable)
        offset = next((d for read in reads if (d := t.offset_of(read.args[-1], over.variable)) is not None), t.ZERO)
        summand = over.at(body, t.sub(over.variable, offset))
        prefix = self._define("sum", t.INT, over.variable, (summand,), self._sum_axioms)
        return t.sub(prefix(t.add(over.hi, offset)), prefix(t.add(over.lo, offset)))

    def _sum_axioms(self, prefix: Function, parameters: Sequence[Term], given: Sequence[Term]) -> list[Term]:
        step = t.eq(prefix(_B), t.add(prefix(_A), t.substitute(given[0], {_INDEX: _A})))
        axioms = _recursion(prefix, parameters, t.ZERO, step)
        sources = [source_tuple(read) for read in _reads(given[0], _INDEX) if read.args[-1] is _INDEX]
        length = next((source[1] for source in sources if source and _INDEX not in source[1].free), None)
        if self.sum_lemma and length is not None:
            signs = self.every(Range(_INDEX, t.ZERO, length), t.le(t.ZERO, given[0]))
            ordered = t.and_(signs, t.le(t.ZERO, _A), t.le(_A, _B), t.le(_B, length))
            rises = t.implies(ordered, t.le(prefix(_A), prefix(_B)))
            axioms.append(t.triggered([*parameters, _A, _B], rises, [[prefix(_A), prefix(_B)]]))
        return axioms


def _recursion(prefix: Function, parameters: Sequence[Term], start: Term, step: Term) -> list[Term]:
    """The step relates two prefixes that already occur. Naming `a + 1` instead would make new ones for ever."""
    return [
        t.triggered(parameters, t.eq(prefix(t.ZERO), start), [[prefix(t.ZERO)]]),
        t.triggered([*parameters, _A, _B], t.implies(t.eq(_B, t.shift(_A, 1)), step), [[prefix(_A), prefix(_B)]]),
    ]


def _reads(body: Term, variable: Term) -> Iterable[Term]:
    return [term for term in t.subterms([body], variable) if term.op == "app"]


def _branch(body: Term, variable: Term) -> Term | None:
    """A test in the body that compares the index with a bound, or that chooses between reads whatever the index."""
    for term in t.subterms([body], variable):
        if term.op == "ite" and variable not in term.args[0].free:
            test = term.args[0]
        elif t.threshold(term, variable):
            test = term
        else:
            continue
        if not any(free.value.startswith("?") for free in test.free):
            return test
    return None
