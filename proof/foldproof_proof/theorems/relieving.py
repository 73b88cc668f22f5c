"""What the valve does, and what it leaves alone."""

from foldproof_kernel.append import append
from foldproof_kernel.fold import Span, first_piece, fold
from foldproof_kernel.rewrite import rewrite, spend
from foldproof_kernel.state import (
    CLIPPED,
    NOTICE,
    RESULT,
    STUB,
    Limits,
    Message,
    Slot,
    State,
    covering,
    protected,
    seam,
    total,
)
from foldproof_kernel.valve import Drained, clip, drain, enough, largest_result, stub_piece, valve
from foldproof_proof.hints import at_calls, during, hide, requires, use
from foldproof_proof.theorems.appending import append_keeps_invariant
from foldproof_proof.theorems.batches import spending_is_lawful
from foldproof_proof.theorems.edits import guarded, lawful, only_folds, only_rewrites, rewrites_are_lawful, shown
from foldproof_proof.theorems.folding import (
    a_fold_is_lawful,
)
from foldproof_proof.theorems.invariant import every_entry_is_covered_once, well_formed
from foldproof_proof.theorems.rewriting import resized, rewrite_keeps_invariant


def the_valve_takes_no_more_than_it_needs(view: tuple[Slot, ...], piece: Span, need: int, k: int) -> None:
    """The valve stops at the first unit boundary where it has enough, or else at the end of the piece."""
    requires(0 <= piece.lo <= piece.hi <= len(view))
    during(enough, lambda i, size: piece.lo <= i <= piece.hi and size == total(view[piece.lo : i]))
    during(enough, lambda i: not (piece.lo <= k < i and view[k].opens and total(view[piece.lo : k]) >= need))
    end = enough(view, piece, need)
    assert piece.lo <= end <= piece.hi
    assert end == piece.hi or (view[end].opens and total(view[piece.lo : end]) >= need)
    assert not (piece.lo <= k < end and view[k].opens and total(view[piece.lo : k]) >= need)


def the_valve_stubs_the_oldest_piece(state: State, limits: Limits, at: int) -> None:
    """One step of the valve stubs enough of the oldest piece to reach the low mark, and moves on past that piece."""
    hide(first_piece, enough, fold)
    view = state.view
    piece = first_piece(state, limits, Span(at, len(view)))
    after = stub_piece(state, limits, at)
    if piece.lo == piece.hi:
        assert after == Drained(state, len(view))
    else:
        end = enough(view, piece, total(view) + limits.stub - limits.low)
        assert after.state == fold(state, limits, piece.lo, end, limits.stub, STUB).state
        assert len(after.state.view) - after.at == len(view) - piece.hi


def draining_only_folds(state: State, limits: Limits, entry: int) -> None:
    """Draining is a lawful edit that protected content survives, and it does nothing at or under the low mark."""
    hide(well_formed, shown, guarded, total, fold, first_piece, enough)
    requires(well_formed(state))
    at_calls(
        fold, lambda state, lo, hi, tokens, form: use(a_fold_is_lawful, state, limits, lo, hi, tokens, form, entry)
    )
    during(drain, lambda done: only_folds(state, done.state, limits, entry))
    during(drain, lambda done: total(state.view) > limits.low or same_size(state, done.state))
    after = drain(state, limits)
    assert only_folds(state, after, limits, entry)
    assert total(state.view) > limits.low or same_size(state, after)


def same_size(before: State, after: State) -> bool:
    return after.edits == before.edits and total(after.view) == total(before.view)


def largest_result_is_the_first_of_the_largest(view: tuple[Slot, ...], limits: Limits, k: int) -> None:
    """The result to clip is the largest that clipping would shrink, and the oldest of those."""
    requires(0 <= k < len(view))
    slot = view[k]
    shrinks = slot.tier == 0 and slot.kind == RESULT and slot.tokens > limits.clip and slot.tokens > 0
    during(largest_result, lambda best, i: best < i or best == len(view))
    during(largest_result, lambda best, i: not (k < i and shrinks) or beats(view, best, k))
    at = largest_result(view, limits)
    assert beats(view, at, k) if shrinks else at != k


