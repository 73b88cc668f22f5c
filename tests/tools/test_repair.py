import json
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldproof.tools import repair
from foldproof.tools.arguments import Arguments, unwrapped
from foldproof.tools.result import Refused
from foldproof.tools.shapes import wishes

ENTRY = {"startId": "m00150", "endId": "m00220", "summary": "Fixed it."}
ONE = json.dumps(ENTRY)
CLEAN = json.dumps({"content": [ENTRY]})


def understood(text):
    read = unwrapped(text if isinstance(text, str) else json.dumps(text))
    return [wish[:3] for wish in wishes(Arguments(read.value, read.cut))[0]]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        f"```json\n{CLEAN}\n```",
        f"\ufeff{CLEAN}\r\n",
        f"{CLEAN}}}",
        f'{{"content": [{ONE[:-1]},}},],}}',
        CLEAN.replace('"', "'"),
        '{content: [{startId: m00150, endId: m00220, summary: "Fixed it."}]}',
        CLEAN.replace("startId", r"start\_id").replace("endId", r"end\_id"),
        json.dumps(CLEAN),
        json.dumps(json.dumps(CLEAN)),
        {"content": f"[{ONE}]"},
        {"content": f"```\n[{ONE},]\n```"},
        {"content": [ONE]},
        CLEAN[:-2],
        f'{{"content": [{ONE}, {{"startId": "m00221", "endId": "m00300", "summary": "Half a sen',
        {"content": ENTRY},
        {"content": {"ranges": [ENTRY]}},
        {"ranges": [ENTRY]},
        [ENTRY],
        ENTRY,
        {"startId": "m00150", "endId": "m00220", "content": "Fixed it."},
        {"startId": "m00150", "endId": "m00220", "content": [{"summary": "Fixed it."}]},
        {"content": [{"startId": "m00150", "endId": "m00220"}], "summary": "Fixed it."},
        {"content": [{"startRef": "M150", "endRef": "⟦m220⟧", "Summary": "Fixed it."}]},
        {"content": [{"startId": 150, "endId": "220", "summary": ["Fixed it."]}]},
        {"content": [{"messageId": "m150-m220", "summary": "Fixed it."}]},
        {"content": [{"startId": "m00150–m00220", "summary": "Fixed it."}]},
        {"content": ["m150-m220 the parser", "Fixed it."]},
        *({"content": f"m150{dash}M00220 the parser\nFixed it."} for dash in ("-", "–", "—", "−", "~", "...", " to ")),
        "m150 - m220: the parser\nFixed it.",
    ],
)
def test_what_has_one_reading_is_repaired(text):
    assert understood(text) == [(150, 220, "Fixed it.")]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("one\ntwo\tthree", "one\ntwo\tthree"),
        (r"kept \*args and \_init\_", "kept *args and _init_"),
        (r"matched \d+ in C:\Users", r"matched \d+ in C:\Users"),
        ('the user said "no", twice', 'the user said "no", twice'),
        ('set {"a": "b", "c": "d"} there', 'set {"a": "b", "c": "d"} there'),
        ('ends with "this"', 'ends with "this"'),
        ("caf\\u00e9 \\ud83d\\ude00\n!", "café 😀\n!"),
    ],
)
def test_a_badly_escaped_summary_is_kept_whole(written, meant):
    assert understood(CLEAN.replace("Fixed it.", written)) == [(150, 220, meant)]


def test_a_message_id_alone_is_one_message_but_a_start_alone_is_no_range():
    assert understood({"content": [{"messageId": "m7", "summary": "s"}]}) == [(7, 7, "s")]
    assert understood({"content": [{"startId": "m7", "summary": "s"}]}) == [(7, 0, "s")]
    assert understood({"content": [{"messageId": "m7 and m9", "summary": "s"}]}) == [(0, 0, "s")]
    assert understood({"content": [{"startId": "m7-m9", "endId": "m8", "summary": "s"}]}) == [(0, 0, "s")]


def test_a_line_inside_its_range_belongs_to_the_summary():
    text = "m10-m40 first\nWork.\nm12-m14 was a dead end.\nb3-b7 second\nMore."
    assert understood({"content": text}) == [(10, 40, "Work.\nm12-m14 was a dead end."), (-3, -7, "More.")]


@pytest.mark.parametrize(
    "text", [f"{CLEAN} and {CLEAN}", "[" * 5_000, "[" * 40 + "]" * 40, f'{ONE[:-1]}, "summary": "x",}}', '{"a" 1}']
)
def test_what_has_no_one_reading_is_refused(text):
    with pytest.raises(Refused, match="could not be read"):
        understood(text)


ids = st.integers(1, 99_999)
batches = st.lists(st.tuples(ids, ids, st.text(min_size=1).map(str.strip).filter(bool)), min_size=1, max_size=4)
scraps = st.sampled_from([*"{}[]\"',:\\\n -", "content", "startId", "endId", "summary", "m1", "b2", "```", "\\u12"])


def written(batch):
    return json.dumps({"content": [{"startId": f"m{a}", "endId": f"m{b}", "summary": s} for a, b, s in batch]})


@settings(max_examples=30)
@given(batches)
def test_a_cut_call_gives_only_whole_ranges(batch):
    text = written(batch)
    counts = []
    for end in range(1, len(text) + 1):
        found = understood(text[:end])
        assert found == batch[: len(found)]
        counts.append(len(found))
    assert counts[-3:] == [len(batch)] * 3


@given(batches)
def test_the_lenient_reader_agrees_with_json(batch):
    assert understood(f"```json\n{written(batch)}\n```") == batch


@given(batches, st.lists(st.tuples(st.integers(0, 400), st.integers(0, 3), scraps), max_size=5))
def test_a_damaged_call_is_read_or_refused(batch, damage):
    text = written(batch)
    for at, length, scrap in damage:
        text = text[:at] + scrap + text[at + length :]
    with suppress(Refused):
        assert all(isinstance(first + last, int) and isinstance(words, str) for first, last, words in understood(text))


@pytest.mark.parametrize("unit", ['"', '" ', "[],", '"a":', "\\", " ", "m1-m2\n", '", "x', "'}"])
def test_work_grows_with_the_length_of_the_text(unit):
    def steps(repeats):
        count = 0

        def step(*_):
            nonlocal count
            count += 1

        sys.setprofile(step)
        with suppress(repair.Unreadable):
            repair.read('{"content": ["' + unit * repeats)
        sys.setprofile(None)
        return count

    steps(1)
    assert steps(4_000) <= 4.2 * steps(1_000)
