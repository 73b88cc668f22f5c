"""Recognising replies and openings, and believing reported usage."""

from foldproof_kernel.recognise import Echo, is_rerun, may_inherit, same_reply, would_repeat
from foldproof_kernel.scale import UNIT_SCALE, rescaled


def random_ids_decide_whose_reply_it_is(given: Echo, echoed: Echo) -> None:
    """Two turns are one reply just if their random call ids agree or, where either has none, their gist does."""
    vouched = given.voucher != 0 and echoed.voucher != 0
    assert same_reply(given, echoed) == (
        (vouched and given.voucher == echoed.voucher) or (not vouched and given.gist == echoed.gist)
    )


def a_shared_opening_gives_nothing_away(echoed: bool, opening: bool, answered: bool, same_head: bool) -> None:
    """A step that holds more than its opening is refused just to requests that share only that opening."""
    stranger = opening and not echoed
    assert may_inherit(echoed, opening, answered, same_head) != (stranger and (answered or not same_head))


def hidden_rounds_are_never_sent_twice(echoed: bool, has_turn: bool, spoken: bool) -> None:
    """An assistant turn may follow hidden rounds just if it is a known echo, which their record then replaces."""
    assert would_repeat(echoed, has_turn, spoken) != (echoed or not has_turn or not spoken)


def a_retry_is_never_taken_for_a_rerun(echoed: bool, asked_at: int, step_at: int) -> None:
    """A repeated request continues its old step unless the reply that it echoes is newer than that step."""
    assert is_rerun(echoed, asked_at, step_at) != (not echoed or asked_at <= step_at)


def usage_corrects_estimates_within_bounds(scale: int, measured: int) -> None:
    """Usage from half to five times the estimate sets the scale, rounded up to a hundredth; less leaves it alone."""
    new = rescaled(scale, measured)
    if 2 * measured < UNIT_SCALE:
        assert new == scale
    elif measured > 5 * UNIT_SCALE:
        assert new == 5 * UNIT_SCALE
    else:
        assert measured <= new < measured + 10 and new % 10 == 0
