"""Watches which kernel functions a witness calls, and stops the debugger in one."""

import pdb
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

from foldproof_replay.code import Code, key_of
from foldproof_replay.run import Replay
from foldproof_replay.runs import STATE
from foldproof_replay.witness import Witness


@dataclass
class Call:
    """A call into the kernel from outside it."""

    number: int
    name: str
    arguments: dict[str, Any]
    direct: bool  # made by the theorem itself, not by its vocabulary
    result: Any = None  # stays None if it raises

    @property
    def moves_state(self) -> bool:
        state = getattr(self.result, "state", self.result)
        return key_of(type(state)) == STATE and any(type(value) is type(state) for value in self.arguments.values())


def _watch(witness: Witness, code: Code, entered: Callable[[Call, FrameType], None]) -> Replay:
    calls: list[Call] = []

    def notice(frame: FrameType, event: str, result: Any) -> None:
        function, caller = frame.f_code, frame.f_back
        if caller is None or caller.f_code.co_filename in code.kernel_paths:
            return
        if function.co_filename not in code.kernel_paths or not function.co_name.isidentifier():
            return
        if event == "call":
            direct = caller.f_code is witness.function.__code__
            calls.append(Call(len(calls), function.co_name, dict(frame.f_locals), direct))
            entered(calls[-1], frame)
        elif event == "return":
            calls[-1].result = result

    previous = sys.getprofile()
    sys.setprofile(notice)
    try:
        return witness.replay()
    finally:
        sys.setprofile(previous)


def steps(witness: Witness, code: Code) -> list[Call]:
    """The calls that tell the story: the transitions, or failing those the theorem's own calls, or any."""
    calls: list[Call] = []
    _watch(witness, code, lambda call, _: calls.append(call))
    moves = [call for call in calls if call.moves_state or call.result is None]
    chosen = moves or [call for call in calls if call.direct] or calls
    distinct: dict[tuple[Any, ...], Call] = {}
    for call in chosen:
        distinct.setdefault((call.name, *call.arguments.values()), call)
    return list(distinct.values())


def debug(witness: Witness, code: Code) -> None:
    """Stops where the kernel raises, or else on entry to the first step."""
    outcome, story = witness.replay(), steps(witness, code)
    debugger = pdb.Pdb(nosigint=True)
    if outcome.path in code.kernel_paths or (outcome.fails and not story):
        debugger.reset()
        debugger.interaction(None, outcome.traceback)
        return

    def stop(call: Call, frame: FrameType) -> None:
        if story and call.number == story[0].number:
            sys.setprofile(None)
            debugger.set_trace(frame)

    try:
        _watch(witness, code, stop)
    finally:
        sys.settrace(None)
