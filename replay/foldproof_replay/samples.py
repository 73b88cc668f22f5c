"""Random arguments that have a fair chance to meet a theorem's premises.

States come from real runs, so they are well formed. Numbers are small, or lie beside one that the source or another
argument holds, since that is where a comparison turns.
"""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from functools import cache, cached_property
from random import Random
from typing import Any, get_args

from foldproof_replay.code import KERNEL, Code, Function, key_of, parameters
from foldproof_replay.data import fields_of, within
from foldproof_replay.runs import LIMITS, SLOT, STATE, TRANSITIONS, Run, Step, advance, empty_state, record_class
from foldproof_replay.runs import step_parameters as step_kinds

HISTORIES = 200
LONGEST_RUN = 16
_STEPS = [*["append"] * 20, *["compress"] * 30, *TRANSITIONS]  # most folds are refused
_INDICES = ("lo", "at", "k", "entry", "start", "first")
_SMALL = (-2, -1, 0, 0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 7, 9)
# Limits on the scale of a view of a few small slots. A field that is not here is drawn from 0 to 3.
_LIMITS = {"tail_slots": 2, "high": 30, "low": 15, "oversize": 14, "floor": 16, "step": 10, "gain": 8, "urgent": 30}


@cache
def _literals(text: str) -> list[int]:
    constants = [node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant)]
    return sorted({value for value in constants if type(value) is int and value > 3})


