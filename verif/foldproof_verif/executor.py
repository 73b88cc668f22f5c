"""The symbolic executor: calls between functions, and the hints by which a theorem steers its proof.

A public kernel function, like one that a theorem hides, is proved once not to raise and to end, so a call to it
raises no obligations again. Any other function is checked at each call, for the arguments that it gets there.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import libcst as cst

from foldproof_verif import terms as t
from foldproof_verif import values as v
from foldproof_verif.encoding import Encoding, Range
from foldproof_verif.generators import only, positional
from foldproof_verif.program import Program
from foldproof_verif.source import Definition, statements
from foldproof_verif.statements import Invariant, Returns, Statements, decision_list
from foldproof_verif.terms import Term
from foldproof_verif.trace import Scope
from foldproof_verif.unbounded import Unbounded
from foldproof_verif.values import MismatchError, Record, Type, Value

_STEERING = ("use", "hide", "at_calls", "during", "without_sum_lemma")


class Executor(Statements):
    def __init__(self, program: Program, encoding: Encoding) -> None:
        super().__init__(program, encoding)
        self.reached: dict[Definition, None] = {}  # the functions whose bodies ran
        self.relied_on: dict[Definition, None] = {}  # lemmas, and functions taken not to raise
        self._hidden: set[Definition] = set()
        self._at_calls: dict[Definition, list[Callable[[Scope], object]]] = {}
        self._during: dict[Definition, list[Invariant]] = {}
        self._names: dict[tuple[object, ...], str] = {}

    def inputs(self, function: Definition) -> dict[str, Value]:
        return {name: v.unknown(type, f"${name}") for name, type in self.program.parameters(function).items()}

    def run(self, function: Definition, arguments: dict[str, Value]) -> Value:
        """The function's result. Its obligations are left in the trace."""
        return self._body(Scope(function.module, function, arguments, stack=(function,)))

    def premises(self, theorem: Definition, arguments: dict[str, Value]) -> Term:
        """The condition under which a run of the theorem passes its last `requires`."""
        scope = Scope(theorem.module, theorem, arguments, checking=False, stack=(theorem,))
        body = list(statements(theorem.function.body))
        while body and not self._is_premise(body[-1], scope):
            body.pop()
        return t.or_(*[end.local for end in self.block(body, scope, [])])

    def _is_premise(self, node: cst.CSTNode, scope: Scope) -> bool:
        call = node.value if isinstance(node, cst.Expr) else None
        return isinstance(call, cst.Call) and self.resolve(call.func, scope) == "requires"

    def determined(self, type: Type, stem: str, cause: object, inputs: Iterable[Value]) -> Value:
        scalars = [term for value in inputs for term in v.scalars(value)]
        outer = [free for free in t.free_variables(*scalars) if not free.value.startswith("hole")]
        rename = t.substitution({free: t.var(f"p{number}") for number, free in enumerate(outer)})
        key = (cause, *map(rename, scalars))
        if key not in self._names:
            self._names[key] = self.trace.name(stem)
        return v.unknown(type, self._names[key], outer)

    def call(self, node: cst.Call, scope: Scope) -> Value:
        if isinstance(node.func, cst.Attribute):
            return self.method(node, node.func, scope)
        callee = self.resolve(node.func, scope)
        if isinstance(callee, str):
            return self.builtin(callee, node, scope)
        if isinstance(callee.node, cst.ClassDef):
            record = self.program.record(callee)
            return Record(record, tuple(self._arguments(record.fields, node.args, scope).values()))
        if not isinstance(callee.node, cst.FunctionDef) or callee.returns_nothing:
            raise MismatchError(f"`{callee.name}` gives no value when called")
        return self._apply(callee, self._enter_function(callee, node.args, scope))

    def _arguments(self, wanted: dict[str, Type], args: Sequence[cst.Arg], scope: Scope) -> dict[str, Value]:
        names = [arg.keyword.value if arg.keyword else name for arg, name in zip(args, wanted, strict=False)]
        if len(args) != len(wanted) or set(names) != set(wanted):
            raise MismatchError(f"this takes exactly: {', '.join(wanted)}")
        given = {name: self.value(arg.value, scope) for name, arg in zip(names, args, strict=True)}
        return {name: v.conform(given[name], type) for name, type in wanted.items()}

    def _enter_function(self, callee: Definition, args: Sequence[cst.Arg], scope: Scope) -> Scope:
        if callee in scope.stack:
            raise MismatchError(f"`{callee.name}` would call itself; use a `while` loop")
        names = self._arguments(self.program.parameters(callee), args, scope)
        inner = replace(scope, module=callee.module, function=callee, names=names, stack=(*scope.stack, callee))
        # A hint may name a value that Python never makes, such as a slice from a branch that was not taken.
        real = [self._is_real(value) for value in names.values()] if scope.ghost else []
        return replace(inner, called=t.and_(scope.path, *real), local=t.TRUE)

    def _is_real(self, value: Value) -> Term:
        """No tuple in it has a negative length."""
        if isinstance(value, Term) or value == v.NO_ITEMS:
            return t.TRUE
        if isinstance(value, Record):
            return t.and_(*map(self._is_real, value.values))
        over = Range(t.var("item" + str(v.depth(v.type_of(value)))), t.ZERO, value.length)
        return t.and_(t.le(t.ZERO, value.length), self.encoding.every(over, self._is_real(value.at(over.variable))))

    def _apply(self, callee: Definition, scope: Scope) -> Value:
        public = callee.module.name in self.program.kernel and not callee.name.startswith("_")
        if not self.trace.bounded and (public or callee in self._hidden):
            self.relied_on[callee] = None
            scope = replace(scope, checking=False, ghost=False)
        if not scope.quoting:
            for lemma in self._at_calls.get(callee, ()):
                lemma(scope)
        if callee in self._hidden:
            return self._opaque(callee, list(scope.names.values()))
        return self._body(scope)

    def _opaque(self, callee: Definition, arguments: list[Value]) -> Value:
        """A call on one tuple or another is one call or the other, so that lemmas about either apply."""
        test = next((test for argument in arguments for test in v.choices(argument)), None)
        if test is None:
            return self.determined(self.program.result(callee), callee.name, callee, arguments)
        cases = [[v.case(argument, test, truth) for argument in arguments] for truth in (True, False)]
        return v.choose(test, *[self._opaque(callee, case) for case in cases])

    def _body(self, scope: Scope) -> Value:
        function = scope.function
        assert function is not None
        self.reached[function] = None
        returns: Returns = []
        ends = self.block(statements(function.function.body), scope, returns)
        if function.returns_nothing:
            return t.TRUE
        if ends:
            raise function.module.refusal(function.node, f"`{function.name}` can end without a result; add a `return`")
        result = returns[-1][1]
        tests = decision_list([path for path, _ in returns])
        for (_, value), test in reversed(list(zip(returns[:-1], tests, strict=False))):
            result = v.choose(test, value, result)
        return result

    def perform(self, node: cst.Call, scope: Scope) -> Scope:
        callee = self.resolve(node.func, scope)
        if callee == "requires":
            top = scope.function and statements(scope.function.function.body)
            if not (scope.function and scope.function.is_theorem and any(_calls(line, node) for line in top or ())):
                raise MismatchError("`requires` belongs at the top level of a theorem; use `if` elsewhere")
            return scope.when(self.boolean(only(node), scope))
        if isinstance(callee, str) and callee in _STEERING:
            if not self.trace.bounded and not scope.quoting:
                self._steer(callee, node, scope)
        elif isinstance(callee, Definition) and isinstance(callee.node, cst.FunctionDef) and callee.returns_nothing:
            if callee.is_theorem:
                raise MismatchError(f"to rely on a theorem, write `use({callee.name}, ...)`")
            self._body(self._enter_function(callee, node.args, scope))
        else:
            raise MismatchError("this call's result is dropped, and nothing in the subset has effects; assign it")
        return scope

    def added_invariants(self, scope: Scope) -> Sequence[Invariant]:
        return tuple(self._during.get(scope.function, ())) if scope.function and not scope.quoting else ()

    def _steer(self, hint: str, node: cst.Call, scope: Scope) -> None:
        if hint == "without_sum_lemma":
            assert isinstance(self.encoding, Unbounded)
            self.encoding.sum_lemma = False
        elif hint == "use":
            self._use(node, scope)
        elif hint == "hide":
            self._hidden.update(self._function(arg, scope) for arg in positional(node, 1, None))
        else:
            name, claim = positional(node, 2, 2)
            if not isinstance(claim, cst.Lambda):
                raise MismatchError(f"write `{hint}(function, lambda its_names: ...)`")
            self._attach(hint, self._function(name, scope), claim, scope)

    def _attach(self, hint: str, function: Definition, claim: cst.Lambda, written: Scope) -> None:
        def joint(there: Scope) -> Scope:
            """The theorem's scope, with the lambda's parameters bound to the function's names, on its path."""
            names = [param.name.value for param in claim.params.params]
            if missing := [name for name in names if name not in there.names]:
                raise written.module.refusal(claim, f"`{function.name}` has no `{missing[0]}` at that point")
            inner = written.having({name: there.names[name] for name in names})
            return replace(inner, called=there.path, local=t.TRUE, variables=there.variables).as_ghost()

        def quote(there: Scope) -> None:
            body = claim.body
            for call in [item.value for item in body.elements] if isinstance(body, cst.Tuple) else [body]:
                if not isinstance(call, cst.Call) or self.resolve(call.func, written) != "use":
                    raise written.module.refusal(claim, "write `lambda its_parameters: use(theorem, ...)`")
                self._use(call, replace(joint(there), quoting=True))

        if hint == "at_calls":
            self._at_calls.setdefault(function, []).append(quote)
        else:
            invariant = Invariant(lambda there: self.boolean(claim.body, joint(there)), written.module, claim)
            self._during.setdefault(function, []).append(invariant)

    def _function(self, node: cst.BaseExpression, scope: Scope) -> Definition:
        found = self.resolve(node, scope)
        if isinstance(found, str) or not isinstance(found.node, cst.FunctionDef):
            raise scope.module.refusal(node, "this must name a function")
        return found

    def _use(self, node: cst.Call, scope: Scope) -> None:
        """Learn that, for these arguments, the theorem's premises imply its assertions."""
        lemma = self._function(node.args[0].value if node.args else node, scope)
        if not lemma.is_theorem:
            raise scope.module.refusal(node, f"`{lemma.name}` is not a theorem")
        self.relied_on[lemma] = None
        reached = dict(self.reached)
        inner = self._enter_function(lemma, node.args[1:], scope.as_ghost())
        self._body(replace(inner, ghost=False, quoting=True))
        self.reached = reached


def _calls(statement: cst.CSTNode, call: cst.Call) -> bool:
    return isinstance(statement, cst.Expr) and statement.value is call
