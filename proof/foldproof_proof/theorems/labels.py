"""The kernel's enumerations are plain integers, and the other theorems would still hold if two of them were equal."""

from foldproof_kernel.fold import ACCEPTED, EMPTY_BATCH, NO_SAVING, NOT_IN_VIEW, OVERLAP, PROTECTED, REVERSED
from foldproof_kernel.state import (
    ASSISTANT,
    BLOCK,
    CLIPPED,
    NOTICE,
    POINTER,
    REMINDER,
    RESULT,
    SPENT,
    STUB,
    SUMMARY,
    USER,
    WHOLE,
)


def distinct(labels: tuple[int, ...]) -> bool:
    return all(labels[i] != labels[j] for j in range(len(labels)) for i in range(j))


def labels_are_distinct() -> None:
    """No two kinds of slot, no two forms and no two reasons for refusing a fold share a number."""
    assert distinct((USER, REMINDER, ASSISTANT, RESULT, NOTICE, BLOCK))
    assert distinct((WHOLE, CLIPPED, SPENT, SUMMARY, POINTER, STUB))
    assert distinct((ACCEPTED, NOT_IN_VIEW, REVERSED, PROTECTED, NO_SAVING, EMPTY_BATCH, OVERLAP))
