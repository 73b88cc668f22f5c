"""Which forward proxy, if any, the environment names for a provider."""

from base64 import b64encode
from collections.abc import Mapping
from ipaddress import ip_network
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

from foldproof.exchange import UpstreamFailed
from foldproof.http.guards import Origin, address_of, is_loopback
from foldproof.http.message import Fields


class Forward(NamedTuple):
    origin: Origin
    credentials: Fields


def forward_for(origin: Origin, environ: Mapping[str, str]) -> Forward | None:
    def variable(name: str) -> str:
        return environ.get(name, environ.get(name.upper(), "")).strip()

    name = next(filter(variable, (f"{origin.scheme}_proxy", "all_proxy")), None)
    exempt = variable("no_proxy").lower().replace(",", " ").split()
    if name is None or is_loopback(origin.host) or any(_covers(entry, origin) for entry in exempt):
        return None
    value = variable(name)
    try:
        url = urlsplit(value if "://" in value else f"http://{value}")
        port = url.port or 80
    except ValueError:
        raise UpstreamFailed(f"{name} is not a valid URL") from None
    if url.scheme != "http" or not url.hostname:
        raise UpstreamFailed(f"{name} must be an http:// URL; SOCKS and TLS to the forward proxy are not supported")
    credentials = []
    if url.username is not None:
        secret = b64encode(unquote_to_bytes(f"{url.username}:{url.password or ''}")).decode()
        credentials.append(("Proxy-Authorization", f"Basic {secret}"))
    return Forward(Origin("http", url.hostname, port), credentials)


def _covers(entry: str, origin: Origin) -> bool:
    if "/" in entry:
        try:
            return (address := address_of(origin.host)) is not None and address in ip_network(entry, strict=False)
        except ValueError:
            return False
    suffix = "." + entry.lstrip("*.")
    return entry == "*" or any(f".{name}".endswith(suffix) for name in (origin.host, origin.address))
