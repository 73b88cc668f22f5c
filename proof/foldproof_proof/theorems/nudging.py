"""When the model is asked to fold."""

from dataclasses import replace

from foldproof_kernel.fold import Span
from foldproof_kernel.nudge import Nudge, Pace, folded, initial_pace, nudge, offer, replied, shrunk
from foldproof_kernel.ranges import recommend, ripe_tier
from foldproof_kernel.spec import decreases, invariant
from foldproof_kernel.state import SUMMARY, Limits, State, tail_start, total
from foldproof_proof.hints import hide, requires


def size_of(state: State, spans: tuple[Span, ...]) -> int:
    return sum(total(state.view[span.lo : span.hi]) for span in spans)


def gates_open(state: State, limits: Limits, pace: Pace) -> bool:
    """The view is past the floor, it has grown by a step (four fifths, if the tail is short), and enough is offered."""
    size = total(state.view)
    spans = offer(state, limits, pace)
    short = 2 * total(state.view[tail_start(state.view, limits) :]) <= 3 * limits.tail_tokens
    early = short and 5 * size >= 5 * pace.base + 4 * limits.step
    grown = size >= limits.floor and (size >= pace.base + limits.step or early)
    return grown and len(spans) > 0 and size_of(state, spans) >= limits.gain


def pressing(state: State, limits: Limits, pace: Pace) -> bool:
    """By our own estimate, the view is past the urgent mark and has grown by the smaller step."""
    return total(state.view) >= max(limits.urgent, pace.base + limits.urgent_step)


def nudge_fires_just_when_gates_open(state: State, limits: Limits, pace: Pace, can_follow: bool) -> None:
    """A nudge goes out just when the wire allows it and the three gates are open, or it is urgent and has a range."""
    hide(offer, tail_start)
    spans = offer(state, limits, pace)
    confirmed = pace.reported >= limits.urgent or pace.held >= 2
    urgent = pressing(state, limits, pace) and confirmed and len(spans) > 0
    waited = replace(pace, held=pace.held + 1 if pressing(state, limits, pace) and not confirmed else pace.held)
    decided = nudge(state, limits, pace, can_follow)
    if can_follow and (urgent or gates_open(state, limits, pace)):
        assert decided == Nudge(
            replace(waited, pending=total(state.view), offered=size_of(state, spans)), spans, urgent
        )
    else:
        assert decided == Nudge(waited, (), False)


def calls_for_urgency(state: State, limits: Limits, pace: Pace) -> bool:
    return pressing(state, limits, pace) and len(offer(state, limits, pace)) > 0


def urgent_nudge_is_held_two_turns_at_most(
    first: State, second: State, third: State, limits: Limits, pace: Pace, usage: int, later_usage: int
) -> None:
    """Of three turns running that are urgent by our estimate, one nudges, whatever usage the provider reports."""
    hide(recommend, tail_start)
    requires(pace.held >= 0 and pace.pending < 0 and calls_for_urgency(first, limits, pace))
    requires(calls_for_urgency(second, limits, pace) and calls_for_urgency(third, limits, pace))
    one = nudge(first, limits, pace, True)
    two = nudge(second, limits, replied(one.pace, usage), True)
    three = nudge(third, limits, replied(two.pace, later_usage), True)
    assert len(one.spans) > 0 or len(two.spans) > 0 or (three.urgent and len(three.spans) > 0)


def aborts_cannot_starve_the_nudge(aborted: tuple[State, ...], state: State, limits: Limits, pace: Pace) -> None:
    """After any number of turns that got no reply, nudged or not, gates that would have been open still nudge."""
    hide(recommend, tail_start)
    requires(gates_open(state, limits, pace))
    current = pace
    i = 0
    while i < len(aborted):
        invariant(lambda: i >= 0 and current.base == pace.base and current.slivers == pace.slivers)
        decreases(lambda: len(aborted) - i)
        current = nudge(aborted[i], limits, current, True).pace
        i = i + 1
    assert current.base == pace.base and current.slivers == pace.slivers
    assert len(nudge(state, limits, replace(current, slivers=pace.slivers), True).spans) > 0


def quiet_until_grown(state: State, limits: Limits, pace: Pace, since: int) -> bool:
    growth = total(state.view) - since
    grown = growth >= min(limits.step, limits.urgent_step) or 5 * growth >= 4 * limits.step
    return grown or len(nudge(state, limits, pace, True).spans) == 0


def declined_nudge_waits_for_growth(state: State, later: State, limits: Limits, pace: Pace, usage: int) -> None:
    """Once the model has replied to a nudge, the next waits until the view has grown again."""
    hide(offer, tail_start)
    decided = nudge(state, limits, pace, True)
    requires(len(decided.spans) > 0 and total(state.view) >= 0)
    assert quiet_until_grown(later, limits, replied(decided.pace, usage), total(state.view))


def stale_usage_cannot_nudge_after_a_fold(
    state: State, limits: Limits, pace: Pace, before: int, after: int, by_model: bool, usage: int
) -> None:
    """After a fold nothing nudges until the view has grown again, even if usage for the old view arrives late."""
    hide(offer, tail_start)
    fresh = folded(pace, before, after, by_model)
    assert fresh == Pace(base=after, pending=-1, reported=0, held=0, offered=0, slivers=fresh.slivers)
    assert quiet_until_grown(state, limits, fresh, after)
    assert quiet_until_grown(state, limits, replied(fresh, usage), after)


def slivers_are_counted(pace: Pace, before: int, after: int, by_model: bool) -> None:
    """A fold that answers a nudge and saves under a fifth of the offer is a sliver, and a larger one ends the count."""
    slivers = folded(pace, before, after, by_model).slivers
    if not by_model or pace.offered <= 0:
        assert slivers == pace.slivers
    else:
        assert slivers == (pace.slivers + 1 if 5 * (before - after) < pace.offered else 0)


def slivers_escalate(state: State, limits: Limits, pace: Pace) -> None:
    """After two slivers running, and not before, two summaries of tier 1 or 2 are enough to be offered again."""
    hide(recommend)
    assert offer(state, limits, pace) == recommend(state, limits, pace.slivers >= 2)
    first = sum(1 for slot in state.view if slot.tier == 1 and slot.form == SUMMARY)
    second = sum(1 for slot in state.view if slot.tier == 2 and slot.form == SUMMARY)
    assert max(first, second) < 2 or ripe_tier(state.view, limits, True) > 0


def growth_is_counted_from_the_last_answer(pace: Pace, usage: int, size: int) -> None:
    """Growth counts from nothing, then from each nudge that got a reply, or from less if the client shrank the view."""
    assert initial_pace() == Pace(base=0, pending=-1, reported=0, held=0, offered=0, slivers=0)
    base = pace.pending if pace.pending >= 0 else pace.base
    assert replied(pace, usage) == replace(pace, base=base, pending=-1, reported=usage)
    lowered = Pace(
        min(pace.base, size), min(pace.pending, size), min(pace.reported, size), pace.held, pace.offered, pace.slivers
    )
    assert shrunk(pace, size) == lowered