def beats(view: tuple[Slot, ...], at: int, k: int) -> bool:
    return 0 <= at < len(view) and view[at].tokens >= view[k].tokens + (1 if at > k else 0)


def clipped(slot: Slot, limits: Limits) -> Slot:
    shrinks = slot.kind == RESULT and slot.tokens > max(limits.clip, 0)
    return resized(slot, limits.clip, 0, CLIPPED) if shrinks else slot


def clipping_is_the_last_resort(state: State, limits: Limits, k: int) -> None:
    """Clipping touches only tool results, only while the view is over the window, and until it fits or none is left."""
    requires(0 <= k < len(state.view))
    old = state.view[k]
    fits = total(state.view) <= limits.high
    at_calls(largest_result, lambda view: use(largest_result_is_the_first_of_the_largest, view, limits, k))
    during(clip, lambda current: len(current.view) == len(state.view) and total(current.view) <= total(state.view))
    during(clip, lambda current: current.view[k] == old or (not fits and current.view[k] == clipped(old, limits)))
    after = clip(state, limits)
    assert len(after.view) == len(state.view) and total(after.view) <= total(state.view)
    assert after.view[k] == old or (not fits and after.view[k] == clipped(old, limits))
    assert total(after.view) <= limits.high or after.view[k] == clipped(old, limits)


def clipping_is_lawful(state: State, limits: Limits, entry: int) -> None:
    """Clipping is a lawful edit, which changes only tool results."""
    hide(well_formed, shown, covering, total, rewrite, largest_result)
    requires(well_formed(state))
    k = covering(state.view, entry)
    at_calls(
        rewrite,
        lambda state, at, tokens, thinking, form: use(rewrite_keeps_invariant, state, at, tokens, thinking, form, k),
    )
    during(clip, lambda current: only_rewrites(state, current, k))
    after = clip(state, limits)
    use(rewrites_are_lawful, state, after, entry)
    use(clipping_is_the_last_resort, state, limits, k)
    old = shown(state, entry)
    assert lawful(state, after, entry)
    if 0 <= entry < state.entries and shown(after, entry) != old:
        assert shown(after, entry) == clipped(old, limits) and total(state.view) > limits.high


def the_valve_opens_only_above_the_window(state: State, limits: Limits) -> None:
    """A view that fits is left alone; any other is drained, then clipped, and the notices behind the seam are spent."""
    hide(drain, clip, spend, seam)
    if total(state.view) <= limits.high:
        assert valve(state, limits) == state
    else:
        relieved = clip(drain(state, limits), limits)
        assert valve(state, limits) == spend(relieved, limits, seam(state.view, relieved.view))


def protected_content_survives_the_valve(state: State, limits: Limits, entry: int) -> None:
    """The valve is a lawful edit; of what is protected it changes only our notices and, as a last resort, results."""
    hide(well_formed, shown, guarded, total, drain, clip, spend, seam)
    requires(well_formed(state))
    drained = drain(state, limits)
    use(draining_only_folds, state, limits, entry)
    use(clipping_is_lawful, drained, limits, entry)
    at_calls(spend, lambda state, start: use(spending_is_lawful, state, limits, start, entry))
    after = valve(state, limits)
    assert lawful(state, after, entry)
    old = shown(state, entry)
    new = shown(after, entry)
    if 0 <= entry < state.entries and guarded(state, limits, entry) and new != old:
        assert new.id == old.id and new.tier == 0
        assert old.kind == NOTICE or (new == clipped(old, limits) and total(drained.view) > limits.high)


def the_newest_message_is_visible(state: State, limits: Limits, message: Message, later: State) -> None:
    """The client's newest message has a raw slot of its own, and keeps it through any lawful edit."""
    hide(well_formed, covering)
    requires(well_formed(state) and message.client)
    after = append(state, limits, message)
    requires(lawful(after, later, state.entries))
    use(append_keeps_invariant, state, limits, message)
    use(every_entry_is_covered_once, after, state.entries, len(state.view))
    assert shown(after, state.entries) == after.view[-1]
    slot = shown(later, state.entries)
    assert slot.tier == 0 and slot.id == after.entries and protected(later, slot)
