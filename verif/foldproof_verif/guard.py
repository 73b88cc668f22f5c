"""Refuses source outside the subset, with the file, the line and what to write instead.

This pass allows syntax by a list. What needs types or scopes, such as an unknown name or recursion, is refused by the
executor, which runs every function.
"""

from collections.abc import Collection
from functools import lru_cache
from io import BytesIO
from tokenize import detect_encoding

import libcst as cst
from libcst import matchers as m

from foldproof_verif.source import Module, RefusalError, descendants, dotted, statements

SPEC = "foldproof_kernel.spec"
HINTS = "foldproof_proof.hints"
BUILT_IN = {
    "dataclasses": ("dataclass", "replace"),
    "itertools": ("pairwise",),
    SPEC: ("invariant", "decreases"),
    HINTS: ("requires", "use", "hide", "at_calls", "during", "without_sum_lemma"),
}

_ALLOWED = (
    *(cst.Module, cst.IndentedBlock, cst.SimpleStatementLine, cst.ImportFrom, cst.ImportAlias, cst.AsName),
    *(cst.FunctionDef, cst.ClassDef, cst.Decorator, cst.Parameters, cst.Param, cst.Annotation, cst.Lambda),
    *(cst.Assign, cst.AssignTarget, cst.AnnAssign, cst.AugAssign, cst.AddAssign, cst.SubtractAssign),
    *(cst.If, cst.Else, cst.While, cst.Return, cst.Assert, cst.Expr),
    *(cst.Name, cst.Integer, cst.SimpleString, cst.Ellipsis, cst.Attribute, cst.Call, cst.Arg, cst.IfExp),
    *(cst.Tuple, cst.Element, cst.Subscript, cst.SubscriptElement, cst.Index, cst.Slice),
    *(cst.GeneratorExp, cst.CompFor, cst.CompIf, cst.BooleanOperation, cst.And, cst.Or),
    *(cst.UnaryOperation, cst.Not, cst.Minus),
    *(cst.BinaryOperation, cst.Add, cst.Subtract, cst.Multiply, cst.FloorDivide, cst.Modulo),
    *(cst.Comparison, cst.ComparisonTarget, cst.Equal, cst.NotEqual, cst.In, cst.NotIn),
    *(cst.LessThan, cst.LessThanEqual, cst.GreaterThan, cst.GreaterThanEqual),
    *(cst.AssignEqual, cst.Colon, cst.Comma, cst.Dot, cst.LeftParen, cst.RightParen),
    *(cst.LeftSquareBracket, cst.RightSquareBracket, cst.SimpleStatementSuite),
)
_LAYOUT = (cst.BaseParenthesizableWhitespace, cst.TrailingWhitespace, cst.EmptyLine)
_INSTEAD: tuple[tuple[tuple[type[cst.CSTNode], ...], str], ...] = (
    ((cst.Float, cst.Imaginary, cst.Divide), "floats are outside the subset; use integers and `//`"),
    ((cst.Import,), "`import x` is outside the subset; write `from foldproof_kernel.x import y`"),
    ((cst.For,), "`for` is outside the subset; use all, any, sum, next or tuple over a generator, or `while`"),
    ((cst.Break, cst.Continue), "jumps are outside the subset; put the test in the loop's condition, or return"),
    ((cst.List, cst.ListComp, cst.Set, cst.SetComp, cst.Dict, cst.DictComp), "this is mutable; use a tuple or record"),
    ((cst.Global, cst.Nonlocal, cst.Del), "mutation is outside the subset; return a new value"),
    ((cst.Asynchronous, cst.Await, cst.Yield), "async and yield are outside the subset; write a plain function"),
    ((cst.Raise, cst.Try, cst.TryStar), "exceptions are outside the subset; return the old state and a reason"),
    ((cst.With,), "I/O is outside the subset; do it in the caller and pass the result in"),
    ((cst.Is, cst.IsNot), "identity is outside the subset; compare with `==`"),
    ((cst.StarredElement, cst.ImportStar), "`*` is outside the subset; join tuples with `+`, and import by name"),
    ((cst.FormattedString, cst.ConcatenatedString), "text is outside the subset; pass sizes, code points or bytes"),
)
_FROZEN = m.Call(m.Name("dataclass"), [m.ZeroOrMore(), m.Arg(m.Name("True"), m.Name("frozen")), m.ZeroOrMore()])
_OPTION = m.Arg(m.Name("True"), m.Name("frozen") | m.Name("slots"))
_DOCSTRING = m.Expr(m.SimpleString())


def guard(module: Module, importable: Collection[str]) -> None:
    """Raises a `RefusalError` that lists every offence. `importable` names the modules that this one may import."""
    offences = [*_syntax_offences(module)]
    for node in statements(module.tree):
        if isinstance(node, cst.ImportFrom) and not isinstance(node.names, cst.ImportStar):
            origin = dotted(node)
            names = [alias.evaluated_name for alias in node.names]
            if origin not in importable or (origin in BUILT_IN and not set(names) <= set(BUILT_IN[origin])):
                advice = "clocks, randomness and I/O stay with the caller, which passes their results in"
                offences.append((node, f"`{', '.join(names)}` may not be imported from `{origin}`; {advice}"))
    if offences:
        raise RefusalError("\n".join(dict.fromkeys(f"{module.where(node)}: {reason}" for node, reason in offences)))


