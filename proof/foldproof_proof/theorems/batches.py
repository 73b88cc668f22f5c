"""The model's `compress` call: ranges folded around what is protected, all of them or none."""

from dataclasses import replace

from foldproof_kernel.fold import (
    ACCEPTED,
    EMPTY_BATCH,
    NO_SAVING,
    NOT_IN_VIEW,
    OVERLAP,
    PROTECTED,
    REVERSED,
    Ask,
    Progress,
    Span,
    compress,
    first_piece,
    fold,
    fold_ask,
    fold_batch,
    fold_piece,
    foldable,
    swallows,
    widen,
)
from foldproof_kernel.rewrite import spend
from foldproof_kernel.state import NOTICE, POINTER, SUMMARY, Limits, Slot, State, covering, find, seam, total
from foldproof_proof.hints import at_calls, during, hide, requires, use
from foldproof_proof.theorems.edits import guarded, lawful, only_folds, rewrites_are_lawful, shown
from foldproof_proof.theorems.folding import a_fold_is_lawful, a_projection_is_foldable
from foldproof_proof.theorems.invariant import an_id_names_one_slot, well_formed
from foldproof_proof.theorems.rewriting import (
    spend_keeps_invariant,
    spending_never_grows_the_view,
    spending_shrinks_only_notices,
    spent,
)


def the_summary_goes_first_and_pointers_follow(done: Progress, limits: Limits, tokens: int) -> None:
    """Each piece of an ask is tried as the summary until one takes it, and then as a pointer; no piece is skipped."""
    view = done.state.view
    piece = first_piece(done.state, limits, done.rest)
    after = fold_piece(done, limits, tokens)
    if piece.lo == piece.hi:
        assert after == Progress(done.state, done.reason, Span(0, 0))
    else:
        if done.reason == ACCEPTED:
            assert after.state == fold(done.state, limits, piece.lo, piece.hi, limits.stub, POINTER).state
            assert after.reason == ACCEPTED
        else:
            summary = fold(done.state, limits, piece.lo, piece.hi, tokens, SUMMARY)
            assert after.state == summary.state and after.reason == summary.reason
        # Counted from the end of the view, which no fold moves.
        assert len(after.state.view) - after.rest.lo == len(view) - piece.hi
        assert len(after.state.view) - after.rest.hi == len(view) - done.rest.hi


def a_refused_ask_changes_nothing(state: State, limits: Limits, ask: Ask) -> None:
    """An ask is accepted just when it makes a block; otherwise it changes nothing, and its reason names the cause."""
    hide(foldable, total, first_piece, widen)
    during(fold_ask, lambda done: done.reason in (ACCEPTED, PROTECTED, NO_SAVING))
    during(fold_ask, lambda done: done.state.blocks > state.blocks if done.reason == ACCEPTED else done.state == state)
    outcome = fold_ask(state, limits, ask)
    first = find(state.view, ask.first)
    last = find(state.view, ask.last)
    assert outcome.state.blocks > state.blocks if outcome.reason == ACCEPTED else outcome.state == state
    assert (outcome.reason == NOT_IN_VIEW) == (max(first, last) == len(state.view))
    assert (outcome.reason == REVERSED) == (last < first < len(state.view))
    assert outcome.reason not in (EMPTY_BATCH, OVERLAP) and outcome.culprit == 0


def an_ask_only_folds(state: State, limits: Limits, ask: Ask, entry: int) -> None:
    """An ask is a lawful edit, and protected content survives it."""
    hide(well_formed, shown, guarded, total, fold, first_piece, widen, find)
    requires(well_formed(state))
    at_calls(
        fold, lambda state, lo, hi, tokens, form: use(a_fold_is_lawful, state, limits, lo, hi, tokens, form, entry)
    )
    during(fold_ask, lambda done: only_folds(state, done.state, limits, entry))
    assert only_folds(state, fold_ask(state, limits, ask).state, limits, entry)


def an_ask_stays_within_its_range(state: State, limits: Limits, ask: Ask, k: int) -> None:
    """An ask leaves untouched every slot before and after the whole units that it names."""
    view = state.view
    span = widen(view, find(view, ask.first), find(view, ask.last) + 1)
    requires(0 <= k < len(view))
    hide(foldable, total)
    behind = len(view) - k
    during(fold_ask, lambda done: done.rest.lo >= span.lo or done.rest.lo >= done.rest.hi)
    during(fold_ask, lambda done: len(done.state.view) - done.rest.hi == len(view) - span.hi or done.rest == Span(0, 0))
    during(fold_ask, lambda done: k >= span.lo or (k < len(done.state.view) and done.state.view[k] == view[k]))
    during(fold_ask, lambda done: k < span.hi or ends_with(done.state.view, behind, view[k]))
    after = fold_ask(state, limits, ask).state.view
    assert k >= span.lo or (k < len(after) and after[k] == view[k])
    assert k < span.hi or ends_with(after, behind, view[k])


def ends_with(view: tuple[Slot, ...], behind: int, slot: Slot) -> bool:
    return 0 < behind <= len(view) and view[len(view) - behind] == slot


