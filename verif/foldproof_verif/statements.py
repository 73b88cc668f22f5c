"""Runs statements. Branches are merged again, and a loop is unrolled or replaced by its invariant."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import libcst as cst

from foldproof_verif import terms as t
from foldproof_verif import values as v
from foldproof_verif.generators import Builtins, only
from foldproof_verif.source import Module, assigned_name, assigned_within, descendants, statements
from foldproof_verif.terms import Term
from foldproof_verif.trace import Scope
from foldproof_verif.values import MismatchError, Type, Value

ASSERTION = "the assertion holds"
Returns = list[tuple[Term, Value]]


@dataclass(frozen=True)
class Invariant:
    holds: Callable[[Scope], Term]
    module: Module
    node: cst.CSTNode


@dataclass(frozen=True)
class Loop:
    node: cst.While
    invariants: Sequence[Invariant]
    measure: cst.BaseExpression
    body: Sequence[cst.CSTNode]


def decision_list(paths: Sequence[Term]) -> list[Term]:
    """Tests that pick the same one of these disjoint paths when tried in order, without repeating each other."""
    tests: list[Term] = []
    for path in paths:
        tests.append(_beyond(path, t.and_(*map(t.not_, tests))))
    return tests


def _beyond(path: Term, known: Term) -> Term:
    """What a path adds to an earlier one."""
    old = known.args if known.op == "and" else (known,)
    return t.and_(*[part for part in (path.args if path.op == "and" else (path,)) if part not in old])


class Statements(Builtins):
    @abstractmethod
    def perform(self, node: cst.Call, scope: Scope) -> Scope:
        """A call that stands as a statement."""

    @abstractmethod
    def added_invariants(self, scope: Scope) -> Sequence[Invariant]:
        """What the theorem claims about this function's loop, beside the loop's own invariants."""

    @abstractmethod
    def determined(self, type: Type, stem: str, cause: object, inputs: Iterable[Value]) -> Value:
        """An unknown value that is the same whenever the cause and the inputs are."""

    def block(self, nodes: Iterable[cst.CSTNode], scope: Scope, returns: Returns) -> list[Scope]:
        """The ways to reach the block's end. The ways to leave it by `return` are added to `returns`."""
        ends = [scope]
        for node in nodes:
            if not ends:
                break
            try:
                ends = self._statement(node, self._merge(ends, scope), returns)
            except MismatchError as mismatch:
                raise scope.module.refusal(node, str(mismatch)) from None
        return ends

    def _merge(self, ends: Sequence[Scope], start: Scope) -> Scope:
        merged = ends[-1]
        paths = [_beyond(end.local, start.local) for end in ends]
        for end, test in reversed(list(zip(ends[:-1], decision_list(paths), strict=False))):
            shared = [name for name in merged.names if name in end.names]
            names = {name: v.choose(test, end.names[name], merged.names[name]) for name in shared}
            merged = replace(merged, names=names)
        if len(ends) == 1:
            return merged
        return replace(merged, local=t.and_(start.local, _either(paths)))

    def _statement(self, node: cst.CSTNode, scope: Scope, returns: Returns) -> list[Scope]:
        if scope.ghost and isinstance(node, cst.While | cst.Assert):
            raise MismatchError("an annotation cannot rely on this; make it part of a public kernel function")
        match node:
            case cst.Assign() | cst.AnnAssign() if node.value is not None:
                value = self.value(node.value, scope)
                if isinstance(node, cst.AnnAssign):
                    value = v.conform(value, self.program.type(scope.module, node.annotation.annotation))
                return [scope.having({assigned_name(node): value})]
            case cst.AugAssign():
                old, change = self.value(node.target, scope), self.value(node.value, scope)
                return [scope.having({assigned_name(node): self.operate(node.operator, old, change, scope)})]
            case cst.If():
                test = self.boolean(node.test, scope)
                rest = (
                    statements(node.orelse.body) if isinstance(node.orelse, cst.Else) else filter(None, [node.orelse])
                )
                ends = self.block(statements(node.body), scope.when(test), returns)
                return ends + self.block(rest, scope.when(t.not_(test)), returns)
            case cst.Return() if scope.function and (node.value is None) == scope.function.returns_nothing:
                if node.value is not None:
                    result = v.conform(self.value(node.value, scope), self.program.result(scope.function))
                    returns.append((scope.local, result))
                else:
                    returns.append((scope.local, t.TRUE))
                return []
            case cst.While():
                return self._loop(node, scope, returns)
            case cst.Assert():
                holds = self.boolean(node.test, scope)
                self.trace.check(scope, holds, ASSERTION, node)
                if not self.trace.bounded:
                    self.trace.assume(scope, holds)
                return [scope]
            case cst.Expr(value=cst.SimpleString()):
                return [scope]
            case cst.Expr(value=cst.Call() as call):
                return [self.perform(call, scope)]
        raise MismatchError("this statement has no effect or does not match the function's result type; remove it")

    def _loop(self, node: cst.While, scope: Scope, returns: Returns) -> list[Scope]:
        invariants, measures, body = [], [], list(statements(node.body))
        while body and (annotation := self._annotation(body[0], scope)):
            kind, claim = annotation
            if kind == "invariant":
                invariants.append(Invariant(self._evaluator(claim), scope.module, body[0]))
            else:
                measures.append(claim)
            del body[0]
        if len(measures) != 1:
            raise MismatchError("a loop must be seen to end; open its body with one `decreases(lambda: ...)`")
        loop = Loop(node, invariants, measures[0], body)
        if self.trace.bounded:
            return [self._unroll(loop, scope, returns, self.trace.bounded.passes)]
        added = self.added_invariants(scope)
        if scope.checking or added:
            self._induct(loop, added, scope)
        return [self._summarise(loop, added, scope, returns)]

    def _evaluator(self, claim: cst.BaseExpression) -> Callable[[Scope], Term]:
        return lambda scope: self.boolean(claim, scope)

    def _annotation(self, node: cst.CSTNode, scope: Scope) -> tuple[str, cst.BaseExpression] | None:
        call = node.value if isinstance(node, cst.Expr) else None
        kind = self.resolve(call.func, scope) if isinstance(call, cst.Call) else None
        if not isinstance(call, cst.Call) or not isinstance(kind, str) or kind not in ("invariant", "decreases"):
            return None
        claim = only(call)
        if not isinstance(claim, cst.Lambda) or claim.params.params:
            raise MismatchError(f"write `{kind}(lambda: ...)`")
        return kind, claim.body

    def _establish(self, invariants: Sequence[Invariant], scope: Scope, claim: str) -> None:
        for invariant in invariants:
            holds = invariant.holds(scope)
            self.trace.check(replace(scope, module=invariant.module, checking=True), holds, claim, invariant.node)
            scope = scope.when(holds)

    def _granted(self, invariants: Sequence[Invariant], scope: Scope) -> Term:
        return t.and_(*[invariant.holds(scope.as_ghost()) for invariant in invariants])

    def _unroll(self, loop: Loop, scope: Scope, returns: Returns, passes: int, previous: Term | None = None) -> Scope:
        """Checks just what a replay can see: the annotations at the top of each pass."""
        test = self.boolean(loop.node.test, scope)
        inside, done = scope.when(test), scope.when(t.not_(test))
        if passes == 0 or test is t.FALSE:
            self.trace.assume(scope, t.not_(test))
            return done
        self._establish(loop.invariants, inside, "the loop invariant holds")
        measure = self.integer(loop.measure, inside)
        falls = t.and_(t.le(t.ZERO, measure), t.TRUE if previous is None else t.lt(measure, previous))
        self.trace.check(inside, falls, "the loop's measure falls", loop.measure)
        ends = self.block(loop.body, inside, returns)
        later = [self._unroll(loop, self._merge(ends, inside), returns, passes - 1, measure)] if ends else []
        return self._merge([done, *later], scope)

    def _induct(self, loop: Loop, added: Sequence[Invariant], scope: Scope) -> None:
        """The invariants hold on entry, and any pass that starts with them keeps them and lowers the measure."""
        own, proved = (loop.invariants, ()) if scope.checking else ((), loop.invariants)
        with self.trace.aside():
            self._establish(
                [*own, *added], scope.when(self._granted(proved, scope)), "the loop invariant holds on entry"
            )
        with self.trace.aside():
            changed = {
                name: v.unknown(v.type_of(value), self.trace.name(name), scope.variables)
                for name, value in self._carried(loop, scope).items()
            }
            head = scope.having(changed)
            head = head.when(self._granted([*loop.invariants, *added], head))
            inside = head.when(self.boolean(loop.node.test, head))
            measure = self.integer(loop.measure, inside) if scope.checking else t.ZERO
            self.trace.check(inside, t.le(t.ZERO, measure), "the loop's measure is not negative", loop.measure)
            for end in self.block(loop.body, inside, []):
                for name, value in changed.items():
                    end = end.having({name: v.conform(end.names[name], v.type_of(value))})
                end = end.when(self._granted(proved, end))
                self._establish([*own, *added], end, "the loop invariant is kept")
                if scope.checking:
                    falls = t.lt(self.integer(loop.measure, end.as_ghost()), measure)
                    again = end.when(self.boolean(loop.node.test, end.as_ghost()))
                    self.trace.check(again, falls, "the loop's measure falls", loop.measure)

    def _summarise(self, loop: Loop, added: Sequence[Invariant], scope: Scope, returns: Returns) -> Scope:
        """The loop ends, so its condition is tested a last time: then it fails, or the pass returns."""
        inputs = list(scope.names.values())
        last = scope.unchecked().having(
            {
                name: self.determined(v.type_of(value), name, (loop.node, name), inputs)
                for name, value in self._carried(loop, scope).items()
            }
        )
        self.trace.assume(scope, self._granted([*loop.invariants, *added], last))
        test = self.boolean(loop.node.test, last)
        exits: Returns = []
        if any(isinstance(inner, cst.Return) for inner in descendants(loop.node)):
            self.block(loop.body, last.when(test), exits)
        self.trace.assume(last.when(test), t.or_(*[_beyond(path, scope.local) for path, _ in exits]))
        returns += exits
        return replace(last.when(t.not_(test)) if exits else last, checking=scope.checking)

    def _carried(self, loop: Loop, scope: Scope) -> dict[str, Value]:
        return {name: value for name, value in scope.names.items() if name in assigned_within(loop.node)}


def _either(paths: Sequence[Term]) -> Term:
    """The disjunction, found to be true when the paths are the branches of an `if`."""
    return t.TRUE if _exhaustive(paths) else t.or_(*paths)


def _exhaustive(paths: Sequence[Term]) -> bool:
    if len(paths) == 1 or t.TRUE in paths:
        return t.TRUE in paths
    # What follows the first branch lies under the negation of its test.
    otherwise = t.not_(paths[0])
    return all(t.and_(path, otherwise) is path or path is otherwise for path in paths[1:]) and _exhaustive(
        [_beyond(path, otherwise) for path in paths[1:]]
    )
