"""Which ranges to recommend."""

from foldproof_kernel.fold import Span, foldable
from foldproof_kernel.spec import decreases, invariant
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


def run_end(state: State, lo: int, hi: int) -> int:
    """Where the run from `lo` ends: after the last slot of its tier that nothing higher or protected cuts off.

    Slivers of raw text between blocks thus join the blocks' range.
    """
    view = state.view
    if not 0 <= lo < hi <= len(view):
        return hi
    tier = view[lo].tier
    stop = next((i for i in range(lo, hi) if view[i].tier > tier or protected(state, view[i])), hi)
    return next((i for i in reversed(range(lo, stop)) if view[i].tier == tier), lo) + 1


def loose(state: State, slot: Slot) -> bool:
    """Raw, and protected by nothing but its position."""
    return slot.tier == 0 and not protected(state, slot)


def worthwhile(state: State, limits: Limits, lo: int, hi: int, tail: int) -> bool:
    """Foldable, and large enough to repay what stays behind it and is billed again."""
    view = state.view
    size = total(view[lo:hi])
    if size < max(limits.least, 1) or not foldable(state, limits, lo, hi):
        return False
    staying = sum(0 if loose(state, slot) else slot.tokens for slot in view[hi:tail])
    return size * PAYBACK >= staying + total(view[tail:])


def recommend(state: State, limits: Limits, escalate: bool) -> tuple[Span, ...]:
    """Runs of raw units, and of the ripe tier's blocks, in order and apart."""
    view = state.view
    ripe = ripe_tier(view, limits, escalate)
    tail = tail_start(view, limits)
    spans: tuple[Span, ...] = ()
    lo = 0
    while lo < tail:
        invariant(lambda: lo >= 0)
        decreases(lambda: tail - lo)
        wanted = view[lo].tier == 0 or view[lo].tier == ripe
        hi = run_end(state, lo, tail) if wanted else lo + 1
        if wanted and worthwhile(state, limits, lo, hi, tail):
            spans = spans + (Span(lo, hi),)
        lo = hi
    return spans
