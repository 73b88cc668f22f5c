"""The second pass of a search: read the best candidates, and rank them by what their text says."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

from foldproof.prompts import note
from foldproof.recall import terms
from foldproof.recall.candidates import NUMBER_MASK, Candidates, Effort
from foldproof.recall.index import Index
from foldproof.view import refs, tokens
from foldproof.view.originals import Original, Originals, Place
from foldproof.view.quoting import quoted
from foldproof_kernel.state import RESULT

MOST_TERMS = 24
QUERY_ENDS = 1_000  # characters read from each end of a long query
LONGEST_SHOWN = 2 * terms.PASSAGE_BYTES
LONG_OUTPUT = 4_000  # characters
OUTPUT_SHARE, LONG_OUTPUT_SHARE = 85, 70
FOLLOWED = 3  # of the best hits, how many bring in the message that answers them

_SENTENCES = re.compile(r"\n|\\n|(?<=[.?!]) |(?<=。)")


@dataclass(frozen=True, slots=True)
class Hit:
    place: Place
    label: str
    start: int
    text: str
    score: int

    @property
    def shown(self) -> str:
        cursor = note("hit_cursor", cursor=f"{self.place}:{self.start}") if self.start else ""
        return note("hit", ref=refs.ref(self.place.id), label=self.label, cursor=cursor, text=quoted(self.text))

    @property
    def size(self) -> int:
        return tokens.estimate(self.shown) + 1


def query_terms(query: str, strict: bool) -> list[str]:
    if len(query) > 2 * QUERY_ENDS:
        query = f"{query[:QUERY_ENDS]} {query[-QUERY_ENDS:]}"
    found = terms.of_query(query, strict)
    return found if len(found) <= MOST_TERMS else found[: MOST_TERMS // 2] + found[-MOST_TERMS // 2 :]


class Search:
    def __init__(
        self, index: Index, originals: Originals, asked: Sequence[str], effort: Effort, phrase: str = ""
    ) -> None:
        """A passage that holds the `phrase` word for word scores double."""
        self.candidates = Candidates(index, originals.branch, asked, effort)
        self._originals, self._read, self._effort = originals, cache(originals.read), effort
        self._beginnings = [term.removesuffix("i") for term in asked]
        self._phrase = phrase.strip(" \t\n\"'`").lower()

    def hits(self, wanted: Callable[[Place], bool], enough: Callable[[int], bool] = bool) -> list[Hit]:
        """Best first, each text once. Nothing is read unless the first pass gives some passage `enough` of a score."""
        best = dict(islice((pair for pair in self.candidates.best() if wanted(pair[1])), self._effort.read))
        if not any(enough(self.candidates.score(*pair)) for pair in best.items()):
            return []
        rows = self._originals.branch.rows
        for place in list(best.values())[:FOLLOWED]:
            if 0 < place.id < len(rows) and wanted(answer := Place(place.id + 1)):
                best.setdefault(rows[place.id] << terms.PASSAGE_BITS, answer)
        found = filter(None, (self._hit(passage, place) for passage, place in best.items()))
        distinct: dict[str, Hit] = {}
        for hit in sorted(found, key=lambda hit: -hit.score):
            distinct.setdefault(hit.text, hit)
        return list(distinct.values())

    def _may_match(self, line: str) -> bool:
        """Far cheaper than finding its terms. A stem is its word's beginning, but for a last letter."""
        return not line.isascii() or any(map(line.lower().__contains__, self._beginnings))

    def _hit(self, passage: int, place: Place) -> Hit | None:
        candidates, original = self.candidates, self._read(place)
        start, end = terms.bounds(original.text, terms.passages(original.text), passage & NUMBER_MASK)
        text = original.text[start:end]
        if original.ours or not text.strip():
            return None
        lines = {line: candidates.mask(terms.of_text(line)) for line in _SENTENCES.split(text) if self._may_match(line)}
        focus = max(lines, key=lambda line: candidates.weigh(lines[line]), default=text)
        together, held = lines.get(focus, 0), 0
        for mask in lines.values():
            held |= mask
        # Terms in one sentence count in full, and those scattered over the passage by half.
        score = (candidates.weigh(together) + candidates.weigh(held)) // 2 + candidates.nearby(passage, place)
        if self._phrase and self._phrase in original.text[start : end + len(self._phrase) - 1].lower():
            score *= 2
        if len(text) > LONGEST_SHOWN:
            start += max(text.find(focus), 0)
            text = original.text[start : start + LONGEST_SHOWN]
        return Hit(place, original.label, start, text.rstrip(), score * _share(original) // 100) if score else None


def _share(original: Original) -> int:
    """Percent. The longer a tool's output, the likelier it is to hold a word by chance."""
    if original.kind != RESULT:
        return 100
    return LONG_OUTPUT_SHARE if len(original.text) > LONG_OUTPUT else OUTPUT_SHARE
