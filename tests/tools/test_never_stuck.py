import pytest

from foldproof.sim import WIRES, Agent, HttpError, StockModel, call, listed_ranges
from support.talk import Talk, filler, ref


def every_result_is_kept(rig, agent):
    branch, wire = rig.newest(), agent.wire
    kept = [m for number in range(len(branch.rows)) for m in rig.ledger.entry(branch, number).messages]
    sent, stored = ({r for m in side for r in wire.message(m).results} for side in (agent.history[:-4], kept))
    return len(sent) > 20 and sent <= stored


def nudges(request):
    return sum(bool(listed_ranges(message.content)) for message in request.messages)


@pytest.mark.parametrize("wire", WIRES)
def test_a_model_that_ignores_nudges(make_rig, wire):
    rig = make_rig(window=20_000, folds=False)
    agent = rig.agent(wire)
    rig.work.run(agent, steps=90)
    assert rig.provider.refusals == [] and 2 <= len(rig.provider.breaks) <= 12
    assert every_result_is_kept(rig, agent)


@pytest.mark.parametrize("wire", WIRES)
def test_a_conversation_joined_far_past_the_window(make_rig, wire):
    talk = Talk(make_rig(), wire)
    talk.agent = talk.rig.agent(wire)
    talk.agent.add_user("Begin.")
    talk.rig.work.fill(talk.agent, 20)
    talk.agent.add_user("The walrus sleeps at noon.")
    talk.rig.work.fill(talk.agent, 700)
    talk.agent.step()
    assert "walrus" not in talk.seen and every_result_is_kept(talk.rig, talk.agent)
    assert "The walrus sleeps at noon." in talk.use("search_context", query="walrus")


def test_a_switch_to_a_smaller_model_folds_before_forwarding(make_rig):
    rig = make_rig(window=0, provider_window=1_000_000, folds=False)
    agent = rig.agent("chat", model="gpt-4.1")
    rig.work.fill(agent, 600)
    agent.step()
    assert rig.provider.last.request.tokens > 128_000 and not rig.newest().blocks
    agent.model, rig.provider.window = "gpt-4o", 128_000
    rig.work.run(agent, steps=3)
    assert rig.provider.refusals == [] and every_result_is_kept(rig, agent)


@pytest.mark.parametrize("wire", WIRES)
def test_a_single_result_larger_than_the_window(make_rig, wire):
    talk = Talk(make_rig(), wire)
    result = talk.read(text := f"first\n{filler(30_000)}\nThe walrus sleeps.\n{filler(30_000)}\nlast")
    assert "first\n" in talk.seen and "\nlast" in talk.seen and "walrus" not in talk.seen
    assert "The walrus sleeps." in talk.use("search_context", query="walrus")
    assert text in talk.restored(ref(result))[ref(result)]


@pytest.mark.parametrize("wire", ["anthropic", "chat", "gemini"])
def test_the_window_is_learned_from_the_providers_error_and_remembered(make_rig, wire):
    talk = Talk(make_rig(window=0, provider_window=30_000), wire)
    assert "(from the table of models)" in talk.use("acp_status")
    talk.rig.work.fill(talk.agent, 200)
    talk.agent.step()
    assert len(talk.provider.refusals) == 1
    talk.provider.requests.clear()
    talk.rig.restart()
    assert "window of 30,000 (from the provider's error)" in talk.use("acp_status")


def test_an_overflow_that_states_no_limit_is_retried_and_teaches_nothing(make_rig):
    talk = Talk(make_rig(window=0, provider_window=40_000), "responses")
    for _ in range(10):
        talk.read(filler(4_000))
    assert len(talk.provider.refusals) == 1 and talk.state.blocks
    talk.provider.requests.clear()
    assert "(from the table of models)" in talk.use("acp_status")


def test_a_request_of_too_many_bytes_is_folded_and_sent_again(talk):
    for _ in range(6):
        talk.read(filler(4_000))
    before = len(talk.provider.last.raw)
    talk.provider.script(HttpError(413, body=b'{"type":"error","error":{"type":"request_too_large"}}'))
    assert talk.agent.step("Go on.").text == "Done." and len(talk.provider.last.raw) < before * 0.7


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize(("tool", "paid"), [("compress", 3), ("acp_status", 4)])
def test_a_model_that_loops_is_stopped_and_the_client_gets_a_reply(make_rig, wire, tool, paid):
    talk = Talk(make_rig(), wire)
    talk.provider.model = lambda request: call(tool)
    before = len(talk.provider.served)
    reply = talk.agent.step("Go on.")
    assert len(talk.provider.served) - before == paid and "getting nowhere" in reply.text and not reply.calls
    talk.say("Go on.")
    assert talk.provider.refusals == talk.provider.breaks == []


def test_ten_hidden_rounds_at_most(talk):
    talk.provider.model = lambda request: call("search_context", query=f"word{len(request.messages)}")
    talk.agent.step("Go on.")
    assert len(talk.provider.served) == 1 + 10


def test_no_nudge_without_a_range_that_works(make_rig):
    rig = make_rig()
    agent = Agent("anthropic", rig.url)
    rig.provider.model = StockModel()
    agent.step(filler(31_000))
    for _ in range(5):
        agent.step("Go on.")
    assert len(rig.provider.served) == 6 and nudges(rig.provider.last.request) == 0


def test_usage_from_before_a_fold_fires_no_second_nudge(rig):
    agent = rig.agent()
    rig.run_to_fold(agent)
    rig.work.run(agent, steps=3)
    folded, *later = rig.provider.served[rig.provider.breaks[0] :]
    assert all(nudges(record.request) == 0 for record in [folded, *later])
    assert agent.last.prompt_tokens == later[-1].usage.prompt


def test_a_turn_gets_one_nudge_however_often_it_is_retried(make_rig):
    rig = make_rig(folds=False)
    agent = rig.agent()
    while not rig.provider.served or not nudges(rig.provider.last.request):
        rig.work.run(agent)
    sent = rig.provider.last.raw
    agent.retry()
    assert rig.provider.last.raw == sent
