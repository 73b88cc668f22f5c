"""The official SDKs accept the scripted provider, and it accepts what they send back."""

import anthropic
import openai
import pytest
from google import genai
from google.genai import errors, types

from foldproof.sim import Call, Provider, Reply

SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
FIRST = Reply("Reading é.", (Call("read", {"path": "a.py"}), Call("read", {"path": "b.py"})), "Both files matter.")
STRICT = {"api_key": "k", "max_retries": 0, "_strict_response_validation": True}
both_forms = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture
def provider():
    with Provider(window=5000) as provider:
        provider.script(FIRST, "All read.")
        yield provider


def gemini_client(provider):
    return genai.Client(api_key="k", http_options=types.HttpOptions(base_url=provider.url))


@both_forms
def test_anthropic(provider, stream):
    client = anthropic.Anthropic(base_url=provider.url, **STRICT)
    messages = [{"role": "user", "content": "Read both."}]
    common = {"model": "claude-opus-5-6", "messages": messages, "tools": [{"name": "read", "input_schema": SCHEMA}]}

    def send():
        if not stream:
            return client.messages.create(max_tokens=99, **common)
        with client.messages.stream(max_tokens=99, **common) as events:
            return events.get_final_message()

    first = send()
    assert [block.type for block in first.content] == ["thinking", "text", "tool_use", "tool_use"]
    assert (first.content[1].text, first.content[3].input) == (FIRST.text, {"path": "b.py"})
    results = [{"type": "tool_result", "tool_use_id": block.id, "content": "ok"} for block in first.content[2:]]
    messages += [{"role": "assistant", "content": first.content}, {"role": "user", "content": results}]
    second = send()
    assert (second.content[0].text, provider.breaks) == ("All read.", [])
    assert client.messages.count_tokens(**common).input_tokens == second.usage.input_tokens


@both_forms
def test_chat(provider, stream):
    client = openai.OpenAI(base_url=provider.url + "/v1", **STRICT)
    messages = [{"role": "user", "content": "Read both."}]
    tools = [{"type": "function", "function": {"name": "read", "parameters": SCHEMA}}]
    common = {"model": "deepseek-reasoner", "messages": messages, "tools": tools}

    def send():
        if not stream:
            return client.chat.completions.create(**common)
        with client.chat.completions.stream(stream_options={"include_usage": True}, **common) as events:
            return events.get_final_completion()

    first = send().choices[0].message
    assert (first.content, first.reasoning_content) == (FIRST.text, FIRST.thinking)
    assert [call.function.arguments for call in first.tool_calls] == [call.text for call in FIRST.calls]
    messages += [first, *({"role": "tool", "tool_call_id": call.id, "content": "ok"} for call in first.tool_calls)]
    second = send()
    assert (second.choices[0].message.content, provider.breaks) == ("All read.", [])
    assert second.usage.prompt_tokens == provider.last.usage.prompt


@both_forms
def test_responses(provider, stream):
    client = openai.OpenAI(base_url=provider.url + "/v1", **STRICT)
    items = [{"role": "user", "content": "Read both."}]
    tools = [{"type": "function", "name": "read", "parameters": SCHEMA, "strict": False}]
    common = {"model": "gpt-5.5", "input": items, "tools": tools}

    def send():
        if not stream:
            return client.responses.create(**common)
        with client.responses.stream(**common) as events:
            return events.get_final_response()

    first = send()
    assert [item.type for item in first.output] == ["reasoning", "message", "function_call", "function_call"]
    assert first.output_text == FIRST.text
    items += first.output
    items += [{"type": "function_call_output", "call_id": item.call_id, "output": "ok"} for item in first.output[2:]]
    second = send()
    assert (second.output_text, provider.breaks) == ("All read.", [])
    assert client.responses.input_tokens.count(**common).input_tokens == second.usage.input_tokens


@both_forms
def test_gemini(provider, stream):
    client = gemini_client(provider)
    tool = types.Tool(function_declarations=[types.FunctionDeclaration(name="read", parameters_json_schema=SCHEMA)])
    contents = [types.Content(role="user", parts=[types.Part(text="Read both.")])]
    common = {"model": "gemini-3-pro", "contents": contents, "config": types.GenerateContentConfig(tools=[tool])}

    def send():
        models = client.models
        chunks = models.generate_content_stream(**common) if stream else [models.generate_content(**common)]
        return [part for chunk in chunks for part in chunk.candidates[0].content.parts if part.text != ""]

    first = send()
    calls = [part.function_call for part in first if part.function_call]
    assert [call.args for call in calls] == [call.values for call in FIRST.calls]
    results = [types.Part.from_function_response(name=call.name, response={"output": "ok"}) for call in calls]
    contents += [types.Content(role="model", parts=first), types.Content(role="user", parts=results)]
    assert ("".join(part.text for part in send()), provider.breaks) == ("All read.", [])
    assert client.models.count_tokens(model="gemini-3-pro", contents="x" * 400).total_tokens in range(100, 115)


def test_each_sdk_sees_an_overflow_in_its_providers_words(provider):
    long = [{"role": "user", "content": "x" * 40_000}]
    claude = anthropic.Anthropic(base_url=provider.url, **STRICT)
    gpt, gemini = openai.OpenAI(base_url=provider.url + "/v1", **STRICT), gemini_client(provider)
    with pytest.raises(anthropic.BadRequestError, match=r"prompt is too long: \d+ tokens > 5000"):
        claude.messages.create(model="claude-opus-5", max_tokens=9, messages=long)
    with pytest.raises(openai.BadRequestError, match="maximum context length is 5000"):
        gpt.chat.completions.create(model="gpt-4.1", messages=long)
    with pytest.raises(openai.BadRequestError, match="exceeds the context window"):
        gpt.responses.create(model="gpt-5.5", input=long)
    with pytest.raises(errors.ClientError, match=r"maximum number of tokens allowed \(5000\)"):
        gemini.models.generate_content(model="gemini-3-pro", contents="x" * 40_000)
