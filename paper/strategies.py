"""The usual ways to bound a context, on the same workload and the same cache as the fold.

Each is given the marker that suits it best, at the end of what it will not change next, as the fold has its anchor.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from foldproof_kernel.limits import default_policy
from paper.conversation import NUDGE_TOKENS, RATIOS, Conversation, with_step
from paper.meter import Meter
from paper.traffic import HEAD, Step

UNMASKED_RESULTS = 10
MASK_TOKENS = 30
SUMMARY_KEPT = 2  # a compaction keeps one part in this many of the summary before it


@dataclass(frozen=True)
class Outcome:
    meter: Meter
    recoverable: float  # the share of the history that the model can still read word for word
    edits: int

    @property
    def peak(self) -> int:
        return max(self.meter.contexts)


@dataclass(frozen=True)
class Item:
    number: int
    tokens: int
    kind: str  # user, reply, result, mask or summary


class Full:
    """Sends everything. The others override `shrink`, and all keep the first request."""

    def __init__(self, trigger: int) -> None:
        self.trigger = trigger
        self.items: list[Item] = []
        self.meter = Meter()
        self.anchor = 0
        self._numbers = 0

    @property
    def size(self) -> int:
        return HEAD + sum(item.tokens for item in self.items)

    def shrink(self) -> None:
        pass

    def run(self, steps: Iterable[Step]) -> Outcome:
        history = edits = 0
        for step in steps:
            self._add("user", step.prompt)
            before = list(self.items)
            self.shrink()
            edits += self.items != before
            self._request(self.items, step.reply)
            self._add("reply", step.reply)
            self._add("result", step.result)
            self.meter.end_call()
            history += sum(step)
        visible = sum(item.tokens for item in self.items if item.kind not in ("mask", "summary"))
        return Outcome(self.meter, visible / history, edits)

    def _item(self, kind: str, tokens: int) -> Item:
        self._numbers += 1
        return Item(self._numbers, tokens, kind)

    def _add(self, kind: str, tokens: int) -> None:
        if tokens:
            self.items.append(self._item(kind, tokens))

    def _request(self, items: list[Item], output: int) -> None:
        self.meter.request([(item.number, item.tokens) for item in items], (self.anchor, len(items) - 1), output)

    def _drop_to(self, size: int) -> None:
        """Drop the oldest messages, and never part a result from its call."""
        excess = self.size - size
        while excess > 0 or self.items[1].kind == "result":
            excess -= self.items.pop(1).tokens

    def _mask(self) -> None:
        for at in [i for i, item in enumerate(self.items) if item.kind == "result"][:-UNMASKED_RESULTS]:
            self.items[at] = self._item("mask", min(MASK_TOKENS, self.items[at].tokens))
            self.anchor = at


class Sliding(Full):
    def shrink(self) -> None:
        if self.size > self.trigger:
            self._drop_to(self.trigger)


class SlidingInChunks(Full):
    def shrink(self) -> None:
        if self.size > self.trigger:
            self._drop_to(self.trigger // 2)


class Compaction(Full):
    """One more request writes a summary of all but the tail that the fold also keeps."""

    def shrink(self) -> None:
        if self.size <= self.trigger:
            return
        start, tail = len(self.items), 0
        while tail < default_policy().tail_tokens or self.items[start].kind == "result":
            start -= 1
            tail += self.items[start].tokens
        old = self.items[1:start]
        summary = int(sum(item.tokens / (SUMMARY_KEPT if item.kind == "summary" else RATIOS[0]) for item in old))
        self._request([*self.items, self._item("user", NUDGE_TOKENS)], summary)
        self.items[1:start] = [self._item("summary", summary)]


class Masking(Full):
    def shrink(self) -> None:
        self._mask()


class MaskingInBatches(Full):
    def shrink(self) -> None:
        if self.size > self.trigger:
            self._mask()


def fold(window: int, steps: Iterable[Step], step: int = 0) -> Outcome:
    meter = Meter()
    conversation = Conversation(window, policy=with_step(step) if step else default_policy(), meter=meter)
    for each in steps:
        conversation.call(each)
    tally = conversation.tally
    return Outcome(meter, sum(conversation.shares()) / conversation.history, tally.folds + tally.valves)
