"""The one path of a model request: split it, bind it to a branch, take in what is new, and converse."""

import json
import logging
import time
import traceback
from contextlib import closing
from functools import partial
from urllib.parse import urlsplit

from foldproof import tools
from foldproof.exchange import Exchange
from foldproof.jsonio import dump
from foldproof.recall.hint import offer_recall
from foldproof.request.bodies import Bodies
from foldproof.request.body import NoHistory
from foldproof.request.head import Heads
from foldproof.services import Services
from foldproof.settings import Settings
from foldproof.tools.large import offer_advice
from foldproof.turn import arrival, outbound
from foldproof.turn.binding import bind
from foldproof.turn.rounds import Conversing
from foldproof.turn.session import Session
from foldproof.wires.base import MALFORMED, Purpose, Wire

log = logging.getLogger(__name__)

IDLE_SECONDS = 600
LABEL_HEADERS = ("x-claude-code-session-id", "thread-id", "x-session-id", "session_id", "session-id")
KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")
LONGEST_LABEL = 100
BYTES_PER_TOKEN = 4


class Pipeline:
    def __init__(self, settings: Settings) -> None:
        self.services = Services(settings, tools.KIT)
        self._bodies, self._heads = Bodies(), Heads()
        self._credentials: dict[int, int] = {}  # by conversation; a hash, and only in memory
        self.buffer = self._bodies.buffer

    def handle(self, exchange: Exchange, wire: Wire, purpose: Purpose) -> None:
        try:
            prepared = self._count(exchange, wire) if purpose is Purpose.COUNT else self._prepare(exchange, wire)
        except NoHistory:
            prepared = None
        except MALFORMED as error:
            log.warning("relaying a %s request unfolded, as it could not be understood: %s", wire.name, _cause(error))
            prepared = None
        if prepared is None:
            exchange.relay()
        elif isinstance(prepared, bytes):
            _pass_on(exchange, prepared)
        else:
            prepared.run()

    def sweep(self, idle_seconds: float = IDLE_SECONDS) -> None:
        """Let idle conversations leave memory."""
        idle_since = time.monotonic() - idle_seconds
        self._bodies.sweep(idle_since)
        self.services.handoff.sweep()
        self.services.ledger.sweep(idle_since)

    def close(self) -> None:
        self.services.close()

    def _prepare(self, exchange: Exchange, wire: Wire) -> Conversing | None:
        body = self._bodies.split(wire, exchange.buffer, exchange.size)
        head = self._heads.of(body, exchange.target)
        if head.envelope.held_by_server or not head.envelope.tools:
            if body.size // BYTES_PER_TOKEN > self.services.models.get(exchange.origin, head.envelope.model).window:
                log.warning("a %s request of a kind that is never folded may pass the window", wire.name)
            return None
        bound = bind(self.services.ledger, body, head)
        if bound.heard and bound.echo:
            self.services.handoff.forget((bound.heard.step, bound.heard.echo))
        label = next((exchange.headers[name] for name in LABEL_HEADERS if name in exchange.headers), "")
        session = Session(self.services, bound.branch, head, exchange.origin, label[:LONGEST_LABEL])
        if arrival.take_in(session, body, bound):
            newest = map(body.message, reversed(range(len(body))[-2:]))
            can_follow = not session.continuation and wire.can_follow(*newest)
            offer_recall(session, can_follow)
            offer_advice(session, can_follow)
            arrival.offer_nudge(session, can_follow)
        # A repeatable step is stored while the provider works, unless that is likely to fail and waste the call.
        if not (session.draft.repeatable and self.services.ledger.store.seems_writable()):
            session.commit()
        session.draft.pieces()  # here, where a message that cannot be rendered is still relayed whole
        wanted = outbound.wanted_markers(session, body)
        conversing = Conversing(session, exchange, wanted, partial(self._new_key, exchange))
        self._bodies.keep(body)
        return conversing

    def _count(self, exchange: Exchange, wire: Wire) -> bytes | None:
        """The request with the view that it would get. Nothing is stored."""
        buffer, size, outer = exchange.buffer, exchange.size, {}
        if container := wire.container(Purpose.COUNT):
            outer = json.loads(buffer[:size])
            if container in outer:
                buffer = bytearray(dump(outer[container]))
                size = len(buffer)
        body = self._bodies.split(wire, buffer, size)
        head = self._heads.of(body, exchange.target)
        bound = bind(self.services.ledger, body, head)
        if head.envelope.held_by_server or not bound.branch.step:
            return None
        session = Session(self.services, bound.branch, head, exchange.origin)
        arrival.take_in(session, body, bound, keep=False)
        counted = outbound.assemble(session)
        return dump(outer | {container: json.loads(counted)}) if container in outer else counted

    def _new_key(self, exchange: Exchange, conversation: int) -> bool:
        secret = hash((urlsplit(exchange.target).query, *map(exchange.headers.get, KEY_HEADERS)))
        before, self._credentials[conversation] = self._credentials.get(conversation, secret), secret
        return before != secret


def _pass_on(exchange: Exchange, body: bytes) -> None:
    with closing(exchange.call(body)) as response:
        exchange.respond(response.status, b"".join(iter(response.read, b"")), response)


def _cause(error: Exception) -> str:
    """Only a ValueError's text is ours or the JSON parser's; another could quote the conversation."""
    if type(error) in (ValueError, json.JSONDecodeError):
        return str(error)
    return f"{type(error).__name__} in {traceback.extract_tb(error.__traceback__)[-1].name}"
