"""The search index. It holds terms and no text, and all of it can be made again from the ledger.

A passage's id is its text's row in the ledger, then its number within that text. Each term is led by its family, the
conversations that share an opening, so a search never walks through the passages of unrelated ones.
"""

import json
import logging
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from foldproof.errors import Refusal
from foldproof.ledger.branch import Branch
from foldproof.ledger.ledger import Ledger
from foldproof.ledger.store import Store
from foldproof.recall import terms
from foldproof.recall.terms import PASSAGE_BITS
from foldproof.view.originals import Originals, Place
from foldproof_kernel.state import CLIPPED

log = logging.getLogger(__name__)

FILE = "search.db"
QUIET_SECONDS = 0.05
BATCH = 32  # texts to a transaction
MIGRATIONS = (
    """
    CREATE VIRTUAL TABLE passages USING fts5(
        terms, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '_'"
    );
    CREATE VIRTUAL TABLE postings USING fts5vocab(passages, instance);
    CREATE TABLE indexed (row INTEGER PRIMARY KEY);
    """,
)


def forget(folder: Path, row_ranges: Iterable[tuple[int, int]]) -> None:
    """Erase the passages of these ledger rows, both ends included. Call it once they have left the ledger."""
    if not (folder / FILE).exists():
        return
    with closing(Store(folder / FILE, MIGRATIONS)) as store:
        store.query("PRAGMA temp_store = MEMORY")
        store.query("CREATE TEMP TABLE gone (row INTEGER PRIMARY KEY)")
        with store.transaction():
            for first, last in row_ranges:
                store.query("INSERT OR IGNORE INTO gone SELECT row FROM indexed WHERE row BETWEEN ? AND ?", first, last)
        # An index without text deletes a passage only when it is told the terms, which it can itself list. That takes
        # longest, and these rows can gain no more, so a running proxy is not locked out meanwhile.
        listed = store.query(
            f"SELECT doc, group_concat(term, ' ') FROM postings WHERE doc >> {PASSAGE_BITS} IN gone GROUP BY 1"
        )
        with store.transaction():
            store.query("DELETE FROM indexed WHERE row IN gone")
            for passage, said in listed:
                store.query("INSERT INTO passages (passages, rowid, terms) VALUES ('delete', ?, ?)", passage, said)
            store.query("INSERT INTO passages (passages) VALUES ('optimize')")
        store.query("VACUUM")
        store.query("PRAGMA wal_checkpoint(TRUNCATE)")


def family(branch: Branch) -> str:
    """Named for the second message, since a first one that is a system prompt may be replaced."""
    return f"{branch.rows[:2][-1]}x"


