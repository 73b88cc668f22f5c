"""Edits that keep every slot in its place: the client's revisions, spent notices and stripped thinking."""

from dataclasses import replace

from foldproof_kernel.rewrite import distrust, revise, revise_head, rewrite, spend, strip
from foldproof_kernel.state import CLIPPED, NOTICE, RESULT, SPENT, WHOLE, Limits, Message, Slot, State, covering, total
from foldproof_proof.hints import at_calls, during, hide, requires, use
from foldproof_proof.theorems.edits import only_rewrites
from foldproof_proof.theorems.invariant import the_invariant_bounds_the_counters, well_formed


def resized(slot: Slot, tokens: int, thinking: int, form: int) -> Slot:
    """A raw slot with new bytes. A block is never rewritten."""
    if slot.tier != 0:
        return slot
    size = max(tokens, 0)
    return replace(slot, version=slot.version + 1, tokens=size, thinking=max(min(thinking, size), 0), form=form)


def spent(slot: Slot, limits: Limits) -> Slot:
    shrinks = slot.kind == NOTICE and slot.form == WHOLE and slot.tokens > limits.receipt
    return resized(slot, limits.receipt, 0, SPENT) if shrinks else slot


def stripped(slot: Slot, sound: int) -> Slot:
    return resized(slot, slot.tokens - slot.thinking, 0, slot.form) if slot.thinking > 0 and slot.lo >= sound else slot


def a_rewrite_touches_one_slot(state: State, at: int, tokens: int, thinking: int, form: int) -> None:
    """A rewrite gives one raw slot new bytes and a new version, and does nothing to a block or outside the view."""
    view = state.view
    after = rewrite(state, at, tokens, thinking, form)
    if 0 <= at < len(view) and view[at].tier == 0:
        assert after.view == view[:at] + (resized(view[at], tokens, thinking, form),) + view[at + 1 :]
        assert after == replace(state, view=after.view, edits=state.edits + 1, sound=min(state.sound, view[at].lo))
        assert total(after.view) == total(view) - view[at].tokens + max(tokens, 0)
    else:
        assert after == state


def rewrite_keeps_invariant(state: State, at: int, tokens: int, thinking: int, form: int, k: int) -> None:
    """A rewrite keeps the invariant and every slot in its place."""
    requires(well_formed(state))
    assert only_rewrites(state, rewrite(state, at, tokens, thinking, form), k)


def _by_rewrites(k: int) -> None:
    """From here on, know of a rewrite only that."""
    hide(well_formed, rewrite)
    at_calls(
        rewrite,
        lambda state, at, tokens, thinking, form: use(rewrite_keeps_invariant, state, at, tokens, thinking, form, k),
    )


def a_revision_shows_the_clients_version(state: State, limits: Limits, entry: int, message: Message) -> None:
    """A visible message takes the client's version, clipped if it is too large; a fold over it stands."""
    at = covering(state.view, entry)
    after = revise(state, limits, entry, message)
    if at == len(state.view) or state.view[at].tier != 0:
        assert after == state
    else:
        slot = state.view[at]
        large = slot.form == CLIPPED or (slot.kind == RESULT and message.tokens > limits.oversize)
        if large and message.tokens > limits.clip:
            assert after == rewrite(state, at, limits.clip, 0, CLIPPED)
        else:
            assert after == rewrite(state, at, message.tokens, message.thinking, WHOLE)


def a_new_head_moves_the_seam_to_the_start(state: State) -> None:
    """When the system prompt or the tools change, a raw first slot gets a new version and no thinking stays sound."""
    requires(well_formed(state))
    after = revise_head(state)
    if len(state.view) == 0:
        assert after == state
    else:
        assert after.sound == 0 and after.edits == state.edits + 1 and after.view[1:] == state.view[1:]
        first = state.view[0]
        assert after.view[0] == replace(first, version=first.version + (1 if first.tier == 0 else 0))


def revisions_keep_invariant(state: State, limits: Limits, entry: int, message: Message, k: int) -> None:
    """The client's revision of a message keeps the invariant and every slot in its place."""
    _by_rewrites(k)
    requires(well_formed(state))
    assert only_rewrites(state, revise(state, limits, entry, message), k)


def a_new_head_keeps_invariant(state: State, k: int) -> None:
    """A change of the system prompt or the tools keeps the invariant and every slot in its place."""
    requires(well_formed(state))
    assert only_rewrites(state, revise_head(state), k)


def distrust_changes_only_soundness(state: State) -> None:
    """After a refused signature no thinking is sound, and nothing else changes."""
    requires(well_formed(state))
    assert distrust(state) == replace(state, sound=0) and well_formed(distrust(state))


def spending_shrinks_only_notices(state: State, limits: Limits, start: int, k: int) -> None:
    """From the start on, each whole notice larger than a receipt becomes one, and no other slot changes."""
    requires(0 <= k < len(state.view))
    old = state.view[k]
    during(
        spend,
        lambda current, i: (
            i >= start
            and len(current.view) == len(state.view)
            and current.view[k] == (spent(old, limits) if start <= k < i else old)
        ),
    )
    after = spend(state, limits, start)
    assert len(after.view) == len(state.view) and after.view[k] == (spent(old, limits) if start <= k else old)


def spend_keeps_invariant(state: State, limits: Limits, start: int, k: int) -> None:
    """Spending notices keeps the invariant and every slot in its place."""
    _by_rewrites(k)
    requires(well_formed(state))
    during(spend, lambda current: only_rewrites(state, current, k))
    assert only_rewrites(state, spend(state, limits, start), k)


def spending_never_grows_the_view(state: State, limits: Limits, start: int) -> None:
    """Spending notices never makes the view larger."""
    requires(limits.receipt >= 0)
    during(spend, lambda current: total(current.view) <= total(state.view))
    assert total(spend(state, limits, start).view) <= total(state.view)


def stripping_drops_only_unsound_thinking(state: State, binding: bool, k: int) -> None:
    """On a model that binds thinking, exactly the thinking from the first unsound entry on is dropped."""
    requires(0 <= k < len(state.view))
    old = state.view[k]
    during(
        strip,
        lambda current, i: (
            len(current.view) == len(state.view)
            and current.entries == state.entries
            and current.view[k] == (stripped(old, state.sound) if k < i else old)
        ),
    )
    after = strip(state, binding)
    if binding and state.sound != state.entries:
        assert after.view[k] == stripped(old, state.sound) and after.sound == state.entries
    else:
        assert after == state


def strip_keeps_invariant(state: State, binding: bool, k: int) -> None:
    """Stripping thinking keeps the invariant and every slot in its place."""
    _by_rewrites(k)
    requires(well_formed(state))
    during(strip, lambda current: only_rewrites(state, current, k))
    at_calls(well_formed, lambda state: use(the_invariant_bounds_the_counters, state, state.edits, state.entries))
    assert only_rewrites(state, strip(state, binding), k)
