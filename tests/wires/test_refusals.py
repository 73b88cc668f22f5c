"""Ways in which a proxy that edits history earns a 400. The scripted provider enforces each rule."""

import json
from contextlib import closing
from http.client import HTTPConnection

import pytest

from foldproof.sim import DIALECTS, WIRES, Call, HttpError, HttpFailure, Reply, call, listed_ranges

both_forms = pytest.mark.parametrize("stream", [True, False])
STATUS = Reply("One moment.", (Call("acp_status"),), "A thought before our call.")


def assert_clean(provider):
    assert (provider.refusals, provider.stray_breaks) == ([], [])


def thoughts(record):
    return [message.thinking for message in record.request.messages if message.thinking]


def values_of(value, key):
    """Every value under this key, at any depth."""
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    own = [value[key]] if isinstance(value, dict) and key in value else []
    return own + [found for child in children for found in values_of(child, key)]


@both_forms
def test_thinking_bound_to_its_prefix_survives_folds_and_a_restart(rig, stream):
    agent = rig.agent("anthropic-bound", stream=stream)
    rig.run_to_fold(agent, blocks=2)
    rig.work.finish_task(agent)
    rig.provider.script(Reply("Yes.", thinking="Born after the fold."), "Still.")
    agent.ask("Are you there?")
    rig.restart()
    agent.ask("And now?")
    assert_clean(rig.provider)
    assert thoughts(rig.provider.last)[-1] == "Born after the fold."


def test_an_unknown_model_that_binds_thinking_is_refused_once_and_remembered(rig):
    agent = rig.agent("anthropic", model="house-model")
    rig.work.run(agent, steps=8)
    assert thoughts(rig.provider.last)
    rig.provider.script(HttpError(400, "Invalid `signature`. The block is bound to a different conversation."))
    rig.work.run(agent, steps=1)
    assert not thoughts(rig.provider.last)
    rig.run_to_fold(agent)
    assert not thoughts(rig.provider.last), "the next fold strips thinking without being told"
    assert [record.status for record in rig.provider.requests].count(400) == 1


def test_thinking_is_left_alone_on_a_model_that_does_not_bind_it(rig):
    agent = rig.agent("anthropic")
    rig.run_to_fold(agent)
    assert any("should tell" in thought for thought in thoughts(rig.provider.last))
    assert_clean(rig.provider)


@both_forms
@pytest.mark.parametrize(
    ("dialect", "seal"),
    [
        ("anthropic-bound", "signature"),
        ("chat-deepseek", "reasoning_content"),
        ("responses", "encrypted_content"),
        ("responses-lite", "encrypted_content"),
        ("gemini", "thoughtSignature"),
    ],
)
def test_reasoning_of_a_hidden_round_is_replayed_whole(rig, dialect, seal, stream):
    agent = rig.agent(dialect, stream=stream)
    rig.provider.script(STATUS, call("grep", path="a"), "Done.")
    agent.ask("Where do we stand?")
    _, second, third = rig.provider.served
    assert thoughts(second)[0] == thoughts(third)[0] == STATUS.thinking
    assert values_of(second.body, seal)[0] == values_of(third.body, seal)[0] != ""
    assert (rig.provider.refusals, rig.provider.breaks) == ([], [])


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("short_by", [0, 1, 2, 3])
def test_a_range_that_ends_inside_a_turn_parts_no_call_from_its_result(make_rig, dialect, short_by):
    rig = make_rig(folds=False)
    agent = rig.agent(dialect, execute=lambda call: "A long line of output.\n" * 150)
    both = Reply("Two.", (Call("grep", {"path": "a"}), Call("grep", {"path": "b"})), "Both.")
    rig.provider.script(*[both] * 10, "Done.")
    agent.ask("Search everywhere.")

    def cut_short(request):
        [(start, end, _), *_] = listed_ranges(request.newest)
        span = {"startId": start, "endId": f"m{int(end[1:]) - short_by:05}", "summary": "Searched a and b."}
        return Reply(calls=(Call("compress", {"content": [span]}),), thinking="Fold.")

    rig.provider.script(STATUS, cut_short, both, "Done.")
    agent.ask("Tidy up.")
    assert "Searched a and b." in rig.provider.last.request.text
    assert_clean(rig.provider)


