"""The history as it goes on the wire."""


def join(pieces: tuple[bytes, ...]) -> bytes:
    """One piece for each slot. A piece brings the separator before it, so a slot with nothing to show is empty."""
    return b"".join(pieces)
