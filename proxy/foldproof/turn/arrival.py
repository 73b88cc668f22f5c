"""Takes what is new in a request into its branch: revisions, the echo of the last reply, then new messages."""

from collections.abc import Sequence

from foldproof.ledger.entry import KINDS, Entry, describe
from foldproof.ledger.replies import Heard
from foldproof.prompts import note
from foldproof.request.body import Body
from foldproof.turn.binding import Bound
from foldproof.turn.session import Session
from foldproof.wires.base import Answer, Role
from foldproof_kernel.nudge import nudge, replied, shrunk
from foldproof_kernel.rewrite import revise, revise_head
from foldproof_kernel.scale import UNIT_SCALE
from foldproof_kernel.state import ASSISTANT, RESULT, total

# A conversation joined late is taken in this many messages at a time, so that the view is never far past the window.
CHUNK = 200


def take_in(session: Session, body: Body, bound: Bound, keep: bool = True) -> bool:
    """Leaves the session with a settled draft, and says whether there were new messages. A count does not `keep`."""
    start = len(bound.branch.prints)
    session.continuation |= body.wire.role(body.message(len(body) - 1)) is Role.ASSISTANT
    if bound.heard and start < len(body):
        _hear(session, bound.heard)
    _take_revisions(session, body, bound.revised)
    for position in range(_take_echo(session, body, bound), len(body)):
        entry = _entry(body, position)
        if len(session.draft.signs) >= CHUNK and entry.kind == ASSISTANT:
            session.settle()
            if keep:
                session.commit()
        _take(session, body, position, entry)
    session.settle()
    return start < len(body)


def offer_nudge(session: Session, can_follow: bool) -> None:
    decided = nudge(session.state, session.limits, session.draft.pace, can_follow)
    session.draft.pace = decided.pace
    if decided.spans:
        ranges = session.range_list(decided.spans)
        session.add_notice(note("urgent" if decided.urgent else "nudge", ranges=ranges, **session.outfit.names))


def _entry(body: Body, position: int, answers: Sequence[Answer] = ()) -> Entry:
    message = body.message(position)
    return Entry(KINDS[body.wire.role(message)], [message], True, answers)


def _take(session: Session, body: Body, position: int, entry: Entry, born: int = -1, recorded: int = 0) -> None:
    """Append the entry for the client's message at `position`, or a reply `recorded` in the place of that many."""
    draft = session.draft
    place = ~draft.state.entries if recorded else draft.state.entries
    for at in range(position, position + (recorded or 1)):
        draft.signs.append((body.prints[at], body.vouchers[at], place))
        draft.key = body.keys[at]
    unfolded = draft.facts.unfolded + session.add(entry, born)
    opening = draft.facts.opening and entry.kind != ASSISTANT
    draft.facts = draft.facts._replace(unfolded=unfolded, opening=opening, spoken=False)


def _hear(session: Session, heard: Heard) -> None:
    draft = session.draft
    draft.facts = draft.facts._replace(scale=heard.scale)
    reported = max(heard.reported * UNIT_SCALE // heard.scale - session.outfit.tokens, 0)
    draft.pace = replied(draft.pace, reported if heard.born == draft.state.edits else 0)


def _take_revisions(session: Session, body: Body, positions: list[int]) -> None:
    draft, branch = session.draft, session.branch
    if branch.step and branch.facts.head != session.head.print:
        draft.state = revise_head(draft.state)
        if session.head.in_history:
            _revise(session, body, 0, 0)
    draft.facts = draft.facts._replace(head=session.head.print)
    for position in positions:
        draft.changed.append((position, body.prints[position], body.vouchers[position]))
        if branch.places[position] >= 0:
            _revise(session, body, position, branch.places[position])
    if draft.state.edits != branch.state.edits:
        draft.edit, draft.pace = "revision", shrunk(draft.pace, total(draft.state.view))


def _revise(session: Session, body: Body, position: int, number: int) -> None:
    draft, old = session.draft, session.draft.entry(number)
    draft.entries[number] = _entry(body, position, old.answers)
    message = describe(session.wire, draft.entries[number], ())
    draft.state = revise(draft.state, session.limits, number, message)
    growth = message.tokens - describe(session.wire, old, ()).tokens
    draft.facts = draft.facts._replace(unfolded=draft.facts.unfolded + growth)


def _take_echo(session: Session, body: Body, bound: Bound) -> int:
    """Take the echo of the last reply, or its record and our results in its place. Gives the next position."""
    heard, start = bound.heard, len(bound.branch.prints)
    end = start + bound.echo
    if not heard or not bound.echo:
        return start
    if not heard.record:
        for position in range(start, end):
            _take(session, body, position, _entry(body, position), heard.born)
        return end
    _take(session, body, start, Entry(ASSISTANT, heard.record.messages, True), heard.born, recorded=bound.echo)
    if not heard.record.answers:
        return end
    if end < len(body) and (results := _entry(body, end, heard.record.answers)).kind == RESULT:
        _take(session, body, end, results)
        return end + 1
    session.add(Entry(RESULT, session.wire.answers(heard.record.answers), client=False))
    return end
