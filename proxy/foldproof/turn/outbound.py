"""The body that goes to the provider: stored bytes joined, with this request's cache markers put in."""

import json
from collections.abc import Sequence
from functools import lru_cache

from foldproof.jsonio import Json, dump
from foldproof.request.body import Body
from foldproof.turn.session import Session
from foldproof.view import render
from foldproof.wires.base import Wire
from foldproof_kernel.join import join
from foldproof_kernel.markers import Marker, anchor, place
from foldproof_kernel.state import covering

NEWEST = -1
TTLS = {"1h": 3600}
DEFAULT_TTL = 300

Wanted = Sequence[tuple[int, Json]]


def wanted_markers(session: Session, body: Body) -> Wanted:
    """The client's markers, each with its entry. The one on its last message stays last, after whatever we add."""
    return [
        (NEWEST if position == len(body) - 1 else session.draft.entry_at(position), markers[-1])
        for position, markers in sorted(body.markers.items())
    ]


def ttl(marker: Json) -> int:
    [settings] = marker.values()
    return TTLS.get(settings.get("ttl", ""), DEFAULT_TTL) if isinstance(settings, dict) else DEFAULT_TTL


def assemble(session: Session, wanted: Wanted = ()) -> bytes:
    pieces = session.draft.pieces()
    marked = list(pieces)
    for at, marker in _placed(session, wanted):
        # A slot may have nothing that can take a marker, such as a turn that held only thinking.
        for i in range(at, max(at - 3, -1), -1):
            if piece := _mark(session.wire, pieces[i], dump(marker)):
                marked[i] = piece
                break
    return join((session.outfit.before, *marked, session.outfit.after))


def _placed(session: Session, wanted: Wanted) -> list[tuple[int, Json]]:
    envelope, view = session.head.envelope, session.state.view
    fixed = [*envelope.markers, *filter(None, [envelope.auto_marker])]
    if not fixed and not wanted:
        return []
    by_slot = {len(view) - 1 if entry == NEWEST else covering(view, entry): marker for entry, marker in wanted}
    by_ttl = {ttl(marker): marker for marker in [*fixed, *by_slot.values()]}
    asked = tuple(Marker(at, ttl(marker)) for at, marker in by_slot.items())
    shortest = min(map(ttl, envelope.markers or fixed), default=0)
    placed = place(asked, len(fixed), shortest, anchor(session.state, session.limits))
    return [(marker.slot, by_slot.get(marker.slot) or by_ttl[marker.ttl]) for marker in placed]


@lru_cache(maxsize=16)
def _mark(wire: Wire, piece: bytes, marker: bytes) -> bytes | None:
    messages = json.loads(b"[%s]" % piece.removeprefix(b","))
    for i in reversed(range(len(messages))):
        if marked := wire.mark(messages[i], json.loads(marker)):
            return render.piece([*messages[:i], marked, *messages[i + 1 :]], first=not piece.startswith(b","))
    return None
