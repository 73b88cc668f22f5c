"""A seeded coding session: the user's tasks, the model's steps and the tools' output."""

import random
import sysconfig
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from foldproof.sim.agent import Agent
from foldproof.sim.prices import Usage
from foldproof.sim.turns import Call, Reply, Request

NOUNS = ("cache", "parser", "buffer", "header", "socket", "record", "cursor", "schema", "token", "queue", "index")
VERBS = ("load", "flush", "merge", "split", "retry", "encode", "check", "close", "resolve", "render", "scan")


@cache
def real_files(count: int = 60) -> Mapping[str, list[str]]:
    """Large modules of the standard library, which are wherever Python is."""
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    large = [path for path in modules if path.stat().st_size > 20_000][:count]
    return {path.name: path.read_text(encoding="utf-8").splitlines() for path in large}


@cache
def made_up_files(count: int = 40) -> Mapping[str, list[str]]:
    """Files that are the same on every machine."""
    rng = random.Random(0)
    files = {}
    for number in range(count):
        lines = []
        for _ in range(200):
            verb, noun, other = rng.choice(VERBS), rng.choice(NOUNS), rng.choice(NOUNS)
            lines += [
                f"def {verb}_{noun}(state, limit={rng.randrange(9999)}):",
                f'    """Return the {noun} once its {other} is within the limit."""',
                f"    {noun} = state.{rng.choice(VERBS)}({other!r}, limit)",
                f"    return {noun} if {noun}.size < limit else None",
                "",
            ]
        files[f"{rng.choice(NOUNS)}_{number}.py"] = lines
    return files


class Workload:
    """It is also the model that takes its steps: give the provider `StockModel(workload)`, then call `run`.

    The steps depend on the seed alone, so runs with and without a proxy do the same work. `lines` is the mean size
    of a read. No file is changed.
    """

    def __init__(self, seed: int = 0, files: Mapping[str, list[str]] | None = None, lines: int = 200) -> None:
        self.files = files or real_files()
        self._lines = lines
        self._rng = random.Random(seed)
        self._steps = self._tasks()
        self._reply = Reply("Done.")
        self._test_runs = 0

    def __call__(self, request: Request) -> Reply:
        return self._reply

    def advance(self) -> tuple[str, Reply]:
        """The next step: what the user says before it, which is mostly nothing, and the model's reply."""
        prompt, self._reply = next(self._steps)
        return prompt, self._reply

    def run(self, agent: Agent, steps: int = 1) -> None:
        agent.execute = self.execute
        for _ in range(steps):
            agent.step(self.advance()[0])

    def finish_task(self, agent: Agent) -> None:
        """Run on to the end of the current task, where the user may speak."""
        while self._reply.calls:
            self.run(agent)

    def fill(self, agent: Agent, messages: int) -> None:
        """Grow the agent's history to at least this many messages without sending anything."""
        ids = random.Random(self._rng.random())
        request = agent.wire.read({"model": agent.model, agent.wire.history_key: []}, agent.path, {})
        while len(agent.history) < messages or not self._reply.calls:
            prompt, reply = self.advance()
            if prompt:
                agent.add_user(prompt)
            echoed = agent.wire.echo(agent.wire.render(request, Reply(reply.text, reply.calls), Usage(), ids))
            calls = [call for native in echoed for call in agent.wire.message(native).calls]
            agent.history += echoed + (agent.wire.results([(c, self.execute(c)) for c in calls]) if calls else [])

    def execute(self, call: Call) -> str:
        values = call.values
        path, lines = values["path"], self.files[values["path"]]
        if call.name == "read_file":
            start = values["start"]
            return "\n".join(f"{n}\t{line}" for n, line in enumerate(lines[start - 1 :][: values["lines"]], start))
        if call.name == "grep":
            found = [f"{path}:{n}:{line}" for n, line in enumerate(lines, 1) if values["word"] in line]
            return "\n".join(found[:40]) or "No line matches."
        if call.name == "edit_file":
            return f"Replaced line {values['line']} of {path}."
        self._test_runs += 1
        rng = random.Random(f"{path} {self._test_runs}")
        log = [f"test_{rng.choice(VERBS)}_{rng.choice(NOUNS)}_{n} ... ok" for n in range(rng.randint(10, 90))]
        return "\n".join([*log, f"{len(log)} tests of {path} passed. Build id: bld{rng.getrandbits(40):010x}"])

    def _tasks(self) -> Iterator[tuple[str, Reply]]:
        rng, paths = self._rng, sorted(self.files)
        while True:
            path, verb, noun = rng.choice(paths), rng.choice(VERBS), rng.choice(NOUNS)
            prompt = f"In {path}, find out why we {verb} the {noun} twice, and fix it without changing the interface."
            for _ in range(rng.randint(4, 20)):
                calls = [self._call(rng.choice([path, rng.choice(paths)])) for _ in range(rng.choice((1, 1, 1, 2)))]
                thinking = f"The {noun} may be shared; {calls[0].name} should tell." if rng.random() < 0.5 else ""
                text = f"Next I will look at {calls[0].values['path']}." if rng.random() < 0.4 else ""
                yield prompt, Reply(text, tuple(calls), thinking)
                prompt = ""
            yield "", Reply(f"Fixed: {path} no longer has to {verb} the {noun} twice, and its tests pass.")

    def _call(self, path: str) -> Call:
        rng, lines = self._rng, self.files[path]
        name = rng.choices(("read_file", "grep", "edit_file", "run_tests"), (55, 15, 15, 15))[0]
        if name == "read_file":
            count = rng.randint(self._lines // 4 + 1, self._lines * 7 // 4 + 1)
            return Call(name, {"path": path, "start": rng.randint(1, max(len(lines) - count, 1)), "lines": count})
        if name == "grep":
            return Call(name, {"path": path, "word": rng.choice(("def ", "return", "import", *NOUNS))})
        if name == "edit_file":
            line = rng.randrange(len(lines))
            return Call(name, {"path": path, "line": line + 1, "text": lines[line] + "  # once only"})
        return Call(name, {"path": path})