def names_a_saving(state: State, limits: Limits, ask: Ask) -> bool:
    """The ask names a foldable range by its ends, and offers a smaller block."""
    return saves(state, limits, Span(find(state.view, ask.first), find(state.view, ask.last) + 1), ask.tokens)


def saves(state: State, limits: Limits, span: Span, tokens: int) -> bool:
    return foldable(state, limits, span.lo, span.hi) and 0 <= tokens < total(state.view[span.lo : span.hi])


def a_saving_is_one_piece(done: Progress, limits: Limits, tokens: int) -> None:
    """A foldable range with a smaller summary is folded in one piece."""
    requires(well_formed(done.state) and done.reason != ACCEPTED and saves(done.state, limits, done.rest, tokens))
    assert first_piece(done.state, limits, done.rest) == done.rest
    after = fold_piece(done, limits, tokens)
    assert after.reason == ACCEPTED and after.rest.lo == after.rest.hi and after.state.blocks == done.state.blocks + 1
    assert len(after.state.view) == len(done.state.view) - (done.rest.hi - done.rest.lo) + 1


def an_ask_for_a_saving_is_accepted(state: State, limits: Limits, ask: Ask) -> None:
    """An ask for a foldable range, with a smaller summary, turns exactly that range into one block."""
    hide(well_formed, fold_piece)
    requires(well_formed(state) and names_a_saving(state, limits, ask))
    span = Span(find(state.view, ask.first), find(state.view, ask.last) + 1)
    use(a_projection_is_foldable, state, limits, span.lo, span.hi)
    assert widen(state.view, span.lo, span.hi) == span
    at_calls(fold_piece, lambda done, tokens: use(a_saving_is_one_piece, done, limits, tokens))
    length = len(state.view) - (span.hi - span.lo) + 1
    during(
        fold_ask,
        lambda done: (
            done.rest.lo == done.rest.hi and done.state.blocks == state.blocks + 1 and len(done.state.view) == length
            if done.reason == ACCEPTED
            else well_formed(done.state)
            and saves(done.state, limits, done.rest, ask.tokens)
            and done.rest == span
            and done.state.blocks == state.blocks
            and len(done.state.view) == len(state.view)
        ),
    )
    outcome = fold_ask(state, limits, ask)
    assert outcome.reason == ACCEPTED and outcome.state.blocks == state.blocks + 1 and len(outcome.state.view) == length


def an_ask_swallows_only_newer_blocks(view: tuple[Slot, ...], ask: Ask, blocks: int) -> None:
    """An ask swallows a block just when one newer than the batch lies between its ends."""
    first = find(view, ask.first)
    last = find(view, ask.last)
    requires(last < len(view))
    assert swallows(view, ask, blocks) == any(-view[i].id > blocks for i in range(first, last + 1))


def fresh(state: State, blocks: int) -> bool:
    """No block in the view is newer than the first `blocks`."""
    return all(slot.id >= -blocks for slot in state.view)


def a_foldable_range_is_accepted(state: State, limits: Limits, lo: int, hi: int, tokens: int) -> None:
    """`compress` accepts any foldable range, named by its ends, with any summary shorter than the range."""
    requires(well_formed(state) and foldable(state, limits, lo, hi) and 0 <= tokens < total(state.view[lo:hi]))
    ask = Ask(state.view[lo].id, state.view[hi - 1].id, tokens)
    use(an_id_names_one_slot, state, lo)
    use(an_id_names_one_slot, state, hi - 1)
    assert names_a_saving(state, limits, ask) and not swallows(state.view, ask, state.blocks)
    use(a_batch_of_one_saving_is_accepted, state, limits, ask)
    assert compress(state, limits, (ask,)).reason == ACCEPTED


def a_batch_of_one_saving_is_accepted(state: State, limits: Limits, ask: Ask) -> None:
    """A batch of one ask for a saving is accepted."""
    hide(well_formed, names_a_saving, swallows, fold_ask)
    requires(well_formed(state) and names_a_saving(state, limits, ask) and not swallows(state.view, ask, state.blocks))
    at_calls(fold_ask, lambda state: use(an_ask_for_a_saving_is_accepted, state, limits, ask))
    during(
        fold_batch,
        lambda current, i: (
            i > 0
            or (
                well_formed(current)
                and names_a_saving(current, limits, ask)
                and not swallows(current.view, ask, state.blocks)
            )
        ),
    )
    assert fold_batch(state, limits, (ask,)).reason == ACCEPTED


def a_failed_batch_changes_nothing(state: State, limits: Limits, asks: tuple[Ask, ...]) -> None:
    """A batch makes a block or more for every ask, or it changes nothing and names the ask that was refused."""
    hide(fold_ask, swallows, spend, seam)
    at_calls(fold_ask, lambda state, ask: use(a_refused_ask_changes_nothing, state, limits, ask))
    during(fold_batch, lambda current, i: i <= len(asks) and current.blocks >= state.blocks + i)
    outcome = fold_batch(state, limits, asks)
    assert (outcome.reason == EMPTY_BATCH) == (len(asks) == 0)
    if outcome.reason == ACCEPTED:
        assert outcome.state.blocks >= state.blocks + len(asks) and outcome.culprit == 0
    else:
        assert outcome.state == state and 0 <= outcome.culprit < max(len(asks), 1)


