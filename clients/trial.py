"""One CLI, given a task and then resumed with another. The proxy stops in between, as it does for a user."""

import os
import random
import signal
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from clients.sandbox import BIN
from clients.setups import Setup
from foldproof.sim import Call, Provider, Reply, Request, StockModel
from foldproof.sim.provider import Record

FOLDPROOF = Path(sys.executable).with_name("foldproof")
SMALL_FOLDS = {"FOLDPROOF_STEP": "8000", "FOLDPROOF_FLOOR": "0", "FOLDPROOF_TAIL_TOKENS": "1000"}
TASKS = ("Read the first half of the notes, code word heron.", "Now read the other half, code word otter.")
RULE = "Spell colour with a u."
FINISHED = "That half is read."
QUERY = "quetzal"
READS = 12  # for each task
PATIENCE = 300


def note_name(number: int) -> str:
    return f"note-{number:02}.txt"


def note_mark(number: int) -> str:
    return f"The {QUERY} of note {number:02}."


@dataclass
class Reader:
    """The model: it reads one note a step, and once in each task searches its context in the same turn."""

    setup: Setup
    read: int = 0
    until: int = 0

    def __call__(self, request: Request) -> Reply:
        if not works(self.setup, request):
            return Reply("Notes")
        if self.read == self.until:
            return Reply(FINISHED, thinking="All done.")
        self.read += 1
        calls = [self.setup.shell(f"cat {note_name(self.read)}")]
        if self.read == self.until - 1 and (search := request.tool("search_context")):
            calls.insert(0, Call(search.name, {"query": QUERY, "limit": 1}))
        if self.read % READS == 2 and self.setup.detour:
            calls.append(self.setup.detour)
        return Reply(f"On to note {self.read}." * (self.read % 2), tuple(calls), f"Note {self.read} is next.")


def works(setup: Setup, request: Request) -> bool:
    """Whether a request is the agent's own, and not one for a title or the like."""
    names = {tool.name for tool in request.tools}
    return setup.shell("").name in names and any(TASKS[0] in message.text for message in request.messages[:6])


@dataclass
class Trial:
    setup: Setup
    folder: Path
    statuses: list[int] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    tasks: list[list[Record]] = field(default_factory=list)  # the agent's own requests, as the provider got them
    refusals: list[str] = field(default_factory=list)

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def data(self) -> Path:
        return self.folder / "data"

    @property
    def project(self) -> Path:
        return self.folder / "project"

    def run(self) -> None:
        reader = Reader(self.setup)
        with Provider(StockModel(reader), window=1_000_000) as provider:
            self._lay_out(provider.url)
            for task in TASKS:
                reader.until, seen = reader.read + READS, len(provider.served)
                self._launch(task, provider.url)
                self.tasks.append([r for r in provider.served[seen:] if works(self.setup, r.request)])
            self.refusals = provider.refusals
            for number, record in enumerate(provider.requests):
                (self.folder / f"request-{number:03}.json").write_bytes(record.raw)

    def _lay_out(self, provider: str) -> None:
        self.project.mkdir(parents=True)
        (self.project / self.setup.rules).write_text(RULE + "\n")
        rng = random.Random(0)
        words = ["river", "stone", "lantern", "meadow", "copper", "harbour", "thistle", "winter", "ladder", "orchard"]
        for number in range(1, READS * len(TASKS) + 1):
            lines = [note_mark(number), *(" ".join(rng.choices(words, k=14)) for _ in range(70))]
            (self.project / note_name(number)).write_text("\n".join(lines))
        for name, text in self.setup.files.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(_filled(text, provider))

    def _launch(self, task: str, provider: str) -> None:
        setup, resume = self.setup, self.setup.resume if self.tasks else []
        last = len(setup.args) - (setup.args[-1] == "-p")
        args = [_filled(word, provider) for word in (*setup.args[:last], *resume, *setup.args[last:], task)]
        env = {name: _filled(value, provider) for name, value in setup.env.items()} | SMALL_FOLDS
        env |= {"HOME": str(self.home), "PATH": f"{BIN}:/usr/bin:/bin", "FOLDPROOF_DATA_DIR": str(self.data)}
        log = self.folder / f"output-{len(self.tasks)}.txt"
        with log.open("wb") as output:
            launcher = subprocess.Popen(
                [FOLDPROOF, "run", setup.client, *args],
                cwd=self.project,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            launcher.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            pass
        finally:
            if launcher.poll() is None:
                os.killpg(launcher.pid, signal.SIGKILL)
        self.statuses.append(launcher.wait())
        self.outputs.append(log.read_text(errors="replace"))


def _filled(text: str, provider: str) -> str:
    return Template(text).substitute(PROVIDER=provider, FOLDPROOF=FOLDPROOF)
