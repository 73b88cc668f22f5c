"""Runs a witness on the real functions, with their loop annotations evaluated."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from traceback import format_exception_only, walk_tb
from types import FrameType, ModuleType, TracebackType
from typing import Any

from foldproof_replay.loader import Loader, Sources

SPEC = "foldproof_kernel.spec"
PASSED, UNMET, FAILED, ANNOTATION = "passed", "unmet", "failed", "annotation"

_measures: dict[tuple[FrameType, int], int] = {}  # of each loop in the current replay, at its last pass


class UnmetPremiseError(Exception):
    """The arguments do not meet a theorem's `requires`, so it says nothing about them."""


class AnnotationError(Exception):
    """A loop's invariant is false, or its measure did not fall."""


@dataclass(frozen=True)
class Replay:
    status: str
    error: str = ""
    path: str = ""
    line: int = 0
    traceback: TracebackType | None = field(default=None, compare=False, repr=False)

    @property
    def fails(self) -> bool:
        return self.status in (FAILED, ANNOTATION)


def _invariant(holds: Callable[[], bool]) -> None:
    if not holds():
        raise AnnotationError("the loop invariant is false")


def _decreases(measure: Callable[[], int]) -> None:
    caller, now = sys._getframe(1), measure()
    loop = (caller, caller.f_lineno)
    if not 0 <= now < _measures.get(loop, now + 1):
        raise AnnotationError("the loop's measure is negative or did not fall")
    _measures[loop] = now


def checking_loader(sources: Sources, peer: Loader | None = None) -> Loader:
    """A loader whose `invariant` and `decreases` check what they are given, so every loop ends."""
    spec = ModuleType(SPEC)
    spec.__dict__.update(invariant=_invariant, decreases=_decreases)
    return Loader(sources, {SPEC: spec}, peer)


def replay(function: Callable[..., object], arguments: Mapping[str, Any]) -> Replay:
    try:
        function(**arguments)
    except UnmetPremiseError:
        return Replay(UNMET)
    except Exception as error:
        places = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
        path, line = [place for place in places if place[0] != __file__][-1]
        status = ANNOTATION if isinstance(error, AnnotationError) else FAILED
        return Replay(status, format_exception_only(error)[-1].strip(), path, line, error.__traceback__)
    finally:
        _measures.clear()
    return Replay(PASSED)
