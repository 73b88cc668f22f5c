"""One row for each claim of the source. A verdict is computed from the two figures."""

from collections.abc import Iterator
from typing import NamedTuple

from paper import experiments, marathon, source
from paper.conversation import RATIOS
from paper.results import Results
from paper.text import percent, size
from paper.traffic import STEADY_TOKENS

TOLERANCE = 0.1
REPRODUCED, DIFFERS, UNCHECKED = "reproduced", "differs", "cannot be checked here"


class Row(NamedTuple):
    claim: str
    theirs: str
    ours: str
    verdict: str
    reason: str = ""


def agree(*pairs: tuple[float, float]) -> bool:
    """Each of our figures is within the tolerance of theirs."""
    return all(abs(ours - theirs) <= TOLERANCE * theirs for ours, theirs in pairs)


def judged(claim: str, theirs: str, ours: str, holds: bool, otherwise: str) -> Row:
    return Row(claim, theirs, ours, REPRODUCED) if holds else Row(claim, theirs, ours, DIFFERS, otherwise)


def rows(results: Results) -> list[Row]:
    groups = (_retention, _capacity, _marathon, _standing, _cache, _long_input, _prefix)
    quality = Row("Answer quality", source.QUALITY, "not run", UNCHECKED, "It needs a frontier model.")
    return [*(row for group in groups for row in group(results)), quality]


def _retention(results: Results) -> Iterator[Row]:
    for rounds, theirs in source.RETAINED.items():
        ours = [kept**rounds for kept in source.KEPT_EACH_ROUND]
        # Their figures are rounded to whole percent, or to tenths of one.
        rounded = [round(share, 2 if theirs[0] >= 0.01 else 3) for share in ours]
        yield judged(
            f"Retention after {rounds} rounds of compaction",
            " to ".join(f"{share * 100:g}%" for share in theirs),
            " to ".join(map(percent, ours)),
            agree(*zip(rounded, theirs, strict=True)),
            f"Arithmetic: {source.KEPT_EACH_ROUND[0]} to the power {rounds} is {percent(ours[0])}.",
        )
    levels = sorted(set(results.retention), reverse=True)
    yield judged(
        "Retention under the fold",
        f"constant at about 1/{source.RETENTION_RATIO}",
        ", ".join(f"1/{round(1 / level)} from fold {results.retention.index(level) + 1}" for level in levels),
        len(levels) == 1,
        "It is constant only within a tier. Each higher tier summarises the summaries.",
    )


def _capacity(results: Results) -> Iterator[Row]:
    plain = experiments.unfolded(source.WINDOW)
    yield judged(
        f"No folding, {size(source.WINDOW)} window, {size(STEADY_TOKENS)} a call",
        f"{source.UNFOLDED_CALLS} calls, {size(source.UNFOLDED_INPUT)}",
        f"{plain.calls} calls, {size(plain.input)}",
        agree((plain.calls, source.UNFOLDED_CALLS), (plain.input, source.UNFOLDED_INPUT)),
        "Arithmetic.",
    )
    for key, theirs in source.CAPACITY.items():
        tally, day = results.capacity[key].tally, source.DAYS.get(key)
        days = tally.calls / source.CALLS_A_DAY
        yield judged(
            f"Capacity, {size(key[0])} window, tier 1 at 1/{key[1]}",
            size(theirs) + (f" by day {day}" if day else ""),
            f"{size(tally.input)} by day {days:.0f}",
            agree((tally.input, theirs), (days, day or days)),
            f"Ours is {abs(tally.input / theirs - 1):.0%} {'lower' if tally.input < theirs else 'higher'}: "
            "see [Capacity](#capacity).",
        )
    times = results.capacity[source.WINDOW, RATIOS[0]].tally.input / plain.input
    yield judged(
        "Capacity against no folding",
        f"about {source.TIMES_UNFOLDED} times",
        f"{times:.0f} times",
        agree((times, source.TIMES_UNFOLDED)),
        "It follows from the capacity.",
    )


def _marathon(results: Results) -> Iterator[Row]:
    run = results.marathon
    yield judged(
        f"A marathon on a {marathon.WINDOW:,}-token model",
        f"{marathon.CALLS:,} calls, a bounded sawtooth, no overflow",
        f"{run.calls:,} calls through the proxy, peak {size(run.peak)}, {run.refused} overflows",
        run.calls == marathon.CALLS and run.refused == 0,
        "The provider refused a request.",
    )


def _standing(results: Results) -> Iterator[Row]:
    history, summaries = results.standing
    theirs = source.STANDING_HISTORY / source.STANDING_SUMMARIES
    yield judged(
        "Standing compression",
        f"about {round(theirs, -1):.0f} times: {size(source.STANDING_HISTORY)} under {size(source.STANDING_SUMMARIES)}",
        f"{history / summaries:.0f} times: {size(history)} under {size(summaries)}",
        agree((history / summaries, theirs)),
        f"It follows from the assumed ratios and the mix of tiers: {RATIOS[0]} times at tier 1, "
        f"{RATIOS[0] * RATIOS[1]} at tier 2.",
    )


def _cache(results: Results) -> Iterator[Row]:
    meter, tally, new = results.active
    usage = meter.totals[-1]
    yield judged(
        "Cache read share, idle under 2 minutes",
        percent(source.ACTIVE_READ_SHARE),
        percent(usage.read_share),
        agree((1 - usage.read_share, 1 - source.ACTIVE_READ_SHARE)),
        f"Judged by the share missed. That depends on the load, here {size(new / tally.calls)} new tokens a call, "
        "and our cache never evicts.",
    )
    telemetry = "Production telemetry."
    yield Row("Cache read share, idle longer", source.IDLE_READ_SHARES, "not modelled", UNCHECKED, telemetry)
    ours = f"{new / usage.missed:.0%} with no idle time"
    reason = f"{telemetry} Theirs depends on how long its users were idle."
    yield Row("New text as a share of misses", f"{source.NEW_SHARE_OF_MISSES:.0%}", ours, UNCHECKED, reason)


def _long_input(results: Results) -> Iterator[Row]:
    tally, whole = results.long_input.tally, results.one_result
    yield judged(
        f"An input of {size(source.LONG_INPUT)} tokens fits",
        "no overflow",
        f"{tally.overflows} overflows in pieces of {size(STEADY_TOKENS)}; {whole.overflows} as one clipped result",
        tally.overflows + whole.overflows == 0,
        "A request passed the window.",
    )
    yield judged(
        "Its mean context",
        f"about {size(source.LONG_INPUT_MEAN)}",
        size(tally.mean),
        agree((tally.mean, source.LONG_INPUT_MEAN)),
        "The mean is half a step above the head, the summaries and the protected tail, which grows with the pieces.",
    )


def _prefix(results: Results) -> Iterator[Row]:
    tally = results.sawtooth.tally
    yield judged(
        "The prefix",
        '"Compression never invalidates the prefix"',
        f"a fold keeps {size(tally.kept / tally.folds)} and sends {size(tally.resent / tally.folds)} again, on average",
        tally.resent == 0,
        "What precedes the range is kept, and that is proved. What follows it is billed again.",
    )
