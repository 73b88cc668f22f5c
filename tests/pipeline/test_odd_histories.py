"""Histories that only some clients, models and accidents make."""

import json
from itertools import pairwise

import pytest

from foldproof.plugin.names import PLUGIN_MARK
from foldproof.sim import WIRES, BrokenReply, Call, Cut, HttpError, Reply, call, listed_ranges
from foldproof.wires import WIRES as CODECS

SUMMARY = "Scripted summary"


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("kept", ["Folding first.", "Folding first. And then"])
def test_a_client_that_keeps_part_of_a_broken_reply_does_not_repeat_the_hidden_round(rig, wire, kept):
    agent, stock = rig.agent(wire), rig.provider.model

    def fold_then_break(request):
        reply = stock(request)
        if not listed_ranges(request.newest):
            return reply
        rig.provider.script(Cut(Reply("And then some more words, which never end. " * 9)))
        return Reply("Folding first.", reply.calls)

    rig.provider.model = fold_then_break
    with pytest.raises(BrokenReply):
        rig.work.run(agent, steps=200)
    rig.provider.model = stock
    agent.history += CODECS[wire].assistant(kept)
    rig.provider.script("Going on.")
    agent.step("Carry on.")
    assert rig.provider.last.request.text.count("Folding first.") == 1
    assert SUMMARY in rig.provider.last.request.text
    assert rig.provider.refusals == []


def test_responses_items_kept_from_a_broken_reply_are_not_sent_twice(rig):
    agent = rig.agent("responses")
    rig.provider.script("Hello.", Reply("Checking.", (Call("acp_status"),), thinking="Hm."), HttpError(400))
    agent.step("Hi.")
    with pytest.raises(BrokenReply):
        agent.step("How full is it?")
    agent.history += [event["item"] for event in agent.last.events if event["type"] == "response.output_item.done"]
    assert [item["type"] for item in agent.history[-2:]] == ["reasoning", "message"]
    rig.provider.script("Not very.", "Indeed.")
    agent.step()
    agent.step("Good.")
    assert rig.provider.refusals == []
    assert rig.provider.breaks == []


def test_mistral_never_gets_a_user_message_straight_after_a_result(make_rig):
    rig = make_rig(protected_tools=("run_tests",))
    rig.run_to_fold(rig.agent("chat", model="devstral-medium-latest"), blocks=3)
    for record in rig.provider.served:
        assert ("tool", "user") not in pairwise(message["role"] for message in record.body["messages"])
    assert rig.provider.stray_breaks == []


def test_a_refused_signature_in_a_hidden_round_is_dropped_for_good(rig):
    agent = rig.agent()
    rig.provider.script(Reply("", (Call("acp_status"),), thinking="Hidden."), "Fine.")
    agent.step("How full is it?")
    rig.provider.script(HttpError(400, "messages.1.content.0: Invalid `signature` in `thinking` block"))
    rig.provider.script(Reply("Yes.", thinking="Later."), "Done.")
    agent.step("Sure?")
    agent.step("Good.")
    assert [message.thinking for message in rig.provider.last.request.messages if message.thinking] == ["Later."]


def test_reasoning_sealed_for_another_organisation_is_dropped_from_hidden_rounds_alone(rig):
    agent = rig.agent("responses")
    rig.provider.script(Reply("Hello.", thinking="The client's."))
    agent.step("Hi.")
    rig.provider.script(Reply("Checking.", (Call("acp_status"),), thinking="Hidden."), "Fine.")
    agent.step("How full is it?")
    rig.provider.script(HttpError(400, body=b'{"error": {"code": "invalid_encrypted_content"}}'), "Yes.", "Done.")
    agent.step("Sure?")
    agent.step("Good.")
    sent = rig.provider.last.body["input"]
    assert [item["summary"][0]["text"] for item in sent if item["type"] == "reasoning"] == ["The client's."]
    assert [item["name"] for item in sent if item["type"] == "function_call"] == ["acp_status"]
    assert rig.provider.refusals == []


@pytest.mark.parametrize("wire", WIRES)
def test_a_history_may_open_with_the_assistant(rig, wire):
    agent = rig.agent(wire)
    agent.history += CODECS[wire].assistant("Welcome. " * 1500)
    rig.run_to_fold(agent)
    assert rig.newest().blocks[0].lo > 0
    assert rig.provider.refusals == []


def test_loading_our_deferred_tool_is_an_edit(rig):
    agent = rig.agent("anthropic-bound")
    rig.work.run(agent, steps=6)
    served = {"name": "mcp__fp__compress", "description": PLUGIN_MARK, "input_schema": {"type": "object"}}
    agent.extra = {"tools": [*json.loads(agent.body())["tools"], served | {"defer_loading": True}]}
    rig.work.run(agent, steps=2)
    assert rig.newest().state.edits > 0
    assert rig.provider.refusals == []


def test_side_questions_do_not_each_keep_a_body(rig):
    agent = rig.agent()
    rig.work.run(agent, steps=10)
    for _ in range(6):
        rig.provider.script("An aside.")
        agent.fork().step("By the way?")
        rig.work.run(agent)
    assert len(rig.proxy.pipeline._bodies._kept) == 1


def test_a_request_without_tools_that_cannot_fit_is_not_relayed_in_silence(make_rig, caplog):
    rig = make_rig(provider_window=10**6)
    rig.provider.script("Summary.")
    rig.agent(tools=()).step("Summarise: " + "word " * 50_000)
    assert "may pass the window" in caplog.text


def test_a_hosted_tools_usage_does_not_move_the_estimates(rig, monkeypatch):
    agent, wire = rig.agent(stream=False), rig.agent().wire
    rig.work.run(agent, steps=3)
    render = type(wire).render

    def with_a_search(self, request, reply, usage, rng):
        body = render(self, request, reply, usage, rng)
        body["content"].insert(0, {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}})
        body["usage"]["input_tokens"] += 100_000
        return body

    monkeypatch.setattr(type(wire), "render", with_a_search)
    rig.provider.script(call("grep", path=next(iter(rig.work.files)), word="def"))
    agent.step()
    [(before,), (after,)] = rig.ledger.store.query("SELECT scale FROM replies ORDER BY id")[-2:]
    assert after == before
