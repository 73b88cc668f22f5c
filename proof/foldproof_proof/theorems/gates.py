"""What the tools and notices may add to the view."""

from foldproof_kernel.gates import (
    Advice,
    Match,
    advises,
    advisor_due,
    hint_of,
    joins_hint,
    may_delete,
    out_of_view,
    page_size,
    recall_budget,
    recallable,
    worth_recalling,
)
from foldproof_kernel.state import WHOLE, Limits, Slot, State, total
from foldproof_proof.hints import during, requires


def the_advisor_speaks_just_when_every_gate_is_open(
    advice: Advice, allowed: bool, size: int, window: int, listed: int
) -> None:
    """A notice comes exactly when it is allowed, 8 steps have passed, use is at least 40% and the list is new."""
    due = allowed and advice.waited > 7 and 5 * size >= 2 * window
    assert advisor_due(advice, allowed, size, window) == due
    assert advises(advice, allowed, size, window, listed) == (due and listed != 0 and listed != advice.listed)


def the_advisor_never_repeats_itself(waited: int, allowed: bool, size: int, window: int, listed: int) -> None:
    """However long it waits, the advisor does not name the same items twice running."""
    assert not advises(Advice(waited, listed), allowed, size, window, listed)


def a_large_deletion_needs_confirming(tokens: int, confirmed: bool) -> None:
    """A deletion is refused exactly when it is above 8,000 tokens and not confirmed."""
    assert may_delete(tokens, confirmed) != (tokens > 8_000 and not confirmed)


def a_page_never_floods_the_window(limits: Limits, size: int) -> None:
    """A page is at most 8,000 tokens and an eighth of the room; above 400, it takes at most half of what is free."""
    page = page_size(limits, size)
    assert page <= 8_000 and 8 * page <= limits.high
    assert page <= 400 or size + 2 * page <= limits.high


def a_page_is_as_large_as_it_may_be(limits: Limits, size: int) -> None:
    """One token more would break a bound on the page, so even a full view can be read from."""
    more = page_size(limits, size) + 1
    assert more > 8_000 or 8 * more > limits.high or (more > 400 and size + 2 * more > limits.high)


def a_hint_never_opens_the_valve(state: State, limits: Limits, allowed: bool) -> None:
    """A hint's budget is at most 1,000 tokens and an eighth of the room, and keeps the view within the valve's mark."""
    budget = recall_budget(state, limits, allowed)
    assert 0 <= budget <= 1_000
    assert budget == 0 or (total(state.view) + budget <= limits.high and 8 * budget <= limits.high)


def a_hint_waits_for_its_turn(state: State, limits: Limits, allowed: bool) -> None:
    """There is no hint unless it is allowed, something has been folded, and no call is waiting for its result."""
    requires(not allowed or state.blocks == 0 or state.waiting >= 1)
    assert recall_budget(state, limits, allowed) == 0


def a_hint_gets_all_the_room_it_may(state: State, limits: Limits) -> None:
    """When a hint may come, one token more would break a bound on its budget."""
    requires(state.blocks >= 1 and state.waiting == 0)
    more = recall_budget(state, limits, True) + 1
    assert more > 1_000 or 8 * more > limits.high or total(state.view) + more > limits.high


def only_what_is_out_of_view_is_recalled(
    view: tuple[Slot, ...], k: int, entry: int, revised: bool, deleted: bool
) -> None:
    """An entry may be recalled exactly when its slot does not show it whole, and it was not revised or deleted."""
    requires(0 <= k < len(view) and view[k].lo <= entry < view[k].hi)
    requires(all(view[i].lo > entry for i in range(k + 1, len(view))))
    assert out_of_view(view, entry) == (view[k].form != WHOLE)
    assert recallable(view, entry, revised, deleted) == (view[k].form != WHOLE and not (revised or deleted))


def an_entry_of_no_slot_is_never_found(view: tuple[Slot, ...], entry: int) -> None:
    """A search gives nothing that lies beyond the view's entries."""
    requires(all(slot.hi <= entry for slot in view))
    assert not out_of_view(view, entry)


def a_weak_match_is_not_recalled(score: int, asked: int) -> None:
    """A match is recalled exactly when it scores 75, and either 180 or 30% of the weight of the message."""
    assert worth_recalling(score, asked) == (score > 74 and (score >= 180 or 10 * score >= 3 * asked))


def a_hint_stays_within_its_budget(score: int, best: int, size: int, left: int) -> None:
    """A passage joins a hint exactly when it fits what is left and scores 40% of the best."""
    assert joins_hint(score, best, size, left) == (left - size >= 0 and 5 * score >= 2 * best)


def size_of(matches: tuple[Match, ...]) -> int:
    return sum(match.size for match in matches)


def deserves_a_hint(found: tuple[Match, ...], asked: int, budget: int) -> bool:
    return len(found) > 0 and worth_recalling(found[0].score, asked) and (not found[0].shown or found[0].size > budget)


def may_join(match: Match, best: Match) -> bool:
    return not match.shown and 5 * match.score >= 2 * best.score


def holder(matches: tuple[Match, ...], match: Match) -> int:
    return next((i for i in range(len(matches)) if matches[i] == match), len(matches))


def a_whole_hint_fits_its_budget(found: tuple[Match, ...], asked: int, budget: int) -> None:
    """However many passages a hint has, together they fit its budget."""
    during(hint_of, lambda chosen, left: left == budget - size_of(chosen) and (len(chosen) == 0 or left >= 0))
    hint = hint_of(found, asked, budget)
    assert len(hint) == 0 or size_of(hint) <= budget


def a_hint_holds_only_what_is_new_and_apt(found: tuple[Match, ...], asked: int, budget: int, k: int) -> None:
    """Each passage of a hint is out of view and scores 40% of the best, which is strong, and out of view if it fits."""
    requires(k >= 0)
    during(hint_of, lambda chosen: k >= len(chosen) or may_join(chosen[k], found[0]))
    hint = hint_of(found, asked, budget)
    requires(k < len(hint))
    assert deserves_a_hint(found, asked, budget) and may_join(hint[k], found[0])


def a_hint_leaves_out_only_what_does_not_fit(found: tuple[Match, ...], asked: int, budget: int, k: int) -> None:
    """When a hint is due, each passage that may join it does, or is larger than the room that the hint leaves."""
    requires(0 <= k < len(found) and all(match.size >= 0 for match in found))
    requires(deserves_a_hint(found, asked, budget) and may_join(found[k], found[0]))
    during(hint_of, lambda chosen, left: left == budget - size_of(chosen))
    during(hint_of, lambda chosen, left, i: i <= k or holder(chosen, found[k]) < len(chosen) or found[k].size > left)
    hint = hint_of(found, asked, budget)
    assert holder(hint, found[k]) < len(hint) or size_of(hint) + found[k].size > budget


def a_hint_keeps_the_ranking(found: tuple[Match, ...], asked: int, budget: int, first: int, second: int) -> None:
    """A hint's passages are among those found, in the same order, and none comes twice."""
    requires(0 <= first < second and all(found[i].rank == i for i in range(len(found))))
    during(hint_of, lambda chosen, i: i <= len(found) and (first >= len(chosen) or 0 <= chosen[first].rank < i))
    during(hint_of, lambda chosen, i: second >= len(chosen) or chosen[first].rank < chosen[second].rank < i)
    hint = hint_of(found, asked, budget)
    requires(second < len(hint))
    assert 0 <= hint[first].rank < hint[second].rank < len(found)
