"""Where cache markers go. They are not content, so they are placed afresh for each request."""

from dataclasses import dataclass

from foldproof_kernel.ranges import loose
from foldproof_kernel.spec import decreases, invariant
from foldproof_kernel.state import Limits, State

MOST_MARKERS = 4


@dataclass(frozen=True, slots=True)
class Marker:
    slot: int  # a view index
    ttl: int  # seconds


def anchor(state: State, limits: Limits) -> int:
    """The end of the leading blocks, where the next fold's seam is expected, or -1. Slivers among them do not count."""
    view = state.view
    found = -1
    passed = 0
    i = 0
    while i < len(view) - 1 and passed < limits.gain:
        invariant(lambda: i >= 0)
        decreases(lambda: len(view) - i)
        if (view[i].tier > 0 or view[i].pinned) and view[i + 1].opens:
            found = i
        if loose(state, view[i]):
            passed = passed + view[i].tokens
        i = i + 1
    return found


def place(wanted: tuple[Marker, ...], fixed: int, fixed_ttl: int, at: int) -> tuple[Marker, ...]:
    """The client's markers on messages, in order, with an anchor at slot `at` if a marker is spare.

    `fixed` markers stand outside the messages, and `fixed_ttl` is the shortest lifetime of those that precede them.
    Lifetimes may not rise along a request, so the anchor takes that of the marker after it.
    """
    room = max(MOST_MARKERS - max(fixed, 0), 0)
    kept = wanted[max(len(wanted) - room, 0) :]
    after = next((i for i in range(len(kept)) if kept[i].slot >= at), len(kept))
    if at < 0 or len(kept) == room or (after < len(kept) and kept[after].slot == at):
        return kept
    if len(kept) == 0:
        return (Marker(at, fixed_ttl),) if fixed > 0 else kept
    return kept[:after] + (Marker(at, kept[min(after, len(kept) - 1)].ttl),) + kept[after:]
