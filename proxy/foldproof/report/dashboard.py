"""The routes behind the dashboard. Figures are open to this machine; conversation text needs the token."""

import base64
import hashlib
import re
from contextlib import AbstractContextManager
from dataclasses import asdict
from importlib.resources import files

from foldproof import stats
from foldproof.access import holds_token
from foldproof.errors import Refusal
from foldproof.http.page import Page, Visit, json_page
from foldproof.jsonio import Json
from foldproof.ledger.branch import Branch
from foldproof.ledger.ledger import Ledger
from foldproof.report import conversations
from foldproof.view import refs
from foldproof.view.originals import Originals, Place
from foldproof.wires import WIRES

MOST_POINTS = 1200


def page(visit: Visit) -> Page:
    html = files(__package__).joinpath("dashboard.html").read_bytes()
    [script] = re.findall(rb"<script>(.*)</script>", html, re.DOTALL)
    allowed = base64.b64encode(hashlib.sha256(script).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{allowed}'; style-src 'unsafe-inline'; connect-src 'self';"
        " img-src data:; frame-ancestors 'none'"
    )
    return Page(html, "text/html; charset=utf-8", headers=(("Content-Security-Policy", policy),))


def overview(visit: Visit) -> Page:
    with _apart(visit) as ledger:
        listed = conversations.overview(ledger, titles=holds_token(ledger.folder, visit.headers))
    return json_page(listed | {"causes": stats.CAUSES})


def conversation(visit: Visit) -> Page:
    """The figures from the conversation's beginning, its context over time, and its tree of blocks."""
    branch = _branch(visit)
    with _apart(visit) as ledger:
        calls = list(stats.calls(ledger.store, branch.step))
    blocks = [
        {name: getattr(block, name) for name in ("tier", "tokens", "replaced", "purpose", "children")}
        | {"range": refs.entries(block.lo, block.hi)}
        for block in branch.blocks
    ]
    view = [slot.id for slot in branch.state.view]
    return json_page(
        {"summary": asdict(stats.summarise(calls)), "points": _points(calls), "blocks": blocks, "view": view}
    )


def text(visit: Visit) -> Page:
    if not holds_token(visit.settings.data_dir, visit.headers):
        raise Refusal("conversation text needs the token; open the link that `foldproof sessions` prints", 403)
    ledger, branch, id = visit.pipeline.services.ledger, _branch(visit), _number(visit, "slot")
    if not id or not -len(branch.blocks) <= id <= len(branch.rows):
        raise Refusal("this conversation has no such message or block", 404)
    original = Originals(ledger, branch, WIRES[branch.wire]).read(Place(id))
    return json_page({"kind": original.label, "text": original.text})


def _points(calls: list[stats.Call]) -> list[Json]:
    """A long conversation is thinned, but keeps the calls on both sides of each fold."""
    stride = len(calls) // MOST_POINTS + 1
    return [
        {"call": i + 1, "at": call.at, "context": call.context, "fold": call.edit if call.folds else ""}
        for i, call in enumerate(calls)
        if i % stride == 0 or call.folds or i + 1 == len(calls) or calls[i + 1].folds
    ]


def _apart(visit: Visit) -> AbstractContextManager[Ledger]:
    """Long reads take a connection of their own, so that no model request waits for them."""
    visit.pipeline.services.ledger.store.flush()
    return conversations.opened(visit.settings.data_dir)


def _branch(visit: Visit) -> Branch:
    return conversations.tip(visit.pipeline.services.ledger, _number(visit, "id"))


def _number(visit: Visit, name: str) -> int:
    value = visit.query.get(name, "")
    if not re.fullmatch(r"-?[0-9]{1,15}", value):
        raise Refusal(f"`{name}` must be a whole number")
    return int(value)
