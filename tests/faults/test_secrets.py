"""No key reaches the data folder, the log or an error, and no one else can read the folder."""

import os
from contextlib import closing

import pytest

from foldproof.ledger.store import Store
from foldproof.sim import WIRES, BrokenReply, Cut, HttpError, HttpFailure, Reset, call
from support.folding import SMALL_FLAGS, FoldingRun
from support.loopback import ask

KEY = "sk-dummy-0123456789abcdefghij"
HEADERS = dict.fromkeys(("authorization", "x-api-key", "x-goog-api-key", "api-key", "cookie"), KEY)


def unpacked(data_dir):
    """The stored texts, in which a search of the file's bytes could miss a key."""
    with closing(Store(data_dir / "ledger.db")) as store:
        return [store.get(row) for (row,) in store.query("SELECT id FROM texts")]


@pytest.mark.parametrize("wire", WIRES)
def test_keys_reach_the_provider_and_nothing_else(serve, provider, data_dir, wire):
    usual = os.umask(0)
    try:
        process = serve(*SMALL_FLAGS)
    finally:
        os.umask(usual)
    run, told = FoldingRun(provider, wire), []
    run.through(process)
    agent = run.agent
    agent.headers |= HEADERS
    run.steps(30)
    provider.script(call("decompress", blockId="b1", toFile="out.txt"))
    run.steps(1)
    for faults in ([HttpError(401, f"bad key {KEY}")], [Reset(after=0)] * 2, [Cut()]):
        provider.script(*faults)
        with pytest.raises((BrokenReply, HttpFailure)):
            run.steps(1)
    with_key = f"{agent.path}{'&' if '?' in agent.path else '?'}key={KEY}"
    assert ask(process, "POST", with_key, agent.body(), agent.headers).status == 200
    assert provider.last.path.endswith(KEY) and HEADERS.items() <= provider.last.headers.items()
    for path, body, headers in [
        (with_key, b"not JSON", {}),
        (with_key, b"not gzip", {"Content-Encoding": "gzip"}),
        (with_key, b"", {"Host": "site.example"}),
        (with_key, b"", {"Bad Header": KEY}),
        (with_key.removeprefix("/bili"), b"", {}),
        (with_key.replace("//", f"//user:{KEY}@"), b"", {}),
        (with_key.replace("http:", "https:"), agent.body(), {}),
    ]:
        got = ask(process, "POST", path, body, HEADERS | headers)
        assert got.status >= 400
        told.append(got.body)
    process.kill()
    log = process.ended()[1]
    assert "relaying" in log and "(502)" in log
    paths = [data_dir, *data_dir.rglob("*")]
    assert [path for path in paths if path.stat().st_mode & 0o777 != (0o700 if path.is_dir() else 0o600)] == []
    files = [path.read_bytes() for path in paths if path.is_file()]
    assert not any(KEY.encode() in data for data in [log.encode(), *told, *files, *unpacked(data_dir)])


def test_a_bug_is_logged_by_its_place_and_not_its_text(proxy, upstream, monkeypatch, caplog):
    def faulty(exchange, wire, purpose):
        raise RuntimeError(exchange.headers["x-api-key"])

    monkeypatch.setattr(proxy.pipeline, "handle", faulty)
    got = ask(proxy, "POST", f"{upstream.base}/v1/messages", b"{}", HEADERS)
    assert (got.status, "RuntimeError" in got.message, "in faulty" in caplog.text) == (500, True, True)
    assert KEY not in got.message + caplog.text
    assert upstream.seen == []
