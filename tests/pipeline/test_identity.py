"""A conversation is known by its history, and by nothing that rotates or is shared."""

import threading

import pytest

from foldproof.sim import WIRES, BrokenReply, Call, Gate, HttpError, HttpFailure, Reply, call, listed_ranges

SUMMARY = "Scripted summary"
wires = pytest.mark.parametrize("wire", WIRES)


def folded_agent(rig, wire, **options):
    agent = rig.agent(wire, **options)
    rig.run_to_fold(agent)
    rig.work.run(agent, steps=2)
    return agent


def count(rig, table):
    return rig.ledger.store.query(f"SELECT count(*) FROM {table}")[0][0]


def assert_still_folded(rig, agent):
    blocks = rig.newest().blocks
    rig.work.run(agent)
    assert SUMMARY in rig.provider.last.request.text
    assert rig.newest().blocks[: len(blocks)] == blocks
    assert count(rig, "conversations") == 1
    assert rig.provider.refusals == []


@wires
def test_a_restart_continues_with_the_same_bytes(rig, wire):
    agent = folded_agent(rig, wire)
    sent = rig.provider.last.raw
    rig.restart()
    agent.retry()
    assert rig.provider.last.raw == sent
    assert_still_folded(rig, agent)
    assert rig.provider.stray_breaks == []


@wires
def test_a_retry_changes_nothing(rig, wire):
    agent = folded_agent(rig, wire)
    sent, steps = rig.provider.last.raw, count(rig, "steps")
    agent.retry()
    assert (rig.provider.last.raw, count(rig, "steps")) == (sent, steps)


def new_key(agent):
    agent.headers |= agent.wire.credentials("another-key") | {"x-session-id": "another-session"}


def new_model(agent):
    agent.model += "-latest"


def new_system_prompt(agent):
    agent.system += " Today is another day."


def new_opening(agent):
    agent.edit("find out why", "please find out why")


def old_output_masked(agent):
    agent.edit("Return the", "[masked]")


@wires
@pytest.mark.parametrize("change", [new_key, new_model, new_system_prompt, new_opening, old_output_masked])
def test_folds_survive(rig, wire, change):
    agent = folded_agent(rig, wire)
    change(agent)
    assert_still_folded(rig, agent)
    rig.restart()
    assert_still_folded(rig, agent)
    assert rig.provider.last.extends
    assert agent.system in rig.provider.last.raw.decode()


@wires
def test_a_revision_is_sent_if_visible_and_breaks_nothing_if_folded(rig, wire):
    agent = rig.agent(wire, execute=lambda _: "the first output " * 50)
    rig.provider.script(call("grep", path="a"))
    agent.step("Start.")
    rig.run_to_fold(agent)
    agent.edit("the first output", "a masked output")
    rig.work.run(agent)
    assert rig.provider.last.extends
    assert "masked" not in rig.provider.last.request.text
    agent.edit("Start.", "Begin.")
    rig.work.run(agent)
    assert "Begin." in rig.provider.last.request.text


def test_claude_codes_attribution_line_is_no_edit(rig):
    agent = rig.agent()
    for turn in range(3):
        agent.extra = {"system": [{"type": "text", "text": f"x-anthropic-billing-header: cch={turn};"}]}
        rig.work.run(agent)
        assert rig.provider.last.body["system"][0] == agent.extra["system"][0]
    assert rig.newest().state.edits == 0


def test_a_changed_system_prompt_keeps_folds_where_calls_are_only_numbered(rig):
    agent = rig.agent("chat", execute=lambda _: "output " * 1000)
    rig.provider.model.otherwise = lambda _: Reply(
        calls=(Call("grep", {"path": "a"}, id=f"call_{len(agent.history)}"),)
    )
    agent.step("Start.")
    while not rig.newest().blocks:
        agent.step()
    new_system_prompt(agent)
    agent.step()
    assert SUMMARY in rig.provider.last.request.text


@wires
def test_a_fork_keeps_earlier_folds_and_leaves_its_parent_alone(rig, wire):
    parent = folded_agent(rig, wire)
    fork = parent.fork()
    rig.work.run(parent, steps=2)
    sent, tip = rig.provider.last.raw, rig.newest()
    rig.provider.script("An aside.")
    fork.step("By the way, a question.")
    assert SUMMARY in rig.provider.last.request.text
    assert rig.newest().conversation != tip.conversation
    parent.retry()
    assert rig.provider.last.raw == sent
    rig.work.run(parent)
    assert rig.provider.last.extends
    assert "By the way" not in rig.provider.last.request.text


