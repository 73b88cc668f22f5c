"""OpenAI Responses, with tools at the top level or in an `additional_tools` item."""

import random
from collections.abc import Iterator, Mapping
from typing import Any

from foldproof.sim.cache import Piece, piece
from foldproof.sim.prices import Usage, count_tokens
from foldproof.sim.turns import Call, Json, Message, Reply, Request, Result, Tool
from foldproof.sim.wires.base import (
    Refusal,
    Wire,
    event,
    expect,
    fragments,
    random_id,
    require,
    text_of,
    unmarked_parts,
)
from foldproof.sim.wires.chat import CREATED, ROLES, function_of

CALLS = {"function_call": "arguments", "custom_tool_call": "input"}
OUTPUTS = ("function_call_output", "custom_tool_call_output")
REASONED = "_r"  # the ids of a reply that reasoned end in this, so that a later request can be checked without state


class Responses(Wire):
    history_key = "input"

    def __init__(self, tools_in_input: bool = False) -> None:
        self.tools_in_input = tools_in_input

    def read(self, body: Json, path: str, headers: Mapping[str, str]) -> Request:
        request = Request(body, body["model"], bool(body.get("stream")), body.get("instructions") or "")
        items, tools = self._items(body), body.get("tools") or []
        added = [tool for item in items if item.get("type") == "additional_tools" for tool in item["tools"]]
        request.tools = list(_tools([*tools, *added]))
        request.messages = [self.message(item) for item in items]
        while request.messages and request.messages[0].role == "system":
            request.system += request.messages.pop(0).text
        request.pieces = [piece("tool", tool) for tool in tools]
        request.pieces += [piece("system", {"text": body.get("instructions")}), *map(_piece, items)]
        return request

    def _items(self, body: Json) -> list[Json]:
        return [self.user(body["input"])] if isinstance(body["input"], str) else body["input"]

    def check(self, request: Request) -> None:
        items = self._items(request.body)
        self.check_tools(request.tools)
        if request.body.get("previous_response_id") or request.body.get("conversation"):
            return
        require(items, "Invalid 'input': empty array.")
        ids: set[str] = set()
        waiting: set[str] = set()
        for i, item in enumerate(items):
            kind, identity = item.get("type"), item.get("id") or ""
            require(len(identity) <= 64, f"Invalid 'input[{i}].id': string too long.")
            require(not identity or identity not in ids, f"Duplicate item found with id {identity}.")
            require(kind != "compaction_trigger" or i == len(items) - 1, "'compaction_trigger' must be the last item.")
            ids.add(identity)
            if kind == "reasoning":
                followed = i + 1 < len(items) and self.message(items[i + 1]).role == "assistant"
                require(followed, f"Item '{identity}' of type 'reasoning' was provided without its following item.")
                if not (item.get("encrypted_content") or "sealed").endswith("sealed"):
                    raise Refusal("The encrypted content could not be verified.", "invalid_encrypted_content")
            elif kind in CALLS:
                waiting.add(item["call_id"])
                reasoned = not identity.endswith(REASONED) or "rs_" + identity.split("_", 2)[2] in ids
                require(reasoned, f"Item '{identity}' was provided without its required 'reasoning' item.")
            elif kind in OUTPUTS:
                require(item["call_id"] in waiting, f"No tool call found for output with call_id {item['call_id']}.")
                waiting.remove(item["call_id"])
        require(not waiting, f"No tool output found for function call {', '.join(sorted(waiting))}.")

    def render(self, request: Request, reply: Reply, usage: Usage, rng: random.Random) -> Json:
        tag = random_id("", rng) + (REASONED if reply.thinking else "")
        output: list[Json] = []
        if reply.thinking:
            summary = [{"type": "summary_text", "text": reply.thinking}]
            sealed = f"{tag}-sealed"
            output.append({"type": "reasoning", "id": f"rs_{tag}", "summary": summary, "encrypted_content": sealed})
        if reply.text or not reply.calls:
            content = [{"type": "output_text", "text": reply.text, "annotations": []}]
            output.append({"type": "message", "id": f"msg_{tag}", "role": "assistant", "status": "completed"})
            output[-1]["content"] = content
        output += [_call(request, call, f"fc_{i}_{tag}", rng) for i, call in enumerate(reply.calls)]
        if any(item.get("type") == "compaction_trigger" for item in self._items(request.body)[-1:]):
            output = [{"type": "compaction", "id": f"cmp_{tag}", "encrypted_content": f"{tag}-sealed"}]
        counts = {
            "input_tokens": usage.prompt,
            "input_tokens_details": {"cached_tokens": usage.read, "cache_write_tokens": 0},
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": count_tokens(reply.thinking)},
            "total_tokens": usage.prompt + usage.output,
        }
        head = {"id": f"resp_{tag}", "object": "response", "created_at": CREATED, "model": request.model}
        settings = {"parallel_tool_calls": True, "tool_choice": "auto", "tools": request.body.get("tools") or []}
        return {**head, "status": "completed", "error": None, **settings, "output": output, "usage": counts}

    def stream(self, request: Request, reply: Reply, body: Json) -> list[bytes]:
        opening: Json = {**body, "status": "in_progress", "output": [], "usage": None}
        events: list[Json] = [{"type": kind, "response": opening} for kind in ("created", "in_progress")]
        for index, item in enumerate(body["output"]):
            empty, inner = _item_events(item)
            events.append({"type": "output_item.added", "output_index": index, "item": {**item, **empty}})
            events += [{**data, "item_id": item["id"], "output_index": index} for data in inner]
            events.append({"type": "output_item.done", "output_index": index, "item": item})
        events.append({"type": "completed", "response": body})
        return [event({**e, "type": f"response.{e['type']}", "sequence_number": i}) for i, e in enumerate(events)]

    def overflow(self, tokens: int, window: int) -> Refusal:
        return Refusal("Your input exceeds the context window of this model.", "context_length_exceeded")

    def error_event(self, message: str) -> bytes:
        return event({"type": "error", "code": "server_error", "message": message, "sequence_number": 9999})

    def counted(self, tokens: int) -> Json:
        return {"object": "response.input_tokens", "input_tokens": tokens}

    def path(self, model: str, stream: bool) -> str:
        return "/v1/responses"

    def envelope(self, model: str, system: str, tools: list[Tool], stream: bool, ttl: str) -> Json:
        body: Json = {"model": model, "stream": stream, "input": []}
        declared = [{"type": "function", **function_of(tool), "strict": False} for tool in tools]
        if tools and self.tools_in_input:
            space = {"type": "namespace", "name": "functions", "description": "", "tools": declared}
            body["input"].append({"type": "additional_tools", "role": "developer", "tools": [space]})
        elif tools:
            body["tools"] = declared
        if system and self.tools_in_input:
            body["input"].append({**self.user(system), "role": "developer"})
        elif system:
            body["instructions"] = system
        return {**body, "store": False, "include": ["reasoning.encrypted_content"]}

    def user(self, text: str) -> Json:
        return {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}

    def results(self, outputs: list[tuple[Call, str]]) -> list[Json]:
        return [{"type": "function_call_output", "call_id": call.id, "output": text} for call, text in outputs]

    def assemble(self, events: list[Any]) -> Json:
        kinds = [data["type"] for data in events]
        expect(kinds[-1:] == ["response.completed"], "the stream has no final event")
        expect(kinds.count("response.created") == kinds.count("response.completed") == 1, "not exactly one response")
        numbers = [data["sequence_number"] for data in events if "sequence_number" in data]
        expect(numbers == sorted(set(numbers)), "sequence numbers do not rise")
        done = [data for data in events if data["type"] == "response.output_item.done"]
        expect([data["output_index"] for data in done] == list(range(len(done))), "item indices are not consecutive")
        body: Json = events[-1]["response"]
        expect([data["item"] for data in done] == body["output"], "the final output differs from the streamed items")
        return body

    def echo(self, body: Json) -> list[Json]:
        return list(body["output"])

    def message(self, native: Json) -> Message:
        kind = native.get("type", "message")
        if kind in CALLS:
            return Message("assistant", calls=[Call(native["name"], native[CALLS[kind]], native["call_id"])])
        if kind in OUTPUTS:
            return Message("user", results=[Result(native["call_id"], text_of(native["output"]))])
        if kind == "reasoning":
            return Message("assistant", thinking=text_of(native["summary"]))
        role = ROLES[native.get("role", "assistant" if kind.endswith("_call") else "user")]
        return Message(role, text_of(native.get("content")))

    def prompt_tokens(self, body: Json) -> int:
        return int(body["usage"]["input_tokens"])


