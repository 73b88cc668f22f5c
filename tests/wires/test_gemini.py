import json

import pytest
from google.genai import types

from foldproof import tools
from foldproof.wires import WIRES
from foldproof.wires.base import Answer, Broken, Call, Kit, Tool, Usage
from wires.playing import events, open_reply, payloads, play

wire = WIRES["gemini"]
TARGET = "/v1beta/models/gemini-3-pro:streamGenerateContent?alt=sse"


def stream(*parts, finish="STOP", **last):
    chunks = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts]
    chunks[-1]["candidates"][0]["finishReason"] = finish
    return events(*chunks[:-1], chunks[-1] | last)


def calling(name, **fields):
    return {"functionCall": {"name": name, "args": {}}, **fields}


def response(name, **fields):
    return {"functionResponse": {"name": name, "response": fields}}


def test_snake_case_is_read_and_kept():
    fields = {
        "system_instruction": {"parts": {"text": "Be."}},
        "tools": [{"google_search": {}}, {"function_declarations": [{"name": "read"}]}],
        "generation_config": {"max_output_tokens": 9},
    }
    envelope = wire.envelope(TARGET, fields, {})
    assert (envelope.reserve, envelope.tools) == (9, (Tool("read", "", {}),))
    ours = {"name": "acp_status", "description": "D."}
    assert wire.equip(fields, {}, Kit("Fold.", (Tool(**ours, schema={"type": "object", "properties": {}}),))) == {
        "system_instruction": {"parts": [{"text": "Be."}, {"text": "Fold."}]},
        "tools": [{"google_search": {}}, {"function_declarations": [ours, {"name": "read"}]}],
    }


@pytest.mark.parametrize("key", ["cachedContent", "cached_content"])
def test_cached_content_is_held_by_the_server(key):
    assert wire.envelope(TARGET, {key: "cachedContents/1"}, {}).held_by_server


def test_a_continuation_token_is_a_continuation():
    assert wire.envelope(TARGET, {"continuationToken": "t"}, {}).continuation


def test_our_declarations_fit_the_sdks_openapi_subset():
    [declared] = wire.equip({}, {}, tools.KIT)["tools"]
    compress = types.Tool.model_validate(declared).function_declarations[0]
    assert compress.parameters.properties["content"].items.properties["summary"].type is types.Type.STRING


def test_responses_without_ids_keep_the_order_of_their_calls():
    theirs = {"role": "user", "parts": [response("a"), response("b"), {"text": "Also."}]}
    ours = [Answer(Call("", name, "{}", index), "ok") for name, index in (("z", 4), ("x", 0), ("y", 2))]
    x, y, z = (response(name, output="ok") for name in "xyz")
    assert wire.splice(theirs, ours) == [
        {**theirs, "parts": [x, response("a"), y, response("b"), z, {"text": "Also."}]}
    ]


def test_arguments_change_by_position_and_keep_the_signature():
    turn = {"role": "model", "parts": [calling("compress"), {"text": "a"}, calling("compress", thoughtSignature="s")]}
    [changed] = wire.with_arguments([turn], Call("", "compress", "{}", 1), {"b": 1})
    signed = {"functionCall": {"name": "compress", "args": {"b": 1}}, "thoughtSignature": "s"}
    assert changed["parts"] == [*turn["parts"][:2], signed]


def test_a_structured_response_keeps_its_fields_under_a_tag():
    tagged = wire.tag({"parts": [response("a", code=0, out="x")]}, "T")
    assert tagged == {"parts": [response("a", ref="T", code=0, out="x")]}
    assert wire.clip(tagged, lambda text: text) == tagged
    clashing = wire.tag({"parts": [response("a", ref="main", code=0)]}, "T")
    assert wire.parts(clashing)[0].text == '{"ref":"T","output":{"ref":"main","code":0}}'


def test_a_replaced_signature_is_the_same_message():
    signed, resumed = ({"role": "model", "parts": [calling("a", thoughtSignature=s)]} for s in ("real", "skip"))
    assert wire.canonical(signed) == wire.canonical(resumed)


def test_signed_parts_are_never_merged_or_dropped():
    signed = [{"text": "c", "thoughtSignature": "1"}, {"text": "", "thoughtSignature": "2"}]
    thought = {"text": "t", "thought": True}
    _, [played] = play(
        open_reply("gemini"), stream(thought, thought, {"text": "a"}, {"text": "b"}, *signed, {"text": ""})
    )
    assert played.messages[0]["parts"] == [{"text": "tt", "thought": True}, {"text": "ab"}, *signed]


def test_text_in_the_last_chunk_of_a_hidden_round_is_sent_before_the_next():
    got, _ = play(open_reply("gemini"), stream(calling("compress"), {"text": "A"}), stream({"text": "B"}))
    candidates = [chunk["candidates"][0] for chunk in payloads(got)]
    assert [(c["content"]["parts"], c.get("finishReason")) for c in candidates] == [
        ([{"text": "A"}], None),
        ([{"text": "\n\nB"}], "STOP"),
    ]


@pytest.mark.parametrize("finish", ["MAX_TOKENS", "MALFORMED_FUNCTION_CALL", "CONTINUATION"])
def test_no_tool_runs_unless_the_model_stopped(finish):
    usage = {"promptTokenCount": 9, "candidatesTokenCount": 1, "thoughtsTokenCount": 2}
    body = stream(calling("compress"), finish=finish, usageMetadata=usage, continuationToken="t")
    got, [played] = play(open_reply("gemini"), body)
    assert (played.calls, played.messages, played.usage) == ((), (), Usage(input=9, output=3))
    [last] = payloads(got)
    assert (last["candidates"][0]["finishReason"], last["continuationToken"]) == (finish, "t")


def test_a_blocked_prompt_is_a_whole_reply():
    body = events({"promptFeedback": {"blockReason": "SAFETY"}})
    assert play(open_reply("gemini"), body)[0] == body[0]


def test_an_error_is_sent_both_as_an_event_and_bare():
    event, bare = open_reply("gemini").fail(Broken("Cut.")).split(b"\n\n")
    assert payloads(event) == [json.loads(bare)]
