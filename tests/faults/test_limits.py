"""Past a stated limit the refusal is quick, and costs little memory."""

import gzip
import json
import tracemalloc
from contextlib import ExitStack

import pytest

from foldproof.compression import zstd
from foldproof.http.limits import MIB, Limits
from foldproof.request.scan import MAX_DEPTH
from foldproof.sim import Agent
from support.loopback import ask, connect, eventually, in_chunks, request_bytes
from support.serving import base_url

LIMIT = Limits().body_bytes


def announce(upstream, size):
    return request_bytes(
        "POST", f"{upstream.base}/v1/messages", None, {"Content-Length": size, "Expect": "100-continue"}
    )


def test_too_large_a_body_is_refused_from_its_head(proxy, upstream):
    assert LIMIT >= 512_000_000
    with connect(proxy.port) as client:
        client.send(announce(upstream, LIMIT + 1))
        got = client.response()
    assert (got.status, json.loads(got.body)["type"], f"{LIMIT:,} bytes" in got.message) == (413, "error", True)


@pytest.mark.parametrize("form", ["plain", "chunked", "gzip"])
def test_the_limit_is_exact_in_every_form(start_proxy, upstream, form):
    proxy, path = start_proxy({"body_bytes": 3_000_000}), f"{upstream.base}/v1/messages"
    for size, status in [(3_000_000, 200), (3_000_001, 413), (20_000_000, 413)]:
        body = b"{}".ljust(size)
        with connect(proxy.port) as client:
            if form == "chunked":
                client.send(request_bytes("POST", path, None, {"Transfer-Encoding": form}) + in_chunks(body, b""))
            elif form == "gzip":
                client.send(request_bytes("POST", path, gzip.compress(body, 1), {"Content-Encoding": form}))
            else:
                client.send(request_bytes("POST", path, body))
            assert client.response().status == status
    assert len(upstream.seen) == 1


def test_a_bomb_is_refused_without_being_held(proxy, upstream):
    bomb = zstd.compress(bytes(16 * MIB)) * 4096
    tracemalloc.start()
    try:
        got = ask(proxy, "POST", f"{upstream.base}/v1/messages", bomb, {"Content-Encoding": "zstd"})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert got.status == 413
    assert peak < LIMIT // 8


def test_bodies_in_flight_share_one_allowance(start_proxy, upstream):
    proxy = start_proxy({"memory_bytes": 3 * MIB})

    def answer():
        with connect(proxy.port) as client:
            client.send(announce(upstream, 2 * MIB))
            return client.head()[0]

    with connect(proxy.port) as first:
        first.send(announce(upstream, 2 * MIB))
        assert "100" in first.head()[0]
        assert "503" in answer()
        assert ask(proxy, "POST", f"{upstream.base}/v1/messages", b"{}").status == 200
    eventually(lambda: "100" in answer())


def test_connections_past_the_limit_are_told_so(proxy):
    with ExitStack() as stack:
        held = [stack.enter_context(connect(proxy.port)) for _ in range(Limits().connections)]
        got = ask(proxy, "GET", "/__bili/health")
        assert (got.status, f"{len(held)} open connections" in got.message) == (503, True)
        assert {client.ask("GET", "/__bili/health").status for client in held} == {200}
    eventually(lambda: ask(proxy, "GET", "/__bili/health").status == 200)


@pytest.mark.parametrize(("depth", "status"), [(MAX_DEPTH - 10, 200), (MAX_DEPTH + 1, 400), (1_000_000, 400)])
def test_nesting(proxy, provider, depth, status):
    agent = Agent("anthropic", base_url(proxy, provider))
    agent.add_user("hi")
    agent.history[0]["unknown"] = "nest"
    got = ask(proxy, "POST", agent.path, agent.body().replace(b'"nest"', b"[" * depth + b"]" * depth), agent.headers)
    if status == 400:
        assert (got.status, f"{MAX_DEPTH} levels" in got.message, provider.served) == (400, True, [])
    else:
        assert b'"compress"' in provider.last.raw
