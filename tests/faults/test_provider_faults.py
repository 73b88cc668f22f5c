"""The provider fails, in the client's own round and in hidden ones."""

import threading

import pytest

from foldproof.sim import (
    WIRES,
    Agent,
    BrokenReply,
    Call,
    Cut,
    Gate,
    HttpError,
    HttpFailure,
    Reply,
    Reset,
    StreamError,
    call,
)
from foldproof.turn import asking
from support.loopback import PATIENCE, eventually
from support.serving import base_url

pytestmark = pytest.mark.parametrize("wire", WIRES)
SECRET = "the output of the first read"
WORDS = "Some words that arrive before the fault, and then many more. " * 5
FOLD = call("compress", content=[{"startId": "m00002", "endId": "m00003", "summary": "Read a.py; nothing of note."}])
AT_ONCE = {"retry-after": "0"}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(asking, "FIRST_PAUSE", 0.001)


def with_history(proxy, provider, wire, **options):
    """An agent whose second and third messages can be folded."""
    outputs = iter([f"{SECRET}\n" * 600, *(f"later output {n}\n" * 700 for n in range(9))])
    agent = Agent(wire, base_url(proxy, provider), execute=lambda call: next(outputs), **options)
    provider.script(*(call("read_file", path=f"{name}.py") for name in "abcde"), "Read them.")
    agent.ask("Read the files.")
    return agent


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("status", [400, 401, 429, 500, 529])
def test_an_error_reaches_the_client_unchanged_and_is_its_to_retry(proxy, provider, wire, status, stream):
    agent = Agent(wire, base_url(proxy, provider), stream=stream)
    provider.script(HttpError(status, headers={"retry-after": "7"}, body=b"<html>\xff busy</html>"))
    with pytest.raises(HttpFailure) as failed:
        agent.ask("hi")
    assert (failed.value.status, failed.value.body) == (status, b"<html>\xff busy</html>")
    assert agent.last.headers["retry-after"] == "7"
    assert agent.retry().text == "Done."
    first, second = (record.raw for record in provider.requests if record.method == "POST")
    assert first == second


@pytest.mark.parametrize("fault", [Cut, Reset, StreamError])
def test_a_stream_that_breaks_ends_as_the_wires_error(proxy, provider, wire, fault):
    agent = Agent(wire, base_url(proxy, provider))
    provider.script(fault(Reply(WORDS)))
    with pytest.raises(BrokenReply, match="error event"):
        agent.ask("hi")
    assert b"Some" in agent.last.raw
    assert len(provider.served) == 1
    assert agent.retry().text == "Done."
    assert provider.served[0].raw == provider.served[1].raw


@pytest.mark.parametrize(("fault", "stream"), [(Reset(after=0), True), (Cut(), False), (Reset(), False)], ids=repr)
def test_a_break_before_the_client_has_anything_is_502(proxy, provider, wire, fault, stream):
    provider.script(fault, fault)
    with pytest.raises(HttpFailure, match=r"502.*connection"):
        Agent(wire, base_url(proxy, provider), stream=stream).ask("hi")


@pytest.mark.parametrize(("after", "error"), [(0, HttpFailure), (None, BrokenReply)])
def test_a_stall_ends_with_its_cause(start_proxy, provider, wire, after, error):
    provider.script(Gate(Reply(WORDS), after))
    with pytest.raises(error, match=r"did not respond for 0\.5 s"):
        Agent(wire, base_url(start_proxy(stall_seconds=0.5), provider)).ask("hi")


def test_half_a_call_is_never_run(proxy, provider, wire):
    agent = with_history(proxy, provider, wire)
    provider.script(
        Cut(Reply(WORDS, FOLD.calls), after=-3 if wire == "chat" else -2)
    )  # chat ends with usage, then [DONE]
    with pytest.raises(BrokenReply, match="error event"):
        agent.ask("Go on.")
    agent.retry()
    assert SECRET in provider.last.request.text
    assert provider.breaks == []


