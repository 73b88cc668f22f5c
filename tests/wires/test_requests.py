"""What holds of a request's messages on every wire."""

import copy
import json

import pytest

from foldproof.sim import DIALECTS, TOOLS
from foldproof.sim import Call as Scripted
from foldproof.wires import WIRES, route
from foldproof.wires.base import Answer, Call, Holds, Kit, Part, Purpose, Role, Tool

each_wire = pytest.mark.parametrize("wire", WIRES.values(), ids=WIRES)
CALL = Call("call_1", "compress", '{"a":1}', 0)
KIT = Kit("Fold well.", (Tool("compress", "Folds.", {"type": "object", "properties": {"a": {"type": "integer"}}}),))
PNG = "data:image/png;base64,AAAA"
RESULT_WITH_MEDIA = {
    "anthropic": {
        "role": "user",
        "content": [
            {
                "type": "tool_result",
                "tool_use_id": "c",
                "content": [
                    {"type": "text", "text": "long"},
                    {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
                    {"type": "image", "source": {"type": "url", "url": "https://a.test/b"}},
                ],
            }
        ],
    },
    "chat": {
        "role": "tool",
        "tool_call_id": "c",
        "content": [
            {"type": "text", "text": "long"},
            {"type": "image_url", "image_url": {"url": PNG}},
            {"type": "image_url", "image_url": {"url": "https://a.test/b"}},
        ],
    },
    "responses": {
        "type": "custom_tool_call_output",
        "call_id": "c",
        "output": [
            {"type": "input_text", "text": "long"},
            {"type": "input_image", "image_url": PNG},
            {"type": "input_file", "file_url": "https://a.test/b"},
        ],
    },
    "gemini": {
        "parts": [
            {
                "function_response": {
                    "id": "c",
                    "name": "",
                    "response": {"result": "long"},
                    "parts": [
                        {"inline_data": {"mime_type": "image/png", "data": "AAAA"}},
                        {"fileData": {"fileUri": "https://a.test/b"}},
                    ],
                }
            }
        ]
    },
}


def parts(wire, messages):
    return [part for message in messages for part in wire.parts(message)]


@pytest.mark.parametrize(
    ("path", "name", "purpose"),
    [
        ("/v1/messages", "anthropic", Purpose.GENERATE),
        ("/api/anthropic/v1/messages/count_tokens?beta=true", "anthropic", Purpose.COUNT),
        ("/openai/deployments/x/chat/completions/", "chat", Purpose.GENERATE),
        ("/backend-api/codex/responses", "responses", Purpose.GENERATE),
        ("/v1/responses/input_tokens", "responses", Purpose.COUNT),
        ("/v1beta/models/m:streamGenerateContent", "gemini", Purpose.GENERATE),
        ("/v1/projects/p/locations/l/publishers/google/models/m:generateContent", "gemini", Purpose.GENERATE),
        ("/v1beta/models/m:countTokens", "gemini", Purpose.COUNT),
    ],
)
def test_a_path_is_known_by_its_ending(path, name, purpose):
    assert route(path) == (WIRES[name], purpose)


@pytest.mark.parametrize(
    "path",
    ["", "/v1/messages/batches", "/v1/threads/t/messages", "/v1/responses/compact", "/v1/completions", "/xmessages"],
)
def test_other_paths_are_no_wires(path):
    assert route(path) is None


@pytest.mark.parametrize("dialect", DIALECTS)
def test_our_tools_come_first_and_the_guidance_is_in_the_prompt_once(dialect):
    native, model = DIALECTS[dialect]
    path = native.path(model, True)
    wire, _ = route(path)
    fields = native.envelope(model, "Be brief.", list(TOOLS), True, "5m")
    opening, *rest = [*fields.pop(wire.history_key), native.user("Hello.")]
    before = copy.deepcopy((fields, opening))
    envelope = wire.envelope(path, fields, opening)
    assert (envelope.model, envelope.stream, envelope.held_by_server) == (model, True, False)
    assert envelope.tools == tuple(Tool(tool.name, tool.description, tool.schema) for tool in TOOLS)
    for kit, ours in ((KIT, ["compress"]), (Kit(KIT.guidance, ()), [])):
        history = {wire.history_key: wire.equip_opening(opening, fields, kit) + rest}
        request = native.read(fields | wire.equip(fields, opening, kit) | history, path, {})
        native.check(request)
        assert [tool.name for tool in request.tools] == ours + [tool.name for tool in TOOLS]
        assert request.system.count("Fold well.") == request.system.count("Be brief.") == 1
    assert (fields, opening) == before


@each_wire
def test_what_we_write_reads_back(wire):
    [user], [assistant] = wire.user("Hi.", Role.TOOL), wire.assistant("Yes.")
    [made], [result] = wire.synthetic_call(CALL, "claude-opus-5", {}), wire.answers([Answer(CALL, "Folded.")])
    assert list(map(wire.role, (user, assistant, made, result))) == [
        Role.USER,
        Role.ASSISTANT,
        Role.ASSISTANT,
        Role.TOOL,
    ]
    assert [part[:3] for part in parts(wire, [user, assistant, made, result])] == [
        (Holds.TEXT, "Hi.", ""),
        (Holds.TEXT, "Yes.", ""),
        (Holds.CALL, CALL.arguments, CALL.id),
        (Holds.RESULT, "Folded.", CALL.id),
    ]
    assert list(map(wire.can_follow, (user, assistant, result))) == [True, False, True]
    assert not any(map(wire.carries_state, (user, assistant, made, result)))
    assert [part.text for part in parts(wire, wire.with_arguments([made], CALL, {"a": 2}))] == ['{"a":2}']
    assert wire.parts(made)[0].text == CALL.arguments


@each_wire
def test_a_tag_leads_and_changes_no_word(wire):
    for message in (*wire.user("Words.", Role.USER), *wire.answers([Answer(CALL, "Words.")])):
        tagged = wire.tag(message, "TAG")
        assert "\n".join(part.text for part in wire.parts(tagged)) == "TAG\nWords."
        assert wire.role(tagged) is wire.role(message)
        assert "TAG" not in json.dumps(message)


@each_wire
def test_clipping_shortens_a_result_and_drops_only_inline_media(wire):
    message = RESULT_WITH_MEDIA[wire.name]
    linked = Part(Holds.MEDIA, "https://a.test/b")
    inline = Part(Holds.MEDIA, "", name="image/png", data="AAAA")
    assert wire.parts(wire.clip(message, lambda text: text[:2])) == [Part(Holds.RESULT, "lo", "c"), linked]
    assert wire.parts(message) == [Part(Holds.RESULT, "long", "c"), inline, linked]


@each_wire
def test_our_results_join_the_clients(wire):
    [theirs] = DIALECTS[wire.name][0].results([(Scripted("grep", {}, "call_2"), "Found.")])
    spliced = wire.splice(theirs, [Answer(CALL, "Folded.", failed=True)])
    assert [(part.id, part.text) for part in parts(wire, spliced)] == [("call_1", "Folded."), ("call_2", "Found.")]


@pytest.mark.parametrize(
    ("name", "marker"),
    [
        ("anthropic", {"cache_control": {"type": "ephemeral", "ttl": "1h"}}),
        ("chat", {"cache_control": {"type": "ephemeral"}}),
        ("chat", {"prompt_cache_breakpoint": {"mode": "explicit"}}),
        ("responses", {"prompt_cache_breakpoint": {"mode": "explicit"}}),
    ],
)
def test_a_marker_comes_off_as_it_went_on_and_is_no_part_of_a_message(name, marker):
    wire = WIRES[name]
    for message in ({"role": "user", "content": "Hi."}, *wire.answers([Answer(CALL, "Folded.")])):
        bare, markers = wire.unmark(wire.mark(message, marker))
        assert markers == [marker]
        assert wire.canonical(bare) == wire.canonical(message)
    assert wire.mark({"role": "user", "content": ""}, marker) is None


@each_wire
def test_different_words_are_different_messages(wire):
    messages = [*wire.user("a", Role.USER), *wire.user("b", Role.USER), *wire.assistant("a")]
    assert len({json.dumps(wire.canonical(message), sort_keys=True) for message in messages}) == 3


@each_wire
def test_our_own_error_has_the_message_where_sdks_look(wire):
    assert json.loads(wire.error(413, "Too large."))["error"]["message"] == "Too large."
