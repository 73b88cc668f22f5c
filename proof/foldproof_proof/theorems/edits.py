"""What an edit may do. Each relation here is transitive, so it carries over loops and from one transition to the next.

A relation speaks of one entry, or one index, that the theorem takes as a parameter: it thus holds for all of them.
"""

from dataclasses import replace

from foldproof_kernel.state import TOP_TIER, Limits, Slot, State, covering, protected, seam, tail_start, total
from foldproof_proof.hints import hide, requires, use
from foldproof_proof.theorems.invariant import every_entry_is_covered_once, well_formed

NO_SLOT = Slot(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, False, False)


def shown(state: State, entry: int) -> Slot:
    """The slot that shows or stands for an entry."""
    at = covering(state.view, entry)
    return state.view[at] if 0 <= at < len(state.view) else NO_SLOT


def guarded(state: State, limits: Limits, entry: int) -> bool:
    """The entry is protected: for what it is, or because it lies in the tail."""
    return protected(state, shown(state, entry)) or covering(state.view, entry) >= tail_start(state.view, limits)


def same_ledger(before: State, after: State) -> bool:
    """No entry is added, nothing else becomes protected, and no counter falls."""
    return (
        replace(after, view=(), blocks=0, edits=0, sound=0) == replace(before, view=(), blocks=0, edits=0, sound=0)
        and after.blocks >= before.blocks
        and after.edits - before.edits >= after.blocks - before.blocks
    )


def stays(old: Slot, new: Slot) -> bool:
    """The same slot. Only a raw slot gets new bytes, and it then has a higher version."""
    rewritten = replace(old, version=new.version, tokens=new.tokens, thinking=new.thinking, form=new.form)
    return new == old or (new == rewritten and old.tier == 0 and new.version > old.version)


def absorbed(before: State, old: Slot, new: Slot) -> bool:
    """The slot went, with the start of its unit, into a block with a fresh id and a higher tier."""
    return (
        new.id < -before.blocks
        and (new.lo < old.lo or (new.lo == old.lo and old.opens))
        and old.hi <= new.hi
        and new.tier >= min(old.tier + 1, TOP_TIER)
        and new.tier > 0
        and not protected(before, old)
    )


def lawful(before: State, after: State, entry: int) -> bool:
    """What every edit guarantees."""
    old = shown(before, entry)
    new = shown(after, entry)
    return (
        well_formed(after)
        and same_ledger(before, after)
        and (
            not 0 <= entry < before.entries
            or new == old
            or (after.edits > before.edits and (stays(old, new) or absorbed(before, old, new)))
        )
    )


def only_folds(before: State, after: State, limits: Limits, entry: int) -> bool:
    """A lawful edit that spares what is protected, rewrites nothing, and saves a token or more with each block."""
    spared = guarded(after, limits, entry) and shown(after, entry) == shown(before, entry)
    return (
        lawful(before, after, entry)
        and total(after.view) <= total(before.view) - (after.blocks - before.blocks)
        and after.edits - before.edits == after.blocks - before.blocks
        and (spared or not (0 <= entry < before.entries and guarded(before, limits, entry)))
    )


def only_rewrites(before: State, after: State, k: int) -> bool:
    """An edit that keeps every slot in its place."""
    return (
        well_formed(after)
        and same_ledger(before, after)
        and after.blocks == before.blocks
        and len(after.view) == len(before.view)
        and (
            not 0 <= k < len(before.view)
            or after.view[k] == before.view[k]
            or (after.edits > before.edits and stays(before.view[k], after.view[k]))
        )
    )


def rewrites_are_lawful(before: State, after: State, entry: int) -> None:
    """An edit that keeps every slot in its place is lawful, and each entry is shown by the slot at the same index."""
    at = covering(before.view, entry)
    hide(well_formed)
    requires(well_formed(before) and only_rewrites(before, after, at))
    use(every_entry_is_covered_once, before, entry, at)
    use(every_entry_is_covered_once, after, entry, at)
    if 0 <= entry < before.entries:
        assert 0 <= at < len(before.view)
        assert shown(before, entry) == before.view[at] and shown(after, entry) == after.view[at]
    assert lawful(before, after, entry)


def ids_are_never_reused(before: State, after: State, entry: int, k: int) -> None:
    """After a lawful edit an entry's slot is the one it had, or has an id below all that were ever given out."""
    requires(well_formed(before) and lawful(before, after, entry) and 0 <= entry < before.entries)
    requires(0 <= k < len(before.view))
    old = shown(before, entry)
    new = shown(after, entry)
    assert (new.id == old.id and new.lo == old.lo and new.hi == old.hi) or new.id < -before.blocks <= before.view[k].id
    assert after.blocks >= before.blocks and after.entries == before.entries


def id_and_version_name_the_bytes(before: State, after: State, entry: int) -> None:
    """After a lawful edit, a slot with the same id and version is the same slot."""
    requires(well_formed(before) and lawful(before, after, entry) and 0 <= entry < before.entries)
    old = shown(before, entry)
    new = shown(after, entry)
    use(every_entry_is_covered_once, before, entry, 0)
    assert new == old or new.id != old.id or new.version > old.version


def raw_text_is_summarised_once(before: State, after: State, entry: int) -> None:
    """No lawful edit lowers an entry's tier, and only raw text goes into a new block of tier 1."""
    requires(well_formed(before) and lawful(before, after, entry) and 0 <= entry < before.entries)
    old = shown(before, entry)
    new = shown(after, entry)
    use(every_entry_is_covered_once, before, entry, 0)
    assert new.tier >= old.tier
    assert new.id == old.id or new.tier > 1 or old.tier == 0


def units_are_never_split(before: State, after: State, entry: int) -> None:
    """After a lawful edit, an entry that opens no unit is raw like the one before it, or shares that one's block."""
    requires(well_formed(before) and lawful(before, after, entry) and 0 <= entry < before.entries)
    requires(not shown(before, entry).opens)
    use(every_entry_is_covered_once, before, entry, 0)
    at = covering(after.view, entry)
    use(every_entry_is_covered_once, after, entry, 0)
    use(every_entry_is_covered_once, after, entry - 1, at)
    use(every_entry_is_covered_once, after, entry - 1, at - 1)
    new = shown(after, entry)
    if new.tier == 0:
        assert at > 0 and after.view[at - 1].hi == entry and after.view[at - 1].lo < entry
    previous = shown(after, entry - 1)
    assert previous.tier == 0 and previous.unit == new.unit if new.tier == 0 else previous == new


def seam_is_the_first_change(before: tuple[Slot, ...], after: tuple[Slot, ...]) -> None:
    """The seam is the first index at which two views differ in id or version, or where one ends."""
    at = seam(before, after)
    assert 0 <= at <= min(len(before), len(after))
    assert all(before[i].id == after[i].id and before[i].version == after[i].version for i in range(at))
    if at < min(len(before), len(after)):
        assert before[at].id != after[at].id or before[at].version != after[at].version
