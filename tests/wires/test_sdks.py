"""The official SDKs hold conversations through the real proxy."""

import anthropic
import openai
import pytest
from google import genai
from google.genai import errors, types

from foldproof.sim import WIRES, Call, Cut, Reply, StockModel, StreamError, call
from foldproof.wires.gemini_reply import GeminiStream

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
STRICT = {"api_key": "k", "max_retries": 0, "_strict_response_validation": True}
both_forms = pytest.mark.parametrize("stream", [False, True])


def output(path):
    return f"Contents of {path}. " + "The parser flushes its buffer twice. " * 200


class Claude:
    def __init__(self, url):
        self.api = anthropic.Anthropic(base_url=url, **STRICT).messages
        self.history = [{"role": "user", "content": "Read every file."}]
        tools = [{"name": "read", "input_schema": SCHEMA}]
        self.request = {"model": "claude-opus-5-6", "system": "Be brief.", "messages": self.history, "tools": tools}

    def step(self, stream):
        """Send the history, run the calls, and give the text, the names called and the prompt's size."""
        if stream:
            with self.api.stream(max_tokens=999, **self.request) as events:
                reply = events.get_final_message()
        else:
            reply = self.api.create(max_tokens=999, **self.request)
        calls = [block for block in reply.content if block.type == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": c.id, "content": output(c.input["path"])} for c in calls]
        self.history += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
        text, usage = "".join(block.text for block in reply.content if block.type == "text"), reply.usage
        return text, [c.name for c in calls], usage.input_tokens + usage.cache_read_input_tokens

    def count(self):
        return self.api.count_tokens(**self.request).input_tokens


class Chat:
    def __init__(self, url):
        self.api = openai.OpenAI(base_url=url + "/v1", **STRICT).chat.completions
        self.history = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Read every file."}]
        tools = [{"type": "function", "function": {"name": "read", "parameters": SCHEMA}}]
        self.request = {"model": "deepseek-reasoner", "messages": self.history, "tools": tools}

    def step(self, stream):
        if stream:
            with self.api.stream(stream_options={"include_usage": True}, **self.request) as events:
                reply = events.get_final_completion()
        else:
            reply = self.api.create(**self.request)
        message = reply.choices[0].message
        calls = message.tool_calls or []
        assert message.role == "assistant"
        self.history.append(message)
        self.history += [{"role": "tool", "tool_call_id": c.id, "content": output(c.function.arguments)} for c in calls]
        return message.content or "", [c.function.name for c in calls], reply.usage.prompt_tokens


class Responses:
    def __init__(self, url):
        self.api = openai.OpenAI(base_url=url + "/v1", **STRICT).responses
        self.history = [{"role": "user", "content": "Read every file."}]
        tools = [{"type": "function", "name": "read", "parameters": SCHEMA, "strict": False}]
        self.request = {"model": "gpt-5.5", "instructions": "Be brief.", "input": self.history, "tools": tools}

    def step(self, stream):
        if stream:
            with self.api.stream(**self.request) as events:
                reply = events.get_final_response()
        else:
            reply = self.api.create(**self.request)
        calls = [item for item in reply.output if item.type == "function_call"]
        self.history += reply.output
        self.history += [
            {"type": "function_call_output", "call_id": c.call_id, "output": output(c.arguments)} for c in calls
        ]
        return reply.output_text, [c.name for c in calls], reply.usage.input_tokens

    def count(self):
        return self.api.input_tokens.count(**self.request).input_tokens


class Gemini:
    def __init__(self, url):
        self.client = genai.Client(api_key="k", http_options=types.HttpOptions(base_url=url))
        tool = types.Tool(function_declarations=[types.FunctionDeclaration(name="read", parameters_json_schema=SCHEMA)])
        self.config = types.GenerateContentConfig(tools=[tool], system_instruction="Be brief.")
        self.history = [types.Content(role="user", parts=[types.Part(text="Read every file.")])]

    def step(self, stream):
        models, request = self.client.models, {"model": "gemini-3-pro", "contents": self.history, "config": self.config}
        chunks = list(models.generate_content_stream(**request)) if stream else [models.generate_content(**request)]
        parts = [part for chunk in chunks for part in chunk.candidates[0].content.parts if part.text != ""]
        calls = [part.function_call for part in parts if part.function_call]
        results = [types.Part.from_function_response(name=c.name, response={"output": output(c.args)}) for c in calls]
        self.history += [types.Content(role="model", parts=parts), types.Content(role="user", parts=results)]
        text = "".join(part.text for part in parts if part.text and not part.thought)
        return text, [c.name for c in calls], chunks[-1].usage_metadata.prompt_token_count

    def count(self):
        return self.client.models.count_tokens(model="gemini-3-pro", contents=self.history).total_tokens


CLIENTS = dict(zip(WIRES, (Claude, Chat, Responses, Gemini), strict=True))


@pytest.fixture
def reading(rig):
    """The model reads one file after another, and folds when it is nudged."""
    files = iter(range(1000))
    rig.provider.model = StockModel(lambda _: Reply("Next.", (Call("read", {"path": f"{next(files)}.py"}),), "Hm."))
    return rig


def step_to_fold(rig, client, stream, blocks):
    for _ in range(60):
        assert client.step(stream) == ("Next.", ["read"], rig.provider.last.usage.prompt)
        if len(rig.newest().blocks) >= blocks:
            return
    raise AssertionError("no fold came")


@both_forms
@pytest.mark.parametrize("wire", WIRES)
def test_a_conversation_goes_on_across_folds(reading, wire, stream):
    client = CLIENTS[wire](reading.url)
    step_to_fold(reading, client, stream, blocks=2)
    client.step(stream)
    assert (reading.provider.refusals, reading.provider.stray_breaks) == ([], [])
    assert "Scripted summary" in reading.provider.last.request.text
    assert "compress" not in str(client.history) and "Scripted summary" not in str(client.history)


@both_forms
@pytest.mark.parametrize("wire", WIRES)
def test_a_reply_may_call_one_of_our_tools_and_one_of_the_clients(reading, wire, stream):
    client = CLIENTS[wire](reading.url)
    calls = (Call("read", {"path": "a"}), Call("acp_status"), Call("read", {"path": "b"}))
    reading.provider.script(Reply("Both.", calls, "Two at once."))
    assert client.step(stream)[:2] == ("Both.", ["read", "read"])
    client.step(stream)
    client.step(stream)
    messages = reading.provider.last.request.messages
    assert [c.name for m in messages for c in m.calls] == ["read", "acp_status", "read", "read"]
    assert sum(len(m.results) for m in messages) == 4
    assert (reading.provider.refusals, reading.provider.breaks) == ([], [])


@pytest.mark.parametrize("wire", ["anthropic", "responses", "gemini"])
def test_a_token_count_is_of_the_folded_view_and_changes_nothing(reading, wire):
    client = CLIENTS[wire](reading.url)
    step_to_fold(reading, client, False, blocks=1)
    step = reading.newest().step
    folded = client.count()
    assert "Scripted summary" in reading.provider.last.request.text
    assert reading.newest().step == step
    assert folded == reading.provider.last.request.tokens
    assert reading.provider.last.request.text.count("Contents of") < str(client.history).count("Contents of")
    client.step(False)
    assert (reading.provider.refusals, reading.provider.stray_breaks) == ([], [])


@pytest.mark.parametrize("fault", [Cut, StreamError])
@pytest.mark.parametrize("wire", WIRES)
def test_a_broken_stream_raises_in_the_sdk(reading, wire, fault):
    reading.provider.script(call("acp_status"), fault(Reply("Half of this arrives.")))
    with pytest.raises((anthropic.APIError, openai.APIError, errors.APIError)):
        CLIENTS[wire](reading.url).step(True)


def test_geminis_chat_keeps_a_turn_that_had_keep_alives(reading, monkeypatch):
    feed = GeminiStream.feed
    monkeypatch.setattr(GeminiStream, "feed", lambda reply, data: feed(reply, data) + reply.keep_alive())
    gemini = Gemini(reading.url)
    chat = gemini.client.chats.create(model="gemini-3-pro", config=gemini.config)
    reading.provider.script(call("acp_status"), "All is well.")
    assert "".join(chunk.text or "" for chunk in chat.send_message_stream("Status?")) == "All is well."
    assert len(chat.get_history(curated=True)) == len(chat.get_history()) > 1
