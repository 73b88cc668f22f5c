"""Connections to providers: opened directly or through a forward proxy, checked, and kept for reuse."""

import errno
import os
import socket
import ssl
import threading
import time
from collections.abc import Callable
from functools import cached_property

from foldproof.exchange import UpstreamFailed
from foldproof.http.channel import READ, WRITE, Channel, ready
from foldproof.http.forward import Forward, forward_for
from foldproof.http.guards import Origin, check_upstream
from foldproof.http.message import STATUS_LINE, head_bytes, read_head

Watch = Callable[[socket.socket, int, float], bool]
# Shorter than the time after which routers forget a silent connection without telling either end.
KEPT_SECONDS = 55.0
KEPT_CONNECTIONS = 32


class Dropped(UpstreamFailed):
    """The other end closed or reset the connection."""


class Link(Channel):
    """A connection to a provider. It waits through `watch`, which belongs to the request that is using it."""

    def __init__(self, sock: socket.socket, origin: Origin, watch: Watch, patience: float) -> None:
        super().__init__(sock)
        self.origin = origin
        self.watch = watch
        self.patience = patience
        self.forward: Forward | None = None  # set when requests go to a forward proxy in the clear
        self.kept_at = 0.0

    def wait(self, event: int) -> None:
        if not self.watch(self.sock, event, self.patience):
            raise UpstreamFailed(f"{self.origin.url} did not respond for {self.patience:g} s")

    def lost(self, cause: str) -> Exception:
        return Dropped(f"the connection to {self.origin.url} failed: {cause}")

    def garbled(self, fault: str, status: int = 400) -> Exception:
        return UpstreamFailed(f"the response from {self.origin.url} has {fault}")


def _unwatched(sock: socket.socket, event: int, seconds: float) -> bool:
    return ready(sock, event, seconds)


class Dialer:
    def __init__(self, own_port: int, connect_seconds: float, stall_seconds: float) -> None:
        self._own_port = own_port
        self._connect_seconds = connect_seconds
        self._stall_seconds = stall_seconds
        self._kept: list[Link] = []
        self._lock = threading.Lock()

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        context.set_alpn_protocols(["http/1.1"])
        return context

    def reuse(self, origin: Origin, watch: Watch) -> Link | None:
        with self._lock:
            for link in [link for link in reversed(self._kept) if link.origin == origin]:
                self._kept.remove(link)
                if not ready(link.sock, READ, 0):
                    link.watch = watch
                    return link
                link.sock.close()
        return None

    def keep(self, link: Link) -> None:
        link.watch, link.kept_at = _unwatched, time.monotonic()  # the old watch would keep its request's body alive
        with self._lock:
            self._kept.append(link)
            if len(self._kept) > KEPT_CONNECTIONS:
                self._kept.pop(0).sock.close()

    def sweep(self, age: float = KEPT_SECONDS) -> None:
        with self._lock:
            while self._kept and time.monotonic() - self._kept[0].kept_at >= age:
                self._kept.pop(0).sock.close()

    def open(self, origin: Origin, watch: Watch) -> Link:
        check_upstream(origin.host, origin.port, self._own_port)
        forward = forward_for(origin, os.environ)
        link = self._connect(forward.origin if forward else origin, watch)
        try:
            if origin.scheme == "https":
                if forward:
                    _tunnel(link, origin, forward)
                link.origin = origin
                link.sock = self._tls.wrap_socket(link.sock, server_hostname=origin.host, do_handshake_on_connect=False)
                link.attempt(link.sock.do_handshake, False, READ)
            else:
                link.origin, link.forward = origin, forward
        except BaseException:
            link.sock.close()
            raise
        link.patience = self._stall_seconds
        return link

    def _connect(self, origin: Origin, watch: Watch) -> Link:
        try:
            found = socket.getaddrinfo(origin.host, origin.port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            raise UpstreamFailed(f"cannot find {origin.host}: {error}") from None
        for *_, address in found:
            check_upstream(str(address[0]), origin.port, self._own_port)
        for family, *_, address in found:
            try:
                return Link(self._reach(family, address, watch), origin, watch, self._connect_seconds)
            except OSError as error:
                cause = error.strerror
        raise UpstreamFailed(f"cannot connect to {origin.url}: {cause}")

    def _reach(self, family: int, address: tuple[object, ...], watch: Watch) -> socket.socket:
        sock = socket.socket(family)
        try:
            sock.setblocking(False)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            code = sock.connect_ex(address)
            if code == errno.EINPROGRESS:
                answered = watch(sock, WRITE, self._connect_seconds)
                code = sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) if answered else errno.ETIMEDOUT
            if code:
                raise OSError(code, os.strerror(code))
        except BaseException:
            sock.close()
            raise
        return sock


def _tunnel(link: Link, origin: Origin, forward: Forward) -> None:
    link.send(head_bytes(f"CONNECT {origin.address} HTTP/1.1", [("Host", origin.address), *forward.credentials]))
    status = read_head(link, STATUS_LINE).start[1]
    if not status.startswith("2") or link.unread:
        raise UpstreamFailed(f"the forward proxy {forward.origin.url} answered {status} for a tunnel to {origin.url}")
