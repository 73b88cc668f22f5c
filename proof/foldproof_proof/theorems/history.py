"""Any sequence of transitions, so that a theorem can speak of a whole conversation."""

from dataclasses import dataclass

from foldproof_kernel.append import append
from foldproof_kernel.fold import Ask, compress, first_piece, fold_ask, fold_batch, foldable, swallows, tier_over, widen
from foldproof_kernel.nudge import initial_pace
from foldproof_kernel.rewrite import distrust, revise, revise_head, spend, strip
from foldproof_kernel.spec import decreases, invariant
from foldproof_kernel.state import Limits, Message, State, find, seam, total
from foldproof_kernel.turn import settle
from foldproof_kernel.valve import clip, drain, enough, largest_result
from foldproof_proof.hints import at_calls, during, hide, requires, use
from foldproof_proof.theorems.appending import append_keeps_invariant
from foldproof_proof.theorems.batches import protected_content_survives_compress
from foldproof_proof.theorems.edits import guarded, shown
from foldproof_proof.theorems.invariant import well_formed
from foldproof_proof.theorems.rewriting import (
    a_new_head_keeps_invariant,
    distrust_changes_only_soundness,
    revisions_keep_invariant,
)
from foldproof_proof.theorems.settling import protected_content_survives_settling

APPEND = 0
REVISE = 1
NEW_HEAD = 2
DISTRUST = 3
COMPRESS = 4


@dataclass(frozen=True, slots=True)
class Event:
    """One of the transitions that the proxy makes, with its arguments. Any other kind than those above settles."""

    kind: int
    limits: Limits
    message: Message
    entry: int
    asks: tuple[Ask, ...]
    binding: bool


def happen(state: State, event: Event) -> State:
    if event.kind == APPEND:
        return append(state, event.limits, event.message)
    if event.kind == REVISE:
        return revise(state, event.limits, event.entry, event.message)
    if event.kind == NEW_HEAD:
        return revise_head(state)
    if event.kind == DISTRUST:
        return distrust(state)
    if event.kind == COMPRESS:
        return compress(state, event.limits, event.asks).state
    return settle(state, event.limits, initial_pace(), event.binding, False).state


def played(state: State, events: tuple[Event, ...]) -> State:
    current = state
    i = 0
    while i < len(events):
        invariant(lambda: i >= 0)
        decreases(lambda: len(events) - i)
        current = happen(current, events[i])
        i = i + 1
    return current


def every_transition_keeps_invariant(state: State, event: Event) -> None:
    """Every transition that the proxy makes keeps the invariant."""
    hide(well_formed, shown, guarded, total, append, revise, revise_head, distrust, compress, settle)
    requires(well_formed(state))
    use(append_keeps_invariant, state, event.limits, event.message)
    use(revisions_keep_invariant, state, event.limits, event.entry, event.message, -1)
    use(a_new_head_keeps_invariant, state, -1)
    use(distrust_changes_only_soundness, state)
    use(protected_content_survives_compress, state, event.limits, event.asks, -1)
    use(protected_content_survives_settling, state, event.limits, initial_pace(), event.binding, False, -1)
    assert well_formed(happen(state, event))


def unmoved(seen: State, state: State, k: int) -> bool:
    """Either an edit has been counted since `seen`, or no slot has left the view and slot `k` has kept its bytes."""
    if state.edits != seen.edits:
        return state.edits > seen.edits
    if len(state.view) < len(seen.view):
        return False
    if not 0 <= k < len(seen.view):
        return True
    return state.view[k].id == seen.view[k].id and state.view[k].version == seen.view[k].version


def every_change_counts_as_an_edit(seen: State, state: State, event: Event, k: int) -> None:
    """No transition changes a slot's bytes, or takes it from the view, without raising the count of edits."""
    hide(foldable, tier_over, first_piece, widen, find, swallows, seam, total, enough, largest_result)
    requires(unmoved(seen, state, k))
    during(fold_ask, lambda done: unmoved(seen, done.state, k))
    during(drain, lambda done: unmoved(seen, done.state, k))
    during(fold_batch, lambda current: unmoved(seen, current, k))
    during(spend, lambda current: unmoved(seen, current, k))
    during(clip, lambda current: unmoved(seen, current, k))
    during(strip, lambda current: unmoved(seen, current, k))
    assert unmoved(seen, happen(state, event), k)


def slot_stays_until_an_edit(state: State, events: tuple[Event, ...], k: int) -> None:
    """Over any number of transitions, a slot keeps its place and its bytes unless an edit is counted."""
    hide(happen)
    seen = state
    at_calls(happen, lambda state, event: use(every_change_counts_as_an_edit, seen, state, event, k))
    during(played, lambda current: unmoved(seen, current, k))
    assert unmoved(state, played(state, events), k)
