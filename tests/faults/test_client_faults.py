"""Clients that are slow or leave, and a proxy that is stopped under them."""

import signal
import threading

import pytest

from foldproof.sim import Agent, BrokenReply, Gate, HttpError, Reply, call
from support.loopback import PATIENCE, ask, connect, eventually, in_chunks, request_bytes
from support.serving import base_url

STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"


def model_request(proxy, provider):
    agent = Agent("anthropic", base_url(proxy, provider))
    agent.add_user("hi")
    return request_bytes("POST", agent.path, agent.body(), agent.headers)


@pytest.mark.parametrize("sent", [b"", STREAM + in_chunks(b": waiting\n\n")], ids=["before headers", "mid-stream"])
@pytest.mark.parametrize("kind", ["model", "model and more", "relayed"])
def test_a_client_that_leaves_cancels_the_call(proxy, upstream, sent, kind):
    asked, cancelled = threading.Event(), threading.Event()

    def serve(peer):
        if not peer.request().line.startswith("POST"):
            return
        peer.send(sent)
        asked.set()
        peer.hung_up()
        cancelled.set()

    upstream.serve = serve
    with connect(proxy.port) as client:
        client.send(request_bytes("POST", upstream.base, b"x") if kind == "relayed" else model_request(proxy, upstream))
        assert asked.wait(PATIENCE)
        if kind == "model and more":
            client.send(b"GET /the/next/request")
        assert not cancelled.wait(0.05)
    assert cancelled.wait(PATIENCE)


def test_a_client_that_leaves_ends_the_wait_for_a_retry(start_proxy, provider):
    proxy = start_proxy({"connections": 1})
    provider.script(call("compress"), HttpError(429, headers={"retry-after": "29"}))
    with connect(proxy.port) as client:
        client.send(model_request(proxy, provider))
        eventually(lambda: provider.requests and provider.last.status == 429)
    eventually(lambda: ask(proxy, "GET", "/__bili/health").status == 200)
    assert provider.last.status == 429


def test_half_a_request_goes_nowhere(start_proxy, provider):
    proxy = start_proxy({"connections": 1})
    with connect(proxy.port) as client:
        client.send(model_request(proxy, provider)[:-1])
    eventually(lambda: ask(proxy, "GET", "/__bili/health").status == 200)
    assert provider.requests == []


def test_a_slow_client_holds_up_no_one_and_is_served(proxy, provider):
    data = model_request(proxy, provider)
    with connect(proxy.port) as slow:
        for at in range(0, len(data), 200):
            assert Agent("chat", base_url(proxy, provider)).ask(f"meanwhile {at}").text == "Done."
            slow.send(data[at : at + 200])
        assert b"message_stop" in slow.response().body


@pytest.mark.parametrize("length", [0, 10, -10], ids=["idle", "in the head", "in the body"])
def test_a_silent_client_is_dropped(start_proxy, provider, length):
    proxy = start_proxy({"client_seconds": 0.1, "idle_seconds": 0.3})
    with connect(proxy.port) as client:
        client.send(model_request(proxy, provider)[:length])
        assert client.file.read() == b""


def test_a_client_that_does_not_read_slows_the_provider_and_is_dropped(start_proxy, upstream):
    sent, cancelled = [], threading.Event()

    def flood(peer):
        peer.request()
        peer.send(STREAM)
        try:
            for megabyte in range(500):
                peer.send(in_chunks(bytes(1 << 20)))
                sent.append(megabyte)
        except ConnectionError:
            cancelled.set()

    upstream.serve = flood
    with connect(start_proxy({"client_seconds": 0.3}).port) as client:
        client.send(request_bytes("GET", upstream.base))
        assert cancelled.wait(PATIENCE)
    assert len(sent) < 100


def test_a_stalled_request_holds_up_no_other(proxy, provider):
    provider.script(gate := Gate(after=0))
    with connect(proxy.port) as waiting:
        waiting.send(model_request(proxy, provider))
        assert gate.reached.wait(PATIENCE)
        assert Agent("anthropic", base_url(proxy, provider)).ask("hi").text == "Done."
        gate.release()
        assert waiting.response().status == 200


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_mid_stream_stops_cleanly_and_loses_nothing(serve, provider, data_dir, number):
    process = serve()
    agent = Agent("anthropic", base_url(process, provider))
    agent.ask("first")
    provider.script(Gate(Reply("Some words, and many more after them. " * 5)))
    signals = [number]
    agent.on_event = lambda event: "Some" in str(event) and signals and process.send_signal(signals.pop())
    with pytest.raises(BrokenReply):
        agent.ask("second")
    status, output = process.ended()
    assert (status, "Traceback" in output, "internal error" in output) == (0, False, False)
    assert not (data_dir / "ledger.db-wal").exists()
    assert serve("--port", process.port).url == process.url
    assert agent.retry().text == "Done."
    assert provider.served[-1].raw == provider.served[-2].raw
