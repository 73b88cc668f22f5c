"""`decompress`: a paged, exact read of a block or a message. It changes nothing."""

import hashlib
from itertools import dropwhile
from typing import NamedTuple

from foldproof.jsonio import dump
from foldproof.prompts import note
from foldproof.tools import exports, ranges
from foldproof.tools.arguments import Arguments, ref_id
from foldproof.tools.result import Refused, Result
from foldproof.turn.session import Session
from foldproof.view import refs, tokens
from foldproof.view.originals import Place
from foldproof_kernel.gates import page_size
from foldproof_kernel.state import total

FRAME_TOKENS = 64
HEADING_TOKENS = 28
SEAL_DIGITS = 12


class Section(NamedTuple):
    ref: str
    label: str
    text: str


def decompress(session: Session, arguments: Arguments) -> Result:
    id = ref_id(arguments.get("blockId", "messageId", "ref", "id"))
    if not id:
        raise Refused(note("no_ref"))
    ref, full = refs.ref(id), arguments.flag("full")
    if not ranges.exists(session, id):
        raise Refused(note("unknown_ref", ref=ref))
    places = list(session.originals.under(id, full))
    # Models also send a path here. It means yes, and we still choose the file.
    if arguments.flag("toFile") or any(mark in arguments.text("toFile") for mark in "/\\."):
        path = exports.folder(session) / f"{exports.RESTORED}{ref}{'-full' * full}.md"
        return Result(note("written", ref=ref, path=path, size=exports.write(session, path, ref, places)))
    offset = 0
    if cursor := arguments.text("cursor"):
        start, _, digits = cursor.partition(":")
        places = list(dropwhile(lambda place: str(place) != start, places))
        if not places or not digits.isdecimal() or len(digits) > 12:
            raise Refused(note("bad_cursor", ref=ref))
        offset = int(digits)
    return Result(_sealed(ref, *_page(session, places, offset, skip_ours=id < 0)))


def _page(session: Session, places: list[Place], offset: int, skip_ours: bool) -> tuple[list[Section], str]:
    """What fits in a page, and the cursor of the next if there is one."""
    room = page_size(session.limits, total(session.state.view)) - FRAME_TOKENS
    sections: list[Section] = []
    for place in places:
        original = session.originals.read(place)
        if original.ours and skip_ours:
            continue
        room -= HEADING_TOKENS
        if room <= 0 and sections:
            return sections, f"{place}:0"
        # However small the window, a page makes progress.
        end = offset + tokens.fitting(original.text, max(room, 1), offset)
        label = note("from_offset", label=original.label, offset=offset) if offset else original.label
        sections.append(Section(refs.ref(place.id), label, original.text[offset:end]))
        if end < len(original.text):
            return sections, f"{place}:{end}"
        room, offset = room - tokens.estimate(sections[-1].text), 0
    return sections, ""


def _sealed(ref: str, sections: list[Section], cursor: str) -> str:
    """The text cannot be escaped and stay exact, so our marks carry a hash of it, which it cannot hold."""
    seal = hashlib.sha256(dump(sections)).hexdigest()[:SEAL_DIGITS]
    lines = [note("page", seal=seal)]
    for section in sections:
        lines += [note("heading", ref=section.ref, label=section.label, seal=seal), section.text]
    return "\n".join([*lines, note("page_more" if cursor else "page_end", ref=ref, seal=seal, cursor=cursor)])
