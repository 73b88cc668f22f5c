"""Evaluates expressions to symbolic values. Calls are left to the executor."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import libcst as cst

from foldproof_verif import terms as t
from foldproof_verif import values as v
from foldproof_verif.encoding import Encoding, Range
from foldproof_verif.program import Program
from foldproof_verif.source import Definition, assigned_within
from foldproof_verif.terms import Term
from foldproof_verif.trace import SAFETY, Scope, Trace
from foldproof_verif.values import MismatchError, Record, Tuple, Value

_ARITHMETIC: dict[type[cst.CSTNode], Callable[[Term, Term], Term]] = {
    cst.Add: t.add,
    cst.AddAssign: t.add,
    cst.Subtract: t.sub,
    cst.SubtractAssign: t.sub,
    cst.Multiply: t.mul,
    cst.FloorDivide: t.floor_div,
    cst.Modulo: t.modulo,
}
_ORDERINGS: dict[type[cst.CSTNode], Callable[[Term, Term], Term]] = {
    cst.LessThan: t.lt,
    cst.LessThanEqual: t.le,
    cst.GreaterThan: lambda left, right: t.lt(right, left),
    cst.GreaterThanEqual: lambda left, right: t.le(right, left),
}


def scalar(value: Value, sort: str) -> Term:
    checked = v.conform(value, sort)
    assert isinstance(checked, Term)
    return checked


def as_tuple(value: Value) -> Tuple:
    if not isinstance(value, Tuple):
        raise MismatchError(f"expected a tuple but found {v.describe(v.type_of(value))}")
    return value


def as_record(value: Value) -> Record:
    if not isinstance(value, Record):
        raise MismatchError(f"expected a record but found {v.describe(v.type_of(value))}")
    return value


class Expressions(ABC):
    def __init__(self, program: Program, encoding: Encoding) -> None:
        self.program = program
        self.encoding = encoding
        self.trace = Trace(encoding)
        self._constants: dict[Definition, Value | None] = {}
        self._handlers: dict[type[cst.CSTNode], Callable[[Any, Scope], Value]] = {
            cst.Name: self._name,
            cst.Integer: lambda node, _: t.const(node.evaluated_value),
            cst.SimpleString: self._bytes,
            cst.Tuple: lambda node, scope: v.literal([self.value(item.value, scope) for item in node.elements]),
            cst.Attribute: lambda node, scope: as_record(self.value(node.value, scope)).field(node.attr.value),
            cst.Subscript: self._subscript,
            cst.UnaryOperation: self._unary,
            cst.BinaryOperation: self._binary,
            cst.BooleanOperation: self._boolean,
            cst.Comparison: self._comparison,
            cst.IfExp: self._conditional,
            cst.Call: self.call,
        }

    @abstractmethod
    def call(self, node: cst.Call, scope: Scope) -> Value: ...

    def value(self, node: cst.BaseExpression, scope: Scope) -> Value:
        handler = self._handlers.get(type(node))
        if handler is None:
            raise scope.module.refusal(node, "this is not a value; pass a generator straight to all, any, sum or next")
        try:
            return handler(node, scope)
        except MismatchError as mismatch:
            raise scope.module.refusal(node, str(mismatch)) from None

    def integer(self, node: cst.BaseExpression, scope: Scope) -> Term:
        return scalar(self.value(node, scope), t.INT)

    def boolean(self, node: cst.BaseExpression, scope: Scope) -> Term:
        value = self.value(node, scope)
        if not isinstance(value, Term) or value.sort != t.BOOL:
            raise scope.module.refusal(node, "a condition must be a bool; compare it, as in `len(x) > 0`")
        return value

    def resolve(self, node: cst.BaseExpression, scope: Scope) -> Definition | str:
        """The global that a name refers to."""
        if not isinstance(node, cst.Name) or node.value in scope.names:
            raise scope.module.refusal(node, "only a function's own name can be called; methods are outside the subset")
        if scope.function and node.value in assigned_within(scope.function.node):
            raise scope.module.refusal(node, f"`{node.value}` may be unset here; assign it before the branch or loop")
        return self.program.resolve(scope.module, node)

    def _name(self, node: cst.Name, scope: Scope) -> Value:
        if node.value in scope.names:
            return scope.names[node.value]
        if node.value in ("True", "False"):
            return t.const(node.value == "True")
        found = self.resolve(node, scope)
        if isinstance(found, str) or not isinstance(found.node, cst.Assign | cst.AnnAssign) or not found.node.value:
            raise MismatchError(f"`{node.value}` is not a value; call it")
        if found not in self._constants:
            self._constants[found] = None
            self._constants[found] = self.value(found.node.value, Scope(found.module, None, {}))
        constant = self._constants[found]
        if constant is None:
            raise MismatchError(f"`{node.value}` is defined by itself")
        return constant

    def _bytes(self, node: cst.SimpleString, scope: Scope) -> Value:
        if not isinstance(node.evaluated_value, bytes):
            raise MismatchError("text is outside the subset; pass sizes, code points or bytes")
        return t.const(node.evaluated_value)

    def _subscript(self, node: cst.Subscript, scope: Scope) -> Value:
        whole = as_tuple(self.value(node.value, scope))
        part = node.slice[0].slice
        if len(node.slice) > 1 or isinstance(node.slice[0].comma, cst.Comma):
            raise MismatchError("a tuple takes one index")
        if isinstance(part, cst.Slice):
            lo, hi = (self.integer(bound, scope) if bound else None for bound in (part.lower, part.upper))
            return v.sliced(whole, lo, hi, scope.local)
        index = self.integer(cst.ensure_type(part, cst.Index).value, scope)
        # A proof shows that a computed index is not negative, since wrapping it round would defeat the triggers.
        if self.trace.bounded or index.op == "const":
            index = t.ite(t.lt(index, t.ZERO), t.add(index, whole.length), index)
        self.trace.check(scope, t.within(t.ZERO, index, whole.length), SAFETY, node)
        return whole.at(index)

    def _unary(self, node: cst.UnaryOperation, scope: Scope) -> Value:
        if isinstance(node.operator, cst.Not):
            return t.not_(self.boolean(node.expression, scope))
        return t.neg(self.integer(node.expression, scope))

    def _binary(self, node: cst.BinaryOperation, scope: Scope) -> Value:
        return self.operate(node.operator, self.value(node.left, scope), self.value(node.right, scope), scope)

    def operate(self, operator: cst.CSTNode, left: Value, right: Value, scope: Scope) -> Value:
        if isinstance(operator, cst.Add | cst.AddAssign):
            if isinstance(left, Tuple):
                return v.joined(left, as_tuple(right))
            if isinstance(left, Term) and left.sort == t.BYTES:
                return t.concat(left, scalar(right, t.BYTES))
        left, right = scalar(left, t.INT), scalar(right, t.INT)
        if isinstance(operator, cst.FloorDivide | cst.Modulo):
            self.trace.check(scope, t.not_(t.eq(right, t.ZERO)), SAFETY, operator)
        return _ARITHMETIC[type(operator)](left, right)

    def _boolean(self, node: cst.BooleanOperation, scope: Scope) -> Value:
        left = self.boolean(node.left, scope)
        if isinstance(node.operator, cst.And):
            return t.and_(left, self.boolean(node.right, scope.when(left)))
        return t.or_(left, self.boolean(node.right, scope.when(t.not_(left))))

    def _comparison(self, node: cst.Comparison, scope: Scope) -> Value:
        holds, left = t.TRUE, self.value(node.left, scope)
        for link in node.comparisons:
            right = self.value(link.comparator, scope.when(holds))
            holds, left = t.and_(holds, self._compare(link.operator, left, right)), right
        return holds

    def _compare(self, operator: cst.BaseCompOp, left: Value, right: Value) -> Term:
        if type(operator) in _ORDERINGS:
            return _ORDERINGS[type(operator)](scalar(left, t.INT), scalar(right, t.INT))
        if isinstance(operator, cst.Equal | cst.NotEqual):
            holds = self.encoding.equal(left, right)
        else:
            items = as_tuple(right)
            over = Range(t.var(self.trace.name("i")), t.ZERO, items.length)
            holds = t.not_(self.encoding.every(over, t.not_(self.encoding.equal(left, items.at(over.variable)))))
        return t.not_(holds) if isinstance(operator, cst.NotEqual | cst.NotIn) else holds

    def _conditional(self, node: cst.IfExp, scope: Scope) -> Value:
        test = self.boolean(node.test, scope)
        then = self.value(node.body, scope.when(test))
        return v.choose(test, then, self.value(node.orelse, scope.when(t.not_(test))))
