"""OpenAI Responses: the reply."""

import secrets
from collections.abc import Callable

from foldproof.jsonio import Json, dump
from foldproof.wires import sse
from foldproof.wires.base import Broken, Prose, Round, Usage
from foldproof.wires.content import without
from foldproof.wires.replies import CUT_SHORT, Stream, Whole, count, reported, summed
from foldproof.wires.responses_items import call_id, call_of, is_call, is_output, qualified

OPENING = ("response.created", "response.queued", "response.in_progress")
ENDING = ("response.completed", "response.incomplete")


def _is_hidden(item: Json, hidden: frozenset[str]) -> bool:
    return item.get("type") == "function_call" and qualified(item.get("namespace"), item["name"]) in hidden


def _filter_item(item: Json, filtered: Callable[[str], str]) -> Json:
    if item.get("type") != "message" or not isinstance(item.get("content"), list):
        return item
    return {**item, "content": [_filter_part(part, filtered) for part in item["content"]]}


def _filter_part(part: Json, filtered: Callable[[str], str]) -> Json:
    return {**part, "text": filtered(part["text"])} if part.get("type") == "output_text" else part


def _replayable(items: list[Json], stored: bool) -> list[Json]:
    """Reasoning cannot be sent back with nothing after it, or as a bare id that the provider did not store."""
    while items and items[-1].get("type") == "reasoning":
        items = items[:-1]
    if stored:
        return items
    kept = [i for i in items if i.get("type") != "reasoning" or i.get("encrypted_content") or i.get("content")]
    return (
        items if len(kept) == len(items) else [without(i, "id") if "call_id" in i or "role" in i else i for i in kept]
    )


def _round(items: list[Json], response: Json, hidden: frozenset[str], stored: bool) -> Round:
    runs = response.get("status", "completed") == "completed"
    kept = [i for i in items if not _is_hidden(i, hidden) or (runs and i.get("status") != "incomplete")]
    hosted = {call_id(item) for item in kept if is_output(item)}
    calls = [item for item in kept if runs and is_call(item) and call_id(item) not in hosted]
    usage = response.get("usage") or {}
    details = usage.get("input_tokens_details")
    return Round(
        tuple(_replayable(kept, stored)),
        tuple(call_of(item, index) for index, item in enumerate(calls)),
        Usage(
            count(usage, "input_tokens"),
            count(details, "cached_tokens"),
            count(details, "cache_write_tokens"),
            count(usage, "output_tokens"),
        ),
    )


def _closing_item(text: str) -> Json:
    part = {"type": "output_text", "text": text, "annotations": []}
    item_id = f"msg_{secrets.token_hex(16)}"
    return {"id": item_id, "type": "message", "role": "assistant", "status": "completed", "content": [part]}


def _final(last: Json, first: Json, output: list[Json], usages: list[Json]) -> Json:
    usage = {"usage": summed(usages, ("output_tokens",), "total_tokens")} if usages[-1] else {}
    return {**last, "id": first.get("id", last.get("id")), "output": output, **usage}


class ResponsesWhole(Whole):
    def __init__(self, hidden: frozenset[str], prose: Callable[[], Prose], stored: bool) -> None:
        super().__init__(hidden, prose)
        self._stored = stored
        self._output: list[Json] = []
        self._last: Json = {}

    def read(self, body: Json) -> Round:
        if body.get("status") in ("failed", "cancelled"):
            raise Broken(CUT_SHORT)
        items = [_filter_item(item, self.filtered) for item in body["output"]]
        whole = _round(items, body, self.hidden, self._stored)
        visible = [item for item in items if not _is_hidden(item, self.hidden)]
        self.verbatim &= len(visible) == len(items)
        self._output += visible
        self._last = body
        self.usages.append(body.get("usage") or {})
        return whole

    def write(self, closing: str) -> bytes:
        output = [*self._output, _closing_item(closing)] if closing else self._output
        return dump(_final(self._last, self._last, output, self.usages))


