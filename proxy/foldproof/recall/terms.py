"""From text to passages and search terms. A change here needs a new index: see `index.MIGRATIONS`."""

import re
import unicodedata
from functools import lru_cache
from importlib.resources import files

PASSAGE_BYTES = 500
PASSAGE_BITS = 16  # a text has at most this many bits' worth of passages
LONGEST_TERM = 32
LONGEST_WORD = 80  # a longer one is data, such as base64, and has no parts worth finding

# Scripts written without spaces, and Hangul, whose particles join their words.
_UNSPACED = r"\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
_RUNS = re.compile(rf"[{_UNSPACED}]+")
_WORDS = re.compile(rf"[^\W{_UNSPACED}]+")
_SPACES = {point: " " for point in range(128) if not chr(point).isalnum() and chr(point) != "_"}
_PARTS = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])|(?<![^_])[0-9]+(?![^_])")
_ESCAPES = re.compile(r"\\[nrt]")
_PLURAL = re.compile(r"(?<=..[^su])s\Z")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|ion|ly|e)\Z")
_GRAMMAR = re.compile(r"[\u3041-\u309f的了吗呢吧是在我你他她它们这那什么个]")
_ONWARD = re.compile("继续|繼續|続けて|계속")


def passages(text: str) -> range:
    """Where each passage would start on an even grid, so that one is found without cutting up the rest."""
    size = PASSAGE_BYTES if text.isascii() else PASSAGE_BYTES * len(text) // len(text.encode(errors="replace"))
    return range(0, len(text), max(size, (len(text) >> PASSAGE_BITS) + 1))


def bounds(text: str, grid: range, number: int) -> tuple[int, int]:
    return _cut(text, number * grid.step, grid.step), _cut(text, (number + 1) * grid.step, grid.step)


def of_text(text: str) -> set[str]:
    if "\\" in text:  # a call's arguments are JSON, where a word may follow \n
        text = f"{text} {_ESCAPES.sub(' ', text)}"
    words, runs = _split(text)
    terms: set[str] = set().union(*map(_of_word, set(words)))
    for run in runs:
        terms.update(run, _pairs(run))
    return terms


def of_query(text: str, strict: bool) -> list[str]:
    """The terms that bear on a topic, in order. Unless `strict`, a query of nothing but filler is taken as it is."""
    words, runs = _split(_ONWARD.sub(" ", text) if strict else text)
    pairs = [pair for run in runs for pair in _pairs(run) or [run]]
    telling = [word for word in words if word.lower() not in FILLER], [p for p in pairs if not _GRAMMAR.search(p)]
    if strict or any(telling):
        words, pairs = telling
    return list(dict.fromkeys([*(term for word in words for term in _of_word(word)), *pairs]))


def is_pair(term: str) -> bool:
    return bool(_RUNS.match(term))


def _cut(text: str, at: int, size: int) -> int:
    """Move a point of the grid back to the end of a line, a sentence or a word."""
    if at == 0 or at >= len(text):
        return min(at, len(text))
    for mark in ("\n", ". ", "。", " "):
        if (found := text.rfind(mark, at - size // 2, at)) >= 0:
            return found + len(mark)
    return at


def _split(text: str) -> tuple[list[str], list[str]]:
    if text.isascii():
        return text.translate(_SPACES).split(), []
    text = unicodedata.normalize("NFKC", text)
    return _WORDS.findall(text), _RUNS.findall(text)


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


@lru_cache(maxsize=8192)
def _of_word(word: str) -> tuple[str, ...]:
    """An identifier is found whole, and by each of its words."""
    if len(word) > LONGEST_WORD:
        return (word[:LONGEST_TERM].lower(),)
    if not word.isascii():
        return (_stem("".join(filter(str.isalnum, unicodedata.normalize("NFKD", word)))),)
    return tuple(dict.fromkeys(map(_stem, [word, *_PARTS.findall(word)])))


def _stem(word: str) -> str:
    word = word.casefold()[:LONGEST_TERM]
    if len(word) < 4 or not word.isalpha():
        return word
    word = _ENDING.sub("", _PLURAL.sub("", word))
    if word[-1] == "y":
        return word[:-1] + "i"
    return word[:-1] if word[-1] == word[-2] and len(word) > 3 else word


def _listed(name: str) -> list[str]:
    return files("foldproof.recall").joinpath(name).read_text(encoding="utf-8").split()


# Words that say nothing of a topic. They are indexed all the same, for a query that has no others.
FILLER = frozenset(_listed("filler.txt"))
# Words that say little, however rare they happen to be in a conversation that is mostly code.
EVERYDAY = frozenset(map(_stem, _listed("everyday.txt")))
