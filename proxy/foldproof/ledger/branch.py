"""A branch: all that is known at one step of the tree. It never changes, so requests share it without locks."""

from array import array
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import NamedTuple

from foldproof.jsonio import Json
from foldproof_kernel.nudge import Pace, initial_pace
from foldproof_kernel.scale import UNIT_SCALE
from foldproof_kernel.state import Slot, State, initial

# The stored order of each record's fields, which is part of the store's format.
SLOT = ("id", "version", "lo", "hi", "tier", "tokens", "thinking", "kind", "form", "unit", "opens", "pinned")
STATE = ("entries", "blocks", "edits", "sound", "waiting", "started", "request", "rules", "newest")
PACE = ("base", "pending", "reported", "held", "offered", "slivers")
slot_values, state_values, pace_values = attrgetter(*SLOT), attrgetter(*STATE), attrgetter(*PACE)


class Block(NamedTuple):
    number: int
    lo: int
    hi: int
    tier: int
    form: int
    tokens: int
    replaced: int  # the tokens that it took the place of
    children: list[int]  # the ids of the slots that it took the place of
    purpose: str  # "summary", "export", "delete", "pointer" or "stub"
    row: int  # where its words are stored


class Facts(NamedTuple):
    """The small values that each step stores whole."""

    kit: int = 0  # the guidance and tools that this conversation began with
    head: int = 0  # the fingerprint of the system prompt and tools
    scale: int = UNIT_SCALE  # reported tokens for each thousand estimated
    opening: bool = True  # the client has sent no assistant turn yet, so strangers may have the same history
    unfolded: int = 0  # estimated tokens of the client's messages
    spoken: bool = False  # hidden rounds have followed the client's last message, and it may have kept part of them
    notes: Mapping[str, int] = {}  # counters that tools and notices keep


def _numbers() -> "array[int]":
    return array("q")


@dataclass(frozen=True, slots=True)
class Branch:
    wire: str
    step: int = 0
    conversation: int = 0
    key: int = 0
    facts: Facts = field(default_factory=Facts)
    state: State = field(default_factory=initial)
    pace: Pace = field(default_factory=initial_pace)
    # For each position of the client's history:
    prints: "array[int]" = field(default_factory=_numbers)
    vouchers: "array[int]" = field(default_factory=_numbers)
    places: "array[int]" = field(default_factory=_numbers)  # its entry; ~entry if that is a recorded reply in its place
    # For each entry, the row of its text as it first came, and of its latest version if the client revised it:
    rows: "array[int]" = field(default_factory=_numbers)
    revised: Mapping[int, int] = field(default_factory=dict)
    blocks: tuple[Block, ...] = ()  # b1 first
    # For each slot of the view, the bytes that are sent, and their row:
    pieces: tuple[bytes, ...] = ()
    piece_rows: tuple[int, ...] = ()

    def extended(self, deltas: Iterable[Json]) -> "Branch":
        """The branch after one or more steps. The caller supplies its pieces and says which step it is."""
        prints, vouchers, places, rows = self.prints[:], self.vouchers[:], self.places[:], self.rows[:]
        revised: dict[int, int] = {}
        blocks = list(self.blocks)
        view, piece_rows = list(self.state.view), list(self.piece_rows)
        for delta in deltas:
            for position, print_, voucher in delta.get("changed", ()):
                prints[position], vouchers[position] = print_, voucher
            for print_, voucher, place in delta.get("signs", ()):
                prints.append(print_)
                vouchers.append(voucher)
                places.append(place)
            rows.extend(delta.get("rows", ()))
            if "first_row" in delta:
                rows[0] = delta["first_row"]
            revised.update(delta.get("revised", ()))
            blocks += map(Block._make, delta.get("blocks", ()))
            view[delta["keep"] :] = [Slot(*values) for values in delta.get("slots", ())]
            piece_rows[delta["keep"] :] = delta.get("pieces", ())
        return replace(
            self,
            facts=Facts._make(delta["facts"]),
            state=State(tuple(view), *delta["state"]),
            pace=Pace(*delta["pace"]),
            prints=prints,
            vouchers=vouchers,
            places=places,
            rows=rows,
            revised={**self.revised, **revised} if revised else self.revised,
            blocks=tuple(blocks),
            piece_rows=tuple(piece_rows),
        )
