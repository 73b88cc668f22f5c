import pytest

from foldproof.wires import sse

STREAM = b': hello\n\nevent: a\ndata: {"x":\ndata:1}\n\n\n\ndata: [DONE]\n\n'


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("line_break", [b"\n", b"\r\n", b"\r"])
def test_every_cut_and_line_break_gives_the_same_events(start, line_break):
    stream = start + STREAM.replace(b"\n", line_break)
    for cut in range(len(stream) + 1):
        splitter = sse.Splitter()
        events = [event for piece in (stream[:cut], b"", stream[cut:]) for event in splitter.feed(piece)]
        assert events == [b": hello\n\n", b'event: a\ndata: {"x":\ndata:1}\n\n', b"data: [DONE]\n\n"]
        assert [sse.data_of(event) for event in events] == [b"", b'{"x":\n1}', b"[DONE]"]


def test_a_long_event_in_small_pieces_arrives_once():
    splitter = sse.Splitter()
    assert not any(splitter.feed(piece) for piece in [b"data: ", *[b"x" * 100] * 50_000, b"\n"])
    assert [len(event) for event in splitter.feed(b"\n")] == [5_000_008]


def test_a_line_break_in_a_type_cannot_start_an_event():
    assert len(sse.Splitter().feed(sse.named({"type": "a\n\ndata: b"}))) == 1
