"""A witness as a pytest file that calls the real functions."""

from collections import defaultdict
from dataclasses import is_dataclass
from typing import Any

from foldproof_replay.code import Code
from foldproof_replay.data import fields_of, within
from foldproof_replay.witness import Witness

WIDTH = 120


def _literal(value: Any, indent: str, lead: str = "") -> str:
    """`lead` and the value, spread over lines where one is too short."""
    line = f"{indent}{lead}{value!r}"
    if len(line) < WIDTH or not (is_dataclass(value) or isinstance(value, tuple)):
        return line
    if isinstance(value, tuple):
        name, parts = "", [("", item) for item in value]
    else:
        name, parts = type(value).__name__, [(f"{field}=", part) for field, part in fields_of(value).items()]
    inner = "".join(f"{_literal(part, indent + '    ', label)},\n" for label, part in parts)
    return f"{indent}{lead}{name}(\n{inner}{indent})"


def as_test(witness: Witness, code: Code) -> str:
    function, arguments = witness.function, witness.arguments
    imports = defaultdict(set, {function.__module__: {function.__name__}})
    for record in filter(is_dataclass, within(arguments)):
        imports[type(record).__module__].add(type(record).__name__)
    body = [_literal(value, "    ", f"{name} = ") for name, value in arguments.items()]
    call, head = f"    {function.__name__}({', '.join(arguments)})", []
    if "requires(" in code.sources[function.__module__][1]:
        head = ["from contextlib import suppress", ""]
        imports["foldproof_replay.run"].add("UnmetPremiseError")
        body += ["    # A fix may put these arguments outside the premises.", "    with suppress(UnmetPremiseError):"]
        call = f"    {call}"
    head += [f"from {module} import {', '.join(sorted(imports[module]))}" for module in sorted(imports)]
    return "\n".join([*head, "", "", f"def test_{function.__name__}():", *body, call, ""])