def _tools(declared: list[Json], namespace: str = "") -> Iterator[Tool]:
    for tool in declared:
        if tool["type"] == "namespace":
            yield from _tools(tool["tools"], tool["name"])
        elif tool["type"] in ("function", "custom"):
            schema = (tool.get("parameters") or {}) if tool["type"] == "function" else None
            yield Tool(tool["name"], schema, tool.get("description") or "", namespace)


def _piece(item: Json) -> Piece:
    return piece(
        "", item | {key: unmarked_parts(item[key], "input_text") for key in item.keys() & {"content", "output"}}
    )


def _call(request: Request, call: Call, identity: str, rng: random.Random) -> Json:
    tool = next((tool for tool in request.tools if tool.name == call.name), Tool(call.name, {}))
    kind = "custom_tool_call" if tool.schema is None else "function_call"
    item = {"type": kind, "id": identity, "call_id": call.id or random_id("call_", rng), "name": call.name}
    namespace = {"namespace": tool.namespace} if tool.namespace else {}
    return {**item, **namespace, CALLS[kind]: call.text, "status": "completed"}


def _item_events(item: Json) -> tuple[Json, list[Json]]:
    """The fields that are empty when an item is added, and the events that fill them."""
    if item["type"] in CALLS:
        key = CALLS[item["type"]]
        name = f"{item['type']}_{key}"
        deltas = [{"type": f"{name}.delta", "delta": fragment} for fragment in fragments(item[key])]
        done = {"type": f"{name}.done", "name": item["name"], key: item[key]}
        return {key: "", "status": "in_progress"}, [*deltas, done]
    if item["type"] == "message":
        where = {"content_index": 0, "logprobs": []}
        events = _part_events(item["content"][0], "content_part", "output_text", where)
        return {"content": [], "status": "in_progress"}, events
    if item["type"] == "reasoning":
        where = {"summary_index": 0}
        events = _part_events(item["summary"][0], "reasoning_summary_part", "reasoning_summary_text", where)
        return {"summary": [], "encrypted_content": item["encrypted_content"][:8]}, events
    return {}, []


def _part_events(part: Json, part_name: str, text_name: str, where: Json) -> list[Json]:
    events: list[Json] = [{"type": f"{part_name}.added", "part": {**part, "text": ""}}]
    events += [{"type": f"{text_name}.delta", "delta": fragment} for fragment in fragments(part["text"])]
    events += [{"type": f"{text_name}.done", "text": part["text"]}, {"type": f"{part_name}.done", "part": part}]
    return [{**data, **where} for data in events]
