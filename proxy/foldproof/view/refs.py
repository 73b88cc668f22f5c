"""Refs as the model reads them. The kernel's id for m00012 is 12, and for b3 it is -3."""

from collections.abc import Sequence

from foldproof_kernel.state import Slot


def ref(id: int) -> str:
    return f"m{id:05d}" if id > 0 else f"b{-id}"


def entries(lo: int, hi: int) -> str:
    """The messages from entry `lo` up to entry `hi`."""
    return f"{ref(lo + 1)}–{ref(hi)}"


def slots(run: Sequence[Slot]) -> str:
    return f"{ref(run[0].id)}–{ref(run[-1].id)}"
