"""Loop annotations. The verifier proves them; at run time their bodies are never called."""

from collections.abc import Callable


def invariant(holds: Callable[[], bool]) -> None:
    """First in a loop's body: true each time the loop's condition is tested, the last time included."""


def decreases(measure: Callable[[], int]) -> None:
    """Never negative inside the loop, and smaller after each pass, so the loop ends."""
