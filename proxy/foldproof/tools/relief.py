"""`context_export` and `context_delete`: ordinary folds, for what deserves no summary."""

from foldproof.ledger.ledger import Words
from foldproof.prompts import note
from foldproof.tools import exports, ranges
from foldproof.tools.arguments import Arguments
from foldproof.tools.result import Refused, Result
from foldproof.turn.session import Fold, Session
from foldproof.view import refs, tokens
from foldproof_kernel.fold import ACCEPTED, foldable
from foldproof_kernel.gates import may_delete
from foldproof_kernel.state import Slot, find, total


def context_export(session: Session, arguments: Arguments) -> Result:
    run, remark = _whole_units(session, arguments), arguments.line("note")
    title = refs.entries(run[0].lo, run[-1].hi)
    path = exports.free_path(session, arguments.text("name") or f"messages {title}")
    pointer = note("exported", path=path, note=remark and f" {remark}")
    words = Words(pointer, f"{path.parent.name}/{path.name}", "export")
    exports.write(session, path, title, (place for slot in run for place in session.originals.under(slot.id, True)))
    try:
        return _fold(session, run, words, note("export_written", path=path))
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def context_delete(session: Session, arguments: Arguments) -> Result:
    run, reason = _whole_units(session, arguments), arguments.line("reason", required=True)
    if not may_delete(total(run), arguments.flag("confirm")):
        raise Refused(note("needs_confirm", range=refs.slots(run), size=tokens.brief(total(run))))
    return _fold(session, run, Words(note("deleted", reason=reason), purpose="delete"))


def _whole_units(session: Session, arguments: Arguments) -> tuple[Slot, ...]:
    """The range, widened. Unlike a summary, a marker is not split around what is protected."""
    view, (first, last) = session.state.view, arguments.bounds()
    fault = ranges.misplaced(session, first, last)
    if not fault:
        lo, end = find(view, view[find(view, first)].unit), find(view, last) + 1
        hi = next((i for i in range(end, len(view)) if view[i].opens), len(view))
        if foldable(session.state, session.limits, lo, hi):
            return view[lo:hi]
        fault = ranges.protection(session, lo, hi)
    raise Refused(f"{fault} {ranges.suggestion(session, first, last)}")


def _fold(session: Session, run: tuple[Slot, ...], words: Words, *remarks: str) -> Result:
    before = session.state.blocks
    if session.fold([Fold(run[0].id, run[-1].id, words)]).reason != ACCEPTED:
        raise Refused(f"{note('no_saving', size=tokens.brief(total(run)))} {ranges.suggestion(session)}")
    return Result("\n".join([*ranges.receipts(session, before), *remarks, note("carry_on")]))
