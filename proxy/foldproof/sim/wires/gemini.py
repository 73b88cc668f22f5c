"""Gemini generateContent."""

import base64
import random
import re
from collections.abc import Iterator, Mapping
from typing import Any

from foldproof.sim.cache import piece
from foldproof.sim.prices import Usage
from foldproof.sim.turns import Call, Json, Message, Reply, Request, Result, Tool
from foldproof.sim.wires.base import Refusal, Wire, encode, event, expect, fragments, random_id, require, text_of

SIGNS_CALLS = re.compile(r"gemini-[3-9]")
STATUSES = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
ROLES = {"user": "user", "model": "assistant"}


class Gemini(Wire):
    history_key = "contents"
    tool_name = re.compile(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}")

    def read(self, body: Json, path: str, headers: Mapping[str, str]) -> Request:
        body = body.get("generateContentRequest", body)
        model, _, method = path.partition("?")[0].rpartition("/")[2].partition(":")
        system = (body.get("systemInstruction") or {}).get("parts", [])
        request = Request(body, model, method == "streamGenerateContent", text_of(system))
        request.notes["array"] = request.stream and "alt=sse" not in path
        declared = [d for tool in body.get("tools") or [] for d in tool.get("functionDeclarations") or []]
        request.tools = [_tool(declaration) for declaration in declared]
        request.messages = [self.message(content) for content in body["contents"]]
        request.pieces = [piece("tool", d) for d in declared] + [piece("system", part) for part in system]
        request.pieces += [piece(c.get("role", "user"), part) for c in body["contents"] for part in c["parts"]]
        return request

    def check(self, request: Request) -> None:
        body, messages = request.body, request.messages
        require(messages, "contents is not specified")
        require(messages[-1].role == "user", "Requests ending with a model turn are not supported.")
        repeated = body.get("cachedContent") and (request.tools or request.system)
        require(not repeated, "CachedContent can not be used with a request setting system_instruction or tools.")
        self.check_tools(request.tools)
        asked: list[str] = []
        for i, content in enumerate(body["contents"]):
            parts = content["parts"]
            require(parts, f"contents[{i}].parts: contents.parts must not be empty.")
            require({"text": ""} not in parts, f"contents[{i}]: Unable to submit an empty text parameter.")
            responses = [part["functionResponse"] for part in parts if "functionResponse" in part]
            require(all(isinstance(r["response"], dict) for r in responses), f"contents[{i}]: response is no object")
            paired = sorted(response["name"] for response in responses) == sorted(asked)
            require(paired, "The number of function response parts must equal that of the function call turn's calls.")
            asked = [call.name for call in messages[i].calls]
            placed = not asked or (i > 0 and messages[i - 1].role == "user")
            require(placed, "A function call turn must come immediately after a user or function response turn.")
        if SIGNS_CALLS.search(request.model):
            asks = [i for i, message in enumerate(messages) if message.role == "user" and not message.results]
            for content in body["contents"][asks[-1] if asks else 0 :]:
                first = next((part for part in content["parts"] if "functionCall" in part), None)
                require(not first or first.get("thoughtSignature"), "Function call is missing a thought_signature.")

    def render(self, request: Request, reply: Reply, usage: Usage, rng: random.Random) -> Json:
        parts: list[Json] = [{"text": reply.thinking, "thought": True}] if reply.thinking else []
        if reply.text or not reply.calls:
            parts.append({"text": reply.text})
        for call in reply.calls:
            parts.append(
                {"functionCall": {"id": call.id or random_id("", rng), "name": call.name, "args": call.values}}
            )
        if reply.calls and SIGNS_CALLS.search(request.model):
            parts[-len(reply.calls)]["thoughtSignature"] = base64.b64encode(random_id("", rng).encode()).decode()
        counts = {"promptTokenCount": usage.prompt, "cachedContentTokenCount": usage.read}
        counts |= {"candidatesTokenCount": usage.output, "totalTokenCount": usage.prompt + usage.output}
        about = {"usageMetadata": counts, "modelVersion": request.model, "responseId": random_id("", rng)}
        return {"candidates": [_candidate(parts, finishReason="STOP")], **about}

    def stream(self, request: Request, reply: Reply, body: Json) -> list[bytes]:
        parts = body["candidates"][0]["content"]["parts"]
        texts = [{**part, "text": fragment} for part in parts for fragment in fragments(part.get("text", ""))]
        calls = [part for part in parts if "functionCall" in part]
        about = {key: body[key] for key in ("modelVersion", "responseId")}
        chunks = [{"candidates": [_candidate(run)], **about} for run in [*([text] for text in texts), calls] if run]
        chunks.append({**body, "candidates": [_candidate([{"text": ""}], finishReason="STOP")]})
        if request.notes["array"]:
            return [(b",\r\n" if i else b"[") + encode(chunk) for i, chunk in enumerate(chunks)] + [b"]"]
        return [event(chunk).replace(b"\n", b"\r\n") for chunk in chunks]

    def overflow(self, tokens: int, window: int) -> Refusal:
        return Refusal(f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window}).")

    def error(self, status: int, message: str, code: str | None = None) -> Json:
        return {"error": {"code": status, "message": message, "status": STATUSES.get(status, "INTERNAL")}}

    def counted(self, tokens: int) -> Json:
        return {"totalTokens": tokens}

    def path(self, model: str, stream: bool) -> str:
        return f"/v1beta/models/{model}:" + ("streamGenerateContent?alt=sse" if stream else "generateContent")

    def credentials(self, key: str) -> dict[str, str]:
        return {"x-goog-api-key": key}

    def envelope(self, model: str, system: str, tools: list[Tool], stream: bool, ttl: str) -> Json:
        body: Json = {"contents": []}
        if system:
            body["systemInstruction"] = self.user(system)
        if tools:
            declared = [{"name": t.name, "description": t.description, "parametersJsonSchema": t.schema} for t in tools]
            body["tools"] = [{"functionDeclarations": declared}]
        return {**body, "generationConfig": {"maxOutputTokens": 4096}}

    def user(self, text: str) -> Json:
        return {"role": "user", "parts": [{"text": text}]}

    def results(self, outputs: list[tuple[Call, str]]) -> list[Json]:
        responses = [{"id": call.id, "name": call.name, "response": {"output": text}} for call, text in outputs]
        return [{"role": "user", "parts": [{"functionResponse": response} for response in responses]}]

    def assemble(self, events: list[Any]) -> Json:
        candidates = [candidate for chunk in events for candidate in chunk.get("candidates", [])]
        finishes = [candidate["finishReason"] for candidate in candidates if "finishReason" in candidate]
        expect(len(finishes) == 1 and "finishReason" in candidates[-1], "the stream does not end with one finishReason")
        parts: list[Json] = []
        for part in (part for candidate in candidates for part in candidate.get("content", {}).get("parts", [])):
            if parts and "text" in part and "thoughtSignature" not in part and parts[-1].keys() == part.keys():
                parts[-1]["text"] += part["text"]
            elif part != {"text": ""}:
                parts.append(dict(part))
        usage: Json = next((chunk["usageMetadata"] for chunk in reversed(events) if "usageMetadata" in chunk), {})
        return {"candidates": [_candidate(parts, finishReason=finishes[0])], "usageMetadata": usage}

    def echo(self, body: Json) -> list[Json]:
        parts = body["candidates"][0]["content"]["parts"]
        kept = [part for part in parts if not part.get("thought") and part != {"text": ""}]
        return [{"role": "model", "parts": kept}] if kept else []

    def message(self, native: Json) -> Message:
        parts = native["parts"]
        message = Message(ROLES[native.get("role", "user")], text_of([p for p in parts if not p.get("thought")]))
        message.thinking = text_of([part for part in parts if part.get("thought")])
        for part in parts:
            if call := part.get("functionCall"):
                message.calls.append(Call(call["name"], call.get("args", {}), call.get("id", "")))
            elif result := part.get("functionResponse"):
                message.results.append(Result(result.get("id", ""), "\n".join(_strings(result["response"]))))
        return message

    def prompt_tokens(self, body: Json) -> int:
        return int(body["usageMetadata"].get("promptTokenCount", 0))


def _candidate(parts: list[Json], **ending: str) -> Json:
    return {"content": {"role": "model", "parts": parts}, **ending, "index": 0}


def _tool(declaration: Json) -> Tool:
    schema = declaration.get("parametersJsonSchema") or declaration.get("parameters_json_schema")
    open_api = declaration.get("parameters")
    require(not (schema and open_api), "parameters and parametersJsonSchema are mutually exclusive")
    require(not {"$schema", "additionalProperties"} & set(open_api or {}), "Unknown name in parameters")
    return Tool(declaration["name"], schema or open_api or {}, declaration.get("description", ""))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _strings(child)
