"""Recall without being asked: a user's message is followed by the folded passages that match it well."""

import logging
from collections.abc import Callable
from functools import partial
from itertools import takewhile

from foldproof.errors import Refusal
from foldproof.jsonio import dump, dumps
from foldproof.ledger.entry import Entry, user_words
from foldproof.prompts import note
from foldproof.recall.candidates import Effort
from foldproof.recall.search import Hit, Search, query_terms
from foldproof.request.identity import digest
from foldproof.turn.session import Session
from foldproof.view import refs, tokens
from foldproof.view.originals import Place
from foldproof.view.quoting import one_line, quoted
from foldproof.wires.base import Answer, Call
from foldproof_kernel.gates import Match, hint_of, recall_budget, recallable, worth_recalling
from foldproof_kernel.state import ASSISTANT, REMINDER, RESULT

log = logging.getLogger(__name__)

EFFORT = Effort(postings=200, common=3, read=8)
# A user's turn waits for the indexing of about one window of text, and no more.
MOST_BACKLOG_TOKENS = 300_000
LONGEST_QUERY = 160
CALL_TOKENS = 50


def offer_recall(session: Session, can_follow: bool) -> None:
    session.services.index.give_way()
    words = _new_words(session)
    allowed = can_follow and session.services.settings.recall and bool(words)
    if not (budget := recall_budget(session.state, session.limits, allowed)):
        return
    if session.state.blocks > len(session.branch.blocks):  # the valve has just opened, and only the store is searched
        session.commit()
    query, lead = one_line(words[:LONGEST_QUERY]), note("recalled", **session.outfit.names)
    try:
        hits = _chosen(session, words, budget - CALL_TOKENS - tokens.estimate(query + lead))
    except Refusal as error:
        log.warning("no passages were recalled: %s", error)
        return
    if hits:
        _add(session, query, lead, hits)


def _new_words(session: Session) -> str:
    """What the user has said since the model last spoke, if it came with this request."""
    draft, known = session.draft, len(session.branch.rows)
    newest = (draft.entries[number] for number in reversed(range(known, draft.state.entries)))
    said = [entry for entry in takewhile(lambda entry: entry.kind != ASSISTANT, newest) if entry.kind != REMINDER]
    return "\n".join(user_words(entry.parts(session.wire)) for entry in reversed(said) if entry.client).strip()


def _chosen(session: Session, words: str, budget: int) -> list[Hit]:
    if not (asked := query_terms(words, strict=True)):
        return []
    _catch_up(session)
    search = Search(session.services.index, session.originals, asked, EFFORT)
    weight = sum(search.candidates.weights.values())
    hits = search.hits(_recallable(session), partial(worth_recalling, asked=weight))
    found = tuple(Match(rank, hit.score, hit.size, _in_view(session, hit)) for rank, hit in enumerate(hits))
    return [hits[match.rank] for match in hint_of(found, weight, budget)]


def _catch_up(session: Session) -> None:
    index, originals = session.services.index, session.originals
    backlog = index.backlog(session.branch)
    if sum(originals.block(place.id).replaced for place in backlog if place.id < 0) > MOST_BACKLOG_TOKENS:
        index.later(originals)
    else:
        index.add(originals, backlog)


def _recallable(session: Session) -> Callable[[Place], bool]:
    """Originals only: a summary may repeat what has since been deleted or revised."""
    branch, view = session.branch, session.state.view
    deleted = [block for block in branch.blocks if block.purpose == "delete"]

    def wanted(place: Place) -> bool:
        number = place.id - 1
        revised = number in branch.revised or number in session.draft.entries
        return number >= 0 and recallable(view, number, revised, any(b.lo <= number < b.hi for b in deleted))

    return wanted


def _in_view(session: Session, hit: Hit) -> bool:
    line, *forms = (dump(text)[1:-1] for text in (max(hit.text.splitlines(), key=len), hit.text, quoted(hit.text)))
    return any(form in piece for piece in session.branch.pieces if line in piece for form in forms)


def _add(session: Session, query: str, lead: str, hits: list[Hit]) -> None:
    """Old tool output may be hostile, so it comes as a tool's result or not at all."""
    head, names = session.head, session.outfit.names
    call_id = f"{digest(b'%d %d' % (session.draft.key, session.state.entries)):016x}"[-9:]  # Mistral takes nine
    call = Call(call_id, names["search_context"], dumps({"query": query}), 0)
    turn = session.wire.synthetic_call(call, head.envelope.model, head.fields)
    if turn is None:
        found = ", ".join(dict.fromkeys(refs.ref(hit.place.id) for hit in hits))
        session.add_notice(note("recalled_refs", refs=found, **names))
        return
    answer = Answer(call, "\n".join([lead, *(hit.shown for hit in hits)]))
    session.add(Entry(ASSISTANT, turn, client=False))
    session.add(Entry(RESULT, session.wire.answers([answer]), client=False))
