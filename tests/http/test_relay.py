"""What is not a model request passes through unchanged, in both directions."""

import gzip
import random
import threading

import pytest

from support.loopback import PATIENCE, ask, connect, in_chunks, ok, request_bytes

STREAM = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"])
def test_method_target_headers_and_body_arrive(proxy, upstream, method):
    upstream.answer = ok(b"done", b"Set-Cookie: a=1", b"Set-Cookie: b=2", b"X-Name: caf\xe9")
    got = ask(proxy, method, f"{upstream.base}/v1/a%20b//c?x=%2F&y", b"\0\xff", {"Anthropic-Beta": "one,two"})
    [seen] = upstream.seen
    assert seen.line == f"{method} /v1/a%20b//c?x=%2F&y HTTP/1.1"
    assert seen.headers == {"host": f"127.0.0.1:{upstream.port}", "anthropic-beta": "one,two", "content-length": "2"}
    assert seen.body == b"\0\xff"
    assert got == (200, {"set-cookie": "a=1, b=2", "x-name": "café", "content-length": "4"}, b"done")


def test_hop_by_hop_headers_stop_here(proxy, upstream):
    upstream.answer = ok(b"", b"Connection: x-private", b"X-Private: 1", b"Keep-Alive: timeout=5")
    sent = {
        "Connection": "Upgrade, HTTP2-Settings",
        "Upgrade": "h2c",
        "HTTP2-Settings": "A",
        "Proxy-Authorization": "x",
    }
    assert ask(proxy, "GET", upstream.base, headers=sent).headers == {"content-length": "0"}
    assert list(upstream.seen[0].headers) == ["host"]


def test_a_collapsed_double_slash_is_understood(proxy, upstream):
    assert ask(proxy, "GET", f"/bili/http:/127.0.0.1:{upstream.port}/v1/models").body == b"ok"


def test_codings_are_left_alone(proxy, upstream):
    packed = gzip.compress(b"text")
    upstream.answer = ok(packed, b"Content-Encoding: gzip")
    got = ask(proxy, "POST", f"{upstream.base}/v1/files", b"not zstd", {"Content-Encoding": "zstd"})
    assert (got.body, got.headers["content-encoding"]) == (packed, "gzip")
    assert (upstream.seen[0].body, upstream.seen[0].headers["content-encoding"]) == (b"not zstd", "zstd")
    assert ask(proxy, "GET", f"{upstream.base}/v1/messages", headers={"Content-Encoding": "zstd"}).status == 200


def test_bodies_past_the_model_limit_stream_through(start_proxy, upstream):
    data = random.Random(0).randbytes(6_000_000)
    upstream.answer = ok(data)
    assert ask(start_proxy({"body_bytes": 1000}), "POST", f"{upstream.base}/v1/files", data).body == data
    assert upstream.seen[0].body == data


def test_each_piece_moves_on_before_the_next_exists(proxy, upstream):
    uploaded = threading.Event()
    downloaded = threading.Event()

    def serve(peer):
        peer.head()
        first = peer.chunk()
        uploaded.set()
        rest = b"".join(iter(peer.chunk, b""))
        peer.send(STREAM + in_chunks(first) + b"5\r\n")
        downloaded.wait(PATIENCE * 2)
        peer.send(rest + b"\r\n" + in_chunks(b""))

    upstream.serve = serve
    with connect(proxy.port) as client:
        client.send(request_bytes("POST", upstream.base, None, {"Transfer-Encoding": "chunked"}) + in_chunks(b"one"))
        assert uploaded.wait(PATIENCE)
        client.send(in_chunks(b"three", b""))
        client.head()
        assert client.chunk() == b"one"
        downloaded.set()
        assert (client.chunk(), client.chunk()) == (b"three", b"")


@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("GET", 204), ("GET", 304)])
def test_responses_without_a_body_keep_the_connection(proxy, upstream, method, status):
    upstream.answer = b"HTTP/1.1 %d X\r\nContent-Length: 9\r\n\r\n" % status
    with connect(proxy.port) as client:
        for _ in range(2):
            client.send(request_bytes(method, upstream.base))
            line, headers = client.head()
            assert (line.split()[1], headers) == (str(status), {"content-length": "9"})
    assert len(upstream.accepted) == 1


def test_a_body_that_ends_with_its_connection(proxy, upstream):
    upstream.serve = lambda peer: (peer.request(), peer.send(b"HTTP/1.0 200 OK\r\n\r\nall of it"))
    assert ask(proxy, "GET", upstream.base).body == b"all of it"


def test_a_cut_response_stays_cut(proxy, upstream):
    upstream.serve = lambda peer: (peer.request(), peer.send(STREAM + in_chunks(b"half")))
    with pytest.raises(ConnectionError, match="middle of a body"):
        ask(proxy, "GET", upstream.base)


def test_interim_responses_are_skipped_and_redirects_are_not_followed(proxy, upstream):
    upstream.answer = b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 307 Moved\r\nLocation: /b\r\nContent-Length: 0\r\n\r\n"
    got = ask(proxy, "GET", upstream.base)
    assert (got.status, got.headers["location"], len(upstream.seen)) == (307, "/b", 1)


def test_pipelined_requests_are_answered_in_order(proxy, upstream):
    with connect(proxy.port) as client:
        client.send(request_bytes("POST", upstream.base, b"x") + b"\r\n" + request_bytes("GET", "/nowhere"))
        assert [client.response().status, client.response().status] == [200, 404]


def test_an_old_client_gets_no_chunks(proxy, upstream):
    upstream.answer = STREAM + in_chunks(b"a", b"b", b"")
    with connect(proxy.port) as client:
        client.send(f"GET {upstream.base} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        assert client.head()[1] == {"connection": "close"}
        assert client.file.read() == b"ab"


def test_a_websocket_upgrade_gets_426(proxy, upstream):
    got = ask(proxy, "GET", f"{upstream.base}/v1/responses", headers={"Connection": "Upgrade", "Upgrade": "WebSocket"})
    assert (got.status, upstream.accepted) == (426, [])
