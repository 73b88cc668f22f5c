"""What the simulated provider and agent need from a wire."""

import json
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from foldproof.sim.cache import unmarked
from foldproof.sim.prices import Usage
from foldproof.sim.turns import Call, Json, Message, Reply, Request, Tool


class Refusal(Exception):
    """A request that the real provider answers with a 400."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class BrokenReply(Exception):
    """A reply that a real client could not use: cut short, out of order, or ended by an error event."""


class Wire(ABC):
    history_key: str
    has_breakpoints = False
    tool_name = re.compile(r"[a-zA-Z0-9_-]{1,64}")

    # The provider's end.

    @abstractmethod
    def read(self, body: Json, path: str, headers: Mapping[str, str]) -> Request: ...

    @abstractmethod
    def check(self, request: Request) -> None:
        """Raise the Refusal that generating from this request would get."""

    @abstractmethod
    def render(self, request: Request, reply: Reply, usage: Usage, rng: random.Random) -> Json: ...

    @abstractmethod
    def stream(self, request: Request, reply: Reply, body: Json) -> list[bytes]:
        """The rendered body as events."""

    @abstractmethod
    def overflow(self, tokens: int, window: int) -> Refusal: ...

    def error(self, status: int, message: str, code: str | None = None) -> Json:
        kind = "invalid_request_error" if status < 500 else "server_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}

    def error_event(self, message: str) -> bytes:
        return event(self.error(500, message))

    def counted(self, tokens: int) -> Json:
        return {"input_tokens": tokens}

    def check_tools(self, tools: list[Tool]) -> None:
        require(len({(t.namespace, t.name) for t in tools}) == len(tools), "tools: Tool names must be unique.")
        for tool in tools:
            require(self.tool_name.fullmatch(tool.name), f"tools: invalid name {tool.name!r}")
            if tool.schema:
                is_object = str(tool.schema.get("type")).lower() == "object"
                require(is_object, f"tools: the schema of {tool.name} must be of type object")
                combined = {"oneOf", "anyOf", "allOf"} & set(tool.schema)
                require(not combined, f"tools: {tool.name} may not have oneOf, allOf or anyOf at the top level")

    # The agent's end.

    @abstractmethod
    def path(self, model: str, stream: bool) -> str: ...

    def credentials(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"}

    @abstractmethod
    def envelope(self, model: str, system: str, tools: list[Tool], stream: bool, ttl: str) -> Json:
        """The body without the history, which follows whatever is put under `history_key` here."""

    def user(self, text: str) -> Json:
        return {"role": "user", "content": text}

    @abstractmethod
    def results(self, outputs: list[tuple[Call, str]]) -> list[Json]: ...

    def marked(self, message: Json, ttl: str) -> Json:
        """The newest message as it is sent."""
        return message

    @abstractmethod
    def assemble(self, events: list[Any]) -> Json:
        """The body that a stream amounts to."""

    @abstractmethod
    def echo(self, body: Json) -> list[Json]:
        """What a reply adds to the history."""

    @abstractmethod
    def message(self, native: Json) -> Message: ...

    @abstractmethod
    def prompt_tokens(self, body: Json) -> int: ...


def require(condition: object, message: str) -> None:
    if not condition:
        raise Refusal(message)


def expect(condition: object, message: str) -> None:
    if not condition:
        raise BrokenReply(message)


def encode(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def event(data: Json) -> bytes:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return name.encode() + b"data: " + encode(data) + b"\n\n"


def fragments(text: str) -> list[str]:
    """Text in three deltas, so that whoever reads a stream has to join them."""
    size = max(-(-len(text) // 3), 1)
    return [text[i : i + size] for i in range(0, len(text), size)]


def random_id(prefix: str, rng: random.Random) -> str:
    return f"{prefix}{rng.getrandbits(96):024x}"


def as_parts(content: Any, kind: str = "text") -> list[Json]:
    """Content as a list of parts, whether it came as that or as a string."""
    return [{"type": kind, "text": content}] if isinstance(content, str) else content or []


def unmarked_parts(content: Any, kind: str = "text") -> list[Json]:
    return [unmarked(part) for part in as_parts(content, kind)]


def text_of(content: Any) -> str:
    return content if isinstance(content, str) else "\n".join(p["text"] for p in content or [] if "text" in p)
