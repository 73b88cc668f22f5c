"""Anthropic Messages: the request."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from foldproof.jsonio import Json, dump, dumps
from foldproof.wires import content
from foldproof.wires.anthropic_reply import AnthropicStream, AnthropicWhole, error_body, tool_name
from foldproof.wires.base import Answer, Call, Envelope, Holds, Kit, Part, Prose, Purpose, Reply, Role, Wire
from foldproof.wires.content import as_blocks

ATTRIBUTION = "x-anthropic-billing-header:"  # a system block of Claude Code's that the provider takes out
THINKING = ("thinking", "redacted_thinking")
SERVER_CALLS = ("server_tool_use", "mcp_tool_use")
STATE = (
    "tool_addition",
    "tool_removal",
    "tool_search_tool_result",
    "mcp_tool_listing",
    "compaction",
    "container_upload",
)
UNMIXED = ("tool_reference", "search_result")  # a result that holds one of these may hold no text block
ROLES = {"user": Role.USER, "assistant": Role.ASSISTANT, "system": Role.SYSTEM}


def _blocks(message: Json) -> list[Json]:
    return as_blocks(message.get("content"))


def _is_result(block: Json) -> bool:
    return block.get("type") == "tool_result"


def _result_holds(block: Json, kinds: tuple[str, ...]) -> bool:
    return _is_result(block) and any(inner.get("type") in kinds for inner in _blocks(block))


def _splits_server_tool(message: Json) -> bool:
    """A server tool's call and its result are not both in this message."""
    blocks = _blocks(message)
    called = {block["id"] for block in blocks if block.get("type") in SERVER_CALLS}
    return called != {block["tool_use_id"] for block in blocks if "tool_use_id" in block and not _is_result(block)}


def _awaits_server(message: Json) -> bool:
    """The server is in the middle of a tool, so the next message may hold results only."""
    blocks = _blocks(message)
    answered = {block.get("tool_use_id") for block in blocks}
    return any(
        (block.get("type") in SERVER_CALLS and block["id"] not in answered)
        or (block.get("type") == "tool_use" and (block.get("caller") or {}).get("type", "direct") != "direct")
        for block in blocks
    )


def _result(answer: Answer) -> Json:
    block = {"type": "tool_result", "tool_use_id": answer.call.id, "content": answer.text}
    return {**block, "is_error": True} if answer.failed else block


