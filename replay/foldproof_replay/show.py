"""A witness as text: how its state is reached, then state, step, state, and the line that is violated."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from textwrap import dedent, wrap
from typing import Any

from foldproof_replay.calls import Call, steps
from foldproof_replay.code import Code
from foldproof_replay.data import fields_of, within
from foldproof_replay.run import UNMET, Replay
from foldproof_replay.runs import STATE, end_of, first_of_type
from foldproof_replay.witness import Witness

MOST_STEPS = 6
WIDTH = 100
UNREACHED = "No short run from the empty state was found to reach this. The invariant may be too weak."


def story(witness: Witness, code: Code) -> list[str]:
    state = first_of_type(witness.function, STATE)
    lines = [*_origin(witness, code, state)] if state else []
    for name, value in witness.arguments.items():
        if name != state:
            lines += _labelled("given", _named(name, value))
    if state:
        lines += _labelled("state", _named(state, witness.arguments[state]))
    known = dict(witness.arguments)
    calls = steps(witness, code)
    for number, call in enumerate(calls[:MOST_STEPS], 1):
        lines += _labelled("step", _wrapped(_call(call.name, call.arguments, known)))
        lines += _result(call, f"after{number}", known)
    if calls[MOST_STEPS:]:
        lines += _labelled("", [f"and {len(calls) - MOST_STEPS} more steps"])
    return lines + _ending(witness.replay(), code)


def _origin(witness: Witness, code: Code, state: str) -> Iterator[str]:
    if witness.run is None:
        yield from _labelled("note", [UNREACHED])
        return
    shared = witness.run.limits in witness.arguments.values()
    told = ["the empty state" if shared else f"the empty state, under {_brief(witness.run.limits)}"]
    told += [f"{number}. {_call(step.name, step.arguments, {})}" for number, step in enumerate(witness.run.steps, 1)]
    if end_of(code, witness.run) != witness.arguments[state]:
        told.append("With the kernel as it is now, this run no longer ends in the state below.")
    yield from _labelled("run", [line for text in told for line in _wrapped(text)])


def _result(call: Call, name: str, known: dict[str, Any]) -> list[str]:
    if call.result is None:
        return []
    if not call.moves_state:
        return _labelled("gives", _described(call.result))
    known[name] = getattr(call.result, "state", call.result)
    return _labelled("state", _named(name, call.result))


def _ending(outcome: Replay, code: Code) -> list[str]:
    if outcome.status == UNMET:
        return _labelled("holds", ["These arguments do not meet the premises, so the theorem is not violated."])
    if not outcome.fails:
        return _labelled("holds", ["Nothing is violated on the real functions."])
    path = Path(outcome.path)
    place = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    head = f"{place}:{outcome.line}, replayed on the real functions: {outcome.error}"
    return _labelled("violated", [head, *_statement(code.lines(outcome.path), outcome.line)])


def _statement(lines: list[str], line: int) -> list[str]:
    """The whole of an assertion that spans lines; otherwise the line."""
    asserts = [node for node in ast.walk(ast.parse("\n".join(lines))) if isinstance(node, ast.Assert)]
    spans = [(node.lineno, node.end_lineno or 0) for node in asserts]
    first, last = next((span for span in spans if span[0] <= line <= span[1]), (line, line))
    return dedent("\n".join(lines[first - 1 : last])).splitlines()


def _labelled(label: str, lines: list[str]) -> list[str]:
    return [f"{label if number == 0 else '':10}{line}" for number, line in enumerate(lines)]


def _wrapped(text: str) -> list[str]:
    return wrap(text, WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def _call(name: str, arguments: Mapping[str, Any], known: Mapping[str, Any]) -> str:
    names = {id(part): f"{key}.{field}" for key, value in known.items() for field, part in fields_of(value).items()}
    names |= {id(value): key for key, value in known.items()}
    shown = [
        names[id(value)] if id(value) in names and value and not isinstance(value, int) else f"{key}={_brief(value)}"
        for key, value in arguments.items()
    ]
    return f"{name}({', '.join(shown)})"


def _brief(value: Any) -> str:
    """Like `repr`, but a record with many fields leaves out those that are 0, False or empty."""
    if isinstance(value, tuple):
        return f"({', '.join(map(_brief, value))}{',' * (len(value) == 1)})"
    return _record(value, fields_of(value)) if is_dataclass(value) else repr(value)


def _record(value: Any, fields: Mapping[str, Any]) -> str:
    shown = [f"{name}={_brief(part)}" for name, part in fields.items() if part or len(fields) <= 4]
    return f"{type(value).__name__}({', '.join(shown + ['others 0'] * (len(shown) < len(fields)))})"


def _named(name: str, value: Any) -> list[str]:
    first, *rest = _described(value)
    return [f"{name} = {first}", *rest]


def _has_rows(value: Any) -> bool:
    return any(isinstance(part, tuple) and part and len(fields_of(part[0])) > 4 for part in within(value))


def _described(value: Any) -> list[str]:
    """On one line, but for a tuple of wide records, such as a view, which becomes a table."""
    if not _has_rows(value):
        return _wrapped(_brief(value))
    if is_dataclass(value):
        long = {name: part for name, part in fields_of(value).items() if _has_rows(part)}
        head = _record(value, {name: part for name, part in fields_of(value).items() if name not in long})
        return [head, *[f"  {line}" for name, part in long.items() for line in _named(name, part)]]
    if any(map(_has_rows, value)):
        return [f"{len(value)} items", *[f"  {line}" for item in value for line in _described(item)]]
    rows = [list(fields_of(value[0])), *[list(map(_brief, fields_of(item).values())) for item in value]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        f"{len(value)} x {type(value[0]).__name__}",
        *["  " + "  ".join(map(str.rjust, row, widths)) for row in rows],
    ]
