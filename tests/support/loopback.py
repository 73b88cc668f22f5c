"""Raw sockets on loopback, for tests that need to say exactly which bytes travel."""

import http.client
import json
import socket
import threading
import time
from contextlib import suppress
from typing import NamedTuple

PATIENCE = 20


class Seen(NamedTuple):
    line: str
    headers: dict
    body: bytes


class Got(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def message(self):
        return json.loads(self.body)["error"]["message"]


def eventually(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def ok(body=b"ok", *fields):
    return b"\r\n".join([b"HTTP/1.1 200 OK", b"Content-Length: %d" % len(body), *fields, b"", body])


def in_chunks(*pieces):
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces)


class Peer:
    """One end of a connection."""

    def __init__(self, sock):
        sock.settimeout(PATIENCE)
        self.sock, self.file = sock, sock.makefile("rb")
        self.send = sock.sendall

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.file.close()
        self.sock.close()

    def head(self):
        line = self.file.readline().decode("latin-1").strip()
        if not line:
            raise ConnectionError("closed")
        fields = http.client.parse_headers(self.file)
        return line, {name.lower(): ", ".join(fields.get_all(name)) for name in fields}

    def chunk(self):
        line = self.file.readline()
        if not line:
            raise ConnectionError("closed in the middle of a body")
        return self.file.read(int(line, 16) + 2)[:-2]

    def body(self, headers):
        if headers.get("transfer-encoding") == "chunked":
            return b"".join(iter(self.chunk, b""))
        return self.file.read(int(headers.get("content-length", 0)))

    def request(self):
        line, headers = self.head()
        return Seen(line, headers, self.body(headers))

    def response(self):
        line, headers = self.head()
        return Got(int(line.split()[1]), headers, self.body(headers))

    def ask(self, method, path, body=None, headers=()):
        self.send(request_bytes(method, path, body, headers))
        return self.response()

    def hung_up(self):
        """Waits for the other end to close, dropping whatever it sends first."""
        with suppress(ConnectionError):
            self.file.read()
        return True


def request_bytes(method, path, body=None, headers=()):
    fields = {"Host": "127.0.0.1", **({} if body is None else {"Content-Length": len(body)}), **dict(headers)}
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
    return "\r\n".join(lines).encode("latin-1") + (body or b"")


def connect(port):
    return Peer(socket.create_connection(("127.0.0.1", port)))


def ask(proxy, method, path, body=None, headers=()):
    with connect(proxy.port) as client:
        return client.ask(method, path, body, headers)


class RawServer:
    """Gives each connection to `serve`, which by default records requests and sends `answer`."""

    def __init__(self):
        self.answer = ok()
        self.serve = self.answer_all
        self.seen = []
        self.accepted = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.base = f"/bili/{self.url}"
        self._closing = False
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closing = True
        connect(self.port).close()
        self._thread.join()
        self._listener.close()
        for sock in self.accepted:
            with suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)

    def answer_all(self, peer):
        while True:
            self.seen.append(peer.request())
            peer.send(self.answer)

    def _accept(self):
        while True:
            sock, _ = self._listener.accept()
            if self._closing:
                return sock.close()
            self.accepted.append(sock)
            threading.Thread(target=self._run, args=(Peer(sock),), daemon=True).start()

    def _run(self, peer):
        with peer, suppress(OSError):
            self.serve(peer)