class Sampler:
    def __init__(self, code: Code, random: Random) -> None:
        self.code = code
        self.random = random
        self._literals: Sequence[int] = ()
        self._drawn: list[Any] = []  # the arguments so far, which later ones may echo
        self._limits: Any = None
        self._states: Sequence[Any] = ()  # the rest of the chosen history, from the last state drawn

    @cached_property
    def _histories(self) -> list[tuple[Any, list[Any]]]:
        if f"{KERNEL}.state" not in self.code.kernel:
            return [(None, [None])]
        maker = Sampler(self.code, Random(0))
        return [(run.limits, states) for run, states in (maker.run(LONGEST_RUN) for _ in range(HISTORIES))]

    def _chance(self, share: float) -> bool:
        return self.random.random() < share

    def run(self, longest: int, limits: Any = None) -> tuple[Run, list[Any]]:
        """A run, and the states along it from the empty one. Steps that change nothing are left out."""
        self._literals, self._limits = (), limits or self._small_limits()
        steps: list[Step] = []
        states = [empty_state(self.code)]
        length = self.random.randint(1, longest)
        for _ in range(5 * length):
            self._drawn, self._states = [], states[-1:]
            name = self.random.choice(_STEPS)
            step = Step(name, self._fields(step_kinds(self.code, name)))
            try:
                state = advance(self.code, states[-1], self._limits, step)
            except Exception:
                continue  # a broken kernel is for the theorems to report
            if state != states[-1]:
                steps.append(step)
                states.append(state)
            if len(steps) == length:
                break
        return Run(self._limits, tuple(steps)), states

    def arguments(self, function: Function, history: tuple[Any, list[Any]] | None = None) -> dict[str, Any]:
        """`history` holds the limits and the states to draw from."""
        self._limits, states = history or self.random.choice(self._histories)
        self._states = states[max(self.random.randrange(len(states)) for _ in range(3)) :]
        self._literals, self._drawn = self._literals_near(function), []
        for name, kind in parameters(function).items():
            self._drawn.append(self._argument(name, kind))
        return dict(zip(parameters(function), self._drawn, strict=True))

    def varied(self, function: Function, arguments: dict[str, Any]) -> dict[str, Any]:
        """The arguments with a few small changes."""
        self._literals, self._drawn = self._literals_near(function), list(arguments.values())
        self._limits, states = self.random.choice(self._histories)
        self._states = [value for value in self._drawn if key_of(type(value)) == STATE][:1] or states[-1:]
        for _ in range(self.random.choice((1, 1, 2, 4)) if arguments else 0):
            arguments = self._vary_field(arguments, parameters(function))
        return arguments

    def _literals_near(self, function: Function) -> list[int]:
        """Those of the function's module, and of the kernel's modules that it imports from."""
        text = self.code.sources[function.__module__][1]
        near = [source for name, (_, source) in self.code.kernel.items() if f"{name} import" in text]
        return [literal for source in (text, text, *near) for literal in _literals(source)]

    def _argument(self, name: str, kind: Any) -> Any:
        state = self._states[0]
        if kind is int and state and name in _INDICES and self._chance(0.6):
            return self.random.randrange(max(len(state.view), 1))
        if kind is int and name == "hi" and self._drawn and type(self._drawn[-1]) is int and self._chance(0.7):
            return self._drawn[-1] + self.random.choice((1, 1, 1, 2, 2, 3))
        return self._value(kind)

    def _fields(self, kinds: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self._value(kind) for name, kind in kinds.items()}

    def _value(self, kind: Any) -> Any:
        if kind is int:
            return self._integer()
        if kind is bool:
            return self._chance(0.5)
        if kind is bytes:
            return self.random.choice((b"", b"a", b"b", b"ab", b",c"))
        return self._record(kind) if is_dataclass(kind) else self._tuple(get_args(kind)[0])

    def _integer(self) -> int:
        choice, roll = self.random.choice, self.random.random()
        if roll < 0.15 and self._drawn:
            numbers = [part for part in within(choice(self._drawn)) if type(part) is int]
            return choice(numbers or _SMALL) + choice((-1, 0, 0, 0, 1))
        if roll < 0.35 and self._literals:
            return choice(self._literals) + choice((-1, 0, 0, 0, 0, 1))
        return self.random.randrange(10 ** choice((1, 2, 2, 3, 4, 5, 6))) if roll > 0.9 else choice(_SMALL)

    def _tuple(self, item: Any) -> tuple[Any, ...]:
        if key_of(item) == SLOT and self._chance(0.9):
            return tuple(self._next_state().view)
        if self._chance(0.4) and (echo := self._echo(lambda part: isinstance(part, tuple) and _holds(part, item))):
            return tuple(echo[: self.random.choice((len(echo), self.random.randint(0, len(echo))))])
        lengths = (0, 1, 1, 1, 1, 1, 1, 2, 2, 3) if item.__name__ == "Ask" else (0, 1, 1, 2, 2, 3, 4, 6)
        return tuple(self._value(item) for _ in range(self.random.choice(lengths)))

    def _echo(self, fits: Callable[[Any], bool]) -> Any:
        """A part of an earlier argument, or None."""
        return self.random.choice([part for value in self._drawn for part in within(value) if fits(part)] or [None])

    def _next_state(self) -> Any:
        state = self._states[0]
        if len(self._drawn) and any(value is state or value is state.view for value in self._drawn):
            self._states = self._states[self.random.choice((0, 1, 1, 2)) :] or self._states[-1:]
        return self._states[0]

    def _record(self, kind: Any) -> Any:
        key = key_of(kind)
        if key == STATE:
            return self._next_state()
        if key == LIMITS:
            return self._limits if self._chance(0.6) else self._small_limits()
        if self._chance(0.3) and (echo := self._echo(lambda part: type(part) is kind)):
            return echo
        likely = self._likely(kind.__name__) if key.startswith(KERNEL) and self._chance(0.9) else {}
        return kind(
            **{name: likely[name] if name in likely else self._value(of) for name, of in parameters(kind).items()}
        )

    def _small_limits(self) -> Any:
        kind = record_class(self.code, LIMITS)
        return kind(**{name: self.random.randint(0, _LIMITS.get(name, 3)) for name in parameters(kind)})

    def _likely(self, record: str) -> dict[str, Any]:
        """Fields that make sense beside the current state."""
        state, choice = self._states[0], self.random.choice
        lo = self.random.randint(0, len(state.view))
        hi = min(lo + choice((1, 1, 1, 2, 2, 3, 6)), len(state.view))
        if record == "Span":
            return {"lo": lo, "hi": hi}
        if record == "Ask" and lo < hi:
            return {"first": state.view[lo].id, "last": state.view[hi - 1].id, "tokens": choice((0, 1, 1, 2, 2, 4))}
        if record == "Slot" and lo < hi:
            return fields_of(state.view[lo])
        if record == "Message":
            kind = choice((0, 0, 0, 0, 1, 2, 2, 2, 3, 3, 4)) if state.started else choice((0, 2, 2))
            rare = {"pinned": self._chance(0.06), "rules": self._chance(0.06), "asks": kind == 0 and self._chance(0.2)}
            sizes = {"tokens": choice((0, 1, 2, 3, 3, 4, 5, 6, 8, 13)), "thinking": choice((0, 1, 2)) * (kind == 2)}
            calls = {"calls": choice((0, 0, 1)) * (kind == 2), "answers": min(state.waiting, 1) * (kind == 3)}
            return (
                {"kind": kind, "client": kind != 4, "born": choice((-1, state.edits, state.edits))}
                | rare
                | sizes
                | calls
            )
        return {}

    def _vary_field(self, fields: dict[str, Any], kinds: Mapping[str, Any]) -> dict[str, Any]:
        name = self.random.choice(list(fields))
        return fields | {name: self._vary(fields[name], kinds[name])}

    def _vary(self, value: Any, kind: Any) -> Any:
        if kind is bool:
            return not value
        if kind is bytes or value == () or self._chance(0.4 if kind is int else 0.15):
            return self._value(kind)
        if kind is int:
            return value + self.random.choice((-2, -1, -1, 1, 1, 2))
        if is_dataclass(value):
            return kind(**self._vary_field(fields_of(value), parameters(kind)))
        at, item = self.random.randrange(len(value)), get_args(kind)[0]
        if self._chance(0.5):
            return (*value[:at], self._vary(value[at], item), *value[at + 1 :])
        kept, new = value[at], self._value(item)
        return (
            value[:at] + self.random.choice(((), (kept, new), (kept, new), (new, kept), (kept, kept))) + value[at + 1 :]
        )


def _holds(items: tuple[Any, ...], kind: Any) -> bool:
    return len(items) > 0 and type(items[0]) is kind
