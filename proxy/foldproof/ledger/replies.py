"""The provider's replies: what each cost, and how to recognise the client's echo of it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from foldproof.jsonio import Json, dump
from foldproof.ledger.entry import pack, unpack
from foldproof.ledger.store import Store, seal
from foldproof.request import identity
from foldproof.wires.base import Answer, Holds, Part, Usage
from foldproof_kernel.recognise import Echo


def echo_of(parts: Sequence[Part]) -> Echo:
    calls = [part for part in parts if part.holds is Holds.CALL]
    text = "".join("".join(part.text.split()) for part in parts if part.holds is Holds.TEXT)
    gist = identity.fingerprint([text, [[call.name, _arguments(call.text)] for call in calls]])
    return Echo(identity.voucher(call.id for call in calls), gist)


def _arguments(text: str) -> object:
    try:
        return json.loads(text, parse_constant=str, parse_float=str)
    except (ValueError, RecursionError):
        return text


@dataclass(frozen=True, slots=True)
class Record:
    """The last round as the model must see it again, and the results of our calls in it."""

    messages: Sequence[Json]
    answers: Sequence[Answer]


class Bill(NamedTuple):
    """One call to the provider."""

    asked: int
    born: int
    at: float
    model: str
    new_key: bool
    ttl: int
    usage: Usage


class Heard(NamedTuple):
    """A reply that reached the client, or as much of one as had by the end of a hidden round."""

    step: int
    at: float
    born: int  # the state's `edits` when the model wrote it
    scale: int
    reported: int
    echo: Echo
    record: Record | None


def save(store: Store, step: int, bill: Bill, scale: int, echo: Echo, record: Record | None, hidden: bool) -> None:
    """Stores nothing if the conversation was deleted while the provider worked."""
    usage = bill.usage
    store.insert(
        "INSERT INTO replies (step, asked, born, at, model, new_key, ttl, input, read, written, output, scale, hidden,"
        " voucher, gist, record) SELECT id, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? FROM steps WHERE id = ?",
        *(*bill[:-1], usage.input, usage.read, usage.written, usage.output, scale, hidden),
        *(echo.voucher, echo.gist, seal(dump([record.messages, pack(record.answers)])) if record else None, step),
    )


def heard_after(store: Store, key: int) -> list[Heard]:
    """The replies to the history that this key names, newest first."""
    rows = store.query(
        "SELECT step, replies.at, born, scale, input, voucher, gist, record FROM steps JOIN replies ON step = steps.id"
        " WHERE key = ? ORDER BY replies.id DESC",
        key,
    )
    return [
        Heard(step, at, born, scale, reported, Echo(voucher, gist), _record(store.unseal(record)) if record else None)
        for step, at, born, scale, reported, voucher, gist, record in rows
    ]


def _record(data: bytes) -> Record:
    messages, answers = json.loads(data)
    return Record(messages, unpack(answers))
