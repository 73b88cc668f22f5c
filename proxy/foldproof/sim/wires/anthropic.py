"""Anthropic Messages."""

import hashlib
import random
import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from foldproof.sim.cache import LIFETIMES, Piece, piece
from foldproof.sim.prices import Usage
from foldproof.sim.turns import Call, Json, Message, Reply, Request, Result, Tool
from foldproof.sim.wires.base import (
    Refusal,
    Wire,
    as_parts,
    event,
    expect,
    fragments,
    random_id,
    require,
    text_of,
    unmarked_parts,
)

BINDS_THINKING = re.compile(r"claude-((opus|sonnet|haiku)-5-[56]|(fable|mythos)-5-[12])")
NO_SYSTEM_ROLE = re.compile(r"claude-(\w+-4|sonnet-5$)")
BINDING_BETA = "thinking-binding-controls-2026-08-01"
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
THOUGHTS = ("thinking", "redacted_thinking")
FIRST_THOUGHT = "first"


class Anthropic(Wire):
    history_key = "messages"
    has_breakpoints = True

    def read(self, body: Json, path: str, headers: Mapping[str, str]) -> Request:
        request = Request(body, body["model"], bool(body.get("stream")), text_of(body.get("system")))
        tools = body.get("tools") or []
        request.tools = [Tool(t["name"], t.get("input_schema"), t.get("description", "")) for t in tools]
        request.messages = [self.message(native) for native in body["messages"]]
        request.pieces = [_piece("tool", tool) for tool in tools if not tool.get("defer_loading")]
        request.pieces += [_piece("system", block) for block in as_parts(body.get("system"))]
        request.notes["reports_binding"] = BINDING_BETA in headers.get("anthropic-beta", "")
        _read_history(request)
        if body.get("cache_control"):
            ttl, last = _ttl(body), request.pieces[-1]
            require(last.ttl in ("", ttl), "cache_control: its ttl differs from that of the last block")
            request.pieces[-1] = last._replace(ttl=ttl)
        return request

    def check(self, request: Request) -> None:
        body = request.body
        require("max_tokens" in body, "max_tokens: Field required")
        require(request.messages, "messages: at least one message is required")
        self.check_tools(request.tools)
        for tool in body.get("tools") or []:
            require("input_schema" in tool or tool.get("type", "custom") != "custom", "input_schema: Field required")
        for i, native in enumerate(body["messages"]):
            require(native["content"] or native["role"] == "system", f"messages.{i}: content must be non-empty")
        turns = [
            (role, [block for native in run for block in as_parts(native["content"])])
            for role, run in groupby(body["messages"], lambda native: native["role"])
        ]
        _check_roles([role for role, _ in turns], request.model)
        _check_pairs(turns)
        _check_blocks(body, [block for _, blocks in turns for block in blocks])
        if _thinks_on_demand(request) and len(turns) > 1 and turns[-2][1] and turns[-2][1][-1]["type"] == "tool_use":
            require(turns[-2][1][0]["type"] in THOUGHTS, "Expected `thinking` or `redacted_thinking` first")

    def render(self, request: Request, reply: Reply, usage: Usage, rng: random.Random) -> Json:
        content: list[Json] = []
        if thinking := reply.thinking or ("Next step." if _thinks_on_demand(request) else ""):
            signature = ".".join([random_id("", rng), _short(thinking), *request.notes["binding"]])
            content.append({"type": "thinking", "thinking": thinking, "signature": signature})
        if reply.text:
            content.append({"type": "text", "text": reply.text})
        for call in reply.calls:
            identity = call.id or random_id("toolu_", rng)
            content.append({"type": "tool_use", "id": identity, "name": call.name, "input": call.values})
        body = {"id": random_id("msg_", rng), "type": "message", "role": "assistant", "model": request.model}
        report = {"input_transformations": request.notes["dropped"]} if request.notes["reports_binding"] else {}
        counts = {
            "input_tokens": usage.fresh,
            "cache_creation_input_tokens": usage.written,
            "cache_read_input_tokens": usage.read,
            "output_tokens": usage.output,
        }
        stop = {"stop_reason": "tool_use" if reply.calls else "end_turn", "stop_sequence": None}
        return {**body, "content": content, **stop, "usage": counts, **report}

    def stream(self, request: Request, reply: Reply, body: Json) -> list[bytes]:
        opening: Json = {**body, "content": [], "stop_reason": None, "usage": {**body["usage"], "output_tokens": 1}}
        events: list[Json] = [{"type": "message_start", "message": opening}, {"type": "ping"}]
        calls = iter(reply.calls)
        for index, block in enumerate(body["content"]):
            empty, deltas = _deltas(block, calls)
            events.append({"type": "content_block_start", "index": index, "content_block": {**block, **empty}})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        stop = {"stop_reason": body["stop_reason"], "stop_sequence": None}
        events += [{"type": "message_delta", "delta": stop, "usage": body["usage"]}, {"type": "message_stop"}]
        return [event(data) for data in events]

    def overflow(self, tokens: int, window: int) -> Refusal:
        return Refusal(f"prompt is too long: {tokens} tokens > {window} maximum")

    def error(self, status: int, message: str, code: str | None = None) -> Json:
        return {"type": "error", "error": {"type": ERROR_TYPES.get(status, "api_error"), "message": message}}

    def path(self, model: str, stream: bool) -> str:
        return "/v1/messages"

    def credentials(self, key: str) -> dict[str, str]:
        return {"x-api-key": key, "anthropic-version": "2023-06-01"}

    def envelope(self, model: str, system: str, tools: list[Tool], stream: bool, ttl: str) -> Json:
        body: Json = {"model": model, "messages": []}
        if system:
            body["system"] = self.marked({"content": system}, ttl)["content"]
        if tools:
            body["tools"] = [{"name": t.name, "description": t.description, "input_schema": t.schema} for t in tools]
        return {**body, "max_tokens": 4096, "stream": stream}

    def results(self, outputs: list[tuple[Call, str]]) -> list[Json]:
        blocks = [{"type": "tool_result", "tool_use_id": call.id, "content": text} for call, text in outputs]
        return [{"role": "user", "content": blocks}]

    def marked(self, message: Json, ttl: str) -> Json:
        blocks = as_parts(message["content"])
        if not ttl or not blocks:
            return message
        marker = {"type": "ephemeral"} if ttl == "5m" else {"type": "ephemeral", "ttl": ttl}
        return {**message, "content": [*blocks[:-1], {**blocks[-1], "cache_control": marker}]}

    def assemble(self, events: list[Any]) -> Json:
        kinds = [data["type"] for data in events if data["type"] != "ping"]
        expect(kinds[-2:] == ["message_delta", "message_stop"], "the stream has no final events")
        expect(kinds[0] == "message_start" and kinds.count("message_start") == 1, "not exactly one message_start")
        expect(kinds.count("content_block_start") == kinds.count("content_block_stop"), "a block was left open")
        body: Json = {}
        blocks: list[Json] = []
        for data in events:
            if data["type"] == "message_start":
                body = dict(data["message"])
            elif data["type"] == "content_block_start":
                expect(data["index"] == len(blocks), "block indices are not consecutive")
                blocks.append(dict(data["content_block"]))
            elif data["type"] == "content_block_delta":
                expect(data["index"] == len(blocks) - 1, "a delta is not for the open block")
                for key in data["delta"].keys() & {"text", "thinking", "signature", "partial_json"}:
                    blocks[-1][key] = blocks[-1].get(key, "") + data["delta"][key]
            elif data["type"] == "message_delta":
                body |= {**data["delta"], "usage": {**body["usage"], **data["usage"]}}
        for block in blocks:
            if arguments := block.pop("partial_json", ""):
                block["input"] = Call("", arguments).values
        return {**body, "content": blocks}

    def echo(self, body: Json) -> list[Json]:
        blocks = [block for block in body["content"] if block["type"] != "text" or block["text"].strip()]
        return [{"role": "assistant", "content": blocks}] if blocks else []

    def message(self, native: Json) -> Message:
        message = Message(native["role"], text_of(native["content"]))
        for block in as_parts(native["content"]):
            if block["type"] == "tool_use":
                message.calls.append(Call(block["name"], block["input"], block["id"]))
            elif block["type"] == "tool_result":
                message.results.append(Result(block["tool_use_id"], text_of(block.get("content"))))
            elif block["type"] == "thinking":
                message.thinking += block["thinking"]
        return message

    def prompt_tokens(self, body: Json) -> int:
        kinds = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        return sum(body["usage"].get(kind) or 0 for kind in kinds)


