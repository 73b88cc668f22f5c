"""Server-sent events: cutting a byte stream into them, and writing them."""

import json
from codecs import BOM_UTF8

from foldproof.jsonio import Json, dump

COMMENT = b": keep-alive\n\n"


class Splitter:
    """Gives whole events, each ending in its blank line, with every line break made a line feed."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._after_return = False

    def feed(self, data: bytes) -> list[bytes]:
        if not data:
            return []
        halved = self._after_return and data.startswith(b"\n")
        self._after_return = data.endswith(b"\r")
        if halved:
            data = data[1:]
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        searched = max(len(self._buffer) - 1, 0)
        self._buffer += data
        end = self._buffer.rfind(b"\n\n", searched)
        if end < 0:
            return []
        whole = bytes(self._buffer[:end]).removeprefix(BOM_UTF8)
        del self._buffer[: end + 2]
        return [lines + b"\n\n" for block in whole.split(b"\n\n") if (lines := block.strip(b"\n"))]


def data_of(event: bytes) -> bytes:
    return b"\n".join([line[5:] for line in event.split(b"\n") if line.startswith(b"data:")]).strip()


def payload_of(event: bytes) -> Json:
    return dict(json.loads(data_of(event).decode(errors="replace") or "{}"))


def unnamed(payload: Json) -> bytes:
    return b"data: " + dump(payload) + b"\n\n"


def named(payload: Json) -> bytes:
    """An event named after its type. A line break in that type stays inside the name."""
    return b"event: " + dump(payload["type"])[1:-1] + b"\n" + unnamed(payload)
