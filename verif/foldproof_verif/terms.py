"""Hash-consed terms over integers, Booleans and byte strings.

Equal terms are one object, so `is` compares them. The constructors simplify: integer terms are kept as linear sums,
which lets `(k - d) + d` become `k`, the only shape of index that a solver's trigger can match.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any
from weakref import WeakValueDictionary
from zlib import crc32

INT, BOOL, BYTES = "Int", "Bool", "String"


class Term:
    """`op` applied to `args`. `value` is a constant's value, a symbol's name, or the coefficients of a sum."""

    __slots__ = ("__weakref__", "args", "digest", "free", "height", "natural", "op", "sort", "value")
    op: str
    sort: str
    args: tuple["Term", ...]
    value: Any
    free: frozenset["Term"]  # the variables that no quantifier inside binds
    height: int  # how deep quantifiers nest inside
    natural: bool  # never negative, as its shape shows
    digest: int  # orders terms alike in every run, so that a query does not depend on what was built before it


_interned: WeakValueDictionary[tuple[str, str, tuple[Term, ...], Any], Term] = WeakValueDictionary()
_NOTHING: frozenset[Term] = frozenset()


def make(op: str, sort: str, args: tuple[Term, ...] = (), value: Any = None, binds: Sequence[Term] = ()) -> Term:
    """The term exactly as given, with no simplification."""
    key = (op, sort, args, value)
    term = _interned.get(key)
    if term is None:
        term = _interned[key] = Term()
        term.op, term.sort, term.args, term.value = key
        free = frozenset((term,)) if op == "var" else _NOTHING
        height = 0
        for arg in args:
            if arg.free:
                free = free | arg.free
            height = max(height, arg.height)
        term.free = free.difference(binds) if binds else free
        term.height = max(height, int(binds[0].value[1:])) if op == "forall" else height
        term.natural = sort == INT and _is_natural(term)
        term.digest = hash((crc32(f"{op}{value}".encode()), *[arg.digest for arg in args]))
    return term


def _is_natural(term: Term) -> bool:
    if term.op == "const":
        return bool(term.value >= 0)
    if term.op == "sum":
        return min(term.value) >= 0 and all(arg.natural for arg in term.args)
    if term.op == "max":
        return any(arg.natural for arg in term.args)
    return term.op in ("min", "ite") and term.args[-1].natural and term.args[-2].natural


def const(value: int | bool | bytes) -> Term:
    return make("const", BOOL if isinstance(value, bool) else INT if isinstance(value, int) else BYTES, (), value)


TRUE, FALSE, ZERO, ONE, EMPTY = const(True), const(False), const(0), const(1), const(b"")


def var(name: str) -> Term:
    """An integer variable, for a quantifier to bind. Names that start with `?` are kept for bound ones."""
    return make("var", INT, (), name)


def app(name: str, sort: str, args: Iterable[Term] = ()) -> Term:
    """An uninterpreted function of integers; with no arguments, an unknown."""
    return make("app", sort, tuple(args), name)


def parts(term: Term) -> tuple[int, Iterable[tuple[Term, int]]]:
    """An integer term as its constant and its (atom, coefficient) pairs."""
    if term.op == "const":
        return term.value, ()
    if term.op == "sum":
        return term.value[0], zip(term.args, term.value[1:], strict=True)
    return 0, ((term, 1),)


def linear(constant: int, scaled: Iterable[tuple[Term, int]]) -> Term:
    weights: dict[Term, int] = {}
    for term, factor in scaled:
        offset, pairs = parts(term)
        constant += factor * offset
        for atom, weight in pairs:
            weights[atom] = weights.get(atom, 0) + factor * weight
    atoms = sorted((atom for atom, weight in weights.items() if weight), key=lambda atom: atom.digest)
    if not atoms:
        return const(constant)
    if constant == 0 and len(atoms) == 1 and weights[atoms[0]] == 1:
        return atoms[0]
    return make("sum", INT, tuple(atoms), (constant, *[weights[atom] for atom in atoms]))


def add(*terms: Term) -> Term:
    return linear(0, [(term, 1) for term in terms])


def sub(left: Term, right: Term) -> Term:
    return linear(0, ((left, 1), (right, -1)))


def neg(term: Term) -> Term:
    return linear(0, ((term, -1),))


def shift(term: Term, by: int) -> Term:
    return linear(by, ((term, 1),))


def mul(left: Term, right: Term) -> Term:
    if left.op == "const":
        return linear(0, ((right, left.value),))
    return linear(0, ((left, right.value),)) if right.op == "const" else make("*", INT, (left, right))


def floor_div(left: Term, right: Term) -> Term:
    """Python's `//`. SMT-LIB's `div` rounds the same way only when the divisor is positive."""
    return ite(lt(ZERO, right), _positive("div", left, right), _positive("div", neg(left), neg(right)))


def modulo(left: Term, right: Term) -> Term:
    """Python's `%`, which takes the sign of the divisor."""
    return ite(lt(ZERO, right), _positive("mod", left, right), neg(_positive("mod", neg(left), neg(right))))


