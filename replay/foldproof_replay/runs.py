"""Runs from the empty state, made of the transitions that the proxy makes."""

from dataclasses import dataclass
from typing import Any

from foldproof_replay.code import KERNEL, Code, Function, key_of, parameters

STATE, LIMITS, SLOT = (f"{KERNEL}.state.{name}" for name in ("State", "Limits", "Slot"))
TRANSITIONS = {
    "append": "append",
    "compress": "fold",
    "revise": "rewrite",
    "revise_head": "rewrite",
    "strip": "rewrite",
    "distrust": "rewrite",
    "valve": "valve",
}


@dataclass(frozen=True)
class Step:
    name: str
    arguments: dict[str, Any]  # all but the state and the limits


@dataclass(frozen=True)
class Run:
    limits: Any
    steps: tuple[Step, ...]


def first_of_type(function: Function, key: str) -> str | None:
    """The name of the function's first parameter of that class."""
    return next((name for name, kind in parameters(function).items() if key_of(kind) == key), None)


def transition(code: Code, name: str) -> Function:
    function: Function = code.loader.get(f"{KERNEL}.{TRANSITIONS[name]}", name)
    return function


def step_parameters(code: Code, name: str) -> dict[str, Any]:
    kinds = parameters(transition(code, name))
    return {name: kind for name, kind in kinds.items() if key_of(kind) not in (STATE, LIMITS)}


def record_class(code: Code, key: str) -> Any:
    return code.loader.get(*key.rsplit(".", 1))


def empty_state(code: Code) -> Any:
    return code.loader.get(f"{KERNEL}.state", "initial")()


def advance(code: Code, state: Any, limits: Any, step: Step) -> Any:
    function = transition(code, step.name)
    takes_limits = first_of_type(function, LIMITS)
    result = function(state, **step.arguments, **({takes_limits: limits} if takes_limits else {}))
    return getattr(result, "state", result)


def end_of(code: Code, run: Run) -> Any:
    """The state that the run reaches, or None if a broken kernel raises on the way."""
    state = empty_state(code)
    try:
        for step in run.steps:
            state = advance(code, state, run.limits, step)
    except Exception:
        return None
    return state
