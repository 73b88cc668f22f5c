"""Edits that keep a raw slot in its place and give it new bytes."""

from dataclasses import replace

from foldproof_kernel.append import oversized
from foldproof_kernel.spec import decreases, invariant
from foldproof_kernel.state import CLIPPED, NOTICE, SPENT, WHOLE, Limits, Message, State, covering


def rewrite(state: State, at: int, tokens: int, thinking: int, form: int) -> State:
    view = state.view
    if not 0 <= at < len(view) or view[at].tier != 0:
        return state
    size = max(tokens, 0)
    slot = replace(view[at], version=view[at].version + 1, tokens=size, thinking=min(max(thinking, 0), size), form=form)
    return replace(
        state, view=view[:at] + (slot,) + view[at + 1 :], edits=state.edits + 1, sound=min(state.sound, slot.lo)
    )


def revise(state: State, limits: Limits, entry: int, message: Message) -> State:
    """The client changed a message. A fold over it stands; if it is visible, the client's version is shown."""
    at = covering(state.view, entry)
    if at == len(state.view):
        return state
    slot = state.view[at]
    if oversized(limits, slot.kind, message.tokens) or (slot.form == CLIPPED and message.tokens > limits.clip):
        return rewrite(state, at, limits.clip, 0, CLIPPED)
    return rewrite(state, at, message.tokens, message.thinking, WHOLE)


def revise_head(state: State) -> State:
    """The client changed its system prompt or its tools, which stand before every slot."""
    if len(state.view) == 0:
        return state
    first = state.view[0]
    # If the first slot is a block, the rewrite does nothing, yet all thinking has lost its prefix.
    return replace(rewrite(state, 0, first.tokens, first.thinking, first.form), edits=state.edits + 1, sound=0)


def spend(state: State, limits: Limits, start: int) -> State:
    """Shrink the notices from `start` on to their receipts."""
    current = state
    i = max(start, 0)
    while i < len(current.view):
        invariant(lambda: i >= 0)
        decreases(lambda: len(current.view) - i)
        slot = current.view[i]
        if slot.kind == NOTICE and slot.form == WHOLE and slot.tokens > limits.receipt:
            current = rewrite(current, i, limits.receipt, 0, SPENT)
        i = i + 1
    return current


def strip(state: State, binding: bool) -> State:
    """On a model that binds thinking to its prefix, drop for good the thinking whose prefix has changed."""
    if not binding or state.sound == state.entries:
        return state
    current = state
    i = 0
    while i < len(current.view):
        invariant(lambda: i >= 0)
        decreases(lambda: len(current.view) - i)
        slot = current.view[i]
        if slot.thinking > 0 and slot.lo >= state.sound:
            current = rewrite(current, i, slot.tokens - slot.thinking, 0, slot.form)
        i = i + 1
    return replace(current, sound=current.entries)


def distrust(state: State) -> State:
    """The provider refused a signature and does not say reliably which, so none is sound."""
    return replace(state, sound=0)
