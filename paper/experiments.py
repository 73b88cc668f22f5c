"""The runs behind the paper. Each is seeded and stands alone, so they can share the machine's cores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from foldproof_kernel.state import State, covering
from paper import strategies
from paper.conversation import RATIOS, Conversation, Tally
from paper.meter import Meter
from paper.strategies import Outcome
from paper.text import size
from paper.traffic import STEADY_TOKENS, Step, coding, steady

WINDOW = 200_000
COMPARED_CALLS = 1_000
TRIGGER = WINDOW * 80 // 100
TRIGGERS = (TRIGGER, TRIGGER // 2, TRIGGER // 4)
STEPS = (6_250, 12_500, 25_000, 37_500, 50_000)
BASELINES = {
    "Full history": strategies.Full,
    "Sliding window": strategies.Sliding,
    "Sliding window, in chunks": strategies.SlidingInChunks,
    "Compaction": strategies.Compaction,
    "Masking": strategies.Masking,
    "Masking, in batches": strategies.MaskingInBatches,
}
FOLD = "Fold"


class Sample(NamedTuple):
    calls: int
    input: int
    low: int  # the least and the most context since the sample before
    high: int
    verbatim: int
    summarised: int
    stored: int


@dataclass(frozen=True)
class Run:
    tally: Tally
    samples: list[Sample]
    checks: int = 0

    @property
    def last(self) -> Sample:
        return self.samples[-1]


def _run(conversation: Conversation, load: Iterator[Step], done: Callable[[], object], every: int) -> Run:
    tally, samples, contexts = conversation.tally, [], []
    while not done():
        contexts.append(conversation.call(next(load)))
        if len(contexts) == every or done():
            samples.append(Sample(tally.calls, tally.input, min(contexts), max(contexts), *conversation.shares()))
            contexts.clear()
    return Run(tally, samples)


def unfolded(window: int) -> Tally:
    """No kernel is involved: every call sends all that came before it."""
    contexts = range(STEADY_TOKENS, window + 1, STEADY_TOKENS)
    return Tally(calls=len(contexts), input=sum(contexts), peak=contexts[-1])


def capacity(window: int, first_ratio: int) -> Run:
    """Until summaries alone no longer keep the view inside the window, and the valve first opens."""
    conversation = Conversation(window, (first_ratio, RATIOS[1], RATIOS[2]))
    return _run(conversation, steady(), lambda: conversation.tally.valves, 250)


def no_ceiling(beyond: float, holds: Callable[[State], bool]) -> Run:
    """Past `beyond` tokens of input, with the invariant evaluated on the state after every edit."""
    checks = 0

    def watch(state: State) -> None:
        nonlocal checks
        checks += 1
        if not holds(state):
            raise AssertionError(f"the invariant does not hold of {state}")

    conversation = Conversation(WINDOW, watch=watch)
    run = _run(conversation, steady(), lambda: conversation.tally.input > beyond, 500)
    return Run(run.tally, run.samples, checks)


def sawtooth(window: int, calls: int, obeys: bool, every: int) -> Run:
    conversation = Conversation(window, obeys=obeys)
    return _run(conversation, coding(), lambda: conversation.tally.calls == calls, every)


def long_input(tokens: int) -> Run:
    conversation = Conversation(WINDOW)
    return _run(conversation, steady(), lambda: conversation.history >= tokens, 10)


def one_result(tokens: int) -> Tally:
    conversation = Conversation(WINDOW)
    conversation.call(Step(100, 200, tokens))
    conversation.call(Step(0, 200, 0))
    return conversation.tally


def standing(history: int) -> tuple[int, int]:
    """The history under blocks when it first reaches this size, and the size of those blocks."""
    conversation, load = Conversation(WINDOW), coding()
    while conversation.shares()[1] < history:
        conversation.call(next(load))
    return conversation.shares()[1], sum(slot.tokens for slot in conversation.state.view if slot.tier)


def retention(first_ratio: int, rounds: int) -> list[float]:
    """After each fold, how much room the first tool result still has, as a share of its size."""
    conversation, load = Conversation(WINDOW, (first_ratio, RATIOS[1], RATIOS[2])), steady()
    shares: list[float] = []
    share, block = 1.0, 0
    while len(shares) < rounds:
        conversation.call(next(load))
        if conversation.tally.folds > len(shares):
            slot = conversation.state.view[covering(conversation.state.view, 2)]
            if slot.tier and slot.id != block:
                share, block = share / conversation.ratios[slot.tier - 1], slot.id
            shares.append(share)
    return shares


def active_cache() -> tuple[Meter, Tally, int]:
    """The coding session with no idle time: its bill, its folds, and how many tokens were new."""
    meter = Meter()
    conversation = Conversation(WINDOW, meter=meter)
    for step in islice(coding(), COMPARED_CALLS):
        conversation.call(step)
    return meter, conversation.tally, conversation.history


@dataclass(frozen=True)
class Comparison:
    by_strategy: dict[str, Outcome]
    by_step: dict[int, Outcome]


def comparison(calls: int = COMPARED_CALLS) -> Comparison:
    steps = list(islice(coding(), calls))
    baselines = {name: kind(TRIGGER).run(steps) for name, kind in BASELINES.items()}
    by_step = {step: strategies.fold(WINDOW, steps, step) for step in STEPS}
    return Comparison({**baselines, FOLD: strategies.fold(WINDOW, steps)}, by_step)


def long_comparison(calls: int) -> dict[str, Outcome]:
    """Summaries pile up under the fold and not under compaction, which shows only on a long run."""
    steps = list(islice(coding(), calls))
    rivals = {f"Compaction at {size(trigger)}": strategies.Compaction(trigger).run(steps) for trigger in TRIGGERS}
    return {FOLD: strategies.fold(WINDOW, steps), **rivals}