@pytest.mark.parametrize("wire", WIRES)
def test_a_history_with_an_unanswered_call_reaches_the_provider_as_it_is(rig, wire):
    agent = rig.agent(wire)
    rig.provider.script(call("grep", path="a"))
    agent.step("Search.")
    agent.history.pop()
    with pytest.raises(HttpFailure, match="400"):
        agent.step("Never mind.")
    messages = rig.provider.last.request.messages
    assert [len(m.calls) for m in messages if m.calls] == [1] and not any(m.results for m in messages)


@pytest.mark.parametrize(("wire", "model"), [("chat", "qwen3-coder"), ("anthropic", "claude-sonnet-4-5")])
def test_a_summary_is_a_user_message_where_the_system_role_is_refused(rig, wire, model):
    rig.run_to_fold(rig.agent(wire, model=model))
    assert {m.role for m in rig.provider.last.request.messages if "Scripted summary" in m.text} == {"user"}
    assert_clean(rig.provider)


@pytest.mark.parametrize("dialect", ["anthropic", "anthropic-bound", "chat", "responses"])
@pytest.mark.parametrize("every", [1, 3])
def test_a_clients_own_system_messages_are_relayed_and_folded(rig, dialect, every):
    agent = rig.agent(dialect)
    agent.execute = rig.work.execute
    for step in range(150):
        if prompt := rig.work.advance()[0]:
            agent.add_user(prompt)
        if step % every == 0:
            state = {"output_config": {"effort": "high"}} if step == 0 and "anthropic" in dialect else {}
            agent.history.append({"role": "system", "content": f"Reminder {step}.", **state})
        agent.step()
    text = rig.provider.last.request.text
    assert "Reminder 147." in text and "Reminder 9." not in text
    assert rig.provider.refusals == []
    # No nudge can follow an Anthropic system message, so a client that always ends on one is left to the valve.
    if every > 1 or "anthropic" not in dialect:
        assert "Scripted summary" in text and rig.provider.stray_breaks == []


@pytest.mark.parametrize("dialect", DIALECTS)
def test_our_schemas_are_plain_objects(rig, dialect):
    agent = rig.agent(dialect)
    agent.ask("Hello.")
    theirs = {tool.name for tool in agent.tools}
    ours = [tool for tool in rig.provider.last.request.tools if tool.name not in theirs]
    assert {"compress", "decompress", "search_context", "acp_status"} <= {tool.name for tool in ours}
    refused = ["oneOf", "anyOf", "allOf", "$ref", "$schema"] + ["additionalProperties"] * (dialect == "gemini")
    assert not [key for key in refused for tool in ours if values_of(tool.schema, key)]
    assert_clean(rig.provider)


@both_forms
@pytest.mark.parametrize("dialect", ["responses", "responses-lite"])
def test_responses_items_that_we_make_are_valid_and_rounds_inherit_the_clients_fields(rig, dialect, stream):
    agent = rig.agent(dialect, stream=stream)
    rig.provider.script(*[call("compress", content=[])] * 10)
    assert agent.step("Loop.").text, "the proxy stopped the model with words of its own"
    assert all(len(identity) <= 64 for identity in values_of(agent.history, "id"))
    agent.step("Go on.")
    assert {(record.body["store"], record.body["stream"]) for record in rig.provider.requests} == {(False, stream)}
    assert_clean(rig.provider)


