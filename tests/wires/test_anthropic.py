import json

import pytest

from foldproof.wires import WIRES
from foldproof.wires.base import Call, Holds, Role, Usage
from wires.playing import events, open_reply, payloads, play

wire = WIRES["anthropic"]
MARKER = {"cache_control": {"type": "ephemeral"}}
TEXT = {"type": "text", "text": "Hi."}
THOUGHT = {"type": "thinking", "thinking": "", "signature": "s"}
SEARCH = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}
REFERENCE = {"type": "tool_reference", "tool_name": "late"}


def message(role, *blocks, **fields):
    return {"role": role, "content": list(blocks), **fields}


def result(*blocks, **fields):
    return {"type": "tool_result", "tool_use_id": "t1", "content": list(blocks), **fields}


def use(name, **fields):
    return {"type": "tool_use", "id": f"id_{name}", "name": name, "input": {}, **fields}


def block(index, start, *deltas, **stop):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index, **stop},
    ]


def stream(*blocks, stop="end_turn", first=None, last=None):
    return events(
        {"type": "message_start", "message": {"usage": first or {"input_tokens": 5}}},
        *(event for one in blocks for event in one),
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 2, **(last or {})}},
        {"type": "message_stop"},
    )


def arguments(text):
    return {"type": "input_json_delta", "partial_json": text}


def test_a_block_after_a_system_message_is_led_by_an_assistant_turn():
    assert [m["role"] for m in wire.user("Record.", Role.SYSTEM)] == ["assistant", "user"]
    assert not wire.can_follow(message("system", TEXT))


@pytest.mark.parametrize(
    ("before", "allowed"),
    [
        (message("assistant", SEARCH, use("read")), False),
        (message("assistant", use("read", caller={"type": "code_execution_20260120", "tool_id": "s1"})), False),
        (message("assistant", SEARCH, FOUND, use("read", caller={"type": "direct"})), True),
    ],
)
def test_only_results_follow_an_unresolved_server_tool(before, allowed):
    assert wire.can_follow(message("user", result(TEXT)), before) is allowed


@pytest.mark.parametrize(
    ("sent", "state"),
    [
        (message("system", {"type": "tool_addition", "tool": REFERENCE}), True),
        (message("system", TEXT, output_config={"effort": "low"}), True),
        (message("user", result(REFERENCE)), True),
        (message("user", result(TEXT, status="running")), True),
        (message("assistant", {"type": "compaction", "content": "Earlier."}), True),
        (message("assistant", SEARCH), True),
        (message("assistant", FOUND, TEXT), True),
        (message("assistant", SEARCH, FOUND), False),
        (message("system", TEXT), False),
        (message("system"), False),
    ],
)
def test_messages_that_carry_state(sent, state):
    assert wire.carries_state(sent) is state


def test_a_tag_goes_inside_a_result_but_never_beside_a_tool_reference():
    loaded = message("user", result(REFERENCE), TEXT)
    assert wire.tag(loaded, "T") == wire.clip(loaded, lambda text: "") == loaded
    tagged = wire.tag(message("user", result(REFERENCE), result(TEXT), TEXT), "T")
    assert tagged["content"] == [result(REFERENCE), result({"type": "text", "text": "T"}, TEXT), TEXT]


def test_thinking_takes_no_marker_and_comes_off_whole():
    turn = message("assistant", THOUGHT, TEXT, {"type": "redacted_thinking", "data": "x"})
    assert wire.mark(turn, MARKER)["content"][1] == TEXT | MARKER
    assert [part.holds for part in wire.parts(turn)] == [Holds.THINKING, Holds.TEXT, Holds.THINKING]
    assert wire.without_thinking([turn]) == [message("assistant", TEXT)]
    assert wire.without_thinking([message("assistant", THOUGHT)]) == []


def test_an_argument_named_like_a_marker_is_not_one():
    turn = message("assistant", use("edit", input=MARKER))
    assert wire.unmark(turn) == (turn, [])
    assert wire.unmark(message("user", result(TEXT | MARKER))) == (message("user", result(TEXT)), [MARKER])


