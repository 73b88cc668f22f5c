"""The valve: near the window, the view shrinks without the model's help."""

from dataclasses import dataclass

from foldproof_kernel.fold import Span, first_piece, fold
from foldproof_kernel.rewrite import rewrite, spend
from foldproof_kernel.spec import decreases, invariant
from foldproof_kernel.state import CLIPPED, RESULT, STUB, Limits, Slot, State, seam, total


@dataclass(frozen=True, slots=True)
class Drained:
    """The valve has dealt with the slots before index `at`."""

    state: State
    at: int


def enough(view: tuple[Slot, ...], piece: Span, need: int) -> int:
    """The first unit boundary at which the piece holds `need` tokens, or its end."""
    i = piece.lo
    size = 0
    while 0 <= i < min(piece.hi, len(view)) and not (size >= need and view[i].opens):
        decreases(lambda: piece.hi - i)
        size = size + view[i].tokens
        i = i + 1
    return i


def stub_piece(state: State, limits: Limits, at: int) -> Drained:
    """Fold as much of the first piece from `at` on as the low mark calls for."""
    view = state.view
    piece = first_piece(state, limits, Span(at, len(view)))
    if piece.lo == piece.hi:
        return Drained(state, len(view))
    hi = enough(view, piece, total(view) - limits.low + limits.stub)
    folded = fold(state, limits, piece.lo, hi, limits.stub, STUB).state
    return Drained(folded, piece.hi - (len(view) - len(folded.view)))


def drain(state: State, limits: Limits) -> State:
    """Fold into stubs, oldest first, down to the low mark."""
    done = Drained(state, 0)
    while done.at < len(done.state.view) and total(done.state.view) > limits.low:
        decreases(lambda: len(done.state.view) - done.at)
        done = stub_piece(done.state, limits, done.at)
    return done.state


def clippable(slot: Slot, limits: Limits) -> bool:
    return slot.tier == 0 and slot.kind == RESULT and slot.tokens > max(limits.clip, 0)


def largest_result(view: tuple[Slot, ...], limits: Limits) -> int:
    """The index of the first largest result that clipping would shrink, or the length of the view."""
    best = len(view)
    i = 0
    while i < len(view):
        invariant(lambda: i >= 0)
        invariant(lambda: best == len(view) or (0 <= best < len(view) and clippable(view[best], limits)))
        decreases(lambda: len(view) - i)
        if clippable(view[i], limits) and (best == len(view) or view[i].tokens > view[best].tokens):
            best = i
        i = i + 1
    return best


def clip(state: State, limits: Limits) -> State:
    """The last resort, when what is protected will not fit: clip its tool results, largest first."""
    current = state
    while total(current.view) > limits.high:
        decreases(lambda: total(current.view) - limits.high)
        at = largest_result(current.view, limits)
        if at == len(current.view):
            return current
        current = rewrite(current, at, limits.clip, 0, CLIPPED)
    return current


def valve(state: State, limits: Limits) -> State:
    if total(state.view) <= limits.high:
        return state
    relieved = clip(drain(state, limits), limits)
    return spend(relieved, limits, seam(state.view, relieved.view))
