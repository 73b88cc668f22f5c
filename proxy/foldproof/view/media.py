"""The media URLs and file ids in a message, which a fold keeps whatever its summary says."""

import re
from collections.abc import Iterable, Iterator

from foldproof.wires.base import Holds, Part

_URL = re.compile(r"https?://[^\s\"'<>()\[\]\\]{1,2000}")
_MEDIA_PATH = re.compile(r"\.(?:png|jpe?g|gif|webp|svg|avif|pdf|mp[34]|m4a|wav|ogg|webm|mov)(?:[?#]|$)", re.IGNORECASE)
_FILE_ID = re.compile(r"file[-_](?=[A-Za-z]{0,60}\d)[A-Za-z0-9]{20,64}\b")


def references(parts: Iterable[Part]) -> Iterator[str]:
    for part in parts:
        if part.holds is Holds.MEDIA:
            if part.text:
                yield part.text
        elif part.holds is not Holds.THINKING:
            urls = (url.rstrip(".,;:!?`*") for url in _URL.findall(part.text))
            yield from filter(_MEDIA_PATH.search, urls)
            yield from _FILE_ID.findall(part.text)
