"""The situations that are timed. Each gives rows of the report."""

import json
import subprocess
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import NamedTuple

from bench.stage import FOLDPROOF, Conversation, Served, conversation, hop, seconds
from foldproof.sim import call, listed_ranges

SAMPLES = 25
FOLDS = 3
AT_ONCE = 8
MASKED_BACK = 40


class Row(NamedTuple):
    scene: str
    seconds: float
    hop: float
    megabytes: float


def row(scene: str, spent: float, talk: Conversation) -> Row:
    body = talk.agent.body()
    return Row(scene, spent, hop(body), len(body) / 1e6)


def ordinary(talk: Conversation) -> Iterator[Row]:
    steps = [talk.step() for _ in range(SAMPLES)]
    plain = [step for step in steps if step[2] == 1]
    yield row("request", median(whole for _, whole, _ in plain), talk)
    yield row("first token", median(first for first, _, _ in plain), talk)


def folding(talk: Conversation) -> Iterator[Row]:
    """A turn in which the model folds, so the provider is called twice."""
    turns: list[float] = []
    for _ in range(FOLDS * 100):
        _, whole, rounds = talk.step()
        turns += [whole] * (rounds > 1)
        if len(turns) == FOLDS:
            yield row("fold turn", median(turns), talk)
            return


def rewriting(talk: Conversation) -> Iterator[Row]:
    """Before each request the client changes an older message, as some do to mask tool output."""
    spent, history = [], talk.agent.history
    for _ in range(SAMPLES):
        at = max(i for i in range(len(history) - MASKED_BACK) if "\\t" in json.dumps(history[i]))
        history[at] = json.loads(json.dumps(history[at]).replace("\\\\", "").replace("\\t", " "))
        spent.append(talk.step()[1])
    yield row("client rewrites", median(spent), talk)


def restarted(talk: Conversation, served: Served) -> Iterator[Row]:
    served.restart()
    yield row("first after restart", talk.step()[1], talk)


def _one_of_many(base_url: str, seed: int, messages: int) -> Row:
    with conversation(base_url, "anthropic", seed) as talk:
        talk.grow(messages)
        return row(f"{AT_ONCE} at once", median(talk.step()[1] for _ in range(4 * SAMPLES)), talk)


def together(base_url: str, seed: int, messages: int) -> Iterator[Row]:
    """Agents that never pause, each with its provider in a process of its own, so this includes waiting for a core."""
    with ProcessPoolExecutor(AT_ONCE) as pool:
        rows = list(pool.map(_one_of_many, [base_url] * AT_ONCE, range(seed, seed + AT_ONCE), [messages] * AT_ONCE))
    yield Row(rows[0].scene, *(median(values) for values in list(zip(*rows, strict=True))[1:]))


def tools(talk: Conversation) -> Iterator[Row]:
    """A turn with one call to each tool. `compress` is the fold turn."""
    provider = talk.provider

    def timed(name: str, **arguments: object) -> float:
        provider.script(call(name, **arguments), talk.work)
        return talk.step()[1]

    reads: dict[str, dict[str, object]] = {
        "search_context": {"query": "close the socket when the header is invalid"},
        "decompress": {"blockId": "b1", "full": True},
        "acp_status": {},
        "context_large_blocks": {},
        "context_exports": {"action": "list"},
    }
    for name, arguments in reads.items():
        yield row(name, median(timed(name, **arguments) for _ in range(5)), talk)
    for name, extra in (("context_export", {}), ("context_delete", {"reason": "not needed", "confirm": True})):
        while not (ranges := [r for r in listed_ranges(provider.last.request.newest) if r.start.startswith("m")]):
            timed("acp_status")
        yield row(name, timed(name, startSeq=ranges[-1].start, endSeq=ranges[-1].end, **extra), talk)


def commands(talk: Conversation, served: Served) -> Iterator[Row]:
    """Whole commands, the interpreter's start included. The last deletes the conversation."""

    def run(command: str) -> bytes:
        return subprocess.run(
            [*FOLDPROOF, *command.split(), "--data-dir", served.folder], check=True, capture_output=True
        ).stdout

    id = json.loads(run("sessions --json"))["conversations"][0]["id"]
    for command in ("sessions", "export {}", "export {} --folded", "sessions rm {}"):
        yield row(command.replace(" {}", ""), seconds(lambda: run(command.format(id))), talk)
