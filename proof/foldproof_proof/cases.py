"""Concrete arguments for a claim: from the solver, or bred to meet its premises and to reach every line."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from random import Random
from types import FrameType
from typing import Any

from foldproof_proof.suite import Claim, Suite
from foldproof_replay.code import Code
from foldproof_replay.run import UNMET, Replay, UnmetPremiseError
from foldproof_replay.samples import Sampler
from foldproof_replay.witness import Witness
from foldproof_verif.queries import counterexample, example

SIZES = (2, 4, 6)  # of the tuples that the solver may use
BUILDING_SECONDS = 5  # for one bounded query
GENERATED_CASES = 1_000
LONGEST_CASE = 20_000  # lines run
PATIENCE = 150  # cases in a row that miss the premises, before the solver is asked for one to start from


@dataclass(frozen=True)
class Case:
    witness: Witness
    outcome: Replay
    lines: frozenset[tuple[str, int]]  # that ran, in the kernel and in the theorem itself
    abandoned: bool


def traced(witness: Witness, code: Code) -> Case:
    lines, events = set(), count()
    paths, theorem = code.kernel_paths, witness.function.__code__

    def note(frame: FrameType, event: str, argument: object) -> Any:
        if next(events) > LONGEST_CASE:
            raise UnmetPremiseError  # a large number can mean a long loop; such a case counts for nothing
        lines.add((frame.f_code.co_filename, frame.f_lineno))
        return note

    def enter(frame: FrameType, event: str, argument: object) -> Any:
        return note if frame.f_code.co_filename in paths or frame.f_code is theorem else None

    previous = sys.gettrace()
    sys.settrace(enter)
    try:
        outcome = witness.replay()
    finally:
        sys.settrace(previous)
    return Case(witness, replace(outcome, traceback=None), frozenset(lines), next(events) > LONGEST_CASE)


def breed(suite: Suite, claim: Claim, sampler: Sampler) -> Iterator[Case]:
    """Endless. Each case is fresh, or varies one that met the premises or was the first to reach some line."""
    function, random = suite.witness(claim, {}).function, sampler.random
    pioneers: list[Case] = []
    met: list[Case] = []
    seen: set[tuple[str, int, bool]] = set()
    for number in count():
        parents = random.choice((pioneers, pioneers[-2:], met, [], []))
        if parents:
            witness = Witness(function, sampler.varied(function, random.choice(parents).witness.arguments))
        else:
            witness = Witness(function, sampler.arguments(function))
        if number == PATIENCE and not met:
            witness = solver_example(suite, claim, "z3", BUILDING_SECONDS) or witness
        case = traced(witness, suite.code)
        meets = case.outcome.status != UNMET
        if new := {(*line, meets) for line in case.lines} - seen:
            seen |= new
            pioneers.append(case)
        if meets:
            met.append(case)
        yield case


def generated_witness(suite: Suite, claim: Claim) -> Witness | None:
    cases = islice(breed(suite, claim, Sampler(suite.code, Random(0))), GENERATED_CASES)
    return next((case.witness for case in cases if case.outcome.fails), None)


def solver_witness(suite: Suite, claim: Claim, sizes: Sequence[int], solver: str, seconds: float) -> Witness | None:
    """From the bounded encoding. Most bugs show in a pass or two of each loop, which is far cheaper to ask about."""
    asked = set()
    for passes in (1, 2, None):
        for size in sizes[:2] if passes else sizes:
            try:
                search = counterexample(suite.program, claim.function, size, passes, BUILDING_SECONDS)
            except TimeoutError:
                return None
            if search.query not in asked and (found := search.find(solver, seconds)) is not None:
                return suite.witness(claim, found)
            asked.add(search.query)
    return None


def solver_example(suite: Suite, claim: Claim, solver: str, seconds: float) -> Witness | None:
    """Arguments that meet the theorem's premises."""
    for size in SIZES:
        if (found := example(suite.program, claim.function, size).find(solver, seconds)) is not None:
            return suite.witness(claim, found)
    return None
