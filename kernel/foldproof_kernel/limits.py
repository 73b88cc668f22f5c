"""From settings and a window to the thresholds that the other decisions use."""

from dataclasses import dataclass

from foldproof_kernel.state import Limits


@dataclass(frozen=True, slots=True)
class Policy:
    """The settings that shape folding. Sizes are in tokens and shares in percent."""

    tail_messages: int
    tail_tokens: int
    floor: int
    step: int
    least: int
    clip: int
    stub: int
    receipt: int
    tier2_blocks: int
    tier3_blocks: int


def default_policy() -> Policy:
    return Policy(
        tail_messages=5,
        tail_tokens=5_000,
        floor=50_000,
        step=50_000,
        least=1_500,
        clip=8_000,
        stub=160,
        receipt=24,
        tier2_blocks=5,
        tier3_blocks=10,
    )


def limits_for(policy: Policy, window: int, reserve: int, head: int) -> Limits:
    """`reserve` is the room asked for the reply, and `head` the size of the system prompt and tools."""
    # Clients ask for far more output than they get, so the reserve takes at most a quarter; the rest covers error.
    room = window - min(reserve, window // 4) - window // 20
    high = max(room - head, 0)
    step = min(policy.step, window // 4)
    return Limits(
        tail_slots=policy.tail_messages,
        tail_tokens=min(policy.tail_tokens, window // 10),
        high=high,
        # A head near half the window would put the low mark at nothing, and the valve would take every summary.
        low=max(window // 2 - head, high // 3),
        oversize=high * 3 // 4,
        clip=max(min(policy.clip, high // 16), policy.stub),
        stub=policy.stub,
        receipt=policy.receipt,
        floor=min(policy.floor, window * 45 // 100) - head,
        step=step,
        gain=step * 45 // 100,
        urgent=min(window * 3 // 4 - head, high * 9 // 10),
        urgent_step=step // 5,
        least=min(policy.least, step // 8),
        tier2_blocks=policy.tier2_blocks,
        tier2_tokens=step * 3 // 2,
        tier3_blocks=policy.tier3_blocks,
    )
