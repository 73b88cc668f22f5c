"""What is to be proved: every theorem, and for every public kernel function that it neither raises nor loops."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from foldproof_replay.loader import Loader
from foldproof_replay.run import Replay, checking_loader, replay
from foldproof_verif.models import realised
from foldproof_verif.program import Program
from foldproof_verif.source import Definition, read_package

KERNEL = "foldproof_kernel"
THEOREMS = "foldproof_proof.theorems"


@dataclass(frozen=True)
class Claim:
    name: str
    sentence: str
    function: Definition

    @property
    def is_theorem(self) -> bool:
        return self.function.is_theorem

    @property
    def topic(self) -> str:
        return self.function.module.name.rpartition(".")[2]


def _claim(function: Definition) -> Claim:
    if function.is_theorem:
        return Claim(function.name, " ".join((function.function.get_docstring() or "").split()), function)
    stem = function.module.name.removeprefix(f"{KERNEL}.").removeprefix(THEOREMS.removesuffix("theorems"))
    return Claim(f"{stem}.{function.name}_is_total", f"`{function.name}` ends, and never raises.", function)


class Suite:
    """`overrides` maps module names to source that replaces theirs, for the solver and for replay alike."""

    def __init__(self, overrides: Mapping[str, str] | None = None, program: Program | None = None) -> None:
        self.program = program or Program(read_package(KERNEL, overrides), read_package(THEOREMS, overrides))
        self.functions = [function for module in self.program.kernel.values() for function in module.functions]
        self.claims: dict[str, Claim] = {}
        for function in self.functions:
            if function.returns_nothing:
                raise function.module.refusal(function.node, "a kernel function has no effects; return a value")
            if not function.name.startswith("_"):
                self._add(_claim(function))
        for module in self.program.proofs.values():
            for function in module.functions:
                if function.is_theorem:
                    self._add(_claim(function))

    def _add(self, claim: Claim) -> None:
        function = claim.function
        if claim.name in self.claims:
            raise function.module.refusal(function.node, f"there is another `{claim.name}`; rename one")
        if not claim.sentence:
            raise function.module.refusal(function.node, "a theorem needs a docstring; state it in one sentence")
        self.claims[claim.name] = claim

    @cached_property
    def provable(self) -> dict[str, Claim]:
        """The claims, and the totality of every other function, which is proved if a theorem hides the function."""
        claims = [_claim(function) for module in self.program.modules.values() for function in module.functions]
        return {claim.name: claim for claim in claims}

    @cached_property
    def name_of(self) -> dict[Definition, str]:
        return {claim.function: name for name, claim in self.provable.items()}

    def loader(self) -> Loader:
        return checking_loader({name: (module.path, module.text) for name, module in self.program.modules.items()})

    def replay(self, claim: Claim, found: Mapping[str, Any]) -> tuple[dict[str, Any], Replay]:
        """The real arguments for what a search found, and what the real function does with them."""
        loader = self.loader()
        arguments = {name: realised(value, loader.get) for name, value in found.items()}
        return arguments, replay(loader.get(claim.function.module.name, claim.function.name), arguments)
