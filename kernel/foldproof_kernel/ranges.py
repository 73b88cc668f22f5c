"""Which ranges to recommend."""

from foldproof_kernel.fold import Span, foldable, project
from foldproof_kernel.state import SUMMARY, Limits, Slot, State, protected, tail_start, total

# A token folded away saves a cache read on each of some thirty requests, which pays for rewriting about three.
PAYBACK = 3
ESCALATED_BLOCKS = 2


def summaries(view: tuple[Slot, ...], tier: int) -> int:
    return sum(1 if slot.tier == tier and slot.form == SUMMARY else 0 for slot in view)


def ripe_tier(view: tuple[Slot, ...], limits: Limits, escalate: bool) -> int:
    """The tier whose blocks should now be folded again, or 0."""
    if summaries(view, 2) >= limits.tier3_blocks:
        return 2
    mass = sum(slot.tokens if slot.tier == 1 else 0 for slot in view)
    if summaries(view, 1) >= limits.tier2_blocks or mass > limits.tier2_tokens:
        return 1
    if escalate and summaries(view, 1) >= ESCALATED_BLOCKS:
        return 1
    return 2 if escalate and summaries(view, 2) >= ESCALATED_BLOCKS else 0


def run_end(view: tuple[Slot, ...], lo: int, hi: int) -> int:
    """Where the run from `lo` ends: after the last slot of its tier that no higher tier cuts off.

    Slivers of raw text between blocks thus join the blocks' range.
    """
    if not 0 <= lo < hi <= len(view):
        return hi
    tier = view[lo].tier
    stop = next((i for i in range(lo, hi) if view[i].tier > tier), hi)
    return next((i for i in reversed(range(lo, stop)) if view[i].tier == tier), lo) + 1


def loose(state: State, view: tuple[Slot, ...]) -> int:
    """Raw tokens that only their position protects."""
    return sum(slot.tokens if slot.tier == 0 and not protected(state, slot) else 0 for slot in view)


def worthwhile(state: State, limits: Limits, lo: int, hi: int) -> bool:
    """Foldable, and large enough to repay what stays behind it and is billed again."""
    if not foldable(state, limits, lo, hi):
        return False
    view = state.view
    size = total(view[lo:hi])
    rewritten = total(view[hi:]) - loose(state, view[hi : max(hi, tail_start(view, limits))])
    return size >= max(limits.least, 1) and size * PAYBACK >= rewritten


def recommend(state: State, limits: Limits, escalate: bool) -> tuple[Span, ...]:
    """Runs of raw units, and of the ripe tier's blocks, in order and apart."""
    view = state.view
    ripe = ripe_tier(view, limits, escalate)
    spans: tuple[Span, ...] = ()
    piece = project(state, limits, 0, len(view))
    while piece.lo < piece.hi:
        lo = piece.lo
        wanted = view[lo].tier == 0 or view[lo].tier == ripe
        hi = run_end(view, lo, piece.hi) if wanted else lo + 1
        if wanted and worthwhile(state, limits, lo, hi):
            spans = spans + (Span(lo, hi),)
        piece = project(state, limits, hi, len(view))
    return spans
