"""A model provider on loopback that checks, prices and records every request."""

import json
import random
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

from foldproof.sim.cache import PrefixCache, prefixes
from foldproof.sim.faults import Gate, HttpError, Interruption, StreamError
from foldproof.sim.model import StockModel
from foldproof.sim.prices import Prices, Usage, count_tokens
from foldproof.sim.server import Answer, Incoming, Server
from foldproof.sim.turns import Json, Model, Reply, Request
from foldproof.sim.wires import DIALECTS, ROUTES
from foldproof.sim.wires.base import Refusal, Wire, encode

Scripted = Reply | str | Model | HttpError | Interruption


@dataclass
class Record(Incoming):
    wire: str = ""
    status: int = 200
    refusal: str = ""  # why the request was invalid; a scripted error is not a refusal
    request: Request = field(default_factory=lambda: Request({}, ""))
    reply: Reply | None = None
    usage: Usage = field(default_factory=Usage)
    extends: bool = True  # the prompt served before this one is a prefix of it, cache markers aside
    after_fold: bool = False  # the reply served before this one called compress
    seconds: float = 0.0  # spent here between reading the request and writing the answer

    @property
    def body(self) -> Json:
        return self.request.body


class Provider:
    """Answers from its script while that lasts, and then from `model`.

    `clock` makes cache entries expire. `keep` limits how many of the newest records hold their bodies.
    """

    def __init__(
        self,
        model: Model | None = None,
        *,
        window: int = 200_000,
        clock: Callable[[], float] | None = None,
        keep: int | None = None,
        seed: int | None = None,
        port: int = 0,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.model: Model = model or StockModel()
        self.window = window
        self.requests: list[Record] = []
        self._keep = keep
        self._cache = PrefixCache(clock)
        self._rng = random.Random(seed)
        self._script: deque[Scripted] = deque()
        self._gates: list[Gate] = []
        self._previous: list[int] = []
        self._folded = False
        self._lock = threading.Lock()
        self._server = Server(self._answer, port, tls)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for gate in self._gates:
            gate.release()
        self._server.shutdown()
        self._server.server_close()
        self.drop_connections()

    def drop_connections(self) -> None:
        """Hang up on every client, as a provider does with idle ones."""
        self._server.drop_connections()

    def script(self, *answers: Scripted) -> None:
        """Queue one answer for each coming valid request to generate."""
        self._gates += [answer for answer in answers if isinstance(answer, Gate)]
        self._script.extend(answers)

    @property
    def last(self) -> Record:
        return self.requests[-1]

    @property
    def served(self) -> list[Record]:
        return [record for record in self.requests if record.reply]

    @property
    def refusals(self) -> list[str]:
        return [record.refusal for record in self.requests if record.refusal]

    @property
    def breaks(self) -> list[int]:
        """Positions in `served` of the requests that did not extend the one before."""
        return [i for i, record in enumerate(self.served) if not record.extends]

    @property
    def stray_breaks(self) -> list[int]:
        """The breaks that no call to compress accounts for. A fold by the valve is one."""
        return [i for i, record in enumerate(self.served) if not record.extends and not record.after_fold]

    @property
    def usage(self) -> Usage:
        return sum((record.usage for record in self.requests), Usage())

    @property
    def bill(self) -> float:
        return Prices().bill(self.usage)

    @property
    def seconds(self) -> float:
        return sum(record.seconds for record in self.requests)

    def _answer(self, incoming: Incoming) -> Answer:
        started = time.perf_counter()
        record = Record(**vars(incoming))
        with self._lock:
            self.requests.append(record)
            if self._keep and len(self.requests) > self._keep:
                old = self.requests[-self._keep - 1]
                old.raw, old.request, old.headers = b"", Request({}, ""), {}
        answer = self._route(record)
        record.status, record.seconds = answer.status, time.perf_counter() - started
        return answer

    def _route(self, record: Record) -> Answer:
        path = record.path.partition("?")[0]
        route = next((route for route in ROUTES if path.endswith(route[0])), None)
        if route is None or record.method != "POST":
            return self._describe_model(record, path)
        _, record.wire, counts_only = route
        wire = DIALECTS[record.wire][0]
        try:
            request = record.request = self._read(wire, record, counts_only)
        except Refusal as refusal:
            record.refusal = str(refusal)
            return Answer(400, [encode(wire.error(400, record.refusal, refusal.code))])
        if counts_only:
            return Answer(200, [encode(wire.counted(request.tokens))])
        return self._generate(wire, record)

    def _describe_model(self, record: Record, path: str) -> Answer:
        name = path.partition("/models/")[2]
        if not name or record.method != "GET":
            return Answer(404, [encode({"error": {"message": f"no route for {record.method} {path}"}})])
        about: Json = {"id": name, "object": "model", "created": 0, "owned_by": "script"}
        if name.startswith("claude"):
            about = {"type": "model", "id": name, "display_name": name, "max_input_tokens": self.window}
        elif name.startswith("gemini"):
            about = {"name": f"models/{name}", "inputTokenLimit": self.window}
        return Answer(200, [encode(about)])

    def _read(self, wire: Wire, record: Record, counts_only: bool) -> Request:
        try:
            body = json.loads(record.raw)
            record.request = Request(body, "")
            request = record.request = wire.read(body, record.path, record.headers)
            if not counts_only:
                wire.check(request)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise Refusal(f"malformed request: {error!r}") from error
        if not counts_only and request.tokens > self.window:
            raise wire.overflow(request.tokens, self.window)
        return request

    def _generate(self, wire: Wire, record: Record) -> Answer:
        request = record.request
        with self._lock:
            scripted = self._script.popleft() if self._script else self.model
        if isinstance(scripted, StreamError) and not request.stream:
            scripted = HttpError(500)
        if isinstance(scripted, HttpError):
            error = encode(wire.error(scripted.status, scripted.message)) if scripted.body is None else scripted.body
            return Answer(scripted.status, [error], headers=scripted.headers)
        fault = None
        if isinstance(scripted, Interruption):
            fault, scripted = scripted, scripted.reply or self.model
        reply = scripted(request) if callable(scripted) else Reply(scripted) if isinstance(scripted, str) else scripted
        self._account(wire, record, reply)
        body = wire.render(request, reply, record.usage, self._rng)
        headers = {"request-id": f"req_{len(self.requests)}"}
        if not request.stream:
            data = encode(body)
            return Answer(200, [data[: len(data) // 2], data[len(data) // 2 :]], False, headers, fault)
        if not request.notes.get("array"):
            headers["content-type"] = "text/event-stream"
        return Answer(
            200, wire.stream(request, reply, body), True, headers, fault, wire.error_event("scripted failure")
        )

    def _account(self, wire: Wire, record: Record, reply: Reply) -> None:
        request = record.request
        names = prefixes(request.model, request.pieces)
        output = count_tokens(reply.thinking + reply.text + "".join(call.name + call.text for call in reply.calls))
        compress = request.tool("compress")
        with self._lock:
            price = self._cache.at_breakpoints if wire.has_breakpoints else self._cache.automatic
            record.usage = replace(price(names, request.pieces), output=output)
            record.extends = names[: len(self._previous)] == self._previous
            record.after_fold, record.reply = self._folded, reply
            self._previous = names
            self._folded = compress is not None and any(call.name == compress.name for call in reply.calls)
