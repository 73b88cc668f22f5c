"""The prefix stays put, markers stay legal, and every uncached token has a cause."""

import json
import re
import time

import pytest

from foldproof import stats, tools
from foldproof.sim import WIRES, call, listed_ranges


def markers(record):
    return [json.loads(found).get("ttl", "5m") for found in re.findall(rb'"cache_control":(\{.*?\})', record.raw)]


def summary(rig):
    return stats.summarise(stats.calls(rig.ledger.store))


def uncached_by(rig, change, agent):
    rig.work.run(agent, steps=8)
    before = summary(rig).uncached
    change()
    rig.work.run(agent)
    return {cause for cause, count in summary(rig).uncached.items() if count > before[cause]}


@pytest.mark.parametrize("wire", WIRES)
def test_declined_nudges_and_hidden_rounds_stay_where_they_were_across_restarts(make_rig, wire):
    rig = make_rig(folds=False)
    agent = rig.agent(wire)
    rig.provider.script(call("acp_status"))
    rig.work.run(agent)
    while not listed_ranges(rig.provider.last.request.newest) or len(agent.history) < 6:
        rig.work.run(agent)
    for _ in range(3):
        rig.restart()
        rig.work.run(agent, steps=2)
    assert "context manager" in rig.provider.last.request.text
    assert rig.provider.breaks == []


def test_an_upgrade_does_not_change_the_guidance_of_a_running_conversation(rig, monkeypatch):
    agent = rig.agent()
    rig.work.run(agent, steps=3)
    monkeypatch.setattr(tools, "KIT", type(tools.KIT)("Newer guidance.", tools.KIT.tools))
    rig.restart()
    rig.work.run(agent)
    assert rig.provider.breaks == []
    rig.provider.script("Hello.")
    rig.agent().step("Another conversation.")
    assert "Newer guidance." in rig.provider.last.request.system


def test_a_small_range_before_a_large_protected_tail_is_not_recommended(make_rig):
    rig = make_rig(window=200_000, tail_tokens=20_000, protected_tools=("grep",))
    agent = rig.agent(execute=lambda made: "word " * (2_000 if made.name == "read_file" else 8_000))
    rig.provider.script(call("read_file", path="a"), *[call("grep", path="a")] * 14, call("acp_status"), "Done.")
    agent.ask("Start.")
    assert rig.provider.last.usage.prompt > 140_000
    assert not any(listed_ranges(record.request.newest) for record in rig.provider.served)


def test_the_head_before_a_fold_is_read_from_the_cache(rig):
    agent = rig.agent()
    rig.run_to_fold(agent)
    head = rig.provider.last.request
    rig.run_to_fold(agent, blocks=len(rig.newest().blocks) + 1)
    after = rig.provider.last
    assert not after.extends
    assert after.usage.read > rig.provider.served[0].usage.prompt + len(head.messages[1].text) // 4
    assert "Scripted summary" in head.messages[1].text


def test_lifetimes_come_from_the_current_request(rig):
    agent = rig.agent(ttl="1h")
    rig.run_to_fold(agent)
    assert set(markers(rig.provider.last)) == {"1h"}
    agent.ttl = "5m"
    rig.work.run(agent)
    assert set(markers(rig.provider.last)) == {"5m"}
    agent.ttl = ""
    rig.work.run(agent)
    assert markers(rig.provider.last) == []
    assert rig.provider.refusals == []


@pytest.mark.parametrize("more", [1, 2])
def test_a_marker_on_a_folded_message_moves_to_its_block_and_there_is_never_a_fifth(rig, more):
    agent = rig.agent(ttl="1h")
    rig.work.run(agent, steps=4)
    for at in (2, 0)[:more]:
        agent.history[at] = agent.wire.marked(agent.history[at], "1h")
    rig.run_to_fold(agent)
    sent = len(re.findall(b"cache_control", agent.body()))
    assert sent <= len(markers(rig.provider.last)) <= 4
    block = next(m for m in rig.provider.last.body["messages"] if "Scripted summary" in json.dumps(m))
    assert block["content"][-1]["cache_control"]["ttl"] == "1h"
    assert rig.provider.refusals == []


@pytest.mark.parametrize("wire", WIRES)
def test_the_causes_sum_to_what_the_provider_reported(rig, wire):
    rig.run_to_fold(rig.agent(wire), blocks=3)
    figures, usage = summary(rig), rig.provider.usage
    assert (figures.input, figures.cache_read) == (usage.prompt, usage.read)
    assert sum(figures.uncached.values()) == usage.missed
    assert figures.uncached["new"] > figures.uncached["fold"] > figures.uncached["unexplained"]
    hidden = [record for record in rig.provider.served if any(c.name == "compress" for c in record.reply.calls)]
    assert figures.folds == len(hidden)
    assert figures.folding_cost == sum(record.usage.prompt + record.usage.output for record in hidden)


def test_tokens_saved_are_net_and_close_to_a_run_without_the_proxy(make_rig):
    folded, plain = make_rig(), make_rig(provider_window=10**7)
    folded.work.run(folded.agent(), steps=120)
    direct = plain.agent()
    direct.url = plain.provider.url
    plain.work.run(direct, steps=120)
    really = plain.provider.usage.prompt - folded.provider.usage.prompt
    assert summary(folded).tokens_saved == pytest.approx(really, rel=0.1)


def test_a_clients_edit_is_its_own_cause(rig):
    agent = rig.agent()
    assert uncached_by(rig, lambda: agent.edit("find out why", "learn why"), agent) == {"new", "client"}


@pytest.mark.parametrize("what", ["model", "key", "idle", "unexplained"])
def test_a_lost_cache_is_put_down_to_what_changed(rig, what, monkeypatch):
    agent, now = rig.agent(), time.time

    def change():
        rig.provider._cache = type(rig.provider._cache)(None)
        if what == "model":
            agent.model += "-latest"
        elif what == "key":
            agent.headers |= agent.wire.credentials("another-key")
        elif what == "idle":
            monkeypatch.setattr(time, "time", lambda: now() + 301)

    assert uncached_by(rig, change, agent) == {"new", "switch" if what in ("model", "key") else what}
