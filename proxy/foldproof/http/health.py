"""What a launcher asks before it reuses a running proxy."""

import os
from functools import cache
from hashlib import sha256
from pathlib import Path

from foldproof.http.page import Page, Visit, json_page


def data_identity(data_dir: Path) -> str:
    """Tells data folders apart without showing their paths to other users of the machine."""
    return sha256(os.fsencode(data_dir.resolve())).hexdigest()[:16]


@cache
def version() -> str:
    from importlib import metadata  # slow to import, and start-up does not need it

    return metadata.version("foldproof")


def health(visit: Visit) -> Page:
    data = data_identity(visit.settings.data_dir)
    return json_page({"ok": True, "product": "foldproof", "version": version(), "data": data, "pid": os.getpid()})