def test_the_head_leaves_out_markers_and_deferred_tools():
    read, late = {"name": "read", "input_schema": {}}, {"name": "late", "description": "D.", "defer_loading": True}
    plain = wire.envelope("", {"system": "Hi.", "tools": [read]}, {})
    marked = wire.envelope("", {"system": [TEXT | MARKER], "tools": [read | MARKER, late], **MARKER}, {})
    assert (marked.head, marked.markers, marked.auto_marker) == (plain.head, (MARKER, MARKER), MARKER)
    assert [(tool.name, tool.description) for tool in marked.tools] == [("read", ""), ("late", "D.")]


@pytest.mark.parametrize(
    ("fields", "resumes"),
    [
        ({"resumption": {"type": "enabled"}}, False),
        ({"resumption": {"type": "enabled", "token": "t"}}, True),
        ({"fallback_credit_token": "t"}, True),
        ({"compaction": {"type": "summarize"}}, True),
    ],
)
def test_continuations(fields, resumes):
    assert wire.envelope("", fields, {}).continuation is resumes


def test_no_turn_is_made_up_where_it_would_need_thinking():
    made = Call("c", "compress", "{}", 0)
    assert wire.synthetic_call(made, "claude-sonnet-4-5", {"thinking": {"type": "enabled"}}) is None
    assert wire.synthetic_call(made, "deepseek-chat", {}) is None


@pytest.mark.parametrize("stop", ["max_tokens", "refusal", "server_timeout", "schema_enforcement_failed"])
def test_no_tool_runs_after_these_stop_reasons(stop):
    body = stream(block(0, TEXT), block(1, use("compress"), arguments('{"con')), stop=stop)
    got, [played] = play(open_reply("anthropic"), body)
    assert (played.calls, played.messages) == ((), (message("assistant", TEXT),))
    assert payloads(got)[-2]["delta"]["stop_reason"] == stop


def test_an_incomplete_block_is_left_out_and_gives_up_its_index():
    fallback = {"type": "fallback", "to": {"model": "b"}}
    cut = block(1, use("read"), arguments('{"pa'), incomplete=True)
    got, [played] = play(open_reply("anthropic"), stream(block(0, use("compress")), cut, block(1, fallback)))
    assert [call.name for call in played.calls] == ["compress"]
    assert played.messages == (message("assistant", use("compress"), fallback),)
    assert {payload["index"] for payload in payloads(got) if "index" in payload} == {0}


def test_arguments_that_are_not_json_reach_the_tool_as_written():
    _, [played] = play(open_reply("anthropic"), stream(block(0, use("compress"), arguments("{a:"), arguments("1,}"))))
    assert played.calls[0].arguments == "{a:1,}"
    assert played.messages == (message("assistant", use("compress")),)


def test_citations_are_kept_and_blank_text_is_not_sent_back():
    cited = block(1, {"type": "text", "text": "", "citations": None}, {"type": "citations_delta", "citation": {"n": 1}})
    cited.insert(2, {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "Hi."}})
    _, [played] = play(open_reply("anthropic"), stream(block(0, {"type": "text", "text": "\n"}), cited))
    assert played.messages == (message("assistant", TEXT | {"citations": [{"n": 1}]}),)


def test_the_context_is_the_last_message_iteration():
    iterations = [
        {"type": "message", "input_tokens": 900},
        {"type": "message", "input_tokens": 10, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 5},
        {"type": "compaction", "input_tokens": 3},
    ]
    _, [played] = play(open_reply("anthropic"), stream(last={"input_tokens": 910, "iterations": iterations}))
    assert played.usage == Usage(input=95, read=80, written=5, output=2)


def test_the_last_rounds_input_overrides_every_figure_of_the_first():
    first = stream(block(0, use("compress")), stop="tool_use", first={"cache_read_input_tokens": 9000})
    got, _ = play(open_reply("anthropic"), first, stream(block(0, TEXT)))
    expected = {"input_tokens": 5, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0, "output_tokens": 4}
    assert payloads(got)[-2]["usage"] == expected


def test_a_toolsets_member_named_like_ours_is_the_clients():
    body = json.dumps({"content": [use("compress", toolset_name="zip")], "stop_reason": "tool_use"}).encode()
    got, [played] = play(open_reply("anthropic", stream=False), [body])
    assert (got, played.calls[0].name) == (body, "zip.compress")
    assert wire.parts(played.messages[0])[0].name == "zip.compress"
