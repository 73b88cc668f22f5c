"""MCP over stdio: one JSON-RPC message to a line."""

import json
import threading
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import BinaryIO

from foldproof.access import token
from foldproof.http.health import version
from foldproof.jsonio import Json, dump
from foldproof.launch.address import find
from foldproof.launch.files import dig
from foldproof.plugin.handoff import WAIT_SECONDS
from foldproof.plugin.names import PLUGIN_MARK
from foldproof.tools import KIT

VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
CALL_ID_KEYS = ("claudecode/toolUseId", "callId")  # in `_meta`, from Claude Code and from Codex
LONGEST_LINE = 16 << 20
PARSE_ERROR, INVALID_REQUEST, NO_SUCH_METHOD, INVALID_PARAMS = -32700, -32600, -32601, -32602
# Claude Code would otherwise keep the tools out of the request until the model searches for them.
LISTED = [
    {
        "name": tool.name,
        "description": f"{tool.description} {PLUGIN_MARK}",
        "inputSchema": tool.schema,
        "_meta": {"anthropic/alwaysLoad": True},
    }
    for tool in KIT.tools
]


class Server:
    def __init__(self, folder: Path, output: BinaryIO) -> None:
        self._folder, self._output = folder, output
        self._writing = threading.Lock()

    def serve(self, lines: BinaryIO) -> None:
        while line := lines.readline(LONGEST_LINE):
            if len(line) == LONGEST_LINE and not line.endswith(b"\n"):
                while line and not line.endswith(b"\n"):
                    line = lines.readline(LONGEST_LINE)
                self._send(None, _error(INVALID_REQUEST, f"a message may have at most {LONGEST_LINE:,} bytes"))
            elif line.strip():
                self._take(line)

    def _take(self, line: bytes) -> None:
        try:
            message = json.loads(line, parse_constant=str)
        except (ValueError, RecursionError):
            return self._send(None, _error(PARSE_ERROR, "the line is not JSON"))
        method, id, params = dig(message, "method"), dig(message, "id"), dig(message, "params")
        if not isinstance(method, str) or not isinstance(id, str | int | None):
            self._send(None, _error(INVALID_REQUEST, "a message must be one JSON-RPC request or notification"))
        elif method == "tools/call" and id is not None:  # it may wait, and pings must still be answered
            threading.Thread(target=lambda: self._send(id, self._call(params))).start()
        elif id is not None:
            self._send(id, _answer(method, params))
        return None

    def _call(self, params: object) -> Json:
        name = dig(params, "name")
        if not any(tool.name == name for tool in KIT.tools):
            return _error(INVALID_PARAMS, f"there is no tool {name!r}")
        call_id = next(filter(None, (dig(params, "_meta", key) for key in CALL_ID_KEYS)), "")
        text, failed = self._collect({"tool": name, "arguments": dig(params, "arguments"), "id": call_id})
        return {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}

    def _collect(self, asked: Json) -> tuple[str, bool]:
        try:
            address = find(self._folder)
            if address is None:
                return f"No foldproof proxy is serving from {self._folder}, so the call was not run.", True
            with closing(HTTPConnection("127.0.0.1", address.port, timeout=WAIT_SECONDS + 10)) as proxy:
                owner = {"Authorization": f"Bearer {token(self._folder)}"}
                proxy.request("POST", "/__bili/collect", json.dumps(asked), owner)
                answer = json.load(proxy.getresponse())
        except (OSError, HTTPException) as error:
            return f"The foldproof proxy could not be reached: {error}", True
        return (answer["error"]["message"], True) if "error" in answer else (answer["text"], answer["failed"])

    def _send(self, id: str | int | None, outcome: Json) -> None:
        with self._writing:
            self._output.write(dump({"jsonrpc": "2.0", "id": id, **outcome}) + b"\n")
            self._output.flush()


def _answer(method: str, params: object) -> Json:
    if method == "initialize":
        asked = dig(params, "protocolVersion")
        return {
            "result": {
                "protocolVersion": asked if asked in VERSIONS else VERSIONS[-1],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "foldproof", "version": version()},
            }
        }
    if method == "tools/list":
        return {"result": {"tools": LISTED}}
    return {"result": {}} if method == "ping" else _error(NO_SUCH_METHOD, f"there is no method {method!r}")


def _error(code: int, message: str) -> Json:
    return {"error": {"code": code, "message": message}}
