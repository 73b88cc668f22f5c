"""The built-in functions of the subset, and the generators that they consume."""

import builtins
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import libcst as cst

from foldproof_verif import terms as t
from foldproof_verif import values as v
from foldproof_verif.encoding import Range
from foldproof_verif.expressions import Expressions, as_record, as_tuple, scalar
from foldproof_verif.terms import Term
from foldproof_verif.trace import SAFETY, Scope
from foldproof_verif.values import MismatchError, Record, Tuple, Value


@dataclass(frozen=True)
class Iteration:
    """One `for` of a generator: what its targets are bound to at an index of the range."""

    over: Range
    items: tuple[Value, ...]
    descending: bool = False


def positional(node: cst.Call, least: int, most: int | None) -> list[cst.BaseExpression]:
    if any(arg.keyword for arg in node.args) or not least <= len(node.args) <= (most or len(node.args)):
        count = f"{least} or more" if most is None else str(least) if least == most else f"{least} or {most}"
        raise MismatchError(f"in the subset this takes {count} arguments, by position")
    return [arg.value for arg in node.args]


def only(node: cst.Call) -> cst.BaseExpression:
    return positional(node, 1, 1)[0]


def _generator(node: cst.BaseExpression) -> cst.GeneratorExp:
    if not isinstance(node, cst.GeneratorExp):
        raise MismatchError("this takes a generator, as in `f(x) for x in items`")
    return node


def _targets(clause: cst.CompFor) -> list[str]:
    parts = [item.value for item in clause.target.elements] if isinstance(clause.target, cst.Tuple) else [clause.target]
    return [part.value for part in parts if isinstance(part, cst.Name)]


