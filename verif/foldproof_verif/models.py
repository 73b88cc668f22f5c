"""From a solver's model to plain values: ints, bools, bytes, tuples, and `Instance` for a record."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from foldproof_verif import terms as t
from foldproof_verif.terms import Term
from foldproof_verif.values import Record, Value

_TOKEN = re.compile(r'"(?:[^"]|"")*"|\|[^|]*\||[()]|[^\s()]+')
_ESCAPE = re.compile(r"\\u\{([0-9a-fA-F]+)\}")


@dataclass(frozen=True)
class Instance:
    """A record, by the name of its class, since the verifier never imports the code that it reads."""

    module: str
    name: str
    fields: dict[str, Any]


def cells(value: Value, size: int) -> Iterator[tuple[Term, bool]]:
    """Every scalar of a value whose tuples hold at most `size` items, and whether it is a length."""
    if isinstance(value, Term):
        yield value, False
    elif isinstance(value, Record):
        for part in value.values:
            yield from cells(part, size)
    else:
        yield value.length, True
        for index in range(size):
            yield from cells(value.at(t.const(index)), size)


def concrete(value: Value, model: Mapping[Term, Any]) -> Any:
    if isinstance(value, Term):
        return model[value]
    if isinstance(value, Record):
        fields = {name: concrete(part, model) for name, part in zip(value.type.fields, value.values, strict=True)}
        return Instance(value.type.module, value.type.name, fields)
    return tuple(concrete(value.at(t.const(index)), model) for index in range(model[value.length]))


def realised(value: Any, record_class: Callable[[str, str], Callable[..., Any]]) -> Any:
    """The value with real records, given how to find a class by its module and name."""
    if isinstance(value, Instance):
        fields = {name: realised(part, record_class) for name, part in value.fields.items()}
        return record_class(value.module, value.name)(**fields)
    return tuple(realised(item, record_class) for item in value) if isinstance(value, tuple) else value


def parse_values(reply: str) -> list[int | bool | bytes]:
    """The values in a reply to `get-value`, in order."""
    stack: list[list[Any]] = [[]]
    for token in _TOKEN.findall(reply):
        if token == "(":
            stack.append([])
        else:
            item = stack.pop() if token == ")" else token
            stack[-1].append(item)
    return [_scalar(value) for _, value in stack[0][0]]


def _scalar(value: str | list[str]) -> int | bool | bytes:
    if isinstance(value, list):
        return -int(value[1])
    if value.startswith('"'):
        text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value[1:-1].replace('""', '"'))
        return text.encode("latin-1")
    return value == "true" if value in ("true", "false") else int(value)
