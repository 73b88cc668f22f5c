"""The SQLite file: opening it, transactions, and compressed texts."""

import fcntl
import os
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from foldproof.compression import zstd
from foldproof.errors import Refusal
from foldproof.ledger.schema import MIGRATIONS

LOCK_WAIT = 5.0
SEALED: dict[int, int] = {zstd.CompressionParameter.compression_level: 1, zstd.CompressionParameter.checksum_flag: 1}
_SEALER = zstd.ZstdCompressor(options=SEALED)  # it has its own lock, and costs more to make than to use


def private_file(path: Path) -> int:
    """Open a file that only its owner can read, in a folder that only its owner can enter."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise Refusal(f"cannot use the data folder {path.parent}: {error.strerror}", 503) from error


def claim(folder: Path) -> int:
    """Hold the data folder for this proxy until the descriptor is closed."""
    descriptor = private_file(folder / "lock")
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise Refusal(f"another foldproof is serving from {folder}; stop it, or give another --data-dir") from None
    return descriptor


def seal(data: bytes, base: bytes | None = None) -> bytes:
    """Compress, with a checksum: SQLite does not notice damage inside a value."""
    if base is None:
        return _SEALER.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)
    return zstd.compress(data, options=SEALED, zstd_dict=_prefix(base))


class _Guard:
    """Holds the connection for one thread, and turns SQLite's errors into refusals."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.RLock()
        self.failed = False

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._lock.release()
        if isinstance(error, sqlite3.Error | zstd.ZstdError):
            self.failed = True
            raise Refusal(f"cannot use the store {self._path}: {error}", 503) from error


class Store:
    """One connection, shared by all threads. Every failure is a Refusal that names the file and the cause."""

    def __init__(self, path: Path, migrations: Sequence[str] = MIGRATIONS) -> None:
        self.path = path
        self._guard = _Guard(path)
        self._deferred: deque[Callable[[], None]] = deque()
        if not path.exists():  # closing a descriptor of an open database would drop this process's locks on it
            os.close(private_file(path))
        with self._guard:
            self.db = sqlite3.connect(path, LOCK_WAIT, isolation_level=None, check_same_thread=False)
        try:
            self._migrate(migrations)
        except Refusal:
            self.db.close()
            raise

    def close(self) -> None:
        with self._guard:
            self.db.close()

    def seems_writable(self) -> bool:
        """No write has failed since the last that went through. Waits for another process's lock, or refuses."""
        if not self._guard.failed:
            with self.transaction():
                return True
        return False

    def defer(self, write: Callable[[], None]) -> None:
        """Put off a write that may be lost in a crash. It runs at `flush`, or ahead of any query that comes sooner."""
        self._deferred.append(write)

    def flush(self) -> None:
        with self._guard:
            while self._deferred and not self.db.in_transaction:
                self._deferred.popleft()()

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._guard:
            if self._deferred:
                self.flush()
            return self.db.execute(sql, values).fetchall()

    def insert(self, sql: str, *values: object) -> int:
        with self._guard:
            return self.db.execute(sql, values).lastrowid or 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._guard, self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield
        self._guard.failed = False

    def put(self, data: bytes, base: tuple[int, bytes] | None = None) -> int:
        """Store a text. Against a `base` row and its bytes, only the difference takes room."""
        row, packed = (base[0], seal(data, base[1])) if base else (None, seal(data))
        return self.insert("INSERT INTO texts (base, data) VALUES (?, ?)", row, packed)

    def get(self, row: int) -> bytes:
        with self._guard:
            found = self.query("SELECT base, data FROM texts WHERE id = ?", row)
            if not found:
                raise Refusal(f"text {row} is no longer in {self.path}; its conversation was deleted", 503)
            [(base, data)] = found
            if base and base >= row:
                raise self.damaged(f"text {row} has a later text as its base")
            return self.unseal(data, self.get(base) if base else None)

    def unseal(self, packed: bytes, base: bytes | None = None) -> bytes:
        try:
            return zstd.decompress(packed, zstd_dict=None if base is None else _prefix(base))
        except (zstd.ZstdError, TypeError) as error:
            raise self.damaged(str(error)) from error

    def damaged(self, sign: str) -> Refusal:
        return Refusal(f"the store {self.path} is damaged ({sign}); restore it from a copy, or move it away", 503)

    def _migrate(self, migrations: Sequence[str]) -> None:
        [(version,)] = self.query("PRAGMA user_version")
        if version > len(migrations):
            raise Refusal(
                f"{self.path} has format {version}, and this foldproof reads up to {len(migrations)}; upgrade it", 503
            )
        self.query("PRAGMA journal_mode = WAL")
        self.query("PRAGMA synchronous = NORMAL")
        self.query("PRAGMA secure_delete = ON")  # always, or moved rows would leave copies that outlive a deletion
        for number, script in enumerate(migrations[version:], version + 1):
            with self._guard:
                self.db.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")


def _prefix(base: bytes) -> tuple[zstd.ZstdDict, int]:
    return zstd.ZstdDict(base, is_raw=True).as_prefix
