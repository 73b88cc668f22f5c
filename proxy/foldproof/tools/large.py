"""`context_large_blocks` and the advisor's notice. Both give kind, size and age, and never content."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from foldproof.prompts import note
from foldproof.request.identity import fingerprint
from foldproof.tools import ranges
from foldproof.tools.arguments import Arguments
from foldproof.tools.result import Result
from foldproof.turn.session import Session
from foldproof.view import refs, tokens
from foldproof.view.originals import LABELS
from foldproof_kernel.gates import Advice, advises, advisor_due
from foldproof_kernel.scale import UNIT_SCALE
from foldproof_kernel.state import Slot, total

LISTED, MOST_LISTED, ADVISED = 20, 50, 5


class Thresholds(NamedTuple):
    message: int = 4_000
    turn: int = 12_000
    block: int = 3_000


class Item(NamedTuple):
    kind: str
    run: tuple[Slot, ...]


def context_large_blocks(session: Session, arguments: Arguments) -> Result:
    least = Thresholds(*(arguments.number(f"large{k.title()}Tokens", n) for k, n in Thresholds()._asdict().items()))
    items = _largest_first(session, least)
    shown = items[: min(arguments.number("limit", LISTED), MOST_LISTED)]
    if not shown:
        return Result(note("no_large"))
    return Result(note("large", shown=len(shown), count=len(items), items=_lines(session, shown)))


def offer_advice(session: Session, can_follow: bool) -> None:
    """Called once for each step of the client's."""
    facts = session.draft.facts
    advice = Advice(facts.notes.get("waited", 0) + 1, facts.notes.get("advised", 0))
    size = (session.outfit.tokens + total(session.state.view)) * facts.scale // UNIT_SCALE
    situation = can_follow and session.services.settings.advisor, size, session.model.window
    if advisor_due(advice, *situation):
        items = _largest_first(session, Thresholds())[:ADVISED]
        listed = fingerprint([[item.kind, item.run[0].id] for item in items]) if items else 0
        if advises(advice, *situation, listed):
            session.add_notice(note("advisor", items=_lines(session, items), **session.outfit.names))
            advice = Advice(0, listed)
    session.draft.facts = facts._replace(notes={**facts.notes, "waited": advice.waited, "advised": advice.listed})


def _largest_first(session: Session, least: Thresholds) -> list[Item]:
    return sorted(_items(session, least), key=lambda item: -total(item.run))


def _items(session: Session, least: Thresholds) -> Iterator[Item]:
    view = session.state.view
    for piece in ranges.pieces(session, 0, len(view)):
        for _, slots in groupby(view[piece.lo : piece.hi], key=lambda slot: slot.unit):
            unit = tuple(slots)
            if len(unit) > 1 and total(unit) >= least.turn:
                yield Item("turn", unit)
            for slot in unit:
                if slot.tokens >= (least.block if slot.tier else least.message):
                    yield Item("block" if slot.tier else f"message ({LABELS[slot.kind]})", (slot,))


def _lines(session: Session, items: Sequence[Item]) -> str:
    return "\n".join(
        note(
            "large_item",
            kind=kind,
            range=refs.slots(run) if len(run) > 1 else refs.ref(run[0].id),
            size=tokens.brief(total(run)),
            age=session.state.entries - run[-1].hi,
        )
        for kind, run in items
    )
