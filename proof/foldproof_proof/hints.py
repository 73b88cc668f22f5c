"""What a theorem may say beside `assert`. Only `requires` affects its meaning; the rest steer its proof."""

from collections.abc import Callable

from foldproof_replay.run import UnmetPremiseError


def requires(premise: bool) -> None:
    """The theorem speaks only of arguments for which this holds."""
    if not premise:
        raise UnmetPremiseError


def use(theorem: Callable[..., None], *arguments: object) -> bool:
    """Rely on another theorem: if these arguments meet its premises, its assertions hold."""
    return True


def hide(*functions: Callable[..., object]) -> None:
    """From here on, know nothing of these functions but that the same arguments give the same result."""


def at_calls(function: Callable[..., object], uses: Callable[..., object]) -> None:
    """At each later call of the function, run the `use` in the lambda. It takes the function's parameters by name."""


def during(function: Callable[..., object], holds: Callable[..., bool]) -> None:
    """Prove and use one more invariant of the function's loop. The lambda takes the function's locals by name."""


def without_sum_lemma() -> None:
    """Switch off the encoding's one lemma, in order to prove it."""
