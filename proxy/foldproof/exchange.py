"""What the pipeline needs from HTTP: one client request, and calls to the provider on its behalf."""

from collections.abc import Callable, Mapping
from typing import Protocol


class ClientLeft(Exception):
    """The client hung up, or the proxy is stopping. The call to the provider has been cancelled."""


class UpstreamFailed(Exception):
    """The provider could not be reached, stalled, or broke off. The text names the cause and holds no secret."""


class Buffer(bytearray):
    """Memory for a request's body."""

    def filled(self, count: int) -> None:
        """The first `count` bytes have arrived, and the newest of them are still in the processor's cache."""


class Response(Protocol):
    """The provider's response. Its body comes decoded."""

    @property
    def status(self) -> int: ...

    def header(self, name: str) -> str | None: ...

    def read(self) -> bytes:
        """Whatever has arrived, as soon as there is any; empty at the end."""

    def close(self) -> None:
        """Give the connection back if the body was read to its end, and drop it otherwise."""


class Exchange(Protocol):
    @property
    def origin(self) -> str:
        """The provider's scheme, host and port."""

    @property
    def target(self) -> str:
        """The path and query at the provider. The query may hold a key."""

    @property
    def headers(self) -> Mapping[str, str]:
        """The client's, with names in lower case."""

    @property
    def buffer(self) -> bytearray:
        """Starts with the decoded body. It came from `Pipeline.buffer` and is the pipeline's to keep."""

    @property
    def size(self) -> int: ...

    @property
    def begun(self) -> bool:
        """The client has been sent a status."""

    def relay(self) -> None:
        """Pass the request on as it came and the response back."""

    def call(self, body: bytes, meanwhile: Callable[[], None] | None = None) -> Response:
        """Send the request with this body in place of the client's, and run `meanwhile` once it has gone."""

    def respond(self, status: int, body: bytes, like: Response | None = None) -> None:
        """Answer whole, with the end-to-end headers of `like`, or else as JSON."""

    def write(self, data: bytes, like: Response, last: bool = False) -> None:
        """Stream these bytes at once. The first write sends the status and end-to-end headers of `like`."""

    def on_silence(self, act: Callable[[], None]) -> None:
        """Have `call`, `sleep` and `Response.read` run `act`, on this thread, whenever the client has had no bytes for
        the keep-alive interval."""

    def sleep(self, seconds: float) -> None: ...
