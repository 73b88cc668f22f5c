"""OpenAI Chat Completions, and the servers that imitate it."""

import random
import re
from collections.abc import Mapping
from typing import Any

from foldproof.sim.cache import piece
from foldproof.sim.prices import Usage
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

NEEDS_REASONING = re.compile(r"deepseek|kimi", re.IGNORECASE)
ONE_SYSTEM_MESSAGE = re.compile(r"qwen", re.IGNORECASE)
ROLES = {"system": "system", "developer": "system", "user": "user", "tool": "user", "assistant": "assistant"}
CREATED = 1_800_000_000


class Chat(Wire):
    history_key = "messages"

    def read(self, body: Json, path: str, headers: Mapping[str, str]) -> Request:
        request = Request(body, body["model"], bool(body.get("stream")))
        tools = body.get("tools") or []
        declared = [tool[tool["type"]] for tool in tools]
        request.tools = [Tool(t["name"], t.get("parameters"), t.get("description", "")) for t in declared]
        request.messages = [self.message(native) for native in body["messages"]]
        while request.messages and request.messages[0].role == "system":
            request.system += request.messages.pop(0).text
        request.pieces = [piece("tool", tool) for tool in tools]
        request.pieces += [piece("", {**m, "content": unmarked_parts(m.get("content"))}) for m in body["messages"]]
        return request

    def check(self, request: Request) -> None:
        body = request.body
        require(body["messages"], "Invalid 'messages': empty array.")
        require(request.stream or not body.get("stream_options"), "'stream_options' is only allowed with 'stream'.")
        self.check_tools(request.tools)
        waiting: list[str] = []
        for i, native in enumerate(body["messages"]):
            role = native["role"]
            require(native.get("content") != [] and native.get("tool_calls") != [], f"messages[{i}]: empty array.")
            require(native.get("content") is not None or native.get("tool_calls"), f"messages[{i}]: no content.")
            if role == "tool":
                answers = native["tool_call_id"] in waiting
                require(answers, f"messages[{i}]: role 'tool' must be a response to a message with 'tool_calls'.")
                waiting.remove(native["tool_call_id"])
                continue
            _require_answered(waiting)
            waiting = [call["id"] for call in native.get("tool_calls") or []]
            if role == "assistant" and request.tools and NEEDS_REASONING.search(request.model):
                given = isinstance(native.get("reasoning_content"), str)
                require(given, "The `reasoning_content` in the thinking mode must be passed back to the API.")
            if ROLES[role] == "system" and ONE_SYSTEM_MESSAGE.search(request.model):
                require(i == 0, "System message must be at the beginning.")
        _require_answered(waiting)

    def render(self, request: Request, reply: Reply, usage: Usage, rng: random.Random) -> Json:
        message: Json = {"role": "assistant", "content": reply.text or (None if reply.calls else "")}
        counts: Json = {"prompt_tokens": usage.prompt, "completion_tokens": usage.output}
        counts |= {"total_tokens": usage.prompt + usage.output, "prompt_tokens_details": {"cached_tokens": usage.read}}
        if NEEDS_REASONING.search(request.model):
            message["reasoning_content"] = reply.thinking or "Next step."
            counts |= {"prompt_cache_hit_tokens": usage.read, "prompt_cache_miss_tokens": usage.missed}
        elif reply.thinking and not request.model.startswith("gpt"):
            message["reasoning_content"] = reply.thinking
        for call in reply.calls:
            function = {"name": call.name, "arguments": call.text}
            native = {"id": call.id or random_id("call_", rng), "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(native)
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if reply.calls else "stop"}
        head = {"id": random_id("chatcmpl-", rng), "object": "chat.completion", "created": CREATED}
        return {**head, "model": request.model, "choices": [choice], "usage": counts}

    def stream(self, request: Request, reply: Reply, body: Json) -> list[bytes]:
        message, finish = body["choices"][0]["message"], body["choices"][0]["finish_reason"]
        deltas: list[Json] = [{"role": "assistant", "content": ""}]
        for key in ("reasoning_content", "content"):
            deltas += [{key: fragment} for fragment in fragments(message.get(key) or "")]
        for index, call in enumerate(message.get("tool_calls", [])):
            parts = [{**call, "function": {**call["function"], "arguments": ""}}]
            parts += [{"function": {"arguments": fragment}} for fragment in fragments(call["function"]["arguments"])]
            deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
        head = {"id": body["id"], "object": "chat.completion.chunk", "created": CREATED, "model": body["model"]}
        chunks = [{**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
        chunks.append({**head, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
        if (request.body.get("stream_options") or {}).get("include_usage"):
            chunks.append({**head, "choices": [], "usage": body["usage"]})
        return [*map(event, chunks), b"data: [DONE]\n\n"]

    def overflow(self, tokens: int, window: int) -> Refusal:
        limit = f"This model's maximum context length is {window} tokens."
        return Refusal(f"{limit} However, your messages resulted in {tokens} tokens.", "context_length_exceeded")

    def path(self, model: str, stream: bool) -> str:
        return "/v1/chat/completions"

    def envelope(self, model: str, system: str, tools: list[Tool], stream: bool, ttl: str) -> Json:
        body: Json = {"model": model, "messages": [{"role": "system", "content": system}] if system else []}
        if tools:
            body["tools"] = [{"type": "function", "function": function_of(tool)} for tool in tools]
        return {**body, "stream": True, "stream_options": {"include_usage": True}} if stream else body

    def results(self, outputs: list[tuple[Call, str]]) -> list[Json]:
        return [{"role": "tool", "tool_call_id": call.id, "content": text} for call, text in outputs]

    def assemble(self, events: list[Any]) -> Json:
        expect(events[-1:] == ["[DONE]"] and events.count("[DONE]") == 1, "the stream does not end with one [DONE]")
        choices = [choice for chunk in events[:-1] for choice in chunk["choices"]]
        finishes = [choice["finish_reason"] for choice in choices if choice.get("finish_reason")]
        expect(len(finishes) == 1, "not exactly one finish_reason")
        message: Json = {"role": "assistant", "content": None}
        for delta in (choice["delta"] for choice in choices):
            for key in ("content", "reasoning_content"):
                if delta.get(key):
                    message[key] = (message.get(key) or "") + delta[key]
            for part in delta.get("tool_calls") or []:
                calls = message.setdefault("tool_calls", [])
                expect(part["index"] <= len(calls), "call indices are not consecutive")
                if part["index"] == len(calls):
                    calls.append({"id": part["id"], "type": "function", "function": {"name": "", "arguments": ""}})
                for key, fragment in part["function"].items():
                    calls[part["index"]]["function"][key] += fragment or ""
        usage: Json = next((chunk["usage"] for chunk in reversed(events[:-1]) if chunk.get("usage")), {})
        return {"choices": [{"message": message, "finish_reason": finishes[0]}], "usage": usage}

    def echo(self, body: Json) -> list[Json]:
        message = body["choices"][0]["message"]
        return [message if message.get("tool_calls") else {**message, "content": message["content"] or ""}]

    def message(self, native: Json) -> Message:
        text = text_of(native.get("content"))
        if native["role"] == "tool":
            return Message("user", results=[Result(native["tool_call_id"], text)])
        calls = [
            Call(c["function"]["name"], c["function"]["arguments"], c["id"]) for c in native.get("tool_calls") or []
        ]
        return Message(ROLES[native["role"]], text, calls, thinking=native.get("reasoning_content") or "")

    def prompt_tokens(self, body: Json) -> int:
        return int(body["usage"].get("prompt_tokens", 0))


def function_of(tool: Tool) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.schema}


def _require_answered(waiting: list[str]) -> None:
    require(not waiting, f"A message with 'tool_calls' must be followed by tool messages. Unanswered: {waiting}")
