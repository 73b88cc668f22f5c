"""Makes a witness small, and looks for a run from the empty state that reaches one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, product
from random import Random
from typing import Any, TypeVar

from foldproof_replay.code import Code
from foldproof_replay.data import fields_of, within
from foldproof_replay.run import replay
from foldproof_replay.runs import LIMITS, STATE, Run, end_of, first_of_type
from foldproof_replay.samples import Sampler
from foldproof_replay.witness import Witness

LONGEST_RUN = 10
RUNS = 900
RUNS_OF_A_LENGTH = 60  # shrinking seldom gets a long run down to the shortest, so short ones go first
DRAWS = 8  # of the other arguments, at the end of each run
MOST_TRIES = 5_000

T = TypeVar("T")


def smaller(value: Any) -> Iterator[Any]:
    """Values that differ from this one in one place, where they are simpler."""
    if isinstance(value, bool):
        yield from [False] * value
    elif isinstance(value, int):
        size = abs(value)
        sizes = dict.fromkeys([0, 1, *[size - (size >> shift) for shift in range(1, size.bit_length())]])
        yield from (less if value > 0 else -less for less in sizes if less < size)
    elif isinstance(value, bytes | tuple):
        yield from (value[:at] + value[at + 1 :] for at in range(len(value)))  # type: ignore[operator]
        for at, item in enumerate(value if isinstance(value, tuple) else ()):
            yield from ((*value[:at], less, *value[at + 1 :]) for less in smaller(item))
    for name, part in fields_of(value).items():
        for less in smaller(part):
            yield _having(value, {name: less})


def _having(value: Any, parts: dict[str, Any]) -> Any:
    return value | parts if isinstance(value, dict) else replace(value, **parts)


def _renumbered(value: Any, old: int, new: int) -> Any:
    if isinstance(value, tuple):
        return tuple(_renumbered(item, old, new) for item in value)
    if parts := fields_of(value):
        return _having(value, {name: _renumbered(part, old, new) for name, part in parts.items()})
    return new if type(value) is int and value == old else value


def _simpler(value: Any) -> Iterator[Any]:
    """A bug at a boundary needs two numbers to stay equal, so equal numbers also fall together."""
    yield from smaller(value)
    for number in sorted({part for part in within(value) if type(part) is int}):
        yield from (_renumbered(value, number, less) for less in smaller(number))


def _shorter(found: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Leaving out a step moves the slots after it, so indices among the other arguments may have to move too."""
    run, others = found["run"], found["others"]
    indices = [name for name, value in others.items() if type(value) is int and value > 0][:4]
    for at, shifts in product(range(len(run.steps)), product((0, 1), repeat=len(indices))):
        moved = {name: others[name] - shift for name, shift in zip(indices, shifts, strict=True)}
        yield {"run": replace(run, steps=run.steps[:at] + run.steps[at + 1 :]), "others": others | moved}
    yield from _simpler(found)


def shrink(value: T, still_fails: Callable[[T], bool], moves: Callable[[T], Iterator[T]] = _simpler) -> T:
    """Greedy. After each success it goes on from the same place, and it ends on a pass that gains nothing."""
    place, gained = 0, False
    candidates = moves(value)
    for _ in range(MOST_TRIES):
        candidate = next(candidates, None)
        if candidate is None and not gained:
            break
        if candidate is None:
            place, gained, candidates = 0, False, moves(value)
        elif still_fails(candidate):
            value, gained = candidate, True
            candidates = islice(moves(value), place, None)
        else:
            place += 1
    return value


def simplified(witness: Witness, code: Code) -> Witness:
    """A small witness that fails in the same way, with the run that reaches it if one is found."""
    failure = witness.replay()

    def fails(arguments: dict[str, Any] | None) -> bool:
        return arguments is not None and replay(witness.function, arguments) == failure

    witness = replace(witness, arguments=shrink(witness.arguments, fails))
    state, limits = (first_of_type(witness.function, key) for key in (STATE, LIMITS))
    if state is None:
        return witness

    def after(run: Run, others: dict[str, Any]) -> dict[str, Any] | None:
        end = end_of(code, run)
        return end and witness.arguments | others | {state: end} | ({limits: run.limits} if limits else {})

    for run, arguments in _reachable(witness, code, state, limits):
        if fails(arguments):
            others = {name: value for name, value in arguments.items() if name not in (state, limits)}
            start: dict[str, Any] = {"run": run, "others": others}
            found = shrink(start, lambda candidate: fails(after(**candidate)), _shorter)
            return Witness(witness.function, after(**found) or {}, found["run"])
    return witness


def _reachable(witness: Witness, code: Code, state: str, limits: str | None) -> Iterator[tuple[Run, dict[str, Any]]]:
    """Short runs, each with arguments that hold its last state: the witness's own, and others drawn to suit it."""
    sampler = Sampler(code, Random(0))
    for number in range(RUNS):
        longest = min(2 + number // RUNS_OF_A_LENGTH, LONGEST_RUN)
        run, states = sampler.run(longest, witness.arguments[limits] if limits and number % 3 == 0 else None)
        fixed = {state: states[-1]} | ({limits: run.limits} if limits else {})
        yield run, witness.arguments | fixed
        for _ in range(DRAWS):
            yield run, sampler.arguments(witness.function, (run.limits, states[-1:])) | fixed
