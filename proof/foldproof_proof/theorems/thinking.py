"""Signed thinking is sent only after the prefix that it was born with.

`born` is what the model saw when it wrote a message, followed by the slot of that message. `trusted` holds once the
message is appended, every transition keeps it, and after `strip` it says that the thinking has that prefix or is gone.
"""

from foldproof_kernel.append import append
from foldproof_kernel.fold import Ask, compress, first_piece, fold, fold_ask, fold_batch, swallows, widen
from foldproof_kernel.nudge import Pace
from foldproof_kernel.rewrite import distrust, revise, revise_head, rewrite, spend, strip
from foldproof_kernel.state import Limits, Message, Slot, State, find, seam, total
from foldproof_kernel.turn import settle
from foldproof_kernel.valve import clip, drain, enough, largest_result, valve
from foldproof_proof.hints import at_calls, during, hide, requires, use
from foldproof_proof.theorems.appending import append_keeps_invariant
from foldproof_proof.theorems.edits import guarded, shown
from foldproof_proof.theorems.history import Event, every_transition_keeps_invariant, happen, played
from foldproof_proof.theorems.invariant import well_formed
from foldproof_proof.theorems.relieving import protected_content_survives_the_valve


def extends(view: tuple[Slot, ...], born: tuple[Slot, ...]) -> bool:
    """The view starts with the same entries, in slots that have kept their bytes."""
    return len(born) <= len(view) and all(
        view[i].id == born[i].id and view[i].version == born[i].version and view[i].lo == born[i].lo
        for i in range(len(born))
    )


def is_gone(view: tuple[Slot, ...], entry: int) -> bool:
    return all(slot.thinking <= 0 or slot.lo != entry for slot in view)


def trusted(state: State, born: tuple[Slot, ...]) -> bool:
    """The thinking is marked as unsound, or it still has its prefix, or it is no longer in the view."""
    if len(born) == 0:
        return False
    entry = born[-1].lo
    recorded = 0 <= entry < state.entries and all(slot.lo <= entry for slot in born)
    return recorded and (state.sound <= entry or extends(state.view, born) or is_gone(state.view, entry))


def was_born_after(state: State, limits: Limits, message: Message, born: tuple[Slot, ...]) -> bool:
    """If there has been an edit since, the model may have seen anything. If not, see `slot_stays_until_an_edit`."""
    numbered = len(born) > 0 and born[-1].lo == state.entries and all(slot.lo <= state.entries for slot in born)
    return numbered and (message.born != state.edits or extends(append(state, limits, message).view, born))


def thinking_starts_out_trusted(state: State, limits: Limits, message: Message, born: tuple[Slot, ...]) -> None:
    """New thinking counts as sound only if nothing has been edited since the model wrote it."""
    requires(well_formed(state) and was_born_after(state, limits, message, born))
    assert trusted(append(state, limits, message), born)


def append_keeps_trust(state: State, limits: Limits, message: Message, born: tuple[Slot, ...]) -> None:
    """A new message does not make earlier thinking count as sound without its prefix."""
    requires(trusted(state, born))
    assert trusted(append(state, limits, message), born)


def fold_keeps_trust(
    state: State, limits: Limits, lo: int, hi: int, tokens: int, form: int, born: tuple[Slot, ...]
) -> None:
    """A fold marks as unsound all thinking whose prefix it changes."""
    hide(total)
    requires(trusted(state, born))
    assert trusted(fold(state, limits, lo, hi, tokens, form).state, born)


def rewrite_keeps_trust(state: State, at: int, tokens: int, thinking: int, form: int, born: tuple[Slot, ...]) -> None:
    """A rewrite marks as unsound all thinking whose prefix it changes, and any that it brings back."""
    requires(trusted(state, born))
    assert trusted(rewrite(state, at, tokens, thinking, form), born)


def no_thinking_outlives_its_head(state: State, born: tuple[Slot, ...]) -> None:
    """A new system prompt or list of tools, like a refused signature, marks all thinking as unsound."""
    requires(trusted(state, born))
    assert trusted(distrust(state), born) and distrust(state).sound <= born[-1].lo
    headed = revise_head(state)
    assert trusted(headed, born) and (len(state.view) == 0 or headed.sound <= born[-1].lo)


