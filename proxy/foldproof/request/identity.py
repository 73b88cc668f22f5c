"""The numbers by which messages are recognised. All fit SQLite's integers."""

import hashlib
import json
import re
from collections.abc import Iterable
from functools import lru_cache

_sorted = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False, check_circular=False)
_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_STAMP = re.compile(r"(?<![0-9])[12][0-9]{12}(?![0-9])")  # Gemini CLI names a call after the millisecond it came
_CLASS = re.compile(r"[0-9]+|[a-z]+|[A-Z]+")


def digest(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:8]) >> 1


def fingerprint(value: object) -> int:
    return digest(_sorted.encode(value).encode())


@lru_cache(maxsize=256)  # an id comes by in a reply, in its echo and in its result
def is_random(call_id: str) -> bool:
    """Whether an id looks drawn at random. Servers that number their calls give the same ids to everyone."""
    if call_id.startswith("functions."):  # a tool's name and a counter
        return False
    return bool(_STAMP.search(call_id)) or any(
        len(set(run)) >= 7
        and len(_CLASS.findall(run)) >= max(4, len(run) // 4)
        and (len(run) >= 20 or not run.isalpha())
        for run in _RUN.findall(call_id.replace("-", ""))
    )


def voucher(call_ids: Iterable[str]) -> int:
    """A hash of the random ones among a message's call ids, or 0."""
    ids = sorted(filter(is_random, call_ids))
    return fingerprint(ids) if ids else 0


def key(position: int, before: int, print_: int, vouched: int) -> int:
    """Names a history up to a position, given the key `before` it.

    It starts afresh at each voucher, so two histories have the same key just where the kernel would align them.
    """
    return digest(b"%d at %d" % (vouched, position) if vouched else b"%d then %d" % (before, print_))
