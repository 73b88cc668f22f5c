import re
import stat
from pathlib import Path

import pytest

from foldproof.sim import listed_ranges
from foldproof.tools import exports
from support.talk import Talk, filler, ref


@pytest.fixture
def old(talk):
    result = talk.read("The walrus sleeps.\n" + filler(5_000, "bulk"))
    talk.pad()
    return result


def files(talk):
    return sorted(path for path in (talk.rig.folder / "exports").rglob("*") if path.is_file())


def export(talk, id, **more):
    return talk.use("context_export", startSeq=ref(id), endSeq=ref(id), **more)


def test_large_items_are_listed_by_kind_size_and_age_and_never_by_content(talk):
    small, middle, large = (talk.read(filler(size, "secret")) for size in (3_500, 4_500, 13_000))
    talk.pad()
    answer = talk.use("context_large_blocks")
    assert re.findall(r"- (\w+).* (m\S+) · ", answer) == [
        ("turn", f"{ref(large - 1)}–{ref(large)}"),
        ("message", ref(large)),
        ("message", ref(middle)),
    ]
    assert "messages ago" in answer and "secret" not in answer and not listed_ranges(answer)
    assert ref(small) in talk.use("context_large_blocks", largeMessageTokens="3000")
    assert "(1 of 3)" in talk.use("context_large_blocks", limit=1)
    assert "whole number" in talk.use("context_large_blocks", limit=-1)
    talk.fold(large - 1, large, filler(3_100))
    assert "- block b1 " in talk.use("context_large_blocks")


def test_twenty_items_by_default_and_fifty_at_most(talk):
    for _ in range(55):
        talk.say("Go on.")
    talk.pad()
    assert "(20 of " in talk.use("context_large_blocks", largeMessageTokens=1)
    assert "(50 of " in talk.use("context_large_blocks", largeMessageTokens=1, limit=500)


def test_an_export_leaves_a_pointer_and_a_private_file_and_stays_in_reach(talk, old):
    answer = export(talk, old, name="Build Log", note="the nightly\nbuild")
    [path] = files(talk)
    assert answer.startswith(f"⟦b1 now holds {ref(old - 1)}–{ref(old)}:") and str(path) in answer
    assert path.name == "build-log.md" and stat.S_IMODE(path.stat().st_mode) == 0o600
    assert filler(5_000, "bulk") in path.read_text()
    assert f"exported to {path}. the nightly build" in talk.seen and "bulk" not in talk.seen
    assert "The walrus sleeps." in talk.use("search_context", query="walrus")
    assert talk.restored("b1")[ref(old)].startswith("The walrus sleeps.")


def test_a_refused_export_leaves_no_file(talk, old):
    assert "no smaller than" in export(talk, old - 2)
    assert "the most is 120" in export(talk, old, note="x" * 121)
    assert files(talk) == [] and talk.state.blocks == 0


def test_an_export_that_cannot_be_written_folds_nothing(talk, old):
    (talk.rig.folder / "exports").write_text("in the way")
    assert "could not be written" in export(talk, old) and talk.state.blocks == 0


@pytest.mark.parametrize("name", ["../../ledger.db", "/tmp/x", "..", "a\0b", "😀", "𠀀" * 300])
def test_no_name_escapes_the_folder(talk, old, name):
    export(talk, old, name=name)
    [path] = files(talk)
    assert path.parent == talk.rig.folder / "exports" / "1"
    assert "no export named" in talk.use("context_exports", action="delete", names=[name])
    assert path.exists() and (talk.rig.folder / "ledger.db").exists()


def test_exports_are_listed_and_deleted_by_name_within_their_conversation(talk):
    results = [talk.read(filler(500)) for _ in range(3)]
    talk.pad()
    for result in results:
        export(talk, result, name="log")
    stranger = Talk(talk.rig)
    assert "no exported files" in stranger.use("context_exports", action="list")
    assert "Deleted 0" in stranger.use("context_exports", action="delete", all=True)
    assert re.findall(r"- (\S+) ·", talk.use("context_exports", action="list")) == ["log", "log-2", "log-3"]
    assert "Give `names`" in talk.use("context_exports", action="delete")
    assert "no export named 'nope'" in talk.use("context_exports", action="delete", names=["log", "nope"])
    assert "Deleted 1" in talk.use("context_exports", action="delete", names=["LOG-2.md"])
    assert [path.stem for path in files(talk)] == ["log-3", "log"]
    talk.agent.rewind(len(talk.agent.history) - 4)  # a fork inherits the exports made before it
    assert "Deleted 2" in talk.use("context_exports", action="delete", all=True) and files(talk) == []


def test_forgetting_a_conversation_removes_its_files(talk, old):
    path = Path(re.search(r"file is (\S+)\.", export(talk, old))[1])
    exports.forget(talk.rig.folder, 2)
    assert path.exists()
    exports.forget(talk.rig.folder, 1)
    assert not path.parent.exists()


def test_a_deletion_leaves_its_reason_and_stays_in_reach(talk, old):
    assert "`reason` is required" in talk.use("context_delete", startSeq=old, endSeq=old)
    assert "the most is 120" in talk.use("context_delete", startSeq=old, endSeq=old, reason="x" * 121)
    assert talk.use("context_delete", startSeq=old, endSeq=old, reason="noise").startswith("⟦b1 now holds")
    assert "Reason: noise" in talk.seen and "bulk" not in talk.seen
    assert "The walrus sleeps." in talk.use("search_context", query="walrus")


def test_a_large_deletion_needs_confirming(talk):
    result = talk.read(filler(8_200))
    talk.pad()
    asked = {"startSeq": ref(result), "endSeq": ref(result), "reason": "noise"}
    for confirm in (None, False, "false"):
        assert "confirm set to true" in talk.use("context_delete", **asked, confirm=confirm)
    assert talk.state.blocks == 0
    assert talk.use("context_delete", **asked, confirm=True).startswith("⟦b1")


@pytest.mark.parametrize("tool", ["context_export", "context_delete"])
def test_what_is_protected_or_folded_is_refused_with_no_change(talk, old, tool):
    def refusal(first, last):
        edits = talk.state.edits
        answer = talk.use(tool, startSeq=ref(first), endSeq=ref(last), reason="noise", confirm=True)
        assert answer.startswith("Nothing changed") and talk.state.edits == edits and files(talk) == []
        return answer

    assert "open turn or the newest messages" in refusal(old, talk.state.entries + 2)
    assert "m00001, which is protected" in refusal(1, old)
    talk.fold(old - 1, old)
    assert "inside b1" in refusal(old, old)


def notices(talk):
    return [m.content for m in talk.provider.last.request.messages if "These items are large" in m.content]


@pytest.mark.parametrize("on", [True, False])
def test_the_advisor_waits_for_use_steps_and_a_changed_list(make_rig, on):
    talk = Talk(make_rig(window=100_000, advisor=on))
    for _ in range(6):
        talk.read(filler(5_000, "secret"))
    assert notices(talk) == []
    talk.read(filler(9_000))
    assert len(notices(talk)) == on
    largest = talk.read(filler(9_500))
    talk.pad()
    assert len(notices(talk)) == on
    for _ in range(20):
        talk.say("Go on.")
    assert len(notices(talk)) == 2 * on and talk.provider.breaks == [] and talk.state.blocks == 0
    for notice in notices(talk)[1:]:
        assert notice.count("\n- ") == 5 and ref(largest) in notice
        assert "secret" not in notice and not listed_ranges(notice)
