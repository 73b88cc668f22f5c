import pytest

from foldproof.sim import Prices, Usage
from foldproof.sim.cache import MEDIA_TOKENS, Piece, PrefixCache, piece, prefixes


def prompt(count, marks=(), kind="text", ttl="5m"):
    pieces = [Piece(b"%d" % i, 2000, kind, ttl if i in marks else "") for i in range(count)]
    return prefixes("model", pieces), pieces


@pytest.mark.parametrize(("added", "kind", "read"), [(19, "text", 2000), (20, "text", 0), (50, "tool_result", 2000)])
def test_a_marker_looks_back_twenty_positions(added, kind, read):
    cache = PrefixCache()
    assert cache.at_breakpoints(*prompt(1, [0], kind)) == Usage(written=2000)
    assert cache.at_breakpoints(*prompt(1 + added, [added], kind)).read == read


def test_only_an_automatic_cache_reads_an_unmarked_head():
    marked, automatic = PrefixCache(), PrefixCache()
    marked.at_breakpoints(*prompt(5, [4]))
    automatic.automatic(*prompt(5))
    assert marked.at_breakpoints(*prompt(4, [2])) == Usage(fresh=2000, written=6000)
    assert automatic.automatic(*prompt(4)) == Usage(read=8000)


@pytest.mark.parametrize(("ttl", "reads"), [("5m", [0, 2000, 2000, 0]), ("1h", [0, 2000, 2000, 2000])])
def test_an_entry_expires_unless_it_is_read(ttl, reads):
    cache = PrefixCache(iter([0, 299, 598, 899]).__next__)
    assert [cache.at_breakpoints(*prompt(1, [0], ttl=ttl)).read for _ in reads] == reads


def test_an_image_is_not_counted_as_text():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "A" * 400_000}}
    assert MEDIA_TOKENS <= piece("user", image).tokens < MEDIA_TOKENS + 50


def test_the_bill():
    assert Prices().bill(Usage(fresh=1, read=100, written=8, output=2)) == 1 + 10 + 10 + 10
