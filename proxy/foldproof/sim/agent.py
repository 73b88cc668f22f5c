"""A coding agent that resends its whole history, and knows of a reply only what reached it."""

import copy
import http.client
import json
import selectors
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import urlsplit

from foldproof.sim.turns import Call, Json, Reply, Tool
from foldproof.sim.wires import DIALECTS
from foldproof.sim.wires.base import BrokenReply, encode, expect


def _tool(name: str, description: str, **types: str) -> Tool:
    properties = {argument: {"type": kind} for argument, kind in types.items()}
    return Tool(name, {"type": "object", "properties": properties, "required": ["path"]}, description)


TOOLS = (
    _tool("read_file", "Read lines of a file.", path="string", start="integer", lines="integer"),
    _tool("grep", "List the lines of a file that hold a word.", path="string", word="string"),
    _tool("edit_file", "Replace one line of a file.", path="string", line="integer", text="string"),
    _tool("run_tests", "Run the tests of a file.", path="string"),
)
SYSTEM = "You are a coding agent. Read before you edit, keep changes small, and run the tests after each change."


class HttpFailure(Exception):
    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(f"{status}: {body[:2000].decode(errors='replace')}")
        self.status, self.body = status, body


@dataclass
class Received:
    status: int = 0
    headers: dict[str, str] = field(default_factory=dict)  # names in lower case
    raw: bytearray = field(default_factory=bytearray)  # grows as a stream arrives
    events: list[Any] = field(default_factory=list)
    body: Json = field(default_factory=dict)  # for a stream, what its events amount to
    prompt_tokens: int = 0
    first_seconds: float = 0.0  # from the start of sending to the response's head, which comes with its first event
    seconds: float = 0.0  # and to its end


