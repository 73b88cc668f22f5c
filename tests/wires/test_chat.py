import pytest

from foldproof.wires import WIRES
from foldproof.wires.base import Broken, Call, Kit, Usage
from wires.playing import events, open_reply, payloads, play

wire = WIRES["chat"]
KIT = Kit("Fold.", ())
USER = {"role": "user", "content": "Hi."}


def stream(*deltas, finish="stop", usage=None, name="a"):
    chunks = [{"id": name, "choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks[-1]["choices"][0]["finish_reason"] = finish
    return [*events(*chunks, *([{"id": name, "choices": [], "usage": usage}] if usage else [])), b"data: [DONE]\n\n"]


def calling(name, arguments="{}", **fields):
    return {"tool_calls": [{"id": f"id_{name}", "function": {"name": name, "arguments": arguments}, **fields}]}


def deltas(got):
    return [choice["delta"] for chunk in payloads(got)[:-1] for choice in chunk["choices"]]


@pytest.mark.parametrize("role", ["system", "developer"])
def test_there_is_one_leading_prompt(role):
    assert wire.equip_opening({"role": role, "content": "Be."}, {}, KIT) == [{"role": role, "content": "Be.\n\nFold."}]
    assert wire.equip_opening(USER, {}, KIT) == [{"role": "system", "content": "Fold."}, USER]


@pytest.mark.parametrize(
    ("fields", "asked"),
    [
        ({"model": "gpt-5.5", "stream": True}, True),
        ({"model": "local", "stream": True, "stream_options": {"include_usage": False}}, True),
        ({"model": "mistral-large", "stream": True}, False),
        ({"model": "gpt-5.5"}, False),
    ],
)
def test_usage_is_asked_for_only_where_the_field_is_known(fields, asked):
    assert wire.equip(fields, USER, KIT) == ({"stream_options": {"include_usage": True}} if asked else {})


@pytest.mark.parametrize("closing", ["", "Stopped."])
def test_usage_that_the_client_did_not_ask_for_is_read_but_not_sent(closing):
    usage = {"prompt_tokens": 9, "prompt_cache_hit_tokens": 6, "completion_tokens": 1}
    got, [played] = play(open_reply("chat", fields={}), stream({"content": "Hi"}, {}, usage=usage), closing=closing)
    assert played.usage == Usage(input=9, read=6, output=1)
    assert b"usage" not in got


def test_every_form_of_reasoning_is_replayed_whole():
    def detail(**fields):
        return {"reasoning_details": [{"type": "reasoning.text", "index": 0, **fields}]}

    sealed = {"type": "reasoning.encrypted", "data": "x", "index": 1}
    signed = {"google": {"thought_signature": "sig"}}
    body = stream(
        {"reasoning": "a", "reasoning_content": "", **detail(text="a", signature="")},
        {"reasoning": "b", **detail(text="b")},
        detail(signature="s"),
        {"reasoning_details": [sealed]},
        calling("compress", extra_content=signed),
        finish="tool_calls",
    )
    [message] = play(open_reply("chat"), body)[1][0].messages
    assert (message["reasoning"], message["reasoning_content"]) == ("ab", "")
    assert message["reasoning_details"] == [*detail(text="ab", signature="s")["reasoning_details"], sealed]
    assert message["tool_calls"][0]["extra_content"] == signed


@pytest.mark.parametrize("numbering", [{}, {"index": 0}])
def test_calls_are_told_apart_by_id_where_a_server_does_not_number_them(numbering):
    rest = {"tool_calls": [{"id": "", "function": {"name": "", "arguments": "}"}, **numbering}]}
    got, [played] = play(
        open_reply("chat"), stream(calling("compress", **numbering), calling("read", "{", **numbering), rest)
    )
    assert played.calls == (Call("id_compress", "compress", "{}", 0), Call("id_read", "read", "{}", 1))
    [sent] = [call for delta in deltas(got) for call in delta.get("tool_calls", [])]
    assert (sent["index"], sent["function"]) == (0, {"name": "read", "arguments": "{}"})


def test_text_that_shares_a_chunk_with_a_call_or_the_finish_is_sent_once():
    first = stream({"role": "assistant", "content": "A", **calling("compress")}, finish="tool_calls")
    got, _ = play(open_reply("chat"), first, stream({"role": "assistant", "content": "B"}, name="b"))
    assert deltas(got) == [{"role": "assistant", "content": "A"}, {"content": "\n\nB"}, {}]
    assert {chunk["id"] for chunk in payloads(got)[:-1]} == {"a"}


def test_a_call_cut_by_the_output_limit_does_not_run():
    got, [played] = play(open_reply("chat"), stream({"content": "A"}, calling("compress", '{"c'), finish="length"))
    assert (played.calls, played.messages) == ((), ({"role": "assistant", "content": "A"},))
    assert payloads(got)[-2]["choices"][0]["finish_reason"] == "length"


def test_a_finish_reason_of_error_is_broken():
    with pytest.raises(Broken):
        play(open_reply("chat"), stream({"content": "A"}, {}, finish="error"))


def test_content_that_streams_as_parts_is_kept():
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    _, [played] = play(open_reply("chat"), stream({"content": [thought]}, {"content": "Hi."}, {}))
    assert played.messages[0]["content"] == [thought, {"type": "text", "text": "Hi."}]


def test_markers_come_off_a_message_and_its_calls():
    marker = {"cache_control": {"type": "ephemeral"}}
    bare = {"role": "assistant", **calling("read")}
    assert wire.unmark({"role": "assistant", **calling("read", **marker), **marker}) == (bare, [marker, marker])


def test_a_made_up_turn_has_what_the_model_demands():
    made = Call("c", "compress", "{}", 0)
    assert "reasoning_content" in wire.synthetic_call(made, "deepseek-reasoner", {})[0]
    assert "extra_content" in wire.synthetic_call(made, "google/gemini-3-pro", {})[0]["tool_calls"][0]
    assert "reasoning_content" not in wire.synthetic_call(made, "gpt-5.5", {})[0]
