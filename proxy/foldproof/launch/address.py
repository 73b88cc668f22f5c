"""Where the proxy of a data folder listens.

Any user of the machine can take a port and answer like a proxy, so keys are sent only to a port named in the private
data folder. The proxy holds a lock on that file, which is how one left by a dead proxy is told apart.
"""

import fcntl
import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from foldproof.ledger.store import private_file
from foldproof.settings import Settings

FILE = "address"


class Address(NamedTuple):
    port: int
    settings: dict[str, str]

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"


def described(settings: Settings) -> dict[str, str]:
    return {name: str(value) for name, value in asdict(settings).items() if name not in ("port", "data_dir")}


def publish(settings: Settings, port: int) -> int:
    """The address stands until the descriptor is closed. Only the proxy that has claimed the folder may call this."""
    draft = settings.data_dir / f"{FILE}.new"
    descriptor = private_file(draft)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    os.ftruncate(descriptor, 0)
    os.write(descriptor, json.dumps([port, described(settings)]).encode())
    draft.replace(settings.data_dir / FILE)
    return descriptor


def find(folder: Path) -> Address | None:
    with suppress(FileNotFoundError, NotADirectoryError), open(folder / FILE, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return Address(*json.load(file))
    return None
