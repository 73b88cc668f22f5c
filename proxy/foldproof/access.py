"""The token that shows a caller can read the data folder. Other users of the machine reach the port, but not that."""

import hmac
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from foldproof.ledger.store import private_file


def token(folder: Path) -> str:
    path = folder / "token"
    if not path.exists():
        # Linked into place whole, so that two processes that start together agree on one token.
        draft = folder / f"token.{secrets.token_hex(4)}"
        with open(private_file(draft), "w") as file:
            file.write(secrets.token_urlsafe(24))
        with suppress(FileExistsError):
            os.link(draft, path)
        draft.unlink()
    return path.read_text()


def holds_token(folder: Path, headers: Mapping[str, str]) -> bool:
    return hmac.compare_digest(headers.get("authorization", "").encode(), f"Bearer {token(folder)}".encode())


def dashboard_link(folder: Path, port: int) -> str:
    return f"http://127.0.0.1:{port}/__bili/#{token(folder)}"
