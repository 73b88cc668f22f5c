"""Values to JSON and back. The function's own annotations say what to build, so a file names no class to call."""

from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any, get_args

from foldproof_replay.code import parameters

_EXPECTED = {int: "an integer", bool: "true or false", bytes: "a string of code points below 256"}


class WitnessError(Exception):
    """The file is not a witness for this code. The text says why."""


def fields_of(value: Any) -> dict[str, Any]:
    """The parts of a record or of a dictionary, by name. Any other value has none."""
    if is_dataclass(value):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    return value if isinstance(value, dict) else {}


def within(value: Any) -> Iterator[Any]:
    """The value and all its parts, at any depth."""
    yield value
    for part in value if isinstance(value, tuple) else fields_of(value).values():
        yield from within(part)


def encode(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode("latin-1")
    if isinstance(value, tuple):
        return [encode(item) for item in value]
    return value if isinstance(value, int) else {name: encode(part) for name, part in fields_of(value).items()}


def decode(data: Any, kind: Any, where: str) -> Any:
    if kind is bytes and isinstance(data, str) and all(ord(character) < 256 for character in data):
        return data.encode("latin-1")
    if kind in _EXPECTED:
        if type(data) is not kind:
            raise WitnessError(f"{where} should be {_EXPECTED[kind]}")
        return data
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**decode_fields(data, parameters(kind), where))
    if not isinstance(data, list):
        raise WitnessError(f"{where} should be a list")
    return tuple(decode(item, get_args(kind)[0], f"{where}[{index}]") for index, item in enumerate(data))


def decode_fields(data: Any, kinds: Mapping[str, Any], where: str) -> dict[str, Any]:
    if not isinstance(data, dict):
        raise WitnessError(f"{where} should be an object")
    problems = [f"lacks {name!r}" for name in kinds if name not in data]
    problems += [f"has the unknown {name!r}" for name in data if name not in kinds]
    if problems:
        raise outdated(f"{where} {' and '.join(problems[:3])}")
    return {name: decode(data[name], kind, f"{where}.{name}") for name, kind in kinds.items()}


def outdated(reason: str) -> WitnessError:
    return WitnessError(f"{reason}. The witness may be outdated; run `foldproof verify` for a new one")