class ResponsesStream(Stream):
    """Events are numbered as they leave, since keep-alives take numbers too."""

    def __init__(self, hidden: frozenset[str], prose: Callable[[], Prose], stored: bool) -> None:
        super().__init__(hidden, prose)
        self._stored = stored
        self._first: Json = {}  # the response as the client first saw it
        self._sequence: int | None = None
        self._count = 0  # items that the client has
        self._output: list[Json] = []
        self._withheld: list[tuple[Json, bytes | None]] = []
        self._ending: tuple[Json, bytes] = ({}, b"")

    def begin(self) -> None:
        self._opening = False  # this round's opening events are the client's
        self._places: dict[int, int | None] = {}  # the client's index for each of the provider's; None if hidden
        self._client_calls: set[int] = set()
        self._items: dict[int, Json] = {}
        self._filters: dict[tuple[int, int], tuple[Prose, Json]] = {}
        self._texts: dict[str, str] = {}
        self._held: list[tuple[Json, bytes | None]] = []  # from the end of the client's first call
        self._last: tuple[Json, bytes] | None = None

    def take_other(self, data: bytes, event: bytes) -> None:
        if data != b"[DONE]":
            self.out.append(event)

    def take(self, payload: Json, event: bytes) -> None:
        kind = payload.get("type") or ""
        if "output_index" in payload or kind.startswith("response.output_"):
            self._take_item_event(kind, payload, event)
        elif kind in OPENING:
            if self._opening or not self._first:
                self._first, self._opening = self._first or {**payload["response"]}, True
                self._emit(payload, event)
            else:
                self.verbatim = False
        elif kind in ENDING:
            self._last = (payload, event)
        elif kind in ("response.failed", "error") or (not kind and payload.get("error")):
            raise reported((payload.get("response") or payload).get("error") or payload, event)
        elif kind:
            self._emit(payload, event)
        else:
            self.out.append(event)

    def _take_item_event(self, kind: str, payload: Json, event: bytes) -> None:
        at = payload.get("output_index", len(self._items))
        if at not in self._places:
            self._place(at, payload.get("item") or {})
        changed = payload
        if kind == "response.output_text.delta":
            key = (at, payload.get("content_index", 0))
            if key not in self._filters:
                self._filters[key] = (self.prose(), payload)
            changed = {**payload, "delta": self._filters[key][0].feed(payload["delta"])}
        elif kind == "response.output_text.done":
            self._flush(at)
            changed = {**payload, "text": self._filtered_once(payload["text"])}
        elif kind == "response.content_part.done":
            self._flush(at)
            changed = {**payload, "part": _filter_part(payload["part"], self._filtered_once)}
        elif kind == "response.output_item.done":
            self._flush(at)
            self._items[at] = _filter_item(payload["item"], self._filtered_once)
            changed = {**payload, "item": self._items[at]}
        self._send(at, changed, event if changed == payload else None)

    def _place(self, at: int, item: Json) -> None:
        hidden = _is_hidden(item, self.hidden)
        self._places[at] = None if hidden else self._count
        self._count += not hidden
        self.verbatim &= not hidden
        if is_call(item):
            self._client_calls.add(at)

    def _filtered_once(self, text: str) -> str:
        """The whole text is repeated in three closing events."""
        if text not in self._texts:
            self._texts[text] = self.filtered(text)
        return self._texts[text]

    def _flush(self, at: int) -> None:
        for key in [key for key in self._filters if key[0] == at]:
            prose, like = self._filters.pop(key)
            if rest := prose.flush():
                self._send(at, {**like, "delta": rest}, None)

    def _send(self, at: int, payload: Json, event: bytes | None) -> None:
        """`event` is None if the payload is no longer the provider's."""
        index = self._places[at]
        if index is None:
            return
        if payload.get("output_index", index) != index:
            payload, event = {**payload, "output_index": index}, None
        self.shown = True
        if self._held or (at in self._client_calls and payload["type"].endswith(".done")):
            self._held.append((payload, event))
        else:
            self._emit(payload, event)

    def _emit(self, payload: Json, event: bytes | None) -> None:
        number = int(payload.get("sequence_number") or 0) if self._sequence is None else self._sequence
        if event is None or payload.get("sequence_number", number) != number:
            event = sse.named({**payload, "sequence_number": number})
        self.out.append(event)
        self._sequence = number + 1

    def _announce(self, at: int, item: Json) -> None:
        """Stream an item that came, or was made, all at once."""
        where = {"output_index": at}
        parts = item["content"] if item.get("type") == "message" else []
        events: list[Json] = [
            {"type": "response.output_item.added", "item": {**item, "content": []} if parts else item}
        ]
        for index, part in enumerate(parts):
            inside = {"item_id": item.get("id"), "content_index": index}
            events.append({"type": "response.content_part.added", **inside, "part": {**part, "text": ""}})
            if "text" in part:
                events.append({"type": "response.output_text.delta", **inside, "delta": part["text"], "logprobs": []})
                events.append({"type": "response.output_text.done", **inside, "text": part["text"], "logprobs": []})
            events.append({"type": "response.content_part.done", **inside, "part": part})
        for payload in [*events, {"type": "response.output_item.done", "item": item}]:
            self._send(at, payload | where, None)

    def close(self) -> Round:
        if self._last is None:
            raise Broken(CUT_SHORT)
        payload, _ = self._last
        response = {"status": payload["type"].removeprefix("response."), **payload["response"]}
        for at, item in enumerate(response.get("output") or []):
            if at not in self._items:  # some servers give an item only here
                self._items[at] = _filter_item(item, self._filtered_once)
                if at not in self._places:
                    self._place(at, item)
                    self._announce(at, self._items[at])
                self._flush(at)
        items = [self._items[at] for at in sorted(self._items)]
        whole = _round(items, response, self.hidden, self._stored)
        self._output += [item for item in items if not _is_hidden(item, self.hidden)]
        self._withheld += self._held
        self._ending = self._last
        self.usages.append(response.get("usage") or {})
        return whole

    def conclude(self, closing: str) -> None:
        for held in self._withheld:
            self._emit(*held)
        payload, event = self._ending
        if self.untouched(closing):
            self._emit(payload, event)
            return
        if closing:
            self.begin()
            self._output.append(_closing_item(closing))
            self._place(0, self._output[-1])
            self._announce(0, self._output[-1])
        self._emit({**payload, "response": _final(payload["response"], self._first, self._output, self.usages)}, None)

    def keep_alive(self) -> bytes:
        # Codex's idle timer ignores comments, but SDKs refuse any event ahead of `response.created`.
        if not self._first:
            return sse.COMMENT
        self._emit({"type": "response.in_progress", "response": {**self._first, "status": "in_progress"}}, None)
        return self._drain()

    def error_event(self, error: Broken) -> bytes:
        """A flat `error` event is not enough: Codex reads `response.error`, and the Python SDK raises on `error`."""
        own = sse.payload_of(error.event)
        if own.get("type") == "error":
            self._emit(own, error.event)
        response = own.get("response") or self._first
        flat = {"code": own.get("code") or "server_error", "message": own.get("message") or str(error)}
        fault = response.get("error") or own.get("error") or flat
        response = _final(response, self._first, self._output, [{}]) | {"status": "failed", "error": fault}
        self._emit({"type": "response.failed", "response": response, "error": fault}, None)
        return self._drain()
