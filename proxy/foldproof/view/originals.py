"""What lies under a ref, as text."""

from collections.abc import Iterator
from typing import NamedTuple

from foldproof.ledger.branch import Block, Branch
from foldproof.ledger.entry import Entry
from foldproof.ledger.ledger import Ledger
from foldproof.view import refs
from foldproof.view.quoting import quoted
from foldproof.wires.base import Wire
from foldproof_kernel.state import ASSISTANT, NOTICE, REMINDER, RESULT, USER

LABELS = {USER: "user", REMINDER: "system", ASSISTANT: "assistant", RESULT: "tool result", NOTICE: "note"}
REVISION = "r"


class Place(NamedTuple):
    """A message or a block. A message that the client changed has a second place, for its latest version."""

    id: int
    revision: bool = False

    def __str__(self) -> str:
        return refs.ref(self.id) + REVISION * self.revision


class Original(NamedTuple):
    label: str
    text: str
    kind: int = NOTICE
    ours: bool = False  # a notice or a hidden round, and not the conversation itself


class Originals:
    def __init__(self, ledger: Ledger, branch: Branch, wire: Wire) -> None:
        self.ledger, self.branch, self.wire = ledger, branch, wire

    def block(self, id: int) -> Block:
        return self.branch.blocks[-id - 1]

    def under(self, id: int, full: bool) -> Iterator[Place]:
        """A message itself; what a block replaced; or in `full`, all the messages that a block stands for."""
        ids: range | list[int] = [id]
        if id < 0:
            ids = range(self.block(id).lo + 1, self.block(id).hi + 1) if full else self.block(id).children
        for child in ids:
            yield Place(child)
            if child - 1 in self.branch.revised:
                yield Place(child, revision=True)

    def row(self, place: Place) -> int:
        if place.id < 0:
            return self.block(place.id).row
        return self.branch.revised[place.id - 1] if place.revision else self.branch.rows[place.id - 1]

    def read(self, place: Place) -> Original:
        if place.id < 0:
            block = self.block(place.id)
            words = self.ledger.words(block)
            text = "\n".join(filter(None, [words.topic, words.summary, *words.media]))
            return Original(f"{block.purpose} of {refs.entries(block.lo, block.hi)}", text)
        entry = self.ledger.entry(self.branch, place.id - 1, latest=place.revision)
        return self._message(entry, place)

    def _message(self, entry: Entry, place: Place) -> Original:
        label, text = LABELS[entry.kind], entry.text(self.wire)
        if not entry.client:  # quoted, so that an old list of ranges is not taken for a new one
            return Original(f"context manager's {label}", quoted(text), entry.kind, ours=True)
        if place.id - 1 in self.branch.revised:
            label += ", as the client changed it" if place.revision else ", before the client changed it"
        return Original(label, text, entry.kind)
