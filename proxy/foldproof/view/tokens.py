"""Token estimates. Reported usage corrects them, so they need only be in proportion."""

import math
from collections.abc import Iterable

from foldproof.view import pixels
from foldproof.wires.base import Holds, Part

PER_MESSAGE = 4
PER_CALL = 16
PER_MEDIA = 1_600  # where the size is not known: a link, a document or a sound
# Claude's rule for its newer models, which bill the most for an image: one token a patch, after shrinking to fit.
PATCH, LONGEST_SIDE, MOST_PATCHES = 28, 2_576, 4_784


def estimate(text: str) -> int:
    """A quarter of a token for an ASCII character, rising with its UTF-8 length to one for Chinese or Japanese."""
    if text.isascii():
        return (len(text) + 3) // 4
    return (3 * len(text.encode(errors="surrogatepass")) - len(text) + 7) // 8


def of_image(width: int, height: int) -> int:
    shrink = max(width, height, LONGEST_SIDE) / LONGEST_SIDE
    return PER_CALL + min(math.ceil(width / shrink / PATCH) * math.ceil(height / shrink / PATCH), MOST_PATCHES)


def of_part(part: Part) -> int:
    if part.holds is Holds.MEDIA:
        return of_image(*sides) if (sides := pixels.size(part.data)) else PER_MEDIA
    return estimate(part.text) + (1 if part.holds is Holds.TEXT else PER_CALL)


def of_parts(parts: Iterable[Part]) -> int:
    return PER_MESSAGE + sum(map(of_part, parts))


def fitting(text: str, tokens: int, start: int = 0) -> int:
    """How many characters of the text, from `start` on, fit in this many tokens. One token holds at least one."""
    count = max(min(len(text) - start, tokens * 4), 0)
    while count > 1 and (size := estimate(text[start : start + count])) > tokens:
        count = max(count * tokens // size, 1)
    return count


def brief(tokens: int) -> str:
    return f"{tokens / 1000:.1f}K" if tokens >= 1000 else str(tokens)
