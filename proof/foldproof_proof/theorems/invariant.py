"""What is true of every state that the kernel can reach."""

from dataclasses import replace
from itertools import pairwise

from foldproof_kernel.state import BLOCK, TOP_TIER, Slot, State, covering, find, initial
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
        and min(state.request, state.rules, state.newest) >= 0
        and max(state.request, state.rules, state.newest) <= state.entries
        and all(slot_is_sound(state, slot) for slot in view)
        and tiles(state)
        and all(view[i].id != view[j].id for j in range(len(view)) for i in range(j))
    )


def initial_is_well_formed() -> None:
    """The first state is empty, and satisfies the invariant."""
    assert initial() == State((), 0, 0, 0, 0, 0, False, 0, 0, 0)
    assert well_formed(initial())


def every_entry_is_covered_once(state: State, entry: int, k: int) -> None:
    """Every entry of the ledger is covered by exactly one slot, and `covering` finds it."""
    requires(well_formed(state))
    view = state.view
    at = covering(view, entry)
    if 0 <= entry < state.entries:
        holder = next((i for i in range(len(view)) if view[i].hi > entry), 0)
        assert view[holder].lo <= entry < view[holder].hi
        assert 0 <= at < len(view) and view[at].lo <= entry < view[at].hi
    else:
        assert at == len(view)
    assert not (0 <= k < len(view) and view[k].lo <= entry < view[k].hi) or k == at


def slots_are_in_order(state: State, i: int, j: int) -> None:
    """A later slot covers later entries."""
    requires(well_formed(state) and 0 <= i <= j < len(state.view))
    assert slot_is_sound(state, state.view[i]) and slot_is_sound(state, state.view[j])
    assert i == j or state.view[i].hi <= state.view[j].lo


def sizes_are_not_negative(state: State) -> None:
    """No slot has a negative size, and the view starts with a unit."""
    requires(well_formed(state))
    assert all(slot.tokens >= 0 for slot in state.view) and (len(state.view) == 0 or state.view[0].opens)


def the_invariant_bounds_the_counters(state: State, edits: int, sound: int) -> None:
    """The invariant asks of `edits` and `sound` only that they are in range."""
    requires(well_formed(state))
    assert state.blocks >= 0 and state.edits >= 0 and 0 <= state.sound <= state.entries
    assert well_formed(replace(state, edits=edits, sound=sound)) or edits < 0 or not 0 <= sound <= state.entries


def an_id_names_one_slot(state: State, k: int) -> None:
    """No two slots in the view share an id, and none has an id that is yet to be given out."""
    requires(well_formed(state) and 0 <= k < len(state.view))
    assert find(state.view, state.view[k].id) == k
    assert -state.blocks <= state.view[k].id <= state.entries


def find_gives_the_first_match(view: tuple[Slot, ...], id: int) -> None:
    """`find` gives the first slot with the id, or the length of the view."""
    at = find(view, id)
    assert 0 <= at <= len(view) and (at == len(view) or view[at].id == id)
    assert all(slot.id != id for slot in view[:at])
