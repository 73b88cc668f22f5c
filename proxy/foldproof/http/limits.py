"""The stated limits of the HTTP layer, and the account that caps the memory of bodies in flight."""

import threading
from dataclasses import dataclass

from foldproof.errors import Refusal
from foldproof.settings import setting

MIB = 1 << 20
HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class Limits:
    body_bytes: int = setting(512 * MIB, "One model request's body, before and after decompression. More gets 413.")
    memory_bytes: int = setting(1024 * MIB, "All the model requests being handled at once. More gets 503.")
    connections: int = setting(128, "Open client connections. More get 503.")
    client_seconds: float = setting(60, "A client that neither sends nor reads in mid-request is dropped.")
    idle_seconds: float = setting(300, "A client's connection is closed after this long without a request.")
    connect_seconds: float = setting(15, "To connect to one of the provider's addresses, and for each step of TLS.")
    keep_alive_seconds: float = setting(10, "A stream that has been silent for this long gets a sign of life.")


class Memory:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.free = limits.memory_bytes
        self.lock = threading.Lock()


class Claim:
    """One request's share of the memory."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._held = 0

    def check(self, size: int) -> None:
        if size > (most := self._memory.limits.body_bytes):
            raise Refusal(f"the request body is larger than the limit of {most:,} bytes", 413)

    def take(self, size: int) -> None:
        with self._memory.lock:
            if size > self._memory.free:
                most = self._memory.limits.memory_bytes
                raise Refusal(f"the requests in flight would pass the limit of {most:,} bytes; try again", 503)
            self._memory.free -= size
        self._held += size

    def release(self) -> None:
        with self._memory.lock:
            self._memory.free += self._held
        self._held = 0
