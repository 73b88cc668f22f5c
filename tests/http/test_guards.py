"""Who may call, and where to. Link-local addresses meet only the pure check: nothing connects to them."""

import json

import pytest

from foldproof.errors import Refusal
from foldproof.http.guards import Origin, check_upstream, split_upstream
from foldproof.http.health import data_identity
from support.loopback import ask

OWN = 8787
LOOPBACK = ["127.0.0.1", "127.9.9.9", "127.1", "2130706433", "0x7f.1", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1"]
LOOPBACK += ["localhost", "localhost.", "app.localhost"]
LINK_LOCAL = ["169.254.169.254", "169.254.0.1", "2852039166", "0xa9fea9fe", "0251.0376.0251.0376", "169.254.169.254."]
LINK_LOCAL += ["fe80::1", "fe80::1%eth0", "::ffff:169.254.169.254", "::ffff:a9fe:a9fe", "fd00:ec2::254"]


@pytest.mark.parametrize("host", LOOPBACK)
def test_loopback_is_refused_on_our_own_port_alone(host):
    check_upstream(host, OWN + 1, OWN)
    with pytest.raises(Refusal, match="back at this proxy"):
        check_upstream(host, OWN, OWN)


@pytest.mark.parametrize("host", LINK_LOCAL)
def test_link_local_is_refused(host):
    with pytest.raises(Refusal, match="link-local"):
        check_upstream(host, 80, OWN)


@pytest.mark.parametrize("host", ["api.example.com", "192.168.1.20", "10.0.0.5", "2001:db8::1", "notlocalhost"])
def test_other_hosts_pass_even_on_our_port(host):
    assert check_upstream(host, OWN, OWN) is None


@pytest.mark.parametrize(
    ("url", "origin", "target"),
    [
        ("https://api.example.com/v1/messages?a=b", ("https", "api.example.com", 443), "/v1/messages?a=b"),
        ("HTTPS:/API.Example.com/V1", ("https", "api.example.com", 443), "/V1"),
        ("http://[::1]:11434", ("http", "::1", 11434), "/"),
        ("http://my_host?key=a@b", ("http", "my_host", 80), "/?key=a@b"),
    ],
)
def test_the_upstream_is_read_from_the_path(url, origin, target):
    assert split_upstream(f"/bili/{url}") == (origin, target)


def test_a_default_port_is_left_out_of_the_host_header():
    origins = [
        Origin("https", "a", 443),
        Origin("http", "a", 443),
        Origin("http", "::1", 80),
        Origin("http", "a", 8080),
    ]
    assert [origin.authority for origin in origins] == ["a", "a:443", "[::1]", "a:8080"]


@pytest.mark.parametrize(
    "path",
    [
        *("/v1/messages?key=SECRET", "/bili/", "/bili/file:///SECRET", "/bili/a.example/SECRET"),
        *("/bili/http://u:SECRET@a/", "/bili/http://a:SECRET/", "/bili/http://a:0/", "/bili/http://a:70000/"),
        *("/bili/http://a..b/SECRET", "/bili/http://[fe80::1%25x]/", "/bili/http://a/__bili/stats?SECRET"),
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(path):
    with pytest.raises(Refusal) as refused:
        split_upstream(path)
    assert "secret" not in str(refused.value).lower()


@pytest.mark.parametrize("host", ["127.0.0.1", "resolves-to-loopback.test"])
def test_the_proxy_does_not_call_itself(proxy, host):
    got = ask(proxy, "GET", f"/bili/http://{host}:{proxy.port}/anything")
    assert (got.status, got.message) == (403, "foldproof: the provider's URL points back at this proxy")


@pytest.mark.parametrize(
    "headers",
    [
        *({"Host": host} for host in ("site.example", "127.0.0.1.site.example", "localhost:80@site.example", "")),
        *({"Origin": origin} for origin in ("https://site.example", "null", "http://127.0.0.1:1")),
    ],
    ids=str,
)
def test_a_foreign_host_or_origin_is_refused(proxy, upstream, headers):
    for path in ("/__bili/health", upstream.base):
        assert ask(proxy, "GET", path, headers=headers).status == 403
    assert upstream.accepted == []


@pytest.mark.parametrize("host", ["localhost:8787", "LOCALHOST", "[::1]:9000", "127.0.0.1:8787"])
def test_our_own_names_and_origin_pass(proxy, host):
    assert ask(proxy, "GET", "/__bili/health", headers={"Host": host, "Origin": f"http://{host}"}).status == 200


def test_a_browser_cannot_load_a_foreign_page_under_our_origin(proxy, upstream):
    typed = {"Sec-Fetch-Site": "none", "Sec-Fetch-Dest": "document"}
    fetched = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "empty"}
    node = {"Sec-Fetch-Mode": "cors"}
    assert [ask(proxy, "GET", upstream.base, None, each).status for each in (typed, fetched, node)] == [403, 403, 200]


def test_health_names_the_product_and_the_folder_but_not_its_path(proxy, data_dir, tmp_path):
    got = ask(proxy, "GET", "/__bili/health")
    health = json.loads(got.body)
    assert (health["product"], health["version"][0].isdigit()) == ("foldproof", True)
    assert health["data"] == data_identity(data_dir / ".." / data_dir.name) != data_identity(tmp_path)
    assert tmp_path.name.encode() not in got.body
    assert ask(proxy, "GET", "/__bili/missing").status == ask(proxy, "PUT", "/__bili/health").status == 404
