"""The first pass of a search: from the index alone, which passages hold which of the query's terms."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from foldproof.ledger.branch import Branch
from foldproof.recall.index import Index
from foldproof.recall.terms import EVERYDAY, PASSAGE_BITS, PASSAGE_BYTES, is_pair
from foldproof.view.originals import Place

NEIGHBOUR_SHARE = 40  # percent of its weight that a term has from the passage next door
MINOR_SHARE = 35
NUMBER_MASK = (1 << PASSAGE_BITS) - 1
SHORTLIST = 48


class Effort(NamedTuple):
    postings: int  # passages fetched for a term, newest first; a term that has as many is common
    common: int  # common terms that help to pick candidates
    read: int  # candidates whose text is read


class Candidates:
    """A set of terms is a bit mask."""

    def __init__(self, index: Index, branch: Branch, asked: Sequence[str], effort: Effort) -> None:
        most = effort.postings
        self.branch, self.bits = branch, {term: 1 << at for at, term in enumerate(asked)}
        holders = {term: index.holding(branch, [term], most=most) for term in asked}
        self.weights = {
            term: max(self._rarity(found, most) * _share(term, found) // 100, 1) for term, found in holders.items()
        }
        self.weigh = cache(self._weigh)
        self.masks: dict[int, int] = {}
        rare = [term for term, found in holders.items() if 0 < len(found) < most]
        common = sorted((term for term, found in holders.items() if len(found) == most), key=self.weights.__getitem__)
        del common[: -effort.common]
        for term in rare:
            self._mark(holders[term], [term])
        for term in common if rare else ():
            self._mark(index.holding(branch, [term], rare), [term])
        # Common terms tell only together. The commonest is dropped until some passage holds all the rest.
        while common and not (found := index.holding(branch, common, most=most)):
            del common[0]
        self._mark(found if common else (), common)

    def best(self) -> Iterator[tuple[int, Place]]:
        """The branch's own passages, best first and then newest first."""
        ranked = sorted(self.masks, key=lambda passage: (self.weigh(self.masks[passage]), passage), reverse=True)
        own = ((passage, place) for passage in ranked if (place := self.place(passage)))
        while shortlist := list(islice(own, SHORTLIST)):
            yield from sorted(shortlist, key=lambda pair: -self.score(*pair))

    def score(self, passage: int, place: Place) -> int:
        return self.weigh(self.masks.get(passage, 0)) + self.nearby(passage, place)

    def nearby(self, passage: int, place: Place) -> int:
        """What the passages around it add: a call names the file of its result, and a question its answer's topic."""
        around = [passage - 1, passage + 1]
        if place.id > 0:
            rows = self.branch.rows
            around += [row << PASSAGE_BITS for row in rows[max(place.id - 2, 0) : place.id + 1]]
        mask = 0
        for neighbour in around:
            mask |= self.masks.get(neighbour, 0)
        return self.weigh(mask & ~self.masks.get(passage, 0)) * NEIGHBOUR_SHARE // 100

    def mask(self, terms: set[str]) -> int:
        return sum(map(self.bits.__getitem__, terms.intersection(self.bits)))

    def place(self, passage: int) -> Place | None:
        """None for a passage of another branch."""
        row, branch = passage >> PASSAGE_BITS, self.branch
        at = 0 if row == branch.rows[0] else bisect_left(branch.rows, row, 1)
        if at < len(branch.rows) and branch.rows[at] == row:
            return Place(at + 1)
        at = bisect_left(branch.blocks, row, key=lambda block: block.row)
        if at < len(branch.blocks) and branch.blocks[at].row == row:
            return Place(-at - 1)
        return next((Place(number + 1, True) for number, revised in branch.revised.items() if revised == row), None)

    def _mark(self, passages: Iterable[int], terms: Sequence[str]) -> None:
        masks, mask = self.masks, sum(self.bits[term] for term in terms)
        for passage in passages:
            masks[passage] = masks.get(passage, 0) | mask

    def _weigh(self, mask: int) -> int:
        return sum(self.weights[term] for term, bit in self.bits.items() if mask & bit)

    def _rarity(self, holders: list[int], most: int) -> int:
        """Inverse document frequency, in percent of that of a term which is held once."""
        branch, count = self.branch, float(max(len(holders), 1))
        passages = max(branch.facts.unfolded * 4 // PASSAGE_BYTES + len(branch.rows), 2)
        if len(holders) == most:  # judged from how far back the newest reach
            newest, oldest = (bisect_left(branch.rows, holders[at] >> PASSAGE_BITS, 1) for at in (0, -1))
            count = min(count * newest / (newest - oldest + 1), passages)
        return round(100 * math.log(1 + passages / count) / math.log(1 + passages))


def _share(term: str, holders: list[int]) -> int:
    """Percent. A pair of characters that no passage holds most often straddles two words."""
    return MINOR_SHARE if term in EVERYDAY or (not holders and is_pair(term)) else 100
