"""A turn without an edit."""

from dataclasses import replace

from foldproof_kernel.append import append
from foldproof_kernel.state import ASSISTANT, CLIPPED, RESULT, USER, WHOLE, Limits, Message, State, protected, seam
from foldproof_proof.hints import requires
from foldproof_proof.theorems.invariant import well_formed


def append_keeps_invariant(state: State, limits: Limits, message: Message) -> None:
    """Appending a message keeps the invariant."""
    requires(well_formed(state))
    assert well_formed(append(state, limits, message))


def a_turn_only_appends(state: State, limits: Limits, message: Message) -> None:
    """A message adds one slot at the end, and earlier slots keep their bytes: at most their unit becomes pinned."""
    view = state.view
    after = append(state, limits, message)
    assert len(after.view) == len(view) + 1
    assert all(replace(after.view[i], pinned=view[i].pinned) == view[i] for i in range(len(view)))
    assert seam(view, after.view) == len(view)
    assert after.entries == state.entries + 1 and after.blocks == state.blocks and after.edits == state.edits
    new = after.view[-1]
    spreads = new.pinned and not new.opens and not view[-1].pinned
    assert all(
        after.view[i].pinned == (view[i].pinned or (spreads and view[i].unit == new.unit)) for i in range(len(view))
    )


def a_message_arrives_whole_unless_oversized(state: State, limits: Limits, message: Message) -> None:
    """A message gets a raw slot with the next id and its own size; only a result above both limits is clipped."""
    new = append(state, limits, message).view[-1]
    assert new.id == new.hi == state.entries + 1 and new.lo == state.entries
    assert new.version == 0 and new.tier == 0 and new.kind == message.kind
    if message.kind == RESULT and message.tokens > limits.oversize and message.tokens > limits.clip:
        assert new.form == CLIPPED and new.tokens == max(limits.clip, 0)
    else:
        assert new.form == WHOLE and new.tokens == max(message.tokens, 0)
    assert new.thinking == max(min(message.thinking, new.tokens), 0)


def results_join_their_call(state: State, limits: Limits, message: Message) -> None:
    """Only a new assistant turn, or a user message that no call awaits, opens a unit; all else joins the last one."""
    view = state.view
    after = append(state, limits, message)
    new = after.view[-1]
    turn = message.kind == ASSISTANT and (len(view) == 0 or view[-1].kind != ASSISTANT)
    assert new.opens == (len(view) == 0 or turn or (message.kind == USER and state.waiting == 0))
    assert new.unit == (new.id if new.opens else view[-1].unit)
    calls = max(message.calls, 0) + (0 if new.opens else state.waiting)
    assert after.waiting == max(calls - max(message.answers, 0), 0)


def append_protects_what_it_should(state: State, limits: Limits, message: Message) -> None:
    """The opening, the first request, stray results and marked messages are pinned, and the latest roles move on."""
    after = append(state, limits, message)
    new = after.view[-1]
    stray = max(message.answers, 0) > max(message.calls, 0) + (0 if new.opens else state.waiting)
    first_request = message.asks and state.request == 0
    inherited = not new.opens and state.view[-1].pinned
    assert after.started == (state.started or message.kind == ASSISTANT)
    opening = len(state.view) == 0 or not after.started
    assert new.pinned == (message.pinned or opening or first_request or stray or inherited)
    assert after.request == (new.unit if message.asks else state.request)
    assert after.rules == (new.unit if message.rules else state.rules)
    assert after.newest == (new.unit if message.client else state.newest)
    assert protected(after, new) or not (message.asks or message.rules or message.client)


def append_extends_only_sound_thinking(state: State, limits: Limits, message: Message) -> None:
    """A new entry is sound just when all before it is, and it has no thinking or was born since the last edit."""
    after = append(state, limits, message)
    fresh = after.view[-1].thinking == 0 or message.born == state.edits
    assert after.sound == (after.entries if state.sound == state.entries and fresh else state.sound)
