"""What is recommended is accepted."""

from foldproof_kernel.append import append
from foldproof_kernel.fold import ACCEPTED, Ask, Span, compress, foldable
from foldproof_kernel.nudge import Pace, nudge
from foldproof_kernel.ranges import recommend
from foldproof_kernel.spec import decreases, invariant
from foldproof_kernel.state import Limits, Message, State, total
from foldproof_proof.hints import hide, requires, use
from foldproof_proof.theorems.appending import append_keeps_invariant
from foldproof_proof.theorems.batches import a_foldable_range_is_accepted, saves
from foldproof_proof.theorems.invariant import well_formed
from foldproof_proof.theorems.recommending import listed, recommended_ranges_are_worth_folding


def ask_for(state: State, span: Span, tokens: int) -> Ask:
    return Ask(state.view[span.lo].id, state.view[span.hi - 1].id, tokens)


def append_keeps_a_range_foldable(state: State, limits: Limits, span: Span, tokens: int, message: Message) -> None:
    """No new message, such as the nudge itself, makes a range less foldable or changes its name or size."""
    view = state.view
    requires(well_formed(state) and saves(state, limits, span, tokens))
    i = span.hi
    while i < len(view) - 1:
        invariant(lambda: span.hi <= i < len(view) and (view[i].tier > 0 or view[i].unit > view[span.hi].lo))
        decreases(lambda: len(view) - i)
        i = i + 1
    assert all(view[k].unit <= view[span.hi].lo < view[-1].unit for k in range(span.lo, span.hi))
    after = append(state, limits, message)
    assert saves(after, limits, span, tokens)
    assert len(after.view) > len(view) and ask_for(after, span, tokens) == ask_for(state, span, tokens)


def recommended_range_is_accepted(
    state: State, limits: Limits, escalate: bool, k: int, span: Span, tokens: int, notice: Message
) -> None:
    """`compress` accepts every recommended range with any shorter summary, also once the nudge has been appended."""
    hide(recommend, compress, append, well_formed, foldable)
    requires(well_formed(state) and listed(recommend(state, limits, escalate), k, span))
    requires(0 <= tokens < total(state.view[span.lo : span.hi]))
    use(recommended_ranges_are_worth_folding, state, limits, escalate, k, span)
    use(a_foldable_range_is_accepted, state, limits, span.lo, span.hi, tokens)
    assert compress(state, limits, (ask_for(state, span, tokens),)).reason == ACCEPTED
    nudged = append(state, limits, notice)
    use(append_keeps_invariant, state, limits, notice)
    use(append_keeps_a_range_foldable, state, limits, span, tokens, notice)
    use(a_foldable_range_is_accepted, nudged, limits, span.lo, span.hi, tokens)
    assert compress(nudged, limits, (ask_for(nudged, span, tokens),)).reason == ACCEPTED


def no_nudge_without_an_acceptable_range(state: State, limits: Limits, pace: Pace, k: int, span: Span) -> None:
    """A nudge is its list of ranges, and each of them has a summary that `compress` accepts."""
    hide(recommend, compress, well_formed, foldable)
    requires(well_formed(state) and listed(nudge(state, limits, pace, True).spans, k, span))
    use(recommended_ranges_are_worth_folding, state, limits, pace.slivers >= 2, k, span)
    use(a_foldable_range_is_accepted, state, limits, span.lo, span.hi, 0)
    assert compress(state, limits, (ask_for(state, span, 0),)).reason == ACCEPTED