def _edits_keep_trust(born: tuple[Slot, ...]) -> None:
    """Every edit is made of folds and rewrites, so nothing else about them matters here."""
    hide(trusted, fold, rewrite, first_piece, widen, find, swallows, seam, total, enough, largest_result)
    at_calls(
        fold,
        lambda state, limits, lo, hi, tokens, form: use(fold_keeps_trust, state, limits, lo, hi, tokens, form, born),
    )
    at_calls(
        rewrite,
        lambda state, at, tokens, thinking, form: use(rewrite_keeps_trust, state, at, tokens, thinking, form, born),
    )
    during(spend, lambda current: trusted(current, born))


def revision_keeps_trust(state: State, limits: Limits, entry: int, message: Message, born: tuple[Slot, ...]) -> None:
    """The client's revision of a message marks as unsound all thinking whose prefix it changes."""
    _edits_keep_trust(born)
    requires(trusted(state, born))
    assert trusted(revise(state, limits, entry, message), born)


def compress_keeps_trust(state: State, limits: Limits, asks: tuple[Ask, ...], born: tuple[Slot, ...]) -> None:
    """`compress` marks as unsound all thinking whose prefix it changes."""
    _edits_keep_trust(born)
    requires(trusted(state, born))
    during(fold_ask, lambda done: trusted(done.state, born))
    during(fold_batch, lambda current: trusted(current, born))
    assert trusted(compress(state, limits, asks).state, born)


def valve_keeps_trust(state: State, limits: Limits, born: tuple[Slot, ...]) -> None:
    """The valve marks as unsound all thinking whose prefix it changes."""
    _edits_keep_trust(born)
    requires(trusted(state, born))
    during(drain, lambda done: trusted(done.state, born))
    during(clip, lambda current: trusted(current, born))
    assert trusted(valve(state, limits), born)


def stripped_view_has_only_born_thinking(state: State, binding: bool, born: tuple[Slot, ...]) -> None:
    """After `strip` on a model that binds it, thinking has the prefix it was born with or is gone."""
    requires(well_formed(state) and trusted(state, born))
    entry = born[-1].lo
    during(strip, lambda current: current.entries == state.entries)
    during(strip, lambda current: all(slot.tier == 0 or slot.thinking == 0 for slot in current.view))
    during(strip, lambda current, i: state.sound > entry or is_gone(current.view[:i], entry))
    during(strip, lambda current: state.sound <= entry or extends(current.view, born) or is_gone(current.view, entry))
    after = strip(state, binding)
    assert trusted(after, born)
    assert not binding or extends(after.view, born) or is_gone(after.view, entry)


def every_transition_keeps_trust(state: State, event: Event, born: tuple[Slot, ...]) -> None:
    """No transition leaves thinking marked as sound, and in the view, without the prefix it was born with."""
    hide(well_formed, trusted, extends, is_gone, shown, guarded, total)
    hide(append, revise, revise_head, distrust, compress, valve, strip)
    requires(well_formed(state) and trusted(state, born))
    use(append_keeps_trust, state, event.limits, event.message, born)
    use(revision_keeps_trust, state, event.limits, event.entry, event.message, born)
    use(no_thinking_outlives_its_head, state, born)
    use(compress_keeps_trust, state, event.limits, event.asks, born)
    use(valve_keeps_trust, state, event.limits, born)
    use(protected_content_survives_the_valve, state, event.limits, -1)
    use(stripped_view_has_only_born_thinking, valve(state, event.limits), event.binding, born)
    assert trusted(happen(state, event), born)


def sent_thinking_has_the_prefix_it_was_born_with(
    state: State, limits: Limits, message: Message, born: tuple[Slot, ...], events: tuple[Event, ...], pace: Pace
) -> None:
    """Whatever happens after thinking arrives, a model that binds it gets it after the same slots, or not at all."""
    hide(well_formed, trusted, extends, is_gone, shown, guarded, total, append, happen, valve, strip)
    requires(well_formed(state) and was_born_after(state, limits, message, born))
    arrived = append(state, limits, message)
    use(append_keeps_invariant, state, limits, message)
    use(thinking_starts_out_trusted, state, limits, message, born)
    at_calls(happen, lambda state, event: use(every_transition_keeps_invariant, state, event))
    at_calls(happen, lambda state, event: use(every_transition_keeps_trust, state, event, born))
    during(played, lambda current: well_formed(current) and trusted(current, born))
    later = played(arrived, events)
    use(valve_keeps_trust, later, limits, born)
    use(protected_content_survives_the_valve, later, limits, -1)
    use(stripped_view_has_only_born_thinking, valve(later, limits), True, born)
    sent = settle(later, limits, pace, True, False).state.view
    assert extends(sent, born) or is_gone(sent, born[-1].lo)
