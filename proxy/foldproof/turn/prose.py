"""Runs the model's text through the kernel's tag filter."""

from foldproof_kernel.tags import LONGEST, OPEN, feed

_OPEN = chr(OPEN)


class TagFilter:
    def __init__(self) -> None:
        self._held: tuple[int, ...] = ()

    def feed(self, text: str) -> str:
        # With nothing held, text up to the next opening bracket passes unchanged, so the kernel need not read it.
        out: list[str] = []
        at = 0
        while at < len(text):
            start = at if self._held else text.find(_OPEN, at)
            if start < 0:
                return "".join(out) + text[at:]
            filtered = feed(self._held, tuple(map(ord, text[start : start + LONGEST])))
            out += [text[at:start], *map(chr, filtered.out)]
            self._held, at = filtered.held, start + LONGEST
        return "".join(out)

    def flush(self) -> str:
        held, self._held = self._held, ()
        return "".join(map(chr, held))
