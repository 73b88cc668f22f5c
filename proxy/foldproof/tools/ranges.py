"""What the folding tools say of a range: why it was refused, one that works, and the receipt."""

from collections.abc import Iterator

from foldproof.prompts import note
from foldproof.turn.session import Session
from foldproof.view import refs, tokens
from foldproof_kernel.fold import Span, project
from foldproof_kernel.nudge import offer
from foldproof_kernel.state import covering, find, protected, total


def exists(session: Session, id: int) -> bool:
    return -session.state.blocks <= id <= session.state.entries and id != 0


def position(session: Session, id: int) -> int:
    """The index of the slot that shows this ref or stands for it."""
    return covering(session.state.view, id - 1 if id > 0 else session.branch.blocks[-id - 1].lo)


def pieces(session: Session, lo: int, hi: int) -> Iterator[Span]:
    """The foldable pieces of a stretch of the view."""
    state, limits = session.state, session.limits
    piece = project(state, limits, lo, hi)
    while piece.lo < piece.hi:
        yield piece
        piece = project(state, limits, piece.hi, hi)


def misplaced(session: Session, first: int, last: int) -> str:
    """Why these refs do not bound a stretch of the view; empty if they do."""
    view = session.state.view
    if not first or not last:
        return note("no_bounds")
    for id in (first, last):
        if not exists(session, id):
            return note("unknown_ref", ref=refs.ref(id))
        if find(view, id) == len(view):
            return note("inside_block", ref=refs.ref(id), block=refs.ref(view[position(session, id)].id))
    if find(view, first) > find(view, last):
        return note("reversed", first=refs.ref(first), last=refs.ref(last))
    return ""


def protection(session: Session, lo: int, hi: int) -> str:
    state = session.state
    held = next((slot for slot in state.view[lo:hi] if protected(state, slot) and slot.unit != state.newest), None)
    return note("is_protected", ref=refs.ref(held.id)) if held else note("in_tail")


def suggestion(session: Session, first: int = 0, last: int = 0) -> str:
    """A range that would be accepted: within the one asked for if there is one of any size, or else the largest."""
    view, limits = session.state.view, session.limits
    near: list[Span] = []
    if exists(session, first) and exists(session, last):
        (lo, low_id), (hi, high_id) = sorted((position(session, id), id) for id in (first, last))
        near = [*pieces(session, lo + (view[lo].id != low_id), hi + (view[hi].id == high_id))]
    for spans in (near, offer(session.state, limits, session.draft.pace), pieces(session, 0, len(view))):
        best = max((view[span.lo : span.hi] for span in spans), key=total, default=())
        if total(best) > 2 * limits.stub:
            return note("works", range=refs.slots(best))
    return note("nothing_works")


def receipts(session: Session, blocks_before: int) -> list[str]:
    return [
        note(
            "receipt",
            ref=refs.ref(-block.number),
            range=refs.entries(block.lo, block.hi),
            before=tokens.brief(block.replaced),
            after=tokens.brief(block.tokens),
        )
        for block in session.branch.blocks[blocks_before:]
    ]
