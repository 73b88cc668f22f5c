"""Folding: a run of whole units leaves the view and one block takes its place."""

from dataclasses import dataclass, replace

from foldproof_kernel.rewrite import spend
from foldproof_kernel.spec import decreases, invariant
from foldproof_kernel.state import (
    BLOCK,
    POINTER,
    SUMMARY,
    TOP_TIER,
    Limits,
    Slot,
    State,
    find,
    leaves_tail,
    protected,
    seam,
    tail_start,
    total,
)

# Why a fold was refused.
ACCEPTED = 0
NOT_IN_VIEW = 1
REVERSED = 2
PROTECTED = 3
NO_SAVING = 4
EMPTY_BATCH = 5
OVERLAP = 6


@dataclass(frozen=True, slots=True)
class Span:
    """View indices `lo` to `hi`, the last excluded."""

    lo: int
    hi: int


NOTHING = Span(0, 0)


@dataclass(frozen=True, slots=True)
class Ask:
    """A requested fold: the ids of its first and last slots, and the size of the block offered for them."""

    first: int
    last: int
    tokens: int


@dataclass(frozen=True, slots=True)
class Outcome:
    state: State
    reason: int
    culprit: int  # which ask of a batch was refused


@dataclass(frozen=True, slots=True)
class Progress:
    """Part of the way through an ask. `rest` is what is left of its range."""

    state: State
    reason: int
    rest: Span


def foldable(state: State, limits: Limits, lo: int, hi: int) -> bool:
    """The one definition: whole units, none of them protected, with the tail left over."""
    view = state.view
    return (
        0 <= lo < hi
        and leaves_tail(view, limits, hi)
        and view[lo].opens
        and all(not protected(state, view[i]) for i in range(lo, hi))
    )


def widen(view: tuple[Slot, ...], lo: int, hi: int) -> Span:
    """The smallest run of whole units that holds a range, or nothing if the range is not in the view."""
    if not 0 <= lo < hi <= len(view):
        return NOTHING
    left = next((i for i in reversed(range(lo + 1)) if view[i].opens), lo)
    return Span(left, next((i for i in range(hi, len(view)) if view[i].opens), len(view)))


def first_piece(state: State, limits: Limits, span: Span) -> Span:
    """The first run of slots in the span that are neither protected nor in the tail. It is empty if there is none."""
    view = state.view
    end = min(span.hi, tail_start(view, limits))
    start = next((i for i in range(max(span.lo, 0), end) if not protected(state, view[i])), end)
    return Span(start, next((i for i in range(start, end) if protected(state, view[i])), end))


def project(state: State, limits: Limits, lo: int, hi: int) -> Span:
    """Widen a range to whole units and give its first foldable piece, which is empty if there is none."""
    return first_piece(state, limits, widen(state.view, lo, hi))


def tier_over(view: tuple[Slot, ...], lo: int, hi: int) -> int:
    """One above the highest tier in the range, up to the top."""
    if any(slot.tier >= 2 for slot in view[lo:hi]):
        return TOP_TIER
    return 2 if any(slot.tier == 1 for slot in view[lo:hi]) else 1


def fold(state: State, limits: Limits, lo: int, hi: int, tokens: int, form: int) -> Outcome:
    """Fold exactly this range into a block of this size."""
    view = state.view
    if not foldable(state, limits, lo, hi):
        return Outcome(state, PROTECTED, 0)
    if not 0 <= tokens < total(view[lo:hi]):
        return Outcome(state, NO_SAVING, 0)
    id = -(state.blocks + 1)
    block = Slot(id, 0, view[lo].lo, view[hi - 1].hi, tier_over(view, lo, hi), tokens, 0, BLOCK, form, id, True, False)
    folded = replace(
        state,
        view=view[:lo] + (block,) + view[hi:],
        blocks=state.blocks + 1,
        edits=state.edits + 1,
        sound=min(state.sound, block.lo),
    )
    return Outcome(folded, ACCEPTED, 0)


def fold_piece(done: Progress, limits: Limits, tokens: int) -> Progress:
    """Try the next piece: as the summary, or as a pointer once the summary is placed."""
    piece = first_piece(done.state, limits, done.rest)
    if piece.lo == piece.hi:
        return replace(done, rest=NOTHING)
    placed = done.reason == ACCEPTED
    outcome = fold(
        done.state, limits, piece.lo, piece.hi, limits.stub if placed else tokens, POINTER if placed else SUMMARY
    )
    gone = len(done.state.view) - len(outcome.state.view)
    return Progress(outcome.state, ACCEPTED if placed else outcome.reason, Span(piece.hi - gone, done.rest.hi - gone))


def fold_ask(state: State, limits: Limits, ask: Ask) -> Outcome:
    """Fold around protected units: the summary takes the first piece that it shrinks, and later pieces point to it."""
    first = find(state.view, ask.first)
    last = find(state.view, ask.last)
    if first == len(state.view) or last == len(state.view):
        return Outcome(state, NOT_IN_VIEW, 0)
    if first > last:
        return Outcome(state, REVERSED, 0)
    done = Progress(state, PROTECTED, widen(state.view, first, last + 1))
    while done.rest.lo < done.rest.hi:
        decreases(lambda: done.rest.hi - done.rest.lo)
        done = fold_piece(done, limits, ask.tokens)
    return Outcome(done.state, done.reason, 0)


def swallows(view: tuple[Slot, ...], ask: Ask, blocks: int) -> bool:
    """The ask covers a block made after the first `blocks`, whose summary the model would then never see."""
    return any(slot.id < -blocks for slot in view[find(view, ask.first) : find(view, ask.last) + 1])


def fold_batch(state: State, limits: Limits, asks: tuple[Ask, ...]) -> Outcome:
    """All of the asks, or none."""
    if len(asks) == 0:
        return Outcome(state, EMPTY_BATCH, 0)
    current = state
    i = 0
    while i < len(asks):
        invariant(lambda: i >= 0)
        decreases(lambda: len(asks) - i)
        outcome = fold_ask(current, limits, asks[i])
        if outcome.reason != ACCEPTED:
            return Outcome(state, outcome.reason, i)
        if swallows(current.view, asks[i], state.blocks):
            return Outcome(state, OVERLAP, i)
        current = outcome.state
        i = i + 1
    return Outcome(current, ACCEPTED, 0)


def compress(state: State, limits: Limits, asks: tuple[Ask, ...]) -> Outcome:
    """A batch, and in the same edit the notices behind its seam shrink, since they are billed again anyway."""
    outcome = fold_batch(state, limits, asks)
    if outcome.reason != ACCEPTED:
        return outcome
    return Outcome(spend(outcome.state, limits, seam(state.view, outcome.state.view)), ACCEPTED, 0)
