"""Which messages of a request are bound to the ledger's."""

from foldproof_kernel.align import History, align
from foldproof_proof.hints import requires


def length(history: History) -> int:
    return min(len(history.prints), len(history.vouchers))


def vouches(known: History, sent: History, at: int) -> bool:
    """Both have the same random call ids at this position."""
    return known.vouchers[at] == sent.vouchers[at] != 0


def may_bind(known: History, sent: History, at: int) -> bool:
    """The fingerprints are equal, or else this is not the newest message and an id there or later vouches for it."""
    shared = min(length(known), length(sent))
    if not 0 <= at < shared:
        return False
    if known.prints[at] == sent.prints[at]:
        return True
    return at != len(sent.prints) - 1 and any(vouches(known, sent, i) for i in range(at, shared))


def part(history: History, lo: int, hi: int) -> History:
    return History(history.prints[lo:hi], history.vouchers[lo:hi])


def alignment_binds_only_the_same(known: History, sent: History, at: int) -> None:
    """A bound position has equal fingerprints, or is not the newest and has equal random call ids there or later."""
    bound = align(known, sent)
    assert bound >= 0
    requires(0 <= at < bound)
    assert may_bind(known, sent, at)


def alignment_binds_all_it_may(known: History, sent: History) -> None:
    """Alignment stops only at a position that may not be bound."""
    assert not may_bind(known, sent, align(known, sent))


def alignment_may_skip_an_equal_prefix(known: History, sent: History, same: int) -> None:
    """Leaving out equal leading messages, and all new ones but the first, does not change the answer."""
    count = len(known.prints)
    requires(len(known.vouchers) == count and len(sent.vouchers) == len(sent.prints))
    requires(0 <= same <= count and same <= len(sent.prints) and known.prints[:same] == sent.prints[:same])
    assert same + align(part(known, same, count), part(sent, same, count + 1)) == align(known, sent)


def retry_is_bound_whole(known: History, sent: History) -> None:
    """A request that repeats the ledger's history, with new messages or without, is bound to all of it."""
    count = len(known.prints)
    requires(len(known.vouchers) == count <= length(sent) and sent.prints[:count] == known.prints)
    assert align(known, sent) == count
