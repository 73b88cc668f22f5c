"""Splits a request into its fields and messages, parsing only what differs from a body seen before."""

import json
from array import array
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

from foldproof.jsonio import Json
from foldproof.request import identity
from foldproof.request.scan import Scanner
from foldproof.wires.base import Holds, Role, Wire

KEPT_PARSED = 32
SIDE_MESSAGES = 4
AFTER_VALUE = (b",", b"}", b" ", b"\n", b"\r")


class NoHistory(ValueError):
    """Valid so far, but without a list of messages."""


class Body:
    """A request's bytes, with what is known of each message: where it ends, who it is, and its cache markers."""

    def __init__(self, wire: Wire, buffer: bytearray, size: int) -> None:
        self.wire, self.buffer, self.size = wire, buffer, size
        self.raw: dict[str, bytes] = {}  # every top-level field in order, the history as an empty placeholder
        self.fields: dict[str, Any] = {}
        self.start = 0
        self.ends = array("q", [0])  # message i, with the comma before it, is ends[i] to ends[i + 1] after `start`
        self.prints, self.vouchers, self.keys = array("q"), array("q"), array("q")
        self.markers: dict[int, list[Json]] = {}
        self.opening_print = 0
        self._parsed: dict[int, Json] = {}

    def __len__(self) -> int:
        return len(self.prints)

    def message(self, position: int) -> Json:
        """Without its cache markers."""
        if position in self._parsed:
            return self._parsed[position]
        text = str(self._bytes(position, position + 1), "utf-8", "surrogatepass")
        return self.wire.unmark(json.loads(text.lstrip(", \t\r\n")))[0]

    def split(self, earlier: Sequence["Body"], same: Mapping["Body", int]) -> None:
        """Raises ValueError on malformed JSON.

        The arguments only save work: `earlier` bodies, and how many of their leading bytes are known to be the `same`.
        """
        scanner = Scanner(self.buffer, self.size)
        scanner.expect(b"{")
        while not self.raw or scanner.take(b","):
            if (name := scanner.key()) in self.raw:
                raise ValueError(f"a repeated key before byte {scanner.at}")
            if name == self.wire.history_key and scanner.take(b"["):
                self.raw[name] = b""
                self._split_history(scanner, earlier, same)
            else:
                self._read_field(scanner, name, earlier)
        scanner.expect(b"}")
        scanner.skip_space()
        if scanner.at < self.size:
            raise ValueError(f"extra data at byte {scanner.at}")
        if not len(self):
            raise NoHistory(f"no list of messages under `{self.wire.history_key}`")

    def continues(self, other: "Body") -> bool:
        """This holds all of `other`, or all but a side question at its end, so `other` is of no more use."""
        at = len(other) - 1 - (SIDE_MESSAGES if len(other) > 2 * SIDE_MESSAGES else 0)
        return self.wire is other.wire and at < len(self) and self.keys[at] == other.keys[at]

    def _bytes(self, lo: int, hi: int) -> memoryview:
        return memoryview(self.buffer)[self.start + self.ends[lo] : self.start + self.ends[hi]]

    def _read_field(self, scanner: Scanner, name: str, earlier: Sequence["Body"]) -> None:
        scanner.skip_space()
        for body in earlier:
            # The byte after it is checked too, since a number could be the start of a longer one.
            if (raw := body.raw.get(name)) and scanner.sees(raw) and scanner.sees(AFTER_VALUE, len(raw)):
                self.raw[name], self.fields[name] = raw, body.fields[name]
                scanner.at += len(raw)
                return
        self.fields[name], read = scanner.value()
        self.raw[name] = bytes(read)

    def _split_history(self, scanner: Scanner, earlier: Sequence["Body"], same: Mapping["Body", int]) -> None:
        self.start = scanner.at
        like = _likest(scanner, earlier)
        if like is not None and like in same and (known := bisect_right(like.ends, same[like] - self.start) - 1) > 0:
            self._copy(like, known)
            scanner.at = self.start + self.ends[-1]
        while True:
            if like is not None and (stop := like._match(scanner, len(self))) > len(self):
                self._copy(like, stop)
                scanner.at = self.start + self.ends[-1]
            if scanner.take(b"]"):
                return
            if len(self):
                scanner.expect(b",")
            self._sign(scanner.value()[0])
            self.ends.append(scanner.at - self.start)

    def _match(self, scanner: Scanner, lo: int) -> int:
        """How far this body's messages from `lo` on stand at the cursor. Each byte is compared about once."""
        if lo >= len(self) or not scanner.sees(self._bytes(lo, lo + 1)):
            return lo
        good, most = lo + 1, len(self)
        while good < most:
            middle = (good + most + 1) // 2
            if scanner.sees(self._bytes(good, middle), self.ends[good] - self.ends[lo]):
                good = middle
            else:
                most = middle - 1
        return good

    def _copy(self, like: "Body", hi: int) -> None:
        lo = len(self)
        shift, ends = self.ends[-1] - like.ends[lo], like.ends[lo + 1 : hi + 1]
        self.ends.extend([end + shift for end in ends] if shift else ends)
        self.prints += like.prints[lo:hi]
        self.vouchers += like.vouchers[lo:hi]
        self.markers.update((at, markers) for at, markers in like.markers.items() if lo <= at < hi)
        if lo == 0:
            self.opening_print = like.opening_print
        # After a changed message the keys differ until the next voucher.
        while 0 < len(self.keys) < hi and self.keys[-1] != like.keys[len(self.keys) - 1]:
            self._add_key()
        self.keys += like.keys[len(self.keys) : hi]

    def _sign(self, marked: object) -> None:
        if not isinstance(marked, dict):
            raise ValueError(f"message {len(self)} is not an object")
        wire, position = self.wire, len(self)
        message, markers = wire.unmark(marked)
        print_ = identity.fingerprint(wire.canonical(message))
        if position == 0:
            self.opening_print = print_
            # A system prompt kept in the history rotates like any other, so it is no part of the identity.
            print_ = identity.digest(b"%s %d" % (wire.name.encode(), wire.role(message) is not Role.SYSTEM and print_))
        ids = [part.id for part in wire.parts(message) if part.holds in (Holds.CALL, Holds.RESULT)]
        self.prints.append(print_)
        self.vouchers.append(identity.voucher(ids))
        self._add_key()
        if markers:
            self.markers[position] = markers
        if len(self._parsed) < KEPT_PARSED:
            self._parsed[position] = message

    def _add_key(self) -> None:
        at = len(self.keys)
        self.keys.append(identity.key(at, self.keys[-1] if at else 0, self.prints[at], self.vouchers[at]))


def _likest(scanner: Scanner, earlier: Sequence[Body]) -> Body | None:
    """The body whose messages stand furthest into the history at the cursor, judged by a few samples."""
    best, reach = next(iter(earlier), None), 0
    for body in earlier:
        at = max(len(body) - 3, 0)  # the newest messages lose their markers
        while body.ends[at + 1] > reach:
            if scanner.sees(body._bytes(at, at + 1), body.ends[at]):
                best, reach = body, body.ends[at + 1]
            elif at == 0:
                break
            at //= 2
    return best
