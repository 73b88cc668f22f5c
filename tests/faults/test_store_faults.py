"""A store that cannot be used gives a clear message. Nothing confirmed is lost, and nothing goes out unfolded."""

import os
import random
import resource
import shutil
import sqlite3
from contextlib import closing

import pytest

from foldproof.errors import Refusal
from foldproof.http.server import Proxy
from foldproof.ledger import store
from foldproof.settings import Settings
from foldproof.sim import BrokenReply, HttpFailure
from support.folding import SMALL, SMALL_FLAGS, FoldingRun
from support.loopback import ask

PAGE = 4096
FAILED = (BrokenReply, HttpFailure)


@pytest.fixture
def run(provider):
    return FoldingRun(provider)


def until_refused(run, cause):
    with pytest.raises(FAILED, match=cause):
        run.steps(200)


def test_a_full_disk_at_any_write(start_proxy, run, data_dir):
    proxy = run.through(start_proxy(**SMALL))
    ledger = proxy.pipeline.services.ledger.store
    for spare in [0, 1, 2, 3, 5] * 3:
        [(pages,)] = ledger.query("PRAGMA page_count")
        ledger.query(f"PRAGMA max_page_count = {pages + spare}")
        until_refused(run, r"ledger\.db: database or disk is full")
        ledger.query("PRAGMA max_page_count = 1000000")
        run.steps(2)
    run.check(data_dir)


def test_writes_that_the_system_refuses(serve, run, data_dir):
    process = run.through(serve(*SMALL_FLAGS))
    allowed = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    for spare in range(0, 100_000, 9_000):
        run.steps(6)
        size = (data_dir / "ledger.db-wal").stat().st_size
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (min(size + spare, 3_000_000), allowed[1]))
        until_refused(run, r"ledger\.db: disk I/O error")
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, allowed)
    run.steps(2)
    run.check(data_dir)
    process.terminate()
    assert process.ended()[1].count("ledger.db: disk I/O error") >= 12


def test_a_locked_store(start_proxy, run, data_dir, monkeypatch):
    monkeypatch.setattr(store, "LOCK_WAIT", 0.2)
    run.through(start_proxy(**SMALL))
    run.steps(40)
    sent = len(run.provider.requests)
    with closing(sqlite3.connect(data_dir / "ledger.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        until_refused(run, r"503.*ledger\.db: database is locked")
    assert len(run.provider.requests) == sent
    run.steps(40)
    run.check(data_dir)


def refused_at_start(serve, *args):
    process = serve(*args)
    status, output = process.ended()
    assert (process.url, status, output.count("\n")) == ("", 1, 1), output
    return output


def test_a_file_that_is_no_store_is_named_and_left_alone(serve, data_dir):
    data_dir.mkdir()
    (data_dir / "ledger.db").write_bytes(junk := b"something else " * 500)
    assert f"{data_dir}/ledger.db: file is not a database" in refused_at_start(serve)
    assert (data_dir / "ledger.db").read_bytes() == junk


def test_a_newer_store_is_named_and_left_alone(serve, data_dir):
    data_dir.mkdir()
    with closing(sqlite3.connect(data_dir / "ledger.db")) as newer:
        newer.execute("PRAGMA user_version = 999")
    before = (data_dir / "ledger.db").read_bytes()
    assert "format 999" in refused_at_start(serve)
    assert (data_dir / "ledger.db").read_bytes() == before


def test_a_data_folder_that_is_a_file(serve, data_dir):
    data_dir.touch()
    assert f"cannot use the data folder {data_dir}" in refused_at_start(serve)


def test_two_proxies_on_one_folder(serve, proxy, data_dir):
    assert f"another foldproof is serving from {data_dir}" in refused_at_start(serve)
    assert ask(proxy, "GET", "/__bili/health").status == 200


def test_a_port_in_use(serve, upstream, data_dir):
    assert f"port {upstream.port} is in use" in refused_at_start(serve, "--port", upstream.port)
    assert not data_dir.exists()


def cut_short(path, rng):
    os.truncate(path, rng.randrange(PAGE, path.stat().st_size))


def spoil_a_page(path, rng):
    whole, at = path.read_bytes(), rng.randrange(path.stat().st_size // PAGE) * PAGE
    path.write_bytes(whole[:at] + rng.choice([bytes, rng.randbytes])(PAGE) + whole[at + PAGE :])


def flip_a_bit_in(table, column):
    def damage(path, rng):
        with closing(sqlite3.connect(path)) as db, db:
            for id, data in db.execute(f"SELECT id, {column} FROM {table}").fetchall():
                spoiled = bytearray(data)
                spoiled[rng.randrange(len(data) // 2, len(data))] ^= 1
                db.execute(f"UPDATE {table} SET {column} = ? WHERE id = ?", (spoiled, id))

    return damage


def run_sql(statement):
    def damage(path, rng):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(statement)

    return damage


DAMAGES = {
    "cut short": (cut_short, 5),
    "a page": (spoil_a_page, 40),
    "texts": (flip_a_bit_in("texts", "data"), 3),
    "steps": (flip_a_bit_in("steps", "delta"), 3),
    "kits": (flip_a_bit_in("kits", "data"), 3),
    "a loop of steps": (run_sql("UPDATE steps SET parent = id WHERE id = 9"), 1),
    "a skipped step": (run_sql("UPDATE steps SET parent = 7 WHERE id = 9"), 1),
    "a loop of texts": (run_sql("UPDATE texts SET base = id"), 1),
}


@pytest.mark.parametrize("kind", DAMAGES)
def test_damage_is_refused_or_harmless(run, data_dir, tmp_path, kind):
    with Proxy(Settings(port=0, data_dir=data_dir, **SMALL)) as proxy:
        run.through(proxy)
        run.steps(30)
    intact, sent, refusals = run.provider.last.raw, len(run.provider.requests), []
    damage, times = DAMAGES[kind]
    for seed in range(times):
        folder = shutil.copytree(data_dir, tmp_path / f"copy{seed}")
        damage(folder / "ledger.db", random.Random(seed))
        try:
            with Proxy(Settings(port=0, data_dir=folder, **SMALL)) as proxy:
                run.through(proxy)
                run.agent.retry()
        except (Refusal, *FAILED) as error:
            refusals.append(str(error))
    assert refusals
    assert [text for text in refusals if "ledger.db" not in text] == []
    assert all(record.raw == intact for record in run.provider.requests[sent:] if record.method == "POST")
