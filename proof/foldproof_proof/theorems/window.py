"""What the valve achieves: the view fits the window whatever the model does."""

from foldproof_kernel.fold import ACCEPTED, Span, first_piece, fold, foldable
from foldproof_kernel.rewrite import rewrite, spend
from foldproof_kernel.spec import decreases, invariant
from foldproof_kernel.state import (
    STUB,
    Limits,
    State,
    protected,
    seam,
    tail_start,
    total,
)
from foldproof_kernel.valve import clip, drain, enough, stub_piece, valve
from foldproof_proof.hints import at_calls, during, hide, requires, use
from foldproof_proof.theorems.folding import (
    a_fold_keeps_the_tail,
    a_piece_of_whole_units_is_foldable,
    boundary,
    fold_keeps_invariant,
    the_first_piece_is_maximal,
    the_tail_is_the_shortest_that_suffices,
)
from foldproof_proof.theorems.invariant import sizes_are_not_negative, well_formed
from foldproof_proof.theorems.relieving import the_valve_takes_no_more_than_it_needs
from foldproof_proof.theorems.rewriting import spending_never_grows_the_view


def sensible(limits: Limits) -> bool:
    return limits.stub >= 0 and limits.receipt >= 0 and limits.low <= limits.high


def resumable(state: State, limits: Limits, at: int) -> bool:
    """The valve is at the start, or at the end of a piece: a protected unit, or the tail."""
    view = state.view
    return boundary(view, at) and (at in (0, len(view)) or at >= tail_start(view, limits) or protected(state, view[at]))


def a_step_reaches_the_low_mark_or_leaves_a_stub(state: State, limits: Limits, at: int) -> None:
    """Unless a step of the valve reaches the low mark, its whole piece is left no larger than a stub."""
    hide(well_formed, enough)
    requires(well_formed(state) and limits.stub >= 0 and total(state.view) > limits.low and boundary(state.view, at))
    view = state.view
    piece = first_piece(state, limits, Span(at, len(view)))
    requires(piece.lo < piece.hi)
    need = total(view) - limits.low + limits.stub
    end = enough(view, piece, need)
    use(a_piece_of_whole_units_is_foldable, state, limits, Span(at, len(view)))
    use(the_valve_takes_no_more_than_it_needs, view, piece, need, 0)
    use(part_of_a_foldable_range_is_foldable, state, limits, piece.lo, end, piece.hi)
    assert foldable(state, limits, piece.lo, piece.hi) and foldable(state, limits, piece.lo, end)
    outcome = fold(state, limits, piece.lo, end, limits.stub, STUB)
    assert end == piece.hi or total(outcome.state.view) <= limits.low
    assert outcome.reason == ACCEPTED or total(view[piece.lo : piece.hi]) <= limits.stub


def part_of_a_foldable_range_is_foldable(state: State, limits: Limits, lo: int, end: int, hi: int) -> None:
    """The first units of a foldable range are foldable."""
    requires(well_formed(state) and foldable(state, limits, lo, hi) and lo < end <= hi and state.view[end].opens)
    assert foldable(state, limits, lo, end)


def kept(state: State, limits: Limits, lo: int, hi: int) -> int:
    """The tokens of the protected units among these slots, with one stub after each unit."""
    return sum(
        slot.tokens + (limits.stub if slot.opens else 0) if protected(state, slot) else 0 for slot in state.view[lo:hi]
    )


def least_size(state: State, limits: Limits) -> int:
    """The tail, the protected units before it, and one stub before, between and after those."""
    start = tail_start(state.view, limits)
    return limits.stub + kept(state, limits, 0, start) + total(state.view[start:])


def outlook(state: State, limits: Limits, at: int) -> int:
    """The most that the valve will leave, once it has come this far."""
    view = state.view
    start = tail_start(view, limits)
    if at >= start or at < 0:
        return total(view)
    return (limits.stub if at == 0 else total(view[:at])) + kept(state, limits, at, start) + total(view[start:])


def a_protected_run_is_kept_whole(state: State, limits: Limits, lo: int, hi: int) -> None:
    """A run of protected units counts in full, and with a stub at least."""
    view = state.view
    requires(0 <= lo < hi <= len(view) and view[lo].opens and limits.stub >= 0)
    requires(all(protected(state, view[i]) for i in range(lo, hi)))
    end = lo + 1
    while end < hi:
        invariant(lambda: lo < end <= hi and kept(state, limits, lo, end) >= total(view[lo:end]) + limits.stub)
        decreases(lambda: hi - end)
        end = end + 1
    assert kept(state, limits, lo, hi) >= total(view[lo:hi]) + limits.stub