def _ttl(block: Json) -> str:
    marker = block.get("cache_control")
    return str(marker.get("ttl", "5m")) if marker else ""


def _inner(block: Json) -> list[Json]:
    return as_parts(block.get("content")) if block.get("type") == "tool_result" else []


def _piece(role: str, block: Json) -> Piece:
    inner = _inner(block)
    ttl = _ttl(block) or next(filter(None, map(_ttl, inner)), "")
    return piece(role, {**block, "content": unmarked_parts(inner)} if inner else block, ttl)


def _short(text: str) -> str:
    return hashlib.sha1(text.encode(errors="surrogatepass")).hexdigest()[:12]


def _thinks_on_demand(request: Request) -> bool:
    manual = (request.body.get("thinking") or {}).get("type") == "enabled"
    return manual and not BINDS_THINKING.search(request.model)


def _read_history(request: Request) -> None:
    """Add the messages' pieces, checking each signature on the way.

    A signature is `id.text.prefix.previous`: the prefix leaves thinking out, and `previous` is the id of the thinking
    block that it followed at birth.
    """
    body, binds = request.body, BINDS_THINKING.search(request.model)
    binding = (body.get("thinking") or {}).get("block_binding")
    require(not binding or request.notes["reports_binding"], "thinking.block_binding: Extra inputs are not permitted")
    drops = binding and binding.get("prefix_mismatch_behavior") == "drop_block"
    prefix, previous = hashlib.sha1(b"".join(p.digest for p in request.pieces)), FIRST_THOUGHT
    mode = (body.get("thinking") or {}).get("type")
    request.pieces.append(piece("settings", {"choice": body.get("tool_choice"), "mode": mode})._replace(tokens=0))
    dropped = request.notes["dropped"] = []
    for i, native in enumerate(body["messages"]):
        for j, block in enumerate(as_parts(native["content"])):
            made = _piece(native["role"], block)
            if made.kind == "thinking":
                where = f"messages.{i}.content.{j}"
                invalid = f"{where}: Invalid `signature` in `thinking` block"
                fields = block.get("signature", "").split(".")
                require(len(fields) == 4 and fields[1] == _short(block["thinking"]), invalid)
                if binds and (fields[2] != prefix.hexdigest()[:12] or previous not in (FIRST_THOUGHT, fields[3])):
                    require(drops, f"{invalid}. The block is bound to a different conversation.")
                    dropped.append({"type": "thinking_dropped", "path": where, "reason": "prefix_binding_mismatch"})
                    continue
                previous = fields[0]
            elif made.kind not in THOUGHTS:
                prefix.update(made.digest)
            request.pieces.append(made)
    request.notes["binding"] = (prefix.hexdigest()[:12], previous)


