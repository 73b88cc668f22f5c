"""One request from a client, and the response that it is given."""

import time
from http import HTTPStatus

from foldproof.http.channel import ClientChannel
from foldproof.http.message import (
    CHUNKED,
    LAST_CHUNK,
    REQUEST_LINE,
    Body,
    Fields,
    body_length,
    chunk,
    head_bytes,
    read_head,
)

PHRASES = {status.value: status.phrase for status in HTTPStatus}
JSON = [("Content-Type", "application/json")]


def status_line(status: int) -> str:
    return f"HTTP/1.1 {status} {PHRASES.get(status, 'Status')}"


class Request:
    def __init__(self, channel: ClientChannel) -> None:
        self.channel = channel
        self.head = read_head(channel, REQUEST_LINE)
        self.method, self.path, minor = self.head.start
        self.headers = self.head.headers
        self.body = Body(channel, body_length(channel, self.head, 0))
        self.begun = False
        self.ended = False
        self.persistent = minor == "1" and "close" not in self.head.tokens("connection")
        self.written_at = time.monotonic()
        self._modern = minor == "1"
        self._chunking = False
        self._unsent = b""

    def invite_body(self) -> None:
        if self._modern and not self.body.done and "100-continue" in self.head.tokens("expect"):
            self.channel.send(head_bytes(status_line(100), ()))

    def begin(self, status: int, fields: Fields, length: int | None) -> None:
        """The head goes out with the first write. With no `length`, `fields` say all there is to say of it."""
        self.begun = True
        self.persistent &= self.body.done
        if length is not None and length >= 0:
            fields = [*fields, ("Content-Length", str(length))]
        elif length is not None and self._modern:
            fields, self._chunking = [*fields, ("Transfer-Encoding", "chunked")], True
        if not self.persistent:
            fields = [*fields, ("Connection", "close")]
        self._unsent = head_bytes(status_line(status), fields)

    def begin_stream(self, status: int, fields: Fields) -> None:
        self.begin(status, fields, CHUNKED)

    def write(self, data: bytes, last: bool) -> None:
        if self._chunking:
            data = chunk(data) + LAST_CHUNK if last else chunk(data)
        if self._unsent or data:
            head, self._unsent = self._unsent, b""
            self.channel.send(head, b"" if self.method == "HEAD" else data)
            self.written_at = time.monotonic()
        self.ended = last

    def respond(self, status: int, fields: Fields, body: bytes) -> None:
        self.begin(status, fields, len(body))
        self.write(body, last=True)
