"""The model may fold all the recommended ranges in one call."""

from itertools import pairwise

from foldproof_kernel.fold import ACCEPTED, Ask, Span, compress, fold_ask, fold_batch, foldable, swallows, widen
from foldproof_kernel.ranges import recommend, ripe_tier
from foldproof_kernel.rewrite import spend
from foldproof_kernel.spec import decreases, invariant
from foldproof_kernel.state import Limits, Slot, State, find, total
from foldproof_proof.hints import at_calls, during, hide, requires, use
from foldproof_proof.theorems.accepting import ask_for
from foldproof_proof.theorems.batches import (
    an_ask_for_a_saving_is_accepted,
    an_ask_only_folds,
    an_ask_stays_within_its_range,
    names_a_saving,
    saves,
)
from foldproof_proof.theorems.edits import guarded, shown
from foldproof_proof.theorems.folding import a_projection_is_foldable
from foldproof_proof.theorems.invariant import an_id_names_one_slot, well_formed
from foldproof_proof.theorems.recommending import (
    is_run,
    recommended_ranges_are_apart,
    recommended_ranges_are_worth_folding,
    repays,
)


def ends_alike(before: tuple[Slot, ...], after: tuple[Slot, ...], start: int) -> bool:
    """The second view ends with the slots of the first from `start` on."""
    gone = len(before) - len(after)
    return 0 <= gone <= start and all(after[i - gone] == before[i] for i in range(start, len(before)))


def intact_from(state: State, current: State, start: int) -> bool:
    roles = current.request == state.request and current.rules == state.rules and current.newest == state.newest
    return well_formed(current) and roles and ends_alike(state.view, current.view, start)


def asks_for(state: State, limits: Limits, ask: Ask, span: Span) -> bool:
    return saves(state, limits, span, ask.tokens) and ask == ask_for(state, span, ask.tokens)


def moved_slots_keep_their_size(before: tuple[Slot, ...], after: tuple[Slot, ...], lo: int, hi: int) -> None:
    """A run of slots has the same size wherever it stands."""
    requires(ends_alike(before, after, lo) and lo <= hi <= len(before))
    gone = len(before) - len(after)
    i = lo
    while i < hi:
        invariant(lambda: lo <= i <= hi and total(after[lo - gone : i - gone]) == total(before[lo:i]))
        decreases(lambda: hi - i)
        i = i + 1
    assert total(after[lo - gone : hi - gone]) == total(before[lo:hi])


def earlier_folds_spare_an_ask(state: State, current: State, limits: Limits, ask: Ask, span: Span) -> None:
    """An ask that was acceptable stays so, whatever has been folded before its range."""
    hide(well_formed)
    requires(well_formed(state) and asks_for(state, limits, ask, span) and intact_from(state, current, span.lo))
    gone = len(state.view) - len(current.view)
    use(an_id_names_one_slot, current, span.lo - gone)
    use(an_id_names_one_slot, current, span.hi - gone - 1)
    use(moved_slots_keep_their_size, state.view, current.view, span.lo, span.hi)
    use(moved_slots_keep_their_size, state.view, current.view, span.hi, len(state.view))
    assert find(current.view, ask.first) == span.lo - gone and find(current.view, ask.last) == span.hi - gone - 1
    assert names_a_saving(current, limits, ask)
    newest = next((i for i in range(span.lo, span.hi) if state.view[i].id < -state.blocks), span.lo)
    use(an_id_names_one_slot, state, newest)
    assert not swallows(current.view, ask, state.blocks)


def ask_leaves_the_rest_intact(state: State, current: State, limits: Limits, ask: Ask, span: Span) -> None:
    """An ask that was acceptable is accepted after folds before it, and leaves all that is behind it intact."""
    hide(well_formed, shown, guarded, widen, fold_ask, swallows)
    requires(well_formed(state) and asks_for(state, limits, ask, span) and intact_from(state, current, span.lo))
    use(earlier_folds_spare_an_ask, state, current, limits, ask, span)
    use(an_ask_for_a_saving_is_accepted, current, limits, ask)
    use(an_ask_only_folds, current, limits, ask, -1)
    use(a_projection_is_foldable, current, limits, find(current.view, ask.first), find(current.view, ask.last) + 1)
    outcome = fold_ask(current, limits, ask)
    view = outcome.state.view
    gone = len(state.view) - len(view)
    assert outcome.reason == ACCEPTED and 0 <= gone < span.hi and not swallows(current.view, ask, state.blocks)
    changed = next((i for i in range(span.hi, len(state.view)) if view[i - gone] != state.view[i]), -1)
    use(an_ask_stays_within_its_range, current, limits, ask, changed - len(state.view) + len(current.view))
    assert changed == -1
    assert intact_from(state, outcome.state, span.hi)


def ready(state: State, current: State, spans: tuple[Span, ...], i: int) -> bool:
    return not 0 <= i < len(spans) or intact_from(state, current, spans[i].lo)


def apart(first: Span, second: Span) -> bool:
    return first.hi <= second.lo


def ranges_in_order_are_accepted_together(
    state: State, limits: Limits, asks: tuple[Ask, ...], spans: tuple[Span, ...]
) -> None:
    """`compress` accepts any foldable ranges that are in order and apart, each with a summary shorter than itself."""
    hide(well_formed, fold_ask, swallows, spend)
    requires(well_formed(state) and 0 < len(asks) == len(spans))
    requires(all(asks_for(state, limits, asks[i], spans[i]) for i in range(len(asks))))
    requires(all(apart(first, second) for first, second in pairwise(spans)))
    at_calls(ready, lambda current, i: use(ask_leaves_the_rest_intact, state, current, limits, asks[i], spans[i]))
    during(fold_batch, lambda current, i: ready(state, current, spans, i))
    assert compress(state, limits, asks).reason == ACCEPTED


def is_foldable(state: State, limits: Limits, spans: tuple[Span, ...], k: int) -> bool:
    return foldable(state, limits, spans[k].lo, spans[k].hi)


def all_recommended_ranges_are_accepted_together(
    state: State, limits: Limits, escalate: bool, sizes: tuple[int, ...]
) -> None:
    """`compress` accepts all the recommended ranges in one call, each with any summary shorter than itself."""
    hide(well_formed, recommend, ripe_tier, is_run, repays, compress)
    spans = recommend(state, limits, escalate)
    requires(well_formed(state) and 0 < len(sizes) == len(spans))
    requires(all(0 <= sizes[k] < total(state.view[spans[k].lo : spans[k].hi]) for k in range(len(spans))))
    at_calls(is_foldable, lambda k: use(recommended_ranges_are_worth_folding, state, limits, escalate, k, spans[k]))
    assert all(is_foldable(state, limits, spans, k) for k in range(len(spans)))
    overlap = next((k for k in range(1, len(spans)) if not apart(spans[k - 1], spans[k])), 0)
    use(recommended_ranges_are_apart, state, limits, escalate, overlap - 1, overlap)
    assert overlap == 0
    asks = tuple(ask_for(state, spans[k], sizes[k]) for k in range(len(spans)))
    use(ranges_in_order_are_accepted_together, state, limits, asks, spans)
    assert compress(state, limits, asks).reason == ACCEPTED
