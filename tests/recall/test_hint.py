import pytest

from foldproof.errors import Refusal
from foldproof.recall.index import Index
from foldproof.sim import DIALECTS, listed_ranges
from foldproof.view import tokens
from support.talk import Talk, filler

FACT = "The walrus service listens on port 54391."
QUESTION = "Which port does the walrus service use?"


def hints(talk):
    results = (result.text for message in talk.provider.last.request.messages for result in message.results)
    return [text for text in results if "ran this search for you" in text]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_matching_message_is_followed_by_a_tool_result_that_is_frozen(make_rig, dialect):
    talk = Talk(make_rig(window=200_000), dialect)
    message, _ = talk.bury(FACT)
    breaks = talk.provider.breaks
    talk.say(QUESTION)
    [hint], sent = hints(talk), talk.provider.last.raw
    assert FACT in hint and f"⟦{message} " in hint and hint in talk.provider.last.request.newest
    assert not any("54391" in message.text for message in talk.provider.last.request.messages)
    assert "search_context" not in str(talk.agent.history)
    talk.agent.retry()
    assert talk.provider.last.raw == sent
    talk.rig.restart()
    talk.say(QUESTION)
    assert hints(talk) == [hint] and talk.provider.breaks == breaks and talk.provider.refusals == []


def test_a_model_that_forbids_our_call_gets_the_refs_alone(talk):
    talk.agent.extra = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
    message, _ = talk.bury(FACT)
    talk.say(QUESTION)
    assert f"may bear on this message: {message}" in talk.seen and "54391" not in talk.seen


def test_a_hint_is_about_a_thousand_tokens_at_most(talk):
    talk.bury("\n".join(f"walrus service port {n}\n{filler(120)}" for n in range(12)))
    talk.say(QUESTION)
    assert 600 < tokens.estimate(*hints(talk)) <= 1_000


def test_the_answer_comes_with_the_question_that_it_answered(talk):
    first = talk.say("Where should the walrus service be hosted?", "In Reykjavik.")
    last = talk.read(filler(600))
    talk.pad()
    talk.fold(first, last)
    talk.say("Where is the walrus service hosted?")
    assert "In Reykjavik." in hints(talk)[0]


@pytest.mark.parametrize(
    "message",
    ["continue", "继续", "Yes, go ahead.", "Explain tides, comets, glaciers and volcanoes to a walrus.", "old output"],
)
def test_nothing_is_added_for_a_weak_match(talk, message):
    talk.bury(f"{FACT} We continue. 继续. Yes, go ahead.")
    talk.say(message)
    assert hints(talk) == []


def test_nothing_is_added_for_what_a_tool_or_the_client_says(talk):
    talk.bury(FACT)
    talk.read(QUESTION)
    talk.say(f"<system-reminder>{QUESTION}</system-reminder>")
    assert hints(talk) == []


@pytest.mark.parametrize("where", ["summary", "read again"])
def test_nothing_is_added_for_what_is_still_in_view(talk, where):
    talk.bury(FACT, f"Found this: {FACT}" if where == "summary" else "Read a file.")
    talk.read(FACT if where == "read again" else "nothing")
    talk.say(QUESTION)
    assert hints(talk) == []


def test_nothing_is_added_for_what_was_deleted_even_under_a_later_fold(talk):
    result = talk.read(f"{FACT}\n{filler(400)}")
    last = talk.read(filler(600))
    talk.pad()
    talk.use("context_delete", startSeq=result, endSeq=result, reason="wrong")
    talk.fold("b1", last)
    talk.say(QUESTION)
    assert hints(talk) == []


@pytest.mark.parametrize("at_once", [True, False])
def test_nothing_is_added_for_what_the_client_revised(talk, at_once):
    talk.bury(FACT)
    talk.agent.edit(FACT, "[cleared]")
    if not at_once:
        talk.say("Go on.")
    talk.say(QUESTION)
    assert hints(talk) == [] and talk.state.blocks == 1


def test_it_can_be_turned_off(make_rig):
    talk = Talk(make_rig(window=200_000, recall=False))
    talk.bury(FACT)
    talk.say(QUESTION)
    assert hints(talk) == []


def test_what_the_valve_folds_in_the_same_request_is_recalled(make_rig):
    talk = Talk(make_rig())
    talk.agent.add_user(FACT)
    talk.rig.work.fill(talk.agent, 180)
    talk.say(QUESTION)
    assert talk.state.blocks and FACT in hints(talk)[0]


def test_a_nudge_is_still_the_newest_message(talk):
    talk.bury(FACT)
    talk.rig.work.fill(talk.agent, len(talk.agent.history) + 300)
    talk.say(QUESTION)
    assert hints(talk) and listed_ranges(talk.provider.last.request.messages[-1].content)


def test_a_broken_index_costs_the_hint_and_not_the_turn(talk, monkeypatch):
    def broken(*_, **__):
        raise Refusal("the disk failed", 503)

    talk.bury(FACT)
    monkeypatch.setattr(Index, "holding", broken)
    talk.say(QUESTION)
    assert hints(talk) == [] and "the disk failed" in talk.use("search_context", query="walrus")
