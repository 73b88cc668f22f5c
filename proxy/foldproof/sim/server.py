"""The scripted provider's sockets: read a request, then send an answer or fail to."""

import contextlib
import socket
import ssl
import struct
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from foldproof.sim.faults import Gate, Interruption, Reset, StreamError


@dataclass
class Incoming:
    method: str
    path: str
    headers: dict[str, str]  # names in lower case
    raw: bytes
    connection: int  # the client's port


@dataclass
class Answer:
    status: int
    events: list[bytes]
    streamed: bool = False
    headers: dict[str, str] = field(default_factory=dict)
    fault: Interruption | None = None
    error_event: bytes = b""


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, answer: Callable[[Incoming], Answer], port: int, tls: ssl.SSLContext | None) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.answer = answer
        self.connections: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def drop_connections(self) -> None:
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # clients that leave are part of the tests
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _serve(self) -> None:
        headers = {name.lower(): ", ".join(self.headers.get_all(name, [])) for name in self.headers}
        raw = self.rfile.read(int(headers.get("content-length", 0)))
        answer = self.server.answer(Incoming(self.command, self.path, headers, raw, self.client_address[1]))
        frames, fault = self._frames(answer), answer.fault
        if not fault:
            self.wfile.write(b"".join(frames))
            return
        count = len(answer.events[: len(answer.events) // 2 if fault.after is None else fault.after])
        sent = count + 1 if count or isinstance(fault, StreamError) else 0
        self.wfile.write(b"".join(frames[:sent]))
        if isinstance(fault, Gate):
            fault.reached.set()
            fault.opened.wait()
            self.wfile.write(b"".join(frames[sent:]))
            return
        self.close_connection = True
        if isinstance(fault, Reset):
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()  # it holds the socket open, and the server's own shutdown would send a FIN
            self.connection.close()
        elif sent and answer.streamed:
            self.wfile.write((_chunk(answer.error_event) if isinstance(fault, StreamError) else b"") + _chunk(b""))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = _serve

    def _frames(self, answer: Answer) -> list[bytes]:
        """The head, each event, and the end."""
        size = {"transfer-encoding": "chunked"} if answer.streamed else {"content-length": sum(map(len, answer.events))}
        headers = {"content-type": "application/json", **size, **answer.headers}
        lines = [f"HTTP/1.1 {answer.status} Scripted", *(f"{name}: {value}" for name, value in headers.items())]
        head = "\r\n".join([*lines, "", ""]).encode()
        if self.command == "HEAD":
            return [head]
        return [head, *map(_chunk, [*answer.events, b""])] if answer.streamed else [head, *answer.events]


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)
