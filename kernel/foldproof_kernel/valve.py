"""The valve: near the window, the view shrinks without the model's help."""

from foldproof_kernel.fold import Span, fold, project
from foldproof_kernel.rewrite import rewrite, spend
from foldproof_kernel.state import CLIPPED, RESULT, STUB, Limits, Slot, State, seam, total


def enough(view: tuple[Slot, ...], piece: Span, need: int) -> int:
    """The first unit boundary at which the piece holds `need` tokens, or its end."""
    i = piece.lo
    size = 0
    while 0 <= i < min(piece.hi, len(view)) and not (size >= need and view[i].opens):
        size = size + view[i].tokens
        i = i + 1
    return i


def drain(state: State, limits: Limits) -> State:
    """Fold into stubs, oldest first, down to the low mark."""
    current = state
    piece = project(current, limits, 0, len(current.view))
    while piece.lo < piece.hi and total(current.view) > limits.low:
        hi = enough(current.view, piece, total(current.view) - limits.low + limits.stub)
        folded = fold(current, limits, piece.lo, hi, limits.stub, STUB).state
        after = piece.hi - (len(current.view) - len(folded.view))
        current = folded
        piece = project(current, limits, after, len(current.view))
    return current


def largest_result(view: tuple[Slot, ...], limits: Limits) -> int:
    """The index of the largest result that clipping would shrink, or the length of the view."""
    best = len(view)
    size = max(limits.clip, 0)
    i = 0
    while i < len(view):
        if view[i].kind == RESULT and view[i].tokens > size:
            best = i
            size = view[i].tokens
        i = i + 1
    return best


def clip(state: State, limits: Limits) -> State:
    """The last resort, when what is protected will not fit: clip its tool results, largest first."""
    current = state
    while total(current.view) > limits.high:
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
