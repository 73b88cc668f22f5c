"""Shapes of history that only some clients and models make, through the real proxy."""

import json
from contextlib import suppress
from urllib.request import Request, urlopen

import pytest

from foldproof.sim import Call, HttpError, HttpFailure, Reply, call, listed_ranges

BIG = "A long line of output.\n" * 250


def answer_with(body):
    return HttpError(200, body=json.dumps(body).encode())


def test_a_gemini_count_inside_its_container_is_of_the_folded_view(rig):
    agent = rig.agent("gemini", stream=False)
    rig.run_to_fold(agent)
    rig.work.finish_task(agent)
    agent.add_user("Count this.")
    body = {"generateContentRequest": {"model": "models/gemini-3-pro", **json.loads(agent.body())}}
    url = f"{rig.url}/v1beta/models/gemini-3-pro:countTokens"
    with urlopen(Request(url, json.dumps(body).encode(), agent.headers)) as response:
        counted = json.load(response)["totalTokens"]
    assert "Scripted summary" in rig.provider.last.request.text
    agent.step()
    assert counted == rig.provider.last.request.tokens


def test_gemini_calls_without_ids_are_answered_in_order(rig):
    agent = rig.agent("gemini", stream=False, model="gemini-2.5-pro")
    parts = [{"functionCall": {"name": name, "args": {}}} for name in ("grep", "acp_status", "run_tests")]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    rig.provider.script(answer_with({"candidates": [candidate], "usageMetadata": {}}))
    assert [made.name for made in agent.step("Go.").calls] == ["grep", "run_tests"]
    agent.step()
    results = rig.provider.last.body["contents"][-1]["parts"]
    assert [part["functionResponse"]["name"] for part in results] == ["grep", "acp_status", "run_tests"]
    assert rig.provider.refusals == []


def test_a_gemini_client_that_keeps_each_chunk_as_a_message_keeps_its_hidden_round(rig):
    agent = rig.agent("gemini")
    rig.provider.script(Reply("One moment.", (Call("acp_status"),)), "All is well.")
    agent.step("Status?")
    agent.history[-1:] = [chunk["candidates"][0]["content"] for chunk in agent.last.events]
    agent.step("Thanks.")
    assert (rig.provider.refusals, rig.provider.breaks) == ([], [])


@pytest.mark.parametrize("role", ["user", "developer"])
def test_a_responses_message_between_a_call_and_its_output_parts_neither_from_the_other(rig, role):
    agent = rig.agent("responses-lite", execute=lambda call: BIG)
    mixed = Reply(calls=(Call("grep", {"path": "a"}), Call("acp_status")), thinking="Hm.")
    rig.provider.script(mixed)
    rig.provider.model.otherwise = lambda request: call("grep", path="a")
    agent.step("Search.")
    for step in range(60):
        agent.history.insert(-1, {"role": role, "content": f"Meanwhile, {step}."})
        agent.step()
    assert rig.newest().blocks
    assert rig.provider.refusals == []


def test_a_paused_turn_goes_back_with_nothing_after_it(make_rig):
    rig = make_rig(folds=False)
    agent = rig.agent("anthropic", stream=False, execute=lambda call: BIG * 2)
    search = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
    rig.provider.model.otherwise = lambda request: call("grep", path="a")
    agent.step("Search.")
    for _ in range(9):
        paused = agent.fork()
        paused.ttl = ""
        paused.history.append({"role": "assistant", "content": [search]})
        with suppress(HttpFailure):  # the scripted provider knows no paused turns; only what it is sent matters
            paused.step()
        assert rig.provider.last.body["messages"][-1] == {"role": "assistant", "content": [search]}
        agent.step()
    assert listed_ranges(rig.provider.last.request.text), "a nudge fell due on the way"


def test_a_tool_that_was_loaded_by_reference_stays_loaded_across_a_fold(rig):
    agent = rig.agent("anthropic")
    rig.work.run(agent, steps=3)
    loaded = [{"type": "tool_reference", "tool_name": "late"}]
    agent.history[-1]["content"][0]["content"] = loaded
    rig.run_to_fold(agent, blocks=2)
    blocks = [block for message in rig.provider.last.body["messages"] for block in message["content"]]
    assert loaded in [block.get("content") for block in blocks]
    assert rig.provider.refusals == []
