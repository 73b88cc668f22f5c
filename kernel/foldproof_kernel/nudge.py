"""When to ask the model to fold."""

from dataclasses import dataclass, replace

from foldproof_kernel.fold import Span
from foldproof_kernel.ranges import recommend
from foldproof_kernel.state import Limits, State, tail_start, total

MOST_HELD = 2
SLIVER_SHARE = 5  # a fold that saves less than one part in this many of the offer is a sliver
SLIVERS_TO_ESCALATE = 2


@dataclass(frozen=True, slots=True)
class Pace:
    base: int  # the view's size at the last fold, or at the last nudge that the model replied to
    pending: int  # the view's size at a nudge that has had no reply yet, or -1
    reported: int  # the view's size as the provider last reported it, or 0 after a fold
    held: int  # turns for which an urgent nudge has waited for reported usage
    offered: int  # tokens in the ranges of the last nudge, or 0 once a fold has followed it
    slivers: int  # nudges running whose fold was a sliver


@dataclass(frozen=True, slots=True)
class Nudge:
    """No spans means no nudge."""

    pace: Pace
    spans: tuple[Span, ...]
    urgent: bool


def initial_pace() -> Pace:
    return Pace(0, -1, 0, 0, 0, 0)


def offer(state: State, limits: Limits, pace: Pace) -> tuple[Span, ...]:
    return recommend(state, limits, pace.slivers >= SLIVERS_TO_ESCALATE)


def has_grown(state: State, limits: Limits, grown: int) -> bool:
    """By a step; or by four fifths of one, at a moment when the tail that a fold would bill again is short."""
    if grown >= limits.step:
        return True
    view = state.view
    return 5 * grown >= 4 * limits.step and 2 * total(view[tail_start(view, limits) :]) <= 3 * limits.tail_tokens


def nudge(state: State, limits: Limits, pace: Pace, can_follow: bool) -> Nudge:
    """Decide once for each turn. `can_follow` is false when the wire allows nothing after the newest message."""
    size = total(state.view)
    grown = size - pace.base
    pressing = size >= limits.urgent and grown >= limits.urgent_step
    hold = pressing and pace.reported < limits.urgent and pace.held < MOST_HELD
    urgent = pressing and not hold
    waited = replace(pace, held=pace.held + 1) if hold else pace
    if not can_follow or not (urgent or (size >= limits.floor and has_grown(state, limits, grown))):
        return Nudge(waited, (), False)
    spans = offer(state, limits, pace)
    offered = sum(total(state.view[span.lo : span.hi]) for span in spans)
    if len(spans) == 0 or not (urgent or offered >= limits.gain):
        return Nudge(waited, (), False)
    return Nudge(replace(waited, pending=size, offered=offered), spans, urgent)


def replied(pace: Pace, reported: int) -> Pace:
    """The model finished a reply. Only this moves the base to a nudge, so an aborted turn costs no growth."""
    return replace(pace, base=pace.base if pace.pending < 0 else pace.pending, pending=-1, reported=reported)


def folded(pace: Pace, before: int, after: int, by_model: bool) -> Pace:
    """The view went from `before` to `after` tokens; usage reported for the old view no longer counts."""
    slivers = pace.slivers
    if by_model and pace.offered > 0:
        slivers = slivers + 1 if (before - after) * SLIVER_SHARE < pace.offered else 0
    return Pace(after, -1, 0, 0, 0, slivers)


def shrunk(pace: Pace, size: int) -> Pace:
    """The client's own edit left `size` tokens. Growth counts from there if that is below the base."""
    return replace(pace, base=min(pace.base, size), pending=min(pace.pending, size), reported=min(pace.reported, size))
