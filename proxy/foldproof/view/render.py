"""From a slot to the wire messages that show it. A slot is rendered once, and its bytes are replayed from then on."""

from collections.abc import Mapping, Sequence

from foldproof.jsonio import Json, dump
from foldproof.ledger.entry import Entry
from foldproof.ledger.ledger import Words
from foldproof.prompts import note
from foldproof.request.head import Head, Outfit
from foldproof.view import refs, tokens
from foldproof.view.quoting import one_line
from foldproof.wires.base import Holds, Role
from foldproof_kernel.state import CLIPPED, RESULT, SPENT, SUMMARY, USER, Slot

CLIP_NOTE_TOKENS = 48
SUMMARY_MEDIA_TOKENS = 2_000


def piece(messages: Sequence[Json], first: bool) -> bytes:
    joined = b"".join(b"," + dump(message) for message in messages)
    return joined[1:] if first else joined


def raw(slot: Slot, entry: Entry, head: Head, outfit: Outfit) -> Sequence[Json]:
    wire, ref = head.wire, refs.ref(slot.id)
    if slot.form == SPENT:
        return [*entry.messages[:-1], *wire.user(note("spent"), Role.USER)]
    messages = list(entry.messages)
    if slot.form == CLIPPED:
        share = slot.tokens // max(sum(part.holds is Holds.RESULT for part in entry.parts(wire)), 1)
        messages = [wire.clip(m, lambda text: shorten(text, share, ref, outfit.names)) for m in messages]
    if not slot.thinking:
        messages = list(wire.without_thinking(messages))
    if slot.kind in (USER, RESULT):
        messages[0] = wire.tag(messages[0], note("tag", ref=ref))
    if entry.answers:
        messages[:1] = wire.splice(messages[0], entry.answers)
    if slot.lo == 0 and head.envelope.tools:
        messages[:1] = wire.equip_opening(messages[0], head.fields, outfit.kit)
    return messages


def shorten(text: str, budget: int, ref: str, names: Mapping[str, str]) -> str:
    """The two ends of a result, since errors and totals come last."""
    if tokens.estimate(text) <= budget:
        return text
    half = max(budget - CLIP_NOTE_TOKENS, 0) // 2
    start, end = tokens.fitting(text, half), len(text) - tokens.fitting(text[: -4 * half - 1 : -1], half)
    return text[:start] + note("clipped", count=end - start, ref=ref, **names) + text[end:]


def block_text(slot: Slot, words: Words, names: Mapping[str, str]) -> str:
    text = note(
        words.purpose,
        ref=refs.ref(slot.id),
        range=refs.entries(slot.lo, slot.hi),
        tier=slot.tier,
        topic=note("topic", topic=words.topic) if words.topic else "",
        summary=words.summary,
        **names,
    )
    # A stub or a pointer has the size that the kernel gave it, so it lists only the media that fit.
    room = SUMMARY_MEDIA_TOKENS if slot.form == SUMMARY else slot.tokens - tokens.estimate(text) - CLIP_NOTE_TOKENS // 2
    missing = [item for item in words.media if item not in words.summary]
    shown: list[str] = []
    for item in reversed(missing):
        if (room := room - tokens.estimate(item) - 1) < 0:
            break
        shown.insert(0, item)
    left_out = len(missing) - len(shown)
    return (
        text
        + (note("media", media=one_line(" ".join(shown))) if shown else "")
        + (note("more_media", count=left_out) if left_out else "")
    )