class Builtins(Expressions):
    def builtin(self, name: str, node: cst.Call, scope: Scope) -> Value:
        match name:
            case "len":
                sized = self.value(only(node), scope)
                if isinstance(sized, Term):
                    return t.make("str.len", t.INT, (scalar(sized, t.BYTES),))
                return as_tuple(sized).length
            case "abs":
                number = self.integer(only(node), scope)
                return t.maximum(number, t.neg(number))
            case "min" | "max":
                numbers = [self.integer(arg, scope) for arg in positional(node, 2, None)]
                return reduce(t.minimum if name == "min" else t.maximum, numbers)
            case "all" | "any" | "sum":
                generator = _generator(only(node))
                return self._reduce(name, generator.elt, generator.for_in, scope)
            case "next":
                return self._next(node, scope)
            case "tuple":
                return self._map(_generator(only(node)), scope)
            case "replace":
                return self._replace(node, scope)
        raise MismatchError(f"`{name}` cannot be called here")

    def method(self, node: cst.Call, target: cst.Attribute, scope: Scope) -> Value:
        if target.attr.value not in ("join", "startswith"):
            raise MismatchError("the only methods in the subset are `join` and `startswith` on bytes; write a function")
        receiver = scalar(self.value(target.value, scope), t.BYTES)
        argument = self.value(only(node), scope)
        if target.attr.value == "startswith":
            return t.make("str.prefixof", t.BOOL, (scalar(argument, t.BYTES), receiver))
        pieces = as_tuple(v.conform(argument, v.TupleType(t.BYTES)))
        over = Range(t.var(self.trace.name("i")), t.ZERO, pieces.length)
        return self.encoding.join(over, scalar(pieces.at(over.variable), t.BYTES), receiver)

    def _replace(self, node: cst.Call, scope: Scope) -> Value:
        if not node.args or node.args[0].keyword or not all(arg.keyword for arg in node.args[1:]):
            raise MismatchError("write `replace(record, field=value)`")
        record = as_record(self.value(node.args[0].value, scope))
        fields = dict(zip(record.type.fields, record.values, strict=True))
        for arg in node.args[1:]:
            name = cst.ensure_type(arg.keyword, cst.Name).value
            fields[name] = v.conform(self.value(arg.value, scope), v.type_of(record.field(name)))
        return Record(record.type, tuple(fields.values()))

    def _iteration(self, node: cst.BaseExpression, scope: Scope) -> Iteration:
        index = t.var(self.trace.name("i"))
        named = isinstance(node, cst.Call) and isinstance(node.func, cst.Name)
        kind = self.resolve(cst.ensure_type(node, cst.Call).func, scope) if named else None
        if not isinstance(node, cst.Call) or kind not in ("range", "reversed", "pairwise", "enumerate"):
            items = as_tuple(self.value(node, scope))
            return Iteration(Range(index, t.ZERO, items.length), (items.at(index),))
        if kind == "range":
            bounds = [t.ZERO, *[self.integer(arg, scope) for arg in positional(node, 1, 2)]]
            return Iteration(Range(index, *bounds[-2:]), (index,))
        inner = self._iteration(only(node), scope)
        over, item = inner.over, inner.items[0]
        if inner.descending or len(inner.items) > 1:
            raise MismatchError(f"`{kind}` takes a tuple or a range")
        if kind == "reversed":
            return replace(inner, descending=True)
        if kind == "enumerate":
            return Iteration(over, (t.sub(over.variable, over.lo), item))
        following = v.substituted(item, over.variable, t.shift(over.variable, 1))
        return Iteration(replace(over, hi=t.shift(over.hi, -1)), (item, following))

    def _enter(self, clause: cst.CompFor, scope: Scope) -> tuple[Iteration, tuple[int, int], Term, Scope]:
        """The iteration, a mark from before its items, its filter, and the scope of an item that passes."""
        iteration = self._iteration(clause.iter, scope)
        paired = isinstance(clause.target, cst.Tuple)
        targets = [item.value for item in clause.target.elements] if isinstance(clause.target, cst.Tuple) else []
        names = [target.value for target in targets or [clause.target] if isinstance(target, cst.Name)]
        if len(names) != len(iteration.items) or len(names) != (len(targets) or 1) or paired != (len(names) == 2):
            raise MismatchError("name one item, or two for `pairwise` and `enumerate`")
        mark = self.trace.mark()
        inner = scope.having(dict(zip(names, iteration.items, strict=True))).when(iteration.over.holds)
        inner = replace(inner, variables=(*scope.variables, iteration.over.variable))
        passes = t.TRUE
        for condition in clause.ifs:
            passes = t.and_(passes, self.boolean(condition.test, inner.when(passes)))
        return iteration, mark, passes, inner.when(passes)

    def _leave(self, iteration: Iteration, mark: tuple[int, int], stops: Term) -> None:
        visited = t.TRUE
        if self.trace.bounded and stops is not t.FALSE and len(self.trace.checks) > mark[1]:
            index, last = iteration.over.variable, self.encoding.first(iteration.over, stops, iteration.descending)
            visited = t.le(last, index) if iteration.descending else t.le(index, last)
        self.trace.generalise(mark, iteration.over, visited)

    def _reduce(self, name: str, element: cst.BaseExpression, clause: cst.CompFor, scope: Scope) -> Term:
        iteration, mark, passes, inner = self._enter(clause, scope)
        if clause.inner_for_in:
            # In Python a later target is local to the whole generator, so it would change what earlier clauses see.
            for target in _targets(clause.inner_for_in):
                if target in inner.names or target in scope.module.names or target in vars(builtins):
                    raise MismatchError(f"`{target}` is already in use; give this `for` a name of its own")
            body = self._reduce(name, element, clause.inner_for_in, inner)
        else:
            body = self.integer(element, inner) if name == "sum" else self.boolean(element, inner)
        if name == "sum":
            self._leave(iteration, mark, t.FALSE)
            return self.encoding.total(iteration.over, t.ite(passes, body, t.ZERO))
        polarity: Callable[[Term], Term] = t.not_ if name == "any" else lambda term: term
        goes_on = t.implies(passes, polarity(body))
        self._leave(iteration, mark, t.not_(goes_on))
        return polarity(self.encoding.every(iteration.over, goes_on))

    def _single(self, generator: cst.GeneratorExp, scope: Scope, stops: bool) -> tuple[Iteration, Term, Value]:
        if generator.for_in.inner_for_in:
            raise MismatchError("`next` and `tuple` take a single `for`; move the inner one into a function")
        iteration, mark, passes, inner = self._enter(generator.for_in, scope)
        item = self.value(generator.elt, inner)
        self._leave(iteration, mark, passes if stops else t.FALSE)
        return iteration, passes, item

    def _next(self, node: cst.Call, scope: Scope) -> Value:
        args: Sequence[cst.BaseExpression] = positional(node, 1, 2)
        iteration, passes, item = self._single(_generator(args[0]), scope, stops=True)
        over = iteration.over
        index = self.encoding.first(over, passes, iteration.descending)
        found, item = over.at(over.holds, index), v.substituted(item, over.variable, index)
        if len(args) == 2:
            return v.choose(found, item, self.value(args[1], scope))
        self.trace.check(scope, found, SAFETY, node)
        return item

    def _map(self, generator: cst.GeneratorExp, scope: Scope) -> Tuple:
        if generator.for_in.ifs:
            raise MismatchError("`tuple` cannot filter; add the items that you keep in a `while` loop")
        iteration, _, item = self._single(generator, scope, stops=False)
        over = iteration.over
        if iteration.descending:
            item = v.substituted(item, over.variable, t.sub(t.shift(t.add(over.lo, over.hi), -1), over.variable))
        return v.tabulated(t.maximum(over.count, t.ZERO), over.variable, item, over.lo)
