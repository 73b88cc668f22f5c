"""Each case spoils a valid conversation in one way."""

import pytest

from foldproof.sim import Agent, Call, HttpFailure, Provider, Reply, Tool

MARK = {"cache_control": {"type": "ephemeral"}}
BOUND = "bound to a different conversation"


@pytest.fixture
def provider():
    with Provider(lambda request: Reply("", (Call("grep", {"path": "a"}),), f"Thought {request.tokens}.")) as provider:
        yield provider


def three_rounds(dialect, provider):
    agent = Agent(dialect, provider.url)
    agent.step("Begin.")
    agent.step()
    agent.step()
    return agent


def blocks(agent, index):
    return agent.history[index]["content"]


def system(agent, index):
    agent.history.insert(index, {"role": "system", "content": "A reminder."})


CASES = [
    ("anthropic", lambda a: a.history.pop(2), "without `tool_result`"),
    ("anthropic", lambda a: a.history.pop(1), "unexpected `tool_use_id`"),
    ("anthropic", lambda a: blocks(a, 2).insert(0, {"type": "text", "text": "x"}), "must come first"),
    ("anthropic", lambda a: blocks(a, 2).append({"type": "text", "text": " "}), "non-empty"),
    ("anthropic", lambda a: a.history.extend(a.history[1:3]), "must be unique"),
    ("anthropic", lambda a: a.history.append({"role": "assistant", "content": "x"}), "must end with a user"),
    ("anthropic", lambda a: system(a, 2), "system message must follow"),
    ("anthropic", lambda a: (system(a, 3), setattr(a, "model", "claude-sonnet-4-5")), "Unexpected role"),
    ("anthropic", lambda a: [blocks(a, i)[-1].update(MARK) for i in (1, 2, 3)], "maximum of 4"),
    ("anthropic", lambda a: blocks(a, 1)[0].update(MARK), "on a thinking block"),
    ("anthropic", lambda a: blocks(a, 2)[0].update(cache_control={"ttl": "1h"}), "must not come after"),
    ("anthropic", lambda a: blocks(a, 1)[0].update(thinking="Other."), "Invalid `signature`"),
    ("anthropic", lambda a: a.tools.append(a.tools[0]), "names must be unique"),
    ("anthropic", lambda a: a.tools.append(Tool("a b", {"type": "object"})), "invalid name"),
    ("anthropic", lambda a: a.tools.append(Tool("t", {"type": "object", "anyOf": []})), "top level"),
    ("anthropic", lambda a: a.extra.update(thinking={"block_binding": {"a": 1}}), "not permitted"),
    ("anthropic", lambda a: (blocks(a, 5).pop(0), a.extra.update(thinking={"type": "enabled"})), "Expected `thinking`"),
    ("anthropic-bound", lambda a: a.edit("Begin.", "Start."), BOUND),
    ("anthropic-bound", lambda a: a.tools.pop(), BOUND),
    ("anthropic-bound", lambda a: setattr(a, "system", "Other."), BOUND),
    ("anthropic-bound", lambda a: blocks(a, 3).pop(0), BOUND),
    ("chat", lambda a: a.history.pop(2), "must be followed by tool messages"),
    ("chat", lambda a: a.history.pop(1), "must be a response"),
    ("chat", lambda a: a.tools.append(Tool("t", {"type": "array"})), "type object"),
    ("chat", lambda a: (system(a, 3), setattr(a, "model", "qwen3")), "at the beginning"),
    ("chat-deepseek", lambda a: a.history[1].pop("reasoning_content"), "must be passed back"),
    ("responses", lambda a: a.history.pop(3), "No tool output"),
    ("responses", lambda a: a.history.pop(2), "without its following item"),
    ("responses", lambda a: a.history.pop(1), "required 'reasoning' item"),
    ("responses", lambda a: a.history.append(a.history[3]), "No tool call"),
    ("responses", lambda a: a.history[1].update(encrypted_content="cut"), "invalid_encrypted_content"),
    ("responses", lambda a: a.history[0].update(id="x" * 65), "too long"),
    ("responses-lite", lambda a: a.tools.append(a.tools[0]), "names must be unique"),
    ("gemini", lambda a: a.history[1]["parts"][0].pop("thoughtSignature"), "missing a thought_signature"),
    ("gemini", lambda a: a.history.pop(2), "number of function response"),
    ("gemini", lambda a: a.history.pop(0), "immediately after"),
    ("gemini", lambda a: a.history.pop(), "ending with a model turn"),
    ("gemini", lambda a: a.history[0]["parts"].append({"text": ""}), "empty text"),
    ("gemini", lambda a: a.history[0].pop("parts"), "malformed"),
]


@pytest.mark.parametrize(("dialect", "spoil", "words"), CASES)
def test_it_is_refused(dialect, spoil, words, provider):
    agent = three_rounds(dialect, provider)
    spoil(agent)
    with pytest.raises(HttpFailure, match=words):
        agent.step()
    assert len(provider.refusals) == 1


@pytest.mark.parametrize(
    ("dialect", "change"),
    [
        ("anthropic", lambda a: a.edit("Begin.", "Start.")),
        ("anthropic-bound", lambda a: blocks(a, 1).pop(0)),
        ("anthropic-bound", lambda a: (blocks(a, 5).pop(0), a.history[4]["content"][0].update(content="Edited."))),
        ("anthropic-bound", lambda a: system(a, 7)),
        ("gemini", lambda a: (a.history[1]["parts"][0].pop("thoughtSignature"), a.add_user("Next."))),
    ],
)
def test_its_legal_neighbour_is_served(dialect, change, provider):
    agent = three_rounds(dialect, provider)
    change(agent)
    agent.step()
    assert agent.step().calls


def test_drop_block_drops_and_reports(provider):
    agent = three_rounds("anthropic-bound", provider)
    blocks(agent, 2)[0]["content"] = "Edited."
    agent.headers["anthropic-beta"] = "thinking-binding-controls-2026-08-01"
    agent.extra["thinking"] = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    agent.step()
    agent.step()
    dropped = [change["path"] for change in agent.last.body["input_transformations"]]
    assert dropped == ["messages.3.content.0", "messages.5.content.0"]
