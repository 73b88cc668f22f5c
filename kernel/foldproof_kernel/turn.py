"""What happens to the view just before each request goes out."""

from dataclasses import dataclass, replace

from foldproof_kernel.nudge import Pace, folded
from foldproof_kernel.rewrite import strip
from foldproof_kernel.state import Limits, State, total
from foldproof_kernel.valve import valve


@dataclass(frozen=True, slots=True)
class Settled:
    state: State
    pace: Pace


def settle(state: State, limits: Limits, pace: Pace, binding: bool, continuation: bool) -> Settled:
    """Open the valve if need be, then strip the thinking that edits have invalidated. A continuation stays as it is."""
    if continuation:
        return Settled(state, pace)
    relieved = valve(state, limits)
    stripped = strip(relieved, binding)
    if relieved.edits == state.edits:
        return Settled(stripped, pace)
    return Settled(stripped, folded(pace, total(state.view), total(stripped.view), False))


def squeezed(limits: Limits, size: int) -> Limits:
    """The provider refused a view of this size, so the valve must open whatever the estimate says."""
    if size > limits.high:
        return limits
    return replace(limits, high=size * 3 // 4, low=min(limits.low, size // 2))
