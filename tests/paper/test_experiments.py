from itertools import islice

import pytest

from foldproof.sim import Prices
from foldproof_proof.theorems.invariant import well_formed
from paper import experiments, marathon, strategies
from paper.conversation import Conversation
from paper.meter import Meter
from paper.traffic import HEAD, STEADY_TOKENS, coding

STEPS = list(islice(coding(), 300))


def test_the_kernel_run_stands_for_the_real_proxy():
    real = marathon.run(len(STEPS))
    conversation = Conversation(marathon.WINDOW, meter=Meter())
    for step in STEPS:
        conversation.call(step)
    assert (real.refused, real.stray_breaks) == (0, 0)
    assert real.folds == pytest.approx(conversation.tally.folds, abs=1)
    assert real.mean == pytest.approx(conversation.tally.mean, rel=0.1)
    assert real.bill == pytest.approx(conversation.meter.bill(Prices()), rel=0.1)


def test_past_the_valve_all_history_is_accounted_for():
    run = experiments.no_ceiling(1e9, well_formed)
    assert run.tally.valves and run.last.stored and run.checks == run.tally.folds + run.tally.valves
    assert (run.tally.overflows, run.tally.stray_breaks) == (0, 0)
    assert run.last.verbatim + run.last.summarised + run.last.stored == run.tally.calls * STEADY_TOKENS


def test_a_broken_invariant_stops_the_run():
    with pytest.raises(AssertionError, match="invariant does not hold"):
        experiments.no_ceiling(1e9, lambda state: state.blocks < 3)


def test_the_full_history_misses_only_what_is_new():
    outcome = strategies.Full(0).run(STEPS)
    assert outcome.meter.totals[-1].missed == HEAD + sum(map(sum, STEPS)) - STEPS[-1].reply - STEPS[-1].result
    assert (outcome.recoverable, outcome.edits) == (1, 0)


@pytest.mark.parametrize("name", list(experiments.BASELINES)[1:])
def test_a_baseline_fits_the_window_and_forgets(name):
    outcome = experiments.BASELINES[name](experiments.TRIGGER).run(STEPS)
    assert outcome.edits and outcome.peak < experiments.WINDOW and outcome.recoverable < 0.5
