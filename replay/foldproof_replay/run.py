"""Runs a witness on the real functions, with their loop annotations evaluated."""

import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FrameType, ModuleType
from typing import Any

from foldproof_replay.loader import Loader

SPEC = "foldproof_kernel.spec"
PASSED, UNMET, FAILED, ANNOTATION = "passed", "unmet", "failed", "annotation"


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


def checking_loader(sources: Mapping[str, tuple[str, str]]) -> Loader:
    """A loader whose `invariant` and `decreases` check what they are given."""
    measures: dict[FrameType, dict[int, int]] = {}

    def invariant(holds: Callable[[], bool]) -> None:
        if not holds():
            raise AnnotationError("the loop invariant is false")

    def decreases(measure: Callable[[], int]) -> None:
        caller, now = sys._getframe(1), measure()
        earlier = measures.setdefault(caller, {})
        if not 0 <= now < earlier.get(caller.f_lineno, now + 1):
            raise AnnotationError("the loop's measure is negative or did not fall")
        earlier[caller.f_lineno] = now

    spec = ModuleType(SPEC)
    spec.__dict__.update(invariant=invariant, decreases=decreases)
    return Loader(sources, {SPEC: spec})


def replay(function: Callable[..., object], arguments: Mapping[str, Any]) -> Replay:
    try:
        function(**arguments)
    except UnmetPremiseError:
        return Replay(UNMET)
    except Exception as error:
        place = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__][-1]
        status = ANNOTATION if isinstance(error, AnnotationError) else FAILED
        return Replay(status, traceback.format_exception_only(error)[-1].strip(), place.filename, place.lineno or 0)
    return Replay(PASSED)
