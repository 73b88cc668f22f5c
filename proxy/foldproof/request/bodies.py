"""The latest body of each live conversation, and spare buffers, since fresh memory costs as much as the read."""

import threading
import time

from foldproof.request.body import Body
from foldproof.wires.base import Wire

MOST_BODIES = 32
MOST_BYTES = 1 << 30
MOST_SPARES = 8
SMALLEST = 1 << 18


class Bodies:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Body, float] = {}  # oldest first, with the time of last use
        self._readers: dict[Body, int] = {}
        self._spares: list[bytearray] = []
        self._last_use = 0.0

    def buffer(self, size: int) -> bytearray:
        with self._lock:
            self._last_use = time.monotonic()
            for i, spare in enumerate(self._spares):
                if size <= len(spare) <= max(2 * size, SMALLEST):
                    return self._spares.pop(i)
            self._spares = [spare for spare in self._spares if not size // 2 < len(spare) < size]  # outgrown
        return bytearray(max(size + size // 8, SMALLEST))

    def split(self, wire: Wire, buffer: bytearray, size: int) -> Body:
        body = Body(wire, buffer, size)
        with self._lock:
            earlier = [kept for kept in reversed(self._kept) if kept.wire is wire]
            for kept in earlier:
                self._readers[kept] = self._readers.get(kept, 0) + 1
        try:
            body.split(earlier)
        finally:
            self._done_reading(earlier)
        return body

    def sweep(self, idle_since: float) -> None:
        with self._lock:
            self._kept = {body: used for body, used in self._kept.items() if used > idle_since}
            if self._last_use <= idle_since:
                self._spares = []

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
                if old not in self._readers:
                    self._spares = [old.buffer, *self._spares[: MOST_SPARES - 1]]
            self._kept[body] = time.monotonic()
            while len(self._kept) > MOST_BODIES or sum(len(kept.buffer) for kept in self._kept) > MOST_BYTES:
                del self._kept[next(iter(self._kept))]
