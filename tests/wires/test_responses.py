import pytest

from foldproof.sim import Call, Reply
from foldproof.wires import WIRES
from foldproof.wires.base import Broken, Holds, Role
from wires.playing import events, open_reply, payloads, play, provided

wire = WIRES["responses"]
SAID = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hi."}]}


def function(name, **fields):
    return {"type": "function_call", "call_id": f"id_{name}", "name": name, "arguments": "{}", **fields}


def sparse(*items, ending="completed", output=()):
    """As Codex's backend may send it: no indices, no sequence numbers, and an empty final output."""
    return events(
        {"type": "response.created", "response": {"id": "r"}},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": f"response.{ending}", "response": {"id": "r", "output": list(output)}},
    )


def test_tools_in_namespaces_go_by_the_names_of_their_calls():
    def space(name):
        return {
            "type": "namespace",
            "name": name,
            "tools": [{"type": "function", "name": "compress", "description": name}],
        }

    opening = {"type": "additional_tools", "role": "developer", "tools": [space("functions"), space("mcp__zip")]}
    tools = wire.envelope("", {"tools": [{"type": "web_search"}]}, opening).tools
    assert [tool.name for tool in tools] == ["web_search", "compress", "mcp__zip.compress"]
    assert tools[2].description == "mcp__zip"
    theirs = function("compress", namespace="mcp__zip", call_id="z")
    got, [played] = play(open_reply("responses"), sparse(function("compress", namespace="functions"), theirs))
    assert [call.name for call in played.calls] == ["compress", "mcp__zip.compress"]
    assert payloads(got)[-1]["response"]["output"] == [theirs]


@pytest.mark.parametrize(
    ("item", "role", "holds", "state"),
    [
        ({"role": "user", "content": "Hi."}, Role.USER, Holds.TEXT, False),
        ({"role": "developer", "content": "Hi."}, Role.SYSTEM, Holds.TEXT, False),
        ({"type": "reasoning", "summary": [], "content": None}, Role.ASSISTANT, Holds.THINKING, False),
        (
            {"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": "ls"},
            Role.ASSISTANT,
            Holds.CALL,
            False,
        ),
        ({"type": "local_shell_call", "call_id": "c", "action": {}}, Role.ASSISTANT, Holds.CALL, False),
        ({"type": "web_search_call", "id": "w"}, Role.ASSISTANT, Holds.OTHER, False),
        (function("slow", **{"async": True}), Role.ASSISTANT, Holds.CALL, True),
        ({"type": "tool_search_output", "call_id": "c", "tools": []}, Role.TOOL, Holds.RESULT, True),
        ({"type": "tool_search_output", "execution": "server", "tools": []}, Role.ASSISTANT, Holds.OTHER, True),
        ({"type": "additional_tools", "role": "developer", "tools": []}, Role.SYSTEM, Holds.OTHER, True),
        ({"type": "compaction", "encrypted_content": "x"}, Role.SYSTEM, Holds.OTHER, True),
        ({"type": "novelty"}, Role.SYSTEM, Holds.OTHER, False),
    ],
)
def test_what_each_item_is(item, role, holds, state):
    assert (wire.role(item), [part.holds for part in wire.parts(item)], wire.carries_state(item)) == (
        role,
        [holds],
        state,
    )


def test_a_typeless_message_is_the_same_message():
    assert wire.canonical({"role": "user", "content": "Hi."}) == wire.canonical(wire.user("Hi.", Role.USER)[0])


def test_a_shell_output_is_clipped_within_its_schema():
    outcome = {"type": "exit", "exit_code": 1}
    item = {"type": "shell_call_output", "call_id": "c", "output": [{"stdout": "a", "stderr": "b", "outcome": outcome}]}
    assert wire.clip(item, lambda text: "cut")["output"] == [{"stdout": "cut", "stderr": "", "outcome": outcome}]


def test_rounds_and_keep_alives_share_one_id_and_leave_no_gap():
    reply, got = open_reply("responses"), b""
    assert reply.keep_alive().startswith(b":")
    ours, theirs = Call("compress"), Call("grep")
    for seed, calls in enumerate([(ours,), (theirs, ours, theirs)]):
        for piece in provided("responses", Reply("Hi.", calls, "Hm."), seed=seed):
            got += reply.feed(piece) + reply.keep_alive()
        reply.end_round()
    sent = payloads(got + reply.finish("Stopped."))
    assert [event["sequence_number"] for event in sent] == list(range(len(sent)))
    assert len({event["response"]["id"] for event in sent if "response" in event}) == 1
    assert [event["output_index"] for event in sent if event["type"].endswith("item.added")] == list(range(7))
    assert sum(event["type"] == "response.in_progress" for event in sent) > 10


def test_reasoning_is_replayed_from_its_done_event():
    _, [played] = play(open_reply("responses"), provided("responses", Reply("Hi.", thinking="Hm.")))
    assert played.messages[0]["encrypted_content"].endswith("-sealed")


def test_reasoning_that_the_provider_neither_stored_nor_sealed_is_not_replayed():
    body = sparse({"type": "reasoning", "id": "rs_1", "summary": []}, function("compress", id="fc_1"))
    assert play(open_reply("responses"), body)[1][0].messages == (function("compress"),)
    assert len(play(open_reply("responses", fields={}), body)[1][0].messages) == 2


def test_an_incomplete_response_runs_no_tool_and_strands_no_reasoning():
    body = sparse(SAID, {"type": "reasoning", "encrypted_content": "x"}, function("compress"), ending="incomplete")
    got, [played] = play(open_reply("responses"), body)
    assert (played.calls, played.messages) == ((), (SAID,))
    assert payloads(got)[-1]["type"] == "response.incomplete"


def test_items_given_only_at_the_end_are_streamed():
    got, [played] = play(open_reply("responses"), sparse(output=[function("compress"), SAID]))
    assert [event["delta"] for event in payloads(got) if "delta" in event] == ["Hi."]
    assert (payloads(got)[-1]["response"]["output"], len(played.calls)) == ([SAID], 1)


def test_a_hosted_shell_call_is_not_the_clients():
    hosted = [{"type": "shell_call", "call_id": "c"}, {"type": "shell_call_output", "call_id": "c", "output": []}]
    assert [call.name for call in play(open_reply("responses"), sparse(*hosted, function("compress")))[1][0].calls] == [
        "compress"
    ]


def test_a_failed_second_round_keeps_the_providers_error_under_the_first_id():
    reply, error = open_reply("responses"), {"code": "context_length_exceeded", "message": "Too long."}
    reply.feed(b"".join(sparse(function("compress"))))
    reply.end_round()
    reply.feed(events({"type": "response.failed", "response": {"id": "other", "error": error}})[0])
    with pytest.raises(Broken, match="Too long") as caught:
        reply.end_round()
    [failed] = payloads(reply.fail(caught.value))
    assert (failed["response"]["id"], failed["response"]["error"], failed["sequence_number"]) == ("r", error, 1)


def test_a_flat_error_event_is_followed_by_the_failure_that_codex_reads():
    reply, error = open_reply("responses"), {"code": "rate_limit_exceeded", "message": "Slow down."}
    reply.feed(events({"type": "error", **error})[0])
    with pytest.raises(Broken) as caught:
        reply.end_round()
    own, failed = payloads(reply.fail(caught.value))
    assert (own, failed["response"]["error"]) == ({"type": "error", **error}, error)
