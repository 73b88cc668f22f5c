"""The limits that follow from a window."""

from dataclasses import replace

from foldproof_kernel.limits import Policy, default_policy, limits_for
from foldproof_kernel.state import Limits
from foldproof_kernel.turn import squeezed
from foldproof_proof.hints import requires
from foldproof_proof.theorems.window import sensible


def limits_are_as_designed(policy: Policy, window: int, reserve: int, head: int) -> None:
    """Each threshold is the share of the window, or of the step, that the design gives it."""
    limits = limits_for(policy, window, reserve, head)
    assert limits.floor + head == min(policy.floor, window * 45 // 100)
    assert limits.step == min(policy.step, window // 4)
    assert limits.gain == limits.step * 45 // 100 and limits.urgent_step == limits.step // 5
    assert limits.least == min(policy.least, limits.step // 8)
    assert limits.tier2_tokens == limits.step * 3 // 2
    assert limits.high == max(window - min(reserve, window // 4) - window // 20 - head, 0)
    assert limits.low == max(window // 2 - head, limits.high // 3)
    assert limits.urgent == min(window * 3 // 4 - head, limits.high * 9 // 10)
    assert limits.oversize == limits.high * 3 // 4
    assert limits.clip == max(min(policy.clip, limits.high // 16), policy.stub)
    assert limits.tail_slots == policy.tail_messages and limits.tail_tokens == min(policy.tail_tokens, window // 10)
    assert (limits.stub, limits.receipt) == (policy.stub, policy.receipt)
    assert (limits.tier2_blocks, limits.tier3_blocks) == (policy.tier2_blocks, policy.tier3_blocks)


def limits_are_sensible(policy: Policy, window: int, reserve: int, head: int) -> None:
    """The limits meet the other theorems' premises, urgency comes before the valve, and the reply has room."""
    requires(window >= 0 and reserve >= 0 and head >= 0 and policy.stub >= 0 and policy.receipt >= 0)
    limits = limits_for(policy, window, reserve, head)
    assert sensible(limits)
    assert limits.urgent <= limits.high
    assert limits.high == 0 or head + limits.high + min(reserve, window // 4) <= window


def large_windows_are_kept_as_lean(window: int, reserve: int, head: int) -> None:
    """By default every window from 200K up has a floor and a step of 50K, and a tail of 5 messages and 5K tokens."""
    requires(window >= 200_000)
    limits = limits_for(default_policy(), window, reserve, head)
    assert limits.floor + head == limits.step == 50_000 and limits.gain == 22_500
    assert limits.stub > 0 and limits.receipt > 0
    assert limits.tail_slots == 5 and limits.tail_tokens == 5_000
    assert limits.tier2_blocks == 5 and limits.tier2_tokens == 75_000 and limits.tier3_blocks == 10


def refused_view_opens_the_valve(limits: Limits, size: int) -> None:
    """Once the provider has refused a view as too large, it is above the valve's high mark."""
    requires(size > 0)
    after = squeezed(limits, size)
    assert size > after.high and (sensible(after) or not sensible(limits))
    lowered = replace(limits, high=size * 3 // 4, low=min(limits.low, size // 2))
    assert after == (limits if size > limits.high else lowered)
