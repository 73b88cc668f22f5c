"""What is known of each model: its window, and whether it binds thinking to the prefix."""

import re
from typing import NamedTuple

from foldproof.ledger.store import Store

FALLBACK_WINDOW = 128_000
# Input limits. The first pattern that matches wins; a provider's own overflow error corrects any of them.
WINDOWS = (
    (r"claude-(?:opus-4[-.][6-9](?!\d)|sonnet-4[-.]6|(?:opus|sonnet|fable|mythos)-[5-9])", 1_000_000),
    (r"claude", 200_000),
    (r"gpt-4\.1", 1_000_000),
    (r"gpt-(?:5\.[6-9]|[6-9])", 922_000),
    (r"gpt-5", 272_000),
    (r"\bo[134]\b", 200_000),
    (r"gemini", 1_048_576),
)
BINDING = re.compile(r"claude-(?:(?:fable|mythos)-5[-.][1-9]|(?:opus|sonnet|haiku)-5[-.][5-9]|[a-z]+-[6-9])(?!\d)")

BAD_SIGNATURE = re.compile(
    r"Invalid `signature` in `thinking`|Invalid `data` in `redacted_thinking`|invalid_encrypted_content"
)
UNBOUND_THINKING = "The block is bound to a different conversation"
_OVERFLOW = re.compile(
    r"prompt is too long|context[_ ]length[_ ]exceeded|maximum context length|exceeds? the context window"
    r"|exceeds the maximum number of tokens|exceed_context_size|exceeded model token limit|request_too_large"
    r"|exceed context limit|exceeds the available context size|tokens exceed the configured limit"
    r'|"code": ?"?1261\b',
    re.IGNORECASE,
)
_COUNT = r"(\d{3,9})(?!\d)"
_LIMIT = re.compile(
    r'(?:tokens > |\+ \d{1,9} > |maximum context length is |tokens allowed \(?|"n_ctx": ?|token limit: ?'
    rf"|configured limit of ){_COUNT}"
)
_USED = re.compile(rf'(?:too long: |resulted in |token count \(|"n_prompt_tokens": ?|exceed context limit: ){_COUNT}')


class Model(NamedTuple):
    window: int
    source: str  # where the window's figure came from
    binding: bool


class Overflow(NamedTuple):
    """Either figure is 0 if the provider did not state it."""

    used: int
    limit: int


def overflow(error: str) -> Overflow | None:
    error = error.replace("\\u003e", ">")
    if not _OVERFLOW.search(error):
        return None
    used, limit = (int(m[1]) if (m := pattern.search(error)) else 0 for pattern in (_USED, _LIMIT))
    return Overflow(used, limit)


class Models:
    """Facts are learned for a model at one provider, since a self-hosted model may bear a familiar name."""

    def __init__(self, store: Store, window: int) -> None:
        self._store, self._window = store, window
        self._learned = {name: (window, bool(binding)) for name, window, binding in store.query("SELECT * FROM models")}

    def get(self, origin: str, name: str) -> Model:
        stated, binding = self._learned.get(f"{origin} {name}", (0, False))
        binding = binding or bool(BINDING.search(name))
        # A setting above the provider's stated limit could only ever overflow.
        if self._window and not 0 < stated < self._window:
            return Model(self._window, "settings", binding)
        if stated:
            return Model(stated, "the provider's error", binding)
        listed = next((window for pattern, window in WINDOWS if re.search(pattern, name, re.IGNORECASE)), 0)
        return Model(listed or FALLBACK_WINDOW, "the table of models" if listed else "the default", binding)

    def learn(self, origin: str, name: str, window: int = 0, binding: bool = False) -> None:
        key = f"{origin} {name}"
        known = self._learned.get(key, (0, False))
        self._learned[key] = window or known[0], binding or known[1]
        self._store.insert("INSERT OR REPLACE INTO models VALUES (?, ?, ?)", key, *self._learned[key])
