"""One background proxy for all the clients of a data folder.

Each client holds a shared lock, its lease. The proxy waits for the exclusive lock, so it stops when the last client
has gone, however that one ended. It keeps the lock while it stops, so a newcomer waits and then starts another.
"""

import fcntl
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from foldproof.errors import Refusal
from foldproof.launch.address import Address, find
from foldproof.ledger.store import private_file
from foldproof.settings import Settings

LEASES = "leases"
LOG = "proxy.log"
LONGEST_LOG = 1 << 20


@contextmanager
def locked(path: Path, how: int) -> Iterator[int]:
    descriptor = private_file(path)
    try:
        fcntl.flock(descriptor, how)
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def leased(settings: Settings) -> Iterator[tuple[Address, int]]:
    """A running proxy, and the descriptor that keeps it running."""
    with locked(settings.data_dir / LEASES, fcntl.LOCK_SH) as lease:
        with locked(settings.data_dir / "starting", fcntl.LOCK_EX):
            address = find(settings.data_dir) or _start(settings)
        yield address, lease


def _start(settings: Settings) -> Address:
    path = settings.data_dir / LOG
    with open(private_file(path), "ab") as log:
        if log.tell() > LONGEST_LOG:
            log.truncate(0)
        # Its own session keeps the terminal's Ctrl-C from it, and -P keeps the project's files out of its imports.
        proxy = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        )
    assert proxy.stdin and proxy.stdout
    with proxy.stdin, proxy.stdout:
        pickle.dump(settings, proxy.stdin)
        proxy.stdin.flush()
        complaint = proxy.stdout.readline().decode().strip()
    threading.Thread(target=proxy.wait, daemon=True).start()
    if address := find(settings.data_dir):
        return address
    raise Refusal(complaint or f"the proxy did not start; see {path}")


def _serve(settings: Settings) -> None:
    from foldproof.http.server import Proxy  # the launcher itself has no use for the server

    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    try:
        proxy = Proxy(settings)
    except Refusal:  # if the port was not the trouble, this says the same again
        proxy = Proxy(replace(settings, port=0))

    def stop_after_the_last() -> None:
        fcntl.flock(private_file(settings.data_dir / LEASES), fcntl.LOCK_EX)
        proxy.stop()

    signal.signal(signal.SIGTERM, lambda *_: proxy.stop())
    print(flush=True)
    threading.Thread(target=stop_after_the_last, daemon=True).start()
    proxy.serve_forever()


if __name__ == "__main__":
    try:
        _serve(pickle.load(sys.stdin.buffer))
    except Refusal as refusal:
        print(refusal)
