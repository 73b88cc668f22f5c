"""Decides many claims in worker processes, with all that they rely on."""

import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from functools import cache
from graphlib import CycleError, TopologicalSorter

from foldproof_proof.prove import PROVED, UNSUPPORTED, Options, Result, decide
from foldproof_proof.suite import Suite

Overrides = tuple[tuple[str, str], ...]


@cache
def suite_for(overrides: Overrides) -> Suite:
    """Once in a process. A forked worker finds it already made."""
    return Suite(dict(overrides))


def _work(overrides: Overrides, name: str, options: Options) -> Result:
    suite = suite_for(overrides)
    return decide(suite, suite.provable[name], options)


def run(overrides: Overrides, names: Sequence[str], options: Options, jobs: int, alone: bool) -> Iterator[Result]:
    """Yields each result once all that it relies on has been yielded. With `alone`, those are taken for granted."""
    settled: dict[str, Result] = {}
    waiting: dict[str, Result] = {}
    for result in _decide_all(overrides, names, options, jobs, alone):
        if alone:
            yield result
            continue
        waiting[result.name] = result
        while ready := [item for item in waiting.values() if settled.keys() >= set(item.relied_on)]:
            for item in ready:
                unproved = [name for name in item.relied_on if settled[name].verdict != PROVED]
                settled[item.name] = waiting.pop(item.name)
                yield _unsupported(item, f"it relies on {', '.join(unproved)}") if unproved else item
    for result in waiting.values():
        yield _unsupported(result, f"its lemmas go round in a circle: {' -> '.join(_cycle(waiting))}")


def _decide_all(
    overrides: Overrides, names: Sequence[str], options: Options, jobs: int, alone: bool
) -> Iterator[Result]:
    with ProcessPoolExecutor(min(jobs, os.cpu_count() or 1)) as pool:
        asked = set(names)
        running: set[Future[Result]] = {pool.submit(_work, overrides, name, options) for name in names}
        try:
            while running:
                finished, running = wait(running, return_when=FIRST_COMPLETED)
                for result in (future.result() for future in finished):
                    needed = [] if alone else [name for name in result.relied_on if name not in asked]
                    asked.update(needed)
                    running.update(pool.submit(_work, overrides, name, options) for name in needed)
                    yield result
        finally:
            pool.shutdown(cancel_futures=True)


def _unsupported(result: Result, reason: str) -> Result:
    if result.verdict == PROVED:
        result.verdict = UNSUPPORTED
        result.notes.append(reason)
    return result


def _cycle(waiting: Mapping[str, Result]) -> list[str]:
    try:
        TopologicalSorter({name: result.relied_on for name, result in waiting.items()}).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def unreached(suite: Suite, results: Sequence[Result]) -> list[str]:
    """Kernel functions of which no theorem says more than that they do not raise."""
    reached = {key for result in results if suite.provable[result.name].is_theorem for key in result.reached}
    return [function.key for function in suite.functions if function.key not in reached]
