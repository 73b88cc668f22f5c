"""The real kernel, driven in the order in which the proxy drives it, with sizes in place of text."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from foldproof_kernel.append import append
from foldproof_kernel.fold import ACCEPTED, Ask, Span, compress, tier_over
from foldproof_kernel.limits import Policy, default_policy, limits_for
from foldproof_kernel.markers import Marker, anchor, place
from foldproof_kernel.nudge import folded, initial_pace, nudge, replied
from foldproof_kernel.state import ASSISTANT, NOTICE, RESULT, STUB, USER, Message, Slot, State, initial, seam, total
from foldproof_kernel.turn import settle
from paper.meter import Meter
from paper.traffic import HEAD, RESERVE, Step

RATIOS = (45, 4, 3)  # a summary at tier 1, 2 or 3 is this many times smaller than its range
NUDGE_TOKENS = 90
RECEIPT_TOKENS = 60  # the spent call, and again its result
TTL = 300


@dataclass
class Tally:
    calls: int = 0
    input: int = 0  # of the requests that answer calls
    hidden_input: int = 0  # of the rounds in which the model writes summaries
    peak: int = 0
    overflows: int = 0
    folds: int = 0
    valves: int = 0
    stray_breaks: int = 0  # requests that did not extend the one before, with no fold between them
    kept: int = 0  # over all folds, tokens before the seam
    resent: int = 0  # and tokens after it that had been sent before

    @property
    def mean(self) -> float:
        return self.input / self.calls


@dataclass
class Conversation:
    """`watch` sees the state after every edit."""

    window: int
    ratios: tuple[int, int, int] = RATIOS
    policy: Policy = field(default_factory=default_policy)
    obeys: bool = True
    meter: Meter | None = None
    watch: Callable[[State], None] = lambda state: None

    def __post_init__(self) -> None:
        self.limits = limits_for(self.policy, self.window, RESERVE, HEAD)
        self.state, self.pace, self.tally = initial(), initial_pace(), Tally()
        self._ends = array("q", [0])  # the client's tokens before each entry
        self._unsummarised: dict[int, int] = {}  # by block: the part of its history that only a stub ever stood for
        self._sent: tuple[Slot, ...] = ()
        self._edited = False

    @property
    def history(self) -> int:
        return self._ends[-1]

    def behind(self, slot: Slot) -> int:
        """The client's tokens that a slot shows or stands for."""
        return self._ends[slot.hi] - self._ends[slot.lo]

    def shares(self) -> tuple[int, int, int]:
        """The history that is resident word for word, that a resident summary speaks for, and that is only stored."""
        verbatim = sum(min(self.behind(slot), slot.tokens) for slot in self.state.view if slot.tier == 0)
        blocks = [slot for slot in self.state.view if slot.tier]
        summarised = sum(self.behind(slot) - self._unsummarised[slot.id] for slot in blocks)
        return verbatim, summarised, sum(map(self.behind, self.state.view)) - verbatim - summarised

    def call(self, step: Step) -> int:
        """Gives the size of the request that answered it."""
        if step.prompt:
            self._append(USER, step.prompt)
        self._settle()
        nudged = nudge(self.state, self.limits, self.pace, True)
        self.pace = nudged.pace
        if nudged.spans:
            self._append(NOTICE, NUDGE_TOKENS, client=False)
        if nudged.spans and self.obeys:
            self._fold(nudged.spans)
        context = self._request(step.reply)
        self.tally.input += context
        self._append(ASSISTANT, step.reply, calls=int(step.result > 0))
        if step.result:
            self._append(RESULT, step.result)
        self.tally.calls += 1
        if self.meter:
            self.meter.end_call()
        return context

    def _append(self, kind: int, tokens: int, calls: int = 0, client: bool = True) -> None:
        message = Message(
            kind=kind,
            tokens=tokens,
            thinking=0,
            calls=calls,
            answers=int(kind == RESULT),
            pinned=False,
            asks=kind == USER,
            rules=False,
            client=client,
            born=-1,
        )
        self.state = append(self.state, self.limits, message)
        self._ends.append(self.history + (tokens if client else 0))

    def _fold(self, spans: tuple[Span, ...]) -> None:
        """The hidden round: one more request, whose output is the summaries."""
        view = self.state.view
        asks = tuple(
            Ask(
                view[s.lo].id,
                view[s.hi - 1].id,
                total(view[s.lo : s.hi]) // self.ratios[tier_over(view, s.lo, s.hi) - 1],
            )
            for s in spans
        )
        self.tally.hidden_input += self._request(RECEIPT_TOKENS + sum(ask.tokens for ask in asks))
        outcome = compress(self.state, self.limits, asks)
        if outcome.reason != ACCEPTED:
            raise AssertionError(f"the kernel refused ranges that it had recommended, with reason {outcome.reason}")
        self.pace = folded(self.pace, total(view), total(outcome.state.view), True)
        self.tally.folds += 1
        self._adopt(outcome.state)
        self._append(ASSISTANT, RECEIPT_TOKENS, calls=1, client=False)
        self._append(RESULT, RECEIPT_TOKENS, client=False)
        self._settle()

    def _settle(self) -> None:
        settled = settle(self.state, self.limits, self.pace, False, False)
        self.pace = settled.pace
        if settled.state.edits != self.state.edits:
            self.tally.valves += 1
            self._adopt(settled.state)

    def _adopt(self, state: State) -> None:
        before, self.state, self._edited = self.state, state, True
        for block in (slot for slot in state.view if slot.id < -before.blocks):
            inherited = sum(self._unsummarised.pop(s.id) for s in before.view if s.tier and block.lo <= s.lo < block.hi)
            self._unsummarised[block.id] = self.behind(block) if block.form == STUB else inherited
        kept = seam(before.view, state.view)
        self.tally.kept += HEAD + total(state.view[:kept])
        self.tally.resent += sum(slot.tokens for slot in state.view[kept:] if slot.id >= -before.blocks)
        self.watch(state)

    def _request(self, output: int) -> int:
        """Send the view, and give the size of the request."""
        view, tally = self.state.view, self.tally
        size = total(view)
        tally.peak = max(tally.peak, HEAD + size)
        tally.overflows += HEAD + size + RESERVE > self.window
        extends = view[: len(self._sent)] == self._sent or seam(self._sent, view) == len(self._sent)
        tally.stray_breaks += not extends and not self._edited
        self._sent, self._edited = view, False
        self.pace = replied(self.pace, size)
        if self.meter:
            markers = place((Marker(len(view) - 1, TTL),), 1, TTL, anchor(self.state, self.limits))
            self.meter.request([((s.id, s.version), s.tokens) for s in view], [m.slot for m in markers], output)
        return HEAD + size


def with_step(step: int) -> Policy:
    """The floor moves with the step, or a small step would not come into play until the default floor."""
    return replace(default_policy(), step=step, floor=step)
