"""The records that the kernel works on, and what is protected.

The ledger is a list of entries, numbered from 0. The view is a tuple of slots that tile those entries: a raw slot
shows one entry, and a block stands for a run of them. The kernel sees sizes and flags; text stays in the ledger.
"""

from dataclasses import dataclass

# What a slot holds.
USER = 0
REMINDER = 1  # a system or developer message; it belongs to the unit before it
ASSISTANT = 2
RESULT = 3
NOTICE = 4  # our own words to the model, such as a nudge
BLOCK = 5

# How a slot is shown. The first three are for raw slots, the rest for blocks.
WHOLE = 0
CLIPPED = 1
SPENT = 2  # a notice that has shrunk to its receipt
SUMMARY = 3
POINTER = 4  # a later piece of a range whose summary stands earlier
STUB = 5  # made by the valve, without the model

TOP_TIER = 3


@dataclass(frozen=True, slots=True)
class Slot:
    """Entries `lo` to `hi`, the last excluded. The id and the version together name the slot's bytes."""

    id: int  # message m00012 has id 12, and block b3 has id -3
    version: int
    lo: int
    hi: int
    tier: int  # 0 for a raw slot
    tokens: int
    thinking: int  # how many of the tokens are signed thinking
    kind: int
    form: int
    unit: int  # the id of the slot that opens this slot's unit
    opens: bool
    pinned: bool  # protected for good; alike across a unit


@dataclass(frozen=True, slots=True)
class State:
    view: tuple[Slot, ...]
    entries: int
    blocks: int
    edits: int  # rises whenever a slot that was in the view changes or leaves
    sound: int  # thinking in entries before this one still has the prefix it was born with
    waiting: int  # calls of the newest assistant turn that have no result yet
    started: bool  # an assistant turn has been seen; all that came before it is the opening
    request: int  # the unit of the latest user request, or 0
    rules: int  # the unit of the newest copy of the project's instructions, or 0
    newest: int  # the unit of the client's newest message, or 0


@dataclass(frozen=True, slots=True)
class Message:
    """What the kernel is told of one entry."""

    kind: int
    tokens: int
    thinking: int
    calls: int  # tool calls made
    answers: int  # tool results given
    pinned: bool  # it carries state, or involves a protected tool
    asks: bool  # it holds words of the user
    rules: bool  # it holds the project's instructions
    client: bool  # the client sent it; otherwise it is ours
    born: int  # `edits` of the state that the model saw when it wrote this, or -1


@dataclass(frozen=True, slots=True)
class Limits:
    """Thresholds. Those on the size of the view leave out the system prompt and the tools."""

    tail_slots: int
    tail_tokens: int
    high: int  # the valve opens above this
    low: int  # and folds down to this
    oversize: int  # a result above this is clipped as it arrives
    clip: int  # the size of a clipped result
    stub: int  # the size of a stub or a pointer
    receipt: int  # the size of a spent notice
    floor: int
    step: int
    gain: int  # foldable tokens that make a nudge worth sending
    urgent: int
    urgent_step: int
    least: int  # the smallest range that is recommended
    tier2_blocks: int
    tier2_tokens: int
    tier3_blocks: int


def initial() -> State:
    return State((), 0, 0, 0, 0, 0, False, 0, 0, 0)


def total(view: tuple[Slot, ...]) -> int:
    return sum(slot.tokens for slot in view)


def protected(state: State, slot: Slot) -> bool:
    """Protected wherever it stands. The tail is protected too, by its position."""
    return slot.pinned or slot.unit == state.request or slot.unit == state.rules or slot.unit == state.newest


def leaves_tail(view: tuple[Slot, ...], limits: Limits, at: int) -> bool:
    """A unit opens at `at`, and from there on lie enough slots and tokens to be the protected tail."""
    return (
        0 <= at < len(view)
        and len(view) - at >= limits.tail_slots
        and view[at].opens
        and total(view[at:]) >= limits.tail_tokens
    )


def tail_start(view: tuple[Slot, ...], limits: Limits) -> int:
    return next((i for i in reversed(range(len(view))) if leaves_tail(view, limits, i)), 0)


def find(view: tuple[Slot, ...], id: int) -> int:
    """The index of the slot with this id, or the length of the view."""
    return next((i for i in range(len(view)) if view[i].id == id), len(view))


def covering(view: tuple[Slot, ...], entry: int) -> int:
    """The index of the slot that shows or stands for this entry, or the length of the view."""
    return next((i for i in reversed(range(len(view))) if view[i].lo <= entry < view[i].hi), len(view))


def seam(before: tuple[Slot, ...], after: tuple[Slot, ...]) -> int:
    """How many leading slots have kept their bytes."""
    shared = min(len(before), len(after))
    return next(
        (i for i in range(shared) if before[i].id != after[i].id or before[i].version != after[i].version), shared
    )
