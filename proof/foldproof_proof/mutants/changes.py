"""The mutants of a module: each operator, bound and constant in turn. Every change keeps the lines where they are."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

SETTINGS = "default_policy"  # what users may change anyway; a test pins its numbers
ANNOTATIONS = ("invariant", "decreases")
_HINTS = ("use", "hide", "at_calls", "during")
_PAIRS = [("<", "<="), (">", ">="), ("==", "!="), ("in", "not in"), ("and", "or"), ("+", "-"), ("*", "//")]
_PAIRS += [("+=", "-="), ("min", "max"), ("all", "any"), ("True", "False")]
_SWAPS = {**dict(_PAIRS), **{second: first for first, second in _PAIRS}, "%": "//"}
_OPERATOR = re.compile(r"#.*|(not in|and|or|in|[-+<>=!]=|//|[-+*%<>])")

Edit = tuple[int, int, str]  # start, end, and the text that goes there


@dataclass(frozen=True)
class Mutant:
    module: str
    owner: str  # the function or constant that is changed
    line: int
    lines: frozenset[int]  # a run that misses all of these cannot notice the change
    text: str
    swapped: "Mutant | None" = None  # stands in for this one if its `+` turns out to join tuples

    @property
    def topic(self) -> str:
        return self.module.rpartition(".")[2]

    @property
    def key(self) -> str:
        """Names it without a line number, so that edits elsewhere do not rename it."""
        return f"{self.topic}.{self.owner}: {self.text.splitlines()[self.line - 1].partition('#')[0].strip()}"


class _Source:
    def __init__(self, text: str) -> None:
        self.text = text
        self._lines = text.splitlines(keepends=True)
        self._starts = [0, *accumulate(map(len, self._lines))]

    def span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        ends = ((node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0))
        start, end = (self._starts[line - 1] + len(self._lines[line - 1].encode()[:at].decode()) for line, at in ends)
        return start, end

    def of(self, node: ast.expr) -> str:
        return self.text[slice(*self.span(node))]

    def edited(self, edit: Edit) -> str:
        return self.text[: edit[0]] + edit[2] + self.text[edit[1] :]

    def operators(self, operands: list[ast.expr]) -> Iterator[Edit]:
        for left, right in pairwise(operands):
            gap = _OPERATOR.finditer(self.text, self.span(left)[1], self.span(right)[0])
            yield next((*match.span(), _SWAPS[match[1]]) for match in gap if match[1])

    def edits(self, node: ast.AST) -> Iterator[Edit]:
        match node:
            case ast.BinOp():
                yield from self.operators([node.left, node.right])
            case ast.AugAssign():
                yield from self.operators([node.target, node.value])
            case ast.BoolOp():
                yield from self.operators(node.values)
            case ast.Compare():
                yield from self.operators([node.left, *node.comparators])
            case ast.UnaryOp():
                start = self.span(node)[0]
                yield start, start + len("not " if isinstance(node.op, ast.Not) else "-"), ""
            case ast.Constant(value=bool()) | ast.Name(id="min" | "max" | "all" | "any"):
                yield *self.span(node), _SWAPS[self.of(node)]
            case ast.Constant(value=int() as value):
                yield *self.span(node), str(value + 1)
            case ast.Constant(value=bytes() as data):
                yield *self.span(node), repr(data + b" ")
            case ast.Name(id="reversed"):
                yield *self.span(node), ""
            case ast.Slice():
                yield from self._bounds([node.lower, node.upper])
            case ast.Call(func=ast.Name(id="range")):
                yield from self._bounds([*node.args])

    def _bounds(self, bounds: list[ast.expr | None]) -> Iterator[Edit]:
        """One further on. A bound that ends in a number already has that mutant."""
        for bound in filter(None, bounds):
            if not isinstance(bound.right if isinstance(bound, ast.BinOp) else bound, ast.Constant):
                end = self.span(bound)[1]
                yield end, end, " + 1"


def _called(node: ast.AST) -> str:
    """The name that a statement calls, if it is just a call."""
    return ast.unparse(node.value.func) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else ""


def _walk(node: ast.AST, statement: ast.stmt) -> Iterator[tuple[ast.AST, ast.stmt]]:
    if _called(node) not in ANNOTATIONS:
        statement = node if isinstance(node, ast.stmt) else statement
        yield node, statement
        for child in ast.iter_child_nodes(node):
            yield from _walk(child, statement)


def definitions(text: str) -> dict[str, ast.stmt]:
    """A module's functions and constants."""
    found: dict[str, ast.stmt] = {}
    for node in ast.parse(text).body:
        if isinstance(node, ast.FunctionDef):
            found[node.name] = node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            found[ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)] = node
    return found


def mutants(module: str, text: str) -> Iterator[Mutant]:
    source = _Source(text)
    for owner, definition in definitions(text).items():
        for node, statement in _walk(definition, definition) if owner != SETTINGS else ():
            for edit in source.edits(node):
                line = text.count("\n", 0, edit[0]) + 1
                near = {statement.lineno, *range(getattr(node, "lineno", line), line + 2)}
                lines = frozenset(near if isinstance(definition, ast.FunctionDef) else ())
                swapped = None
                if isinstance(node, ast.BinOp):
                    reverse = f"({source.of(node.right)}) + ({source.of(node.left)})"
                    swapped = Mutant(module, owner, node.lineno, lines, source.edited((*source.span(node), reverse)))
                yield Mutant(module, owner, line, lines, source.edited(edit), swapped)


@lru_cache(maxsize=256)
def without_hints(text: str) -> str:
    """Breaking an invariant or a hint breaks a proof, but shows no wrong behaviour, so they must not refute."""
    source = _Source(text)
    for node in sorted(filter(_called, ast.walk(ast.parse(text))), key=lambda node: -getattr(node, "lineno", 0)):
        if isinstance(node, ast.Expr) and _called(node) in ("invariant", *_HINTS):
            start, end = source.span(node)
            blank = "invariant(lambda: True)" if _called(node) == "invariant" else '"hint"'
            text = text[:start] + blank + "\n" * text.count("\n", start, end) + text[end:]
    return text
