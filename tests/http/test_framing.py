"""Heads, chunks and codings, however their bytes are cut."""

import gzip
import socket
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldproof.compression import zstd
from foldproof.errors import Refusal
from foldproof.exchange import ClientLeft
from foldproof.http.channel import ClientChannel
from foldproof.http.client import Request
from foldproof.http.coding import Undecodable, decoded
from foldproof.http.limits import MIB
from support.loopback import connect, in_chunks

HEAD = b"POST /x HTTP/1.1\r\nHost: localhost\r\n"
CHUNKED = HEAD + b"Transfer-Encoding: chunked\r\n\r\n"
PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstd.compress}


class Dribbled(ClientChannel):
    """Its peer sends `size` more bytes each time that it has to wait, and hangs up after the last."""

    def __init__(self, data, size):
        near, self.far = socket.socketpair()
        super().__init__(near, 1)
        self.pieces = iter(cut(data, size))

    def wait(self, event):
        if piece := next(self.pieces, b""):
            self.far.sendall(piece)
        else:
            self.far.close()


def cut(data, size):
    return [data[at : at + size] for at in range(0, len(data), size)]


def bodies(data, size, count=1):
    channel = Dribbled(data, size)
    with channel.sock, channel.far:
        return [b"".join(iter(Request(channel).body.read, b"")) for _ in range(count)]


@given(st.lists(st.binary(min_size=1) | st.just(b"\r\n0\r\n\r\n")), st.integers(1, 200))
def test_chunks_read_the_same_and_leave_the_next_request_alone(pieces, size):
    data = CHUNKED + in_chunks(*pieces) + b"0;note=1\r\nTrailer: x\r\n\r\n" + HEAD + b"content-length: 2\r\n\r\nhi"
    assert bodies(data, size, 2) == [b"".join(pieces), b"hi"]


def test_no_cut_request_is_taken_for_a_whole_one():
    for whole in (CHUNKED + in_chunks(b"abc", b"de", b""), HEAD + b"Content-Length: 5\r\n\r\nabcde"):
        for length in range(len(whole)):
            with pytest.raises(ClientLeft):
                bodies(whole[:length], 7)


@given(st.integers(0, 90), st.binary(max_size=4), st.integers(0, 4))
def test_damage_is_read_or_refused_and_nothing_else(at, inserted, removed):
    whole = CHUNKED + in_chunks(b"abc", b"de", b"")
    try:
        [body] = bodies(whole[:at] + inserted + whole[at + removed :], 16)
    except (Refusal, ClientLeft):
        return
    assert len(body) <= len(b"abcde") + len(inserted)


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (b"nonsense\r\n\r\n", 400),
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400),
        (HEAD + b"No colon\r\n\r\n", 400),
        (HEAD + b"A: 1\nSmuggled: 2\r\n\r\n", 400),
        (HEAD + b"A: 1\r\n folded\r\n\r\n", 400),
        (HEAD + b"Content-Length: -1\r\n\r\n", 400),
        (HEAD + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400),
        (HEAD + b"Content-Length: " + b"9" * 5000 + b"\r\n\r\n", 400),
        (HEAD + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        (HEAD + b"Transfer-Encoding: gzip\r\n\r\n", 400),
        (HEAD + b"A: " + b"x" * 70_000 + b"\r\n\r\n", 431),
        (CHUNKED.replace(b"/x", b"/bili/http://provider.invalid/v1/messages") + b"0x5\r\n", 400),
        (CHUNKED.replace(b"/x", b"/bili/http://provider.invalid/v1/messages") + b"1\r\nabc\r\n", 400),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_a_malformed_request_is_told_so_and_closed(proxy, data, status):
    with connect(proxy.port) as client:
        client.send(data)
        got = client.response()
        assert (got.status, got.headers["connection"]) == (status, "close")
        assert "the request has" in got.message


@pytest.mark.parametrize("coding", PACKERS)
@given(st.lists(st.binary(), min_size=1, max_size=3), st.integers(1, 50))
def test_codings_are_undone_across_frames_and_cuts(coding, frames, size):
    packed = b"".join(map(PACKERS[coding], frames))
    assert b"".join(decoded(coding, cut(packed, size))) == b"".join(frames)
    with pytest.raises(Undecodable):
        list(decoded(coding, cut(packed[:-1], size)))


@pytest.mark.parametrize("coding", PACKERS)
@pytest.mark.parametrize("size", [3 * MIB - 1, 3 * MIB, 3 * MIB + 1])
def test_decoding_gives_bounded_pieces(coding, size):
    lengths = [len(piece) for piece in decoded(coding, [PACKERS[coding](bytes(size))])]
    assert (sum(lengths), max(lengths)) == (size, MIB)
