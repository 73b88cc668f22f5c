"""Ways for a scripted answer to go wrong."""

import threading
from dataclasses import dataclass, field

from foldproof.sim.turns import Reply


@dataclass
class HttpError:
    """An error in the wire's own shape, or exactly `body` if that is given."""

    status: int
    message: str = "scripted failure"
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None


@dataclass
class Interruption:
    """Strikes `after` that many events of `reply`, which is the model's own if not given.

    0 is before the headers, a negative count is from the end, and the default is half way, which is past the first
    piece of a text reply. A body that is not streamed counts as two events.
    """

    reply: Reply | None = None
    after: int | None = None


class Cut(Interruption):
    """The response ends early. A stream ends cleanly as far as HTTP can tell."""


class Reset(Interruption):
    """The connection is reset."""


class StreamError(Interruption):
    """The wire's error event follows a 200. A request that is not streamed gets a 500."""


@dataclass
class Gate(Interruption):
    """The response stalls until `release`, or until the provider closes."""

    reached: threading.Event = field(default_factory=threading.Event)
    opened: threading.Event = field(default_factory=threading.Event)

    def release(self) -> None:
        self.opened.set()