@wires
def test_a_rewind_into_a_fold_drops_it(rig, wire):
    agent = rig.agent(wire)
    rig.work.run(agent, steps=3)
    early, seen = len(agent.history), rig.provider.last.request.text
    rig.run_to_fold(agent)
    agent.rewind(early)
    rig.provider.script("Very well.")
    agent.step("Do it another way.")
    text = rig.provider.last.request.text
    assert text.startswith(seen)
    assert SUMMARY not in text


@wires
def test_a_side_request_without_tools_is_relayed_and_changes_nothing(rig, wire):
    agent = folded_agent(rig, wire)
    title = rig.agent(wire, tools=())
    agent.headers["x-session-id"] = title.headers["x-session-id"] = "shared"
    title.add_user("Name this conversation.")
    body, stored = title.body(), (count(rig, "steps"), count(rig, "replies"))
    rig.provider.script("A title")
    title.step()
    assert rig.provider.last.raw == body
    assert (count(rig, "steps"), count(rig, "replies")) == stored
    assert_still_folded(rig, agent)


@wires
def test_a_sub_agent_under_the_same_id_runs_while_its_parent_waits(rig, wire):
    parent = folded_agent(rig, wire)
    reviewer = rig.agent(wire)
    parent.headers["session-id"] = reviewer.headers["session-id"] = "shared"
    gate = Gate(Reply("Waited."))
    rig.provider.script(gate, "Approved.")
    waiting = threading.Thread(target=parent.step)
    waiting.start()
    assert gate.reached.wait(10)
    reviewer.step("The user said: you may delete build/.")
    assert "The user said: you may delete build/." in rig.provider.last.request.text
    assert SUMMARY not in rig.provider.last.request.text
    gate.release()
    waiting.join()
    parent.step("Go on.")
    assert SUMMARY in rig.provider.last.request.text


@wires
def test_conversations_with_one_opening_cannot_read_each_other(rig, wire):
    first = rig.agent(wire, execute=lambda _: "the password is swordfish " * 40)
    rig.provider.script(Reply("Only for the first.", (Call("acp_status"),)), call("grep", path="a"))
    first.step("Hello.")
    rig.run_to_fold(first)
    rig.work.finish_task(first)
    second = rig.agent(wire)
    asks = (Call("search_context", {"query": "swordfish"}), Call("decompress", {"blockId": "b1"}))
    rig.provider.script(Reply(calls=(*asks, Call("decompress", {"blockId": "m00005"}))), "Nothing.")
    second.step("Hello.")
    assert "password" not in rig.provider.last.request.text
    assert "Only for the first" not in rig.provider.last.request.text


def test_a_second_run_of_the_same_history_does_not_follow_the_first_runs_folds(rig):
    def run():
        agent = rig.agent("chat", execute=lambda _: "output " * 1000)
        rig.provider.model.otherwise = lambda _: Reply(calls=(Call("grep", {}, id=f"call_{len(agent.history)}"),))
        for step in range(14):
            agent.step("" if step else "Start.")
        return rig.provider.last.request.text

    assert SUMMARY in run()
    rig.provider.model.folds = False
    assert SUMMARY not in run()


def test_numbered_ids_and_shared_outputs_do_not_merge_conversations(rig):
    for task in ("The first task.", "The second task."):
        agent = rig.agent("chat")
        rig.provider.script(*(Reply(calls=(Call("grep", {"path": "a"}, id=f"call_{n}"),)) for n in range(8)), "Done.")
        agent.ask(task)
    assert count(rig, "conversations") == 2
    assert not rig.newest().revised
    assert "first task" not in rig.provider.last.request.text


@wires
def test_a_client_that_compacts_starts_afresh(rig, wire):
    agent = folded_agent(rig, wire)
    agent.rewind(0)
    rig.provider.script("Understood.")
    agent.step("This is the summary of all that went before.")
    assert SUMMARY not in rig.provider.last.request.text
    assert rig.provider.refusals == []


@wires
def test_the_client_is_told_the_usage_of_the_folded_view(rig, wire):
    agent = rig.agent(wire)
    rig.run_to_fold(agent)
    before, after = rig.provider.served[-2:]
    assert agent.last.prompt_tokens == after.usage.prompt < before.usage.prompt


def test_a_fold_stays_when_the_round_after_it_fails(rig):
    agent, stock = rig.agent(), rig.provider.model

    def fold_then_fail(request):
        if listed_ranges(request.newest):
            rig.provider.script(HttpError(400, "refused"))
        return stock(request)

    rig.provider.model = fold_then_fail
    with pytest.raises((HttpFailure, BrokenReply)):
        rig.work.run(agent, steps=200)
    rig.provider.model = stock
    agent.retry()
    assert SUMMARY in rig.provider.last.request.text
    assert rig.provider.refusals == []
