"""What holds of a reply on every wire."""

import json
from itertools import pairwise

import pytest
from anthropic.types import Message, RawMessageStreamEvent
from google.genai.types import GenerateContentResponse
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import TypeAdapter

from foldproof.sim import DIALECTS, WIRES, BrokenReply, Call, Reply
from foldproof.wires.base import Broken, Usage
from wires.playing import assembled, heard, open_reply, payloads, play, provided, said

pytestmark = pytest.mark.parametrize("wire", WIRES)
both_forms = pytest.mark.parametrize("stream", [True, False])

OURS = Call("search_context", {"query": "needle"})
THEIRS = Call("grep", {"path": "é⟦m00001⟧.py"})
PLAIN = Reply("Looking at naïve 日本語 code.", (THEIRS,), "It may be in there.")
SEARCH = Reply("First ⟦m00012⟧ a search.", (OURS,), "Search ⟦m00003⟧ first.")
MIXED = Reply("Both at once ⟦m1", (THEIRS, OURS, Call("grep", {"path": "b"})), "Two things.")
SDK_TYPES = {
    "anthropic": (Message, RawMessageStreamEvent),
    "chat": (ChatCompletion, ChatCompletionChunk),
    "responses": (Response, ResponseStreamEvent),
    "gemini": (GenerateContentResponse, GenerateContentResponse),
}
CALL_IS_COMPLETE = {
    "anthropic": lambda got: got.count(b'"type":"content_block_stop"') > 2,
    "chat": lambda got: b"tool_calls" in got,
    "responses": lambda got: (
        b"function_call_arguments.done" in got or got.count(b"event: response.output_item.done") > 2
    ),
    "gemini": lambda got: b"functionCall" in got,
}


def two_rounds(wire, stream=True, last=MIXED):
    return provided(wire, SEARCH, stream, 100, 7, seed=1), provided(wire, last, stream, 300, 5, seed=2)


def cut_at(body, cuts):
    return [body[lo:hi] for lo, hi in pairwise([0, *sorted(cut % len(body) for cut in cuts), len(body)])]


@both_forms
def test_a_reply_with_nothing_to_hide_is_the_providers_own_bytes(wire, stream):
    pieces = [piece.replace(b'":', b'" :') for piece in provided(wire, PLAIN, stream)]
    got, [played] = play(open_reply(wire, stream), pieces)
    assert got == b"".join(pieces).replace(b"\r\n", b"\n")
    assert said(wire, played.messages) == (PLAIN.text, [("grep", THEIRS.values)])
    assert played.usage == Usage(input=100, read=10, output=7)


@both_forms
def test_two_rounds_reach_the_client_as_one_reply_without_our_calls(wire, stream):
    got, (first, second) = play(open_reply(wire, stream), *two_rounds(wire, stream))
    text, calls = heard(wire, got, stream)
    assert text.replace("\n", "") == "First · a search.Both at once ⟦m1"
    assert calls == [("grep", THEIRS.values), ("grep", {"path": "b"})]
    assert b"search_context" not in got and b"needle" not in got
    assert DIALECTS[wire][0].prompt_tokens(assembled(wire, got, stream)) == 300
    assert said(wire, first.messages) == ("First · a search.", [("search_context", OURS.values)])
    assert SEARCH.thinking in json.dumps(first.messages, ensure_ascii=False)
    assert [(call.name, call.index) for call in second.calls] == [("grep", 0), ("search_context", 1), ("grep", 2)]
    assert json.loads(second.calls[1].arguments) == OURS.values


@both_forms
def test_output_usage_is_summed(wire, stream):
    body = assembled(wire, play(open_reply(wire, stream), *two_rounds(wire, stream))[0], stream)
    usage = body.get("usage") or body["usageMetadata"]
    assert [usage[key] for key in usage.keys() & {"output_tokens", "completion_tokens", "candidatesTokenCount"}] == [12]
    assert {usage[key] for key in usage.keys() & {"total_tokens", "totalTokenCount"}} <= {312}


@both_forms
def test_closing_words_end_a_reply_that_has_only_our_calls(wire, stream):
    rounds = [provided(wire, Reply(calls=(OURS,)), stream, seed=seed) for seed in (1, 2)]
    got, _ = play(open_reply(wire, stream), *rounds, closing="Stopped.")
    assert heard(wire, got, stream) == ("Stopped.", [])
    assert b"tool_use" not in got and b'"tool_calls"' not in got


@both_forms
@pytest.mark.parametrize("closing", ["", "Stopped."])
def test_what_we_write_has_the_shape_of_the_sdks_types(wire, stream, closing):
    reply = open_reply(wire, stream)
    first, second = two_rounds(wire, stream)
    got = b"".join(reply.feed(piece) + reply.keep_alive() for piece in first)
    reply.end_round()
    got += play(reply, second, closing=closing)[0]
    written = [p for p in payloads(got) if p not in ("[DONE]", {"type": "ping"})] if stream else [json.loads(got)]
    adapter = TypeAdapter(SDK_TYPES[wire][stream])
    assert [adapter.validate_python(payload) for payload in written]


@both_forms
def test_byte_by_byte_is_the_same_as_whole(wire, stream):
    bodies = [b"".join(pieces) for pieces in two_rounds(wire, stream)]
    whole = play(open_reply(wire, stream), *([body] for body in bodies))
    assert play(open_reply(wire, stream), *(cut_at(body, range(len(body))) for body in bodies)) == whole


