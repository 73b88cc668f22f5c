"""Content codings, undone in bounded pieces so that a small body cannot fill the memory."""

import zlib
from collections.abc import Callable, Iterable, Iterator

from foldproof.compression import zstd
from foldproof.http.channel import PIECE
from foldproof.http.limits import MIB

GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class Undecodable(Exception):
    pass


def _inflate(pieces: Iterable[bytes]) -> Iterator[bytes]:
    decoder = zlib.decompressobj(GZIP_OR_ZLIB)
    for data in pieces:
        full = False
        while data or full:
            if decoder.eof:
                decoder = zlib.decompressobj(GZIP_OR_ZLIB)
            yield (out := decoder.decompress(data, MIB))
            data = decoder.unused_data if decoder.eof else decoder.unconsumed_tail
            full = len(out) == MIB and not decoder.eof
    if not decoder.eof:
        raise Undecodable("it ends early")


def _unzstd(pieces: Iterable[bytes]) -> Iterator[bytes]:
    decoder = zstd.ZstdDecompressor()
    for data in pieces:
        while data or not (decoder.eof or decoder.needs_input):
            if decoder.eof:
                decoder = zstd.ZstdDecompressor()
            yield decoder.decompress(data, MIB)
            data = decoder.unused_data if decoder.eof else b""
    if not decoder.eof:
        raise Undecodable("it ends early")


DECODERS: dict[str, Callable[[Iterable[bytes]], Iterator[bytes]]] = {
    "gzip": _inflate,
    "x-gzip": _inflate,
    "deflate": _inflate,
    "zstd": _unzstd,
}


def coding_of(header: str | None) -> str:
    """The Content-Encoding; empty for none."""
    coding = (header or "").lower()
    return "" if coding == "identity" else coding


def decoded(coding: str, pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Never an empty piece."""
    try:
        yield from filter(None, DECODERS[coding](pieces))
    except (zlib.error, zstd.ZstdError) as error:
        raise Undecodable(str(error)) from None


def slices(data: bytearray) -> Iterator[bytes]:
    return (bytes(data[at : at + PIECE]) for at in range(0, len(data), PIECE))
