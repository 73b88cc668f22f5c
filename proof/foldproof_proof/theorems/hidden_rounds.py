"""Hidden rounds end."""

from dataclasses import dataclass

from foldproof_kernel.rounds import Rounds, after_round, may_continue
from foldproof_kernel.spec import decreases, invariant


@dataclass(frozen=True, slots=True)
class Played:
    failed: bool
    repeated: bool


def struck(played: tuple[Played, ...], count: int, ago: int) -> bool:
    """Of the first `count` rounds, the one this far from their end achieved nothing."""
    return 0 < ago <= count <= len(played) and (played[count - ago].failed or played[count - ago].repeated)


def strikes_running(played: tuple[Played, ...], count: int) -> int:
    if not struck(played, count, 1):
        return 0
    if not struck(played, count, 2):
        return 1
    return 3 if struck(played, count, 3) else 2


def rounds_end(played: tuple[Played, ...]) -> None:
    """Whatever the model does, hidden rounds stop at the tenth or at the third strike running, and no sooner."""
    rounds = Rounds(0, 0)
    count = 0
    while count < len(played) and may_continue(rounds):
        invariant(lambda: 0 <= count <= min(len(played), 10))
        invariant(lambda: rounds == Rounds(count, strikes_running(played, count)))
        decreases(lambda: 10 - count)
        assert strikes_running(played, count) < 3
        rounds = after_round(rounds, played[count].failed, played[count].repeated)
        count = count + 1
    assert count <= 10
    assert count == len(played) or count == 10 or strikes_running(played, count) == 3


def round_is_counted(rounds: Rounds, failed: bool, repeated: bool) -> None:
    """Another round may follow exactly when the last was neither the tenth nor a third strike running."""
    after = after_round(rounds, failed, repeated)
    assert after == Rounds(rounds.done + 1, rounds.strikes + 1 if failed or repeated else 0)
    assert may_continue(after) == (after.done <= 9 and after.strikes <= 2)
