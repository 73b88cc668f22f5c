"""Requests and replies with the wire taken away: all that a scripted model sees and says."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from foldproof.sim.cache import Piece

Json = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    name: str
    schema: Json | None = None  # None for a tool that takes free text, or that the provider runs
    description: str = ""
    namespace: str = ""


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json | str = field(default_factory=dict)  # a string is sent as it stands, even if it is not JSON
    id: str = ""  # left empty, the provider draws one

    @property
    def text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments, ensure_ascii=False)

    @property
    def values(self) -> Json:
        """The arguments as an object; empty if they are not one."""
        try:
            values = json.loads(self.arguments) if isinstance(self.arguments, str) else self.arguments
        except ValueError:
            return {}
        return values if isinstance(values, dict) else {}


@dataclass(frozen=True)
class Result:
    id: str
    text: str


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[Call, ...] = ()
    thinking: str = ""


@dataclass
class Message:
    role: str  # user, assistant or system; tool results belong to the user
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    thinking: str = ""

    @property
    def content(self) -> str:
        """Its results and its text together."""
        return "\n".join(filter(None, [*(result.text for result in self.results), self.text]))


@dataclass
class Request:
    body: Json
    model: str
    stream: bool = False
    system: str = ""
    tools: list[Tool] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)  # the prompt in the order in which it is cached
    notes: Json = field(default_factory=dict)  # what a wire learns while reading and needs when replying

    @property
    def tokens(self) -> int:
        return sum(piece.tokens for piece in self.pieces)

    @property
    def text(self) -> str:
        """Everything in the messages, for asking what the model can see."""
        return "\n".join(message.content for message in self.messages)

    @property
    def newest(self) -> str:
        """What has arrived since the model last spoke."""
        start = len(self.messages)
        while start and self.messages[start - 1].role != "assistant":
            start -= 1
        return "\n".join(message.content for message in self.messages[start:])

    def tool(self, ending: str) -> Tool | None:
        """The declared tool of this name, or else one that a client has prefixed, as in `mcp__px__compress`."""
        prefixed = [t for t in self.tools if t.name.endswith(ending) and not t.name[: -len(ending)][-1:].isalpha()]
        return min(prefixed, key=lambda tool: len(tool.name), default=None)


Model = Callable[[Request], Reply]


def call(name: str, /, **arguments: Any) -> Reply:
    """A reply that is one tool call."""
    return Reply(calls=(Call(name, arguments),))
