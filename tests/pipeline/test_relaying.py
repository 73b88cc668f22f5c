"""What the pipeline passes on untouched, and how the store keeps its format."""

import http.client
import sqlite3
from contextlib import closing
from dataclasses import fields

import pytest

from foldproof.ledger import branch
from foldproof.ledger.schema import MIGRATIONS
from foldproof.ledger.store import Store
from foldproof.sim import WIRES, HttpError, HttpFailure
from foldproof_kernel.nudge import Pace
from foldproof_kernel.state import Slot, State


@pytest.mark.parametrize(
    "body",
    [b'{"messages":[{"role":"user"', b'{"messages":[1],"tools":[]}', b"[]", b'{"messages":[{"role":7}]}', b"\xff"],
)
def test_a_body_that_cannot_be_understood_is_relayed_whole_with_a_warning(rig, body, caplog):
    with closing(http.client.HTTPConnection("127.0.0.1", rig.proxy.port)) as connection:
        connection.request("POST", rig.agent().path, body)
        assert connection.getresponse().status == 400
    assert rig.provider.last.raw == body
    assert "could not be understood" in caplog.text


@pytest.mark.parametrize("wire", WIRES)
def test_an_upstream_error_reaches_the_client_unchanged(rig, wire):
    rig.provider.script(HttpError(429, headers={"retry-after": "7"}, body=b'{"error": "slow  down"}'))
    agent = rig.agent(wire)
    with pytest.raises(HttpFailure) as failure:
        agent.step("Hello.")
    assert (failure.value.status, failure.value.body) == (429, b'{"error": "slow  down"}')
    assert agent.last.headers["retry-after"] == "7"
    assert len(rig.provider.requests) == 1


@pytest.mark.parametrize("wire", WIRES)
def test_a_lone_surrogate_survives_the_store(rig, wire):
    agent = rig.agent(wire)
    agent.step("half an emoji: \ud83d")
    rig.restart()
    agent.step("Again.")
    assert "half an emoji: \ud83d" in rig.provider.last.request.text
    assert rig.provider.breaks == []


def test_the_stored_order_of_fields_is_the_kernels():
    names = [[field.name for field in fields(record)] for record in (Slot, State, Pace)]
    assert names == [list(branch.SLOT), ["view", *branch.STATE], list(branch.PACE)]


def test_a_migration_runs_once_and_keeps_the_conversation(rig):
    agent = rig.agent()
    rig.run_to_fold(agent)
    steps = rig.ledger.store.query("SELECT * FROM steps")
    rig.stop_proxy()
    for _ in range(2):
        with closing(Store(rig.folder / "ledger.db", [*MIGRATIONS, "CREATE TABLE later (id INTEGER)"])) as store:
            assert store.query("SELECT * FROM steps") == steps
    with closing(sqlite3.connect(rig.folder / "ledger.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (len(MIGRATIONS) + 1,)
        assert db.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_an_idle_conversation_leaves_memory_and_comes_back_the_same(rig):
    agent = rig.agent()
    rig.run_to_fold(agent)
    rig.proxy.pipeline.sweep(idle_seconds=0)
    assert not rig.ledger._live
    rig.work.run(agent)
    assert rig.provider.stray_breaks == []
