"""Every setting, with its default and its line in the manual."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from foldproof_kernel.limits import default_policy

T = TypeVar("T")
POLICY = default_policy()


def default_data_dir() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / "foldproof"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "foldproof"


def setting(default: T, help: str, least: int = 0, most: int = 100_000_000) -> T:
    """A number must be its default, or lie from `least` to `most`."""
    return field(default=default, metadata={"help": help, "least": least, "most": most})


@dataclass(frozen=True)
class Settings:
    port: int = setting(8787, "The loopback port to listen on; 0 picks a free one.", most=65_535)
    data_dir: Path = field(default_factory=default_data_dir, metadata={"help": "Where the ledger and exports live."})
    window: int = setting(0, "The model's context window in tokens; 0 works it out for each model.", least=1_000)
    step: int = setting(POLICY.step, "The most growth between nudges, in tokens, up to a quarter of the window.", 100)
    floor: int = setting(POLICY.floor, "No nudge comes below this many tokens, or 45% of the window if that is less.")
    tail_messages: int = setting(POLICY.tail_messages, "The newest messages that are never folded.")
    tail_tokens: int = setting(POLICY.tail_tokens, "The newest tokens that are never folded.")
    protected_tools: tuple[str, ...] = setting((), "Tools whose calls and results are never folded.")
    recall: bool = setting(True, "Follow a user message with the folded passages that match it well.")
    advisor: bool = setting(True, "Tell the model now and then which items in its context are large.")
    stall_seconds: int = setting(600, "How long a provider may stay silent before the request fails.", 1, 86_400)
