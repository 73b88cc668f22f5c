"""The bytes that the provider has cached stay where they are.

The proxy keeps one piece for each slot that it sent. For the next request it takes the pieces before the seam as they
are, and adds others. The theorems allow those others to be anything.
"""

from foldproof_kernel.fold import Ask, compress
from foldproof_kernel.join import join
from foldproof_kernel.spec import decreases, invariant
from foldproof_kernel.state import Limits, State, seam
from foldproof_proof.hints import hide, requires, use
from foldproof_proof.theorems.batches import compress_keeps_the_prefix
from foldproof_proof.theorems.history import Event, played, slot_stays_until_an_edit


def next_body(before: State, after: State, sent: tuple[bytes, ...], rest: tuple[bytes, ...]) -> bytes:
    return join(sent[: seam(before.view, after.view)] + rest)


def join_puts_pieces_end_to_end(pieces: tuple[bytes, ...], count: int) -> None:
    """Each piece follows those before it, with nothing between."""
    requires(0 <= count < len(pieces))
    assert join(pieces[:0]) == b"" and join(pieces[: count + 1]) == join(pieces[:count]) + pieces[count]


def shared_pieces_are_shared_bytes(before: tuple[bytes, ...], after: tuple[bytes, ...], count: int) -> None:
    """If two requests start with the same pieces, the bytes of those pieces start the second's history."""
    requires(0 <= count <= min(len(before), len(after)) and before[:count] == after[:count])
    i = 0
    while i < len(after):
        invariant(lambda: 0 <= i <= len(after))
        invariant(lambda: i > count or join(after[:i]) == join(before[:i]))
        invariant(lambda: i < count or join(after[:i]).startswith(join(before[:count])))
        decreases(lambda: len(after) - i)
        i = i + 1
    assert join(after).startswith(join(before[:count]))


def without_an_edit_bytes_are_only_added(
    state: State, events: tuple[Event, ...], sent: tuple[bytes, ...], rest: tuple[bytes, ...]
) -> None:
    """Over any transitions that count no edit, the history bytes sent before are a prefix of those sent now."""
    hide(played)
    requires(len(sent) == len(state.view))
    after = played(state, events)
    keep = seam(state.view, after.view)
    use(slot_stays_until_an_edit, state, events, keep)
    use(shared_pieces_are_shared_bytes, sent, sent[:keep] + rest, keep)
    if after.edits == state.edits:
        assert keep == len(sent)
        assert next_body(state, after, sent, rest).startswith(join(sent))


def fold_keeps_the_bytes_before_its_range(
    state: State, limits: Limits, asks: tuple[Ask, ...], count: int, sent: tuple[bytes, ...], rest: tuple[bytes, ...]
) -> None:
    """`compress` keeps the bytes of all whole units that come before the first slot of every range."""
    hide(compress)
    requires(0 <= count < len(sent) == len(state.view) and state.view[count].opens)
    head = state.view[:count]
    requires(all(slot.id != ask.first for ask in asks for slot in head))
    after = compress(state, limits, asks).state
    use(compress_keeps_the_prefix, state, limits, asks, head)
    keep = seam(state.view, after.view)
    assert keep >= count
    use(shared_pieces_are_shared_bytes, sent, sent[:keep] + rest, count)
    assert next_body(state, after, sent, rest).startswith(join(sent[:count]))
