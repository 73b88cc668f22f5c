"""The wires as the simulation speaks them. They share no code with the proxy's codecs, so they check them."""

from foldproof.sim.wires.anthropic import Anthropic
from foldproof.sim.wires.base import Wire
from foldproof.sim.wires.chat import Chat
from foldproof.sim.wires.gemini import Gemini
from foldproof.sim.wires.responses import Responses

WIRES = ("anthropic", "chat", "responses", "gemini")

# A dialect is a wire and a model; the provider takes its rules from the model's name.
DIALECTS: dict[str, tuple[Wire, str]] = {
    "anthropic": (Anthropic(), "claude-opus-5"),
    "anthropic-bound": (Anthropic(), "claude-opus-5-6"),
    "chat": (Chat(), "gpt-4.1"),
    "chat-deepseek": (Chat(), "deepseek-reasoner"),
    "responses": (Responses(), "gpt-5.5"),
    "responses-lite": (Responses(tools_in_input=True), "gpt-6.3-astra"),
    "gemini": (Gemini(), "gemini-3-pro"),
}

# The end of a path, its wire, and whether it only counts tokens.
ROUTES = (
    ("/messages", "anthropic", False),
    ("/messages/count_tokens", "anthropic", True),
    ("/chat/completions", "chat", False),
    ("/responses", "responses", False),
    ("/responses/input_tokens", "responses", True),
    (":generateContent", "gemini", False),
    (":streamGenerateContent", "gemini", False),
    (":countTokens", "gemini", True),
)
