"""`search_context`: passages of folded originals and summaries, with their refs."""

from foldproof.errors import Refusal
from foldproof.prompts import note
from foldproof.recall.candidates import Effort
from foldproof.recall.search import Hit, Search, query_terms
from foldproof.tools.arguments import Arguments
from foldproof.tools.result import Refused, Result
from foldproof.turn.session import Session
from foldproof.view import tokens
from foldproof_kernel.gates import out_of_view, page_size
from foldproof_kernel.state import total

LISTED, MOST_LISTED = 8, 30
EFFORT = Effort(postings=1_000, common=8, read=40)


def search_context(session: Session, arguments: Arguments) -> Result:
    query = arguments.value if isinstance(arguments.value, str) else arguments.text("query", required=True)
    limit, names = min(arguments.number("limit", LISTED), MOST_LISTED), session.outfit.names
    try:
        hits = _hits(session, query)
    except Refusal as error:
        raise Refused(note("cannot_search", cause=error, **names)) from error
    if not hits:
        return Result(note("not_found"))
    lines = [note("found", **names), hits[0].shown]
    room = page_size(session.limits, total(session.state.view)) - sum(map(tokens.estimate, lines))
    for hit in hits[1:limit]:
        if (room := room - hit.size) >= 0:
            lines.append(hit.shown)
    return Result("\n".join(lines))


def _hits(session: Session, query: str) -> list[Hit]:
    index, originals, view = session.services.index, session.originals, session.state.view
    index.add(originals, index.backlog(session.branch))
    search = Search(index, originals, query_terms(query, strict=False), EFFORT, phrase=query)
    return search.hits(lambda place: place.id < 0 or out_of_view(view, place.id - 1))
