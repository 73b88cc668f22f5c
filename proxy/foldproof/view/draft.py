"""The next step of a branch. The kernel moves its state, and this keeps the text that goes with it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from foldproof.jsonio import Json, dump
from foldproof.ledger.branch import Block, Branch, pace_values, slot_values, state_values
from foldproof.ledger.entry import KINDS, Entry, user_words
from foldproof.ledger.ledger import Ledger, Step, Words
from foldproof.request.head import Head, Outfit
from foldproof.view import media, refs, render
from foldproof.wires.base import Role
from foldproof_kernel.state import ASSISTANT, POINTER, SUMMARY, Slot, State, seam, total

ROLES = {kind: role for role, kind in KINDS.items()}
TITLE_LENGTH = 80
MOST_MEDIA = 200  # kept with a block, newest last; the originals have the rest


class Draft:
    def __init__(self, ledger: Ledger, branch: Branch, head: Head, outfit: Outfit) -> None:
        self.ledger, self.branch, self.head, self.outfit = ledger, branch, head, outfit
        self.state, self.pace, self.facts, self.key = branch.state, branch.pace, branch.facts, branch.key
        self.edit = ""
        self.signs: list[tuple[int, int, int]] = []
        self.changed: list[tuple[int, int, int]] = []
        self.entries: dict[int, Entry] = {}  # new and revised, by number
        self._blocks: dict[int, tuple[Block, Words]] = {}
        self._rendered = branch.state.view, branch.pieces

    @property
    def empty(self) -> bool:
        return self.state == self.branch.state and not self.signs and not self.changed

    @property
    def repeatable(self) -> bool:
        """It only appends the client's messages, so the same request would make the same bytes again."""
        return self.state.edits == self.branch.state.edits and all(entry.client for entry in self.entries.values())

    def entry_at(self, position: int) -> int:
        """The entry that shows the client's message at this position, or the reply recorded in its place."""
        places = self.branch.places
        place = places[position] if position < len(places) else self.signs[position - len(places)][2]
        return max(place, ~place)

    def user_message(self, text: str, at: int) -> list[Json]:
        """A block or a notice, in a form that may stand at this index of the view."""
        after = ROLES.get(self.state.view[at - 1].kind, Role.USER)
        return self.head.wire.user(text, after, self.head.envelope.model)

    def entry(self, number: int) -> Entry:
        return self.entries.get(number) or self.ledger.entry(self.branch, number, latest=True)

    def words(self, id: int) -> Words:
        return self._blocks[id][1] if id in self._blocks else self.ledger.words(self.branch.blocks[-id - 1])

    def media(self, slots: Iterable[Slot]) -> tuple[str, ...]:
        found = (
            self.words(slot.id).media if slot.tier else media.references(self.entry(slot.lo).parts(self.head.wire))
            for slot in slots
        )
        return tuple(dict.fromkeys(item for items in found for item in items))[-MOST_MEDIA:]

    def adopt(self, state: State, summaries: Sequence[Words] = ()) -> None:
        """Move to a state that the kernel made, and record its new blocks. `summaries` go with the asks, in order."""
        before, self.state = self.state, state
        if state.blocks == before.blocks:
            return
        offered, summary = iter(summaries), 0
        for slot in sorted((slot for slot in state.view if slot.id < -before.blocks), key=lambda slot: -slot.id):
            children = [child for child in before.view if slot.lo <= child.lo < slot.hi]
            if slot.form == SUMMARY:
                words, summary = next(offered), slot.id
            elif slot.form == POINTER:
                words = Words(refs.ref(summary), purpose="pointer", media=self.media(children))
            else:
                words = Words(purpose="stub", media=self.media(children))
            sizes = (slot.tier, slot.form, slot.tokens, total(tuple(children)))
            block = Block(-slot.id, slot.lo, slot.hi, *sizes, [child.id for child in children], words.purpose, 0)
            self._blocks[slot.id] = block, words

    def pieces(self) -> tuple[bytes, ...]:
        """The bytes of each slot: those already sent where there are any, and otherwise new ones."""
        view, pieces = self._rendered
        if view is not self.state.view:
            view, keep = self.state.view, seam(self.branch.state.view, self.state.view)
            known = self._sent(keep)
            pieces = self.branch.pieces[:keep] + tuple(
                self.branch.pieces[known[name]] if (name := (view[i].id, view[i].version)) in known else self._render(i)
                for i in range(keep, len(view))
            )
            self._rendered = view, pieces
        return pieces

    def commit(self, label: str) -> Branch:
        """Write the step, all of it or none. The branch that it came from stays as it was."""
        branch, store, view, pieces = self.branch, self.ledger.store, self.state.view, self.pieces()
        before = branch.state.view
        keep = _alike(before, view)
        known = self._sent(keep)
        texts = {number + 1: dump(entry.to_json()) for number, entry in sorted(self.entries.items())}
        texts |= {id: dump([words.summary, words.topic, words.media]) for id, (_, words) in self._blocks.items()}
        with store.transaction():
            rows = {id: store.put(text) for id, text in texts.items()}
            piece_rows = [
                branch.piece_rows[known[slot.id, slot.version]]
                if (slot.id, slot.version) in known
                else store.put(piece, self._base(slot.id, rows, texts))
                for slot, piece in zip(view[keep:], pieces[keep:], strict=True)
            ]
            written = [*rows.values(), *(set(piece_rows) - set(branch.piece_rows[keep:]))]
            step = self._step((min(written, default=1), max(written, default=0)))
            committed = self.ledger.add_step(branch, self._delta(keep, rows, piece_rows), step, label, self._title)
        return self.ledger.remember(replace(committed, pieces=pieces))

    def _title(self) -> str:
        """The latest request, as one line that is safe to print on a terminal."""
        unit = (
            self.entry(slot.lo)
            for slot in self.state.view
            if slot.unit == self.state.request and slot.kind != ASSISTANT
        )
        said = next(filter(None, (user_words(entry.parts(self.head.wire)) for entry in unit)), "")
        line = "".join(filter(str.isprintable, " ".join(said[: 4 * TITLE_LENGTH].split())))
        return line if len(line) <= TITLE_LENGTH else line[: TITLE_LENGTH - 1] + "…"

    def _sent(self, start: int) -> dict[tuple[int, int], int]:
        view = self.branch.state.view
        return {(view[i].id, view[i].version): i for i in range(start, len(view))}

    def _render(self, at: int) -> bytes:
        slot = self.state.view[at]
        if not slot.tier:
            return render.piece(render.raw(slot, self.entry(slot.lo), self.head, self.outfit), first=at == 0)
        text = render.block_text(slot, self.words(slot.id), self.outfit.names)
        return render.piece(self.user_message(text, at), first=False)

    def _base(self, id: int, rows: dict[int, int], texts: dict[int, bytes]) -> tuple[int, bytes]:
        """A piece is nearly its original, so it is stored as the difference."""
        if id in rows:
            return rows[id], texts[id]
        row = self.branch.revised.get(id - 1, self.branch.rows[id - 1])
        return row, self.ledger.store.get(row)

    def _step(self, texts: tuple[int, int]) -> Step:
        before, view = self.branch.state.view, self.state.view
        edit = self.edit if self.edit and seam(before, view) < len(before) else ""
        return Step(self.key, texts, edit, self.outfit.tokens + total(view), self.head.tokens + self.facts.unfolded)

    def _delta(self, keep: int, rows: dict[int, int], piece_rows: list[int]) -> Json:
        old = len(self.branch.rows)
        revised = {id - 1: row for id, row in rows.items() if 0 < id <= old}
        lists = {
            "signs": self.signs,
            "changed": self.changed,
            "rows": [row for id, row in rows.items() if id > old],
            # A system prompt that rotated is replaced outright, not kept as an original.
            "first_row": revised.pop(0, None) if self.head.in_history else None,
            "revised": list(revised.items()),
            "blocks": [block._replace(row=rows[id]) for id, (block, _) in self._blocks.items()],
            "slots": list(map(slot_values, self.state.view[keep:])),
            "pieces": piece_rows,
        }
        counters = {
            "keep": keep,
            "state": state_values(self.state),
            "pace": pace_values(self.pace),
            "facts": self.facts,
        }
        return counters | {name: value for name, value in lists.items() if value}


def _alike(before: tuple[Slot, ...], after: tuple[Slot, ...]) -> int:
    """How many leading slots are equal in every field, the flags included."""
    if after[: len(before)] == before:
        return len(before)
    return next((i for i, (old, new) in enumerate(zip(before, after, strict=False)) if old != new), len(after))
