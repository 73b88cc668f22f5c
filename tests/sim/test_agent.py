import threading

import pytest

from foldproof.sim import (
    DIALECTS,
    TOOLS,
    WIRES,
    Agent,
    BrokenReply,
    Cut,
    Gate,
    HttpError,
    HttpFailure,
    Provider,
    Reply,
    Reset,
    StockModel,
    StreamError,
    Tool,
    Workload,
    listed_ranges,
    made_up_files,
)

both_forms = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


@both_forms
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_workload_is_valid_append_only_and_cached(dialect, stream):
    work = Workload(seed=1)
    with Provider(StockModel(work)) as provider:
        agent = Agent(dialect, provider.url, stream=stream)
        work.run(agent, 30)
    assert (provider.refusals, provider.breaks) == ([], [])
    said = [(reply.text, [call.values for call in reply.calls]) for reply in agent.replies]
    assert said == [(r.reply.text, [call.values for call in r.reply.calls]) for r in provider.served]
    assert provider.last.usage.read == provider.served[-2].usage.prompt
    assert agent.last.prompt_tokens == provider.last.usage.prompt
    assert len({record.connection for record in provider.requests}) == 1


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_filled_history_is_valid(dialect, provider):
    agent = Agent(dialect, provider.url)
    Workload(files=made_up_files(), lines=10).fill(agent, 100)
    assert len(agent.history) >= 100
    assert agent.step().text == "Done."


@pytest.mark.parametrize("wire", WIRES)
def test_retry_fork_edit_and_rewind(wire, provider):
    agent = Agent(wire, provider.url)
    agent.ask("first question")
    agent.ask("second question")
    agent.retry()
    assert provider.requests[-1].raw == provider.requests[-2].raw
    fork = agent.fork()
    fork.edit("first question", "edited question")
    fork.ask("third question")
    assert "edited question" in provider.last.request.text and not provider.last.extends
    agent.rewind(2)
    agent.ask("other question")
    assert [message.text for message in provider.last.request.messages] == ["first question", "Done.", "other question"]


def test_a_message_changed_in_place_is_sent_changed(provider):
    agent = Agent("chat", provider.url)
    agent.ask("one")
    agent.ask("two")
    agent.history[0]["content"] = "changed"
    agent.ask("three")
    assert provider.last.request.messages[0].text == "changed"


@both_forms
@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("fault", [Cut(), Cut(after=0), Reset(), Reset(after=0), StreamError(), HttpError(429)])
def test_a_fault_fails_one_step_and_adds_no_reply(wire, stream, fault, provider):
    provider.script(fault)
    agent = Agent(wire, provider.url, stream=stream)
    with pytest.raises((BrokenReply, HttpFailure), match="Reset" if isinstance(fault, Reset) else None):
        agent.step("hello")
    assert len(agent.history) == 1
    assert agent.retry().text == "Done."


def test_an_http_error_carries_its_headers(provider):
    provider.script(HttpError(529, "busy", {"retry-after": "7"}))
    agent = Agent("anthropic", provider.url)
    with pytest.raises(HttpFailure, match=r"529.*overloaded_error"):
        agent.step("hello")
    assert (agent.last.headers["retry-after"], provider.refusals) == ("7", [])


@pytest.mark.parametrize("wire", WIRES)
def test_a_gate_holds_back_the_end_of_the_text(wire, provider):
    gate = Gate(Reply("onetwosix"))
    provider.script(gate)
    agent, seen = Agent(wire, provider.url), threading.Event()
    agent.on_event = lambda event: "'one'" in str(event) and seen.set()
    thread = threading.Thread(target=agent.step, args=("hello",))
    thread.start()
    assert seen.wait(30) and gate.reached.wait(30) and b"six" not in agent.last.raw
    gate.release()
    thread.join()
    assert agent.replies[-1].text == "onetwosix"


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("folds", [True, False])
def test_the_stock_model_answers_a_nudge_once(dialect, folds):
    tools = [*TOOLS, *(Tool(name, {"type": "object"}) for name in ("decompress", "mcp__px__compress"))]
    with Provider(StockModel(folds=folds)) as provider:
        agent = Agent(dialect, provider.url, tools=tools)
        agent.ask("Fold these:\nm00012–m00045 (45K tokens)\nb3–b7 2,000 tokens\nnot m00050–m00060")
    calls = [call for reply in agent.replies for call in reply.calls]
    assert [call.name for call in calls] == ["mcp__px__compress"] * folds
    for call in calls:
        sizes = {entry["startId"]: round(len(entry["summary"]) / 4, -2) for entry in call.values["content"]}
        assert sizes == {"m00012": 1000, "b3": 500}


def test_a_range_without_a_size_is_still_listed():
    assert listed_ranges("m00001–m00002\nb1–b2: 1.5K") == [("m00001", "m00002", 0), ("b1", "b2", 1500)]
