"""Who may call the proxy, and where it may be sent. Pure functions: nothing here opens a connection."""

import re
import socket
from collections.abc import Mapping
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

from foldproof.errors import Refusal

PREFIX = "/bili/"
ADMIN = "/__bili"
DEFAULT_PORTS = {"http": 80, "https": 443}
# Cloud metadata services that are not in a link-local range.
METADATA = (ip_address("fd00:ec2::254"), ip_address("100.100.100.200"))

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?", re.IGNORECASE)
# Some clients tidy `//` in a base URL down to `/`.
_UPSTREAM = re.compile(r"(https?)://?([^/?#]*)(.*)", re.IGNORECASE)
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|((?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?))(?::([0-9]{1,5}))?")


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @property
    def address(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def authority(self) -> str:
        return self.address.removesuffix(f":{DEFAULT_PORTS[self.scheme]}")

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.authority}"


def check_caller(headers: Mapping[str, str]) -> None:
    """A web page can reach loopback, by its own name (DNS rebinding) or by ours."""
    host = headers.get("host", "")
    if not _OWN_HOST.fullmatch(host):
        raise Refusal("the Host header must name 127.0.0.1 or localhost", 403)
    if headers.get("origin", f"http://{host}").lower() != f"http://{host}".lower():
        raise Refusal("requests from another Origin are refused", 403)


def check_not_browsing(headers: Mapping[str, str]) -> None:
    """A browser's GET has no Origin, and a page relayed to it would run with the dashboard's origin."""
    if headers.get("sec-fetch-site", "none") != "none" or headers.get("sec-fetch-dest", "empty") != "empty":
        raise Refusal("the proxy does not relay for web pages", 403)


def split_upstream(path: str) -> tuple[Origin, str]:
    """The provider, and the path and query there. No error repeats the URL, which may hold a key."""
    url = _UPSTREAM.fullmatch(path, len(PREFIX)) if path.startswith(PREFIX) else None
    if not url:
        raise Refusal(f"the path must be {PREFIX} and the provider's URL, as in {PREFIX}https://api.anthropic.com", 404)
    scheme, target = url[1].lower(), url[3] if url[3].startswith("/") else "/" + url[3]
    if "@" in url[2]:
        raise Refusal("the provider's URL must not hold a user or password; send an Authorization header")
    parts = _AUTHORITY.fullmatch(url[2].lower())
    if not parts or not 0 < (port := int(parts[3] or DEFAULT_PORTS[scheme])) < 65536:
        raise Refusal("the provider's URL has no valid host and port")
    if target.startswith(ADMIN):
        raise Refusal("a proxy's own pages are not relayed", 403)
    return Origin(scheme, parts[1] or parts[2], port), target


@lru_cache(maxsize=256)
def address_of(host: str) -> IPv4Address | IPv6Address | None:
    """The address that a host spells in any notation, such as 127.1 or ::ffff:7f00:1; None for a name."""
    host = host.rstrip(".")
    if host == "localhost" or host.endswith(".localhost"):
        return IPv4Address("127.0.0.1")
    try:
        if ":" not in host:
            return IPv4Address(socket.inet_aton(host))
        address = IPv6Address(host.partition("%")[0])
    except (OSError, ValueError):
        return None
    return address.ipv4_mapped or address


def is_loopback(host: str) -> bool:
    address = address_of(host)
    return address is not None and (address.is_loopback or address.is_unspecified)


def check_upstream(host: str, port: int, own_port: int) -> None:
    """Applied to the host in the URL, and again to each address that it resolves to."""
    if port == own_port and is_loopback(host):
        raise Refusal("the provider's URL points back at this proxy", 403)
    address = address_of(host)
    if address is not None and (address.is_link_local or address in METADATA):
        raise Refusal("the provider's URL points at a link-local or metadata address", 403)
