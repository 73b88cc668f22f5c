"""The one transition that is not an edit: a new entry goes on the end of the view."""

from dataclasses import replace

from foldproof_kernel.state import ASSISTANT, CLIPPED, RESULT, USER, WHOLE, Limits, Message, Slot, State


def oversized(limits: Limits, kind: int, tokens: int) -> bool:
    return kind == RESULT and tokens > max(limits.oversize, limits.clip)


def opens_unit(state: State, message: Message) -> bool:
    """A unit is a user message or an assistant turn, with the results and reminders that follow it."""
    if len(state.view) == 0:
        return True
    if message.kind == ASSISTANT:
        return state.view[len(state.view) - 1].kind != ASSISTANT
    return message.kind == USER and state.waiting == 0


def pin_unit(view: tuple[Slot, ...], unit: int) -> tuple[Slot, ...]:
    return tuple(replace(slot, pinned=True) if slot.unit == unit else slot for slot in view)


def append(state: State, limits: Limits, message: Message) -> State:
    view = state.view
    id = state.entries + 1
    opens = opens_unit(state, message)
    unit = id if opens else view[len(view) - 1].unit
    inherited = not opens and view[len(view) - 1].pinned
    started = state.started or message.kind == ASSISTANT
    # A new unit means that the provider went on, so calls left unanswered before it are waited for no longer.
    waiting = (0 if opens else state.waiting) + max(message.calls, 0) - max(message.answers, 0)
    opening = len(view) == 0 or not started or (message.asks and state.request == 0)
    # A result that nothing waits for answers an earlier unit. Its call is pinned by the codec, so it must stay too.
    pinned = inherited or message.pinned or waiting < 0 or opening
    clipped = oversized(limits, message.kind, message.tokens)
    tokens = max(limits.clip if clipped else message.tokens, 0)
    thinking = min(max(message.thinking, 0), tokens)
    slot = Slot(
        id, 0, state.entries, id, 0, tokens, thinking, message.kind, CLIPPED if clipped else WHOLE, unit, opens, pinned
    )
    sound = state.sound == state.entries and (thinking == 0 or message.born == state.edits)
    return State(
        view=(pin_unit(view, unit) if pinned and not opens and not inherited else view) + (slot,),
        entries=id,
        blocks=state.blocks,
        edits=state.edits,
        sound=id if sound else state.sound,
        waiting=max(waiting, 0),
        started=started,
        request=unit if message.asks else state.request,
        rules=unit if message.rules else state.rules,
        newest=unit if message.client else state.newest,
    )
