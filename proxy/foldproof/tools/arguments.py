"""A call's arguments, read leniently: any letter case in a key, numbers and flags as text, JSON inside a string."""

import re
from typing import Any

from foldproof.prompts import note
from foldproof.tools import repair
from foldproof.tools.result import Refused
from foldproof.view.quoting import one_line

LONGEST = 2_000_000
MOST_LAYERS = 4
LINE = 120

_REF = r"[⟦\[(<`*\"']{0,3}+([mb]) ?(\d{1,12}+)(?!\d)[⟧\])>`*\"']{0,3}+"
_ONE = re.compile(rf"{_REF}|(\d{{1,12}})", re.IGNORECASE)
PAIR = re.compile(rf"{_REF}[ \t]*+(?:[-‐‑‒–—―−~～〜…→]{{1,2}}+>?|\.{{2,3}}+|to|through)[ \t]*+{_REF}", re.IGNORECASE)


def slot_id(letter: str, digits: str) -> int:
    return -int(digits) if letter in "bB" else int(digits)


def ref_id(value: object) -> int:
    """The kernel's id for one ref, or 0. A bare number is a message's."""
    found = _ONE.fullmatch(str(value).strip()) if isinstance(value, str | int) else None
    if not found:
        return 0
    return int(found[3]) if found[3] else slot_id(found[1], found[2])


def pair_ids(found: re.Match[str]) -> tuple[int, int]:
    return slot_id(found[1], found[2]), slot_id(found[3], found[4])


def unwrapped(text: str) -> repair.Read:
    """The value in a text, however many times it was made into a string."""
    try:
        read = repair.read(text)
        for _ in range(MOST_LAYERS):
            if not isinstance(read.value, str) or read.value == text:
                break
            text = read.value
            inner = repair.read(text)
            read = repair.Read(inner.value, cut=read.cut or inner.cut)
    except repair.Unreadable as error:
        raise Refused(note("unreadable", cause=error)) from error
    return read


class Arguments:
    def __init__(self, value: Any, cut: bool = False) -> None:
        self.value, self.cut = value, cut
        fields = value if isinstance(value, dict) else {}
        self._fields = {key.replace("_", "").lower(): item for key, item in fields.items() if item not in (None, "")}

    def get(self, *names: str) -> Any:
        return next((self._fields[name.lower()] for name in names if name.lower() in self._fields), None)

    def text(self, name: str, required: bool = False) -> str:
        value = self.get(name)
        text = str(value).strip() if isinstance(value, str) or type(value) is int else ""
        if required and not text:
            raise Refused(note("missing", name=name))
        return text

    def line(self, name: str, required: bool = False) -> str:
        text = one_line(self.text(name, required))
        if len(text) > LINE:
            raise Refused(note("over_length", name=name, count=len(text), most=LINE))
        return text

    def flag(self, name: str) -> bool:
        return self.text(name).lower() in ("true", "yes", "1") or self.get(name) is True

    def number(self, name: str, default: int) -> int:
        if self.get(name) is None:
            return default
        found = re.fullmatch(r"0*+([1-9][0-9]{0,11})(?:\.0*)?", self.text(name))
        if not found:
            raise Refused(note("not_a_number", name=name))
        return int(found[1])

    def bounds(self) -> tuple[int, int]:
        """The ids of a range's first and last slots. Either is 0 if it is missing; one never stands in for both."""
        first = self.get("startId", "startRef", "startSeq", "start", "from", "range", "messageId")
        last = self.get("endId", "endRef", "endSeq", "end", "to")
        if isinstance(first, str) and (pair := PAIR.fullmatch(first.strip())):
            ids = pair_ids(pair)
            return ids if last in (None, first) or ref_id(last) == ids[1] else (0, 0)
        single = last is None and first == self.get("messageId") and not self.cut
        return ref_id(first), ref_id(first if single else last)
