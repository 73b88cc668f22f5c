"""What is to be proved: every theorem, and for every public kernel function that it neither raises nor loops."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from foldproof_replay.code import KERNEL, THEOREMS, Code
from foldproof_replay.witness import Witness
from foldproof_verif.models import realised
from foldproof_verif.program import Program
from foldproof_verif.source import Definition, read_package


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

    @cached_property
    def code(self) -> Code:
        """The same source, ready to run."""
        packages = (self.program.kernel, self.program.proofs)
        kernel, theorems = ({name: (item.path, item.text) for name, item in found.items()} for found in packages)
        return Code(kernel, theorems)

    def witness(self, claim: Claim, found: Mapping[str, Any]) -> Witness:
        """The real function, with real arguments for what a search found."""
        get = self.code.loader.get
        arguments = {name: realised(value, get) for name, value in found.items()}
        return Witness(get(claim.function.module.name, claim.function.name), arguments)
