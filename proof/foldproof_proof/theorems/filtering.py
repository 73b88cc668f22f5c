"""The filter that takes tags out of the model's prose. The code points are spelt out here, apart from the kernel's."""

from foldproof_kernel.spec import decreases, invariant
from foldproof_kernel.tags import Filtered, continues, feed, step
from foldproof_proof.hints import at_calls, during, requires, use

OPEN = 0x27E6
CLOSE = 0x27E7
DOT = 0xB7
LONGEST = 96


def fits(at: int, point: int) -> bool:
    """The code point may stand at this index of a tag, short of its end."""
    if at == 0:
        return point == OPEN
    if at == 1:
        return point == 98 or point == 109
    if at == 2:
        return 48 <= point <= 57
    return point != OPEN and point != CLOSE and point != DOT and point != 10


def begins_tag(text: tuple[int, ...], lo: int, hi: int) -> bool:
    # The two ends add nothing to the meaning. Naming them gives the solvers their instances.
    ends = 0 <= lo < hi <= len(text) and fits(0, text[lo]) and fits(hi - 1 - lo, text[hi - 1])
    return lo == hi or (ends and hi - lo < LONGEST and all(fits(i - lo, text[i]) for i in range(lo, hi)))


def is_tag(text: tuple[int, ...], first: int, last: int) -> bool:
    closed = first >= 0 and 3 <= last - first < LONGEST and last < len(text) and text[last] == CLOSE
    return closed and text[first] == OPEN and all(fits(i - first, text[i]) for i in range(first, last))


def may_become_tag(text: tuple[int, ...], first: int) -> bool:
    return first < len(text) and begins_tag(text, first, len(text))


def has_no_tag(text: tuple[int, ...]) -> bool:
    return all(not is_tag(text, first, last) for last in range(len(text)) for first in range(last))


def filtered(text: tuple[int, ...]) -> tuple[int, ...]:
    fed = feed((), text)
    return fed.out + fed.held


def advanced(before: Filtered, point: int) -> Filtered:
    moved = step(before.held, point)
    return Filtered(before.out + moved.out, moved.held)


def is_run(run: tuple[Filtered, ...], text: tuple[int, ...]) -> bool:
    """The filter's states before and after each code point of the text."""
    return 0 < len(run) <= len(text) + 1 and all(
        run[j] == advanced(run[i], text[i]) for j in range(len(run)) for i in range(j) if j == i + 1
    )


def feed_follows_a_run(
    run: tuple[Filtered, ...], text: tuple[int, ...], lo: int, hi: int, held: tuple[int, ...], chunk: tuple[int, ...]
) -> None:
    """Feeding a chunk does what feeding its code points one at a time does."""
    requires(is_run(run, text) and 0 <= lo <= hi < len(run) and held == run[lo].held and chunk == text[lo:hi])
    during(feed, lambda current, i: run[lo + i] == Filtered(run[lo].out + current.out, current.held))
    fed = feed(held, chunk)
    assert run[hi] == Filtered(run[lo].out + fed.out, fed.held)


def filter_ignores_cuts(held: tuple[int, ...], text: tuple[int, ...], cut: int) -> None:
    """Wherever the stream is cut, the two chunks give what the whole gives."""
    requires(0 <= cut <= len(text))
    run: tuple[Filtered, ...] = (Filtered((), held),)
    while len(run) <= len(text):
        invariant(lambda: is_run(run, text) and run[0] == Filtered((), held))
        decreases(lambda: len(text) - len(run))
        run = run + (advanced(run[len(run) - 1], text[len(run) - 1]),)
    whole = feed(held, text)
    first = feed(held, text[:cut])
    second = feed(first.held, text[cut:])
    use(feed_follows_a_run, run, text, 0, len(text), held, text)
    use(feed_follows_a_run, run, text, 0, cut, held, text[:cut])
    use(feed_follows_a_run, run, text, cut, len(text), first.held, text[cut:])
    assert whole == Filtered(first.out + second.out, second.held)


def tags_have_the_stated_form(count: int, point: int) -> None:
    """A tag is a bracket, `m` or `b`, a digit, more on the same line and a closing bracket: at most 96 in all."""
    requires(count >= 1)
    assert continues(count, point) == (fits(count, point) and count + 2 <= LONGEST)


def only_a_whole_tag_is_closed(held: tuple[int, ...]) -> None:
    """A closing bracket makes a dot just when at least a bracket, a letter and a digit are held."""
    assert step(held, CLOSE) == Filtered((DOT,) if len(held) >= 3 else held + (CLOSE,), ())


def filter_holds_little(held: tuple[int, ...], chunk: tuple[int, ...]) -> None:
    """The filter holds back nothing but the start of a tag, which is at most 95 code points."""
    requires(begins_tag(held, 0, len(held)))
    during(feed, lambda current: begins_tag(current.held, 0, len(current.held)))
    left = feed(held, chunk).held
    assert begins_tag(left, 0, len(left))
    assert len(left) <= 95


def text_without_a_bracket_passes_at_once(chunk: tuple[int, ...]) -> None:
    """With nothing held, text that has no opening bracket comes out whole, so the proxy need not feed it."""
    requires(OPEN not in chunk)
    during(feed, lambda current, i: current == Filtered(chunk[:i], ()))
    assert feed((), chunk) == Filtered(chunk, ())


def tag_is_replaced(held: tuple[int, ...], tag: tuple[int, ...]) -> None:
    """Whatever came before it, a tag comes out as one dot."""
    requires(is_tag(tag, 0, len(tag) - 1))
    during(feed, lambda current, i: i > 0 or current == Filtered((), held))
    during(feed, lambda current, i: not 0 < i < len(tag) or current == Filtered(held, tag[:i]))
    during(feed, lambda current, i: i < len(tag) or current == Filtered(held + (DOT,), ()))
    assert feed(held, tag) == Filtered(held + (DOT,), ())


def text_with_no_tag_is_unchanged(text: tuple[int, ...]) -> None:
    """Text that holds no tag passes unchanged."""
    requires(has_no_tag(text))
    during(feed, lambda current, i: len(current.out) + len(current.held) == i)
    during(feed, lambda current, i: current == Filtered(text[: len(current.out)], text[len(current.out) : i]))
    during(feed, lambda current, i: begins_tag(text, len(current.out), i))
    assert filtered(text) == text


def no_tag_comes_out(text: tuple[int, ...], first: int, last: int) -> None:
    """What the filter lets through holds no tag, not even one made of the parts around another."""
    during(feed, lambda current: begins_tag(current.held, 0, len(current.held)))
    during(feed, lambda current: not is_tag(current.out, first, last))
    during(feed, lambda current: len(current.held) > 0 or not may_become_tag(current.out, first))
    assert not is_tag(filtered(text), first, last)


def filtering_twice_is_filtering_once(text: tuple[int, ...]) -> None:
    """Filtering twice equals filtering once."""
    once = filtered(text)
    use(text_with_no_tag_is_unchanged, once)
    at_calls(is_tag, lambda first, last: use(no_tag_comes_out, text, first, last))
    assert has_no_tag(once)
    assert filtered(once) == once
