"""`compress`: fold ranges into the model's own summaries."""

import re

from foldproof.ledger.ledger import Words
from foldproof.prompts import note
from foldproof.tools import ranges
from foldproof.tools.arguments import LINE, Arguments
from foldproof.tools.result import Refused, Result
from foldproof.tools.shapes import Wish, wishes
from foldproof.turn.session import Fold, Session
from foldproof.view import refs, tokens
from foldproof.view.quoting import defused, one_line
from foldproof_kernel.fold import ACCEPTED, NO_SAVING, PROTECTED, Outcome
from foldproof_kernel.state import SUMMARY, find, total

MOST_RANGES = 1_000
MOST_FAULTS = 10

_REASONING = re.compile(r"\A\s*+<(think|thinking|reasoning)>.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W_]+")
_REF = re.compile(r"[mb]?\d+")
# Words that say nothing of a range. They include those of the note that takes a summary's place in a spent call.
_EMPTY_WORDS = re.compile(
    r"summary|summari[sz]ed|placeholder|todo|tbd|none|null|undefined|string|text|content|omitted|compressed|folded"
    r"|insert|your|goes|here|see|same|as|above|below|now|in|block|range|messages?|the|of|to|this|n|a|lorem|ipsum"
)


def compress(session: Session, arguments: Arguments) -> Result:
    wished, cut = wishes(arguments)
    if not wished:
        raise Refused(f"{note('cut_call' if cut else 'no_ranges')} {ranges.suggestion(session)}")
    if len(wished) > MOST_RANGES:
        raise Refused(note("too_many", count=len(wished), most=MOST_RANGES))
    wished = [wish._replace(summary=_REASONING.sub("", wish.summary).strip()) for wish in wished]
    _refuse(session, wished, {at: fault for at, wish in enumerate(wished) if (fault := _fault(session, wish))})
    before = session.state.blocks
    folds = [Fold(w.first, w.last, Words(defused(w.summary), one_line(w.topic)[:LINE])) for w in wished]
    outcome = session.fold(folds)
    if outcome.reason != ACCEPTED:
        _refuse(session, wished, {outcome.culprit: _reason(session, folds, outcome)})
    return _receipt(session, wished, before, cut)


def is_junk(summary: str) -> bool:
    words = set(_WORD.findall(summary.lower()))
    return len(words) < 2 or all(_REF.fullmatch(word) or _EMPTY_WORDS.fullmatch(word) for word in words)


def _fault(session: Session, wish: Wish) -> str:
    if fault := ranges.misplaced(session, wish.first, wish.last):
        return fault
    if not wish.summary:
        return note("no_summary")
    return note("junk_summary") if is_junk(wish.summary) else ""


def _reason(session: Session, folds: list[Fold], outcome: Outcome) -> str:
    view, fold = session.state.view, folds[outcome.culprit]
    lo, hi = find(view, fold.first), find(view, fold.last) + 1
    alone = session.try_fold([fold])[0].reason
    if alone == PROTECTED:
        return ranges.protection(session, lo, hi)
    if alone == NO_SAVING:
        size = max(total(view[piece.lo : piece.hi]) for piece in ranges.pieces(session, lo, hi))
        return note("no_saving", size=tokens.brief(size))
    return note("overlap")


def _refuse(session: Session, wished: list[Wish], faults: dict[int, str]) -> None:
    lines = [
        note("entry", number=at + 1, reason=f"{fault} {ranges.suggestion(session, *wished[at][:2])}")
        for at, fault in list(faults.items())[:MOST_FAULTS]
    ]
    if lines:
        raise Refused("\n".join(lines))


def _receipt(session: Session, wished: list[Wish], before: int, cut: bool) -> Result:
    summaries = [block for block in session.branch.blocks[before:] if block.form == SUMMARY]
    moved = [(block.children[0], block.children[-1]) for block in summaries] != [wish[:2] for wish in wished]
    remarks = [note(name) for name, applies in (("moved", moved), ("cut_entry", cut), ("carry_on", True)) if applies]
    spent = [
        {
            "startId": refs.ref(wish.first),
            "endId": refs.ref(wish.last),
            "summary": note("in_block", ref=refs.ref(-block.number)),
        }
        for wish, block in zip(wished, summaries, strict=True)
    ]
    return Result("\n".join([*ranges.receipts(session, before), " ".join(remarks)]), arguments={"content": spent})
