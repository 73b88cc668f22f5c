"""A provider's prefix cache, over a prompt cut into pieces."""

import hashlib
import marshal
import math
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from foldproof.sim.prices import Usage, count_tokens

LOOK_BACK = 20
SHORTEST_CACHED = 1024
LIFETIMES = {"5m": 300, "1h": 3600}
MEDIA_TOKENS = 1600
MARKER_KEYS = ("cache_control", "prompt_cache_breakpoint")


class Piece(NamedTuple):
    digest: bytes
    tokens: int
    kind: str = ""
    ttl: str = ""  # set where a cache marker ends this piece


def unmarked(part: dict[str, Any]) -> dict[str, Any]:
    """A part's markers and the order of its own keys are not content."""
    return {key: part[key] for key in sorted(part) if key not in MARKER_KEYS}


def piece(role: str, part: dict[str, Any], ttl: str = "") -> Piece:
    data = marshal.dumps((role, unmarked(part)), 2)  # several times faster than JSON; format 2 has no back-references
    tokens = count_tokens(data)
    if b"base64" in data or b"inlineData" in data:
        tokens += sum(MEDIA_TOKENS - count_tokens(media) for media in _media(part))
    return Piece(hashlib.sha1(data).digest(), tokens, part.get("type") or "", ttl)


def _media(value: Any) -> Iterable[str]:
    if isinstance(value, str) and value.startswith("data:") and ";base64," in value[:80]:
        yield value
    elif isinstance(value, dict) and isinstance(value.get("data"), str) and {"media_type", "mimeType"} & set(value):
        yield value["data"]
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _media(child)


def prefixes(model: str, pieces: Sequence[Piece]) -> list[int]:
    """A name for the prompt up to and including each piece."""
    return list(accumulate(pieces, lambda name, p: hash((name, p.digest)), initial=hash(model)))[1:]


class PrefixCache:
    """Entries last for ever unless there is a clock, which gives seconds."""

    def __init__(self, clock: Callable[[], float] | None = None) -> None:
        self._clock = clock or float  # float() is 0.0: time stands still
        self._expiry: dict[int, float] = {}

    def automatic(self, names: Sequence[int], pieces: Sequence[Piece]) -> Usage:
        """Any prefix seen before is read, and writing is free."""
        now, ends = self._clock(), list(accumulate(p.tokens for p in pieces))
        read = next((ends[i] for i in reversed(range(len(names))) if self._live(names[i], now)), 0)
        read = read if read >= SHORTEST_CACHED else 0
        self._expiry.update(dict.fromkeys(names, now + LIFETIMES["5m"]))
        return Usage(fresh=ends[-1] - read, read=read)

    def at_breakpoints(self, names: Sequence[int], pieces: Sequence[Piece]) -> Usage:
        """Entries are written only at markers, and found only within the look-back of one."""
        now, ends = self._clock(), list(accumulate(p.tokens for p in pieces))
        marks = [i for i, p in enumerate(pieces) if p.ttl and ends[i] >= SHORTEST_CACHED]
        hits = [i for mark in marks for i in _looked_at(pieces, mark) if self._live(names[i], now)]
        read = ends[max(hits)] if hits else 0
        for i in marks + sorted(hits)[-1:]:
            renewed = now + LIFETIMES[pieces[i].ttl or "5m"]
            self._expiry[names[i]] = max(renewed, self._expiry.get(names[i], renewed))
        cached = ends[marks[-1]] if marks else 0
        return Usage(fresh=ends[-1] - cached, read=read, written=cached - read)

    def _live(self, name: int, now: float) -> bool:
        return self._expiry.get(name, -math.inf) > now


def _looked_at(pieces: Sequence[Piece], mark: int) -> Iterable[int]:
    """A run of calls, or of results, is one position."""
    positions = 0
    for i in range(mark, -1, -1):
        in_run = i < mark and pieces[i].kind == pieces[i + 1].kind and pieces[i].kind in ("tool_use", "tool_result")
        positions += not in_run
        if positions > LOOK_BACK:
            return
        yield i
