"""One round with the provider: send the view, pass the reply on as it comes, and mend what can be mended."""

import logging
import time
from collections.abc import Callable
from contextlib import closing

from foldproof import models
from foldproof.errors import Refusal
from foldproof.exchange import Exchange, Response, UpstreamFailed
from foldproof.turn import outbound
from foldproof.turn.prose import TagFilter
from foldproof.turn.session import Session
from foldproof.wires.base import Broken, Round
from foldproof_kernel.rewrite import distrust
from foldproof_kernel.state import total
from foldproof_kernel.turn import squeezed

log = logging.getLogger(__name__)

PASSING = {408, 429, 500, 502, 503, 504, 529}
RETRIES = 3
FIRST_PAUSE = 0.25
LONGEST_PAUSE = 30.0
LONGEST_ERROR = 1 << 20


class Failed(Exception):
    """A round did not succeed. `response` is there if the provider answered with an HTTP error."""

    def __init__(self, cause: Broken, response: Response | None = None, body: bytes = b"") -> None:
        super().__init__(str(cause))
        self.cause, self.response, self.body = cause, response, body


class Asker:
    def __init__(self, session: Session, exchange: Exchange, wanted: outbound.Wanted) -> None:
        self.session, self.exchange, self.wanted = session, exchange, wanted
        self.stream = session.head.envelope.stream
        self.reply = session.wire.reply(self.stream, session.outfit.hidden, TagFilter, session.head.fields)
        self.sent_at = 0.0
        self.on_write: Callable[[bytes], None] = lambda _: None
        self._like: Response | None = None
        exchange.on_silence(lambda: self._write(self.reply.keep_alive()))

    def ask(self, hidden: bool) -> Round:
        """The client retries its own request, but it knows nothing of a `hidden` round, so we retry that."""
        tried: set[str] = set()
        retries = 0
        while True:
            try:
                return self._attempt()
            except Failed as failure:
                if not self.reply.abandon_round():
                    raise
                if self._mend(failure, tried):
                    continue
                pause = _pause(failure, retries)
                if not hidden or retries == RETRIES or pause is None:
                    raise
                self.exchange.sleep(pause)
                retries += 1

    def finish(self, closing: str) -> None:
        assert self._like is not None
        data = self.reply.finish(closing)
        if self.stream:
            self.exchange.write(data, self._like, last=True)
        else:
            self.exchange.respond(self._like.status, data, self._like)

    def fail(self, failure: Failed | Refusal) -> None:
        """Tell the client, in the provider's own words where there are any."""
        exchange = self.exchange
        cause = failure.cause if isinstance(failure, Failed) else Broken(str(failure))
        if self._like and self.stream and (exchange.begun or cause.event):
            if isinstance(failure, Refusal):
                log.warning("%s", failure)
            exchange.write(self.reply.fail(cause), self._like, last=True)
        elif isinstance(failure, Refusal):
            raise failure
        elif failure.response:
            exchange.respond(failure.response.status, failure.body, failure.response)
        elif self._like and cause.event:
            exchange.respond(self._like.status, cause.event, self._like)
        else:
            raise Refusal(str(failure), 502)

    def _attempt(self) -> Round:
        body = outbound.assemble(self.session, self.wanted)
        self.sent_at = time.time()
        try:
            with closing(self.exchange.call(body, meanwhile=self.session.commit)) as response:
                if response.status != 200:
                    raise _http_error(response)
                self._like = response
                while data := response.read():
                    self._write(self.reply.feed(data))
            return self.reply.end_round()
        except UpstreamFailed as error:
            raise Failed(Broken(str(error))) from error
        except Broken as error:
            raise Failed(error, body=error.event) from error

    def _write(self, data: bytes) -> None:
        if data and self._like:
            self.on_write(data)
            self.exchange.write(data, self._like)

    def _mend(self, failure: Failed, tried: set[str]) -> bool:
        """Each repair is tried once in a round, and only if it changes what is sent."""
        session, text = self.session, failure.body.decode(errors="replace")
        known, model = session.services.models, (session.origin, session.head.envelope.model)
        edits, session.continuation = session.state.edits, False  # it has been refused as it stands
        unbound = models.UNBOUND_THINKING in text
        # A client can drop bad thinking from its own history, but not from the rounds that only the ledger has.
        if (unbound or models.BAD_SIGNATURE.search(text)) and "thinking" not in tried:
            tried.add("thinking")
            log.warning("%s refused the signature of earlier thinking; sending again without it", model[1])
            known.learn(*model, binding=unbound)
            session.model = session.model._replace(binding=True)
            session.draft.state = distrust(session.state)
            session.settle()
        elif (overflow := models.overflow(text)) and "overflow" not in tried:
            tried.add("overflow")
            log.warning("%s found the request too large; folding and sending again", model[1])
            known.learn(*model, window=overflow.limit)
            session.model = known.get(*model)
            session.measure(overflow.used, session.state)
            session.settle(squeezed(session.limits, total(session.state.view)))
        else:
            return False
        session.commit()
        return session.state.edits != edits


def _http_error(response: Response) -> Failed:
    body = bytearray()
    while len(body) < LONGEST_ERROR and (data := response.read()):
        body += data
    reason = f"the provider answered HTTP {response.status}: {body.decode(errors='replace')}"
    return Failed(Broken(reason), response, bytes(body))


def _pause(failure: Failed, retries: int) -> float | None:
    """How long to wait before trying again, or None if the fault will not pass soon."""
    backoff: float = FIRST_PAUSE * 2**retries
    if failure.response is None:
        return backoff
    if failure.response.status not in PASSING or failure.response.header("x-should-retry") == "false":
        return None
    try:
        asked = float(failure.response.header("retry-after") or backoff)
    except ValueError:  # a date
        return backoff
    return asked if 0 <= asked <= LONGEST_PAUSE else None
