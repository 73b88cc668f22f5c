"""The conversations in a store, with their figures."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

from foldproof import stats
from foldproof.errors import Refusal
from foldproof.jsonio import Json
from foldproof.ledger import removal
from foldproof.ledger.branch import Branch
from foldproof.ledger.ledger import LEDGER_FILE, Ledger
from foldproof.recall import index
from foldproof.tools import exports


@contextmanager
def opened(folder: Path) -> Iterator[Ledger]:
    """The ledger for a command, whether or not a proxy is serving from it."""
    if not (folder / LEDGER_FILE).exists():
        raise Refusal(f"there are no conversations in {folder}; give --data-dir if the proxy keeps them elsewhere")
    ledger = Ledger(folder)
    with closing(ledger.store):
        yield ledger


def tip(ledger: Ledger, conversation: int) -> Branch:
    found = ledger.store.query("SELECT tip FROM conversations WHERE id = ?", min(conversation, 2**63 - 1))
    if not found:
        raise Refusal(f"there is no conversation {conversation}; `foldproof sessions` lists them", 404)
    return ledger.branch(found[0][0])


def overview(ledger: Ledger, titles: bool) -> Json:
    """A fork's figures begin where it branched off, so the conversations sum to the total. Only titles hold text."""
    calls = list(stats.calls(ledger.store))
    own = defaultdict(list)
    for call in calls:
        own[call.conversation].append(call)
    rows = ledger.store.query(
        "SELECT c.id, forked_from, wire, label, title, at FROM conversations c JOIN steps s ON s.id = tip"
        " ORDER BY tip DESC"
    )
    listed = [
        {"id": id, "forked_from": parent, "wire": wire, "label": label, "updated": at}
        | ({"title": title} if titles else {})
        | {"model": own[id][-1].model if own[id] else ""}
        | asdict(stats.summarise(own[id]))
        for id, parent, wire, label, title, at in rows
    ]
    return {"total": asdict(stats.summarise(calls)), "conversations": listed}


def latest(ledger: Ledger) -> int:
    found = ledger.store.query("SELECT id FROM conversations ORDER BY tip DESC LIMIT 1")
    if not found:
        raise Refusal(f"there are no conversations in {ledger.folder}")
    return int(found[0][0])


def delete(ledger: Ledger, conversation: int) -> int | None:
    """From the ledger, the search index and the exports. Gives a conversation that keeps its beginning, if one does."""
    files = exports.recorded(ledger, tip(ledger, conversation))
    removed = removal.remove(ledger.store, conversation)
    index.forget(ledger.folder, removed.texts)
    shared = [path for row, path in files.items() if not any(first <= row <= last for first, last in removed.texts)]
    exports.forget(ledger.folder, conversation, also=files.values(), but=shared)
    return removed.heir
