"""JSON as it goes on the wire."""

import json
from typing import Any

Json = dict[str, Any]

_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False, check_circular=False)


def encode(text: str) -> bytes:
    """UTF-8. A lone surrogate becomes the escape that JavaScript clients send for it."""
    return text.encode(errors="backslashreplace")


def dumps(value: object) -> str:
    return _compact.encode(value)


def dump(value: object) -> bytes:
    return encode(dumps(value))
