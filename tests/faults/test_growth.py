"""A long history costs no more work per request than a short one. Work is counted in calls, not in time."""

import sys
from statistics import median

from foldproof.sim import Agent, Gate, Reply, StockModel, Workload, made_up_files
from support.loopback import PATIENCE, connect, request_bytes
from support.serving import base_url


def count_calls(pipeline):
    handle, counts = pipeline.handle, []

    def counted(*args):
        counts.append(0)

        def on_event(frame, event, argument):
            counts[-1] += event in ("call", "c_call")

        sys.setprofile(on_event)
        try:
            handle(*args)
        finally:
            sys.setprofile(None)

    pipeline.handle = counted
    return counts


def test_30_000_messages_beside_a_conversation_that_is_streaming(start_proxy, provider, tmp_path):
    calls = {}
    for messages in (1_000, 30_000):
        folder = tmp_path / str(messages)
        proxy, work = start_proxy(data_dir=folder, window=30_000), Workload(0, made_up_files(), lines=8)
        agent, other = (Agent("anthropic", base_url(proxy, provider)) for _ in range(2))
        agent.timeout = 600
        provider.model = StockModel(work)
        provider.script(gate := Gate(Reply("Streaming all the while. " * 9)))
        other.add_user("hi")
        with connect(proxy.port) as streaming:
            streaming.send(request_bytes("POST", other.path, other.body(), other.headers))
            assert gate.reached.wait(PATIENCE)
            work.fill(agent, messages)
            work.run(agent, 2)
            gate.release()
            assert b"message_stop" in streaming.response().body
        counts = count_calls(proxy.pipeline)
        work.run(agent, 15)
        calls[messages] = median(counts)
    assert calls[30_000] < 2 * calls[1_000]
    assert provider.refusals == []
    assert max(record.request.tokens for record in provider.served) < 30_000
    assert (folder / "ledger.db").stat().st_size < 2 * len(agent.body())
