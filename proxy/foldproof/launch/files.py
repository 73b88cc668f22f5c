"""The clients' own settings, which are read and never written."""

import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from foldproof.errors import Refusal
from foldproof.jsonio import Json

_STRING = r'("(?:[^"\\]|\\.)*+")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*+[]}])", re.DOTALL)


def parse(text: str, loads: Callable[[str], object], source: object) -> Json:
    try:
        value = loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise Refusal(f"cannot tell where the client sends its requests: {source} is not valid: {error}") from None
    if not isinstance(value, dict):
        raise Refusal(f"cannot tell where the client sends its requests: {source} does not hold an object")
    return value


def with_comments(text: str) -> object:
    for pattern in (_COMMENT, _LAST_COMMA):
        text = pattern.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return json.loads(text)


def read(path: Path) -> Json:
    """A TOML or JSON file. One that is not there holds nothing."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}") from None
    return parse(text, tomllib.loads if path.suffix == ".toml" else json.loads, path)


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def last(layers: list[Json], *keys: str) -> Any:
    """A setting from the last of the layers that has it."""
    return next((value for layer in reversed(layers) if (value := dig(layer, *keys)) is not None), None)
