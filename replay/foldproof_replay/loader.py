"""Loads a private copy of the kernel and the theorems from source, so that a changed module never leaks out."""

import builtins
from collections.abc import Mapping
from functools import lru_cache
from types import CodeType, ModuleType
from typing import Any

Sources = Mapping[str, tuple[str, str]]  # module name -> (path, text)


@lru_cache(maxsize=256)
def _compiled(path: str, text: str) -> CodeType:
    return compile(text, path, "exec", dont_inherit=True, optimize=0)


class Loader:
    """`given` holds modules to use as they are. Those in neither mapping are imported.

    Record classes are taken from the `peer`, if there is one, so that the same values can be passed to both copies.
    """

    def __init__(self, sources: Sources, given: Mapping[str, ModuleType], peer: "Loader | None" = None) -> None:
        self._sources = sources
        self._modules = dict(given)
        self._peer = peer

    def module(self, name: str) -> ModuleType:
        if name not in self._modules:
            module = self._modules[name] = ModuleType(name)
            module.__dict__["__builtins__"] = vars(builtins) | {"__import__": self._import}
            exec(_compiled(*self._sources[name]), module.__dict__)
            shared = vars(self._peer.module(name)) if self._peer else {}
            module.__dict__.update({key: value for key, value in shared.items() if isinstance(value, type)})
        return self._modules[name]

    def get(self, module: str, name: str) -> Any:
        return getattr(self.module(module), name)

    def _import(self, name: str, *rest: Any) -> ModuleType:
        return self.module(name) if name in self._sources or name in self._modules else __import__(name, *rest)
