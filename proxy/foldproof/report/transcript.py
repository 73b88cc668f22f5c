"""A conversation as Markdown, whole or as the model sees it."""

from collections.abc import Iterator

from foldproof.ledger.branch import Branch
from foldproof.ledger.ledger import Ledger
from foldproof.view import markdown, render
from foldproof.view.originals import Original, Originals, Place
from foldproof.wires import WIRES
from foldproof_kernel.state import CLIPPED, covering


class _AsShown(Originals):
    """A hand-off has to fit a window, so what the model saw clipped stays clipped."""

    def read(self, place: Place) -> Original:
        original, view = super().read(place), self.branch.state.view
        if place.id < 0 or (slot := view[covering(view, place.id - 1)]).form != CLIPPED:
            return original
        return original._replace(
            text=render.shorten(original.text, slot.tokens, str(place), {"decompress": "A whole export"})
        )


def transcript(ledger: Ledger, branch: Branch, folded: bool) -> Iterator[str]:
    """The whole conversation has every original. Neither form has our notices or the hidden rounds."""
    clients = {max(place, ~place) + 1 for place in branch.places}
    title = f"Conversation {branch.conversation}"
    if folded:
        ids = (slot.id for slot in branch.state.view if slot.tier or slot.id in clients)
        places = (Place(id, id - 1 in branch.revised) for id in ids)
        return markdown.document(_AsShown(ledger, branch, WIRES[branch.wire]), f"{title}, folded", places)
    originals = Originals(ledger, branch, WIRES[branch.wire])
    return markdown.document(originals, title, (p for id in sorted(clients) for p in originals.under(id, full=True)))
