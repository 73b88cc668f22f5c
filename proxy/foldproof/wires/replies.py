"""What every wire's reply does alike: reading a round, keeping its faults for `end_round`, and adding up usage."""

import json
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from foldproof.jsonio import Json
from foldproof.wires import sse
from foldproof.wires.base import MALFORMED, Broken, Prose, Reply, Round

PARAGRAPH = "\n\n"
CUT_SHORT = "the provider's reply ended before it was complete"
UNREADABLE = (*MALFORMED, OverflowError)

# Python servers write -Infinity for a log-probability, and JSON could not carry it on.
_decode = json.JSONDecoder(parse_constant=lambda name: None).decode


def unreadable(error: Exception) -> Broken:
    return Broken(f"the provider's reply could not be read ({type(error).__name__}: {error})")


def reported(error: Any, event: bytes = b"") -> Broken:
    return Broken(str(error.get("message") or error if isinstance(error, dict) else error), event)


def count(usage: Json | None, key: str) -> int:
    return int((usage or {}).get(key) or 0)


def summed(usages: Sequence[Json], outputs: tuple[str, ...], total: str = "") -> Json:
    """The last round's usage, with the output of all rounds."""
    usage = dict(usages[-1])
    for key in outputs:
        if earlier := sum(count(before, key) for before in usages[:-1]):
            usage[key] = count(usage, key) + earlier
            if total in usage:
                usage[total] = count(usage, total) + earlier
    return usage


class Filtering(Reply):
    def __init__(self, hidden: frozenset[str], prose: Callable[[], Prose]) -> None:
        self.hidden = hidden
        self.prose = prose
        self.usages: list[Json] = []  # one for each whole round
        self.verbatim = True  # the provider's own closing bytes still tell the truth

    def filtered(self, text: str) -> str:
        prose = self.prose()
        result = prose.feed(text) + prose.flush()
        self.verbatim &= result == text
        return result

    def untouched(self, closing: str) -> bool:
        return self.verbatim and len(self.usages) == 1 and not closing


class Whole(Filtering):
    """A reply that is not streamed."""

    def __init__(self, hidden: frozenset[str], prose: Callable[[], Prose]) -> None:
        super().__init__(hidden, prose)
        self._pieces: list[bytes] = []
        self._body = b""

    @abstractmethod
    def read(self, body: Any) -> Round: ...

    @abstractmethod
    def write(self, closing: str) -> bytes: ...

    def feed(self, data: bytes) -> bytes:
        self._pieces.append(bytes(data))
        return b""

    def end_round(self) -> Round:
        raw = b"".join(self._pieces)
        self._pieces = []
        try:
            body = _decode(raw.decode("utf-8-sig", errors="replace"))
            if isinstance(body, dict) and body.get("error"):
                raise reported(body["error"], raw)
            whole = self.read(body)
        except UNREADABLE as error:
            raise unreadable(error) from error
        self._body = raw
        return whole

    def abandon_round(self) -> bool:
        self._pieces = []
        return True

    def finish(self, closing: str = "") -> bytes:
        return self._body if self.untouched(closing) else self.write(closing)

    def keep_alive(self) -> bytes:
        return b""

    def fail(self, error: Broken) -> bytes:
        return error.event


class Stream(Filtering):
    """A streamed reply. A subclass takes events one by one and puts what the client gets in `out`."""

    def __init__(self, hidden: frozenset[str], prose: Callable[[], Prose]) -> None:
        super().__init__(hidden, prose)
        self.out: list[bytes] = []
        self._next_round()

    @abstractmethod
    def begin(self) -> None:
        """Set up what belongs to one round."""

    @abstractmethod
    def take(self, payload: Json, event: bytes) -> None: ...

    @abstractmethod
    def close(self) -> Round:
        """Raises Broken unless the round was whole."""

    @abstractmethod
    def conclude(self, closing: str) -> None: ...

    @abstractmethod
    def error_event(self, error: Broken) -> bytes: ...

    def take_other(self, data: bytes, event: bytes) -> None:
        """A comment, or an event whose data is not a JSON object."""
        self.out.append(event)

    def feed(self, data: bytes) -> bytes:
        self._read(self._splitter.feed(data) if self._broken is None else [])
        return self._drain()

    def end_round(self) -> Round:
        if self._broken is None:
            # Some servers leave out the last blank line. Anything less than a whole payload is a cut, and is dropped.
            rest = self._splitter.feed(b"\n\n")
            self._read([event for event in rest if event.rstrip().endswith((b"}", b"[DONE]"))])
        if self._broken is not None:
            raise self._broken
        try:
            whole = self.close()
        except UNREADABLE as error:
            raise unreadable(error) from error
        self._next_round()
        return whole

    def abandon_round(self) -> bool:
        if self.shown:
            return False
        self.verbatim = False
        self._next_round()
        return True

    def finish(self, closing: str = "") -> bytes:
        self.conclude(closing)
        return self._drain()

    def fail(self, error: Broken) -> bytes:
        self.out.append(self.error_event(error))
        return self._drain()

    def _next_round(self) -> None:
        self._splitter = sse.Splitter()
        self._broken: Broken | None = None
        self.shown = False  # the client has had content of this round
        self.begin()

    def _read(self, events: list[bytes]) -> None:
        try:
            for event in events:
                data = sse.data_of(event)
                if data.startswith(b"{"):
                    self.take(_decode(data.decode(errors="replace")), event)
                elif event.startswith(b"{"):
                    error = json.loads(event).get("error")
                    raise reported(error or "the provider's reply is not a stream")
                else:
                    self.take_other(data, event)
        except Broken as error:
            self._broken = error
        except UNREADABLE as error:
            self._broken = unreadable(error)

    def _drain(self) -> bytes:
        data = b"".join(self.out)
        self.out.clear()
        return data