def an_unprotected_run_counts_for_nothing(state: State, limits: Limits, lo: int, hi: int) -> None:
    """Slots that are not protected add nothing to what is kept."""
    requires(0 <= lo <= hi <= len(state.view) and all(not protected(state, state.view[i]) for i in range(lo, hi)))
    end = lo
    while end < hi:
        invariant(lambda: lo <= end <= hi and kept(state, limits, lo, end) == 0)
        decreases(lambda: hi - end)
        end = end + 1
    assert kept(state, limits, lo, hi) == 0


def clear(state: State, limits: Limits, lo: int, hi: int) -> bool:
    """These slots lie before the tail, and none is protected."""
    view = state.view
    placed = 0 <= lo < hi <= min(tail_start(view, limits), len(view))
    return placed and all(not protected(state, view[i]) for i in range(lo, hi))


def exhausted(state: State, limits: Limits, lo: int, hi: int) -> bool:
    """A stub for this range would be refused, or would save nothing."""
    return not foldable(state, limits, lo, hi) or total(state.view[lo:hi]) <= limits.stub


def small(state: State, limits: Limits, at: int, lo: int, hi: int) -> bool:
    """If these slots are clear and the valve has come past the first, they are no larger than a stub."""
    return not (lo < at and clear(state, limits, lo, hi)) or total(state.view[lo:hi]) <= limits.stub


def _one_step(state: State, limits: Limits, at: int) -> None:
    """What the proofs about a step of the valve share."""
    view = state.view
    piece = first_piece(state, limits, Span(at, len(view)))
    end = enough(view, piece, total(view) - limits.low + limits.stub)
    use(the_tail_is_the_shortest_that_suffices, view, limits, 0)
    use(the_first_piece_is_maximal, state, limits, Span(at, len(view)))
    use(a_step_reaches_the_low_mark_or_leaves_a_stub, state, limits, at)
    use(a_fold_keeps_the_tail, state, limits, piece.lo, end, limits.stub, STUB)


def a_step_ends_where_the_next_can_start(state: State, limits: Limits, at: int) -> None:
    """Unless it reaches the low mark, a step of the valve ends at a protected unit or at the tail."""
    hide(well_formed, enough, first_piece, tail_start)
    requires(well_formed(state) and sensible(limits) and total(state.view) > limits.low and boundary(state.view, at))
    _one_step(state, limits, at)
    after = stub_piece(state, limits, at)
    assert total(after.state.view) <= limits.low or resumable(after.state, limits, after.at)


def a_step_never_worsens_the_outlook(state: State, limits: Limits, at: int) -> None:
    """A step of the valve reaches the low mark, or leaves no more than was allowed for."""
    hide(well_formed, enough, first_piece, tail_start)
    requires(well_formed(state) and sensible(limits) and total(state.view) > limits.low)
    requires(resumable(state, limits, at))
    _one_step(state, limits, at)
    piece = first_piece(state, limits, Span(at, len(state.view)))
    use(a_protected_run_is_kept_whole, state, limits, at, piece.lo)
    use(an_unprotected_run_counts_for_nothing, state, limits, piece.lo, piece.hi)
    after = stub_piece(state, limits, at)
    assert total(after.state.view) <= limits.low or outlook(after.state, limits, after.at) <= outlook(state, limits, at)


def a_step_leaves_only_small_runs(state: State, limits: Limits, at: int, lo: int, hi: int) -> None:
    """A step of the valve reaches the low mark, or leaves behind it nothing that a stub would shrink."""
    hide(well_formed, enough, first_piece, tail_start)
    requires(well_formed(state) and sensible(limits) and total(state.view) > limits.low)
    requires(resumable(state, limits, at) and small(state, limits, at, lo, hi))
    use(sizes_are_not_negative, state)
    _one_step(state, limits, at)
    after = stub_piece(state, limits, at)
    assert not clear(after.state, limits, lo, hi) or not protected(after.state, after.state.view[lo])
    assert total(after.state.view) <= limits.low or small(after.state, limits, after.at, lo, hi)