@pytest.mark.parametrize("stream", [True, False])
def test_passing_faults_in_a_hidden_round_are_retried(proxy, provider, wire, stream):
    agent = with_history(proxy, provider, wire, stream=stream)
    provider.script(FOLD, HttpError(429, headers=AT_ONCE), Reset(after=0), HttpError(503), "Carried on.")
    assert agent.ask("Go on.").text == "Carried on."
    assert len({record.raw for record in provider.requests[-4:]}) == 1
    assert SECRET not in provider.last.request.text
    assert provider.refusals == provider.stray_breaks == []


def test_a_stall_in_a_hidden_round_is_retried(start_proxy, provider, wire):
    agent = with_history(start_proxy(stall_seconds=1), provider, wire)
    provider.script(FOLD, Gate(after=0), "Carried on.")
    assert agent.ask("Go on.").text == "Carried on."


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    "faults",
    [[HttpError(500)] * (asking.RETRIES + 1), [HttpError(401)], [HttpError(429, headers={"retry-after": "3600"})]],
    ids=["lasting", "final", "long wait"],
)
def test_the_fold_stays_when_the_round_after_it_fails(proxy, provider, wire, stream, faults):
    agent = with_history(proxy, provider, wire, stream=stream)
    provider.script(FOLD, *faults)
    with pytest.raises((BrokenReply, HttpFailure), match="scripted failure"):
        agent.ask("Go on.")
    failed = provider.last
    assert agent.retry().text == "Done."
    assert provider.last.raw == failed.raw
    assert SECRET not in failed.request.text
    assert "nothing of note" in failed.request.text


def test_words_that_the_client_has_are_not_sent_twice(proxy, provider, wire):
    agent = with_history(proxy, provider, wire)
    provider.script(FOLD, Reset(Reply(WORDS)), "Never asked for.")
    with pytest.raises(BrokenReply, match="error event"):
        agent.ask("Go on.")
    assert agent.last.raw.count(b"Never") == 0
    assert provider.last.reply.text == WORDS


def test_text_reaches_the_client_while_the_provider_is_still_writing(proxy, provider, wire):
    agent, gate = Agent(wire, base_url(proxy, provider)), Gate(Reply(WORDS))
    provider.script(gate)
    agent.on_event = lambda event: "Some" in str(event) and gate.release()
    assert agent.ask("hi").text == WORDS


@pytest.mark.parametrize("waiting_for", ["the summary", "the next round"])
def test_a_long_silence_has_signs_of_life(start_proxy, provider, wire, waiting_for):
    agent = with_history(start_proxy({"keep_alive_seconds": 0.01}), provider, wire)
    gate = Gate(FOLD, after=-1) if waiting_for == "the summary" else Gate(Reply("Carried on."), after=0)
    provider.script(*([gate, "Carried on."] if waiting_for == "the summary" else [FOLD, gate]))
    asker = threading.Thread(target=agent.ask, args=["Go on."])
    asker.start()
    assert gate.reached.wait(PATIENCE)
    for _ in range(10):
        had = len(agent.last.raw)
        eventually(lambda had=had: len(agent.last.raw) > had)
    gate.release()
    asker.join()
    assert agent.replies[-1].text == "Carried on."


def test_a_turn_with_our_call_and_the_clients_survives_a_failure_after_it(proxy, provider, wire):
    agent = with_history(proxy, provider, wire)
    both = Reply(calls=(*FOLD.calls, Call("grep", {"path": "a.py"})))
    provider.script(both, HttpError(500))
    assert [made.name for made in agent.step("Go on.").calls] == ["grep"]
    with pytest.raises(HttpFailure):
        agent.step()
    agent.retry()
    made = [made.name for message in provider.last.request.messages for made in message.calls]
    assert made[-2:] == ["compress", "grep"]
    assert provider.refusals == provider.stray_breaks == []
