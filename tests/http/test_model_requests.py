"""However a model request's body is framed or encoded, the pipeline gets the same bytes."""

import gzip
import json

import pytest

from foldproof.compression import zstd
from foldproof.http import intake
from foldproof.sim import WIRES, Agent
from support.loopback import ask, connect, in_chunks, ok, request_bytes
from support.serving import base_url

PACKERS = {"gzip": gzip.compress, "zstd": zstd.compress, "ZSTD": zstd.compress, "identity": bytes}
MESSAGE = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Hello."}]}
REPLY = json.dumps(MESSAGE | {"stop_reason": "end_turn", "usage": {"input_tokens": 9, "output_tokens": 2}}).encode()


def opening(proxy, provider, wire="anthropic", **options):
    agent = Agent(wire, base_url(proxy, provider), stream=False, **options)
    agent.add_user("Grüße " * 20_000)
    return agent


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("coding", PACKERS)
def test_encoded_and_chunked_bodies_are_folded_like_plain_ones(proxy, provider, coding, chunked):
    agent = opening(proxy, provider)
    data, headers = PACKERS[coding](agent.body()), agent.headers | {"Content-Encoding": coding}
    with connect(proxy.port) as client:
        if chunked:
            head = request_bytes("POST", agent.path, None, headers | {"Transfer-Encoding": "chunked"})
            client.send(head + in_chunks(data[:9], data[9:], b""))
        else:
            client.send(request_bytes("POST", agent.path, data, headers))
        assert client.response().status == 200
        assert client.ask("POST", agent.path, agent.body(), agent.headers).status == 200
    first, second = provider.served
    assert first.request.tool("compress")
    assert (first.raw, first.headers) == (second.raw, second.headers)


def test_a_body_too_large_to_decode_in_one_pass(proxy, provider, monkeypatch):
    monkeypatch.setattr(intake, "DECODED_AT_ONCE", 1000)
    agent = opening(proxy, provider)
    ask(proxy, "POST", agent.path, zstd.compress(agent.body()), agent.headers | {"Content-Encoding": "zstd"})
    assert "Grüße " * 20_000 in provider.last.request.text


@pytest.mark.parametrize("coding", ["gzip", "zstd"])
def test_a_damaged_encoding_is_named(proxy, provider, coding):
    agent = opening(proxy, provider)
    for data in (PACKERS[coding](agent.body())[:-5], agent.body()):
        got = ask(proxy, "POST", agent.path, data, {"Content-Encoding": coding})
        assert (got.status, f"not valid {coding}" in got.message) == (400, True)
    assert provider.requests == []


def test_what_is_not_folded_is_relayed_as_it_came(proxy, upstream, caplog):
    agent = opening(proxy, upstream, tools=())
    for coding, data in [("gzip", gzip.compress(agent.body())), ("identity", agent.body()), ("br", b"\x0b\x01")]:
        assert "unfolded" not in caplog.text
        assert ask(proxy, "POST", agent.path, data, {"Content-Encoding": coding}).body == b"ok"
        assert (upstream.seen[-1].body, upstream.seen[-1].headers["content-encoding"]) == (data, coding)
    assert "relayed unfolded" in caplog.text


@pytest.mark.parametrize("path", ["/v1/messages", "/v1/files"])
def test_a_client_that_expects_100_is_invited(proxy, upstream, path):
    with connect(proxy.port) as client:
        client.send(request_bytes("POST", upstream.base + path, None, {"Content-Length": 2, "Expect": "100-continue"}))
        assert client.head() == ("HTTP/1.1 100 Continue", {})
        client.send(b"{}")
        assert client.response().status == 200
    assert (upstream.seen[0].body, "expect" in upstream.seen[0].headers) == (b"{}", False)


@pytest.mark.parametrize("coding", ["gzip", "zstd"])
def test_a_compressed_reply_is_decoded_and_its_headers_kept(proxy, upstream, coding):
    upstream.answer = ok(PACKERS[coding](REPLY), f"Content-Encoding: {coding}".encode(), b"Request-Id: r1", b"ETag: x")
    agent = opening(proxy, upstream)
    agent.headers["Accept-Encoding"] = "br"
    assert [agent.step().text, agent.step("more").text] == ["Hello.", "Hello."]
    assert agent.last.headers.keys() == {"request-id", "content-length"}
    assert upstream.seen[-1].headers["accept-encoding"] == "identity"


@pytest.mark.parametrize(("coding", "cause"), [(b"gzip", "not valid gzip"), (b"br", "Content-Encoding")])
def test_a_reply_that_cannot_be_decoded_is_an_error(proxy, upstream, coding, cause):
    upstream.answer = ok(REPLY, b"Content-Encoding: " + coding)
    agent = opening(proxy, upstream)
    got = ask(proxy, "POST", agent.path, agent.body())
    assert (got.status, cause in got.message) == (502, True)


@pytest.mark.parametrize("wire", WIRES)
def test_a_proxy_in_front_of_another_folds_once(start_proxy, provider, tmp_path, wire):
    front, back = start_proxy(), start_proxy(data_dir=tmp_path / "back")
    Agent(wire, f"{front.url}/bili/{base_url(back, provider)}").ask("hi")
    Agent(wire, base_url(back, provider)).ask("hi")
    through_both, through_one = provider.served
    assert through_both.request.tool("compress")
    assert (through_both.raw, through_both.headers) == (through_one.raw, through_one.headers)
    assert "x-bili-hop" not in through_both.headers
