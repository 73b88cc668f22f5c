"""Finds the ranges and their summaries in the many shapes that a `compress` call takes."""

import re
from typing import Any, NamedTuple

from foldproof.tools.arguments import MOST_LAYERS, PAIR, Arguments, pair_ids, unwrapped

CONTAINERS = ("content", "ranges", "entries", "items", "arguments", "input")
LONGEST_TOPIC_WORDS = 7  # more than this after a lone header is its summary

_HEADER = re.compile(rf"^[ \t#*>-]{{0,12}}+{PAIR.pattern}[ \t:|·–—-]*+(.*)", re.IGNORECASE | re.MULTILINE)


class Wish(NamedTuple):
    """A range as the model gave it. Whatever is missing is 0 or empty."""

    first: int
    last: int
    summary: str
    topic: str = ""


def wishes(arguments: Arguments) -> tuple[list[Wish], bool]:
    """The ranges, and whether an unfinished last one was left out because the call was cut off."""
    finder = _Finder(arguments.cut)
    found = finder.within(arguments.value, 0)
    if finder.cut and found and not all(found[-1][:3]):
        return found[:-1], True
    return found, finder.cut and not found


class _Finder:
    def __init__(self, cut: bool) -> None:
        self.cut = cut

    def within(self, value: Any, depth: int) -> list[Wish]:
        if depth > 2 * MOST_LAYERS:
            return []
        if isinstance(value, dict):
            return self._object(Arguments(value, self.cut), depth)
        if isinstance(value, list):
            return self._list(value, depth)
        if not isinstance(value, str):
            return []
        if _HEADER.match(value.strip()) or not value.lstrip().startswith(("{", "[", "```", '"')):
            return _lines(value.strip())
        read = unwrapped(value)
        self.cut = self.cut or read.cut
        return self.within(read.value, depth + 1)

    def _object(self, fields: Arguments, depth: int) -> list[Wish]:
        (first, last), inner, topic = fields.bounds(), fields.get(*CONTAINERS), fields.text("topic")
        summary = _prose(fields.get("summary", "text"))
        if (first or last) and (own := summary or _prose(inner)):
            return [Wish(first, last, own, topic)]
        if inner is None:
            return [Wish(first, last, summary, topic)] if depth or first or last or summary else []
        found = self.within(inner, depth + 1)
        if len(found) == 1:  # its parts may be spread over both levels
            [one] = found
            found = [Wish(one.first or first, one.last or last, one.summary or summary, one.topic)]
        return [wish._replace(topic=wish.topic or topic) for wish in found]

    def _list(self, items: list[Any], depth: int) -> list[Wish]:
        found: list[Wish] = []
        for before, item in zip([None, *items], items, strict=False):
            header = _HEADER.fullmatch(before.strip()) if isinstance(before, str) else None
            if header and found and isinstance(item, str) and not _HEADER.match(item.strip()):
                found[-1] = Wish(*pair_ids(header), item.strip(), header[5])
            else:
                found += self.within(item, depth + 1)
        return found


def _prose(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "\n".join(value)
    return value.strip() if isinstance(value, str) else ""


def _lines(text: str) -> list[Wish]:
    """Headers such as `m150-m220 topic`, each with its summary below it."""
    headers: list[re.Match[str]] = []
    for header in _HEADER.finditer(text):
        if not headers or not _inside(pair_ids(header), pair_ids(headers[-1])):
            headers.append(header)
    if not headers:
        return [Wish(0, 0, text)] if text else []
    found = []
    for header, end in zip(headers, [*(later.start() for later in headers[1:]), len(text)], strict=True):
        topic, summary = header[5].strip(), text[header.end() : end].strip()
        if len(topic.split()) > LONGEST_TOPIC_WORDS:
            topic, summary = "", f"{topic}\n{summary}".strip()
        found.append(Wish(*pair_ids(header), summary, topic))
    return found


def _inside(inner: tuple[int, int], outer: tuple[int, int]) -> bool:
    """A summary may itself list parts of its range, and a summary of blocks the messages that they held."""
    return (min(outer) <= min(inner) and max(inner) <= max(outer)) or max(outer) < 0 < min(inner)
