"""Gemini: reading fields, which the API takes in camelCase or in snake_case."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from foldproof.jsonio import Json, dumps
from foldproof.wires.base import Call


@cache
def _snake(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def spelling(value: Mapping[str, Any], name: str) -> str:
    """`name` as this object spells it."""
    return _snake(name) if _snake(name) in value else name


def get(value: Mapping[str, Any] | None, name: str) -> Any:
    return value.get(spelling(value, name)) if value else None


def listed(value: Any) -> list[Json]:
    """A repeated field may be given as its one element."""
    return [value] if isinstance(value, dict) else value or []


def call_of(call: Json, index: int) -> Call:
    return Call(call.get("id") or "", call["name"], dumps(call.get("args") or {}), index)
