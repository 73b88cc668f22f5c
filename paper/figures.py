"""The figures, as SVG with no date and no random ids."""

import io
from collections.abc import Callable, Sequence

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from foldproof.sim import Prices
from paper import experiments, marathon, source
from paper.conversation import RATIOS
from paper.experiments import Sample
from paper.results import Results
from paper.tables import READ_PRICES
from paper.text import size

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#777777"
STYLE = {
    "svg.hashsalt": "foldproof",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
}


def draw(results: Results, kind: str = "svg") -> dict[str, bytes]:
    plots: dict[str, Callable[[Results, Axes, Axes], None]] = {
        "sawtooth": _sawtooth,
        "capacity": _capacity,
        "no-ceiling": _no_ceiling,
        "strategies": _strategies,
        "sweeps": _sweeps,
    }
    files = {}
    with matplotlib.style.context(["default", STYLE]):
        for name, plot in plots.items():
            figure, data = Figure(figsize=(9, 3.2), layout="constrained"), io.BytesIO()
            plot(results, figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2))
            figure.savefig(data, format=kind, metadata={"Date": None})
            files[f"figures/{name}.{kind}"] = data.getvalue()
    return files


def _label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set_title(title, loc="left", fontsize=10)
    axes.set(xlabel=x, ylabel=y)
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_label_text():
            axis.set_major_formatter(lambda value, _: size(value))


def _window(axes: Axes, window: int) -> None:
    axes.axhline(window, color=GREY, linestyle=":", label="window")
    axes.set_ylim(0, window * 1.25)


def _band(axes: Axes, xs: Sequence[float], samples: list[Sample], colour: str, label: str = "") -> None:
    lows, highs = [sample.low for sample in samples], [sample.high for sample in samples]
    axes.fill_between(xs, lows, highs, color=colour, alpha=0.7, linewidth=0, label=label)


def _sawtooth(results: Results, close: Axes, whole: Axes) -> None:
    styles = ((BLUE, "model folds"), (ORANGE, "valve alone"))
    for start, run, (colour, label) in zip(
        results.close_ups, (results.sawtooth, results.refusing), styles, strict=True
    ):
        close.plot([sample.high for sample in start.samples], color=colour, label=label)
        _band(whole, [sample.calls for sample in run.samples], run.samples, colour)
    for axes, title in ((close, "The start"), (whole, "The whole run, from trough to peak")):
        _window(axes, marathon.WINDOW)
        _label(axes, title, "call", "context, tokens")
    close.legend(ncols=3, loc="upper left")


def _capacity(results: Results, growth: Axes, ratios: Axes) -> None:
    for (window, ratio), run in results.capacity.items():
        if ratio == RATIOS[0]:
            days = [sample.calls / source.CALLS_A_DAY for sample in run.samples]
            _band(
                growth,
                days[:-1],
                run.samples[:-1],
                BLUE if window == source.WINDOW else ORANGE,
                f"{size(window)} window",
            )
    growth.set_ylim(0, source.WINDOW)
    _label(growth, "Summaries fill the window", "day", "context, tokens")
    keys = sorted(key for key in source.CAPACITY if key[0] == source.WINDOW)
    xs = [ratio for _, ratio in keys]
    ratios.plot(xs, [source.CAPACITY[key] for key in keys], "s--", color=GREY, label="source")
    ratios.plot(xs, [results.capacity[key].tally.input for key in keys], "o-", color=BLUE, label="this kernel")
    ratios.set(xticks=xs, ylim=(0, None))
    _label(ratios, f"Capacity of a {size(source.WINDOW)} window", "tier-1 ratio", "cumulative input, tokens")
    growth.legend(loc="upper left")
    ratios.legend()


def _no_ceiling(results: Results, context: Axes, history: Axes) -> None:
    samples = results.no_ceiling.samples
    inputs = [sample.input for sample in samples]
    _band(context, inputs, samples, BLUE)
    _window(context, experiments.WINDOW)
    _label(context, "The context stays in the window", "cumulative input, tokens", "context, tokens")
    history.plot(inputs, [sample.stored for sample in samples], color=GREY, label="only retrievable")
    history.plot(inputs, [sample.summarised for sample in samples], color=BLUE, label="under a resident summary")
    _label(history, "Where the history is", "cumulative input, tokens", "history, tokens")
    context.legend(loc="upper left")
    history.legend()


def _strategies(results: Results, bills: Axes, shares: Axes) -> None:
    outcomes = results.comparison.by_strategy
    colours = [BLUE if name == experiments.FOLD else GREY for name in outcomes]
    costs = [outcome.meter.bill(Prices()) for outcome in outcomes.values()]
    bills.bar_label(bills.barh(list(outcomes), costs, color=colours), [size(cost) for cost in costs], padding=3)
    _label(bills, "Bill for each call", "fresh input tokens", "")
    recoverable = [outcome.recoverable * 100 for outcome in outcomes.values()]
    shares.bar_label(shares.barh(list(outcomes), recoverable, color=colours), fmt="%.0f%%", padding=3)
    _label(shares, "History that can still be read word for word", "percent", "")
    shares.set_yticks([])
    for axes in (bills, shares):
        axes.invert_yaxis()
        axes.margins(x=0.12)


def _sweeps(results: Results, steps: Axes, lengths: Axes) -> None:
    by_step = results.comparison.by_step
    for read, colour in zip(READ_PRICES, (BLUE, GREEN, ORANGE), strict=True):
        costs = [outcome.meter.bill(Prices(read=read)) for outcome in by_step.values()]
        steps.plot(list(by_step), costs, "o-", color=colour, label=f"read at {read}")
    steps.set(xticks=list(by_step), ylim=(0, None))
    _label(steps, "The fold, by its step", "step, tokens", "bill for each call")
    for (name, outcome), colour in zip(results.long_comparison.items(), (BLUE, GREY, GREEN, ORANGE), strict=True):
        calls = range(100, len(outcome.meter.totals), 100)
        lengths.plot(calls, [outcome.meter.bill(Prices(), count) for count in calls], color=colour, label=name)
    lengths.set_ylim(0, None)
    _label(lengths, "By the length of the conversation", "calls so far", "mean bill for each call")
    steps.legend(loc="lower right")
    lengths.legend(ncols=2, loc="lower right")
