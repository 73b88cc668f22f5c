"""OpenAI Responses: what an item is, in a request or in a reply."""

from foldproof.jsonio import Json, dumps
from foldproof.wires.base import Call
from foldproof.wires.content import as_text, without

CALLS = frozenset(
    (
        "function_call",
        "custom_tool_call",
        "local_shell_call",
        "shell_call",
        "apply_patch_call",
        "computer_call",
        "tool_search_call",
        "mcp_approval_request",
    )
)
DEFAULT_NAMESPACE = "functions"


def kind_of(item: Json) -> str:
    """A message may leave out its type, and so may a reference, which is an id alone."""
    return str(item.get("type") or ("message" if "role" in item else "item_reference"))


def is_call(item: Json) -> bool:
    return item.get("type") in CALLS and item.get("execution") != "server"


def is_output(item: Json) -> bool:
    kind = kind_of(item)
    return (kind.endswith("_output") or kind == "mcp_approval_response") and not is_hosted_output(item)


def is_hosted_output(item: Json) -> bool:
    return item.get("type") == "program_output" or item.get("execution") == "server"


def qualified(namespace: str | None, name: str) -> str:
    return name if namespace in (None, "", DEFAULT_NAMESPACE) else f"{namespace}.{name}"


def call_id(item: Json) -> str:
    return str(item.get("call_id") or item.get("approval_request_id") or item.get("id") or "")


def call_of(item: Json, index: int) -> Call:
    written = item.get("arguments", item.get("input"))
    arguments = dumps(without(item, "type", "id", "call_id", "status")) if written is None else as_text(written)
    name = qualified(item.get("namespace"), item.get("name") or item["type"].removesuffix("_call"))
    return Call(call_id(item), name, arguments, index)
