"""Gemini generateContent: the request."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import parse_qs

from foldproof.jsonio import Json, dump, dumps
from foldproof.wires import content
from foldproof.wires.base import Answer, Call, Envelope, Holds, Kit, Part, Prose, Purpose, Reply, Role, Tool, Wire
from foldproof.wires.chat import UNSIGNED
from foldproof.wires.gemini_parts import call_of, get, listed, spelling
from foldproof.wires.gemini_reply import GeminiStream, GeminiWhole, error_body

MODEL = re.compile(r"([^/]*):\w+/?$")
SCHEMA_KEYS = ("parametersJsonSchema", "parameters_json_schema", "parameters")


def _parts(message: Json) -> list[Json]:
    return listed(message.get("parts"))


def _schema(schema: Json) -> Json:
    """The part of JSON Schema that every Gemini model takes."""
    kept = {key: schema[key] for key in ("description", "enum", "required") if schema.get(key)}
    if "items" in schema:
        kept["items"] = _schema(schema["items"])
    if schema.get("properties"):
        kept["properties"] = {name: _schema(inner) for name, inner in schema["properties"].items()}
    return {"type": schema["type"].upper(), **kept}


def _declaration(tool: Tool) -> Json:
    # An object with no properties is refused.
    parameters = {"parameters": _schema(tool.schema)} if tool.schema.get("properties") else {}
    return {"name": tool.name, "description": tool.description, **parameters}


def _with_ours(tools: list[Json], kit: Kit) -> list[Json]:
    """Ours join the client's declarations, since Vertex takes only one list of them."""
    ours = [_declaration(tool) for tool in kit.tools]
    for at, tool in enumerate(tools):
        key = spelling(tool, "functionDeclarations")
        if key in tool:
            return [*tools[:at], {**tool, key: ours + listed(tool[key])}, *tools[at + 1 :]]
    return [{"functionDeclarations": ours}, *tools]


def _sole_text(response: Json) -> str | None:
    """The key of a response that is one string and nothing else."""
    return (
        next((key for key, value in response.items() if isinstance(value, str)), None) if len(response) == 1 else None
    )


def _response_text(result: Json) -> str:
    response = result.get("response") or {}
    key = _sole_text(response)
    return dumps(response) if key is None else str(response[key])


def _tagged(response: Json, tag: str) -> Json:
    if (key := _sole_text(response)) is not None:
        return {key: content.led_by(response[key], tag)}
    return {"ref": tag, **({"output": response} if "ref" in response else response)}


def _media(part: Json) -> Part | None:
    if inline := get(part, "inlineData"):
        return Part(Holds.MEDIA, "", name=get(inline, "mimeType") or "", data=inline["data"])
    if file := get(part, "fileData"):
        return Part(Holds.MEDIA, get(file, "fileUri"), name=get(file, "mimeType") or "")
    return None


def _clipped(result: Json, shorten: Callable[[str], str]) -> Json:
    text = _response_text(result)
    short = shorten(text)
    linked = [part for part in _parts(result) if not get(part, "inlineData")]
    if short == text and len(linked) == len(_parts(result)):
        return result
    response = {_sole_text(result.get("response") or {}) or "output": short}
    return {**content.without(result, "parts"), "response": response, **({"parts": linked} if linked else {})}


def _identified(call: Call) -> Json:
    return {"id": call.id, "name": call.name} if call.id else {"name": call.name}


def _result(answer: Answer) -> Json:
    response = {"error" if answer.failed else "output": answer.text}
    return {"functionResponse": {**_identified(answer.call), "response": response}}


