"""The splitter must agree with json.loads, whatever it has seen before."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldproof.errors import Refusal
from foldproof.request import scan
from foldproof.request.bodies import Bodies
from foldproof.request.body import Body
from foldproof.request.identity import is_random
from foldproof.wires import WIRES
from foldproof.wires.base import MALFORMED

WIRE = WIRES["chat"]
texts = st.text(st.sampled_from('ab"\\]}[{,: \né漢😀'), max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)
marked_text = st.builds(lambda text: [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}], texts)
messages = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant", "system"]), "content": texts | marked_text}, optional={"x": values}
) | st.fixed_dictionaries(
    {"role": st.just("tool"), "tool_call_id": st.sampled_from(["call_0", "call_a1B2c3D4e5"]), "content": texts}
)
styles = st.sampled_from([{"separators": (",", ":"), "ensure_ascii": False}, {}, {"indent": 1, "ensure_ascii": False}])


@st.composite
def two_requests(draw):
    """A request, and a later one with any mix of rewritten, dropped and new messages and changed fields."""
    first, style = draw(st.lists(messages, min_size=1, max_size=8)), draw(styles)
    kept = [draw(messages) if draw(st.integers(0, 4)) == 0 else m for m in first[: draw(st.integers(1, 9))]]
    fields = {"a": draw(values), "z": draw(values)}
    later = fields | draw(st.dictionaries(st.sampled_from("az"), values))
    return [
        json.dumps({"a": f["a"], "messages": history, "z": f["z"]}, **style).encode()
        for f, history in ((fields, first), (later, kept + draw(st.lists(messages, max_size=3))))
    ]


def split(data, *earlier):
    body = Body(WIRE, bytearray(data + b'{"left over":1}]}'), len(data))
    body.split(earlier, {})
    return body


def assert_agrees(body, data):
    expected = json.loads(data)
    history = expected.pop("messages")
    assert body.fields == expected
    assert [body.message(i) for i in range(len(body))] == [WIRE.unmark(m)[0] for m in history]
    cold = split(data)
    for name in ("ends", "prints", "vouchers", "keys", "markers", "opening_print", "raw"):
        assert getattr(body, name) == getattr(cold, name)


@pytest.fixture(autouse=True, params=[3, scan.WINDOW], scope="module")
def window(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scan, "WINDOW", request.param)
        yield


@given(two_requests())
def test_the_fast_path_agrees_with_json_loads(requests):
    assert_agrees(split(requests[1], split(requests[0])), requests[1])


@given(two_requests(), st.integers(1, 40))
def test_comparing_a_body_as_it_arrives_changes_nothing(requests, piece):
    bodies = Bodies()
    for data in (*requests, requests[0]):
        buffer = bodies.buffer(len(data))
        for at in range(0, len(data), piece):
            end = min(at + piece, len(data))
            buffer[at:end] = data[at:end]
            buffer.filled(end)
        body = bodies.split(WIRE, buffer, len(data))
        assert_agrees(body, data)
        bodies.keep(body)


@settings(max_examples=200)
@given(two_requests(), st.data())
def test_a_cut_or_damaged_body_is_refused_or_read_as_json_loads_reads_it(requests, data):
    whole = requests[1]
    at = data.draw(st.integers(0, len(whole) - 1))
    junk = data.draw(st.sampled_from([b"", b",", b"]", b"}", b'"', b"\\", b"1", b" ", b"\xff", b"NaN", b"\0"]))
    damaged = whole[:at] + junk + whole[at + data.draw(st.sampled_from([0, 1, 2, len(whole)])) :]
    try:
        body = split(damaged, split(requests[0]), split(whole))
    except MALFORMED:
        with pytest.raises(MALFORMED):
            split(damaged)
    else:
        assert_agrees(body, damaged)


def test_only_new_messages_are_parsed(monkeypatch):
    history = [{"role": "user", "content": f"message {n}"} for n in range(300)]
    earlier = split(json.dumps({"messages": history[:-2]}).encode())
    history[40] = {"role": "user", "content": "rewritten by the client"}
    signed = []
    sign = Body._sign
    monkeypatch.setattr(Body, "_sign", lambda body, message: (signed.append(message), sign(body, message)))
    split(json.dumps({"messages": history}).encode(), earlier)
    assert signed == [history[40], *history[-2:]]


@pytest.mark.parametrize("depth", [scan.MAX_DEPTH + 1, 1_000_000])
def test_deep_nesting_is_refused_by_name(depth):
    with pytest.raises(Refusal, match="nests JSON more than 256"):
        split(b'{"messages":[{"role":"user","content":"a","x":' + b"[" * depth + b"]" * depth + b"}]}")


def test_buffers_are_reused_and_leave_when_idle():
    bodies, used = Bodies(), set()
    for count in range(1, 20):
        data = json.dumps({"messages": [{"role": "user", "content": str(n)} for n in range(count)]}).encode()
        buffer = bodies.buffer(len(data))
        buffer[: len(data)] = data
        used.add(id(buffer))
        bodies.keep(bodies.split(WIRE, buffer, len(data)))
    assert len(used) == 2
    bodies.sweep(idle_since=float("inf"))
    assert not bodies._kept
    assert not bodies._spares


@pytest.mark.parametrize(
    "call_id",
    [
        "toolu_01A09q90qw90lq917835lq9",
        "call_Xk3mZ8vQ2nLp5RtY7wBc9DfG",
        "call_0_5f2e8a1c-9b3d-4e7f-a6c0-1d8b4f2e9a73",
        "D681PevKs",
        "read_file_1798912345678_0",
    ],
)
def test_random_ids_vouch(call_id):
    assert is_random(call_id)


@pytest.mark.parametrize(
    "call_id", ["", "call_0", "call_00000017", "toolu_0123456789", "functions.base64Decode2Hex:3", "ToolSearchTool_12"]
)
def test_numbered_ids_prove_nothing(call_id):
    assert not is_random(call_id)