class Agent:
    """`history` holds the wire's own messages, and may be changed in any way between requests."""

    def __init__(
        self,
        dialect: str,
        url: str,
        *,
        model: str = "",
        system: str = SYSTEM,
        tools: Iterable[Tool] = TOOLS,
        stream: bool = True,
        ttl: str = "5m",
        execute: Callable[[Call], str] = lambda call: f"{call.name} finished.",
    ) -> None:
        self.wire, default_model = DIALECTS[dialect]
        self.url, self.model, self.system, self.tools = url, model or default_model, system, list(tools)
        self.stream, self.ttl, self.execute = stream, ttl, execute
        self.headers = {"content-type": "application/json", **self.wire.credentials("scripted-key")}
        self.extra: Json = {}  # more fields for the body
        self.timeout = 60.0
        self.on_event: Callable[[Any], object] = lambda event: None
        self.history: list[Json] = []
        self.replies: list[Reply] = []
        self.last = Received()
        self._before_reply = 0
        self._connection: http.client.HTTPConnection | None = None
        self._connected_to = ""
        self._encoded: list[Json] = []  # copies of the messages whose bytes are in `_joined`
        self._joined = bytearray()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def add_user(self, text: str) -> None:
        self.history.append(self.wire.user(text))

    def step(self, text: str = "") -> Reply:
        """One request, after the user's `text` if any. The reply and its calls' results join the history."""
        if text:
            self.add_user(text)
        self._before_reply = len(self.history)
        try:
            echoed = self.wire.echo(self._post())
        except BrokenReply:
            self.close()  # the other end may be about to hang up
            raise
        messages = [self.wire.message(native) for native in echoed]
        calls = tuple(call for message in messages for call in message.calls)
        reply = Reply("\n".join(m.text for m in messages if m.text), calls, "".join(m.thinking for m in messages))
        self.history += echoed
        self.replies.append(reply)
        if calls:
            self.history += self.wire.results([(call, self._run(call)) for call in calls])
        return reply

    def ask(self, text: str) -> Reply:
        """Step until the model calls no tool."""
        reply = self.step(text)
        while reply.calls:
            reply = self.step()
        return reply

    def retry(self) -> Reply:
        """Send the last request again, dropping its reply if it had one."""
        self.rewind(self._before_reply)
        return self.step()

    def rewind(self, length: int) -> None:
        del self.history[length:]

    def fork(self) -> Self:
        """An independent agent with the same history and settings."""
        other = copy.copy(self)
        other._connection, other._encoded, other._joined = None, [], bytearray()
        for name in ("history", "replies", "headers", "extra", "tools"):
            setattr(other, name, copy.deepcopy(getattr(self, name)))
        return other

    def edit(self, old: str, new: str) -> None:
        """Replace text in the first message that holds it."""
        before, after = encode(old)[1:-1], encode(new)[1:-1]
        for i, message in enumerate(self.history):
            if before in (data := encode(message)):
                self.history[i] = json.loads(data.replace(before, after))
                return
        raise ValueError(f"no message holds {old!r}")

    @property
    def path(self) -> str:
        return urlsplit(self.url).path.rstrip("/") + self.wire.path(self.model, self.stream)

    def body(self) -> bytes:
        """The request that `step` would send now."""
        return b"".join(self._body_parts())

    def _run(self, call: Call) -> str:
        known = any(tool.name == call.name for tool in self.tools)
        return self.execute(call) if known else f"Error: no such tool: {call.name}"

    def _body_parts(self) -> list[bytes | bytearray]:
        """Only new messages are encoded, so that a history of many megabytes costs little to send again."""
        if self.history[: min(len(self._encoded), len(self.history) - 1)] != self._encoded:
            self._encoded, self._joined = [], bytearray()
        for message in self.history[len(self._encoded) : -1]:
            self._encoded.append(copy.deepcopy(message))
            self._joined += encode(message) + b","
        envelope = self.wire.envelope(self.model, self.system, self.tools, self.stream, self.ttl) | self.extra
        envelope[self.wire.history_key].append("\0history")
        head, _, tail = encode(envelope).partition(encode("\0history"))
        return [head, self._joined, encode(self.wire.marked(self.history[-1], self.ttl)) + tail]

    def _post(self) -> Json:
        received = self.last = Received()
        try:
            parts = self._body_parts()
            started = time.perf_counter()
            response = self._send(parts)
            received.first_seconds = time.perf_counter() - started
            received.status = response.status
            received.headers = {name.lower(): value for name, value in response.getheaders()}
            streamed = "text/event-stream" in received.headers.get("content-type", "")
            if streamed:
                self._read_events(response, received)
            else:
                received.raw += response.read()
            received.seconds = time.perf_counter() - started
        except (OSError, http.client.HTTPException) as error:
            raise BrokenReply(f"the connection failed: {error!r}") from error
        if received.status != 200:
            raise HttpFailure(received.status, bytes(received.raw))
        expect(streamed == self.stream, "the reply is not in the form that was asked for")
        for data in received.events:
            if isinstance(data, dict) and ("error" in data or data.get("type") in ("error", "response.failed")):
                raise BrokenReply(f"error event: {data}")
        received.body = self.wire.assemble(received.events) if streamed else json.loads(received.raw)
        received.prompt_tokens = self.wire.prompt_tokens(received.body)
        return received.body

    def _send(self, parts: list[bytes | bytearray]) -> http.client.HTTPResponse:
        host = urlsplit(self.url).netloc
        if self._connection and (self._connected_to != host or _has_hung_up(self._connection)):
            self.close()
        self._connection = self._connection or http.client.HTTPConnection(host, timeout=self.timeout)
        self._connected_to = host
        self._connection.request(
            "POST", self.path, parts, {**self.headers, "content-length": str(sum(map(len, parts)))}
        )
        return self._connection.getresponse()

    def _read_events(self, response: http.client.HTTPResponse, received: Received) -> None:
        pending = b""
        while arrived := response.read1(1 << 16):
            received.raw += arrived
            *lines, pending = (pending + arrived).split(b"\n")
            for data in (line[5:].strip() for line in lines if line.startswith(b"data:")):
                received.events.append("[DONE]" if data == b"[DONE]" else json.loads(data))
                self.on_event(received.events[-1])
        response.close()


def _has_hung_up(connection: http.client.HTTPConnection) -> bool:
    """An idle connection is readable only when the other end has closed it."""
    if connection.sock is None:
        return True
    with selectors.DefaultSelector() as selector:
        selector.register(connection.sock, selectors.EVENT_READ)
        return bool(selector.select(0))