@lru_cache(maxsize=256)
def _syntax_offences(module: Module) -> tuple[tuple[cst.CSTNode, str], ...]:
    visitor = _Syntax()
    module.tree.visit(visitor)
    return tuple(visitor.offences)


class _Syntax(cst.CSTVisitor):
    def __init__(self) -> None:
        self.offences: list[tuple[cst.CSTNode, str]] = []

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, _LAYOUT):
            return False
        if not isinstance(node, _ALLOWED):
            general = f"{type(node).__name__} is outside the subset; use functions, records, integers and tuples"
            self.offences.append((node, next((text for kinds, text in _INSTEAD if isinstance(node, kinds)), general)))
            return False
        return super().on_visit(node)

    def _require(self, holds: bool, node: cst.CSTNode, reason: str) -> None:
        if not holds:
            self.offences.append((node, reason))

    def visit_Module(self, node: cst.Module) -> None:
        seen: set[str] = set()
        encoding = detect_encoding(BytesIO(node.code.encode()).readline)[0]
        self._require(encoding.startswith("utf-8"), node, "source is read as UTF-8; remove the `coding` comment")
        for item in statements(node):
            runs = isinstance(item, cst.If | cst.While | cst.AugAssign | cst.Assert | cst.Expr)
            self._require(not runs or m.matches(item, _DOCSTRING), item, "a module only defines; move this into a def")
            for name in _defined_names(item):
                self._require(name not in seen, item, f"`{name}` is defined twice; give this one another name")
                seen.add(name)

    def visit_Name(self, node: cst.Name) -> None:
        plain = node.value.isascii() and not node.value.startswith("__")
        self._require(plain, node, "Python rewrites such names; use ASCII, and at most one leading underscore")

    def visit_FunctionDef(self, node: cst.FunctionDef) -> None:
        self._require(not node.decorators, node, "decorators are outside the subset; write a plain function")
        typed = node.returns is not None and all(param.annotation for param in node.params.params)
        self._require(typed, node, "the verifier needs types; annotate every parameter and the result")
        for inner in list(descendants(node))[1:]:
            nested = isinstance(inner, cst.FunctionDef | cst.ClassDef | cst.ImportFrom)
            self._require(not nested, inner, "nested definitions are outside the subset; move this to the top level")

    def visit_Parameters(self, node: cst.Parameters) -> None:
        extra = node.kwonly_params or node.posonly_params or node.star_kwarg or isinstance(node.star_arg, cst.Param)
        plain = not extra and not any(param.default for param in node.params)
        self._require(plain, node, "defaults and `*` parameters are outside the subset; pass every argument")

    def visit_ClassDef(self, node: cst.ClassDef) -> None:
        calls = [decorator.decorator for decorator in node.decorators]
        frozen = len(calls) == 1 and m.matches(calls[0], _FROZEN) and not node.bases and not node.keywords
        plain = frozen and all(m.matches(arg, _OPTION) for arg in cst.ensure_type(calls[0], cst.Call).args)
        self._require(plain, node, "a class must be a record; write `@dataclass(frozen=True, slots=True)`, no bases")
        for item in statements(node.body):
            is_field = m.matches(item, m.AnnAssign(value=None) | _DOCSTRING)
            self._require(is_field, item, "a record holds only `name: type` fields; write a function beside it")

    def _rebinds(self, node: cst.CSTNode, target: cst.BaseExpression) -> None:
        advice = "only a plain name can be assigned; build a new value with `replace(...)` or slices"
        self._require(isinstance(target, cst.Name), node, advice)

    def visit_Assign(self, node: cst.Assign) -> None:
        self._require(len(node.targets) == 1, node, "chained assignment is outside the subset; write one to a line")
        self._rebinds(node, node.targets[0].target)

    def visit_AnnAssign(self, node: cst.AnnAssign) -> None:
        self._rebinds(node, node.target)

    def visit_AugAssign(self, node: cst.AugAssign) -> None:
        self._rebinds(node, node.target)

    def visit_Arg(self, node: cst.Arg) -> None:
        self._require(not node.star, node, "`*` arguments are outside the subset; pass each one")

    def visit_Slice(self, node: cst.Slice) -> None:
        self._require(node.step is None, node, "a slice cannot have a step; use `tuple(...)` over a range")

    def visit_While(self, node: cst.While) -> None:
        self._require(node.orelse is None, node, "`while ... else` is outside the subset; put the code after the loop")
        nested = any(isinstance(inner, cst.While) for inner in list(descendants(node))[1:])
        self._require(not nested, node, "nested loops are outside the subset; make the inner one a function")


def _defined_names(node: cst.CSTNode) -> list[str]:
    if isinstance(node, cst.FunctionDef | cst.ClassDef):
        return [node.name.value]
    if isinstance(node, cst.ImportFrom) and not isinstance(node.names, cst.ImportStar):
        return [alias.evaluated_alias or alias.evaluated_name for alias in node.names]
    target = node.targets[0].target if isinstance(node, cst.Assign) else getattr(node, "target", None)
    return [target.value] if isinstance(target, cst.Name) else []
