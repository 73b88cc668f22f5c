"""The clients that `foldproof run` knows."""

from collections.abc import Callable
from typing import NamedTuple

from foldproof.launch import claude, codex, hooked
from foldproof.launch.launch import Launch


class Client(NamedTuple):
    title: str
    package: str  # on npm
    route: Callable[[Launch], None]  # changes the launch, or raises Unroutable and changes nothing


CLIENTS = {
    "claude": Client("Claude Code", "@anthropic-ai/claude-code", claude.route),
    "codex": Client("Codex", "@openai/codex", codex.route),
    "gemini": Client("Gemini CLI", "@google/gemini-cli", hooked.preload),
    "opencode": Client("opencode", "opencode-ai", hooked.opencode),
    "pi": Client("pi", "@mariozechner/pi-coding-agent", hooked.pi),
    "qwen": Client("Qwen Code", "@qwen-code/qwen-code", hooked.preload),
}
