"""Whose reply an assistant turn is, and whose steps a request may continue."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Echo:
    """What survives a client's handling of a reply. Clients trim and merge text, and rewrite arguments."""

    voucher: int  # a hash of its random call ids, or 0
    gist: int  # a hash of its text and calls


def same_reply(given: Echo, echoed: Echo) -> bool:
    if given.voucher != 0 and echoed.voucher != 0:
        return given.voucher == echoed.voucher
    return given.gist == echoed.gist


def may_inherit(echoed: bool, opening: bool, answered: bool, same_head: bool) -> bool:
    """Whether a request may continue a step that its history aligns with.

    Anyone can send the same `opening`. If the step holds more than that, because hidden rounds have `answered` it or
    its system prompt is another, only the client that has `echoed` its reply may go on from it.
    """
    return echoed or not opening or (same_head and not answered)


def would_repeat(echoed: bool, has_turn: bool, spoken: bool) -> bool:
    """An assistant turn that echoes no known reply may hold part of a step's hidden rounds, so cannot follow them."""
    return has_turn and spoken and not echoed


def is_rerun(echoed: bool, asked_at: int, step_at: int) -> bool:
    """Whether a request that repeats an old step's history belongs to a second run, and is no retry of that step.

    It does if it has `echoed` a reply that was asked for after the step was made.
    """
    return echoed and asked_at > step_at
