"""One request's hold on a branch: the kernel's transitions, with the limits of this request's model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from foldproof.ledger.branch import Branch
from foldproof.ledger.entry import Entry, describe
from foldproof.ledger.ledger import Words
from foldproof.prompts import note
from foldproof.request.head import Head
from foldproof.services import Services
from foldproof.settings import Settings
from foldproof.view import refs, render, tokens
from foldproof.view.draft import Draft
from foldproof.view.originals import Originals
from foldproof_kernel.append import append
from foldproof_kernel.fold import ACCEPTED, Ask, Outcome, Span, compress, tier_over
from foldproof_kernel.limits import default_policy, limits_for
from foldproof_kernel.nudge import folded
from foldproof_kernel.scale import UNIT_SCALE, rescaled
from foldproof_kernel.state import BLOCK, NOTICE, SUMMARY, Limits, Slot, State, find, total
from foldproof_kernel.turn import settle


@dataclass(frozen=True, slots=True)
class Fold:
    """A requested fold, from the slot with id `first` to the one with id `last`."""

    first: int
    last: int
    words: Words


class Session:
    """Changes gather in `draft` until `commit`. Tools read `branch`, and run only when the two agree."""

    def __init__(self, services: Services, branch: Branch, head: Head, origin: str, label: str = "") -> None:
        self.services, self.head, self.wire, self.origin, self.label = services, head, head.wire, origin, label
        kit = branch.facts.kit or services.kits.current
        self.outfit = head.outfit(services.kits, kit)
        self.model = services.models.get(origin, head.envelope.model)
        self.continuation = head.envelope.continuation
        self.draft = Draft(services.ledger, branch, head, self.outfit)
        self.draft.facts = branch.facts._replace(kit=kit)

    @property
    def branch(self) -> Branch:
        return self.draft.branch

    @property
    def state(self) -> State:
        return self.draft.state

    @property
    def limits(self) -> Limits:
        reserve, scale = self.head.envelope.reserve, self.draft.facts.scale
        return _limits(self.services.settings, self.model.window, reserve, self.outfit.tokens, scale)

    @property
    def originals(self) -> Originals:
        return Originals(self.services.ledger, self.branch, self.wire)

    def entry(self, number: int) -> Entry:
        """The original of message `number` + 1."""
        return self.services.ledger.entry(self.branch, number)

    def add(self, entry: Entry, born: int = -1) -> int:
        """Append an entry, and give its estimated size."""
        draft = self.draft
        message = describe(self.wire, entry, self.services.settings.protected_tools, born)
        draft.entries[draft.state.entries] = entry
        draft.state = append(draft.state, self.limits, message)
        return message.tokens

    def add_notice(self, text: str) -> None:
        self.add(Entry(NOTICE, self.draft.user_message(text, len(self.state.view)), client=False))

    def try_fold(self, folds: Sequence[Fold]) -> tuple[Outcome, list[Words]]:
        """What the kernel says to a batch, with nothing changed."""
        view = self.state.view
        words = [
            replace(f.words, media=self.draft.media(view[find(view, f.first) : find(view, f.last) + 1])) for f in folds
        ]
        asks = tuple(Ask(f.first, f.last, self._block_tokens(said)) for f, said in zip(folds, words, strict=True))
        return compress(self.state, self.limits, asks), words

    def fold(self, folds: Sequence[Fold]) -> Outcome:
        """All of the folds or none. When this returns, an accepted fold and its originals are in the store."""
        outcome, words = self.try_fold(folds)
        if outcome.reason == ACCEPTED:
            draft = self.draft
            draft.pace = folded(draft.pace, total(draft.state.view), total(outcome.state.view), True)
            draft.adopt(outcome.state, words)
            draft.edit = "fold"
            self.commit()
        return outcome

    def settle(self, limits: Limits | None = None) -> None:
        draft = self.draft
        settled = settle(draft.state, limits or self.limits, draft.pace, self.model.binding, self.continuation)
        if settled.state.edits != draft.state.edits:
            shrank = settled.pace != draft.pace or settled.state.blocks != draft.state.blocks
            draft.edit = draft.edit or ("valve" if shrank else "revision")
        draft.pace = settled.pace
        draft.adopt(settled.state)

    def measure(self, reported: int, sent: State) -> None:
        """Correct the estimates by what the provider counted in the view that was `sent`."""
        facts, measured = self.draft.facts, reported * UNIT_SCALE // (self.outfit.tokens + total(sent.view))
        self.draft.facts = facts._replace(scale=rescaled(facts.scale, measured))

    def commit(self, even_if_empty: bool = False) -> None:
        if even_if_empty or not self.draft.empty:
            before, branch = self.branch, self.draft.commit(self.label)
            self.draft = Draft(self.services.ledger, branch, self.head, self.outfit)
            if len(branch.blocks) > len(before.blocks):
                self.services.index.later(self.originals)

    def range_list(self, spans: Sequence[Span]) -> str:
        view = self.state.view
        return "\n".join(
            note(
                "range",
                range=refs.slots(view[span.lo : span.hi]),
                size=tokens.brief(total(view[span.lo : span.hi])),
                tier=tier_over(view, span.lo, span.hi),
            )
            for span in spans
        )

    def _block_tokens(self, words: Words) -> int:
        last = self.state.entries
        sample = Slot(-self.state.blocks - 1, 0, last, last, 1, 0, 0, BLOCK, SUMMARY, 0, True, False)
        return tokens.PER_MESSAGE + tokens.estimate(render.block_text(sample, words, self.outfit.names))


@lru_cache(maxsize=256)
def _limits(settings: Settings, window: int, reserve: int, head: int, scale: int) -> Limits:
    """The kernel counts estimated tokens, so sizes given in the provider's tokens are converted."""
    window, reserve, step, floor, tail = (
        size * UNIT_SCALE // scale for size in (window, reserve, settings.step, settings.floor, settings.tail_tokens)
    )
    policy = replace(default_policy(), step=step, floor=floor, tail_tokens=tail, tail_messages=settings.tail_messages)
    return limits_for(policy, window, reserve, head)
