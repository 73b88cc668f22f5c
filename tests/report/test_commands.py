import json
import stat
import time

import pytest

from foldproof.cli import main
from foldproof.compression import zstd
from foldproof.sim import WIRES, Reply, call

SECRET = "zanzibar"


@pytest.fixture
def run(rig, capsysbinary):
    def run(*args, status=0):
        assert main([*map(str, args), "--data-dir", str(rig.folder)]) == status
        printed = capsysbinary.readouterr()
        return (printed.out + printed.err).decode()

    return run


def with_secret(rig, wire="anthropic", opening="First task."):
    agent = rig.agent(wire, execute=lambda _: f"the code word is {SECRET}\n```\n# not a heading")
    rig.provider.script(call("grep", path="a"))
    agent.step(opening)
    rig.run_to_fold(agent)
    return agent


def test_sessions_lists_figures_and_the_dashboard_link(rig, run):
    with_secret(rig, opening="First \x1b[2Jtask,\nin two lines.")
    [row] = json.loads(run("sessions", "--json"))["conversations"]
    assert (row["folds"], row["input"]) == (1, rig.provider.usage.prompt)
    assert sum(row["uncached"].values()) == rig.provider.usage.missed
    listing = run("sessions")
    assert "First [2Jtask, in two lines." in listing
    assert f"/__bili/#{(rig.folder / 'token').read_text()}" in listing


@pytest.mark.parametrize("wire", WIRES)
def test_export_works_with_the_proxy_stopped(rig, run, wire):
    with_secret(rig, wire)
    rig.stop_proxy()
    whole, folded = run("export"), run("export", 1, "--folded")
    assert f"\n````\nthe code word is {SECRET}\n```\n# not a heading\n````" in whole
    assert "Scripted summary" not in whole
    assert "First task." in folded
    assert "Scripted summary" in folded
    assert SECRET not in folded
    assert "context manager" not in whole + folded


def test_a_hand_off_fits_the_window(rig, run):
    agent = rig.agent(execute=lambda _: "a long log line\n" * 50_000)
    rig.provider.script(call("grep", path="a"), "Done.")
    agent.ask("Start.")
    assert len(run("export", "--folded")) // 4 < rig.settings.window < len(run("export")) // 4


def test_export_writes_a_private_file_and_never_over_another(rig, run, tmp_path):
    with_secret(rig)
    path = tmp_path / "out.md"
    run("export", "-o", path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "File exists" in run("export", "--folded", "-o", path, status=1)
    assert SECRET in path.read_text()


def test_wrong_ids_and_an_empty_folder_are_named(rig, run, tmp_path, capsysbinary):
    assert "no conversations" in run("export", status=1)
    with_secret(rig)
    assert "no conversation 7" in run("sessions", "rm", 1, 7, status=1)
    assert SECRET in run("export", 1)
    assert main(["sessions", "--data-dir", str(tmp_path / "elsewhere")]) == 1
    assert not (tmp_path / "elsewhere").exists()


def test_rm_leaves_no_trace_and_spares_the_rest(rig, run):
    agent = with_secret(rig, opening=f"About {SECRET}.")
    rig.provider.script(call("search_context", query=SECRET), call("decompress", blockId="b1", toFile=True), "Found.")
    agent.step()
    blobs = [data for (data,) in rig.ledger.store.query("SELECT data FROM texts")]
    assert any(SECRET.encode() in zstd.decompress(blob) for blob in blobs[:1])
    other = rig.agent()
    rig.provider.script("Hello.", "Still here.")
    other.step("Another conversation.")
    assert run("sessions", "rm", 1) == "Deleted conversation 1.\n"
    other.step("Go on.")
    assert rig.provider.last.extends
    rig.stop_proxy()
    left = b"".join(path.read_bytes() for path in rig.folder.rglob("*") if path.is_file())
    assert SECRET.encode() not in left
    assert not any(blob[:200] in left for blob in blobs if len(blob) > 200)
    assert [row["id"] for row in json.loads(run("sessions", "--json"))["conversations"]] == [2]


def test_rm_keeps_what_a_fork_needs_and_says_so(rig, run):
    parent = with_secret(rig)
    fork = parent.fork()
    rig.provider.script("One.", "Two.", "Three.")
    parent.step("Only in the parent.")
    fork.step("Only in the fork.")
    assert "conversation 2 shares it" in run("sessions", "rm", 1)
    rig.restart()
    fork.step("Go on.")
    assert rig.provider.last.extends
    exported = run("export", 2)
    assert SECRET in exported
    assert "Only in the parent." not in exported


def test_a_reply_that_ends_after_rm_is_not_stored(rig, run):
    agent = with_secret(rig)

    def delete_then_answer(request):
        while len(rig.ledger.store.query("SELECT id FROM steps")) == steps:  # stored while the provider works
            time.sleep(0.01)
        run("sessions", "rm", 1)
        return Reply("Yes.")

    steps = len(rig.ledger.store.query("SELECT id FROM steps"))
    rig.provider.model = delete_then_answer
    agent.step("Still there?")
    assert rig.ledger.store.query("SELECT * FROM replies") == []


def test_rm_with_forks_takes_the_family(rig, run):
    parent = with_secret(rig)
    for agent in (parent.fork(), parent.fork(), parent):
        rig.provider.script("Yes.")
        agent.step(f"Question {id(agent)}.")
    run("sessions", "rm", 1, "--forks")
    for table in ("conversations", "steps", "texts", "replies"):
        assert rig.ledger.store.query(f"SELECT * FROM {table}") == []
    rig.provider.script("From the start.")
    assert parent.step("Carry on.").text == "From the start."


def test_an_exported_file_goes_with_the_last_conversation_that_points_to_it(rig, run):
    parent = with_secret(rig)
    rig.provider.script(call("context_export", startSeq="b1", endSeq="b1", name="kept"), "Exported.", "One.", "Two.")
    parent.step()
    fork = parent.fork()
    parent.step("In the parent.")
    fork.step("In the fork.")
    [path] = rig.folder.glob("exports/*/kept.md")
    run("sessions", "rm", 1)
    assert path.exists()
    run("sessions", "rm", 2)
    assert not path.parent.exists()
