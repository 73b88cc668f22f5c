"""What the tools and notices may add to the view, and when."""

from dataclasses import dataclass

from foldproof_kernel.state import Limits

ADVISOR_SHARE = 40  # percent of the window
ADVISOR_STEPS = 8
CONFIRM_ABOVE = 8_000
LARGEST_PAGE = 8_000
SMALLEST_PAGE = 400
PAGE_SHARE = 8  # a page or a hint takes at most one part in this many of the room for the view


@dataclass(frozen=True, slots=True)
class Advice:
    waited: int  # steps since the last notice, this one included
    listed: int  # a fingerprint of the items that it named, or 0


def advisor_due(advice: Advice, allowed: bool, size: int, window: int) -> bool:
    """`allowed` means that the advisor is on and that the wire lets a notice follow the newest message."""
    return allowed and advice.waited >= ADVISOR_STEPS and size * 100 >= window * ADVISOR_SHARE


def advises(advice: Advice, allowed: bool, size: int, window: int, listed: int) -> bool:
    """`listed` is a fingerprint of the large items now in view, or 0 if there are none."""
    return advisor_due(advice, allowed, size, window) and listed != 0 and listed != advice.listed


def may_delete(tokens: int, confirmed: bool) -> bool:
    return confirmed or tokens <= CONFIRM_ABOVE


def page_size(limits: Limits, size: int) -> int:
    """The most tokens that one read may bring into a view of this size. A full view still gets a small page."""
    return min(max((limits.high - size) // 2, SMALLEST_PAGE), min(limits.high // PAGE_SHARE, LARGEST_PAGE))
