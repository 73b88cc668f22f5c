"""A non-blocking socket that reads like a blocking one. Each side says how it waits and what a failure means."""

import select
import socket
import ssl
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from foldproof.errors import Refusal
from foldproof.exchange import ClientLeft

A = TypeVar("A")
T = TypeVar("T")
Bytes = bytes | bytearray | memoryview
READ, WRITE = select.POLLIN, select.POLLOUT
HUNG_UP: int = getattr(select, "POLLRDHUP", select.POLLHUP)
PIECE = 1 << 16
CACHE_PIECE = 1 << 18
LINGER_SECONDS = 2.0


def ready(sock: socket.socket, event: int, seconds: float) -> bool:
    poller = select.poll()
    poller.register(sock, event)
    return bool(poller.poll(seconds * 1000))


class Channel(ABC):
    def __init__(self, sock: socket.socket) -> None:
        sock.setblocking(False)
        self.sock = sock
        self.pending = b""  # received, and unread from `at` on
        self.at = 0

    @abstractmethod
    def wait(self, event: int) -> None:
        """Return when the socket is ready, or raise."""

    @abstractmethod
    def lost(self, cause: str) -> Exception: ...

    @abstractmethod
    def garbled(self, fault: str, status: int = 400) -> Exception: ...

    def attempt(self, operation: Callable[[A], T], argument: A, event: int) -> T:
        while True:
            try:
                return operation(argument)
            except BlockingIOError:
                awaited = event
            except ssl.SSLWantReadError:
                awaited = READ
            except ssl.SSLWantWriteError:
                awaited = WRITE
            except OSError as error:
                raise self.lost(error.strerror or type(error).__name__) from None
            self.wait(awaited)

    @property
    def unread(self) -> int:
        return len(self.pending) - self.at

    def receive(self) -> bool:
        """Add to what is pending. False at the end of the stream."""
        data = self.attempt(self.sock.recv, PIECE, READ)
        self.pending, self.at = self.pending[self.at :] + data, 0
        return bool(data)

    def take(self, most: int) -> bytes:
        """Up to `most` of the pending bytes."""
        data = self.pending[self.at : self.at + most]
        self.at += len(data)
        return data

    def until(self, mark: bytes, most: int) -> bytes | None:
        """Read through `mark` and give what came before it; None if that is more than `most` bytes."""
        while (end := self.pending.find(mark, self.at, self.at + most + len(mark))) < 0:
            if self.unread >= most + len(mark):
                return None
            if not self.receive():
                raise self.lost("the connection was closed")
        data, self.at = self.pending[self.at : end], end + len(mark)
        return data

    def fill(self, view: memoryview, filled: Callable[[int], None]) -> None:
        first = self.take(len(view))
        done = len(first)
        view[:done] = first
        while done < len(view):
            count = self.attempt(self.sock.recv_into, view[done : done + CACHE_PIECE], READ)
            if not count:
                raise self.lost("the connection was closed")
            done += count
            filled(done)

    def send(self, head: bytes, body: Bytes = b"") -> None:
        """A small body shares its head's packet; a large one is not copied."""
        for part in (head + body,) if len(body) < PIECE else (head, body):
            with memoryview(part) as view:
                done = 0
                while done < len(view):
                    done += self.attempt(self.sock.send, view[done:], WRITE)


class ClientChannel(Channel):
    def __init__(self, sock: socket.socket, patience: float) -> None:
        super().__init__(sock)
        self.patience = patience

    def wait(self, event: int) -> None:
        if not ready(self.sock, event, self.patience):
            raise self.lost("the client stalled")

    def lost(self, cause: str) -> Exception:
        return ClientLeft(cause)

    def garbled(self, fault: str, status: int = 400) -> Exception:
        return Refusal(f"the request has {fault}", status)

    def watch(self, other: socket.socket | None, event: int, seconds: float) -> bool:
        """Whether `other` became ready in time. Raises as soon as the client hangs up."""
        poller = select.poll()
        poller.register(self.sock, READ)
        if other is not None:
            poller.register(other, event)
        deadline, talking = time.monotonic() + seconds, False
        while events := poller.poll(max(deadline - time.monotonic(), 0) * 1000):
            if all(fd != self.sock.fileno() for fd, _ in events):
                return True
            if talking or not self.attempt(lambda size: self.sock.recv(size, socket.MSG_PEEK), 1, READ):
                raise self.lost("the client hung up")
            talking = True  # it has sent more, which is for later
            poller.modify(self.sock, HUNG_UP)
        return False

    def linger(self) -> None:
        """Closing over unread bytes resets the connection, and the client would lose our answer."""
        deadline = time.monotonic() + LINGER_SECONDS
        with suppress(OSError):
            self.sock.shutdown(socket.SHUT_WR)
            while (left := deadline - time.monotonic()) > 0 and ready(self.sock, READ, left) and self.sock.recv(PIECE):
                pass
