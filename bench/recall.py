"""Is the evidence in view when the user asks about a folded fact? `python -m bench.recall [--set tuning] [--speed]`.

The model is scripted and never searches, and its summaries hold no facts. This measures evidence, not answers.
"""

import argparse
import random
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench import recall_speed
from foldproof.http.server import Proxy
from foldproof.settings import Settings
from foldproof.sim import Agent, Call, Provider, Reply, Request, StockModel, Workload

SETS = Path(__file__).with_name("recall_sets")
WINDOW = 200_000
SHARING, PARAPHRASE, UNRELATED = "Shares a content word", "Pure paraphrase", "Unrelated"
# Kept apart from the search's own word lists and stemmer, so that tuning them cannot move a question between rows.
FUNCTION_WORDS = re.compile(
    r"a|an|and|any|are|a[st]|be|but|by|can|did|do|does|for|from|ha[ds]|have|how|i|i[fnst]|its|me|my|no|not|now|o[fnr]"
    r"|our|out|s|so|t|that|the|their|there|this|to|up|us|was|we|were|what|when|where|which|who|why|with|you"
)


def content_words(text: str) -> set[str]:
    """Words less a plural s; for Chinese and Japanese, pairs of Han characters."""
    words = {
        word.removesuffix("s") for word in re.findall("[a-z0-9]+", text.lower()) if not FUNCTION_WORDS.fullmatch(word)
    }
    return words | set(re.findall("(?=([\u4e00-\u9fff]{2}))", text))


class Run:
    """A coding session in which facts come up along the way. It is also the model."""

    def __init__(self, seed: int) -> None:
        self.rng, self.work, self.reply = random.Random(seed), Workload(seed), Reply("Done.")
        # Real English from the files' comments and docstrings, so that facts are not the only prose that is spoken.
        lines = (line.strip(' #"') for lines in self.work.files.values() for line in lines)
        self.prose = [line for line in lines if re.fullmatch(r"[A-Za-z][A-Za-z ,.']{50,}", line)]

    def __call__(self, request: Request) -> Reply:
        return self.reply

    def chatter(self, most: int) -> str:
        at = self.rng.randrange(len(self.prose))
        return " ".join(self.prose[at : at + self.rng.randint(0, most)])

    def task(self, agent: Agent) -> None:
        agent.execute = self.work.execute
        while True:
            prompt, reply = self.work.advance()
            self.reply = Reply(f"{reply.text} {self.chatter(3)}".strip(), reply.calls)
            if not agent.step(prompt).calls:
                return

    def plant(self, agent: Agent, by: str, text: str) -> None:
        if by == "tool":
            log = self.work.execute(Call("run_tests", {"path": min(self.work.files)})).splitlines()
            log.insert(self.rng.randrange(len(log)), text)
            agent.execute = lambda call: "\n".join(log)
            self.reply = Reply(calls=(Call("run_tests", {"path": "."}),))
            agent.step("Run the checks.")
        said = f"{self.chatter(3)}. {text} {self.chatter(3)}".lstrip(". ")
        self.reply = Reply(said if by == "assistant" else "Noted.")
        agent.step({"user": said, "assistant": "Give me an update.", "tool": ""}[by])


@contextmanager
def planted(facts: list[dict[str, Any]], seed: int, wire: str) -> Iterator[tuple[Agent, Provider]]:
    """A conversation in which every fact and look-alike has been stated and then folded out of view."""
    run = Run(seed)
    statements = [(fact["by"], fact["text"].format(*fill)) for fact in facts for fill in fact["fills"]]
    run.rng.shuffle(statements)
    with (
        TemporaryDirectory() as folder,
        Provider(StockModel(run), window=WINDOW, keep=2) as provider,
        Proxy(Settings(port=0, data_dir=Path(folder), window=WINDOW)) as proxy,
    ):
        agent = Agent(wire, f"{proxy.url}/bili/{provider.url}")
        for by, text in statements:
            run.task(agent)
            run.plant(agent, by, text)
        while any(text in provider.last.request.text for _, text in statements):
            run.task(agent)
        run.reply = Reply("Done.")
        yield agent, provider
        if provider.refusals:
            raise SystemExit(f"the provider refused a request: {provider.refusals[0]}")


def seen_after(agent: Agent, provider: Provider, message: str) -> Request:
    """The first request that the model gets if the user now says this. The conversation is then rewound."""
    length, served = len(agent.history), len(provider.served)
    agent.step(message)
    agent.rewind(length)
    return provider.served[served].request


def outcomes(name: str, seed: int, wire: str) -> Iterator[tuple[str, str, bool]]:
    chosen = tomllib.loads((SETS / f"{name}.toml").read_text(encoding="utf-8"))
    with planted(chosen["facts"], seed, wire) as (agent, provider):
        print(f"seed {seed}: {len(agent.history):,} messages, {len(agent.body()) / 1e6:.1f} MB", flush=True)
        for fact in chosen["facts"]:
            fill = fact["fills"][0]
            for question in fact["questions"]:
                shares = content_words(question) & content_words(fact["text"].format(*fill))
                yield (
                    SHARING if shares else PARAPHRASE,
                    question,
                    fill[-1] in seen_after(agent, provider, question).text,
                )
        for message in chosen["unrelated"]:
            last = seen_after(agent, provider, message).messages[-3:]
            yield UNRELATED, message, any(call.name == "search_context" for said in last[1:] for call in said.calls)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.recall", description=__doc__)
    parser.add_argument("--set", choices=("held_out", "tuning"), default="held_out")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--wire", choices=("anthropic", "chat", "responses", "gemini"), default="anthropic")
    parser.add_argument("--speed", type=int, nargs="?", const=30_000, metavar="MESSAGES", help="time searches instead")
    args = parser.parse_args()
    if args.speed:
        recall_speed.report(args.speed)
        return
    rows: dict[str, list[bool]] = defaultdict(list)
    for seed in args.seeds:
        for row, _, outcome in outcomes(args.set, seed, args.wire):
            rows[row].append(outcome)
    print("| Message | Counted | Count | Share |\n|---|---|---|---|")
    for row in (SHARING, PARAPHRASE, UNRELATED):
        counted, found = "got a hint" if row == UNRELATED else "evidence in view", rows[row]
        print(f"| {row} | {counted} | {sum(found)} of {len(found)} | {sum(found) / len(found):.1%} |")


if __name__ == "__main__":
    main()
