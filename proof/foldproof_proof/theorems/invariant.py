"""What is true of every state that the kernel can reach."""

from itertools import pairwise

from foldproof_kernel.append import append
from foldproof_kernel.fold import fold
from foldproof_kernel.state import BLOCK, TOP_TIER, Limits, Message, Slot, State, initial, total
from foldproof_proof.hints import requires


def slot_is_sound(state: State, slot: Slot) -> bool:
    """A raw slot shows one entry and is named after it. A block is a unit of its own, and is never pinned."""
    if not (0 <= slot.lo < slot.hi <= state.entries and 0 <= slot.thinking <= slot.tokens and slot.version >= 0):
        return False
    if slot.tier == 0:
        return slot.id == slot.hi == slot.lo + 1 and (slot.unit == slot.id if slot.opens else 0 < slot.unit < slot.id)
    return (
        0 < slot.tier <= TOP_TIER
        and -state.blocks <= slot.id < 0
        and slot.unit == slot.id
        and slot.kind == BLOCK
        and slot.opens
        and slot.thinking == 0
        and not slot.pinned
    )


def follows(before: Slot, after: Slot) -> bool:
    """No entry lies between neighbours, and a slot that opens no unit is part of the raw unit before it."""
    same_unit = after.unit == before.unit and after.pinned == before.pinned and before.tier == 0
    return before.hi == after.lo and (after.opens or same_unit)


def tiles(state: State) -> bool:
    """The slots cover the entries, in order, from the first to the last."""
    view = state.view
    if len(view) == 0:
        return state.entries == 0
    return (
        view[0].lo == 0
        and view[0].opens
        and view[-1].hi == state.entries
        and view[-1].tier == 0
        and all(follows(before, after) for before, after in pairwise(view))
        and all(view[i].hi <= view[j].lo for j in range(len(view)) for i in range(j))
    )


def well_formed(state: State) -> bool:
    view = state.view
    return (
        state.blocks >= 0
        and state.edits >= 0
        and state.waiting >= 0
        and 0 <= state.sound <= state.entries
        and all(slot_is_sound(state, slot) for slot in view)
        and tiles(state)
        and all(view[i].id != view[j].id for j in range(len(view)) for i in range(j))
    )


def initial_is_well_formed() -> None:
    """The first state is empty, and satisfies the invariant."""
    assert initial() == State((), 0, 0, 0, 0, 0, False, 0, 0, 0)
    assert well_formed(initial())


def append_keeps_invariant(state: State, limits: Limits, message: Message) -> None:
    """Appending a message keeps the invariant."""
    requires(well_formed(state))
    assert well_formed(append(state, limits, message))


def fold_keeps_invariant(state: State, limits: Limits, lo: int, hi: int, tokens: int, form: int) -> None:
    """A fold keeps the invariant."""
    requires(well_formed(state))
    assert well_formed(fold(state, limits, lo, hi, tokens, form).state)


def fold_shrinks(state: State, limits: Limits, lo: int, hi: int, tokens: int, form: int) -> None:
    """A fold that is accepted makes the view strictly smaller."""
    outcome = fold(state, limits, lo, hi, tokens, form)
    assert total(outcome.state.view) < total(state.view) if outcome.reason == 0 else outcome.state == state
