"""One fold, and the search for what can be folded."""

from dataclasses import replace

from foldproof_kernel.fold import (
    ACCEPTED,
    NO_SAVING,
    PROTECTED,
    Span,
    first_piece,
    fold,
    foldable,
    project,
    tier_over,
    widen,
)
from foldproof_kernel.state import BLOCK, Limits, Slot, State, covering, leaves_tail, protected, tail_start, total
from foldproof_proof.hints import hide, requires, use
from foldproof_proof.theorems.edits import guarded, only_folds, shown
from foldproof_proof.theorems.invariant import every_entry_is_covered_once, slots_are_in_order, well_formed


def boundary(view: tuple[Slot, ...], at: int) -> bool:
    """A unit opens here, or the view ends."""
    return 0 <= at <= len(view) and (at == len(view) or view[at].opens)


def the_tail_is_the_shortest_that_suffices(view: tuple[Slot, ...], limits: Limits, at: int) -> None:
    """The tail starts at the last unit that leaves enough slots and tokens; if none does, it is the whole view."""
    start = tail_start(view, limits)
    assert start == 0 or leaves_tail(view, limits, start)
    assert start >= 0 and (at <= start or not leaves_tail(view, limits, at))
    if 0 <= at < len(view) and view[at].opens:
        size = sum(slot.tokens for slot in view[at:])
        assert leaves_tail(view, limits, at) == (len(view[at:]) >= limits.tail_slots and size >= limits.tail_tokens)
    else:
        assert not leaves_tail(view, limits, at)


def foldable_means_whole_unprotected_units(state: State, limits: Limits, lo: int, hi: int) -> None:
    """A range is foldable just when it is whole units before the tail, none of them pinned or in a protected role."""
    requires(well_formed(state))
    view = state.view
    start = tail_start(view, limits)
    placed = 0 <= lo < hi <= start and view[lo].opens and view[hi].opens
    roles = (state.request, state.rules, state.newest)
    free = placed and all(not view[i].pinned and view[i].unit not in roles for i in range(lo, hi))
    assert foldable(state, limits, lo, hi) == free


def widening_is_least(view: tuple[Slot, ...], lo: int, hi: int) -> None:
    """A range in the view widens to the nearest unit boundaries, and any other to nothing."""
    requires(len(view) == 0 or view[0].opens)
    span = widen(view, lo, hi)
    if 0 <= lo < hi <= len(view):
        assert 0 <= span.lo <= lo and hi <= span.hi and boundary(view, span.lo) and boundary(view, span.hi)
        assert all(not view[i].opens for i in range(span.lo + 1, lo + 1))
        assert all(not view[i].opens for i in range(hi, span.hi))
    else:
        assert span == Span(0, 0)


def the_first_piece_is_maximal(state: State, limits: Limits, span: Span) -> None:
    """Only protected slots are skipped before the first piece, and it runs up to the next of them or to the end."""
    view = state.view
    piece = first_piece(state, limits, span)
    end = min(span.hi, tail_start(view, limits))
    assert piece.lo <= piece.hi <= end and piece.hi <= len(view)
    assert all(protected(state, view[i]) for i in range(max(span.lo, 0), piece.lo))
    if piece.lo < piece.hi:
        assert max(span.lo, 0) <= piece.lo and all(not protected(state, view[i]) for i in range(piece.lo, piece.hi))
    assert piece.hi == end or (piece.lo < piece.hi and protected(state, view[piece.hi]))


def a_piece_of_whole_units_is_foldable(state: State, limits: Limits, span: Span) -> None:
    """The first piece of a run of whole units is foldable, or empty."""
    requires(well_formed(state) and boundary(state.view, span.lo) and boundary(state.view, span.hi))
    piece = first_piece(state, limits, span)
    if piece.lo < piece.hi:
        assert state.view[piece.lo].opens and state.view[piece.hi].opens
        assert foldable(state, limits, piece.lo, piece.hi)


def a_projection_is_foldable(state: State, limits: Limits, lo: int, hi: int) -> None:
    """A projected range is foldable or empty, and a foldable range projects to itself."""
    requires(well_formed(state))
    span = widen(state.view, lo, hi)
    piece = project(state, limits, lo, hi)
    assert piece == first_piece(state, limits, span)
    use(a_piece_of_whole_units_is_foldable, state, limits, span)
    assert piece.lo == piece.hi or foldable(state, limits, piece.lo, piece.hi)
    assert not foldable(state, limits, lo, hi) or piece == span == Span(lo, hi)


