"""Where cache markers go. They are not content, so they are placed afresh for each request."""

from dataclasses import dataclass

from foldproof_kernel.ranges import loose
from foldproof_kernel.state import Limits, State

MOST_MARKERS = 4


@dataclass(frozen=True, slots=True)
class Marker:
    slot: int  # a view index
    ttl: int  # seconds


def anchor(state: State, limits: Limits) -> int:
    """The end of the leading blocks, where the next fold's seam is expected, or -1. Slivers among them do not count."""
    view = state.view
    return next(
        (
            i
            for i in reversed(range(len(view) - 1))
            if (view[i].tier > 0 or view[i].pinned) and view[i + 1].opens and loose(state, view[:i]) < limits.gain
        ),
        -1,
    )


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
