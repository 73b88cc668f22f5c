"""OpenAI Chat Completions, and the many servers that speak it: the request."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from foldproof.jsonio import Json, dump, dumps
from foldproof.wires import content
from foldproof.wires.base import Answer, Call, Envelope, Holds, Kit, Part, Prose, Purpose, Reply, Role, Wire
from foldproof.wires.chat_reply import REASONING, ChatStream, ChatWhole, call_of, error_body

ROLES = {"user": Role.USER, "assistant": Role.ASSISTANT, "tool": Role.TOOL, "function": Role.TOOL}
ROLES |= {"system": Role.SYSTEM, "developer": Role.SYSTEM}
TAKES_STREAM_OPTIONS = re.compile(r"gpt-|o\d|deepseek-")  # other servers may refuse a field that they do not know
NO_USER_AFTER_TOOL = re.compile(r"(?:mi|dev|code|magi|mini)stral|mixtral|pixtral", re.IGNORECASE)
NEEDS_REASONING = re.compile(r"deepseek|kimi|moonshot|glm", re.IGNORECASE)
UNSIGNED = "skip_thought_signature_validator"  # Gemini's stand-in for the signature of a call that it did not make


def is_prompt(message: Json) -> bool:
    return message.get("role") in ("system", "developer")


def _wants_usage(fields: Mapping[str, Any]) -> bool:
    return bool((fields.get("stream_options") or {}).get("include_usage"))


class Chat(Wire):
    name = "chat"
    history_key = "messages"

    def purpose(self, path: str) -> Purpose | None:
        return Purpose.GENERATE if path.endswith("/chat/completions") else None

    def envelope(self, target: str, fields: Mapping[str, Any], opening: Json) -> Envelope:
        markers: list[Json] = []
        tools = fields.get("tools") or []
        bodies = [(tool.get("type", "function"), tool.get(tool.get("type", "function")) or {}) for tool in tools]
        prompt = self.canonical(self.unmark(opening)[0]) if is_prompt(opening) else None
        head = [content.visible_head(tools, markers), prompt]
        auto = fields.get("cache_control")
        return Envelope(
            model=fields.get("model") or "",
            stream=bool(fields.get("stream")),
            reserve=int(fields.get("max_completion_tokens") or fields.get("max_tokens") or 0),
            tools=tuple(content.declared(body, body.get("name") or kind, "parameters") for kind, body in bodies),
            head=head,
            markers=tuple(markers),
            auto_marker={"cache_control": auto} if auto else None,
            held_by_server=(fields.get("n") or 1) > 1 or bool(fields.get("functions")),
            continuation=bool(fields.get("continue_final_message")),
        )

    def equip(self, fields: Mapping[str, Any], opening: Json, kit: Kit) -> Json:
        changed: Json = {}
        if kit.tools:
            ours = [{"name": t.name, "description": t.description, "parameters": t.schema} for t in kit.tools]
            changed["tools"] = [*({"type": "function", "function": f} for f in ours), *(fields.get("tools") or [])]
        options = fields.get("stream_options")
        known = options is not None or TAKES_STREAM_OPTIONS.match(fields.get("model") or "")
        if fields.get("stream") and known and not _wants_usage(fields):
            changed["stream_options"] = {**(options or {}), "include_usage": True}
        return changed

    def equip_opening(self, opening: Json, fields: Mapping[str, Any], kit: Kit) -> list[Json]:
        # Some chat templates take one system message, and only in first place.
        if is_prompt(opening):
            return [{**opening, "content": content.followed_by(opening.get("content"), kit.guidance)}]
        return [{"role": "system", "content": kit.guidance}, opening]

    def unmark(self, message: Json) -> tuple[Json, list[Json]]:
        markers: list[Json] = []
        return content.unmarked(message, markers, ("content", "tool_calls")), markers

    def canonical(self, message: Json) -> object:
        return {**message, "content": content.simplest(message.get("content"))}

    def role(self, message: Json) -> Role:
        return ROLES[message["role"]]

    def parts(self, message: Json) -> list[Part]:
        if self.role(message) is Role.TOOL:
            call_id, name = message.get("tool_call_id") or "", message.get("name") or ""
            return content.result_parts(message.get("content"), call_id, name)
        # Clients echo the same reasoning under several names.
        reasoning = next((message[key] for key in (*REASONING, "reasoning_details") if message.get(key)), None)
        parts = [Part(Holds.THINKING, content.as_text(reasoning))] if reasoning else []
        parts += content.content_parts(message.get("content"))
        for index, written in enumerate(message.get("tool_calls") or []):
            call = call_of(written, index)
            parts.append(Part(Holds.CALL, call.arguments, call.id, call.name))
        return parts

    def carries_state(self, message: Json) -> bool:
        return bool(message.get("tools"))

    def can_follow(self, message: Json, before: Json | None = None) -> bool:
        return self.role(message) is not Role.ASSISTANT

    def mark(self, message: Json, marker: Json) -> Json | None:
        return content.marked(message, "content", marker, lambda block: block.get("type") != "refusal", "text")

    def tag(self, message: Json, tag: str) -> Json:
        return {**message, "content": content.led_by(message.get("content"), tag)}

    def clip(self, message: Json, shorten: Callable[[str], str]) -> Json:
        if self.role(message) is not Role.TOOL:
            return message
        return {**message, "content": content.clipped(message.get("content"), shorten)}

    def user(self, text: str, after: Role, model: str = "") -> list[Json]:
        bridged = after is Role.TOOL and NO_USER_AFTER_TOOL.search(model)
        return [*(self.assistant(content.BRIDGE) if bridged else ()), {"role": "user", "content": text}]

    def assistant(self, text: str) -> list[Json]:
        return [{"role": "assistant", "content": text}]

    def answers(self, answers: Sequence[Answer]) -> list[Json]:
        return [{"role": "tool", "tool_call_id": answer.call.id, "content": answer.text} for answer in answers]

    def splice(self, message: Json, answers: Sequence[Answer]) -> list[Json]:
        return [*self.answers(answers), message]

    def with_arguments(self, messages: Sequence[Json], call: Call, arguments: Json) -> list[Json]:
        def changed(calls: list[Json]) -> list[Json]:
            return [
                {**one, "function": {**one["function"], "arguments": dumps(arguments)}} if at == call.index else one
                for at, one in enumerate(calls)
            ]

        return [{**m, "tool_calls": changed(m["tool_calls"])} if m.get("tool_calls") else m for m in messages]

    def synthetic_call(self, call: Call, model: str, fields: Mapping[str, Any]) -> list[Json] | None:
        written: Json = {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": call.arguments},
        }
        if "gemini" in model.lower():
            written["extra_content"] = {"google": {"thought_signature": UNSIGNED}}
        reasoning = {"reasoning_content": " "} if NEEDS_REASONING.search(model) else {}
        return [{"role": "assistant", "content": None, **reasoning, "tool_calls": [written]}]

    def reply(
        self, stream: bool, hidden: frozenset[str], prose: Callable[[], Prose], fields: Mapping[str, Any]
    ) -> Reply:
        return ChatStream(hidden, prose, _wants_usage(fields)) if stream else ChatWhole(hidden, prose)

    def error(self, status: int, message: str) -> bytes:
        return dump(error_body(status, message))
