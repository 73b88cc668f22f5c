"""The source that is verified: modules as libcst trees, and what their names refer to. Nothing is imported."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider


class RefusalError(Exception):
    """Source outside the subset. The text gives the file, the line and what to write instead."""


@dataclass(frozen=True, eq=False)
class Module:
    name: str
    path: str
    text: str = field(repr=False)

    @cached_property
    def tree(self) -> cst.Module:
        try:
            return cst.parse_module(self.text)
        except cst.ParserSyntaxError as error:
            raise RefusalError(f"{self.path}:{error.raw_line}: this is not Python: {error.message}") from None

    @cached_property
    def _positions(self) -> Mapping[cst.CSTNode, CodeRange]:
        return MetadataWrapper(self.tree, unsafe_skip_copy=True).resolve(PositionProvider)

    def where(self, node: cst.CSTNode) -> str:
        return f"{self.path}:{self._positions[node].start.line}"

    def refusal(self, node: cst.CSTNode, reason: str) -> RefusalError:
        return RefusalError(f"{self.where(node)}: {reason}")

    @cached_property
    def names(self) -> dict[str, "Definition | Import"]:
        names: dict[str, Definition | Import] = {}
        for node in statements(self.tree):
            if isinstance(node, cst.FunctionDef | cst.ClassDef):
                names[node.name.value] = Definition(self, node.name.value, node)
            elif isinstance(node, cst.Assign | cst.AnnAssign):
                names[assigned_name(node)] = Definition(self, assigned_name(node), node)
            elif isinstance(node, cst.ImportFrom) and not isinstance(node.names, cst.ImportStar):
                for alias in node.names:
                    names[alias.evaluated_alias or alias.evaluated_name] = Import(dotted(node), alias.evaluated_name)
        return names

    @property
    def functions(self) -> list["Definition"]:
        found = self.names.values()
        return [item for item in found if isinstance(item, Definition) and isinstance(item.node, cst.FunctionDef)]


@dataclass(frozen=True)
class Import:
    module: str
    name: str


@dataclass(frozen=True, eq=False)
class Definition:
    module: Module
    name: str
    node: cst.FunctionDef | cst.ClassDef | cst.Assign | cst.AnnAssign = field(repr=False)

    @property
    def key(self) -> str:
        return f"{self.module.name}.{self.name}"

    @property
    def function(self) -> cst.FunctionDef:
        assert isinstance(self.node, cst.FunctionDef)
        return self.node

    @property
    def returns_nothing(self) -> bool:
        returns = self.function.returns
        return returns is not None and isinstance(returns.annotation, cst.Name) and returns.annotation.value == "None"

    @property
    def is_theorem(self) -> bool:
        return self.returns_nothing and not self.name.startswith("_")


def statements(block: cst.Module | cst.BaseSuite) -> Iterator[cst.CSTNode]:
    for line in block.body:
        yield from line.body if isinstance(line, cst.SimpleStatementLine) else (line,)


def descendants(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """The statements within a statement, at any depth."""
    yield node
    if isinstance(node, cst.FunctionDef | cst.While | cst.If | cst.Else):
        for inner in statements(node.body):
            yield from descendants(inner)
    if isinstance(node, cst.If) and node.orelse:
        yield from descendants(node.orelse)


def assigned_name(node: cst.Assign | cst.AnnAssign | cst.AugAssign) -> str:
    return cst.ensure_type(node.targets[0].target if isinstance(node, cst.Assign) else node.target, cst.Name).value


@lru_cache(maxsize=4096)
def assigned_within(node: cst.CSTNode) -> frozenset[str]:
    kinds = (cst.Assign, cst.AnnAssign, cst.AugAssign)
    return frozenset(assigned_name(inner) for inner in descendants(node) if isinstance(inner, kinds))


def dotted(node: cst.ImportFrom) -> str:
    return "." * len(node.relative) + (cst.Module([]).code_for_node(node.module) if node.module else "")


@lru_cache(maxsize=256)
def load(name: str, path: str, text: str) -> Module:
    """Cached, so that programs that differ in one module parse the others once."""
    return Module(name, path, text)


def read_package(package: str, overrides: Mapping[str, str] | None = None) -> dict[str, Module]:
    """The modules of an installed package. An override replaces a module's text, or adds a module."""
    root, *inner = package.split(".")
    spec = find_spec(root)
    if spec is None or spec.origin is None:
        raise RefusalError(f"the package {root} is not installed")
    folder = Path(spec.origin).parent.joinpath(*inner)
    texts = {f"{package}.{path.stem}": path.read_text("utf-8-sig") for path in sorted(folder.glob("[!_]*.py"))}
    texts |= {name: text for name, text in (overrides or {}).items() if name.rpartition(".")[0] == package}
    return {name: load(name, str(folder / f"{name.rpartition('.')[2]}.py"), text) for name, text in texts.items()}
