"""Where cache markers go."""

from itertools import pairwise

from foldproof_kernel.markers import Marker, anchor, place
from foldproof_kernel.state import Limits, Slot, State, protected
from foldproof_proof.hints import during, requires


def legal(markers: tuple[Marker, ...], longest: int) -> bool:
    """One marker to a slot, in order, with lifetimes that start at `longest` or less and never rise."""
    return all(marker.ttl <= longest for marker in markers) and all(
        first.slot < second.slot and first.ttl >= second.ttl for first, second in pairwise(markers)
    )


def position(markers: tuple[Marker, ...], slot: int) -> int:
    return next((i for i in range(len(markers)) if markers[i].slot >= slot), len(markers))


def never_more_than_four_markers(wanted: tuple[Marker, ...], fixed: int, fixed_ttl: int, at: int) -> None:
    """A request gets at most four markers. If the client's leave none spare, it gets the newest of those that fit."""
    placed = place(wanted, fixed, fixed_ttl, at)
    room = 4 - min(max(fixed, 0), 4)
    assert len(placed) <= room
    if len(wanted) >= room:
        assert placed == wanted[len(wanted) - room :]


def spare_marker_is_the_anchor(wanted: tuple[Marker, ...], fixed: int, fixed_ttl: int, at: int) -> None:
    """The client's markers are kept with their lifetimes, and if it caches at all, a spare one goes on the anchor."""
    requires(fixed >= 0 and len(wanted) + fixed < 4)
    placed = place(wanted, fixed, fixed_ttl, at)
    i = position(wanted, at)
    if at < 0 or len(wanted) + fixed == 0 or (i < len(wanted) and wanted[i].slot == at):
        assert placed == wanted
    else:
        ttl = wanted[i].ttl if i < len(wanted) else wanted[-1].ttl if len(wanted) > 0 else fixed_ttl
        assert placed == wanted[:i] + (Marker(at, ttl),) + wanted[i:]


def markers_stay_in_legal_order(wanted: tuple[Marker, ...], fixed: int, fixed_ttl: int, at: int) -> None:
    """If the client's markers are in order and their lifetimes never rise, the same holds of those placed."""
    requires(legal(wanted, fixed_ttl))
    assert legal(place(wanted, fixed, fixed_ttl, at), fixed_ttl)


def raw_before(state: State, at: int) -> int:
    return sum(slot.tokens if slot.tier == 0 and not protected(state, slot) else 0 for slot in state.view[:at])


def ends_lasting_unit(view: tuple[Slot, ...], at: int) -> bool:
    return 0 <= at < len(view) - 1 and (view[at].tier > 0 or view[at].pinned) and view[at + 1].opens


def leads(state: State, limits: Limits, at: int) -> bool:
    """A block or a pinned unit ends here, and the raw text before it is too little to be worth a nudge."""
    return ends_lasting_unit(state.view, at) and raw_before(state, at) < limits.gain


def anchor_ends_the_leading_blocks(state: State, limits: Limits, other: int) -> None:
    """The anchor is on the last block or pinned unit that has only slivers of raw text before it, if there is one."""
    requires(all(slot.tokens >= 0 for slot in state.view))
    during(anchor, lambda i, passed: i <= len(state.view) and passed == raw_before(state, i))
    during(anchor, lambda found: found == -1 or leads(state, limits, found))
    during(anchor, lambda i, found: not (found < other < i and ends_lasting_unit(state.view, other)))
    at = anchor(state, limits)
    assert at == -1 or leads(state, limits, at)
    assert other <= at or not leads(state, limits, other)
