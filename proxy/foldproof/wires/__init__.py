"""The codecs, one for each provider's format."""

from foldproof.wires.anthropic import Anthropic
from foldproof.wires.base import Purpose, Wire
from foldproof.wires.chat import Chat
from foldproof.wires.gemini import Gemini
from foldproof.wires.responses import Responses

WIRES: dict[str, Wire] = {wire.name: wire for wire in (Anthropic(), Chat(), Responses(), Gemini())}


def route(path: str) -> tuple[Wire, Purpose] | None:
    """The wire of a POST to this upstream path. Only its ending counts, since base URLs have prefixes."""
    path = path.partition("?")[0].rstrip("/")
    for wire in WIRES.values():
        if purpose := wire.purpose(path):
            return wire, purpose
    return None
