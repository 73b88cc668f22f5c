"""A conversation that folds every few steps, and takes up a step again after it fails."""

import sqlite3
from contextlib import closing

from foldproof.ledger.ledger import Ledger
from foldproof.sim import Agent, StockModel, Workload, made_up_files
from support.serving import base_url

SMALL = {"window": 100_000, "step": 2_000, "floor": 4_000, "tail_tokens": 500}
SMALL_FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]


class FoldingRun:
    def __init__(self, provider, wire="anthropic"):
        self.work = Workload(0, made_up_files(), lines=20)
        self.provider, provider.model = provider, StockModel(self.work)
        self.agent = Agent(wire, "")
        self.failed = False

    def through(self, proxy):
        self.agent.close()
        self.agent.url = base_url(proxy, self.provider)
        return proxy

    def steps(self, count):
        for _ in range(count):
            again, self.failed = self.failed, True
            if again:
                self.agent.retry()
            else:
                self.work.run(self.agent)
            self.failed = False

    def check(self, data_dir):
        """It folded, the prefix moved at folds alone, and the store is sound and holds every original."""
        provider, wire = self.provider, self.agent.wire
        assert provider.refusals == provider.stray_breaks == []
        assert len(provider.breaks) >= 5
        assert all(record.request.tool("compress") for record in provider.served)
        with closing(sqlite3.connect(data_dir / "ledger.db")) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            [(tip,)] = db.execute("SELECT tip FROM conversations")
        ledger = Ledger(data_dir)
        with closing(ledger.store):
            branch = ledger.branch(tip)
            kept = [message for number in range(len(branch.rows)) for message in ledger.entry(branch, number).messages]
        sent = self.agent.history[: len(branch.prints)]
        assert len(sent) >= len(self.agent.history) - 4
        assert _results(wire, sent) <= _results(wire, kept)


def _results(wire, messages):
    return {result for native in messages for result in wire.message(native).results}