@pytest.mark.parametrize("wire", WIRES)
def test_unknown_fields_and_parts_are_carried(rig, wire):
    agent = rig.agent(wire)
    agent.extra = {"novel_setting": {"a": [1.5, None]}}
    part = {"hologram": {"depth": 3}} if wire == "gemini" else {"type": "hologram", "depth": 3}
    message = agent.wire.user("Look.")
    key = "parts" if wire == "gemini" else "content"
    text = [{"type": "text", "text": "Look."}] if isinstance(message[key], str) else message[key]
    agent.history.append({"role": "user", key: [part, *text], "novel_field": 1})
    rig.provider.script(STATUS, "Seen.")
    agent.step()
    body = rig.provider.last.body
    [sent] = [m for m in body[agent.wire.history_key] if m.get("novel_field")]
    assert part in sent[key] and body["novel_setting"] == agent.extra["novel_setting"]
    assert len(rig.provider.served) == 2


def test_a_body_that_cannot_be_understood_is_relayed_whole_with_a_warning(rig, caplog):
    agent = rig.agent("responses")
    agent.add_user("Hello.")
    agent.history += [{"type": "item_reference", "id": "msg_1"}, agent.wire.user("Again.")]
    body = agent.body()
    agent.step()
    assert rig.provider.last.raw == body
    assert "item_reference" in caplog.text


@pytest.mark.parametrize(
    ("wire", "extra"),
    [
        ("anthropic", {"thread": {"type": "create"}}),
        ("chat", {"n": 2}),
        ("responses", {"previous_response_id": "resp_1"}),
        ("responses", {"conversation": "conv_1"}),
        ("gemini", {"generationConfig": {"candidateCount": 2}}),
    ],
)
def test_a_request_that_cannot_be_folded_is_relayed_byte_for_byte(rig, wire, extra):
    agent = rig.agent(wire)
    agent.extra = extra
    agent.add_user("Hello.")
    body = agent.body()
    agent.step()
    assert rig.provider.last.raw == body


def test_nothing_follows_a_compaction_trigger(make_rig):
    rig = make_rig(folds=False)
    agent = rig.agent("responses-lite", execute=lambda call: "word " * 4000)
    rig.provider.script(*[call("grep", path="a")] * 12)
    agent.step("Search.")
    for _ in range(5):
        side = agent.fork()
        side.history.append({"type": "compaction_trigger"})
        side.step()
        assert rig.provider.last.body["input"][-1] == {"type": "compaction_trigger"}
        assert side.history[-1]["type"] == "compaction"
        agent.step()
    assert listed_ranges(rig.provider.last.request.text), "a nudge fell due on the way"
    assert rig.provider.refusals == []


@pytest.mark.parametrize(
    ("wire", "extra"),
    [
        ("anthropic", {"tool_choice": {"type": "tool", "name": "grep"}}),
        ("chat", {"tool_choice": {"type": "function", "function": {"name": "grep"}}}),
        ("chat", {"response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": {}}}}),
        ("responses", {"tool_choice": {"type": "function", "name": "grep"}}),
        ("gemini", {"toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["grep"]}}}),
    ],
)
def test_a_forced_tool_or_schema_reaches_the_provider(rig, wire, extra):
    agent = rig.agent(wire)
    agent.extra = extra
    rig.provider.script(call("grep", path="a"))
    assert [made.name for made in agent.step("Search.").calls] == ["grep"]
    assert extra.items() <= rig.provider.last.body.items()


def test_a_gemini_stream_without_sse_is_one_array(rig):
    agent = rig.agent("gemini")
    rig.provider.script(STATUS, "All is well.")
    agent.add_user("Status?")
    with closing(HTTPConnection("127.0.0.1", rig.proxy.port)) as connection:
        connection.request("POST", agent.path.removesuffix("?alt=sse"), agent.body(), agent.headers)
        [chunk] = json.load(connection.getresponse())
    said = [part["text"] for part in chunk["candidates"][0]["content"]["parts"] if not part.get("thought")]
    assert said == ["One moment.\n\nAll is well."]
