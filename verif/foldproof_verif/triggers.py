"""Rewrites quantifiers into equivalent ones that both solvers instantiate well, and gives them their triggers.

A trigger matches `field(k)` but never `field(k + d)`. So a quantifier over a spliced tuple is split by the part
that it reads, and its variable is shifted until the read is bare.
"""

from collections.abc import Iterator, Sequence
from itertools import count, islice, product

from foldproof_verif import terms as t
from foldproof_verif.terms import Term
from foldproof_verif.values import source_tuple

MOST_PATTERNS = 40
_BOTH = (True, False)


class Triggers:
    """Remembers its work, so that the queries of one theorem share it."""

    def __init__(self) -> None:
        self._numbers = count()
        self._done: dict[Term, Term] = {}
        self._named: dict[Term, Term] = {}
        self._meanings: dict[tuple[Term, bool], Term] = {}

    def prepare(self, assertions: Sequence[Term]) -> list[Term]:
        """Each closed quantifier becomes a name, so that a goal that repeats a hypothesis needs no instances."""
        prepared = [self._rewrite(assertion) for assertion in assertions]
        seen: set[tuple[Term, bool]] = set()
        stack = [(assertion, True) for assertion in prepared]
        while stack:
            term, positive = use = stack.pop()
            if use in seen:
                continue
            seen.add(use)
            if term in self._named:
                meaning = self._meaning(term, positive)
                prepared.append(meaning)
                stack.append((meaning.args[1], True))
            elif term.op in ("and", "or", "not", "triggered"):
                stack += [(arg, positive != (term.op == "not")) for arg in term.args]
            elif term.op == "ite" and term.sort == t.BOOL:
                stack += [*product(term.args[:1], _BOTH), *product(term.args[1:], (positive,))]
            else:
                stack += product(term.args, _BOTH)
        return prepared

    def _meaning(self, name: Term, positive: bool) -> Term:
        """That the name implies the quantifier, or the converse: only the direction in which it is used."""
        if (name, positive) not in self._meanings:
            quantifier = self._named[name]
            sides = (t.not_(name), self._universal(quantifier)) if positive else (name, t.not_(self._goal(quantifier)))
            self._meanings[name, positive] = t.make("or", t.BOOL, sides)
        return self._meanings[name, positive]

    def _goal(self, term: Term) -> Term:
        """A quantifier that is to be proved is never instantiated, so it stays whole and needs no trigger."""
        if term.op == "forall":
            variable = self._variable()
            return t.triggered([variable], self._goal(t.instance(term, variable)), [])
        if term.op in ("and", "or") and term.free:
            return t.rebuild(term, [self._goal(arg) if arg.free else self._rewrite(arg) for arg in term.args])
        return self._rewrite(term)

    def _variable(self) -> Term:
        return t.var(f"k{next(self._numbers)}")

    def _rewrite(self, term: Term) -> Term:
        if term.height == 0:
            return term
        if term not in self._done:
            if term.op != "forall":
                self._done[term] = t.rebuild(term, [self._rewrite(arg) for arg in term.args])
            elif term.free:
                self._done[term] = self._universal(term)
            else:
                self._done[term] = t.app(f"all@{next(self._numbers)}", t.BOOL)
                self._named[self._done[term]] = term
        return self._done[term]

    def _universal(self, quantifier: Term) -> Term:
        """Directly nested quantifiers become one, whose triggers name all its variables."""
        variables: list[Term] = []
        body = quantifier
        while True:
            options = body.args if body.op == "or" else (body,)
            inner = next((option for option in options if option.op == "forall" and option.free), None)
            if variables and inner is None:
                break
            inner = inner if variables and inner else quantifier
            variables.append(self._variable())
            body = t.or_(*[t.instance(inner, variables[-1]) if option is inner else option for option in options])
        return t.and_(*[self._quantify(*variant) for variant in self._variants(variables, [], body)])

    def _variants(self, todo: list[Term], ready: list[Term], body: Term) -> Iterator[tuple[list[Term], Term]]:
        """Quantifiers whose conjunction is equivalent to this one, and which each read at their bare variables."""
        if not todo or body is t.TRUE:
            yield ready, body
            return
        variable, rest = todo[0], todo[1:]
        offsets = _offsets(body, variable, [*rest, *ready])
        distinct = list(dict.fromkeys(offset for group in offsets.values() for offset in group))
        test = _splitter(body, variable) if len(distinct) > 1 else None
        if test is not None:
            for truth, guard in ((t.TRUE, test), (t.FALSE, t.not_(test))):
                case = t.implies(guard, t.substitute(body, {test: truth}, [*todo, *ready]))
                yield from self._variants(todo, ready, case)
        elif any(len(group) > 1 for group in offsets.values()):
            # A read of a tuple that brought in its neighbour would never end, so both must already occur.
            links = {t.add(variable, offset): self._variable() for offset in max(offsets.values(), key=len)}
            reads = [read for read in _reads(body, variable) if read.args[-1] in links]
            moved = {read: t.rebuild(read, [*read.args[:-1], links[read.args[-1]]]) for read in reads}
            (index, anchor), *others = links.items()
            linked = t.and_(*[t.eq(link, other) for other, link in others])
            body = t.implies(linked, t.substitute(body, moved, [variable]))
            body = t.substitute(body, {variable: t.sub(anchor, t.sub(index, variable))})
            yield from self._variants(rest, [*ready, *links.values()], body)
        else:
            for offset in distinct or [t.ZERO]:
                shifted = t.substitute(body, {variable: t.sub(variable, offset)})
                yield from self._variants(rest, [*ready, variable], shifted)

    def _quantify(self, variables: list[Term], body: Term) -> Term:
        variables = [variable for variable in variables if variable in body.free]
        choices = [[read for read in _reads(body, variable) if _is_pattern(read, variable)] for variable in variables]
        patterns = [dict.fromkeys(choice) for choice in islice(product(*choices), MOST_PATTERNS)]
        return t.triggered(variables, self._rewrite(body), map(list, patterns))


def _reads(body: Term, variable: Term) -> list[Term]:
    """Applications that hold the variable, and no variable of a quantifier further in."""
    return [term for term in t.subterms([body], variable) if term.op == "app" and not _is_inner(term)]


def _is_inner(term: Term) -> bool:
    return any(free.value.startswith("?") for free in term.free)


def _is_pattern(read: Term, variable: Term) -> bool:
    return variable in read.args and all(arg.op == "var" or not (arg.free or arg.height) for arg in read.args)


def _offsets(body: Term, variable: Term, others: Sequence[Term]) -> dict[str, dict[Term, None]]:
    """For each tuple, the offsets from the variable at which it is read."""
    offsets: dict[str, dict[Term, None]] = {}
    for read in _reads(body, variable):
        source, offset = source_tuple(read), t.offset_of(read.args[-1], variable)
        if source and offset is not None and offset.free.isdisjoint(others):
            offsets.setdefault(source[0], {})[offset] = None
    return offsets


def _splitter(body: Term, variable: Term) -> Term | None:
    """The test of a branch between reads, if it depends on no read at the variable."""
    for term in t.subterms([body], variable):
        if term.op == "ite" and any(_reads(branch, variable) for branch in term.args[1:]):
            test = term.args[0]
            if not _is_inner(test) and (variable not in test.free or t.threshold(test, variable)):
                return test
    return None
