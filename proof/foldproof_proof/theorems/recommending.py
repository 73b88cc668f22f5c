"""The ranges that a nudge or a status report lists."""

from foldproof_kernel.fold import Span, foldable
from foldproof_kernel.ranges import recommend, ripe_tier, run_end, worthwhile
from foldproof_kernel.state import SUMMARY, Limits, Slot, State, protected, tail_start, total
from foldproof_proof.hints import during, hide, requires
from foldproof_proof.theorems.invariant import well_formed


def listed(spans: tuple[Span, ...], k: int, span: Span) -> bool:
    return 0 <= k < len(spans) and spans[k] == span


def is_run(view: tuple[Slot, ...], span: Span, ripe: int) -> bool:
    """Raw slots alone, or from one block of the ripe tier to another with nothing higher between them."""
    if not 0 <= span.lo < span.hi <= len(view):
        return False
    tier = view[span.lo].tier
    ends = (tier == 0 or tier == ripe) and view[span.hi - 1].tier == tier
    return ends and all(view[i].tier <= tier for i in range(span.lo, span.hi))


def repays(state: State, limits: Limits, span: Span) -> bool:
    """The range is no sliver, and is at least a third of what must be billed again behind it.

    That is the tail, the blocks and the protected units. Other raw text is about to be folded itself.
    """
    view = state.view
    tail = tail_start(view, limits)
    size = total(view[span.lo : span.hi])
    lasting = sum(0 if slot.tier == 0 and not protected(state, slot) else slot.tokens for slot in view[span.hi : tail])
    return size > 0 and size >= limits.least and 3 * size >= lasting + total(view[tail:])


def worth_folding(state: State, limits: Limits, span: Span, ripe: int) -> bool:
    return is_run(state.view, span, ripe) and foldable(state, limits, span.lo, span.hi) and repays(state, limits, span)


def tiers_ripen_as_designed(view: tuple[Slot, ...], limits: Limits, escalate: bool) -> None:
    """Tier 2 ripens by its count of summaries, before tier 1 by count or mass; once escalated, two are enough."""
    first = sum(1 for slot in view if slot.tier == 1 and slot.form == SUMMARY)
    second = sum(1 for slot in view if slot.tier == 2 and slot.form == SUMMARY)
    mass = sum(slot.tokens for slot in view if slot.tier == 1)
    ripe = ripe_tier(view, limits, escalate)
    if second >= limits.tier3_blocks:
        assert ripe == 2
    elif first >= limits.tier2_blocks or mass > limits.tier2_tokens or (escalate and first >= 2):
        assert ripe == 1
    else:
        assert ripe == (2 if escalate and second >= 2 else 0)


def worthwhile_means_foldable_and_repaying(state: State, limits: Limits, span: Span) -> None:
    """A range is worthwhile just when it is foldable, is no sliver, and repays what must be billed again."""
    requires(0 <= span.lo < span.hi < len(state.view))
    expected = foldable(state, limits, span.lo, span.hi) and repays(state, limits, span)
    assert worthwhile(state, limits, span.lo, span.hi, tail_start(state.view, limits)) == expected


def run_is_as_long_as_it_can_be(state: State, lo: int, hi: int, k: int) -> None:
    """A run ends with a slot of its own tier, and holds each such slot that nothing higher or protected cuts off."""
    view = state.view
    requires(0 <= lo <= k < hi <= len(view))
    tier = view[lo].tier
    end = run_end(state, lo, hi)
    assert lo < end <= hi and view[end - 1].tier == tier
    reached = all(view[i].tier <= tier and not protected(state, view[i]) for i in range(lo, k + 1))
    assert view[k].tier != tier or (k < end) == (reached or k == lo)


def recommended_ranges_are_worth_folding(state: State, limits: Limits, escalate: bool, k: int, span: Span) -> None:
    """A recommended range is foldable, is raw text or a run of the ripe tier, and repays the tail that it rewrites."""
    hide(ripe_tier)
    ripe = ripe_tier(state.view, limits, escalate)
    during(recommend, lambda spans: not listed(spans, k, span) or worth_folding(state, limits, span, ripe))
    requires(listed(recommend(state, limits, escalate), k, span))
    assert worth_folding(state, limits, span, ripe)


def recommended_ranges_are_apart(state: State, limits: Limits, escalate: bool, first: int, second: int) -> None:
    """Recommended ranges are in order, and no two overlap."""
    hide(ripe_tier, foldable)
    requires(0 <= first < second)
    during(recommend, lambda spans, lo: first >= len(spans) or spans[first].lo < spans[first].hi <= lo)
    during(recommend, lambda spans: second >= len(spans) or spans[first].hi <= spans[second].lo)
    spans = recommend(state, limits, escalate)
    requires(second < len(spans))
    assert spans[first].lo < spans[first].hi <= spans[second].lo


def holder(spans: tuple[Span, ...], span: Span) -> int:
    return next((i for i in range(len(spans)) if spans[i].lo <= span.lo and span.hi <= spans[i].hi), len(spans))


def worthwhile_range_is_recommended(state: State, limits: Limits, escalate: bool, span: Span) -> None:
    """Every range that is worth folding lies within a recommended one."""
    hide(ripe_tier)
    view = state.view
    requires(well_formed(state) and worth_folding(state, limits, span, ripe_tier(view, limits, escalate)))
    assert span.hi <= tail_start(view, limits)
    during(recommend, lambda lo, tail: lo >= tail or view[lo].opens or protected(state, view[lo]))
    during(recommend, lambda spans, lo: lo <= span.lo or holder(spans, span) < len(spans))
    spans = recommend(state, limits, escalate)
    assert holder(spans, span) < len(spans)
