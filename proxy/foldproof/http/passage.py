"""A client's request on its way to a provider: the pipeline's `Exchange`."""

import socket
import time
from collections.abc import Callable, Iterator, Mapping

from foldproof.exchange import Response
from foldproof.http.channel import Bytes
from foldproof.http.client import JSON, Request
from foldproof.http.dial import Dialer
from foldproof.http.guards import PREFIX, Origin
from foldproof.http.intake import Intake
from foldproof.http.message import ABOUT_BYTES, CHUNKED, LAST_CHUNK, Fields, chunk
from foldproof.http.upstream import Outbound, ProviderResponse, fetch

HOP = "x-bili-hop"
NOT_RELAYED = frozenset(("host", "expect", "content-length", HOP))
NOT_CALLED = NOT_RELAYED | ABOUT_BYTES | {"accept-encoding"}
EVENT_STREAM = [("Content-Type", "text/event-stream")]


class Passage:
    def __init__(self, request: Request, origin: Origin, target: str, dialer: Dialer, keep_alive: float) -> None:
        self.target = target
        self.origin = origin.url
        self.intake: Intake | None = None  # a model request's body; any other is still on the socket
        self._request = request
        self._origin = origin
        self._dialer = dialer
        self._keep_alive = keep_alive
        self._act: Callable[[], None] | None = None
        self._acted_at = 0.0
        self._responses: list[ProviderResponse] = []

    @property
    def headers(self) -> Mapping[str, str]:
        return self._request.headers

    @property
    def buffer(self) -> bytearray:
        return self.intake.buffer if self.intake else bytearray()

    @property
    def size(self) -> int:
        return self.intake.size if self.intake else 0

    @property
    def begun(self) -> bool:
        return self._request.begun

    def relay(self) -> None:
        request = self._request
        self._act = None
        fields = request.head.end_to_end(NOT_RELAYED) + (self._hop() if HOP in request.headers else [])
        if self.intake:
            with memoryview(self.intake.encoded or self.buffer) as whole:
                response = self._post(fields, whole if self.intake.encoded else whole[: self.size])
        else:
            response = self._pass_on(fields)
        if request.method == "HEAD" or response.status in (204, 304):
            request.begin(response.status, response.head.end_to_end(), None)
        else:
            request.begin(response.status, response.head.end_to_end({"content-length"}), response.body.length)
        request.write(b"", last=False)
        while not request.ended:
            data = response.read_raw()
            request.write(data, last=response.body.done)

    def call(self, body: bytes, meanwhile: Callable[[], None] | None = None) -> Response:
        fields = self._request.head.end_to_end(NOT_CALLED) + [("Accept-Encoding", "identity")] + self._hop()
        response = self._post(fields, body, meanwhile)
        response.before_read = self._break_silence
        return response

    def respond(self, status: int, body: bytes, like: Response | None = None) -> None:
        self._request.respond(status, _fields_of(like, JSON), body)

    def write(self, data: bytes, like: Response | None, last: bool = False) -> None:
        if not self.begun:
            self._request.begin_stream(like.status if like else 200, _fields_of(like, EVENT_STREAM))
        self._request.write(data, last)

    def on_silence(self, act: Callable[[], None]) -> None:
        self._act = act

    def sleep(self, seconds: float) -> None:
        self._watch(None, 0, seconds)

    def close(self) -> None:
        """Also ends every cycle of references, so that the body is freed now and not at some later collection."""
        for response in self._responses:
            response.close()
            response.before_read = None
        self._responses.clear()
        self._act = self.intake = None

    def _hop(self) -> Fields:
        """Only another proxy like this one is told that the request is folded. A provider has no use for it."""
        return [(HOP, "1")] if PREFIX in self.target.partition("?")[0] else []

    def _post(self, fields: Fields, body: Bytes, meanwhile: Callable[[], None] | None = None) -> ProviderResponse:
        fields = [*fields, ("Content-Length", str(len(body)))]
        return self._fetch(Outbound("POST", self._origin, self.target, fields, body, meanwhile=meanwhile))

    def _pass_on(self, fields: Fields) -> ProviderResponse:
        request, body = self._request, self._request.body
        stream: Iterator[bytes] = iter(body.read, b"")
        if body.length == CHUNKED:
            fields, stream = [*fields, ("Transfer-Encoding", "chunked")], _in_chunks(stream)
        elif "content-length" in request.headers:
            fields = [*fields, ("Content-Length", str(body.length))]
        repeatable = body.done and request.method in ("GET", "HEAD", "OPTIONS")
        request.invite_body()
        return self._fetch(Outbound(request.method, self._origin, self.target, fields, b"", stream, repeatable))

    def _fetch(self, outbound: Outbound) -> ProviderResponse:
        self._responses.append(fetch(self._dialer, outbound, self._watch))
        return self._responses[-1]

    def _silence_ends(self) -> float:
        return max(self._request.written_at, self._acted_at) + self._keep_alive

    def _break_silence(self) -> None:
        if self._act and time.monotonic() >= self._silence_ends():
            self._acted_at = time.monotonic()
            self._act()

    def _watch(self, sock: socket.socket | None, event: int, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while True:
            self._break_silence()
            wake = min(deadline, self._silence_ends()) if self._act else deadline
            if self._request.channel.watch(sock, event, wake - time.monotonic()):
                return True
            if wake == deadline:
                return False


def _fields_of(like: Response | None, otherwise: Fields) -> Fields:
    return like.head.end_to_end(ABOUT_BYTES) if isinstance(like, ProviderResponse) else otherwise


def _in_chunks(pieces: Iterator[bytes]) -> Iterator[bytes]:
    yield from map(chunk, pieces)
    yield LAST_CHUNK