class Index:
    def __init__(self, ledger: Ledger) -> None:
        self._writer = _open(ledger)
        self._reader = Store(self._writer.path, MIGRATIONS)  # so that a search never waits for another's indexing
        self._done: set[int] = set()  # rows known to be indexed; a block's stands for its messages too
        self._waiting: dict[int, Originals] = {}  # by conversation
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._quiet_at = 0.0
        self._worker = threading.Thread(target=self._work, name="foldproof-index", daemon=True)
        self._worker.start()

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify()
        self._worker.join()
        self._reader.close()
        self._writer.close()

    def later(self, originals: Originals) -> None:
        """Index a branch's folded text in the background."""
        self.give_way()
        with self._changed:
            self._waiting[originals.branch.conversation] = originals
            self._changed.notify()

    def give_way(self) -> None:
        """A request has come, and Python runs one thread at a time."""
        self._quiet_at = time.monotonic() + QUIET_SECONDS

    def backlog(self, branch: Branch) -> list[Place]:
        """The blocks, clipped messages and revisions that are not yet indexed."""
        done = self._done
        places = {block.row: Place(-block.number) for block in branch.blocks if block.row not in done}
        places |= {branch.rows[slot.lo]: Place(slot.id) for slot in branch.state.view if slot.form == CLIPPED}
        places |= {row: Place(number + 1, True) for number, row in branch.revised.items() if row not in done}
        if unknown := list(places.keys() - done):
            found = self._reader.query("SELECT value FROM json_each(?) WHERE value IN indexed", json.dumps(unknown))
            done.update(row for (row,) in found)
        return [place for row, place in places.items() if row not in done]

    def add(self, originals: Originals, backlog: Iterable[Place], may_go_on: Callable[[], bool] = lambda: True) -> None:
        """A block's own row comes after its messages, so it is marked as indexed only once they all are."""
        for place in backlog:
            children = originals.block(place.id).children if place.id < 0 else []
            places = [*(Place(id) for id in children if id > 0), place]
            for at in range(0, len(places), BATCH):
                if not may_go_on():
                    return
                # Texts are read inside the transaction, so one that `forget` has erased cannot come back.
                with self._writer.transaction():
                    for each in places[at : at + BATCH]:
                        self._add_text(originals, each)
            self._done.add(originals.row(place))

    def holding(self, branch: Branch, every: Sequence[str], any_of: Sequence[str] = (), most: int = -1) -> list[int]:
        """The family's passages that hold `every` term and, if it is given, one of `any_of`. Newest first."""
        lead = family(branch)
        clauses = [[term] for term in every] + [list(any_of)] * bool(any_of)
        query = " AND ".join("({})".format(" OR ".join(f'"{lead}{term}"' for term in clause)) for clause in clauses)
        [(found,)] = self._reader.query(
            "SELECT json_group_array(rowid) FROM (SELECT rowid FROM passages(?) ORDER BY rowid DESC LIMIT ?)",
            query,
            most,
        )
        return list(json.loads(found))

    def _add_text(self, originals: Originals, place: Place) -> None:
        if self._writer.query("SELECT 1 FROM indexed WHERE row = ?", originals.row(place)):
            return
        self._writer.insert("INSERT INTO indexed VALUES (?)", originals.row(place))
        original = originals.read(place)
        if original.ours:  # it would only repeat what a search or a read once gave
            return
        text, lead, first = original.text, f" {family(originals.branch)}", originals.row(place) << PASSAGE_BITS
        grid = terms.passages(text)
        for number in range(len(grid)):
            start, end = terms.bounds(text, grid, number)
            # SQLite lets go of the interpreter's lock at each insert, so a request waits for one passage at most.
            if found := terms.of_text(text[start:end]):
                said = lead + lead.join(found)
                self._writer.insert("INSERT INTO passages (rowid, terms) VALUES (?, ?)", first + number, said)

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed.is_set())
                if self._closed.is_set():
                    return
                _, originals = self._waiting.popitem()
            try:
                self.add(originals, self.backlog(originals.branch), self._wait_for_quiet)
            except Refusal as error:
                log.warning("folded text was not indexed; the next search will try again: %s", error)

    def _wait_for_quiet(self) -> bool:
        while (pause := self._quiet_at - time.monotonic()) > 0 and not self._closed.wait(pause):
            pass
        return not self._closed.is_set()


def _open(ledger: Ledger) -> Store:
    """An index that is damaged, from a later version, or left over from another ledger is started afresh."""
    path = ledger.folder / FILE
    [(written,)] = ledger.store.query("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'texts'")
    try:
        with closing(Store(path, MIGRATIONS)) as store:
            usable = not store.query("SELECT 1 FROM indexed WHERE row > ? LIMIT 1", written)
    except Refusal as error:
        log.warning("rebuilding the search index: %s", error)
        usable = False
    for ending in () if usable else ("", "-wal", "-shm"):
        Path(f"{path}{ending}").unlink(missing_ok=True)
    store = Store(path, MIGRATIONS)
    store.query("PRAGMA wal_autocheckpoint = 100")
    store.query("PRAGMA journal_size_limit = 500000")
    return store
