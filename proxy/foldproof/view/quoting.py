"""Keeps other people's text from passing for our tags, notes and range lists."""

import re

_BRACKETS = str.maketrans("⟦⟧", "[]")
_OURS = re.compile(
    r"^(?=[ \t*·-]{0,40}+(?:[mb]\d++ ?(?:[–-]|\.\.) ?[mb]\d|\[A note from the context manager))", re.MULTILINE
)


def defused(text: str) -> str:
    """For words that go into a block: only what imitates us is changed."""
    return _OURS.sub("> ", text.translate(_BRACKETS))


def quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.translate(_BRACKETS).splitlines())


def one_line(text: str) -> str:
    return " ".join(text.translate(_BRACKETS).split())
