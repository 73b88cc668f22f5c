"""What the tools and notices may add to the view, and when."""

from dataclasses import dataclass

from foldproof_kernel.spec import decreases, invariant
from foldproof_kernel.state import WHOLE, Limits, Slot, State, covering, total

ADVISOR_SHARE = 40  # percent of the window
ADVISOR_STEPS = 8
CONFIRM_ABOVE = 8_000
LARGEST_PAGE = 8_000
SMALLEST_PAGE = 400
RECALL_TOKENS = 1_000
# Scores are sums of the weights of search terms. A term that one passage holds weighs 100, and a commoner one less.
LEAST_SCORE = 75
ASKED_SHARE = 30  # percent
MOST_ASKED = 600  # a long message may ask about one thing among many
COMPANION_SHARE = 40  # percent of the best passage's score
PAGE_SHARE = 8  # a page or a hint takes at most one part in this many of the room for the view


@dataclass(frozen=True, slots=True)
class Advice:
    waited: int  # steps since the last notice, this one included
    listed: int  # a fingerprint of the items that it named, or 0


@dataclass(frozen=True, slots=True)
class Match:
    rank: int
    score: int
    size: int
    shown: bool  # a summary, a later read or an earlier hint already has its text in view


def advisor_due(advice: Advice, allowed: bool, size: int, window: int) -> bool:
    """`allowed` means that the advisor is on and that the wire lets a notice follow the newest message."""
    return allowed and advice.waited >= ADVISOR_STEPS and size * 100 >= window * ADVISOR_SHARE


def advises(advice: Advice, allowed: bool, size: int, window: int, listed: int) -> bool:
    """`listed` is a fingerprint of the large items now in view, or 0 if there are none."""
    return advisor_due(advice, allowed, size, window) and listed != 0 and listed != advice.listed


def may_delete(tokens: int, confirmed: bool) -> bool:
    return confirmed or tokens <= CONFIRM_ABOVE


def page_size(limits: Limits, size: int) -> int:
    """The most tokens that one read may bring into a view of this size. A full view still gets a small page."""
    return min(max((limits.high - size) // 2, SMALLEST_PAGE), min(limits.high // PAGE_SHARE, LARGEST_PAGE))


def recall_budget(state: State, limits: Limits, allowed: bool) -> int:
    """The tokens that a hint may take, or 0 for no hint. It never takes the view past the valve's mark."""
    if not allowed or state.waiting > 0 or state.blocks == 0:
        return 0
    return max(min(min(limits.high - total(state.view), limits.high // PAGE_SHARE), RECALL_TOKENS), 0)


def out_of_view(view: tuple[Slot, ...], entry: int) -> bool:
    """Folded or clipped, and so worth a search."""
    at = covering(view, entry)
    return at < len(view) and view[at].form != WHOLE


def recallable(view: tuple[Slot, ...], entry: int, revised: bool, deleted: bool) -> bool:
    return not revised and not deleted and out_of_view(view, entry)


def worth_recalling(score: int, asked: int) -> bool:
    """The best passage scores enough in itself, and enough of `asked`, the weight of all the message's terms."""
    return score >= LEAST_SCORE and score * 100 >= min(asked, MOST_ASKED) * ASKED_SHARE


def joins_hint(score: int, best: int, size: int, left: int) -> bool:
    """Whether a passage goes with the best one, when `left` tokens of the budget remain."""
    return size <= left and score * 100 >= best * COMPANION_SHARE


def hint_of(found: tuple[Match, ...], asked: int, budget: int) -> tuple[Match, ...]:
    """The passages that make up a hint, out of those `found`, which come best first."""
    chosen: tuple[Match, ...] = ()
    if len(found) == 0 or not worth_recalling(found[0].score, asked):
        return chosen
    if found[0].shown and found[0].size <= budget:  # the model has the best match, and the rest would only distract
        return chosen
    left = budget
    i = 0
    while i < len(found):
        invariant(lambda: i >= 0)
        decreases(lambda: len(found) - i)
        if not found[i].shown and joins_hint(found[i].score, found[0].score, found[i].size, left):
            chosen = chosen + (found[i],)
            left = left - found[i].size
        i = i + 1
    return chosen
