"""Fixtures that start proxies, in this process or as `foldproof serve`, and keep them on loopback."""

import os
import re
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from foldproof.http.limits import Limits
from foldproof.http.server import Proxy
from foldproof.settings import Settings
from foldproof.sim import Provider
from support.loopback import PATIENCE, RawServer

COMMAND = "import sys; from foldproof.cli import main; sys.exit(main())"


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    """Names under .test resolve to loopback and no other name resolves. The user's own settings are out of sight."""
    resolve = socket.getaddrinfo

    def on_loopback(host, *args, **options):
        if host not in ("127.0.0.1", "localhost") and not host.endswith(".test"):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return resolve("127.0.0.1", *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", on_loopback)
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("FOLDPROOF_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))


@pytest.fixture
def data_dir(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def start_proxy(data_dir):
    with ExitStack() as stack:

        def start(limits=(), **settings):
            settings = Settings(**{"port": 0, "data_dir": data_dir, **settings})
            return stack.enter_context(Proxy(settings, Limits(**dict(limits))))

        yield start


@pytest.fixture
def proxy(start_proxy):
    return start_proxy()


@pytest.fixture
def upstream():
    with RawServer() as server:
        yield server


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


class Served(subprocess.Popen):
    """`foldproof serve` in a process of its own. `url` is empty if it did not start."""

    def __init__(self, *args):
        command = [sys.executable, "-c", COMMAND, "serve", *map(str, args)]
        super().__init__(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        listening = re.search(r"http://127\.0\.0\.1:(\d+)", self.stdout.readline())
        self.url, self.port = (listening[0], int(listening[1])) if listening else ("", 0)

    def ended(self):
        """Its exit status, and all that it printed after its first line."""
        self.wait(PATIENCE)
        return self.returncode, self.stdout.read() + self.stderr.read()


@pytest.fixture
def serve(data_dir):
    with ExitStack() as stack:

        def start(*args):
            process = stack.enter_context(Served("--port", 0, "--data-dir", data_dir, *args))
            stack.callback(process.kill)
            return process

        yield start


def base_url(proxy, provider):
    return f"{proxy.url}/bili/{provider.url}"