def _check_roles(roles: list[str], model: str) -> None:
    require(roles[-1] != "assistant", "The conversation must end with a user message.")
    for i, role in enumerate(roles):
        require(role in ("user", "assistant", "system"), f"messages.{i}: Unexpected role {role!r}")
        if role == "system":
            require(not NO_SYSTEM_ROLE.search(model), f"messages.{i}: Unexpected role 'system'")
            placed = i > 0 and roles[i - 1] == "user" and roles[i + 1 : i + 2] in ([], ["assistant"])
            require(placed, f"messages.{i}: a system message must follow a user message and precede an assistant's")


def _check_pairs(turns: list[tuple[str, list[Json]]]) -> None:
    asked: list[str] = []
    used: set[str] = set()
    running: set[str] = set()
    for i, (role, blocks) in enumerate(turns):
        results = [block for block in blocks if block["type"] == "tool_result"]
        answered = [block["tool_use_id"] for block in results if block["tool_use_id"] not in running]
        require(set(asked) <= set(answered), f"messages.{i}: `tool_use` ids were found without `tool_result` blocks")
        require(sorted(asked) == sorted(answered), f"messages.{i}: unexpected `tool_use_id` in `tool_result` blocks")
        require(blocks[: len(results)] == results, f"messages.{i}: `tool_result` blocks must come first")
        running.update(block["tool_use_id"] for block in results if block.get("status") == "running")
        asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
        require(role == "assistant" or not asked, f"messages.{i}: `tool_use` outside an assistant message")
        require(used.isdisjoint(asked) and len(set(asked)) == len(asked), "`tool_use` ids must be unique")
        used.update(asked)


def _check_blocks(body: Json, history: list[Json]) -> None:
    ttls = []
    for block in [*(body.get("tools") or []), *as_parts(body.get("system") or None), *history, body]:
        nested = _inner(block) if isinstance(block.get("content"), list) else []
        for part in [*nested, block]:
            require(part.get("type") != "text" or part["text"].strip(), "text content blocks must be non-empty")
            if ttl := _ttl(part):
                require(part.get("type") not in THOUGHTS, "cache_control cannot be set on a thinking block")
                require(ttl in LIFETIMES, f"cache_control.ttl: unknown lifetime {ttl!r}")
                ttls.append(ttl)
    require(len(ttls) <= 4, f"A maximum of 4 blocks with cache_control may be provided. Found {len(ttls)}.")
    require(ttls == sorted(ttls), "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block")


def _deltas(block: Json, calls: Iterator[Call]) -> tuple[Json, list[Json]]:
    """The fields that are empty when a block opens, and the deltas that fill them."""
    if block["type"] == "tool_use":
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": f} for f in fragments(next(calls).text)]
    kind = block["type"]
    deltas = [{"type": f"{kind}_delta", kind: fragment} for fragment in fragments(block[kind])]
    if kind == "text":
        return {"text": ""}, deltas
    return {"thinking": "", "signature": ""}, [*deltas, {"type": "signature_delta", "signature": block["signature"]}]
