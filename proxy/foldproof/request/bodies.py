"""The latest body of each live conversation, and spare buffers, since fresh memory costs as much as the read."""

import threading
import time

from foldproof.exchange import Buffer
from foldproof.request.body import Body
from foldproof.wires.base import Wire

MOST_BODIES = 32
MOST_BYTES = 1 << 30
MOST_SPARES = 8
HEADROOM = 1 << 19  # about a hundred steps


class Compared(Buffer):
    """Compares a body with a kept one while the client is still sending it."""

    like: Body | None = None
    same = 0  # how many leading bytes are known to be equal
    differs = False

    def filled(self, count: int) -> None:
        if self.like is not None and not self.differs:
            with memoryview(self) as view:
                self.differs = not self.like.buffer.startswith(view[self.same : count], self.same, self.like.size)
            self.same = self.same if self.differs else count


class Bodies:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Body, float] = {}  # oldest first, with the time of last use
        self._readers: dict[Body, int] = {}
        self._spares: list[Compared] = []
        self._last_use = 0.0

    def buffer(self, size: int) -> Buffer:
        with self._lock:
            self._last_use = time.monotonic()
            like = min(reversed(self._kept), key=lambda kept: abs(kept.size - size), default=None)
            spare = self._take_spare(size)
        buffer = Compared(size + max(size // 8, HEADROOM)) if spare is None else spare
        buffer.like, buffer.same, buffer.differs = like, 0, False
        return buffer

    def split(self, wire: Wire, buffer: bytearray, size: int) -> Body:
        body = Body(wire, buffer, size)
        with self._lock:
            earlier = [kept for kept in reversed(self._kept) if kept.wire is wire]
            for kept in earlier:
                self._readers[kept] = self._readers.get(kept, 0) + 1
        same = {}
        if isinstance(buffer, Compared):
            # A body that is no longer kept may have been written over while it was being compared.
            same = {kept: buffer.same for kept in earlier if kept is buffer.like}
            buffer.like = None
        try:
            body.split(earlier, same)
        finally:
            self._done_reading(earlier)
        return body

    def sweep(self, idle_since: float) -> None:
        with self._lock:
            self._kept = {body: used for body, used in self._kept.items() if used > idle_since}
            if self._last_use <= idle_since:
                self._spares = []

    def _take_spare(self, size: int) -> Compared | None:
        for i, spare in enumerate(self._spares):
            if size <= len(spare) <= 2 * (size + HEADROOM):
                return self._spares.pop(i)
        self._spares = [spare for spare in self._spares if not size // 2 < len(spare) < size]  # outgrown
        return None

    def _done_reading(self, earlier: list[Body]) -> None:
        with self._lock:
            for kept in earlier:
                self._readers[kept] -= 1
                if not self._readers[kept]:
                    del self._readers[kept]

    def keep(self, body: Body) -> None:
        """From now on the body's buffer may be written over."""
        with self._lock:
            for old in [old for old in self._kept if body.continues(old)]:
                del self._kept[old]
                if old not in self._readers and isinstance(old.buffer, Compared):
                    self._spares = [old.buffer, *self._spares[: MOST_SPARES - 1]]
            self._kept[body] = time.monotonic()
            while len(self._kept) > MOST_BODIES or sum(len(kept.buffer) for kept in self._kept) > MOST_BYTES:
                del self._kept[next(iter(self._kept))]
