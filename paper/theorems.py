"""Each promise, with the theorems that state it. A name that the proofs do not have is an error."""

import ast
from pathlib import Path

from paper.text import table

FOLDER = Path("proof/foldproof_proof/theorems")
ROOT = Path(__file__).parent.parent

PROMISES = {
    "The invariant holds at the start, and after an append, a fold or a rewrite": (
        "initial_is_well_formed",
        "append_keeps_invariant",
        "fold_keeps_invariant",
        "rewrite_keeps_invariant",
    ),
    "Nothing is dropped: exactly one slot covers each message": ("every_entry_is_covered_once",),
    "Between edits the view only grows at its end": ("a_turn_only_appends",),
    "A fold keeps what precedes its range": ("a_fold_touches_only_its_range", "compress_keeps_the_prefix"),
    "A ref always means the same thing": ("ids_are_never_reused", "id_and_version_name_the_bytes"),
    "A call is never parted from its results": ("units_are_never_split",),
    "Protected content is never folded": (
        "protected_content_survives_compress",
        "protected_content_survives_the_valve",
    ),
    "A fold shrinks the view, or changes nothing": ("compress_strictly_shrinks", "a_failed_batch_changes_nothing"),
    "Every recommended range is accepted, with any shorter summary": ("recommended_range_is_accepted",),
    "A nudge goes out exactly when it is due": ("nudge_fires_just_when_gates_open",),
    "The view fits the window whenever what is protected fits, with stubs between": ("the_view_fits_the_window",),
    "Cache markers stay legal": ("never_more_than_four_markers", "markers_stay_in_legal_order"),
}


class UnknownTheorem(LookupError):
    pass


def homes() -> dict[str, Path]:
    """A theorem is a function that returns nothing. They are read, not imported, so the paper needs no solver."""
    return {
        node.name: FOLDER / path.name
        for path in sorted((ROOT / FOLDER).glob("*.py"))
        for node in ast.parse(path.read_bytes()).body
        if isinstance(node, ast.FunctionDef) and isinstance(node.returns, ast.Constant) and node.returns.value is None
    }


def link(name: str, known: dict[str, Path]) -> str:
    if name not in known:
        raise UnknownTheorem(f"paper/theorems.py cites `{name}`, but {FOLDER} has no theorem of that name")
    return f"[`{name}`](../{known[name].as_posix()})"


def promises() -> str:
    known = homes()
    rows = [(promise, ", ".join(link(name, known) for name in names)) for promise, names in PROMISES.items()]
    return table(("Promise", "Theorems"), rows, numeric=False)
