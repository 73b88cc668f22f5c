"""A set of guarded modules: resolves names across them, and annotations to types."""

from collections.abc import Mapping

import libcst as cst
from libcst import matchers as m

from foldproof_verif import terms as t
from foldproof_verif.guard import BUILT_IN, HINTS, SPEC, guard
from foldproof_verif.source import Definition, Import, Module, RefusalError, assigned_name, load, statements
from foldproof_verif.values import RecordType, TupleType, Type

_SCALARS = {"int": t.INT, "bool": t.BOOL, "bytes": t.BYTES}
_PYTHON = (
    *_SCALARS,
    "len",
    "min",
    "max",
    "abs",
    "all",
    "any",
    "sum",
    "next",
    "tuple",
    "range",
    "reversed",
    "enumerate",
)
_ANY_LENGTH = m.Subscript(slice=[m.SubscriptElement(m.Index()), m.SubscriptElement(m.Index(m.Ellipsis()))])


class Program:
    """`kernel` is the code under proof. `proofs` holds theorems and their predicates, and may import the kernel."""

    def __init__(self, kernel: Mapping[str, Module], proofs: Mapping[str, Module] | None = None) -> None:
        self.kernel = {name: module for name, module in kernel.items() if name != SPEC}
        self.proofs = dict(proofs or {})
        self.modules = self.kernel | self.proofs
        self._records: dict[Definition, RecordType | None] = {}
        offences = []
        for name, module in self.modules.items():
            importable = {*self.kernel, *BUILT_IN} - {HINTS} if name in self.kernel else {*self.modules, *BUILT_IN}
            try:
                guard(module, importable)
            except RefusalError as refusal:
                offences.append(str(refusal))
        if offences:
            raise RefusalError("\n".join(offences))

    @classmethod
    def from_text(cls, kernel: Mapping[str, str], proofs: Mapping[str, str] | None = None) -> "Program":
        """From module names and their source."""
        return cls(
            *[{name: load(name, f"{name}.py", texts[name]) for name in texts} for texts in (kernel, proofs or {})]
        )

    def definition(self, key: str) -> Definition:
        """By its full name, such as `foldproof_kernel.fold.project`."""
        module, _, name = key.rpartition(".")
        found = self.modules[module].names[name]
        assert isinstance(found, Definition)
        return found

    def resolve(self, module: Module, node: cst.Name) -> Definition | str:
        """What a global name refers to: a definition, or the name of something built in."""
        found = module.names.get(node.value)
        if found and node.value in _PYTHON:
            raise module.refusal(node, f"`{node.value}` hides a built-in; give it another name")
        if isinstance(found, Import):
            if found.module in BUILT_IN:
                return found.name
            found = self.modules[found.module].names.get(found.name)
            if not isinstance(found, Definition):
                raise module.refusal(node, f"import `{node.value}` from the module that defines it")
        if found is None and node.value not in _PYTHON:
            advice = "the subset has no I/O, and of the built-ins only " + ", ".join(_PYTHON[len(_SCALARS) :])
            raise module.refusal(node, f"`{node.value}` is not defined; {advice}")
        return found or node.value

    def type(self, module: Module, node: cst.BaseExpression) -> Type:
        head = node.value if isinstance(node, cst.Subscript) else node
        found = self.resolve(module, head) if isinstance(head, cst.Name) and head.value in module.names else None
        if head is node and isinstance(found, Definition) and isinstance(found.node, cst.ClassDef):
            return self.record(found)
        if isinstance(node, cst.Name) and found is None and node.value in _SCALARS:
            return _SCALARS[node.value]
        if isinstance(node, cst.Subscript) and m.matches(node, _ANY_LENGTH) and m.matches(head, m.Name("tuple")):
            item = self.type(module, cst.ensure_type(node.slice[0].slice, cst.Index).value)
            if not isinstance(item, TupleType):
                return TupleType(item)
        raise module.refusal(node, "this type is outside the subset; use int, bool, bytes, a record or a tuple of one")

    def record(self, definition: Definition) -> RecordType:
        module, node = definition.module, cst.ensure_type(definition.node, cst.ClassDef)
        if definition not in self._records:
            self._records[definition] = None
            fields = {
                assigned_name(item): self.type(module, item.annotation.annotation)
                for item in statements(node.body)
                if isinstance(item, cst.AnnAssign)
            }
            self._records[definition] = RecordType(module.name, definition.name, fields)
        record = self._records[definition]
        if record is None:
            raise module.refusal(node, "a record cannot hold itself; refer to others by index")
        return record

    def parameters(self, definition: Definition) -> dict[str, Type]:
        return {
            param.name.value: self.type(definition.module, param.annotation.annotation)
            for param in definition.function.params.params
            if param.annotation
        }

    def result(self, definition: Definition) -> Type:
        assert definition.function.returns is not None
        return self.type(definition.module, definition.function.returns.annotation)
