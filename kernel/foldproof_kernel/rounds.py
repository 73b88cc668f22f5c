"""When to stop paying for hidden rounds."""

from dataclasses import dataclass

MOST_ROUNDS = 10
MOST_STRIKES = 3


@dataclass(frozen=True, slots=True)
class Rounds:
    done: int
    strikes: int  # rounds running that achieved nothing


def after_round(rounds: Rounds, failed: bool, repeated: bool) -> Rounds:
    """Count a round in which every call failed, or which only repeated an earlier one, as a strike."""
    return Rounds(rounds.done + 1, rounds.strikes + 1 if failed or repeated else 0)


def may_continue(rounds: Rounds) -> bool:
    return rounds.done < MOST_ROUNDS and rounds.strikes < MOST_STRIKES
