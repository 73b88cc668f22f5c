"""Results that wait in memory for `foldproof mcp`.

An MCP call does not say which conversation it is from. So a result is given out for the id of its call, or else for
its tool and arguments, and then only when no other conversation can be waiting for another answer to the same call.
"""

import json
import threading
import time
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import NamedTuple

from foldproof.errors import Refusal
from foldproof.plugin.names import PLUGIN_MARK
from foldproof.request import identity
from foldproof.wires.base import Answer

KEPT_SECONDS = 1800.0  # a permission prompt may stand between the reply and the call
MOST_KEPT = 256
WAIT_SECONDS = 45.0  # clients give up on a tool after a minute
UNKNOWN = (
    "The proxy has no result for this call. Either the conversation does not pass through foldproof, or the result"
    " has expired. Carry on with the task."
)
AMBIGUOUS = (
    "Another conversation made the same call at the same time, so neither result can be given out. The call was run."
    " Make it again if you need its result."
)
UNFINISHED = "A reply that may hold this call has not ended yet. Make the call again, on its own."


class _Left(NamedTuple):
    reply: Hashable
    tool: str
    arguments: int | None
    answer: Answer
    at: float


@dataclass(eq=False)
class Coming:
    """A reply on its way. A client may act on a call as soon as it has seen it, before the proxy has run it."""

    names: Sequence[bytes]
    named: bool = False

    def saw(self, data: bytes) -> None:
        for event in data.split(b"\n\n") if self.names else ():
            if PLUGIN_MARK.encode() not in event:  # some events repeat the request's tools
                self.named |= any(name in event for name in self.names)


class Handoff:
    def __init__(self) -> None:
        self.kept_seconds, self.wait_seconds = KEPT_SECONDS, WAIT_SECONDS
        self._changed = threading.Condition()
        self._left: list[_Left] = []
        self._coming: set[Coming] = set()

    @contextmanager
    def expecting(self, tools: Sequence[str]) -> Iterator[Coming]:
        coming = Coming([f'{tool}"'.encode() for tool in tools])
        with self._changed:
            self._coming.add(coming)
        try:
            yield coming
        finally:
            with self._changed:
                self._coming.remove(coming)
                self._changed.notify_all()

    def leave(self, reply: Hashable, results: Sequence[tuple[str, Answer]]) -> None:
        now = time.monotonic()
        left = [_Left(reply, tool, gist(answer.call.arguments), answer, now) for tool, answer in results]
        with self._changed:
            self._left = [*self._left, *left][-MOST_KEPT:]

    def forget(self, reply: Hashable) -> None:
        """The client has gone past this reply, so it will collect nothing more of it."""
        with self._changed:
            self._left = [left for left in self._left if left.reply != reply]

    def sweep(self) -> None:
        with self._changed:
            self._left = [left for left in self._left if time.monotonic() - left.at < self.kept_seconds]

    def collect(self, tool: str, arguments: object, call_id: str) -> Answer:
        def by_id() -> list[_Left]:
            vouches = identity.is_random(call_id)
            return [left for left in self._left if vouches and (left.tool, left.answer.call.id) == (tool, call_id)]

        with self._changed:
            unfinished = {coming for coming in self._coming if coming.named}
            if not self._changed.wait_for(lambda: by_id() or not unfinished & self._coming, self.wait_seconds):
                raise Refusal(UNFINISHED, 409)
            self.sweep()
            found = by_id() or self._alike(tool, gist(arguments), call_id)
            if not found:
                raise Refusal(UNKNOWN, 404)
            if len({left.reply for left in found}) > 1 and len({left.answer.text for left in found}) > 1:
                raise Refusal(AMBIGUOUS, 409)
            self._left.remove(found[0])
            return found[0].answer

    def _alike(self, tool: str, arguments: int | None, call_id: str) -> list[_Left]:
        """Two random ids that differ are different calls, however alike."""
        return [
            left
            for left in self._left
            if (left.tool, left.arguments) == (tool, arguments)
            and not (identity.is_random(call_id) and identity.is_random(left.answer.call.id))
        ]


def gist(arguments: object) -> int | None:
    """Equal for arguments that a client has reordered, trimmed, retyped, parsed or filled with empty defaults."""
    try:
        return identity.fingerprint(_plain(arguments) or {})
    except RecursionError:
        return None


def _plain(value: object) -> object:
    if isinstance(value, str):
        with suppress(ValueError):
            return _plain(json.loads(value, parse_constant=str.encode))
        return " ".join(value.split())
    if isinstance(value, dict):
        return {key: plain for key, item in value.items() if (plain := _plain(item))}
    if isinstance(value, list):
        return list(map(_plain, value))
    return str(value).removesuffix(".0") if value else ""