def a_block_is_one_tier_up(view: tuple[Slot, ...], lo: int, hi: int, k: int) -> None:
    """A block is one tier above the highest that it folds, and at most tier 3."""
    requires(0 <= lo <= k < hi <= len(view) and all(0 <= view[i].tier <= view[k].tier for i in range(lo, hi)))
    assert tier_over(view, lo, hi) == min(view[k].tier + 1, 3)


def a_foldable_range_folds(state: State, limits: Limits, lo: int, hi: int, tokens: int, form: int) -> None:
    """A fold is accepted just when the range is foldable and the block is smaller; otherwise nothing changes."""
    outcome = fold(state, limits, lo, hi, tokens, form)
    if not foldable(state, limits, lo, hi):
        assert outcome.reason == PROTECTED
    else:
        assert outcome.reason == (ACCEPTED if 0 <= tokens < total(state.view[lo:hi]) else NO_SAVING)
    assert outcome.reason == ACCEPTED or outcome.state == state
    assert outcome.culprit == 0 and ACCEPTED not in (PROTECTED, NO_SAVING)


def a_fold_touches_only_its_range(state: State, limits: Limits, lo: int, hi: int, tokens: int, form: int) -> None:
    """A fold leaves everything before and after its range untouched, and puts one block in its place."""
    outcome = fold(state, limits, lo, hi, tokens, form)
    requires(outcome.reason == ACCEPTED)
    view = state.view
    after = outcome.state
    assert 0 <= lo < hi < len(view) and len(after.view) == len(view) - (hi - lo) + 1
    assert after.view[:lo] == view[:lo] and after.view[lo + 1 :] == view[hi:]
    id = -after.blocks
    tier = tier_over(view, lo, hi)
    assert after.view[lo] == Slot(id, 0, view[lo].lo, view[hi - 1].hi, tier, tokens, 0, BLOCK, form, id, True, False)
    sound = min(state.sound, view[lo].lo)
    assert after == replace(state, view=after.view, blocks=state.blocks + 1, edits=state.edits + 1, sound=sound)


def a_fold_strictly_shrinks(state: State, limits: Limits, lo: int, hi: int, tokens: int, form: int) -> None:
    """An accepted fold makes the view smaller, by the size of the range less that of the block."""
    outcome = fold(state, limits, lo, hi, tokens, form)
    requires(outcome.reason == ACCEPTED)
    assert total(outcome.state.view) == total(state.view) - total(state.view[lo:hi]) + tokens < total(state.view)


def fold_keeps_invariant(state: State, limits: Limits, lo: int, hi: int, tokens: int, form: int) -> None:
    """A fold keeps the invariant."""
    requires(well_formed(state))
    assert well_formed(fold(state, limits, lo, hi, tokens, form).state)


def a_fold_keeps_the_tail(state: State, limits: Limits, lo: int, hi: int, tokens: int, form: int) -> None:
    """The tail starts at the same slot after a fold, and the fold lies before it."""
    outcome = fold(state, limits, lo, hi, tokens, form)
    requires(outcome.reason == ACCEPTED)
    start = tail_start(state.view, limits)
    after = outcome.state.view
    gone = hi - lo - 1
    assert hi <= start and leaves_tail(after, limits, start - gone)
    assert tail_start(after, limits) == start - gone


def a_fold_is_lawful(state: State, limits: Limits, lo: int, hi: int, tokens: int, form: int, entry: int) -> None:
    """A fold is a lawful edit, and protected content survives it."""
    hide(well_formed, tail_start, covering, total)
    requires(well_formed(state))
    outcome = fold(state, limits, lo, hi, tokens, form)
    after = outcome.state
    use(fold_keeps_invariant, state, limits, lo, hi, tokens, form)
    use(a_fold_keeps_the_tail, state, limits, lo, hi, tokens, form)
    use(a_fold_strictly_shrinks, state, limits, lo, hi, tokens, form)
    at = covering(state.view, entry)
    moved = at if at < lo else max(at - (hi - lo - 1), lo)
    use(slots_are_in_order, state, lo, at)
    use(slots_are_in_order, state, at, hi - 1)
    use(every_entry_is_covered_once, state, entry, at)
    use(every_entry_is_covered_once, after, entry, moved)
    if outcome.reason == ACCEPTED and 0 <= entry < state.entries:
        assert covering(after.view, entry) == moved
        assert shown(after, entry) == (after.view[lo] if lo <= at < hi else shown(state, entry))
        assert guarded(after, limits, entry) or not guarded(state, limits, entry)
    assert only_folds(state, after, limits, entry)
