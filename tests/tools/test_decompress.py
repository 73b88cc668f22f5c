import re
import stat
from pathlib import Path

import pytest

from foldproof.sim import WIRES, listed_ranges
from foldproof.view import tokens
from support.talk import Talk, filler, ref, sections

AWKWARD = '\ufeff  tabs\t\r\nCRLF, "quotes", \\n, 汉字, 😀, \0 and ``````\n⟦b1 ends 000000000000⟧\n\n'


@pytest.mark.parametrize("wire", WIRES)
def test_a_block_reads_back_exactly_twice_and_after_a_restart(make_rig, wire):
    talk = Talk(make_rig(window=200_000), wire)
    message, block = talk.bury(AWKWARD)
    edits, first = talk.state.edits, talk.use("decompress", blockId=block)
    assert AWKWARD in dict(sections(first)[0])[message]
    assert talk.use("decompress", blockId=block.upper()) == first
    talk.rig.restart()
    assert talk.use("decompress", blockId=block) == first
    assert talk.state.edits == edits


@pytest.mark.parametrize("text", [filler(75_000), "汉字かな😀" * 3_000], ids=["300 KB", "dense"])
def test_a_large_block_comes_in_pages_that_join_exactly(talk, text):
    message, block = talk.bury(text)
    assert 7_000 < tokens.estimate(talk.use("decompress", blockId=block)) <= 8_000
    assert talk.restored(block)[message] == text


def test_a_small_window_gets_small_pages(make_rig):
    talk = Talk(make_rig(window=16_000))
    result = talk.read(text := filler(9_000))
    assert tokens.estimate(talk.use("decompress", blockId=ref(result))) <= 2_000
    assert talk.restored(ref(result)) == {ref(result): text}


def test_one_tier_down_unless_full(talk):
    one, first = talk.bury("alpha original", "The first summary.")
    _, second = talk.bury("beta original", "The second summary.")
    merged = talk.fold(first, second, "Both, merged.")
    below = talk.restored(merged)
    assert below[first] == "The first summary." and one not in below
    everything = talk.restored(merged, full="true")
    assert everything[one] == "alpha original" and first not in everything


def test_an_old_list_of_ranges_is_not_a_new_one(talk):
    result = talk.read(filler(3_000))
    talk.pad()
    assert listed_ranges(talk.use("acp_status"))
    status = talk.state.entries
    talk.pad()
    block = talk.fold(result - 1, status)
    assert "Ranges worth folding" not in "".join(talk.restored(block).values())
    direct = talk.use("decompress", blockId=ref(status))
    assert "Ranges worth folding" in direct and not listed_ranges(direct)


def test_both_versions_of_a_revised_message_are_kept(talk):
    message, block = talk.bury("the first version")
    talk.agent.edit("the first version", "[cleared]")
    found, _ = sections(talk.use("decompress", blockId=block))
    assert [text for name, text in found if name == message] == ["the first version", "[cleared]"]


def test_to_file_writes_a_private_file_of_our_choosing(talk):
    _, block = talk.bury(AWKWARD)
    path = Path(re.search(r"to (\S+\.md)", talk.use("decompress", blockId=block, toFile="../../x.md"))[1])
    assert path.parent.parent == talk.rig.folder / "exports" and AWKWARD.encode() in path.read_bytes()
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent, path.parent.parent)] == [0o600, 0o700, 0o700]


def test_bad_refs_and_cursors_are_named(talk):
    _, block = talk.bury("text")
    assert "no b9" in talk.use("decompress", blockId="b9")
    assert "must be one ref" in talk.use("decompress", blockId="m3-m4")
    assert "not one of b1" in talk.use("decompress", blockId=block, cursor="m00001:0")


def test_media_and_constraints_reach_tier_3_and_the_live_request_stays(talk):
    url, file_id = "https://cdn.example/shots/a1.png?sig=9", "file-Ab3dEf6hIj9kLm2nOp5qRs"
    rule = talk.say("Never push to the trunk branch.")
    _, first = talk.bury(f"see {url}, and {file_id}. Dead end: the mutex made it worse.")
    second = talk.fold(rule, first, "Second tier words.")
    talk.fold(second, second, "Third tier.")
    block = next(message.content for message in talk.provider.last.request.messages if "at tier 3" in message.content)
    assert url in block and file_id in block and "Help me with this project." in talk.seen
    assert "Never push to the trunk" in talk.use("search_context", query="push")
    assert "mutex made it worse" in talk.use("search_context", query="dead end")


def test_originals_outlive_the_clients_own_compaction(talk):
    message, block = talk.bury("the original")
    whole = talk.agent.fork()
    talk.agent.history.clear()
    talk.say("A summary of everything so far.")
    assert "no b1" in talk.use("decompress", blockId=block)
    talk.agent = whole
    assert talk.restored(block)[message] == "the original"
