"""OpenAI Responses: the request."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from foldproof.jsonio import Json, dump, dumps
from foldproof.wires import content
from foldproof.wires.base import Answer, Call, Envelope, Holds, Kit, Part, Prose, Purpose, Reply, Role, Tool, Wire
from foldproof.wires.chat import ROLES, is_prompt
from foldproof.wires.chat_reply import error_body
from foldproof.wires.responses_items import (
    DEFAULT_NAMESPACE,
    call_id,
    call_of,
    is_call,
    is_hosted_output,
    is_output,
    kind_of,
    qualified,
)
from foldproof.wires.responses_reply import ResponsesStream, ResponsesWhole

TEXT = "input_text"
FREE_OUTPUTS = ("function_call_output", "custom_tool_call_output")  # their output is content; others have a schema
STATE = ("additional_tools", "tool_search_output", "configuration_update", "mcp_list_tools", "compaction")


def _tools(tools: list[Json], namespace: str | None = None) -> Iterator[Tool]:
    for tool in tools:
        if tool.get("type") == "namespace":
            yield from _tools(tool["tools"], tool["name"])
        else:
            yield content.declared(tool, qualified(namespace, tool.get("name") or tool["type"]), "parameters")


def _opening_tools(opening: Json) -> list[Json]:
    return list(opening["tools"]) if opening.get("type") == "additional_tools" else []


def _with_ours(tools: list[Json], kit: Kit) -> list[Json]:
    # Without `strict: false` the provider makes every optional argument a required one.
    ours = [
        {"type": "function", "name": t.name, "description": t.description, "parameters": t.schema, "strict": False}
        for t in kit.tools
    ]
    for at, tool in enumerate(tools):
        if tool.get("type") == "namespace" and tool["name"] == DEFAULT_NAMESPACE:
            return [*tools[:at], {**tool, "tools": ours + tool["tools"]}, *tools[at + 1 :]]
    return ours + tools


def _tools_in_opening(fields: Mapping[str, Any], opening: Json) -> bool:
    return bool(_opening_tools(opening)) and not fields.get("tools")


def _prompt_in_history(fields: Mapping[str, Any], opening: Json) -> bool:
    return not fields.get("instructions") and (is_prompt(opening) or _tools_in_opening(fields, opening))


def _content_key(item: Json) -> str | None:
    """The field that holds content of the user's or of a tool's."""
    kind = kind_of(item)
    if kind == "message" and item["role"] != "assistant":
        return "content"
    return "output" if kind in FREE_OUTPUTS else None


def _output_parts(item: Json) -> list[Part]:
    output = item.get("output")
    if item["type"] in FREE_OUTPUTS or isinstance(output, str):
        return content.result_parts(output, call_id(item))
    if item["type"] == "computer_call_output":
        return content.result_parts([item["output"]], call_id(item))
    return [Part(Holds.RESULT, dumps(item if output is None else output), call_id(item))]


def _message(role: str, text_type: str, text: str) -> Json:
    return {"type": "message", "role": role, "content": content.as_blocks(text, text_type)}


class Responses(Wire):
    name = "responses"
    history_key = "input"

    def purpose(self, path: str) -> Purpose | None:
        if path.endswith("/responses/input_tokens"):
            return Purpose.COUNT
        return Purpose.GENERATE if path.endswith("/responses") else None

    def envelope(self, target: str, fields: Mapping[str, Any], opening: Json) -> Envelope:
        markers: list[Json] = []
        tools = fields.get("tools") or []
        in_opening = _opening_tools(opening)
        prompt = self.canonical(self.unmark(opening)[0]) if is_prompt(opening) else None
        head = [content.visible_head([*tools, *in_opening], markers), fields.get("instructions") or "", prompt]
        # A stored prompt brings its own instructions and tools, and a background reply is fetched past the proxy.
        held = any(fields.get(key) for key in ("previous_response_id", "conversation", "prompt", "background"))
        return Envelope(
            model=fields.get("model") or "",
            stream=bool(fields.get("stream")),
            reserve=int(fields.get("max_output_tokens") or 0),
            tools=tuple(_tools([*tools, *in_opening])),
            head=head,
            markers=tuple(markers),
            auto_marker=None,
            held_by_server=held or kind_of(opening) == "item_reference",
            continuation=False,
        )

    def equip(self, fields: Mapping[str, Any], opening: Json, kit: Kit) -> Json:
        changed: Json = {}
        if not _prompt_in_history(fields, opening):
            changed["instructions"] = content.followed_by(fields.get("instructions"), kit.guidance)
        if kit.tools and not _tools_in_opening(fields, opening):
            changed["tools"] = _with_ours(fields.get("tools") or [], kit)
        return changed

    def equip_opening(self, opening: Json, fields: Mapping[str, Any], kit: Kit) -> list[Json]:
        guided = _prompt_in_history(fields, opening)
        if _tools_in_opening(fields, opening):
            equipped = {**opening, "tools": _with_ours(opening["tools"], kit)}
            return [equipped, _message("developer", TEXT, kit.guidance)] if guided else [equipped]
        if guided:
            return [{**opening, "content": content.followed_by(opening.get("content"), kit.guidance, TEXT)}]
        return [opening]

    def unmark(self, message: Json) -> tuple[Json, list[Json]]:
        markers: list[Json] = []
        return content.unmarked(message, markers, ("content", "output")), markers

    def canonical(self, message: Json) -> object:
        kind = kind_of(message)
        if kind == "message":
            return {**message, "type": kind, "content": content.simplest(message.get("content"))}
        return {**message, "output": content.simplest(message.get("output"))} if kind in FREE_OUTPUTS else message

    def role(self, message: Json) -> Role:
        kind = kind_of(message)
        if kind == "message":
            return ROLES[message["role"]]
        if kind == "item_reference":
            raise ValueError("the provider holds part of this history (an item_reference)")
        if is_output(message):
            return Role.TOOL
        if kind in ("reasoning", "program") or kind.endswith("_call") or is_call(message) or is_hosted_output(message):
            return Role.ASSISTANT
        return Role.USER if kind == "agent_message" else Role.SYSTEM

    def parts(self, message: Json) -> list[Part]:
        kind = kind_of(message)
        if self.role(message) is Role.TOOL:
            return _output_parts(message)
        if kind in ("message", "agent_message") and "content" in message:
            return content.content_parts(message["content"])
        if kind == "reasoning":
            pieces = [*(message.get("summary") or []), *(message.get("content") or [])]
            return [Part(Holds.THINKING, "\n".join(piece.get("text") or "" for piece in pieces))]
        if is_call(message):
            call = call_of(message, 0)
            return [Part(Holds.CALL, call.arguments, call.id, call.name)]
        if kind == "image_generation_call" and message.get("result"):
            return [Part(Holds.MEDIA, "", data=message["result"])]
        return [Part(Holds.OTHER, dumps(message))]

    def carries_state(self, message: Json) -> bool:
        # An async call, or a program that waits for its tools, is answered in a later turn.
        return kind_of(message) in (*STATE, "program", "program_output") or bool(message.get("async"))

    def can_follow(self, message: Json, before: Json | None = None) -> bool:
        return kind_of(message) != "compaction_trigger" and self.role(message) is not Role.ASSISTANT

    def mark(self, message: Json, marker: Json) -> Json | None:
        key = _content_key(message)
        return content.marked(message, key, marker, lambda block: True, TEXT) if key else None

    def tag(self, message: Json, tag: str) -> Json:
        key = _content_key(message)
        return {**message, key: content.led_by(message.get(key), tag, TEXT)} if key else message

    def clip(self, message: Json, shorten: Callable[[str], str]) -> Json:
        kind, output = kind_of(message), message.get("output")
        if kind in FREE_OUTPUTS or (is_output(message) and isinstance(output, str)):
            return {**message, "output": content.clipped(output, shorten, TEXT)}
        if kind == "shell_call_output" and output and (short := shorten(text := dumps(output))) != text:
            return {**message, "output": [{**output[-1], "stdout": short, "stderr": ""}]}
        return message

    def without_thinking(self, messages: Sequence[Json]) -> Sequence[Json]:
        # An item's id ties it to its reasoning, so only a recorded round, which holds both, can do without it.
        kept = [item for item in messages if kind_of(item) != "reasoning"]
        if not 0 < len(kept) < len(messages):
            return messages
        return [content.without(item, "id") if "call_id" in item or "role" in item else item for item in kept]

    def user(self, text: str, after: Role, model: str = "") -> list[Json]:
        return [_message("user", TEXT, text)]

    def assistant(self, text: str) -> list[Json]:
        return [_message("assistant", "output_text", text)]

    def answers(self, answers: Sequence[Answer]) -> list[Json]:
        return [{"type": "function_call_output", "call_id": a.call.id, "output": a.text} for a in answers]

    def splice(self, message: Json, answers: Sequence[Answer]) -> list[Json]:
        return [*self.answers(answers), message]

    def with_arguments(self, messages: Sequence[Json], call: Call, arguments: Json) -> list[Json]:
        return [
            {**item, "arguments": dumps(arguments)} if is_call(item) and call_id(item) == call.id else item
            for item in messages
        ]

    def synthetic_call(self, call: Call, model: str, fields: Mapping[str, Any]) -> list[Json] | None:
        # A call with an item id would need its reasoning item.
        return [{"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}]

    def reply(
        self, stream: bool, hidden: frozenset[str], prose: Callable[[], Prose], fields: Mapping[str, Any]
    ) -> Reply:
        return (ResponsesStream if stream else ResponsesWhole)(hidden, prose, fields.get("store") is not False)

    def error(self, status: int, message: str) -> bytes:
        return dump(error_body(status, message))
