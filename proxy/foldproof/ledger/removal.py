"""Deleting a conversation for good."""

from collections import Counter
from typing import NamedTuple

from foldproof.ledger.store import Store


class Removed(NamedTuple):
    texts: list[tuple[int, int]]  # the ranges of text rows that are gone, both ends included
    heir: int | None  # a conversation that shares this one's beginning, which therefore stays


def family(store: Store, conversation: int) -> list[int]:
    """The conversation and all that branched off it, the forks first."""
    rows = store.query(
        "WITH RECURSIVE kin(id) AS (VALUES (?) UNION SELECT c.id FROM conversations c JOIN kin ON forked_from = kin.id)"
        " SELECT id FROM kin ORDER BY id DESC",
        conversation,
    )
    return [id for (id,) in rows]


def remove(store: Store, conversation: int) -> Removed:
    """Delete the steps that no other conversation passes through, and overwrite their bytes."""
    with store.transaction():
        steps = {
            id: rest for id, *rest in store.query("SELECT id, parent, conversation, first_text, last_text FROM steps")
        }
        children = Counter(parent for parent, *_ in steps.values())
        [(step, forked_from)] = store.query("SELECT tip, forked_from FROM conversations WHERE id = ?", conversation)
        texts = []
        while step is not None and not children[step]:
            parent, _, first, last = steps.pop(step)
            store.query("DELETE FROM texts WHERE id BETWEEN ? AND ?", first, last)
            store.query("DELETE FROM replies WHERE step = ?", step)
            store.query("DELETE FROM steps WHERE id = ?", step)
            texts.append((first, last))
            children[parent] -= 1
            step = parent
        heir = min((owner for parent, owner, *_ in steps.values() if parent == step), default=None) if step else None
        store.query("UPDATE steps SET conversation = ? WHERE conversation = ?", heir or 0, conversation)
        store.query(
            "UPDATE conversations SET forked_from = iif(id = ?, ?, ?) WHERE forked_from = ?",
            *(heir, forked_from, heir, conversation),
        )
        store.query("DELETE FROM conversations WHERE id = ?", conversation)
    store.query("PRAGMA wal_checkpoint(TRUNCATE)")
    return Removed(texts, heir)
