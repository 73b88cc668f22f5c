"""The tools that the model calls to manage its context."""

import json

from foldproof import prompts
from foldproof.ledger.ledger import Words
from foldproof.tools.result import Result
from foldproof.turn.session import Fold, Session
from foldproof.wires.base import Kit, Tool

_RANGE = {"type": "object", "properties": {name: {"type": "string"} for name in ("startId", "endId", "summary")}}
KIT = Kit(
    prompts.read("guidance.md"),
    (
        Tool(
            "compress",
            "Fold ranges.",
            {"type": "object", "properties": {"content": {"type": "array", "items": _RANGE}}},
        ),
        Tool("decompress", "Read a block.", {"type": "object", "properties": {"blockId": {"type": "string"}}}),
        Tool("search_context", "Search.", {"type": "object", "properties": {"query": {"type": "string"}}}),
    ),
)


def run(session: Session, tool: str, arguments: str) -> Result:
    if tool != "compress":
        return Result("Not available.", failed=True)
    content = json.loads(arguments)["content"]
    ids = [[int(r[1:]) * (1 if r[0] == "m" else -1) for r in (c["startId"], c["endId"])] for c in content]
    if session.fold([Fold(a, b, Words(c["summary"])) for (a, b), c in zip(ids, content, strict=True)]).reason:
        return Result("Refused.", failed=True)
    return Result("Folded. Carry on.", arguments={"content": [c | {"summary": "(in the block)"} for c in content]})
