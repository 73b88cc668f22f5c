"""Messages and blocks as a Markdown file."""

import re
from collections.abc import Iterable, Iterator

from foldproof.prompts import note
from foldproof.view import refs
from foldproof.view.originals import Originals, Place


def document(originals: Originals, title: str, places: Iterable[Place]) -> Iterator[str]:
    """Each text stands exactly as it was, in a fence longer than any inside it."""
    yield note("export_title", title=title)
    for place in places:
        label, text, *_ = originals.read(place)
        fence = "`" * (max(map(len, re.findall("``+", text)), default=2) + 1)
        yield note("export_section", ref=refs.ref(place.id), label=label, fence=fence, text=text)
