"""The width and height of an image, from its header."""

import base64
import struct

HEADER_CHARACTERS = 400_000  # of base64; a JPEG's size comes after its metadata and thumbnail
_JPEG_FRAMES = {*range(0xC0, 0xD0)} - {0xC4, 0xC8, 0xCC}


def size(encoded: str) -> tuple[int, ...] | None:
    """For a PNG, JPEG, GIF or WebP in base64; otherwise None."""
    head = "".join(encoded[: HEADER_CHARACTERS if encoded.startswith(("/9j/", "_9j_")) else 64].split())
    try:
        data = base64.urlsafe_b64decode(head[: len(head) // 4 * 4])
        if data.startswith(b"\x89PNG"):
            return struct.unpack_from(">II", data, 16)
        if data.startswith(b"GIF8"):
            return struct.unpack_from("<HH", data, 6)
        if data[8:12] == b"WEBP":
            return _webp(data)
        return _jpeg(data) if data.startswith(b"\xff\xd8") else None
    except (ValueError, struct.error):
        return None


def _webp(data: bytes) -> tuple[int, ...]:
    if data[12:16] == b"VP8X":
        return tuple(int.from_bytes(side, "little") + 1 for side in struct.unpack_from("3s3s", data, 24))
    if data[12:16] == b"VP8L":
        [bits] = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    return tuple(side & 0x3FFF for side in struct.unpack_from("<HH", data, 26))


def _jpeg(data: bytes) -> tuple[int, ...]:
    at = 2
    while (segment := struct.unpack_from(">xBHxHH", data, at))[0] not in _JPEG_FRAMES:
        at += 1 if segment[0] == 0xFF else 2 + segment[1]
    return segment[3], segment[2]
