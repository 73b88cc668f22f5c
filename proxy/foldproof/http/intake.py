"""Read a model request's body into the pipeline's buffer, within the limits."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from foldproof.errors import Refusal
from foldproof.exchange import Buffer
from foldproof.http.coding import Undecodable, decoded, slices
from foldproof.http.limits import MIB, Claim
from foldproof.http.message import CHUNKED, Body

# Past this, decoding only counts, and runs again if the body fits: a bomb is refused without being held.
DECODED_AT_ONCE = 32 * MIB


class Intake(NamedTuple):
    buffer: bytearray
    size: int
    encoded: bytearray | None = None  # the body as it came, if that differs


def admit(body: Body, claim: Claim) -> None:
    """Refuse from the head alone, before the client sends the body."""
    if body.length != CHUNKED:
        claim.check(body.length)
        claim.take(body.length)


def read_body(body: Body, coding: str, claim: Claim, new_buffer: Callable[[int], Buffer]) -> Intake:
    if body.length == CHUNKED:
        raw = Buffer()
        for piece in iter(body.read, b""):
            claim.check(len(raw) + len(piece))
            claim.take(len(piece))
            raw += piece
    else:
        raw = Buffer(body.length) if coding else new_buffer(body.length)
        body.fill(raw)
        if not coding:
            return Intake(raw, body.length)
    try:
        size, pieces = _measure(raw, coding, claim) if coding else (len(raw), slices(raw))
    except Undecodable as error:
        raise Refusal(f"the request body is not valid {coding}: {error}") from None
    claim.take(size)
    buffer, at = new_buffer(size), 0
    for piece in pieces:
        buffer[at : at + len(piece)] = piece
        at += len(piece)
    return Intake(buffer, size, raw if coding else None)


def _measure(raw: bytearray, coding: str, claim: Claim) -> tuple[int, Iterable[bytes]]:
    size, kept = 0, []
    for piece in decoded(coding, slices(raw)):
        size += len(piece)
        claim.check(size)
        if size <= DECODED_AT_ONCE:
            kept.append(piece)
    return size, kept if size <= DECODED_AT_ONCE else decoded(coding, slices(raw))