def a_batch_only_folds(state: State, limits: Limits, asks: tuple[Ask, ...], entry: int) -> None:
    """A batch is a lawful edit, and protected content survives it."""
    hide(well_formed, shown, guarded, total, fold_ask, swallows)
    requires(well_formed(state))
    at_calls(fold_ask, lambda state, ask: use(an_ask_only_folds, state, limits, ask, entry))
    during(fold_batch, lambda current: only_folds(state, current, limits, entry))
    assert only_folds(state, fold_batch(state, limits, asks).state, limits, entry)


def compress_is_a_batch_then_receipts(state: State, limits: Limits, asks: tuple[Ask, ...]) -> None:
    """A refused `compress` changes nothing; an accepted one is its batch, with the notices behind the seam spent."""
    hide(fold_batch, spend, seam)
    use(a_failed_batch_changes_nothing, state, limits, asks)
    batch = fold_batch(state, limits, asks)
    outcome = compress(state, limits, asks)
    if batch.reason == ACCEPTED:
        assert outcome == replace(batch, state=spend(batch.state, limits, seam(state.view, batch.state.view)))
    else:
        assert outcome == batch and outcome.state == state


def spending_is_lawful(state: State, limits: Limits, start: int, entry: int) -> None:
    """Spending notices is a lawful edit, which changes only notices."""
    hide(well_formed, shown, covering, spend)
    requires(well_formed(state))
    after = spend(state, limits, start)
    at = covering(state.view, entry)
    use(spend_keeps_invariant, state, limits, start, at)
    use(spending_shrinks_only_notices, state, limits, start, at)
    use(rewrites_are_lawful, state, after, entry)
    old = shown(state, entry)
    assert lawful(state, after, entry)
    assert not 0 <= entry < state.entries or shown(after, entry) in (old, spent(old, limits))


def protected_content_survives_compress(state: State, limits: Limits, asks: tuple[Ask, ...], entry: int) -> None:
    """`compress` is a lawful edit, and of what is protected it changes nothing but our own notices."""
    hide(well_formed, shown, guarded, total, fold_batch, spend, seam)
    requires(well_formed(state))
    use(a_batch_only_folds, state, limits, asks, entry)
    at_calls(spend, lambda state, start: use(spending_is_lawful, state, limits, start, entry))
    after = compress(state, limits, asks).state
    assert lawful(state, after, entry)
    if 0 <= entry < state.entries and guarded(state, limits, entry):
        assert shown(after, entry) == shown(state, entry) or shown(state, entry).kind == NOTICE


def compress_strictly_shrinks(state: State, limits: Limits, asks: tuple[Ask, ...]) -> None:
    """An accepted `compress` makes the view strictly smaller."""
    hide(well_formed, shown, guarded, total, fold_batch, spend, seam)
    requires(well_formed(state) and limits.receipt >= 0)
    use(a_batch_only_folds, state, limits, asks, 0)
    use(a_failed_batch_changes_nothing, state, limits, asks)
    at_calls(spend, lambda state, start: use(spending_never_grows_the_view, state, limits, start))
    outcome = compress(state, limits, asks)
    assert outcome.reason != ACCEPTED or total(outcome.state.view) < total(state.view)


def starts_with(view: tuple[Slot, ...], head: tuple[Slot, ...]) -> bool:
    """The view starts with these slots, and a unit opens after them."""
    return len(head) < len(view) and view[len(head)].opens and all(view[i] == head[i] for i in range(len(head)))


def an_ask_keeps_the_prefix(state: State, limits: Limits, ask: Ask, head: tuple[Slot, ...]) -> None:
    """An ask leaves untouched the whole units before its first slot."""
    requires(starts_with(state.view, head) and all(slot.id != ask.first for slot in head))
    hide(foldable, total)
    during(fold_ask, lambda done: done.rest.lo >= len(head) or done.rest.lo >= done.rest.hi)
    during(fold_ask, lambda done: starts_with(done.state.view, head))
    assert starts_with(fold_ask(state, limits, ask).state.view, head)


def compress_keeps_the_prefix(state: State, limits: Limits, asks: tuple[Ask, ...], head: tuple[Slot, ...]) -> None:
    """`compress` leaves untouched the whole units that come before the first slot of every ask."""
    requires(starts_with(state.view, head) and all(slot.id != ask.first for ask in asks for slot in head))
    hide(fold_ask, swallows)
    at_calls(fold_ask, lambda state, ask: use(an_ask_keeps_the_prefix, state, limits, ask, head))
    during(fold_batch, lambda current: starts_with(current.view, head))
    during(spend, lambda current, i: i >= len(head) and starts_with(current.view, head))
    assert starts_with(compress(state, limits, asks).state.view, head)
