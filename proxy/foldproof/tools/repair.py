"""Reads the almost-JSON that models write, in one pass."""

import json
import re
from typing import Any, NamedTuple

DEEPEST = 32
_TOO_DEEP = f"they are nested more than {DEEPEST} deep"

_FENCE = re.compile(r"```[A-Za-z]{0,12}")
_GAP = re.compile(r"[\s,]*+")
_SPACE = re.compile(r"\s*+")
_KEY = re.compile(r"""["']?+([\w\\$ -]{0,64}+)["']?+\s*+:""")
_CUT_KEY = re.compile(r"""["']?+[\w\\$ -]{0,64}+["']?+\s*+\Z""")
_BARE = re.compile(r"[^,\]}\n]*+")
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})++|\\.", re.DOTALL)
_UNTIL = {quote: re.compile(rf"(?:[^\\{quote}]++|\\.)*+{quote}", re.DOTALL) for quote in "\"'"}
_WORDS = {"true": True, "false": False, "null": None, "none": None}

# A quote ends its string only if the structure goes on after it. Once a string has held a stray quote it may be
# quoting JSON of its own, so from then on only one of our keys counts.
_CLOSER = r"""\s*+,?+\s*+[\]}]\s*+(?:\Z|[\]}]|,\s*+(?:\Z|[{\]}"']|\w{1,64}+\s*+:))"""
_ANY_KEY = r"""\s*+,\s*+(?:"[\w\\$ -]{1,64}+"|'[\w\\$ -]{1,64}+'|\w{1,64}+)\s*+:"""
_OUR_KEY = r"""\s*+,\s*+["']?+(?:(?:start|end)(?:Id|Ref|Seq)|summary|topic|content|reason|note|confirm)["']?+\s*+:"""
_ENDS_VALUE = re.compile(rf"\s*+,?+\s*+\Z|{_CLOSER}|{_ANY_KEY}"), re.compile(rf"{_CLOSER}|{_OUR_KEY}")
_ENDS_ITEM = (re.compile(rf"""\s*+\Z|{_CLOSER}|\s*+,\s*+["'{{\[]"""),) * 2
_ENDS_TEXT = (re.compile(r"\s*+\Z"),) * 2

Endings = tuple[re.Pattern[str], ...]


class Unreadable(Exception):
    """The text has no one reading."""


class Read(NamedTuple):
    value: Any
    exact: bool = False  # it was valid JSON
    cut: bool = False  # it ended early; the value that was being written is left out


def read(text: str) -> Read:
    """Text that does not open like JSON comes back as itself."""
    try:
        return Read(_shallow(json.loads(text, parse_float=str, parse_constant=_refuse)), exact=True)
    except (ValueError, RecursionError):
        text = text.strip().removeprefix("\ufeff")
    if fence := _FENCE.match(text):
        text = text[fence.end() :].removesuffix("```").strip()
    if not text.startswith(("{", "[", '"', "'")):
        return Read(text)
    reader = _Reader(text)
    value = reader.value(0, _ENDS_TEXT)
    if text[reader.at :].strip(" \t\r\n,]}") and not reader.cut:
        raise Unreadable(f"there is more text after character {reader.at}, where the JSON ends")
    return Read(value, cut=reader.cut)


def _shallow(value: Any) -> Any:
    level = [value]
    for _ in range(DEEPEST + 1):
        nested = (item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list))
        level = [inner for items in nested for inner in items]
    if level:
        raise Unreadable(_TOO_DEEP)
    return value


def _refuse(constant: str) -> None:
    raise ValueError(constant)


def _unescape(found: re.Match[str]) -> str:
    escape = found[0]
    if len(escape) > 2 or escape[1] in '"\\/bfnrt':
        return str(json.loads(f'"{escape}"'))
    # Markdown's escapes are dropped. Any other backslash is likely a path's or a pattern's.
    return escape[1] if escape[1] in "'_*`#" else escape


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.at, self.cut = text, 0, False

    def value(self, depth: int, endings: Endings) -> Any:
        if depth > DEEPEST:
            raise Unreadable(_TOO_DEEP)
        self._take(_SPACE)
        first = self.text[self.at : self.at + 1]
        if first in ("{", "["):
            self.at += 1
            return self._object(depth) if first == "{" else self._array(depth)
        if first in _UNTIL:
            return self._string(first, endings)
        word = self._take(_BARE).strip()
        self.cut = self.at == len(self.text)
        return None if self.cut else _WORDS.get(word.lower(), word)

    def _object(self, depth: int) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        while self._goes_on():
            if key := _KEY.match(self.text, self.at):
                self.at = key.end()
                name = key[1].replace("\\", "").strip()
                if name in fields:
                    raise Unreadable(f"an object has two keys of the same name, at character {key.start()}")
                if (value := self.value(depth + 1, _ENDS_VALUE)) is not None:
                    fields[name] = value
            elif _CUT_KEY.match(self.text, self.at):
                self.cut = True
            else:
                raise Unreadable(f"a key was expected at character {self.at}")
        return fields

    def _array(self, depth: int) -> list[Any]:
        items = []
        while self._goes_on():
            if (item := self.value(depth + 1, _ENDS_ITEM)) is not None:
                items.append(item)
        return items

    def _goes_on(self) -> bool:
        self._take(_GAP)
        self.cut = self.cut or self.at == len(self.text)
        if self.cut:
            return False
        closed = self.text[self.at] in "]}"
        self.at += closed
        return not closed

    def _string(self, quote: str, endings: Endings) -> str | None:
        start = self.at = self.at + 1
        ending = endings[0]
        while self._take(_UNTIL[quote]):
            if ending.match(self.text, self.at):
                return _ESCAPE.sub(_unescape, self.text[start : self.at - 1])
            ending = endings[1]
        self.cut = True
        return None

    def _take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found[0] if found else ""
