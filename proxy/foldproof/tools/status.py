"""`acp_status`: where the conversation stands."""

from foldproof import stats
from foldproof.prompts import note
from foldproof.tools.arguments import Arguments
from foldproof.tools.result import Result
from foldproof.turn.session import Session
from foldproof.view import refs, tokens
from foldproof_kernel.nudge import offer
from foldproof_kernel.scale import UNIT_SCALE
from foldproof_kernel.state import Slot, total

MOST_BLOCKS = 30


def acp_status(session: Session, arguments: Arguments) -> Result:
    state = session.state
    blocks = [slot for slot in state.view if slot.tier]
    calls = stats.calls(session.services.ledger.store, session.branch.step)
    lines = [_usage(session), stats.cache_line(stats.summarise(calls))]
    if len(blocks) > MOST_BLOCKS:
        lines.append(note("status_older", count=len(blocks) - MOST_BLOCKS))
    lines += [_block(session, slot) for slot in blocks[-MOST_BLOCKS:]]
    spans = offer(state, session.limits, session.draft.pace)
    lines.append(note("status_ranges", ranges=session.range_list(spans)) if spans else note("status_no_ranges"))
    return Result("\n".join(lines))


def _usage(session: Session) -> str:
    state, facts = session.state, session.draft.facts
    size, unfolded = (
        tokens.brief((session.outfit.tokens + estimate) * facts.scale // UNIT_SCALE)
        for estimate in (total(state.view), facts.unfolded)
    )
    return note(
        "status",
        size=size,
        window=f"{session.model.window:,}",
        source=session.model.source,
        entries=state.entries,
        blocks=state.blocks,
        unfolded=unfolded,
    )


def _block(session: Session, slot: Slot) -> str:
    words = session.draft.words(slot.id)
    return note(
        "status_block",
        ref=refs.ref(slot.id),
        range=refs.entries(slot.lo, slot.hi),
        tier=slot.tier,
        size=tokens.brief(slot.tokens),
        about=(words.purpose == "summary" and words.topic) or words.purpose,
    )
