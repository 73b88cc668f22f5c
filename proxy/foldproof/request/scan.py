"""Reads JSON values out of a byte buffer, one at a time, without decoding the rest of it."""

import json
import re
from typing import Any, NoReturn

from foldproof.errors import Refusal

MAX_DEPTH = 256
WINDOW = 1 << 15
_SPACE = re.compile(rb"[ \t\r\n]*")
_PLAIN_KEY = re.compile(rb'"([A-Za-z_]++)":')


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_decoder = json.JSONDecoder(parse_constant=_no_constant)


def too_deep() -> Refusal:
    return Refusal(f"the request nests JSON more than {MAX_DEPTH} levels deep")


def check_depth(value: object) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for node in level
            if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
        ]
        if not level:
            return
    raise too_deep()


class Scanner:
    """A cursor over the first `size` bytes of a buffer. Malformed JSON raises ValueError."""

    def __init__(self, buffer: bytearray, size: int) -> None:
        self.buffer, self.size, self.at = buffer, size, 0
        self._text, self._base = "", 0

    def skip_space(self) -> None:
        space = _SPACE.match(self.buffer, self.at, self.size)
        self.at = space.end() if space else self.at

    def take(self, token: bytes) -> bool:
        self.skip_space()
        found = self.buffer.startswith(token, self.at, self.size)
        self.at += found
        return found

    def expect(self, token: bytes) -> None:
        if not self.take(token):
            raise ValueError(f"expected {token.decode()} at byte {self.at}")

    def sees(self, data: bytes | memoryview | tuple[bytes, ...], ahead: int = 0) -> bool:
        return self.buffer.startswith(data, self.at + ahead, self.size)

    def key(self) -> str:
        """An object's next key, and its colon."""
        if plain := _PLAIN_KEY.match(self.buffer, self.at, self.size):
            self.at = plain.end()
            return plain[1].decode()
        name, _ = self.value()
        if not isinstance(name, str):
            raise ValueError(f"expected a key before byte {self.at}")
        self.expect(b":")
        return name

    def value(self) -> tuple[Any, bytearray]:
        """The next value, and its bytes."""
        self.skip_space()
        try:
            value, length = self._measure()
        except RecursionError:
            raise too_deep() from None
        raw = self.buffer[self.at : self.at + length]
        self.at += length
        if raw.count(b"[") + raw.count(b"{") >= MAX_DEPTH:
            check_depth(value)
        return value if raw.isascii() else _decoder.decode(raw.decode(errors="surrogatepass")), raw

    def _measure(self) -> tuple[Any, int]:
        # Read as Latin-1, a character is a byte, so the decoder's offsets are byte offsets.
        window = WINDOW
        while True:
            start, end = self.at - self._base, self._base + len(self._text)
            try:
                value, stop = _decoder.raw_decode(self._text, start)
            except json.JSONDecodeError:
                if end == self.size:
                    raise
            else:
                # A number at the window's edge may go on beyond it.
                if end == self.size or stop + 2 < len(self._text):
                    return value, stop - start
            window = max(window, 4 * (end - self.at))
            self._base = self.at
            self._text = str(memoryview(self.buffer)[self.at : min(self.at + window, self.size)], "latin-1")
