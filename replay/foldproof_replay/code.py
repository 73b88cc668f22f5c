"""The kernel and the theorems as functions that can be run. It needs no solver."""

from collections.abc import Callable
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any

from foldproof_replay.loader import Loader, Sources
from foldproof_replay.run import SPEC, checking_loader

KERNEL = "foldproof_kernel"
THEOREMS = "foldproof_proof.theorems"

Function = Callable[..., Any]


def _read(package: str) -> Sources:
    spec = find_spec(package)
    assert spec is not None and spec.origin is not None
    paths = {f"{package}.{path.stem}": path for path in sorted(Path(spec.origin).parent.glob("[!_]*.py"))}
    return {name: (str(path), path.read_text("utf-8-sig")) for name, path in paths.items() if name != SPEC}


class Code:
    def __init__(self, kernel: Sources, theorems: Sources, peer: "Code | None" = None) -> None:
        self.kernel = kernel
        self.theorems = theorems
        self.sources = {**kernel, **theorems}
        self.loader: Loader = checking_loader(self.sources, peer.loader if peer else None)

    @classmethod
    def installed(cls) -> "Code":
        return cls(_read(KERNEL), _read(THEOREMS))

    @cached_property
    def kernel_paths(self) -> frozenset[str]:
        return frozenset(path for path, _ in self.kernel.values())

    def function(self, key: str) -> Function | None:
        """By its full name, and only if one of these modules defines it."""
        module, _, name = key.rpartition(".")
        found = vars(self.loader.module(module)).get(name) if module in self.sources else None
        return found if isinstance(found, FunctionType) and key_of(found) == key else None

    def lines(self, path: str) -> list[str]:
        return next((text.splitlines() for known, text in self.sources.values() if known == path), [])


def key_of(function: Function) -> str:
    return f"{function.__module__}.{function.__name__}"


def parameters(function: Function) -> dict[str, Any]:
    """The type of each parameter, or of each field of a record's class."""
    return {name: kind for name, kind in function.__annotations__.items() if name != "return"}
