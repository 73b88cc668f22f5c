"""Finds the step of the ledger's tree from which a request continues."""

from array import array
from typing import NamedTuple

from foldproof.ledger import replies
from foldproof.ledger.branch import Branch
from foldproof.ledger.ledger import Ledger
from foldproof.ledger.replies import Heard
from foldproof.request.body import Body
from foldproof.request.head import Head
from foldproof.wires.base import Part, Role
from foldproof_kernel.align import History, align
from foldproof_kernel.recognise import Echo, is_rerun, may_inherit, same_reply, would_repeat


class Bound(NamedTuple):
    branch: Branch
    revised: list[int]  # positions at which the client has changed a message
    heard: Heard | None = None  # the reply that the branch's last request got, if it got one
    echo: int = 0  # how many of the new messages are the client's echo of that reply


def bind(ledger: Ledger, body: Body, head: Head) -> Bound:
    """The longest history that the ledger holds and the kernel aligns with this one."""
    shorter = next(filter(None, (_at(ledger, body, head, count) for count in range(len(body) - 1, 0, -1))), None)
    [(made,)] = ledger.store.query("SELECT max(at) FROM steps WHERE key = ?", body.keys[-1])
    if made and shorter and shorter.heard and is_rerun(bool(shorter.echo), _micros(shorter.heard.at), _micros(made)):
        return shorter
    return (made and _at(ledger, body, head, len(body))) or shorter or Bound(Branch(body.wire.name), [])


def _micros(seconds: float) -> int:
    return round(seconds * 1e6)


def _at(ledger: Ledger, body: Body, head: Head, count: int) -> Bound | None:
    """The step to continue from, among those that hold the request's first `count` messages."""
    steps = ledger.steps_with(body.keys[count - 1])
    if not steps:
        return None
    heard = replies.heard_after(ledger.store, body.keys[count - 1])
    echo, length = _echo(body, count)
    # A retry or a side request may share this history; the reply that the client kept says which step was its own.
    own = next((reply for reply in heard if length and same_reply(reply.echo, echo)), None)
    for step in [own.step] if own else steps:
        branch = ledger.branch(step)
        facts = branch.facts
        open_to_us = may_inherit(own is not None, facts.opening, branch.state.started, facts.head == head.print)
        if branch.wire != body.wire.name or not open_to_us or would_repeat(own is not None, length > 0, facts.spoken):
            continue
        if (revised := _revisions(branch, body)) is not None:
            reply = own or next((reply for reply in heard if reply.step == step), None)
            return Bound(branch, revised, reply, length if own else 0)
    return None


def _echo(body: Body, start: int) -> tuple[Echo, int]:
    """The assistant turn at `start`, which some wires spread over several messages."""
    parts: list[Part] = []
    end = start
    while end < len(body) and body.wire.role(message := body.message(end)) is Role.ASSISTANT:
        parts += body.wire.parts(message)
        end += 1
    return replies.echo_of(parts), end - start


def _revisions(branch: Branch, body: Body) -> list[int] | None:
    """None unless every message of the branch is in the request."""
    count = len(branch.prints)
    same = _equal_prefix(branch.prints, body.prints)
    known = History(tuple(branch.prints[same:]), tuple(branch.vouchers[same:]))
    sent = History(tuple(body.prints[same : count + 1]), tuple(body.vouchers[same : count + 1]))
    if same + align(known, sent) < count:
        return None
    return [same + i for i, (old, new) in enumerate(zip(known.prints, sent.prints, strict=False)) if old != new]


def _equal_prefix(known: "array[int]", sent: "array[int]") -> int:
    lo, hi = 0, min(len(known), len(sent))
    middle = hi  # most often all are equal
    while lo < hi:
        if known[lo:middle] == sent[lo:middle]:
            lo = middle
        else:
            hi = middle - 1
        middle = (lo + hi + 1) // 2
    return lo
