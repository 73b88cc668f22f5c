"""The one lemma that the encoding assumes about sums."""

from foldproof_kernel.spec import decreases, invariant
from foldproof_proof.hints import requires, without_sum_lemma


def sums_never_fall(terms: tuple[int, ...], lo: int, hi: int) -> None:
    """A longer prefix of non-negative terms has no smaller a sum."""
    without_sum_lemma()
    requires(all(term >= 0 for term in terms) and 0 <= lo <= hi <= len(terms))
    i = lo
    while i < hi:
        invariant(lambda: lo <= i <= hi and sum(x for x in terms[:lo]) <= sum(x for x in terms[:i]))
        decreases(lambda: hi - i)
        i = i + 1
    assert sum(x for x in terms[:lo]) <= sum(x for x in terms[:hi])
