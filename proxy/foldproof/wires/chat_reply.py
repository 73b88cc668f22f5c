"""OpenAI Chat Completions: the reply."""

from collections.abc import Callable
from typing import Any

from foldproof.jsonio import Json, dump
from foldproof.wires import sse
from foldproof.wires.base import Broken, Call, Prose, Round, Usage
from foldproof.wires.content import as_blocks, as_text, followed_by, without
from foldproof.wires.replies import CUT_SHORT, PARAGRAPH, Stream, Whole, count, reported, summed

REASONING = ("reasoning_content", "reasoning", "reasoning_text")
GROWING = frozenset((*REASONING, "content", "refusal", "arguments", "input", "text", "summary"))
RUNS_TOOLS = ("tool_calls", "stop", "function_call", None)
DONE = b"data: [DONE]\n\n"


def error_body(status: int, message: str) -> Json:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def call_of(call: Json, index: int) -> Call:
    body = call.get("function") or call["custom"]
    return Call(call.get("id") or "", body["name"], as_text(body.get("arguments", body.get("input", ""))), index)


def _is_hidden(call: Json, hidden: frozenset[str]) -> bool:
    return (call.get("function") or {}).get("name") in hidden


def _round(message: Json, finish: str | None, usage: Json, hidden: frozenset[str]) -> Round:
    runs = finish in RUNS_TOOLS
    calls = [call for call in message.get("tool_calls") or [] if runs or not _is_hidden(call, hidden)]
    # `annotations` and null fields belong to replies alone, and strict servers refuse them in a request.
    fields = {key: value for key, value in without(message, "tool_calls", "annotations").items() if value is not None}
    kept = {"role": "assistant", "content": None if calls else "", **fields, **({"tool_calls": calls} if calls else {})}
    details = usage.get("prompt_tokens_details")
    read = count(details, "cached_tokens") or count(usage, "prompt_cache_hit_tokens") or count(usage, "cached_tokens")
    return Round(
        (kept,) if calls or kept["content"] or kept.get("refusal") else (),
        tuple(call_of(call, index) for index, call in enumerate(calls)) if runs else (),
        Usage(
            count(usage, "prompt_tokens"), read, count(details, "cache_write_tokens"), count(usage, "completion_tokens")
        ),
    )


def _finish_reason(reason: str | None, client_called: bool) -> str:
    if reason in ("tool_calls", None):
        return "tool_calls" if client_called else "stop"
    return str(reason)


def _total(usages: list[Json]) -> Json:
    return summed(usages, ("completion_tokens",), "total_tokens")


class _Growing:
    """An object that arrives as deltas. Text fields are joined, objects merged, and the newest of the rest stands."""

    def __init__(self) -> None:
        self.fields: Json = {}
        self._texts: dict[str, list[str]] = {}

    def add(self, delta: Json) -> None:
        for key, value in delta.items():
            if isinstance(value, str) and key in GROWING:
                self._texts.setdefault(key, []).append(value)
            elif isinstance(value, dict):
                self.fields.setdefault(key, _Growing()).add(value)
            elif isinstance(value, list):
                self._extend(key, value)
            elif value is not None and (value != "" or key not in self.fields):
                self.fields[key] = value

    def _extend(self, key: str, items: list[Any]) -> None:
        known = self.fields.setdefault(key, [])
        for item in items:
            if key == "reasoning_details" and ("text" in item or "summary" in item or "signature" in item):
                last = known[-1] if known and isinstance(known[-1], _Growing) else None
                if last is None or any(last.fields.get(name) != item.get(name) for name in ("type", "index")):
                    known.append(_Growing())
                known[-1].add(item)
            else:
                known.append(item)

    def whole(self) -> Json:
        def settled(value: Any) -> Any:
            if isinstance(value, list):
                return [settled(item) for item in value]
            return value.whole() if isinstance(value, _Growing) else value

        result = {key: settled(value) for key, value in self.fields.items()}
        for key, pieces in self._texts.items():
            text = "".join(pieces)
            result[key] = result[key] + as_blocks(text) if isinstance(result.get(key), list) else text
        return result


class ChatWhole(Whole):
    def __init__(self, hidden: frozenset[str], prose: Callable[[], Prose]) -> None:
        super().__init__(hidden, prose)
        self._said = _Growing()
        self._spoke = False
        self._calls: list[Json] = []
        self._last: Json = {}

    def read(self, body: Json) -> Round:
        choice = body["choices"][0]
        if choice.get("finish_reason") == "error":
            raise reported(choice.get("error") or CUT_SHORT)
        message, usage = choice["message"], body.get("usage") or {}
        if isinstance(message.get("content"), str):
            message = {**message, "content": self.filtered(message["content"])}
        whole = _round(message, choice.get("finish_reason"), usage, self.hidden)
        calls = message.get("tool_calls") or []
        self._calls = [call for call in calls if not _is_hidden(call, self.hidden)]
        self.verbatim &= len(self._calls) == len(calls)
        if message.get("content") and self._spoke:
            self._said.add({"content": PARAGRAPH})
        self._spoke |= bool(message.get("content"))
        self._said.add(without(message, "tool_calls"))
        self._last = body
        self.usages.append(usage)
        return whole

    def write(self, closing: str) -> bytes:
        choice = self._last["choices"][0]
        message = without(choice["message"], "tool_calls") | self._said.whole()
        if closing:
            message["content"] = followed_by(message.get("content"), closing)
        if self._calls:
            message["tool_calls"] = self._calls
        else:
            message["content"] = message.get("content") or ""
        reason = _finish_reason(choice.get("finish_reason"), bool(self._calls))
        usage = {"usage": _total(self.usages)} if self.usages[-1] else {}
        return dump({**self._last, "choices": [{**choice, "message": message, "finish_reason": reason}], **usage})


