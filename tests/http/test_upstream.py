"""Reaching the provider: TLS, forward proxies, and connections that are kept."""

import json
import select
import socket
import ssl
import subprocess
from base64 import b64encode

import pytest

from foldproof.exchange import UpstreamFailed
from foldproof.http.forward import forward_for
from foldproof.http.guards import Origin
from foldproof.sim import Agent, HttpFailure, Provider
from support.loopback import PATIENCE, ask, eventually, ok
from support.serving import base_url

COUNT = "/v1/messages/count_tokens"
BODY = json.dumps({"model": "m", "messages": [{"role": "user", "content": "hi"}]}).encode()
CREDENTIALS = "Basic " + b64encode(b"me:p@ss word").decode()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=provider.test -keyout /dev/stdout"
    made = subprocess.run(
        [*command.split(), "-addext", "subjectAltName=DNS:provider.test"], capture_output=True, check=True
    )
    path.write_bytes(made.stdout)
    return path


@pytest.fixture
def secure(certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with Provider(tls=context, window=5_000_000) as provider:
        provider.url = f"https://provider.test:{provider.port}"
        yield provider


def test_https_carries_large_bodies_on_one_connection(start_proxy, secure):
    agent = Agent("anthropic", base_url(start_proxy(window=5_000_000), secure))
    secure.script("word " * 20_000)
    assert agent.ask("many words " * 500_000).text == "word " * 20_000
    assert agent.ask("again").text == "Done."
    assert len({record.connection for record in secure.served}) == 1
    secure.drop_connections()
    assert agent.ask("and again").text == "Done."


@pytest.mark.parametrize("fault", ["untrusted", "wrong name"])
def test_a_bad_certificate_stops_the_request(proxy, secure, monkeypatch, fault):
    if fault == "untrusted":
        monkeypatch.delenv("SSL_CERT_FILE")
    else:
        secure.url = secure.url.replace("provider", "other")
    with pytest.raises(HttpFailure, match=r"502.*certificate verify failed"):
        Agent("anthropic", base_url(proxy, secure)).ask("hi")
    assert secure.requests == []


def test_https_goes_through_a_tunnel_with_credentials(proxy, secure, upstream, monkeypatch):
    def tunnel(peer):
        upstream.seen.append(peer.request())
        with socket.create_connection(("127.0.0.1", secure.port)) as onward:
            peer.send(b"HTTP/1.1 200 Connection established\r\n\r\n")
            other = {peer.sock: onward, onward: peer.sock}
            while (ready := select.select(list(other), [], [], PATIENCE)[0]) and (data := ready[0].recv(1 << 16)):
                other[ready[0]].sendall(data)

    upstream.serve = tunnel
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:p%40ss%20word@127.0.0.1:{upstream.port}")
    agent = Agent("chat", base_url(proxy, secure))
    assert [agent.ask("one").text, agent.ask("two").text] == ["Done.", "Done."]
    assert upstream.seen[-1].line == f"CONNECT provider.test:{secure.port} HTTP/1.1"
    assert upstream.seen[-1].headers == {"host": f"provider.test:{secure.port}", "proxy-authorization": CREDENTIALS}
    assert "proxy-authorization" not in secure.last.headers


def test_a_refused_tunnel_names_the_status_and_not_the_password(proxy, secure, upstream, monkeypatch, caplog):
    upstream.answer = b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n"
    monkeypatch.setenv("https_proxy", f"me:SECRET@127.0.0.1:{upstream.port}")
    got = ask(proxy, "GET", f"/bili/{secure.url}/v1/models")
    assert (got.status, "answered 407" in got.message) == (502, True)
    assert "SECRET" not in got.message + caplog.text


def test_http_goes_to_the_forward_proxy_with_its_whole_url(proxy, upstream, provider, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"http://me:p%40ss%20word@127.0.0.1:{upstream.port}")
    assert ask(proxy, "GET", f"/bili/http://provider.test:{provider.port}/v1/models?a").body == b"ok"
    assert ask(proxy, "GET", f"/bili/{provider.url}/direct").status == 404
    [seen] = upstream.seen
    assert seen.line == f"GET http://provider.test:{provider.port}/v1/models?a HTTP/1.1"
    assert seen.headers["proxy-authorization"] == CREDENTIALS


@pytest.mark.parametrize(
    ("host", "no_proxy", "direct"),
    [
        ("api.example.com", "", False),
        ("api.example.com", "*", True),
        ("api.example.com", "other, EXAMPLE.com", True),
        ("api.example.com", ".example.com", True),
        ("api.example.com", "*.example.com", True),
        ("api.example.com", "ample.com", False),
        ("api.example.com", "example.com:443", True),
        ("api.example.com", "example.com:8443", False),
        ("10.1.2.3", "bad/mask,10.0.0.0/8", True),
        ("11.1.2.3", "10.0.0.0/8,::/0", False),
        ("localhost", "", True),
        ("::1", "", True),
    ],
)
def test_no_proxy(host, no_proxy, direct):
    forward = forward_for(Origin("https", host, 443), {"HTTPS_PROXY": "http://gate:3128", "NO_PROXY": no_proxy})
    assert forward == (None if direct else (("http", "gate", 3128), []))


def test_which_variable_wins():
    environ = {"https_proxy": "lower:1", "HTTPS_PROXY": "upper:1", "all_proxy": "all:1"}
    assert forward_for(Origin("https", "a", 443), environ).origin.host == "lower"
    assert forward_for(Origin("http", "a", 80), environ).origin.host == "all"


@pytest.mark.parametrize("value", ["socks5://me:SECRET@gate:1080", "http://me:SECRET", "http://[SECRET"])
def test_an_unusable_forward_proxy_is_an_error_and_is_not_bypassed(value):
    with pytest.raises(UpstreamFailed, match="https_proxy") as failed:
        forward_for(Origin("https", "a", 443), {"https_proxy": value})
    assert "SECRET" not in str(failed.value)


def once_then(upstream, last_words):
    """Each connection answers one request, and meets the next with these bytes and a close."""

    def serve(peer):
        upstream.seen.append(peer.request())
        peer.send(ok())
        upstream.seen.append(peer.request())
        peer.send(last_words)

    upstream.serve = serve


def test_a_kept_connection_that_proves_dead_is_replaced(proxy, upstream):
    once_then(upstream, b"")
    assert [ask(proxy, "POST", upstream.base + COUNT, BODY).status for _ in range(2)] == [200, 200]
    assert [seen.body for seen in upstream.seen] == [BODY] * 3


def test_a_request_is_not_repeated_once_its_response_has_begun(proxy, upstream):
    once_then(upstream, b"HTTP/1.1 2")
    assert [ask(proxy, "POST", upstream.base + COUNT, BODY).status for _ in range(2)] == [200, 502]
    assert len(upstream.seen) == 2


def test_a_request_with_effects_is_never_repeated(proxy, upstream):
    once_then(upstream, b"")
    assert [ask(proxy, "POST", f"{upstream.base}/v1/batches", b"{}").status for _ in range(2)] == [200, 200]
    assert len(upstream.seen) == 2


def test_bytes_after_a_response_never_reach_the_next_request(proxy, upstream):
    upstream.answer = ok(b"mine") + ok(b"stray")
    assert [ask(proxy, "GET", upstream.base).body for _ in range(2)] == [b"mine", b"mine"]


def test_an_answer_that_comes_before_the_body_is_read_reaches_the_client(proxy, upstream):
    upstream.serve = lambda peer: (peer.head(), peer.send(b"HTTP/1.1 413 No\r\nContent-Length: 3\r\n\r\nbig"))
    got = ask(proxy, "POST", upstream.base + COUNT, BODY.replace(b"hi", b"hi" * 8_000_000))
    assert (got.status, got.body) == (413, b"big")


def test_kept_connections_close_with_the_proxy(start_proxy, upstream):
    proxy = start_proxy()
    ask(proxy, "GET", upstream.base)
    proxy.stop()
    eventually(lambda: upstream.accepted[0].fileno() == -1)


def test_a_provider_that_cannot_be_reached_is_named(proxy, upstream):
    upstream.answer = b"SSH-2.0-other\r\n\r\n"
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{unused.getsockname()[1]}"
        for url, cause in [
            (closed, f"cannot connect to {closed}: Connection refused"),
            ("https://provider.invalid", "cannot find provider.invalid"),
            (upstream.url, "not HTTP/1.1"),
        ]:
            got = ask(proxy, "GET", f"/bili/{url}/v1/models?key=SECRET")
            assert (got.status, cause in got.message, "SECRET" in got.message) == (502, True, False)
