"""The listening socket, its worker threads, and stopping."""

import errno
import logging
import os
import select
import socket
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import Self

from foldproof.errors import Refusal
from foldproof.exchange import ClientLeft
from foldproof.http.channel import READ, ClientChannel, ready
from foldproof.http.client import JSON, Request, status_line
from foldproof.http.dial import Dialer
from foldproof.http.limits import Limits
from foldproof.http.message import head_bytes
from foldproof.http.router import Router, plain_error, report_bug
from foldproof.launch.address import publish
from foldproof.pipeline import Pipeline
from foldproof.settings import Settings

log = logging.getLogger("foldproof")
SWEEP_SECONDS = 2.0
STOP_SECONDS = 5.0
# Connections past the limit that are told so. Any more are just closed.
TOLD_OF_LIMIT = 32


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=256)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refusal(
                f"port {port} is in use; stop what is listening there, or choose another with --port"
            ) from None
        raise Refusal(f"cannot listen on port {port}: {error.strerror}") from None


class Proxy:
    """Listens from the moment it is made. `with` serves on a thread; otherwise call `serve_forever`."""

    def __init__(self, settings: Settings, limits: Limits | None = None) -> None:
        self._limits = limits = limits or Limits()
        self._listener = _listen(settings.port)
        try:
            self.pipeline = Pipeline(settings)
        except BaseException:
            self._listener.close()
            raise
        self.port: int = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._published = publish(settings, self.port)
        self._dialer = Dialer(self.port, limits.connect_seconds, settings.stall_seconds)
        self._router = Router(settings, limits, self.pipeline, self._dialer)
        self._bell, self._rope = socket.socketpair()
        self._stopping = threading.Event()
        self._changed = threading.Condition()
        self._clients: set[socket.socket] = set()
        self._workers = 0
        self._accepted: SimpleQueue[tuple[socket.socket, bool] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self.serve_forever, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._thread.join()

    def stop(self) -> None:
        """Make `serve_forever` return. Safe in a signal handler."""
        with suppress(OSError):  # it has stopped already
            self._rope.shutdown(socket.SHUT_WR)

    def serve_forever(self) -> None:
        sweeper = threading.Thread(target=self._sweep, daemon=True)
        sweeper.start()
        poller = select.poll()
        poller.register(self._listener, READ)
        poller.register(self._bell, READ)
        self._listener.setblocking(False)
        try:
            while all(fd != self._bell.fileno() for fd, _ in poller.poll()):
                self._accept()
        finally:
            self._stopping.set()
            os.close(self._published)
            self._listener.close()
            self._hang_up()
            sweeper.join()
            self._dialer.sweep(age=0)
            self._bell.close()
            self._rope.close()
            self.pipeline.close()

    def _accept(self) -> None:
        try:
            sock, _ = self._listener.accept()
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE):
                log.warning("cannot accept a connection: %s", error.strerror)
                ready(self._bell, READ, 1)
            return
        with self._changed:
            if len(self._clients) >= self._limits.connections + TOLD_OF_LIMIT:
                sock.close()
                return
            self._clients.add(sock)
            self._accepted.put((sock, len(self._clients) <= self._limits.connections))
            if self._workers < len(self._clients):
                self._workers += 1
                threading.Thread(target=self._work, daemon=True).start()

    def _hang_up(self) -> None:
        """Every wait watches its client's socket, so shutting those wakes every worker."""
        with self._changed:
            for sock in self._clients:
                with suppress(OSError):
                    sock.shutdown(socket.SHUT_RDWR)
            for _ in range(self._workers):
                self._accepted.put(None)
            self._changed.wait_for(lambda: not self._clients, STOP_SECONDS)

    def _sweep(self) -> None:
        while not self._stopping.wait(SWEEP_SECONDS):
            try:
                self._dialer.sweep()
                self.pipeline.sweep()
            except Refusal as error:
                log.warning("%s", error)
            except Exception as error:
                report_bug(error)

    def _work(self) -> None:
        for sock, admitted in iter(self._accepted.get, None):
            try:
                self._serve(ClientChannel(sock, self._limits.client_seconds), admitted)
            except (ClientLeft, OSError):
                pass
            except Exception as error:
                report_bug(error)
            finally:
                with self._changed:
                    self._clients.remove(sock)
                    sock.close()
                    self._changed.notify_all()

    def _serve(self, channel: ClientChannel, admitted: bool) -> None:
        channel.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            if not admitted:
                raise Refusal(f"the limit of {self._limits.connections} open connections is reached; try again", 503)
            while channel.unread or ready(channel.sock, READ, self._limits.idle_seconds):
                request = Request(channel)
                self._router.answer(request)
                if not request.body.done:
                    channel.linger()
                if not (request.persistent and request.ended):
                    return
        except Refusal as error:
            body = plain_error(error.status, f"foldproof: {error}")
            fields = [*JSON, ("Content-Length", str(len(body))), ("Connection", "close")]
            channel.send(head_bytes(status_line(error.status), fields), body)
            channel.linger()