class Anthropic(Wire):
    name = "anthropic"
    history_key = "messages"

    def purpose(self, path: str) -> Purpose | None:
        if path.endswith("/messages/count_tokens"):
            return Purpose.COUNT
        # OpenAI's threads have a `messages` of their own.
        return Purpose.GENERATE if path.endswith("/messages") and "/threads/" not in path else None

    def envelope(self, target: str, fields: Mapping[str, Any], opening: Json) -> Envelope:
        markers: list[Json] = []
        tools = fields.get("tools") or []
        visible = content.visible_head(tools, markers)
        system = [content.unmarked(block, markers) for block in as_blocks(fields.get("system"))]
        auto = fields.get("cache_control")
        resumes = (fields.get("resumption") or {}).get("token") or fields.get("fallback_credit_token")
        return Envelope(
            model=fields.get("model") or "",
            stream=bool(fields.get("stream")),
            reserve=int(fields.get("max_tokens") or 0),
            tools=tuple(content.declared(tool, tool.get("name") or tool["type"], "input_schema") for tool in tools),
            head=[visible, [block for block in system if not block.get("text", "").startswith(ATTRIBUTION)]],
            markers=tuple(markers),
            auto_marker={"cache_control": auto} if auto else None,
            held_by_server=bool(fields.get("thread")),
            continuation=bool(resumes or fields.get("compaction")),
        )

    def equip(self, fields: Mapping[str, Any], opening: Json, kit: Kit) -> Json:
        changed: Json = {"system": [*as_blocks(fields.get("system")), *as_blocks(kit.guidance)]}
        if kit.tools:
            ours = [{"name": t.name, "description": t.description, "input_schema": t.schema} for t in kit.tools]
            changed["tools"] = [*ours, *(fields.get("tools") or [])]
        return changed

    def unmark(self, message: Json) -> tuple[Json, list[Json]]:
        markers: list[Json] = []
        return content.unmarked(message, markers), markers

    def canonical(self, message: Json) -> object:
        blocks = [
            {**b, "content": content.simplest(b.get("content"))} if _is_result(b) else b for b in _blocks(message)
        ]
        return {**message, "content": content.simplest(blocks)}

    def role(self, message: Json) -> Role:
        role = ROLES[message["role"]]
        return Role.TOOL if role is Role.USER and any(map(_is_result, _blocks(message))) else role

    def parts(self, message: Json) -> list[Part]:
        parts: list[Part] = []
        for block in _blocks(message):
            kind = block.get("type")
            if kind == "tool_result":
                parts += content.result_parts(block.get("content"), block["tool_use_id"])
            elif kind == "tool_use":
                parts.append(Part(Holds.CALL, dumps(block.get("input", {})), block["id"], tool_name(block)))
            elif kind in THINKING:
                parts.append(Part(Holds.THINKING, block.get("thinking") or ""))
            else:
                parts.append(content.part_of(block))
        return parts

    def carries_state(self, message: Json) -> bool:
        return (
            bool(message.get("output_config"))
            or _splits_server_tool(message)
            or any(
                block.get("type") in STATE
                or block.get("status") == "running"
                or _result_holds(block, ("tool_reference",))
                for block in _blocks(message)
            )
        )

    def can_follow(self, message: Json, before: Json | None = None) -> bool:
        return message["role"] == "user" and not (before and _awaits_server(before))

    def mark(self, message: Json, marker: Json) -> Json | None:
        return content.marked(
            message, "content", marker, lambda b: b.get("type") not in (*THINKING, "fallback"), "text"
        )

    def tag(self, message: Json, tag: str) -> Json:
        blocks = _blocks(message)
        if not any(map(_is_result, blocks)):
            return {**message, "content": content.led_by(blocks, tag)}
        for at, block in enumerate(blocks):
            if _is_result(block) and not _result_holds(block, UNMIXED):
                led = {**block, "content": content.led_by(block.get("content"), tag)}
                return {**message, "content": [*blocks[:at], led, *blocks[at + 1 :]]}
        return message

    def clip(self, message: Json, shorten: Callable[[str], str]) -> Json:
        blocks = [
            {**block, "content": content.clipped(block.get("content"), shorten)}
            if _is_result(block) and not _result_holds(block, ("tool_reference",))
            else block
            for block in _blocks(message)
        ]
        return {**message, "content": blocks}

    def without_thinking(self, messages: Sequence[Json]) -> Sequence[Json]:
        left = []
        for message in messages:
            blocks = _blocks(message)
            kept = [block for block in blocks if block.get("type") not in THINKING]
            if len(kept) == len(blocks):
                left.append(message)
            elif kept:
                left.append({**message, "content": kept})
        return left

    def user(self, text: str, after: Role, model: str = "") -> list[Json]:
        # A system message must be last or come before an assistant message.
        bridge = self.assistant(content.BRIDGE) if after is Role.SYSTEM else []
        return [*bridge, {"role": "user", "content": as_blocks(text)}]

    def assistant(self, text: str) -> list[Json]:
        return [{"role": "assistant", "content": as_blocks(text)}]

    def answers(self, answers: Sequence[Answer]) -> list[Json]:
        return [{"role": "user", "content": [_result(answer) for answer in answers]}]

    def splice(self, message: Json, answers: Sequence[Answer]) -> list[Json]:
        return [{**message, "content": [*map(_result, answers), *_blocks(message)]}]

    def with_arguments(self, messages: Sequence[Json], call: Call, arguments: Json) -> list[Json]:
        def changed(block: Json) -> Json:
            return (
                {**block, "input": arguments} if block.get("type") == "tool_use" and block["id"] == call.id else block
            )

        return [{**message, "content": [changed(block) for block in _blocks(message)]} for message in messages]

    def synthetic_call(self, call: Call, model: str, fields: Mapping[str, Any]) -> list[Json] | None:
        # Manual thinking, and DeepSeek and Kimi behind this format, want a turn to open with their own thinking.
        mode = (fields.get("thinking") or {}).get("type")
        if mode == "enabled" or ("claude" not in model.lower() and mode != "disabled"):
            return None
        block = {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
        return [{"role": "assistant", "content": [block]}]

    def reply(
        self, stream: bool, hidden: frozenset[str], prose: Callable[[], Prose], fields: Mapping[str, Any]
    ) -> Reply:
        return AnthropicStream(hidden, prose) if stream else AnthropicWhole(hidden, prose)

    def error(self, status: int, message: str) -> bytes:
        return dump(error_body(status, message))