class ChatStream(Stream):
    """Calls wait for the end of the reply, since some clients run one as soon as its arguments parse."""

    def __init__(self, hidden: frozenset[str], prose: Callable[[], Prose], wants_usage: bool) -> None:
        super().__init__(hidden, prose)
        self._wants_usage = wants_usage
        self._first: Json = {}  # the first chunk that the client got
        self._spoke = False
        self._client_calls: list[Json] = []
        self._ending: tuple[Json, list[bytes]] = ({}, [])  # the last whole round's finishing chunk and held events

    def begin(self) -> None:
        self._message = _Growing()
        self._calls: list[_Growing] = []
        self._by_index: dict[object, _Growing] = {}
        self._prose = self.prose()
        self._speaking = False
        self._opened = False  # the client's first chunk is of this round
        self._held: list[bytes] = []
        self._latest: Json = {}
        self._finishing: Json = {}
        self._usage: Json = {}
        self._done = False

    def take_other(self, data: bytes, event: bytes) -> None:
        if data == b"[DONE]":
            self._done = True
        else:
            self.out.append(event)

    def take(self, payload: Json, event: bytes) -> None:
        if payload.get("error"):
            raise reported(payload["error"], event)
        self._usage = payload.get("usage") or self._usage
        if not payload.get("choices"):
            if not payload.get("usage"):
                self.out.append(event)
            elif self._wants_usage:
                self._held.append(event)
            return
        self._latest = payload
        choice = payload["choices"][0]
        if choice.get("finish_reason") == "error":
            raise reported(choice.get("error") or CUT_SHORT)
        delta = choice.get("delta") or {}
        calls = delta.get("tool_calls")
        said = without(delta, "tool_calls")
        if isinstance(text := said.get("content"), str):
            said["content"] = self._prose.feed(text)
        self._message.add(said)
        if not (calls or choice.get("finish_reason") or self._finishing):
            self._say(payload, said, event if said.get("content") == text else None)
            return
        for piece in calls or ():
            self._grow_call(piece)
        if choice.get("finish_reason"):
            self._finishing = payload
        self._held.append(event)
        if text or any(value for key, value in said.items() if key != "role"):
            self.verbatim = False
            self._say(without(payload, "usage"), said, None)

    def _grow_call(self, piece: Json) -> None:
        # Some servers number every call 0, or not at all, so a new id also starts a call.
        call = self._by_index.get(piece.get("index"))
        if call is None or (piece.get("id") and call.fields.get("id") not in (piece["id"], None, "")):
            call = self._by_index[piece.get("index")] = _Growing()
            self._calls.append(call)
        call.add(without(piece, "index"))

    def _say(self, chunk: Json, delta: Json, event: bytes | None) -> None:
        """Send a delta in the likeness of `chunk`. `event` is None if the provider's bytes will not do."""
        if delta.get("content") and isinstance(delta["content"], str):
            if self._spoke and not self._speaking:
                delta, event = {**delta, "content": PARAGRAPH + delta["content"]}, None
            self._spoke = self._speaking = True
        self.shown = self.shown or any(value for key, value in delta.items() if key != "role")
        if not self._first:
            self._first, self._opened = chunk, True
            delta = {"role": "assistant", **delta}
        elif not self._opened or event is None:
            delta, event = without(delta, "role"), None  # SDKs join a repeated role like any other text
            self.verbatim &= self._opened
        self.out.append(event or self._chunk(chunk, delta, None))

    def _chunk(self, like: Json, delta: Json, reason: str | None) -> bytes:
        choice = {**like["choices"][0], "delta": delta, "finish_reason": reason}
        return sse.unnamed({**like, "id": self._first.get("id"), "choices": [choice]})

    def _blank(self, like: Json) -> Json:
        return {**without(like, "usage"), "choices": [{"index": 0}]}

    def close(self) -> Round:
        if not (self._finishing or (self._done and self._latest)):
            raise Broken(CUT_SHORT)
        last = self._finishing or self._latest
        if rest := self._prose.flush():
            self._message.add({"content": rest})
            self._say(self._blank(last), {"content": rest}, None)
        calls = [{"type": "function", **call.whole()} for call in self._calls]
        message = {**self._message.whole(), "tool_calls": calls}
        whole = _round(message, last["choices"][0].get("finish_reason"), self._usage, self.hidden)
        self._client_calls = [call for call in calls if not _is_hidden(call, self.hidden)]
        self.verbatim &= len(self._client_calls) == len(calls)
        self._ending = (last, self._held)
        self.usages.append(self._usage)
        return whole

    def conclude(self, closing: str) -> None:
        last, held = self._ending
        if self.untouched(closing):
            self.out += [*held, DONE]
            return
        if closing or not self._first:
            self._say(self._blank(last), {"content": closing}, None)
        if self._client_calls:
            calls = [{"index": index, **call} for index, call in enumerate(self._client_calls)]
            self._say(self._blank(last), {"tool_calls": calls}, None)
        reason = _finish_reason(last["choices"][0].get("finish_reason"), bool(self._client_calls))
        usage = _total(self.usages)
        beside = {"usage": usage} if last.get("usage") and not self._wants_usage else {}
        self.out.append(self._chunk(without(last, "usage") | beside, {}, reason))
        if self._wants_usage and self.usages[-1]:
            self.out.append(sse.unnamed({**last, "id": self._first.get("id"), "choices": [], "usage": usage}))
        self.out.append(DONE)

    def keep_alive(self) -> bytes:
        return sse.COMMENT

    def error_event(self, error: Broken) -> bytes:
        return error.event or sse.unnamed(error_body(502, str(error)))
