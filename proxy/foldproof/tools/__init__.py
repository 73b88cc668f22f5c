"""The tools that the model calls to manage its context."""

import tomllib
from collections.abc import Callable
from dataclasses import replace

from foldproof import prompts
from foldproof.jsonio import Json
from foldproof.prompts import note
from foldproof.tools.arguments import LONGEST, Arguments, unwrapped
from foldproof.tools.compress import compress
from foldproof.tools.decompress import decompress
from foldproof.tools.exports import context_exports
from foldproof.tools.large import context_large_blocks
from foldproof.tools.relief import context_delete, context_export
from foldproof.tools.result import Refused, Result
from foldproof.tools.search import search_context
from foldproof.tools.status import acp_status
from foldproof.turn.session import Session
from foldproof.wires.base import Kit, Tool

__all__ = ["KIT", "Result", "run"]

_HANDLERS: dict[str, Callable[[Session, Arguments], Result]] = {
    handler.__name__: handler
    for handler in (
        compress,
        decompress,
        search_context,
        acp_status,
        context_large_blocks,
        context_export,
        context_delete,
        context_exports,
    )
}


def _tool(name: str, description: str, **schema: Json) -> Tool:
    return Tool(name, description, {"type": "object", "properties": {}, **schema})


KIT = Kit(
    prompts.read("guidance.md"),
    tuple(_tool(name, **fields) for name, fields in tomllib.loads(prompts.read("tools.toml")).items()),
)


def run(session: Session, tool: str, arguments: str) -> Result:
    """Whatever the model wrote, it gets an answer."""
    # Some servers parse the calls in a history, and would refuse a malformed one on every later request.
    mended: Json | None = {}
    try:
        if len(arguments) > LONGEST:
            raise Refused(note("too_long", count=len(arguments), most=LONGEST))
        read = unwrapped(arguments)
        if isinstance(read.value, dict):
            mended = None if read.exact else read.value
        if tool not in _HANDLERS:
            raise Refused(note("no_such_tool"))
        result = _HANDLERS[tool](session, Arguments(read.value, read.cut))
    except Refused as refusal:
        result = Result(note("refused", reason=refusal), failed=True)
    return replace(result, arguments=result.arguments or mended)
