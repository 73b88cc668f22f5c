"""What each call to the provider cost, and why its uncached tokens were not read from the cache."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from foldproof.ledger.ledger import LEDGER_FILE, PATH
from foldproof.ledger.store import Store

CAUSES = {
    "new": "new text",
    "fold": "folds",
    "idle": "expiry while idle",
    "switch": "a switch of model or key",
    "client": "the client's own edits",
    "unexplained": "unexplained",
}
EDIT_CAUSES = {"fold": "fold", "valve": "fold", "revision": "client"}
SHORTEST_TTL = 300  # assumed where the client names no lifetime


class Call(NamedTuple):
    step: int
    conversation: int
    at: float
    model: str
    hidden: bool  # the client never saw this round end
    context: int
    read: int
    output: int
    own_output: int  # written for our tools
    unfolded: int  # what the client's request would have counted as it came
    edit: str  # the first edit since the call before
    folds: int  # edits since then that folded something
    new: int  # uncached tokens that were new text
    cause: str  # of the other uncached tokens


@dataclass(frozen=True, slots=True)
class Summary:
    requests: int
    folds: int
    context: int
    peak_context: int
    input: int
    cache_read: int
    cache_read_share: float
    uncached: dict[str, int]  # by cause; they sum to `input` less `cache_read`
    folding_cost: int  # all the tokens of hidden rounds, and what the model wrote for our tools
    tokens_saved: int  # against sending every request unfolded, net of `folding_cost`


class _Since(NamedTuple):
    """What has happened on a branch since its last call."""

    last: Call | None = None
    ttl: int = 0
    grown: int = 0  # estimated
    edit: str = ""
    folds: int = 0


def calls(store: Store, tip: int | None = None) -> Iterator[Call]:
    """Every call in the store, or those on the way to one step. A branch's calls come in order."""
    scope, values = (
        (f"{PATH} SELECT {{}} FROM path JOIN {{}} ON path.id = {{}}", (tip,)) if tip else ("SELECT {} FROM {}", ())
    )
    steps = store.query(scope.format("s.id, parent, conversation, edit, size, unfolded", "steps s", "s.id"), *values)
    columns = "asked, r.id, at, model, new_key, ttl, input, read, output, hidden, step != asked"
    replies = defaultdict(list)
    for asked, _, *reply in sorted(store.query(scope.format(columns, "replies r", "asked"), *values)):
        replies[asked].append(reply)
    known: dict[int | None, tuple[_Since, int, int]] = {None: (_Since(), 0, 0)}
    for step, parent, conversation, edit, size, unfolded in sorted(steps):
        since, size_before, unfolded_before = known[parent]
        since = since._replace(
            grown=since.grown + max(unfolded - unfolded_before if edit else size - size_before, 0),
            edit=since.edit or edit,
            folds=since.folds + (EDIT_CAUSES.get(edit) == "fold"),
        )
        for at, model, new_key, ttl, context, read, output, hidden, folded in replies.get(step, ()):
            scale = context / max(size, 1)
            new, cause = _attribute(since, at, model, new_key, context, scale)
            call = Call(
                *(step, conversation, at, model, bool(hidden), context, read, output),
                *(output if hidden or folded else 0, round(unfolded * scale), since.edit, since.folds),
                *(min(new, context - read), cause),
            )
            since = _Since(call, ttl)
            yield call
        known[step] = since, size, unfolded


def _attribute(since: _Since, at: float, model: str, new_key: bool, context: int, scale: float) -> tuple[int, str]:
    """How much of the prompt is new, and the first cause that would have lost the rest of it from the cache."""
    last = since.last
    if last is None:
        return context, "new"
    switched = new_key or model != last.model
    new = round(since.grown * scale) if since.edit or switched else max(context - last.context, 0)
    if switched:
        return new, "switch"
    if at - last.at > (since.ttl or SHORTEST_TTL):
        return new, "idle"
    return new, EDIT_CAUSES.get(since.edit, "unexplained")


def summarise(of: Iterable[Call]) -> Summary:
    made = list(of)
    uncached = dict.fromkeys(CAUSES, 0)
    for call in made:
        uncached["new"] += call.new
        uncached[call.cause] += call.context - call.read - call.new
    sent, read = sum(call.context for call in made), sum(call.read for call in made)
    cost = sum(call.own_output + (call.context if call.hidden else 0) for call in made)
    return Summary(
        requests=sum(not call.hidden for call in made),
        folds=sum(call.folds for call in made),
        context=made[-1].context if made else 0,
        peak_context=max((call.context for call in made), default=0),
        input=sent,
        cache_read=read,
        cache_read_share=read / sent if sent else 0.0,
        uncached=uncached,
        folding_cost=cost,
        tokens_saved=sum(call.unfolded - call.context for call in made if not call.hidden) - cost,
    )


def cache_line(summary: Summary) -> str:
    causes = ", ".join(f"{CAUSES[cause]} {count:,}" for cause, count in summary.uncached.items() if count)
    return f"Cache: {summary.cache_read_share:.1%} of input was read from it. Uncached tokens: {causes or 'none'}."


def since(folder: Path, started_at: float) -> Summary:
    with closing(Store(folder / LEDGER_FILE)) as store:
        return summarise(call for call in calls(store) if call.at >= started_at)
