"""A client's command line and environment, as its adapter changes them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from foldproof.errors import Refusal
from foldproof.http.guards import PREFIX, split_upstream


class Unroutable(Exception):
    """It is not certain where the client would send its key, or the proxy cannot fold there. It runs as it is."""


@dataclass
class Launch:
    program: str
    args: list[str]
    env: dict[str, str]
    cwd: Path
    proxy: str  # its URL
    scratch: Path  # private, and removed when the client ends

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    def through_proxy(self, upstream: object) -> str:
        if not isinstance(upstream, str):
            raise Unroutable("its base URL is not text")
        base = PREFIX + upstream.strip().removeprefix(self.proxy + PREFIX).rstrip("/")
        try:
            split_upstream(base)
        except Refusal:
            raise Unroutable("its base URL is not an http or https URL without a password") from None
        return self.proxy + base

    def options(self, *names: str) -> Iterator[tuple[slice, str]]:
        """The place and the value of each use of an option, as `--name value`, `--name=value` or `-nvalue`."""
        for at, word in enumerate(self.flags):
            for name in names:
                if word == name and at + 1 < len(self.args):
                    yield slice(at, at + 2), self.args[at + 1]
                elif word.startswith(name + "=") or (len(name) == 2 < len(word) and word.startswith(name)):
                    yield slice(at, at + 1), word[len(name) :].removeprefix("=")

    def option(self, *names: str) -> str | None:
        return next((value for _, value in reversed(list(self.options(*names)))), None)

    @property
    def flags(self) -> list[str]:
        return self.args[: self.args.index("--")] if "--" in self.args else self.args

    def reach_loopback_directly(self) -> None:
        """A forward proxy in the environment is for foldproof to use; through it, 127.0.0.1 is another machine."""
        host = urlsplit(self.proxy).hostname
        for name, other in (("no_proxy", "NO_PROXY"), ("NO_PROXY", "no_proxy")):
            listed = self.env.get(name) or self.env.get(other, "")
            if listed != "*" and host not in listed.split(","):
                listed = f"{listed},{host}".lstrip(",")
            self.env[name] = listed
