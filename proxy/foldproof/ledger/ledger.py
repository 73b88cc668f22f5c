"""Finding, loading and extending branches. The newest steps of live conversations stay in memory."""

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from foldproof.errors import Refusal
from foldproof.jsonio import Json, dump
from foldproof.ledger.branch import Block, Branch
from foldproof.ledger.entry import Entry
from foldproof.ledger.store import Store, seal

LEDGER_FILE = "ledger.db"
KEPT_STEPS = 4  # enough for a retry or a side request to find its parent

PATH = """
    WITH RECURSIVE path(id) AS (
        VALUES (?) UNION ALL SELECT parent FROM steps JOIN path USING (id) WHERE parent < id
    )
"""


@dataclass(frozen=True, slots=True)
class Words:
    """What a block says."""

    summary: str = ""
    topic: str = ""
    purpose: str = "summary"
    media: tuple[str, ...] = ()  # URLs and file ids from what it replaced


@dataclass(frozen=True, slots=True)
class Step:
    """The columns of a step that say what it did, for the statistics."""

    key: int
    texts: tuple[int, int]
    edit: str
    size: int
    unfolded: int


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.store = Store(folder / LEDGER_FILE)
        self._lock = threading.Lock()
        self._live: dict[int, tuple[deque[Branch], float]] = {}

    def steps_with(self, key: int) -> list[int]:
        """Newest first."""
        return [id for (id,) in self.store.query("SELECT id FROM steps WHERE key = ? ORDER BY id DESC", key)]

    def branch(self, step: int) -> Branch:
        with self._lock:
            found = next((b for branches, _ in self._live.values() for b in branches if b.step == step), None)
        return found or self.remember(self._load(step))

    def entry(self, branch: Branch, number: int, latest: bool = False) -> Entry:
        """An entry as it first came, or as the client last revised it."""
        row = branch.revised.get(number, branch.rows[number]) if latest else branch.rows[number]
        return Entry.from_json(json.loads(self.store.get(row)))

    def words(self, block: Block) -> Words:
        summary, topic, media = json.loads(self.store.get(block.row))
        return Words(summary, topic, block.purpose, tuple(media))

    def add_step(self, parent: Branch, delta: Json, step: Step, label: str, title: Callable[[], str]) -> Branch:
        """Inside a transaction. A step that does not extend its conversation's tip begins a new conversation."""
        store, conversation = self.store, parent.conversation
        if not store.query("SELECT 1 FROM conversations WHERE id = ? AND tip = ?", conversation, parent.step):
            if parent.step and not store.query("SELECT 1 FROM steps WHERE id = ?", parent.step):
                raise Refusal("this conversation was deleted while the request ran; send it again", 503)
            conversation = store.insert(
                "INSERT INTO conversations (tip, forked_from, wire, label, title) VALUES (0, ?, ?, ?, ?)",
                *(conversation or None, parent.wire, label, title()),
            )
        id = store.insert(
            "INSERT INTO steps (parent, conversation, key, at, first_text, last_text, edit, size, unfolded,"
            " delta) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            *(parent.step or None, conversation, step.key, time.time(), *step.texts),
            *(step.edit, step.size, step.unfolded, seal(dump(delta | {"parent": parent.step}))),
        )
        store.query("UPDATE conversations SET tip = ? WHERE id = ?", id, conversation)
        return replace(parent.extended([delta]), step=id, conversation=conversation, key=step.key)

    def remember(self, branch: Branch) -> Branch:
        with self._lock:
            branches, _ = self._live.get(branch.conversation) or (deque(maxlen=KEPT_STEPS), 0.0)
            branches.append(branch)
            self._live[branch.conversation] = branches, time.monotonic()
        return branch

    def sweep(self, idle_since: float) -> None:
        with self._lock:
            self._live = {id: live for id, live in self._live.items() if live[1] > idle_since}

    def _load(self, step: int) -> Branch:
        found = self.store.query(
            "SELECT wire, conversation, key FROM steps JOIN conversations c ON c.id = conversation WHERE steps.id = ?",
            step,
        )
        if not found:
            raise Refusal(f"step {step} is no longer in {self.store.path}; its conversation was deleted", 503)
        [(wire, conversation, key)] = found
        branch = Branch(wire, step, conversation, key).extended(self._deltas(step))
        return replace(branch, pieces=tuple(map(self.store.get, branch.piece_rows)))

    def _deltas(self, step: int) -> Iterator[Json]:
        previous = 0
        for id, packed in self.store.query(PATH + "SELECT id, delta FROM path JOIN steps USING (id) ORDER BY id", step):
            delta = json.loads(self.store.unseal(packed))
            if delta["parent"] != previous:
                raise self.store.damaged(f"step {id} has lost its parent")
            previous = id
            yield delta