def _drain_by_steps(limits: Limits) -> None:
    """The valve's loop keeps the invariant, and can always take another step."""
    at_calls(
        stub_piece,
        lambda state, at: (
            use(a_step_keeps_invariant, state, limits, at),
            use(a_step_ends_where_the_next_can_start, state, limits, at),
        ),
    )
    during(drain, lambda done: well_formed(done.state))
    during(drain, lambda done: total(done.state.view) <= limits.low or resumable(done.state, limits, done.at))


def a_step_keeps_invariant(state: State, limits: Limits, at: int) -> None:
    """A step of the valve keeps the invariant."""
    hide(well_formed, fold, first_piece, enough)
    requires(well_formed(state))
    at_calls(fold, lambda lo, hi, tokens, form: use(fold_keeps_invariant, state, limits, lo, hi, tokens, form))
    assert well_formed(stub_piece(state, limits, at).state)


def draining_leaves_only_the_protected(state: State, limits: Limits) -> None:
    """Draining reaches the low mark, or leaves no more than the protected units and a stub between each of them."""
    hide(well_formed, stub_piece)
    requires(well_formed(state) and sensible(limits))
    use(sizes_are_not_negative, state)
    least = least_size(state, limits)
    _drain_by_steps(limits)
    at_calls(stub_piece, lambda state, at: use(a_step_never_worsens_the_outlook, state, limits, at))
    during(drain, lambda done: total(done.state.view) <= limits.low or outlook(done.state, limits, done.at) <= least)
    assert total(drain(state, limits).view) <= max(limits.low, least)


def the_view_fits_the_window(state: State, limits: Limits) -> None:
    """After the valve the view fits, whenever the tail, the protected units and one stub between each of them fit."""
    hide(well_formed, least_size, total, drain, spend, seam)
    requires(well_formed(state) and sensible(limits) and least_size(state, limits) <= limits.high)
    use(draining_leaves_only_the_protected, state, limits)
    during(clip, lambda current: total(current.view) <= limits.high)
    at_calls(spend, lambda state, start: use(spending_never_grows_the_view, state, limits, start))
    assert total(valve(state, limits).view) <= limits.high


def draining_exhausts_the_view(state: State, limits: Limits, lo: int, hi: int) -> None:
    """Draining reaches the low mark, or leaves no foldable range larger than a stub."""
    hide(well_formed, stub_piece)
    requires(well_formed(state) and sensible(limits))
    use(sizes_are_not_negative, state)
    _drain_by_steps(limits)
    at_calls(stub_piece, lambda state, at: use(a_step_leaves_only_small_runs, state, limits, at, lo, hi))
    during(drain, lambda done: total(done.state.view) <= limits.low or small(done.state, limits, done.at, lo, hi))
    after = drain(state, limits)
    assert total(after.view) <= limits.low or exhausted(after, limits, lo, hi)


def relieved(state: State, limits: Limits, lo: int, hi: int) -> bool:
    return total(state.view) <= limits.low or exhausted(state, limits, lo, hi)


def shrinking_keeps_relief(state: State, limits: Limits, at: int, tokens: int, form: int, span: Span) -> None:
    """Making a slot smaller makes no range foldable, and none larger."""
    requires(0 <= at < len(state.view) and max(tokens, 0) <= state.view[at].tokens)
    requires(relieved(state, limits, span.lo, span.hi))
    assert relieved(rewrite(state, at, tokens, 0, form), limits, span.lo, span.hi)


def the_valve_reaches_its_low_mark(state: State, limits: Limits, lo: int, hi: int) -> None:
    """After the valve has opened, the view is under its low mark or no foldable range is larger than a stub."""
    hide(well_formed, exhausted, total, drain, rewrite, seam)
    requires(well_formed(state) and sensible(limits) and total(state.view) > limits.high)
    use(draining_exhausts_the_view, state, limits, lo, hi)
    at_calls(
        rewrite,
        lambda state, at, tokens, form: use(shrinking_keeps_relief, state, limits, at, tokens, form, Span(lo, hi)),
    )
    during(clip, lambda current: relieved(current, limits, lo, hi))
    during(spend, lambda current: relieved(current, limits, lo, hi))
    after = valve(state, limits)
    assert total(after.view) <= limits.low or exhausted(after, limits, lo, hi)
