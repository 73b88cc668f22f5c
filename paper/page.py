"""Fills the paper's text. Every number in it comes through here."""

import math
from collections import Counter
from pathlib import Path

from foldproof.sim import Prices
from foldproof.sim.cache import LOOK_BACK
from foldproof.sim.model import StockModel
from foldproof.sim.prices import BYTES_PER_TOKEN
from foldproof_kernel.limits import default_policy, limits_for
from paper import claims, experiments, marathon, source, strategies, tables, traffic
from paper.conversation import RATIOS
from paper.results import Results
from paper.text import percent, series, size

TEMPLATE = Path(__file__).with_name("template.md")
NOTICE = "<!-- Made by `make paper` from template.md. Edit that file, not this one. -->\n\n"


def write(results: Results, promises: str) -> str:
    parts = (_setup(), _claims(results), _capacity(results), _long_runs(results), _costs(results))
    values = {name: value for part in parts for name, value in part.items()}
    return NOTICE + TEMPLATE.read_text(encoding="utf-8").format(promises=promises, **values)


def _setup() -> dict[str, object]:
    policy = default_policy()
    limits = limits_for(policy, experiments.WINDOW, traffic.RESERVE, traffic.HEAD)
    return {
        "policy": policy,
        "prices": Prices(),
        "stock": StockModel(),
        "window": size(experiments.WINDOW),
        "step": size(limits.step),
        "floor": size(limits.floor + traffic.HEAD),
        "high": size(limits.high + traffic.HEAD),
        "low": size(limits.low + traffic.HEAD),
        "tail": size(policy.tail_tokens),
        "head": size(traffic.HEAD),
        "steady": size(traffic.STEADY_TOKENS),
        "ratios": series(f"1/{ratio}" for ratio in RATIOS),
        "bytes_per_token": BYTES_PER_TOKEN,
        "look_back": LOOK_BACK,
        "seed": traffic.SEED,
    }


def _claims(results: Results) -> dict[str, object]:
    rows = claims.rows(results)
    verdicts = Counter(row.verdict for row in rows)
    return {
        "claims": tables.claims(rows),
        "claim_count": len(rows),
        "reproduced": verdicts[claims.REPRODUCED],
        "differing": verdicts[claims.DIFFERS],
        "unchecked": verdicts[claims.UNCHECKED],
        "tolerance": f"{claims.TOLERANCE:.0%}",
    }


def _capacity(results: Results) -> dict[str, object]:
    key = source.WINDOW, RATIOS[0]
    tally = results.capacity[key].tally
    share_a_call = traffic.STEADY_TOKENS / math.prod(RATIOS) / source.WINDOW
    ours, theirs = tally.calls * share_a_call, source.DAYS[key] * source.CALLS_A_DAY * share_a_call
    return {
        "capacity": tables.capacity(results),
        "calls_a_day": source.CALLS_A_DAY,
        "large_window": size(source.WINDOW),
        "our_room": f"{ours:.0%}",
        "their_room": f"{theirs:.0%}",
        "predicted_ratio": f"{(ours / theirs) ** 2:.2f}",
        "measured_ratio": f"{tally.input / source.CAPACITY[key]:.2f}",
    }


def _long_runs(results: Results) -> dict[str, object]:
    run, proxy = results.no_ceiling, results.marathon
    history = run.last.verbatim + run.last.summarised + run.last.stored
    return {
        "endless": run.tally,
        "endless_checks": run.checks,
        "endless_input": size(run.tally.input),
        "endless_hidden": size(run.tally.hidden_input),
        "endless_peak": size(run.tally.peak),
        "endless_mean": size(run.tally.mean),
        "endless_history": size(history),
        "verbatim": size(run.last.verbatim),
        "summarised": f"{size(run.last.summarised)} ({percent(run.last.summarised / history)})",
        "stored": f"{size(run.last.stored)} ({percent(run.last.stored / history)})",
        "marathons": tables.marathons(results),
        "proxy": proxy,
        "proxy_window": marathon.WINDOW,
        "proxy_megabytes": round(proxy.last_body / 1e6),
        "proxy_read_share": percent(proxy.read_share),
    }


def _costs(results: Results) -> dict[str, object]:
    compared, (_, tally, new) = results.comparison, results.active
    fold, compaction = (compared.by_strategy[name] for name in (experiments.FOLD, "Compaction"))
    return {
        "coding": size(new / tally.calls),
        "compared_calls": experiments.COMPARED_CALLS,
        "trigger": size(experiments.TRIGGER),
        "trigger_share": f"{experiments.TRIGGER / experiments.WINDOW:.0%}",
        "unmasked": strategies.UNMASKED_RESULTS,
        "summary_kept": strategies.SUMMARY_KEPT,
        "strategies": tables.outcomes("Strategy", compared.by_strategy),
        "strategy_finding": tables.strategy_finding(results),
        "of_compaction": f"{fold.meter.bill(Prices()) / compaction.meter.bill(Prices()):.0%}",
        "steps": tables.outcomes("Step", {size(step): outcome for step, outcome in compared.by_step.items()}),
        "step_finding": tables.step_finding(results, default_policy().step),
        "losses": tables.losses(results),
        "worst_loss": f"{tables.worst_loss(results):.0%}",
    }
