"""A conversation's exported files, and `context_exports`. We choose every path; the model gives only names."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from foldproof.jsonio import encode
from foldproof.ledger.branch import Branch
from foldproof.ledger.ledger import Ledger
from foldproof.prompts import note
from foldproof.tools.arguments import Arguments
from foldproof.tools.result import Refused, Result
from foldproof.turn.session import Session
from foldproof.view import markdown
from foldproof.view.originals import Place
from foldproof.view.quoting import one_line

RESTORED = "restored."  # no export's name has a dot, so `decompress` never writes over one
LONGEST_NAME = 48
MOST_LISTED = 50


def root(data_dir: Path) -> Path:
    return data_dir.absolute() / "exports"


def folder(session: Session) -> Path:
    """A request that repeats an old step forks first, or it would reach the files of what followed that step."""
    tip = "SELECT 1 FROM conversations WHERE id = ? AND tip = ?"
    if not session.services.ledger.store.query(tip, session.branch.conversation, session.branch.step):
        session.commit(even_if_empty=True)
    return root(session.services.settings.data_dir) / str(session.branch.conversation)


def recorded(ledger: Ledger, branch: Branch) -> dict[int, Path]:
    """By their blocks' rows. A block keeps its file's place as its topic, so a fork inherits the exports before it."""
    blocks = (block for block in branch.blocks if block.purpose == "export")
    return {block.row: root(ledger.folder) / ledger.words(block).topic for block in blocks}


def forget(data_dir: Path, conversation: int, also: Iterable[Path] = (), but: Collection[Path] = ()) -> None:
    """Remove the files that a conversation wrote, and `also` those it inherited, `but` not those a fork points to."""
    for path in {*(root(data_dir) / str(conversation)).glob("*"), *also}.difference(but):
        path.unlink(missing_ok=True)
        with suppress(OSError):  # it is not empty yet
            path.parent.rmdir()


def free_path(session: Session, wanted: str) -> Path:
    """A name is never used twice, even after its file is deleted, since an old pointer may still give it."""
    stem = "-".join(re.findall(r"\w+", wanted.lower().removesuffix(".md")))[:LONGEST_NAME] or "export"
    taken = {path.stem for path in _recorded(session)}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(folder(session) / f"{name}.md" for name in names if name not in taken)


def write(session: Session, path: Path, title: str, places: Iterable[Place]) -> int:
    """Gives the file's size. A file that could not be finished is removed."""
    try:
        for parent in (path.parent.parent, path.parent):
            parent.mkdir(mode=0o700, exist_ok=True)
        path.unlink(missing_ok=True)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            try:
                file.writelines(map(encode, markdown.document(session.originals, title, places)))
                file.flush()
            except BaseException:
                path.unlink()
                raise
            return file.tell()
    except OSError as error:
        raise Refused(note("cannot_write", cause=error.strerror)) from error


def context_exports(session: Session, arguments: Arguments) -> Result:
    action = arguments.text("action").lower()
    if action not in ("list", "delete"):
        raise Refused(note("bad_action"))
    try:
        paths = [*_recorded(session), *sorted(folder(session).glob("*.md"))]
        files = {path.stem: path for path in paths if path.is_file()}
        return _list(files) if action == "list" else _delete(session, files, arguments)
    except OSError as error:
        raise Refused(note("cannot_use_exports", cause=error.strerror)) from error


def _recorded(session: Session) -> Iterable[Path]:
    return recorded(session.services.ledger, session.branch).values()


def _list(files: dict[str, Path]) -> Result:
    shown = list(files.items())[-MOST_LISTED:]
    items = "\n".join(note("export_item", name=name, size=path.stat().st_size, path=path) for name, path in shown)
    return Result(note("exports", shown=len(shown), count=len(files), items=items) if files else note("no_exports"))


def _delete(session: Session, files: dict[str, Path], arguments: Arguments) -> Result:
    given = arguments.get("names", "name") or (list(files) if arguments.flag("all") else None)
    if given is None:
        raise Refused(note("which_exports"))
    listed = given if isinstance(given, list) else [given]
    names = {name.lower().removesuffix(".md") if isinstance(name, str) else "" for name in listed}
    if unknown := sorted(names - files.keys()):
        raise Refused(note("unknown_export", name=repr(one_line(unknown[0])[:LONGEST_NAME])))
    for name in names:
        files[name].unlink(missing_ok=True)
    return Result(note("exports_deleted", count=len(names), **session.outfit.names))
