"""Symbolic values: a scalar is a term, a record holds values, and a tuple is a length and a formula for its items."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from foldproof_verif import terms as t
from foldproof_verif.terms import Term


class MismatchError(Exception):
    """A value of the wrong type. The executor adds the place."""


@dataclass(frozen=True)
class TupleType:
    item: "Type"


@dataclass(frozen=True, eq=False)
class RecordType:
    module: str
    name: str
    fields: dict[str, "Type"]

    @cached_property
    def depth(self) -> int:
        return max(map(depth, self.fields.values()), default=0)


Type = str | TupleType | RecordType


@dataclass(frozen=True)
class Record:
    type: RecordType
    values: tuple["Value", ...]

    def field(self, name: str) -> "Value":
        if name not in self.type.fields:
            raise MismatchError(f"{self.type.name} has no field `{name}`")
        return self.values[list(self.type.fields).index(name)]


@dataclass(frozen=True)
class Tuple:
    """`item` is the item at index `hole(...)`. It is None for a `()` whose type is not yet known."""

    length: Term
    item: "Value | None"

    def at(self, index: Term) -> "Value":
        if self.item is None:
            raise MismatchError("the type of this empty tuple is unknown; annotate it, as in `x: tuple[int, ...] = ()`")
        return substituted(self.item, hole(type_of(self.item)), index)


Value = Term | Record | Tuple
NO_ITEMS = Tuple(t.ZERO, None)
_NAMES = {t.INT: "int", t.BOOL: "bool", t.BYTES: "bytes"}


def depth(type: Type) -> int:
    if isinstance(type, str):
        return 0
    return type.depth if isinstance(type, RecordType) else depth(type.item) + 1


def hole(item: Type) -> Term:
    """Stands for the index in a tuple of such items. Tuples nested within them have other holes."""
    return t.var(f"hole{depth(item)}")


def type_of(value: Value) -> Type:
    if isinstance(value, Term):
        return value.sort
    return value.type if isinstance(value, Record) else TupleType(type_of(value.item or value.at(t.ZERO)))


def describe(type: Type) -> str:
    if isinstance(type, str):
        return _NAMES[type]
    return type.name if isinstance(type, RecordType) else f"tuple[{describe(type.item)}, ...]"


def build(type: Type, leaf: Callable[[str, str, tuple[Term, ...]], Term], name: str, args: Sequence[Term]) -> Value:
    """A value whose scalars come from `leaf(name, sort, indices)`."""
    if isinstance(type, str):
        return leaf(name, type, tuple(args))
    if isinstance(type, RecordType):
        return Record(type, tuple(build(kind, leaf, f"{name}.{field}", args) for field, kind in type.fields.items()))
    item = build(type.item, leaf, f"{name}[]", (*args, hole(type.item)))
    return Tuple(t.maximum(leaf(f"{name}#", t.INT, tuple(args)), t.ZERO), item)


def unknown(type: Type, name: str, args: Sequence[Term] = ()) -> Value:
    """Any value of the type: one uninterpreted function for each scalar in it."""
    return build(type, t.app, name, args)


def source_tuple(read: Term) -> tuple[str, Term] | None:
    """For a read from a tuple that `unknown` made: the tuple's name and length."""
    name, found, _ = read.value.rpartition("[]")
    if not found or not read.args:
        return None
    return name, t.maximum(t.app(f"{name}#", t.INT, read.args[:-1]), t.ZERO)


def conform(value: Value, type: Type) -> Value:
    """Checks the type, and gives an empty tuple that type."""
    if value == NO_ITEMS and isinstance(type, TupleType):
        blanks = {t.INT: t.ZERO, t.BOOL: t.FALSE, t.BYTES: t.EMPTY}
        return build(type, lambda _name, sort, _args: blanks[sort], "", ())
    if type_of(value) != type:
        raise MismatchError(f"expected {describe(type)} but found {describe(type_of(value))}")
    return value


def alike(left: Value, right: Value) -> tuple[Value, Value]:
    if left == NO_ITEMS:
        return (left if right == NO_ITEMS else conform(left, type_of(right))), right
    return left, conform(right, type_of(left))


def scalars(value: Value) -> Iterator[Term]:
    if isinstance(value, Term):
        yield value
    elif isinstance(value, Record):
        for part in value.values:
            yield from scalars(part)
    else:
        yield value.length
        if value.item is not None:
            yield from scalars(value.item)


def mapped(value: Value, change: Callable[[Term], Term]) -> Value:
    if isinstance(value, Term):
        return change(value)
    if isinstance(value, Record):
        return Record(value.type, tuple(mapped(part, change) for part in value.values))
    return Tuple(change(value.length), value.item and mapped(value.item, change))


def substituted(value: Value, variable: Term, by: Term) -> Value:
    return value if variable is by else mapped(value, t.substitution({variable: by}))


def choose(test: Term, then: Value, otherwise: Value) -> Value:
    then, otherwise = alike(then, otherwise)
    if test.op == "const":
        return then if test.value else otherwise
    others = scalars(otherwise)
    return mapped(then, lambda term: t.ite(test, term, next(others)))


def choices(value: Value) -> Iterator[Term]:
    """The tests by which `choose` picked the tuples in a value."""
    if isinstance(value, Record):
        for part in value.values:
            yield from choices(part)
    elif isinstance(value, Tuple) and value.length.op == "ite":
        yield value.length.args[0]


def case(value: Value, test: Term, truth: bool) -> Value:
    """Undoes `choose`."""
    return mapped(value, lambda term: term.args[2 - truth] if term.op == "ite" and term.args[0] is test else term)


def tabulated(length: Term, variable: Term, item: Value, start: Term = t.ZERO) -> Tuple:
    """The tuple of `item` for `variable` from `start` on."""
    if isinstance(item, Tuple):
        raise MismatchError("a tuple cannot hold tuples directly; wrap the inner one in a record")
    return Tuple(length, substituted(item, variable, t.add(start, hole(type_of(item)))))


def literal(items: Sequence[Value]) -> Tuple:
    if not items:
        return NO_ITEMS
    index = hole(type_of(items[0]))
    item = items[-1]
    for position in reversed(range(len(items) - 1)):
        item = choose(t.le(index, t.const(position)), items[position], item)
    return tabulated(t.const(len(items)), index, item)


def joined(left: Tuple, right: Tuple) -> Tuple:
    alike(left, right)
    if left.item is None or right.item is None:
        return left if right.item is None else right
    if left.length is t.ZERO:
        return right
    index = hole(type_of(left.item))
    item = choose(t.lt(index, left.length), left.item, right.at(t.sub(index, left.length)))
    return Tuple(t.add(left.length, right.length), item)


def sliced(whole: Tuple, lo: Term | None, hi: Term | None, known: Term) -> Tuple:
    """Python's slice: a negative bound counts from the end, and bounds are clamped, unless what is known spares it."""

    def clamp(bound: Term) -> Term:
        if not t.evident(known, bound):
            wrapped = t.ite(t.lt(bound, t.ZERO), t.add(bound, whole.length), bound)
            return t.maximum(t.minimum(wrapped, whole.length), t.ZERO)
        return bound if t.evident(known, t.sub(whole.length, bound)) else t.minimum(bound, whole.length)

    if whole.item is None:
        return whole
    start = t.ZERO if lo is None else clamp(lo)
    end = whole.length if hi is None else clamp(hi)
    gap = t.sub(end, start)
    length = gap if lo is None or hi is None or t.evident(known, gap) else t.maximum(gap, t.ZERO)
    return tabulated(length, hole(type_of(whole.item)), whole.item, start)