@settings(max_examples=40)
@given(cuts=st.lists(st.integers(0, 10_000), max_size=12), line_break=st.sampled_from([b"\n", b"\r\n", b"\r"]))
def test_any_cuts_and_line_breaks_are_the_same_as_whole(wire, cuts, line_break):
    bodies = [b"".join(pieces).replace(b"\r\n", b"\n") for pieces in two_rounds(wire)]
    whole = play(open_reply(wire), *([body] for body in bodies))
    assert play(open_reply(wire), *(cut_at(body.replace(b"\n", line_break), cuts) for body in bodies)) == whole


@settings(max_examples=40)
@given(st.lists(st.sampled_from(["⟦", "⟧", "m", "1", "x", "⟦m00007⟧", "\U0001f600"]), max_size=12))
def test_a_stream_shows_the_same_prose_as_a_whole_reply(wire, pieces):
    reply = Reply("a" + "".join(pieces))
    streamed, [played] = play(open_reply(wire), provided(wire, reply))
    whole, _ = play(open_reply(wire, False), provided(wire, reply, False))
    assert heard(wire, streamed) == heard(wire, whole, False) == said(wire, played.messages)
    assert "⟦m00007⟧".encode() not in streamed


def test_text_passes_before_the_round_ends(wire):
    pieces, reply = provided(wire, Reply("aaabbbccc")), open_reply(wire)
    upto = next(at for at, piece in enumerate(pieces) if b"aaa" in piece)
    assert b"aaa" in b"".join(map(reply.feed, pieces[: upto + 1]))


def test_a_stream_cut_anywhere_is_an_error_and_completes_no_call(wire):
    body = b"".join(provided(wire, PLAIN))
    # Chat is whole at its finish reason, since some servers send nothing after it.
    end = body.index(b'"finish_reason":"tool_calls"') if wire == "chat" else len(body.rstrip())
    for cut in [*range(0, end, 13), end - 1]:
        reply = open_reply(wire)
        got = reply.feed(body[:cut])
        with pytest.raises(Broken) as caught:
            reply.end_round()
        got += reply.fail(caught.value)
        assert "error" in payloads(got)[-1]
        assert not CALL_IS_COMPLETE[wire](got)
        with pytest.raises(BrokenReply):
            DIALECTS[wire][0].assemble(payloads(got)[:-1])


def test_a_missing_last_blank_line_is_no_cut(wire):
    got, _ = play(open_reply(wire), [b"".join(provided(wire, PLAIN)).rstrip()])
    assert heard(wire, got)[0] == PLAIN.text


def test_the_providers_error_follows_the_text_that_came_with_it(wire):
    pieces, reply = provided(wire, Reply("aaabbbccc")), open_reply(wire)
    upto = next(at for at, piece in enumerate(pieces) if b"bbb" in piece)
    got = reply.feed(b"".join([*pieces[:upto], DIALECTS[wire][0].error_event("no capacity"), *pieces[upto:]]))
    assert b"aaa" in got and b"bbb" not in got
    with pytest.raises(Broken, match="no capacity") as caught:
        reply.end_round()
    assert not reply.abandon_round()
    assert "no capacity" in json.dumps(payloads(reply.fail(caught.value)))


def test_a_round_that_showed_nothing_can_be_tried_again(wire):
    reply = open_reply(wire)
    got = b"".join(map(reply.feed, provided(wire, Reply(calls=(OURS,)))[:1]))
    with pytest.raises(Broken):
        reply.end_round()
    assert reply.abandon_round()
    assert heard(wire, got + play(reply, provided(wire, PLAIN, seed=1))[0]) == (PLAIN.text, [("grep", THEIRS.values)])


def test_comments_unknown_events_and_unknown_fields_pass(wire):
    first, second = two_rounds(wire)
    second = [piece.replace(b"data: {", b'data: {"novel":1,') for piece in second]
    second[1:1] = [b": note\n\n", b'event: novelty\ndata: {"type":"novelty"}\n\n']
    got, _ = play(open_reply(wire), first, second)
    assert b": note\n\n" in got and b'"type":"novelty"' in got
    assert any(payload.get("novel") and "Both" in json.dumps(payload) for payload in payloads(got)[:-1])


@both_forms
@pytest.mark.parametrize("body", [b"", b"<html>", b"data: {]\n\n", b"{}", b"[]", b"data: " + b'{"a":' * 9000 + b"\n\n"])
def test_a_body_that_is_no_reply_is_broken(wire, stream, body):
    reply = open_reply(wire, stream)
    reply.feed(body)
    with pytest.raises(Broken):
        reply.end_round()


@both_forms
def test_an_error_body_behind_a_200_gives_its_message(wire, stream):
    reply = open_reply(wire, stream)
    reply.feed(json.dumps(DIALECTS[wire][0].error(500, "out of memory"), indent=1).encode())
    with pytest.raises(Broken, match="out of memory"):
        reply.end_round()


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@both_forms
@pytest.mark.parametrize("junk", [None, 7, "x", [], [7], {}])
def test_any_one_wrong_value_gives_a_reply_or_broken_and_no_other_error(wire, stream, junk):
    source = b"".join(provided(wire, Reply("a", (Call("grep", "{}"), Call("compress", "{}")), "b"), stream))
    items = payloads(source) if stream else [json.loads(source)]
    outcomes = set()
    for holder, key in [place for item in items for place in places(item)]:
        good, holder[key] = holder[key], junk
        body = "".join(f"data: {json.dumps(item)}\n\n" for item in items) if stream else json.dumps(items[0])
        holder[key] = good
        reply = open_reply(wire, stream)
        reply.feed(body.encode())
        reply.keep_alive()
        try:
            reply.end_round()
        except Broken as error:
            outcomes.add("broken")
            reply.fail(error)
        else:
            outcomes.add("whole")
            assert reply.finish("Stopped.")
    assert outcomes == {"whole", "broken"}
