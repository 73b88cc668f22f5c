"""One request to a provider, and its response."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from foldproof.http.channel import Bytes
from foldproof.http.coding import DECODERS, Undecodable, coding_of, decoded
from foldproof.http.dial import Dialer, Dropped, Link, Watch
from foldproof.http.guards import Origin
from foldproof.http.message import STATUS_LINE, UNTIL_CLOSE, Body, Fields, Head, body_length, head_bytes, read_head

# A connection that was dead before we used it says so within a round trip. A later drop may have reached the model.
STALE_SECONDS = 2.0


@dataclass(frozen=True, slots=True)
class Outbound:
    method: str
    origin: Origin
    target: str
    fields: Fields
    body: Bytes = b""
    stream: Iterable[bytes] = ()  # the body, already framed, when it is not held whole
    repeatable: bool = True
    meanwhile: Callable[[], None] | None = None  # runs after each sending; if it raises, the call is cancelled


class ProviderResponse:
    def __init__(self, dialer: Dialer, link: Link, head: Head, method: str, reusable: bool) -> None:
        self.head = head
        self.status = int(head.start[1])
        bodiless = method == "HEAD" or self.status in (204, 304)
        self.body = Body(link, 0 if bodiless else body_length(link, head, UNTIL_CLOSE))
        self.before_read: Callable[[], None] | None = None
        persistent = head.start[0] == "1" and "close" not in head.tokens("connection")
        self._reusable = reusable and persistent and self.body.length != UNTIL_CLOSE
        self._dialer = dialer
        self._link = link
        self._open = True
        self._decoded: Iterator[bytes] | None = None

    def header(self, name: str) -> str | None:
        return self.head.headers.get(name.lower())

    def read_raw(self) -> bytes:
        data = self.body.read()
        if self.body.done:
            self.close()  # before the client hears the end, so that its next request finds the connection
        return data

    def read(self) -> bytes:
        if self.before_read:
            self.before_read()
        coding = coding_of(self.header("content-encoding"))
        if not coding or not self.body.length:
            return self.read_raw()
        if coding not in DECODERS:
            raise self._link.garbled("a Content-Encoding other than gzip, deflate or zstd")
        self._decoded = self._decoded or decoded(coding, iter(self.read_raw, b""))
        try:
            return next(self._decoded, b"")
        except Undecodable as error:
            raise self._link.garbled(f"a body that is not valid {coding}: {error}") from None

    def close(self) -> None:
        if self._open:
            self._open = False
            if self._reusable and self.body.done and not self._link.unread:
                self._dialer.keep(self._link)
            else:
                self._link.sock.close()


def fetch(dialer: Dialer, request: Outbound, watch: Watch) -> ProviderResponse:
    """What cannot be repeated gets a new connection, since a kept one may turn out to be dead."""
    if request.repeatable and (link := dialer.reuse(request.origin, watch)):
        started = time.monotonic()
        link.pending, link.at = b"", 0
        try:
            return _ask(dialer, link, request)
        except Dropped:
            if link.pending or time.monotonic() - started > STALE_SECONDS:
                raise
    return _ask(dialer, dialer.open(request.origin, watch), request)


def _ask(dialer: Dialer, link: Link, request: Outbound) -> ProviderResponse:
    try:
        sent_whole = _send(link, request)
        if request.meanwhile:
            request.meanwhile()
        while (head := read_head(link, STATUS_LINE)).start[1].startswith("1"):
            pass
        return ProviderResponse(dialer, link, head, request.method, sent_whole)
    except BaseException:
        link.sock.close()
        raise


def _send(link: Link, request: Outbound) -> bool:
    """A provider may answer, say with 401 or 413, and close before it has read everything."""
    target, fields = request.target, [("Host", request.origin.authority), *request.fields]
    if link.forward:
        target, fields = request.origin.url + target, fields + link.forward.credentials
    try:
        link.send(head_bytes(f"{request.method} {target} HTTP/1.1", fields), request.body)
        for piece in request.stream:
            link.send(piece)
    except Dropped:
        return False
    return True
