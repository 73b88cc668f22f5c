"""The tables, and the sentences that state a finding."""

from collections.abc import Mapping
from typing import TypeVar

from foldproof.sim import Prices
from paper import marathon, source
from paper.claims import Row
from paper.experiments import FOLD
from paper.results import Results
from paper.strategies import Outcome
from paper.text import percent, series, size, table

READ_PRICES = (0.1, 0.05, 0.025)
LENGTHS = (25, 100, 1_000, 4_000, marathon.CALLS)
Key = TypeVar("Key")


def claims(rows: list[Row]) -> str:
    lines = [(*row[:3], f"**{row.verdict}**" + (f". {row.reason}" if row.reason else "")) for row in rows]
    return table(("Claim", "Source", "Here", "Verdict"), lines, numeric=False)


def capacity(results: Results) -> str:
    header = ("Window, tier 1", "Calls", "Peak context", "Input of calls", "With summary rounds", "Source")
    lines = []
    for key, theirs in source.CAPACITY.items():
        tally = results.capacity[key].tally
        sizes = (tally.peak, tally.input, tally.input + tally.hidden_input, theirs)
        lines.append((f"{size(key[0])}, 1/{key[1]}", f"{tally.calls:,}", *map(size, sizes)))
    return table(header, lines)


def marathons(results: Results) -> str:
    header = ("Run", "Folds", "Valve", "Peak", "Mean", "Overflows", "Breaks outside a fold")
    run = results.marathon
    lines = [("Real proxy", run.folds, "–", size(run.peak), size(run.mean), run.refused, run.stray_breaks)]
    for name, t in (("Kernel", results.sawtooth.tally), ("Kernel, nudges ignored", results.refusing.tally)):
        lines.append((name, t.folds, str(t.valves), size(t.peak), size(t.mean), t.overflows, t.stray_breaks))
    return table(header, lines)


def outcomes(title: str, named: Mapping[str, Outcome]) -> str:
    header = (title, *(f"Bill, read at {read}" for read in READ_PRICES), "Peak context", "Edits", "Recoverable")
    lines = [
        (name, *(f"{bill(o, read):,.0f}" for read in READ_PRICES), size(o.peak), o.edits, percent(o.recoverable))
        for name, o in named.items()
    ]
    return table(header, lines)


def bill(outcome: Outcome, read: float, calls: int = 0) -> float:
    return outcome.meter.bill(Prices(read=read), calls)


def cheapest(named: Mapping[Key, Outcome], read: float, calls: int = 0) -> Key:
    return min(named, key=lambda name: bill(named[name], read, calls))


def _against(ours: float, theirs: float) -> str:
    change = round((ours / theirs - 1) * 100)
    return f"{abs(change)}% {'more' if change > 0 else 'less'}" if change else "the same"


def strategy_finding(results: Results) -> str:
    named = results.comparison.by_strategy
    others = {name: outcome for name, outcome in named.items() if name != FOLD}
    parts = []
    for read in READ_PRICES:
        rival = cheapest(others, read)
        parts.append(f"{_against(bill(named[FOLD], read), bill(others[rival], read))} at {read} ({rival.lower()})")
    return f"Against the cheapest other strategy, the fold costs {series(parts)}."


def step_finding(results: Results, default: int) -> str:
    by_step, fold = results.comparison.by_step, results.comparison.by_strategy[FOLD]
    parts = []
    for read in READ_PRICES:
        best = cheapest(by_step, read)
        change = _against(bill(by_step[best], read), bill(fold, read))
        parts.append(f"{size(best)} at {read} ({change}, {by_step[best].edits} folds)")
    return f"The default step is {size(default)}, with {fold.edits} folds. The cheapest step is {series(parts)}."


def losses(results: Results) -> str:
    """The fold's bill beside each compaction's, by length and price, in bold where it is the dearer."""
    named = results.long_comparison
    lines = []
    for name in (name for name in named if name != FOLD):
        for read in READ_PRICES:
            changes = [round((bill(named[FOLD], read, n) / bill(named[name], read, n) - 1) * 100) for n in LENGTHS]
            cells = [f"**{change:+}%**" if change > 0 else f"{change}%" for change in changes]
            lines.append((name, read, *cells, percent(named[name].recoverable)))
    return table(("The fold against", "Read price", *(f"{n:,} calls" for n in LENGTHS), "It can recover"), lines)


def worst_loss(results: Results) -> float:
    named = results.long_comparison
    cases = [(read, calls) for read in READ_PRICES for calls in LENGTHS]
    return max(bill(named[FOLD], *case) / bill(rival, *case) for rival in named.values() for case in cases) - 1
