"""Loads a private copy of the kernel and the theorems from source, so that a changed module never leaks out."""

import builtins
from collections.abc import Mapping
from types import ModuleType
from typing import Any


class Loader:
    """`sources` maps module names to (path, text). `given` holds modules to use as they are. Others are imported."""

    def __init__(self, sources: Mapping[str, tuple[str, str]], given: Mapping[str, ModuleType]) -> None:
        self._sources = sources
        self._modules = dict(given)

    def module(self, name: str) -> ModuleType:
        if name not in self._modules:
            path, text = self._sources[name]
            module = self._modules[name] = ModuleType(name)
            module.__dict__["__builtins__"] = vars(builtins) | {"__import__": self._import}
            exec(compile(text, path, "exec", dont_inherit=True, optimize=0), module.__dict__)
        return self._modules[name]

    def get(self, module: str, name: str) -> Any:
        return getattr(self.module(module), name)

    def _import(self, name: str, *rest: Any) -> ModuleType:
        return self.module(name) if name in self._sources or name in self._modules else __import__(name, *rest)
