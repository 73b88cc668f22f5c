"""`foldproof demo`: a scripted conversation through the real proxy, beside the same one without it."""

import argparse
import io
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from foldproof.errors import Refusal
from foldproof.http.server import Proxy
from foldproof.settings import Settings
from foldproof.sim import Agent, Call, Prices, Provider, Reply, Request, StockModel, Usage, Workload, call

TURNS = 300
WINDOW = 200_000
ROWS = 10
EIGHTHS = " ▁▂▃▄▅▆▇█"
BOLD, DIM, GREEN, RED = "1", "2", "32", "31"
QUESTION = "Which port did the staging database use in that first test run?"
QUERY = "staging database port"

OPENING = f"""\
An agent takes {TURNS} turns over real files, first through the real proxy and
then without it. The model is scripted: its summaries are filler, so this shows
sizes and costs, not the quality of answers. No key and no network are used.
"""


@dataclass(frozen=True)
class Run:
    contexts: list[int]  # at each turn
    folds: list[int]  # the turns that had one
    usage: Usage  # of all requests, those that wrote summaries included
    stray_breaks: int


def main(argv: list[str]) -> int:
    argparse.ArgumentParser(prog="foldproof demo", description=OPENING).parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    print(OPENING)
    detail = f"warning: the staging database is on port {50_000 + secrets.randbelow(10_000)}"
    work = Workload()
    with (
        tempfile.TemporaryDirectory(prefix="foldproof-demo-") as folder,
        Provider(StockModel(work), window=WINDOW, keep=2) as provider,
        Proxy(Settings(port=0, data_dir=Path(folder), window=WINDOW)) as proxy,
        Agent("anthropic", f"{proxy.url}/bili/{provider.url}") as agent,
    ):
        folded = _play("with foldproof", work, provider, agent, detail)
        answer = _recover(provider, agent, detail)
    work = Workload()
    with Provider(work, window=sys.maxsize, keep=1) as provider, Agent("anthropic", provider.url) as agent:
        unfolded = _play("unfolded", work, provider, agent, detail)
    print("", *_chart(folded, unfolded), "", *_table(folded, unfolded), "", sep="\n")
    print(_paint("A detail from turn 1, long since folded out of the model's context", BOLD))
    print(f'  user   {QUESTION}\n  model  search_context("{QUERY}"), answered inside the proxy\n  model  {answer}')
    print(
        f"\nTo use it with your own agent: {_paint('foldproof run claude', BOLD)}, or {_paint('foldproof serve', BOLD)}"
    )
    return 0


def _play(label: str, work: Workload, provider: Provider, agent: Agent, detail: str) -> Run:
    provider.script(Reply(calls=(Call("run_tests", {"path": "."}),)))
    agent.execute = lambda _: f"{detail}\nAll tests passed."
    agent.step("Run the tests, and then we will go through the bugs one by one.")
    contexts, folds = [provider.last.usage.prompt], []
    for turn in range(2, TURNS + 1):
        work.run(agent)
        contexts.append(provider.last.usage.prompt)
        if provider.last.after_fold:
            folds.append(turn)
        if turn == TURNS or sys.stdout.isatty():
            bar = _paint("━" * (turn * 30 // TURNS), GREEN) + " " * (30 - turn * 30 // TURNS)
            start = "\r" if sys.stdout.isatty() else ""
            print(f"{start}  {label:<15}{bar} turn {turn:>3}, context {contexts[-1] // 1000:>3}K", end="", flush=True)
    print()
    return Run(contexts, folds, provider.usage, len(provider.stray_breaks))


def _recover(provider: Provider, agent: Agent, detail: str) -> str:
    """The scripted model is not told the detail: it can only quote what the search returns."""

    def quote(request: Request) -> Reply:
        found = [line.strip("> ") for line in request.newest.splitlines() if "database is on port" in line]
        return Reply(f'The log said "{found[0]}".' if found else "I could not find it.")

    was_folded = detail not in provider.last.request.text
    provider.script(call("search_context", query=QUERY), quote)
    answer = agent.step(QUESTION).text
    if not was_folded or detail not in answer:
        raise Refusal(f"the demo's detail was {'not found again' if was_folded else 'never folded'}; this is a bug")
    return answer


def _chart(folded: Run, unfolded: Run) -> Iterator[str]:
    columns = max(min(shutil.get_terminal_size().columns - 10, 100), 30)
    turns = [column * TURNS // columns for column in range(columns)]
    legend = f"{_paint('█', GREEN)} with foldproof   {_paint('•', RED)} unfolded"
    yield f"{_paint('Context size in tokens', BOLD)}   {legend}"
    for row in reversed(range(ROWS)):
        cells = (_cell(row, folded.contexts[turn], unfolded.contexts[turn]) for turn in turns)
        label = f"{WINDOW * (row + 1) // ROWS // 1000}K" if row % 2 else ""
        yield _paint(f"{label:>6} │", DIM) + "".join(cells).rstrip()
    marks = {(turn - 1) * columns // TURNS for turn in folded.folds}
    yield _paint("       └" + "".join("▲" if column in marks else "─" for column in range(columns)), DIM)
    yield _paint(f"        turn 1{'▲ a fold':^{columns - 14}}turn {TURNS}", DIM)


def _cell(row: int, folded: int, unfolded: int) -> str:
    if filled := min(max(folded * ROWS * 8 // WINDOW - row * 8, 0), 8):
        return _paint(EIGHTHS[filled], GREEN)
    return _paint("•", RED) if unfolded * ROWS // WINDOW == row else " "


def _table(folded: Run, unfolded: Run) -> Iterator[str]:
    prices = Prices()
    names = ["Peak context", "Mean context", f"Passes the {WINDOW // 1000}K window", "Folds"]
    names += ["Cache breaks outside a fold", "Cache read share", "Bill, in fresh input tokens"]
    yield _paint(f"{'':<30}{'with foldproof':>16}{'unfolded':>16}", BOLD)
    for name, ours, theirs in zip(names, _column(folded), _column(unfolded), strict=True):
        yield f"  {name:<28}{ours:>16}{theirs:>16}"
    ratio = prices.bill(unfolded.usage) / prices.bill(folded.usage)
    yield f"\n  Unfolded costs {_paint(f'{ratio:.1f} times', BOLD)} as much, even granted a window without end."
    yield _paint(
        f"  A cache read is priced at {prices.read}, a write at {prices.write}, output at {prices.output:g}.", DIM
    )


def _column(run: Run) -> list[str]:
    overflow = next((f"at turn {turn}" for turn, size in enumerate(run.contexts, 1) if size > WINDOW), "never")
    return [
        f"{max(run.contexts):,}",
        f"{sum(run.contexts) // len(run.contexts):,}",
        overflow,
        str(len(run.folds)),
        str(run.stray_breaks),
        f"{run.usage.read_share:.1%}",
        f"{Prices().bill(run.usage):,.0f}",
    ]


def _paint(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else text
