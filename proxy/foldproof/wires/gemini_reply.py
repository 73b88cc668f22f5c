"""Gemini generateContent: the reply, which is always in camelCase."""

from collections.abc import Callable
from itertools import groupby

from foldproof.jsonio import Json, dump
from foldproof.wires import sse
from foldproof.wires.base import Broken, Prose, Round, Usage
from foldproof.wires.gemini_parts import call_of
from foldproof.wires.replies import CUT_SHORT, PARAGRAPH, Stream, Whole, count, reported, summed

OUTPUT = ("candidatesTokenCount", "thoughtsTokenCount")
STATUSES = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
STATUSES |= {502: "UNAVAILABLE", 503: "UNAVAILABLE", 504: "DEADLINE_EXCEEDED"}


def error_body(status: int, message: str) -> Json:
    name = STATUSES.get(status, "INTERNAL" if status >= 500 else "INVALID_ARGUMENT")
    return {"error": {"code": status, "message": message, "status": name}}


def _candidate(chunk: Json) -> Json:
    candidates: list[Json] = chunk.get("candidates") or [{}]
    return candidates[0]


def _parts(chunk: Json) -> list[Json]:
    return (_candidate(chunk).get("content") or {}).get("parts") or []


def _with_parts(chunk: Json, parts: list[Json]) -> Json:
    candidate = _candidate(chunk)
    said = {"role": "model", **(candidate.get("content") or {}), "parts": parts or [{"text": ""}]}
    return {**chunk, "candidates": [{**candidate, "content": said}]}


def _is_hidden(part: Json, hidden: frozenset[str]) -> bool:
    return "functionCall" in part and part["functionCall"]["name"] in hidden


def _is_prose(part: Json) -> bool:
    return "text" in part and not part.get("thought")


def _joined(parts: list[Json]) -> list[Json]:
    """Each run of bare text, or of bare thought, as one part. A signed part stays as it came, even if it is empty."""
    joined: list[Json] = []
    runs = groupby(parts, lambda p: bool(p.get("thought")) if "text" in p and p.keys() <= {"text", "thought"} else None)
    for thought, group in runs:
        run = list(group)
        if thought is None:
            joined += run
        elif text := "".join(part["text"] for part in run):
            joined.append({**run[0], "text": text})
    return joined


class _Turn:
    """One round, read chunk by chunk."""

    def __init__(self, hidden: frozenset[str], prose: Callable[[], Prose]) -> None:
        self._hidden = hidden
        self._new_prose = prose
        self._prose = prose()
        self._parts: list[Json] = []
        self.usage: Json = {}
        self.last: Json = {}  # the chunk that says why the round ended

    def read(self, chunk: Json) -> list[Json]:
        """The parts of this chunk that the client gets."""
        if chunk.get("error"):
            raise reported(chunk["error"], sse.unnamed(chunk))
        self.usage = chunk.get("usageMetadata") or self.usage
        if _candidate(chunk).get("finishReason") or (chunk.get("promptFeedback") or {}).get("blockReason"):
            self.last = chunk
        parts: list[Json] = []
        for part in _parts(chunk):
            if not _is_prose(part):
                parts += [*self._flush(), part]
            else:
                parts.append({**part, "text": self._prose.feed(part["text"])})
        if self.last:
            parts += self._flush()
        self._parts += parts
        return [part for part in parts if not _is_hidden(part, self._hidden)]

    def _flush(self) -> list[Json]:
        rest = self._prose.flush()
        self._prose = self._new_prose()
        return [{"text": rest}] if rest else []

    def whole(self) -> Round:
        if not self.last:
            raise Broken(CUT_SHORT)
        runs = _candidate(self.last).get("finishReason") == "STOP"
        parts = _joined([part for part in self._parts if runs or not _is_hidden(part, self._hidden)])
        calls = [part["functionCall"] for part in parts if runs and "functionCall" in part]
        output = sum(count(self.usage, key) for key in OUTPUT)
        return Round(
            ({"role": "model", "parts": parts},) if parts else (),
            tuple(call_of(call, index) for index, call in enumerate(calls)),
            Usage(count(self.usage, "promptTokenCount"), count(self.usage, "cachedContentTokenCount"), 0, output),
        )


