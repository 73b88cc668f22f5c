"""Anthropic Messages: the reply."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from foldproof.jsonio import Json, dump, dumps
from foldproof.wires import sse
from foldproof.wires.base import Broken, Call, Prose, Round, Usage
from foldproof.wires.content import as_blocks
from foldproof.wires.replies import CUT_SHORT, Stream, Whole, count, reported, summed

RUNS_TOOLS = ("tool_use", "end_turn", "stop_sequence", None)  # compatible servers use all of these
INPUT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 404: "not_found_error", 413: "request_too_large"}
ERROR_TYPES |= {429: "rate_limit_error", 504: "timeout_error", 529: "overloaded_error"}
PING = sse.named({"type": "ping"})


def error_body(status: int, message: str) -> Json:
    kind = ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


def _usage(usage: Json) -> Usage:
    # The top-level figures add up the server's own iterations. The context is the last of them.
    last = next((i for i in reversed(usage.get("iterations") or []) if i.get("type") == "message"), usage)
    fresh, read, written = (count(last, key) for key in INPUT)
    return Usage(fresh + read + written, read, written, count(usage, "output_tokens"))


def _is_hidden(block: Json, hidden: frozenset[str]) -> bool:
    return block["type"] == "tool_use" and tool_name(block) in hidden


def _round(blocks: list[Json], written: dict[str, str], stop: str | None, usage: Json, hidden: frozenset[str]) -> Round:
    """`written` has the arguments as they were streamed. Blank text, and our calls that do not run, are dropped."""
    runs = stop in RUNS_TOOLS
    kept = [b for b in blocks if (b["type"] != "text" or b["text"].strip()) and (runs or not _is_hidden(b, hidden))]
    uses = [block for block in kept if runs and block["type"] == "tool_use"]
    calls = tuple(Call(b["id"], tool_name(b), written.get(b["id"]) or dumps(b["input"]), i) for i, b in enumerate(uses))
    return Round(({"role": "assistant", "content": kept},) if kept else (), calls, _usage(usage))


def tool_name(block: Json) -> str:
    return f"{block['toolset_name']}.{block['name']}" if block.get("toolset_name") else str(block["name"])


def _stop_reason(reason: str | None, client_called: bool) -> str | None:
    return "end_turn" if reason == "tool_use" and not client_called else reason


def _input(arguments: str) -> Json:
    """A call goes back with an object, whatever the model wrote."""
    try:
        value = json.loads(arguments)
        dumps(value)  # refuses NaN
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


class AnthropicWhole(Whole):
    def __init__(self, hidden: frozenset[str], prose: Callable[[], Prose]) -> None:
        super().__init__(hidden, prose)
        self._content: list[Json] = []
        self._last: Json = {}

    def read(self, body: Json) -> Round:
        blocks = [{**b, "text": self.filtered(b["text"])} if b["type"] == "text" else b for b in body["content"]]
        usage = body.get("usage") or {}
        whole = _round(blocks, {}, body.get("stop_reason"), usage, self.hidden)
        visible = [block for block in blocks if not _is_hidden(block, self.hidden)]
        self.verbatim &= len(visible) == len(blocks)
        self._content += visible
        self._last = body
        self.usages.append(usage)
        return whole

    def write(self, closing: str) -> bytes:
        stop = _stop_reason(self._last.get("stop_reason"), any(b["type"] == "tool_use" for b in self._content))
        usage = summed(self.usages, ("output_tokens",))
        return dump({**self._last, "content": self._content + as_blocks(closing), "stop_reason": stop, "usage": usage})


@dataclass(slots=True)
class _Block:
    value: Json
    index: int | None  # the client's; None if hidden
    prose: Prose | None
    pieces: dict[str, list[str]] = field(default_factory=dict)

    def add(self, delta: Json) -> None:
        kind = delta.get("type")
        if kind == "citations_delta":
            self.value["citations"] = [*(self.value.get("citations") or []), delta["citation"]]
            return
        for key, piece in delta.items():
            if key != "type" and isinstance(piece, str):
                self.pieces.setdefault(key, []).append(piece)


class AnthropicStream(Stream):
    def __init__(self, hidden: frozenset[str], prose: Callable[[], Prose]) -> None:
        super().__init__(hidden, prose)
        self._started = False
        self._count = 0  # blocks that the client has
        self._client_called = False
        self._ending: tuple[Json, list[bytes]] = ({}, [])  # the last whole round's message_delta and closing events
        self._withheld: list[bytes] = []

    def begin(self) -> None:
        self._open: dict[int, _Block] = {}
        self._blocks: list[Json] = []
        self._written: dict[str, str] = {}
        self._usage: Json = {}
        self._delta: Json = {}
        self._closers: list[bytes] = []
        self._held: list[bytes] = []  # from the end of the client's first call, which it may run at once
        self._stopped = False

    def take(self, payload: Json, event: bytes) -> None:
        kind = payload.get("type")
        if kind == "content_block_delta":
            self._grow(payload, event)
        elif kind == "content_block_start":
            self._start(payload, event)
        elif kind == "content_block_stop":
            self._stop(payload, event)
        elif kind == "message_start":
            self._usage = dict(payload["message"].get("usage") or {})
            if self._started:
                self.verbatim = False
            else:
                self.out.append(event)
            self._started = True
        elif kind == "message_delta":
            self._usage |= {key: value for key, value in (payload.get("usage") or {}).items() if value is not None}
            self._delta = {**self._delta, **payload, "delta": {**self._delta.get("delta", {}), **payload["delta"]}}
            self._closers.append(event)
        elif kind == "message_stop":
            self._stopped = True
            self._closers.append(event)
        elif kind == "error" or (kind is None and "error" in payload):
            raise reported(payload.get("error"), event if kind else b"")
        elif payload.get("index") in self._open:
            self._send(self._open[payload["index"]], payload, event)
        else:
            self.out.append(event)

    def _send(self, block: _Block, payload: Json, event: bytes | None, hold: bool = False) -> None:
        """`event` is None if the payload is no longer the provider's."""
        if block.index is None:
            return
        if event is None or payload["index"] != block.index:
            event = sse.named({**payload, "index": block.index})
        self.shown = True
        (self._held if hold or self._held else self.out).append(event)

    def _start(self, payload: Json, event: bytes) -> None:
        value = payload["content_block"]
        hidden = _is_hidden(value, self.hidden)
        block = _Block(value, None if hidden else self._count, self.prose() if value["type"] == "text" else None)
        self._open[payload["index"]] = block
        self._count += not hidden
        self.verbatim &= not hidden
        if block.prose and value.get("text"):
            value["text"] = block.prose.feed(value["text"])
            self._send(block, payload, None)
        else:
            self._send(block, payload, event)

    def _grow(self, payload: Json, event: bytes) -> None:
        block, delta = self._open[payload["index"]], payload["delta"]
        changed = False
        if block.prose and delta.get("type") == "text_delta":
            text = block.prose.feed(delta["text"])
            changed = text != delta["text"]
            delta["text"] = text
        block.add(delta)
        self._send(block, payload, None if changed else event)

    def _stop(self, payload: Json, event: bytes) -> None:
        block = self._open.pop(payload["index"])
        value = block.value
        if block.prose and (rest := block.prose.flush()):
            delta = {"type": "text_delta", "text": rest}
            block.add(delta)
            self._send(block, {"type": "content_block_delta", "index": 0, "delta": delta}, None)
        if payload.get("incomplete"):
            # The block is left out of the message, and the next one takes its index.
            self._send(block, payload, event)
            self._count -= block.index is not None
            return
        self._send(block, payload, event, hold=value["type"] == "tool_use")
        if arguments := "".join(block.pieces.pop("partial_json", ())):
            self._written[value.get("id", "")] = arguments
            value["input"] = _input(arguments)
        for key, pieces in block.pieces.items():
            value[key] = (value.get(key) or "") + "".join(pieces)
        self._blocks.append(value)

    def close(self) -> Round:
        stop = self._delta.get("delta", {}).get("stop_reason")
        if not self._stopped or not self._started or (self._open and stop in RUNS_TOOLS):
            raise Broken(CUT_SHORT)
        whole = _round(self._blocks, self._written, stop, self._usage, self.hidden)
        self.usages.append(self._usage)
        self._client_called |= bool(self._held)
        self._withheld += self._held
        self._ending = (self._delta, self._closers)
        return whole

    def conclude(self, closing: str) -> None:
        self.out += self._withheld
        last, closers = self._ending
        if self.untouched(closing):
            self.out += closers
            return
        events: list[Json] = []
        if closing:
            at = {"index": self._count}
            events += [
                {"type": "content_block_start", **at, "content_block": {"type": "text", "text": ""}},
                {"type": "content_block_delta", **at, "delta": {"type": "text_delta", "text": closing}},
                {"type": "content_block_stop", **at},
            ]
        delta = last.get("delta", {})
        delta = {**delta, "stop_reason": _stop_reason(delta.get("stop_reason"), self._client_called)}
        # message_start gave the first round's input, so every figure is stated again, zeros too.
        usage = dict.fromkeys((*INPUT, "output_tokens"), 0) | summed(self.usages, ("output_tokens",))
        events += [{**last, "type": "message_delta", "delta": delta, "usage": usage}, {"type": "message_stop"}]
        self.out += map(sse.named, events)

    def keep_alive(self) -> bytes:
        return PING if self._started else sse.COMMENT

    def error_event(self, error: Broken) -> bytes:
        return error.event or sse.named(error_body(502, str(error)))
