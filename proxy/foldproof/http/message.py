"""The heads and the framing of HTTP/1.1 messages, in both directions."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass

from foldproof.exchange import Buffer
from foldproof.http.channel import PIECE, Channel
from foldproof.http.limits import HEAD_BYTES

Fields = list[tuple[str, str]]
CHUNKED, UNTIL_CLOSE = -1, -2
LAST_CHUNK = b"0\r\n\r\n"
HOP_BY_HOP = frozenset(
    ("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection")
) | frozenset(("te", "trailer", "transfer-encoding", "upgrade"))
# These describe the bytes of a body, so they go when it is replaced.
ABOUT_BYTES = frozenset(("content-length", "content-encoding", "content-md5", "content-digest", "digest", "etag"))

_TOKEN = r"[-!#$%&'*+.^_`|~0-9A-Za-z]+"
REQUEST_LINE = re.compile(rf"({_TOKEN}) ([!-~\x80-\xff]+) HTTP/1\.([01])")
STATUS_LINE = re.compile(r"HTTP/1\.([01]) ([1-9][0-9][0-9])(?: [^\r\n]*)?")
_FIELD = re.compile(rf"\r\n({_TOKEN}):([^\r\n\0]*)")
_FIELDS = re.compile(rf"(?:\r\n{_TOKEN}:[^\r\n\0]*+)*+")
_LENGTH = re.compile(r"[0-9]{1,18}")
_CHUNK_SIZE = re.compile(rb"([0-9A-Fa-f]{1,15})[ \t]*(?:;[^\r\n]*)?")


@dataclass(frozen=True, slots=True)
class Head:
    start: tuple[str, ...]  # the groups of REQUEST_LINE or STATUS_LINE
    fields: Fields
    headers: dict[str, str]  # by lower-case name, repeats joined

    def tokens(self, name: str) -> list[str]:
        return self.headers.get(name, "").lower().replace(",", " ").split()

    def end_to_end(self, without: Container[str] = ()) -> Fields:
        named = self.tokens("connection")
        return [
            (name, value)
            for name, value in self.fields
            if (key := name.lower()) not in HOP_BY_HOP and key not in without and key not in named
        ]


def read_head(channel: Channel, start_line: re.Pattern[str]) -> Head:
    raw = channel.until(b"\r\n\r\n", HEAD_BYTES)
    if raw is None:
        raise channel.garbled(f"more than {HEAD_BYTES:,} bytes of headers", 431)
    text = raw.decode("latin-1").lstrip("\r\n")
    start = start_line.match(text)
    if not start or not _FIELDS.fullmatch(text, start.end()):
        raise channel.garbled("a head that is not HTTP/1.1")
    fields = [(name, value.strip(" \t")) for name, value in _FIELD.findall(text, start.end())]
    headers: dict[str, str] = {}
    for name, value in fields:
        key = name.lower()
        headers[key] = f"{headers[key]}, {value}" if key in headers else value
    return Head(start.groups(), fields, headers)


def head_bytes(start: str, fields: Iterable[tuple[str, str]]) -> bytes:
    return "\r\n".join([start, *map(": ".join, fields), "\r\n"]).encode("latin-1")


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data) if data else b""


def body_length(channel: Channel, head: Head, otherwise: int) -> int:
    length = head.headers.get("content-length")
    if "transfer-encoding" in head.headers:
        if length is not None or head.tokens("transfer-encoding") != ["chunked"]:
            raise channel.garbled("a Transfer-Encoding other than chunked, or one beside a Content-Length")
        return CHUNKED
    if length is None:
        return otherwise
    if not _LENGTH.fullmatch(length):
        raise channel.garbled("a Content-Length that is not one number")
    return int(length)


class Body:
    """Reads one message's body and no further."""

    def __init__(self, channel: Channel, length: int) -> None:
        self.length = length
        self.done = length == 0
        self._channel = channel
        self._left = max(length, 0)  # of the body, or of the current chunk
        self._after_chunk = False

    def fill(self, buffer: Buffer) -> None:
        """Read all of a body of known length."""
        with memoryview(buffer) as whole, whole[: self.length] as view:
            self._channel.fill(view, buffer.filled)
        self.done = True

    def read(self) -> bytes:
        """Whatever has arrived, as soon as there is any; empty at the end."""
        if self.done:
            return b""
        if self.length == CHUNKED:
            return self._chunks()
        if self.length == UNTIL_CLOSE:
            self.done = not (self._channel.unread or self._channel.receive())
            return self._channel.take(PIECE)
        data = self._piece()
        self.done = not self._left
        return data

    def _piece(self) -> bytes:
        if not (self._channel.unread or self._channel.receive()):
            raise self._channel.lost("the connection was closed before the end of the body")
        data = self._channel.take(self._left)
        self._left -= len(data)
        return data

    def _chunks(self) -> bytes:
        pieces: list[bytes] = []
        while not self.done and (not pieces or self._next_is_here()):
            if not self._left:
                self._open_chunk()
            if self._left and (not pieces or self._channel.unread):
                pieces.append(self._piece())
        return b"".join(pieces)

    def _next_is_here(self) -> bool:
        """Whether the next chunk can be opened without waiting, which would hold back those already read."""
        channel = self._channel
        return not self._left and channel.pending.find(b"\r\n", channel.at + 2, len(channel.pending) - 2) >= 0

    def _open_chunk(self) -> None:
        channel = self._channel
        if self._after_chunk and channel.until(b"\r\n", 0) is None:
            raise channel.garbled("a chunk longer than its stated size")
        size = _CHUNK_SIZE.fullmatch(channel.until(b"\r\n", HEAD_BYTES) or b"")
        if not size:
            raise channel.garbled("a malformed chunk size")
        self._left, self._after_chunk = int(size[1], 16), True
        if not self._left:
            room = HEAD_BYTES
            while (trailer := channel.until(b"\r\n", room)) != b"":
                if trailer is None:
                    raise channel.garbled("trailers without an end")
                room -= len(trailer)
            self.done = True
