"""Prices a run of requests with the scripted provider's own cache."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from foldproof.sim import Prices, Usage
from foldproof.sim.cache import Piece, PrefixCache, prefixes
from paper.traffic import HEAD

Shown = tuple[Hashable, int]  # what names a message's bytes, and its size


class Meter:
    def __init__(self) -> None:
        self.contexts: list[int] = []  # of each request
        self.totals: list[Usage] = []  # so far, at the end of each call
        self._usage = Usage()
        self._cache = PrefixCache()

    def request(self, messages: Sequence[Shown], markers: Iterable[int], output: int) -> None:
        """The head has a cache marker of its own, and `markers` are indices of the messages that have one."""
        pieces = [Piece(b"head", HEAD, ttl="5m"), *(Piece(b"%a" % (name,), size) for name, size in messages)]
        for at in markers:
            pieces[at + 1] = pieces[at + 1]._replace(ttl="5m")
        usage = self._cache.at_breakpoints(prefixes("model", pieces), pieces)
        self._usage += replace(usage, output=output)
        self.contexts.append(usage.prompt)

    def end_call(self) -> None:
        self.totals.append(self._usage)

    def bill(self, prices: Prices, calls: int = 0) -> float:
        """For each call, over the first `calls` or over all."""
        calls = calls or len(self.totals)
        return prices.bill(self.totals[calls - 1]) / calls