class _Paragraphs:
    """Clients join all text, so the text of each later round starts a paragraph."""

    def __init__(self) -> None:
        self._round: int | None = None

    def spaced(self, parts: list[Json], round_number: int) -> list[Json]:
        at = next((at for at, part in enumerate(parts) if _is_prose(part) and part["text"]), None)
        if at is None:
            return parts
        before, self._round = self._round, round_number
        return parts if before in (None, round_number) else [*parts[:at], {"text": PARAGRAPH}, *parts[at:]]

    def closing(self, text: str) -> list[Json]:
        return self.spaced([{"text": text}], -1) if text else []


def _final(last: Json, parts: list[Json], usages: list[Json]) -> Json:
    usage = {"usageMetadata": summed(usages, OUTPUT, "totalTokenCount")} if usages[-1] else {}
    return _with_parts(last, _joined(parts)) | usage


class GeminiWhole(Whole):
    """One response, or the JSON array of them that a stream is without `alt=sse`."""

    def __init__(self, hidden: frozenset[str], prose: Callable[[], Prose]) -> None:
        super().__init__(hidden, prose)
        self._paragraphs = _Paragraphs()
        self._parts: list[Json] = []
        self._last: Json = {}
        self._array = False

    def read(self, body: Json | list[Json]) -> Round:
        chunks = body if isinstance(body, list) else [body]
        turn = _Turn(self.hidden, self.prose)
        try:
            parts = [part for chunk in chunks for part in turn.read(chunk)]
        except Broken as error:
            raise Broken(str(error), sse.data_of(error.event)) from error
        whole = turn.whole()
        self.verbatim &= parts == [part for chunk in chunks for part in _parts(chunk)]
        self._parts += self._paragraphs.spaced(parts, len(self.usages))
        self._last, self._array = turn.last, isinstance(body, list)
        self.usages.append(turn.usage)
        return whole

    def write(self, closing: str) -> bytes:
        final = _final(self._last, self._parts + self._paragraphs.closing(closing), self.usages)
        return dump([final] if self._array else final)


class GeminiStream(Stream):
    def __init__(self, hidden: frozenset[str], prose: Callable[[], Prose]) -> None:
        super().__init__(hidden, prose)
        self._paragraphs = _Paragraphs()
        self._last: Json = {}
        self._withheld: list[Json] = []  # parts of whole rounds that the client has yet to get
        self._closers: list[bytes] = []

    def begin(self) -> None:
        self._turn = _Turn(self.hidden, self.prose)
        self._held: list[Json] = []  # parts from the client's first call, or from the last chunk, on
        self._held_events: list[bytes] = []

    def take(self, payload: Json, event: bytes) -> None:
        if self._withheld:
            self.out.append(sse.unnamed(_with_parts({}, self._withheld)))
            self._withheld, self.verbatim = [], False
        parts = self._paragraphs.spaced(self._turn.read(payload), len(self.usages))
        same = parts == _parts(payload)
        if self._held_events or self._turn.last or any("functionCall" in part for part in parts):
            self.verbatim &= same
            self._held += parts
            self._held_events.append(event)
        elif same or parts:
            self.shown |= bool(parts)
            self.out.append(event if same else sse.unnamed(_with_parts(payload, parts)))

    def close(self) -> Round:
        whole = self._turn.whole()
        self._last, self._withheld, self._closers = self._turn.last, _joined(self._held), self._held_events
        self.usages.append(self._turn.usage)
        return whole

    def conclude(self, closing: str) -> None:
        if self.untouched(closing):
            self.out += self._closers
        else:
            parts = self._withheld + self._paragraphs.closing(closing)
            self.out.append(sse.unnamed(_final(self._last, parts, self.usages)))

    def keep_alive(self) -> bytes:
        # The Python SDK reads a comment as JSON, and its chats drop a turn that has an empty chunk.
        return b"\n\n"

    def error_event(self, error: Broken) -> bytes:
        # The JavaScript SDK takes an error in an event for an empty chunk, and raises only on bare JSON.
        event = error.event or sse.unnamed(error_body(502, str(error)))
        return event + sse.data_of(event) + b"\n"
