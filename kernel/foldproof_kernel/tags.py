"""Takes echoed ref tags and faked receipts out of the model's prose, one code point at a time.

A tag is OPEN, `m` or `b`, a digit, more code points that are neither a bracket, a line break nor REPLACEMENT, and
CLOSE, within LONGEST code points in all. It becomes REPLACEMENT, because deleting it could join a new tag together.
"""

from dataclasses import dataclass

from foldproof_kernel.spec import decreases, invariant

OPEN = 0x27E6  # ⟦
CLOSE = 0x27E7  # ⟧
REPLACEMENT = 0xB7  # ·
LONGEST = 96


@dataclass(frozen=True, slots=True)
class Filtered:
    """`out` is final. `held` may yet become a tag; at the end of the text it is passed on as it is."""

    out: tuple[int, ...]
    held: tuple[int, ...]


def continues(count: int, point: int) -> bool:
    """Whether a code point can follow the first `count` of a tag without ending it."""
    if count == 1:
        return point == 0x6D or point == 0x62
    if count == 2:
        return 0x30 <= point <= 0x39
    return count < LONGEST - 1 and point != OPEN and point != CLOSE and point != REPLACEMENT and point != 0x0A


def step(held: tuple[int, ...], point: int) -> Filtered:
    if point == OPEN:
        return Filtered(held, (point,))
    if point == CLOSE and len(held) > 2:
        return Filtered((REPLACEMENT,), ())
    if len(held) > 0 and continues(len(held), point):
        return Filtered((), held + (point,))
    return Filtered(held + (point,), ())


def feed(held: tuple[int, ...], chunk: tuple[int, ...]) -> Filtered:
    current = Filtered((), held)
    i = 0
    while i < len(chunk):
        invariant(lambda: 0 <= i <= len(chunk))
        decreases(lambda: len(chunk) - i)
        moved = step(current.held, chunk[i])
        current = Filtered(current.out + moved.out, moved.held)
        i = i + 1
    return current