def _positive(op: str, left: Term, right: Term) -> Term:
    """Division or remainder, where only a positive divisor matters."""
    if right.op == "const" and right.value <= 0:
        return ZERO
    if left.op == right.op == "const":
        return const(left.value // right.value if op == "div" else left.value % right.value)
    return make(op, INT, (left, right))


def _non_negative(term: Term) -> Term:
    if term.natural:
        return TRUE
    opposite = linear(-1, ((term, -1),))
    if opposite.natural:
        return FALSE
    # A comparison and its negation share one atom.
    if term.op == "sum" and term.value[1] < 0:
        return make("not", BOOL, (make("nonneg", BOOL, (opposite,)),))
    return make("nonneg", BOOL, (term,))


def le(left: Term, right: Term) -> Term:
    return _non_negative(sub(right, left))


def lt(left: Term, right: Term) -> Term:
    return _non_negative(linear(-1, ((right, 1), (left, -1))))


def evident(known: Term, goal: Term, steps: int = 3) -> bool:
    """Whether an integer is plainly not negative, by adding up a few of the comparisons that are known to hold."""
    if goal.natural or steps == 0:
        return goal.natural
    weights = dict(parts(goal)[1])
    for fact in known.args if known.op == "and" else (known,):
        atom = fact.args[0] if fact.op == "not" else fact
        if atom.op == "nonneg":
            spare = atom.args[0] if atom is fact else linear(-1, ((atom.args[0], -1),))
            cancels = any(weight * weights.get(part, 0) > 0 for part, weight in parts(spare)[1])
            if cancels and evident(known, sub(goal, spare), steps - 1):
                return True
    return False


def within(lo: Term, term: Term, hi: Term) -> Term:
    return and_(le(lo, term), lt(term, hi))


def eq(left: Term, right: Term) -> Term:
    if left is right:
        return TRUE
    if left.op == right.op == "const" or (left.sort == INT and sub(left, right).op == "const"):
        return FALSE
    if left.sort == BOOL and "const" in (left.op, right.op):
        return ite(left, right, not_(right))
    return make("=", BOOL, (left, right) if left.digest < right.digest else (right, left))


def minimum(left: Term, right: Term) -> Term:
    return _extreme("min", left, right)


def maximum(left: Term, right: Term) -> Term:
    return _extreme("max", left, right)


def _extreme(op: str, left: Term, right: Term) -> Term:
    for small, large in ((left, right), (right, left)):
        if sub(large, small).natural:
            return small if op == "min" else large
        if small.op == op and large in small.args:
            return small
    return make(op, INT, (left, right) if left.digest < right.digest else (right, left))


def not_(term: Term) -> Term:
    if term.op == "const":
        return const(not term.value)
    return term.args[0] if term.op == "not" else make("not", BOOL, (term,))


def and_(*terms: Term) -> Term:
    return _connect("and", TRUE, FALSE, terms)


def or_(*terms: Term) -> Term:
    return _connect("or", FALSE, TRUE, terms)


def _connect(op: str, neutral: Term, decisive: Term, terms: Iterable[Term]) -> Term:
    operands = dict.fromkeys(part for term in terms for part in (term.args if term.op == op else (term,)))
    operands.pop(neutral, None)
    if decisive in operands or any(term.op == "not" and term.args[0] in operands for term in operands):
        return decisive
    return make(op, BOOL, tuple(operands)) if len(operands) > 1 else next(iter(operands), neutral)


def implies(premise: Term, conclusion: Term) -> Term:
    return or_(not_(premise), conclusion)


def ite(test: Term, then: Term, otherwise: Term) -> Term:
    if test is TRUE or then is otherwise:
        return then
    if test is FALSE:
        return otherwise
    if test.op == "not":
        return ite(test.args[0], otherwise, then)
    if then.sort == BOOL and then.op == "const":
        return or_(test, otherwise) if then.value else and_(not_(test), otherwise)
    if then.sort == BOOL and otherwise.op == "const":
        return implies(test, then) if otherwise.value else and_(test, then)
    # Two refusals that both return the old value become one test. Tests of an index stay apart, to be split on.
    for inner, outer, reaches in ((then, otherwise, test), (otherwise, then, not_(test))):
        if inner.op == "ite" and outer in inner.args[1:] and not test.free and not inner.args[0].free:
            nested, yes, no = inner.args
            return ite(and_(reaches, nested if no is outer else not_(nested)), yes if no is outer else no, outer)
    return make("ite", then.sort, (test, then, otherwise))


def concat(*terms: Term) -> Term:
    pieces = tuple(term for term in terms if term is not EMPTY)
    return make("str.++", BYTES, pieces) if len(pieces) > 1 else next(iter(pieces), EMPTY)


def forall(variable: Term, body: Term) -> Term:
    """The bound variable is named after its height, so quantifiers that differ only in its name are one term."""
    if variable not in body.free:
        return body
    bound = var(f"?{body.height + 1}")
    return _bind(bound, substitute(body, {variable: bound}))


def _bind(bound: Term, body: Term) -> Term:
    return make("forall", BOOL, (body,), bound.value, (bound,)) if bound in body.free else body


def instance(quantifier: Term, at: Term) -> Term:
    return substitute(quantifier.args[0], {var(quantifier.value): at})


def triggered(variables: Sequence[Term], body: Term, patterns: Iterable[Sequence[Term]]) -> Term:
    """A quantifier as the solver gets it, which it instantiates where all the terms of one pattern occur."""
    if not variables:
        return body
    groups = [make("pattern", BOOL, tuple(pattern)) for pattern in patterns]
    return make("triggered", BOOL, (body, *groups), tuple(variable.value for variable in variables), variables)


_CONSTRUCTORS: dict[str, Callable[..., Term]] = {
    "*": mul,
    "=": eq,
    "and": and_,
    "div": lambda left, right: _positive("div", left, right),
    "ite": ite,
    "max": maximum,
    "min": minimum,
    "mod": lambda left, right: _positive("mod", left, right),
    "nonneg": _non_negative,
    "not": not_,
    "or": or_,
    "str.++": concat,
}


def rebuild(term: Term, args: Sequence[Term]) -> Term:
    """The same operation on other arguments."""
    if term.op == "sum":
        return linear(term.value[0], zip(args, term.value[1:], strict=True))
    if term.op == "forall":
        return _bind(var(term.value), args[0])
    if term.op in _CONSTRUCTORS:
        return _CONSTRUCTORS[term.op](*args)
    binds = [var(name) for name in term.value] if term.op == "triggered" else ()
    return make(term.op, term.sort, tuple(args), term.value, binds)


def substitution(mapping: Mapping[Term, Term], around: Iterable[Term] = ()) -> Callable[[Term], Term]:
    """Replaces the keys at once, within terms that hold a variable of `around`: by default, the keys themselves."""
    reach = frozenset(around or mapping)
    done = dict(mapping)

    def visit(term: Term) -> Term:
        result = done.get(term)
        if result is None:
            if reach.isdisjoint(term.free):
                return term
            result = done[term] = rebuild(term, [visit(arg) for arg in term.args])
        return result

    return visit


def substitute(term: Term, mapping: Mapping[Term, Term], around: Iterable[Term] = ()) -> Term:
    return substitution(mapping, around)(term)


def subterms(roots: Iterable[Term], holding: Term | None = None) -> Iterator[Term]:
    """Each subterm once, outermost first; with `holding`, only those in which that variable is free."""
    seen: set[Term] = set()
    stack = list(roots)[::-1]
    while stack:
        term = stack.pop()
        if term not in seen and (holding is None or holding in term.free):
            seen.add(term)
            yield term
            stack.extend(reversed(term.args))


def free_variables(*terms: Term) -> list[Term]:
    free: frozenset[Term] = reduce(frozenset.union, (term.free for term in terms), _NOTHING)
    return sorted(free, key=lambda variable: (len(variable.value), variable.value))


def offset_of(index: Term, variable: Term) -> Term | None:
    """The `d` for which the index is `variable + d`, if it has that shape."""
    offset = sub(index, variable)
    return None if variable in offset.free else offset


def threshold(test: Term, variable: Term) -> tuple[Term, bool] | None:
    """`(t, True)` if the test says `variable >= t`, and `(t, False)` if it says `variable < t`."""
    if test.op != "nonneg":
        return None
    rising, falling = offset_of(test.args[0], variable), offset_of(neg(test.args[0]), variable)
    if rising is not None:
        return neg(rising), True
    return None if falling is None else (linear(1, ((falling, -1),)), False)