class Gemini(Wire):
    name = "gemini"
    history_key = "contents"

    def purpose(self, path: str) -> Purpose | None:
        if path.endswith(":countTokens"):
            return Purpose.COUNT
        return Purpose.GENERATE if path.endswith((":generateContent", ":streamGenerateContent")) else None

    def container(self, purpose: Purpose) -> str | None:
        return "generateContentRequest" if purpose is Purpose.COUNT else None

    def envelope(self, target: str, fields: Mapping[str, Any], opening: Json) -> Envelope:
        path, _, query = target.partition("?")
        model = MODEL.search(path)
        config = get(fields, "generationConfig")
        tools = listed(fields.get("tools"))
        functions = [function for tool in tools for function in listed(get(tool, "functionDeclarations"))]
        in_pieces = get(get(get(fields, "toolConfig"), "functionCallingConfig"), "streamFunctionCallArguments")
        return Envelope(
            model=model[1] if model else "",
            # Without `alt=sse` a stream is one JSON array, and is answered as a whole.
            stream=":streamGenerateContent" in path and parse_qs(query).get("alt") == ["sse"],
            reserve=int(get(config, "maxOutputTokens") or 0),
            tools=tuple(content.declared(function, function["name"], *SCHEMA_KEYS) for function in functions),
            head=[tools, _parts(get(fields, "systemInstruction") or {})],
            markers=(),
            auto_marker=None,
            held_by_server=bool(get(fields, "cachedContent") or in_pieces or (get(config, "candidateCount") or 1) > 1),
            continuation=bool(get(fields, "continuationToken") or get(config, "continuationToken")),
        )

    def equip(self, fields: Mapping[str, Any], opening: Json, kit: Kit) -> Json:
        key = spelling(fields, "systemInstruction")
        prompt = fields.get(key) or {}
        changed: Json = {key: {**prompt, "parts": [*_parts(prompt), {"text": kit.guidance}]}}
        if kit.tools:
            changed["tools"] = _with_ours(listed(fields.get("tools")), kit)
        return changed

    def unmark(self, message: Json) -> tuple[Json, list[Json]]:
        return message, []

    def canonical(self, message: Json) -> object:
        # Gemini CLI replaces every signature when it resumes.
        parts = [content.without(part, "thoughtSignature", "thought_signature") for part in _parts(message)]
        return {**message, "role": message.get("role") or "user", "parts": parts}

    def role(self, message: Json) -> Role:
        if any(get(part, "functionResponse") for part in _parts(message)):
            return Role.TOOL
        return Role.ASSISTANT if message.get("role") == "model" else Role.USER

    def parts(self, message: Json) -> list[Part]:
        parts: list[Part] = []
        for part in _parts(message):
            if "text" in part:
                parts.append(Part(Holds.THINKING if part.get("thought") else Holds.TEXT, part["text"]))
            elif written := get(part, "functionCall"):
                call = call_of(written, 0)
                parts.append(Part(Holds.CALL, call.arguments, call.id, call.name))
            elif result := get(part, "functionResponse"):
                parts.append(Part(Holds.RESULT, _response_text(result), result.get("id") or "", result["name"]))
                parts += filter(None, map(_media, _parts(result)))
            else:
                parts.append(_media(part) or Part(Holds.OTHER, dumps(part)))
        return parts

    def carries_state(self, message: Json) -> bool:
        return any(get(get(part, "functionResponse"), "willContinue") for part in _parts(message))

    def can_follow(self, message: Json, before: Json | None = None) -> bool:
        return message.get("role") != "model"

    def mark(self, message: Json, marker: Json) -> Json | None:
        return None

    def tag(self, message: Json, tag: str) -> Json:
        parts = _parts(message)
        for at, part in enumerate(parts):
            key = spelling(part, "functionResponse")
            if result := part.get(key):
                led = _tagged(result.get("response") or {}, tag)
                return {**message, "parts": [*parts[:at], {**part, key: {**result, "response": led}}, *parts[at + 1 :]]}
        return {**message, "parts": [{"text": tag}, *parts]}

    def clip(self, message: Json, shorten: Callable[[str], str]) -> Json:
        def clip_part(part: Json) -> Json:
            key = spelling(part, "functionResponse")
            return {**part, key: _clipped(part[key], shorten)} if part.get(key) else part

        return {**message, "parts": [clip_part(part) for part in _parts(message)]}

    def user(self, text: str, after: Role, model: str = "") -> list[Json]:
        return [{"role": "user", "parts": [{"text": text}]}]

    def assistant(self, text: str) -> list[Json]:
        return [{"role": "model", "parts": [{"text": text}]}]

    def answers(self, answers: Sequence[Answer]) -> list[Json]:
        return [{"role": "user", "parts": [_result(answer) for answer in answers]}]

    def splice(self, message: Json, answers: Sequence[Answer]) -> list[Json]:
        # Without ids, only their order pairs responses with calls.
        parts = list(_parts(message))
        for answer in sorted(answers, key=lambda answer: answer.call.index):
            results = [at for at, part in enumerate(parts) if get(part, "functionResponse")]
            ahead = results[: answer.call.index]
            parts.insert(ahead[-1] + 1 if ahead else 0, _result(answer))
        return [{**message, "parts": parts}]

    def with_arguments(self, messages: Sequence[Json], call: Call, arguments: Json) -> list[Json]:
        changed = [{**message, "parts": [dict(part) for part in _parts(message)]} for message in messages]
        calls = [part for message in changed for part in message["parts"] if get(part, "functionCall")]
        part = calls[call.index]
        key = spelling(part, "functionCall")
        part[key] = {**part[key], "args": arguments}
        return changed

    def synthetic_call(self, call: Call, model: str, fields: Mapping[str, Any]) -> list[Json] | None:
        written = {**_identified(call), "args": json.loads(call.arguments)}
        return [{"role": "model", "parts": [{"functionCall": written, "thoughtSignature": UNSIGNED}]}]

    def reply(
        self, stream: bool, hidden: frozenset[str], prose: Callable[[], Prose], fields: Mapping[str, Any]
    ) -> Reply:
        return GeminiStream(hidden, prose) if stream else GeminiWhole(hidden, prose)

    def error(self, status: int, message: str) -> bytes:
        return dump(error_body(status, message))
