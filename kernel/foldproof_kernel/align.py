"""Which messages of a request are messages that the ledger already holds."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class History:
    """For each position, the message's fingerprint and a hash of its random call ids, or 0 if it has none."""

    prints: tuple[int, ...]
    vouchers: tuple[int, ...]


def align(known: History, sent: History) -> int:
    """How many leading positions hold the same message. Those of them whose fingerprints differ are revisions."""
    shared = min(min(len(known.prints), len(known.vouchers)), min(len(sent.prints), len(sent.vouchers)))
    # A changed newest message is a new question, and rounds that answered the old one must not follow it.
    changed = 0 < shared == len(sent.prints) and known.prints[shared - 1] != sent.prints[shared - 1]
    end = shared - 1 if changed else shared
    last = next(
        (i for i in reversed(range(shared)) if sent.vouchers[i] != 0 and sent.vouchers[i] == known.vouchers[i]), -1
    )
    return next((i for i in range(last + 1, end) if known.prints[i] != sent.prints[i]), end)
