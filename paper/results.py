"""Runs every experiment."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

from foldproof_proof.theorems.invariant import well_formed
from paper import experiments, marathon, source
from paper.conversation import Tally
from paper.experiments import Comparison, Run
from paper.meter import Meter
from paper.strategies import Outcome

RETENTION_ROUNDS = 64
CLOSE_UP_CALLS = 400
NO_CEILING_INPUT = 30e9  # beyond the source's capacity for a window five times as large


@dataclass(frozen=True)
class Results:
    capacity: dict[tuple[int, int], Run]  # by window and tier-1 ratio
    no_ceiling: Run
    sawtooth: Run
    refusing: Run
    close_ups: tuple[Run, Run]  # the start of those two, call by call
    long_input: Run
    one_result: Tally
    standing: tuple[int, int]
    retention: list[float]
    active: tuple[Meter, Tally, int]
    comparison: Comparison
    long_comparison: dict[str, Outcome]
    marathon: marathon.Marathon


def gather() -> Results:
    """The longest runs start first."""
    teeth = partial(experiments.sawtooth, marathon.WINDOW)
    with ProcessPoolExecutor() as pool:
        no_ceiling = pool.submit(experiments.no_ceiling, NO_CEILING_INPUT, well_formed)
        capacity = {key: pool.submit(experiments.capacity, *key) for key in sorted(source.CAPACITY, reverse=True)}
        comparison = pool.submit(experiments.comparison)
        long_comparison = pool.submit(experiments.long_comparison, marathon.CALLS)
        sawtooth = pool.submit(teeth, marathon.CALLS, True, 100)
        refusing = pool.submit(teeth, marathon.CALLS, False, 100)
        return Results(
            capacity={key: future.result() for key, future in capacity.items()},
            no_ceiling=no_ceiling.result(),
            sawtooth=sawtooth.result(),
            refusing=refusing.result(),
            close_ups=(teeth(CLOSE_UP_CALLS, True, 1), teeth(CLOSE_UP_CALLS, False, 1)),
            long_input=experiments.long_input(source.LONG_INPUT),
            one_result=experiments.one_result(source.LONG_INPUT),
            standing=experiments.standing(source.STANDING_HISTORY),
            retention=experiments.retention(source.RETENTION_RATIO, RETENTION_ROUNDS),
            active=experiments.active_cache(),
            comparison=comparison.result(),
            long_comparison=long_comparison.result(),
            marathon=marathon.recorded(),
        )
