"""The last step before a request goes out."""

from foldproof_kernel.nudge import Pace, folded
from foldproof_kernel.rewrite import spend, strip
from foldproof_kernel.state import NOTICE, Limits, State, covering, seam, total
from foldproof_kernel.turn import Settled, settle
from foldproof_kernel.valve import clip, drain, valve
from foldproof_proof.hints import during, hide, requires, use
from foldproof_proof.theorems.edits import guarded, lawful, rewrites_are_lawful, shown
from foldproof_proof.theorems.invariant import well_formed
from foldproof_proof.theorems.relieving import clipped, protected_content_survives_the_valve
from foldproof_proof.theorems.rewriting import strip_keeps_invariant, stripped, stripping_drops_only_unsound_thinking
from foldproof_proof.theorems.window import least_size, sensible, the_view_fits_the_window


def continuation_is_not_edited(state: State, limits: Limits, pace: Pace, binding: bool) -> None:
    """A request that continues a paused turn goes out with the view as it is."""
    hide(valve, strip)
    assert settle(state, limits, pace, binding, True) == Settled(state, pace)


def valve_is_never_held(state: State, limits: Limits, pace: Pace, binding: bool) -> None:
    """Whatever usage was reported, the valve acts at once; its edit restarts the count of growth, and is no sliver."""
    hide(valve, strip, total)
    relieved = valve(state, limits)
    settled = settle(state, limits, pace, binding, False)
    assert settled.state == strip(relieved, binding)
    restarted = folded(pace, total(state.view), total(settled.state.view), False)
    assert settled.pace == (pace if relieved.edits == state.edits else restarted)


def stripping_is_lawful(state: State, binding: bool, entry: int) -> None:
    """Stripping is a lawful edit. It takes only unsound thinking, and only on a model that binds it."""
    hide(well_formed, shown, covering, strip)
    requires(well_formed(state))
    after = strip(state, binding)
    at = covering(state.view, entry)
    use(strip_keeps_invariant, state, binding, at)
    use(stripping_drops_only_unsound_thinking, state, binding, at)
    use(rewrites_are_lawful, state, after, entry)
    old = shown(state, entry)
    assert lawful(state, after, entry)
    if 0 <= entry < state.entries:
        assert shown(after, entry) == (stripped(old, state.sound) if binding and state.sound != state.entries else old)


def protected_content_survives_settling(
    state: State, limits: Limits, pace: Pace, binding: bool, continuation: bool, entry: int
) -> None:
    """Settling is a lawful edit. A protected message at most loses its thinking, or is a result that is clipped."""
    hide(well_formed, shown, guarded, total, valve, strip)
    requires(well_formed(state))
    relieved = valve(state, limits)
    use(protected_content_survives_the_valve, state, limits, entry)
    use(stripping_is_lawful, relieved, binding, entry)
    after = settle(state, limits, pace, binding, continuation).state
    assert lawful(state, after, entry)
    old = shown(state, entry)
    if 0 <= entry < state.entries and guarded(state, limits, entry) and old.kind != NOTICE:
        assert shown(after, entry) in (old, clipped(old, limits), stripped(old, relieved.sound))


def settled_view_fits_the_window(state: State, limits: Limits, pace: Pace, binding: bool) -> None:
    """The view that goes out fits, whenever the tail, the protected units and one stub between each of them fit."""
    hide(well_formed, least_size, valve)
    requires(well_formed(state) and sensible(limits) and least_size(state, limits) <= limits.high)
    use(the_view_fits_the_window, state, limits)
    use(protected_content_survives_the_valve, state, limits, 0)
    use(stripping_never_grows_the_view, valve(state, limits), binding)
    assert total(settle(state, limits, pace, binding, False).state.view) <= limits.high


def stripping_never_grows_the_view(state: State, binding: bool) -> None:
    """Stripping thinking never makes the view larger."""
    requires(well_formed(state))
    during(strip, lambda current: all(slot.tokens >= 0 for slot in current.view))
    during(strip, lambda current: total(current.view) <= total(state.view))
    assert total(strip(state, binding).view) <= total(state.view)


def retry_changes_nothing(state: State, limits: Limits, pace: Pace, binding: bool) -> None:
    """A view that has been settled and fits is left as it is when the request comes again."""
    hide(drain, clip, spend, seam)
    once = settle(state, limits, pace, binding, False)
    if total(once.state.view) <= limits.high:
        again = settle(once.state, limits, once.pace, binding, False)
        assert again == once
