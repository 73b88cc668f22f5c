"""An entry of the ledger, and what the kernel is told about it."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from foldproof.jsonio import Json
from foldproof.view import tokens
from foldproof.wires.base import Answer, Call, Holds, Part, Role, Wire
from foldproof_kernel.state import ASSISTANT, REMINDER, RESULT, USER, Message

KINDS = {Role.USER: USER, Role.SYSTEM: REMINDER, Role.ASSISTANT: ASSISTANT, Role.TOOL: RESULT}
TAG_TOKENS = 6

# Text that clients put in the user's role without the user having said it.
_INJECTED = re.compile(
    r"\s*(?:<system-reminder>(?s:.*)</system-reminder>\s*\Z"
    r"|<(?:environment_context|user_instructions|session_context|task-notification|subagent_notification|turn_aborted"
    r"|local-command-stdout)>|# AGENTS\.md instructions|Base directory for this skill:"
    r"|(?:Tool loaded\.|\[Request interrupted by user(?: for tool use)?\])\s*\Z)"
)
_RULES = re.compile(
    r"^(?:# AGENTS\.md instructions|<user_instructions>|# claudeMd"
    r"|(?:Contents of|--- Context from:|Instructions from:) [^\n]{0,300}(?:AGENTS|CLAUDE|GEMINI|QWEN)(?:\.local)?\.md)",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Entry:
    """One message of the client's, or the few wire messages that make up one addition of ours."""

    kind: int
    messages: Sequence[Json]
    client: bool  # it is the conversation itself, and not one of our notices or hidden rounds
    answers: Sequence[Answer] = ()  # results of our calls in the same turn, which travel with this message

    def parts(self, wire: Wire) -> list[Part]:
        return [part for message in self.messages for part in wire.parts(message)]

    def text(self, wire: Wire) -> str:
        """What was said, called and returned, exactly, without reasoning."""
        return "\n".join(_line(part) for part in self.parts(wire) if part.holds is not Holds.THINKING)

    def to_json(self) -> Json:
        return {"kind": self.kind, "client": self.client, "messages": self.messages, "answers": pack(self.answers)}

    @classmethod
    def from_json(cls, stored: Json) -> "Entry":
        return cls(stored["kind"], stored["messages"], stored["client"], unpack(stored["answers"]))


def _line(part: Part) -> str:
    if part.holds is Holds.CALL:
        return f"{part.name}({part.text})"
    return f"[{part.text or part.name or 'media'}]" if part.holds is Holds.MEDIA else part.text


def pack(answers: Sequence[Answer]) -> list[list[object]]:
    return [[a.call.id, a.call.name, a.call.index, a.text, a.failed] for a in answers]


def unpack(stored: list[list[Any]]) -> list[Answer]:
    return [Answer(Call(id, name, "", index), text, failed) for id, name, index, text, failed in stored]


def user_words(parts: Sequence[Part]) -> str:
    """The text of a user's or tool message that the user really wrote."""
    return "\n".join(part.text for part in parts if part.holds is Holds.TEXT and not _INJECTED.match(part.text))


def describe(wire: Wire, entry: Entry, protected_tools: Collection[str], born: int = -1) -> Message:
    parts = entry.parts(wire)
    calls = [part.name for part in parts if part.holds is Holds.CALL]
    thinking = sum(tokens.of_part(part) for part in parts if part.holds is Holds.THINKING)
    spoken = entry.client and entry.kind != ASSISTANT
    return Message(
        kind=entry.kind,
        tokens=tokens.of_parts(parts)
        + sum(tokens.PER_CALL + tokens.estimate(answer.text) for answer in entry.answers)
        + (TAG_TOKENS if entry.kind in (USER, RESULT) else 0),
        thinking=thinking if thinking and wire.without_thinking(entry.messages) != entry.messages else 0,
        calls=len(calls),
        answers=len(entry.answers) + sum(part.holds is Holds.RESULT for part in parts),
        pinned=any(map(wire.carries_state, entry.messages)) or any(name in protected_tools for name in calls),
        asks=spoken and entry.kind != REMINDER and bool(user_words(parts).strip()),
        rules=spoken and any(part.holds is Holds.TEXT and _RULES.search(part.text) for part in parts),
        client=entry.client,
        born=born,
    )
