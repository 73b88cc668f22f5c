"""The two workloads, as sizes in tokens."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from foldproof.sim import Workload, count_tokens, made_up_files

SEED = 0
HEAD = 2_000  # system prompt and tools, the guidance included
RESERVE = 4_096
FRAMING = 20  # what a wire adds around a message or a call
STEADY_TOKENS = 9_600


class Step(NamedTuple):
    """One call: what the user says first, the model's reply, and its tools' output. A zero means none."""

    prompt: int
    reply: int
    result: int


def steady() -> Iterator[Step]:
    """The source's load: every call adds the same amount, and the user speaks at every tenth."""
    for number in count():
        prompt = 0 if number % 10 else 100
        yield Step(prompt, 200, STEADY_TOKENS - 200 - prompt)


def workload(seed: int = SEED) -> Workload:
    return Workload(seed, made_up_files())


def coding(seed: int = SEED) -> Iterator[Step]:
    """The sizes of the session that the scripted agent plays through the real proxy."""
    work = workload(seed)
    while True:
        prompt, reply = work.advance()
        said = [reply.thinking, reply.text, *(call.text for call in reply.calls)]
        yield Step(_size([prompt]), _size(said), _size([work.execute(call) for call in reply.calls]))


def _size(texts: list[str]) -> int:
    return sum(count_tokens(text) + FRAMING for text in texts if text)
