"""The official MCP SDK as the client of `foldproof mcp`, with a scripted agent talking through the real proxy."""

import io
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from foldproof.access import token
from foldproof.plugin import server
from foldproof.plugin.handoff import AMBIGUOUS, UNFINISHED, UNKNOWN, gist
from foldproof.sim import TOOLS, WIRES, Call, Gate, Reply, StockModel, Tool, call
from foldproof.tools import KIT
from support.rig import Rig

PREFIX = "mcp__foldproof__"
STATUS = PREFIX + "acp_status"


class Plugged:
    def __init__(self, rig, portal, client):
        self.rig, self._portal, self._client = rig, portal, client
        self.listed = portal.call(client.list_tools).tools
        self.tools = [Tool(PREFIX + tool.name, tool.input_schema, tool.description) for tool in self.listed]

    def collect(self, name, arguments=None, id=None):
        meta = {"claudecode/toolUseId": id} if id else None
        result = self._portal.call(lambda: self._client.call_tool(name.removeprefix(PREFIX), arguments, meta=meta))
        return result.content[0].text.removeprefix("foldproof: "), result.is_error

    def agent(self, dialect="anthropic", ids=False, tools=None, **options):
        def execute(made):
            if made.name.startswith(PREFIX):
                return self.collect(made.name, made.values, ids and made.id)[0]
            return "a line of output\n" * 400

        return self.rig.agent(dialect, tools=[*TOOLS, *(tools or self.tools)], execute=execute, **options)

    def pending(self, words, reply=None):
        """A conversation whose client has been given a call, and has not run it yet."""
        agent = self.rig.agent(tools=[*TOOLS, *self.tools], execute=lambda made: "denied")
        self.rig.provider.script(reply or call(STATUS))
        agent.step(words)
        return agent


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugin")
    command = str(Path(sys.executable).with_name("foldproof"))
    client = Client(StdioServerParameters(command=command, args=["mcp", "--data-dir", str(folder)]))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield folder, portal, client


@pytest.fixture
def plugged(connection):
    folder, portal, client = connection
    with closing(Rig(folder)) as rig:
        yield Plugged(rig, portal, client)


def test_it_lists_the_kit_within_what_clients_keep_of_a_description(plugged):
    assert [(t.name, t.input_schema) for t in plugged.listed] == [(t.name, t.schema) for t in KIT.tools]
    assert max(len(tool.description) for tool in plugged.listed) <= 1024


@pytest.mark.parametrize(("dialect", "ids"), [("anthropic-bound", True), *((wire, False) for wire in WIRES)])
def test_a_fold_goes_through_the_client_and_the_model_sees_its_summary_once(plugged, dialect, ids):
    rig, agent = plugged.rig, plugged.agent(dialect, ids, system=f"You are on {dialect}.")
    rig.provider.model = StockModel(lambda request: call(TOOLS[0].name))
    agent.step("Work.")
    for _ in range(16):
        agent.step()
    seen = rig.provider.last
    summary = "Scripted summary of m"
    assert seen.raw.decode().count(summary) == json.dumps(agent.history).count(summary) > 0
    assert summary in seen.request.text
    assert [tool.name for tool in seen.request.tools] == [tool.name for tool in agent.tools]
    assert "b1" in next(record for record in rig.provider.served if record.after_fold).request.newest
    assert rig.provider.refusals == rig.provider.stray_breaks == []


def test_a_clients_own_compress_is_left_to_it(plugged):
    own = Tool("compress", {"type": "object"}, "Make a zip file.")
    for tools, ours in (([own], "foldproof_compress"), ([own, *plugged.tools], PREFIX + "compress")):
        agent = plugged.agent(tools=tools)
        plugged.rig.provider.script(call("compress", path="a"), "Zipped.")
        agent.ask(f"Zip it, beside {ours}.")
        assert "a line of output" in plugged.rig.provider.last.request.newest
        assert ours in [tool.name for tool in plugged.rig.provider.last.request.tools]
        assert plugged.collect("compress", {"path": "a"}) == (UNKNOWN, True)


def test_tools_that_the_client_leaves_out_or_truncates_are_injected(plugged):
    [decompress] = [tool for tool in plugged.tools if tool.name.endswith("_decompress")]
    cut = Tool(STATUS, {"type": "object"}, "Show")
    plugged.rig.provider.script("Hello.")
    plugged.agent(tools=[decompress, cut]).ask("Hello.")
    names = {tool.name for tool in plugged.rig.provider.last.request.tools}
    assert {"compress", "acp_status"} <= names and "decompress" not in names


def test_the_same_call_in_two_conversations_is_refused_unless_it_has_an_id(plugged):
    first, second = plugged.pending("short"), plugged.pending("long " * 3000)
    assert plugged.collect(STATUS) == (AMBIGUOUS, True)
    assert plugged.collect(STATUS, id="toolu_01Xk9fQ2mZr7TbV4") == (UNKNOWN, True)
    results = [plugged.collect(STATUS, id=agent.replies[-1].calls[0].id) for agent in (second, first)]
    assert results[0] != results[1] and not any(failed for _, failed in results)


def test_a_call_that_the_user_denied_does_not_make_later_ones_ambiguous(plugged):
    denied = plugged.pending("one")
    plugged.rig.provider.script("Very well.")
    denied.step()
    plugged.pending("two " * 3000)
    assert plugged.collect(STATUS)[1] is False
    assert plugged.collect(STATUS) == (UNKNOWN, True)


def test_a_call_made_before_its_reply_ends_waits_and_does_not_take_a_strangers_result(plugged):
    handoff = plugged.rig.proxy.pipeline.services.handoff
    plugged.pending("stranger " * 3000)
    gate, seen = Gate(Reply(calls=(Call(STATUS),)), after=-1), threading.Event()
    agent = plugged.rig.agent(tools=[*TOOLS, *plugged.tools], execute=lambda made: "")
    agent.on_event = lambda event: STATUS in str(event) and seen.set()
    plugged.rig.provider.script(gate)
    with ThreadPoolExecutor() as pool, ExitStack() as stack:
        stack.callback(gate.release)
        pool.submit(agent.step, "mine")
        assert seen.wait(30)
        handoff.wait_seconds = 0.01
        assert plugged.collect(STATUS) == (UNFINISHED, True)
        handoff.wait_seconds = 30
        early = pool.submit(plugged.collect, STATUS)
        assert wait([early], 0.2).not_done
        gate.release()
        assert early.result() == (AMBIGUOUS, True)


def test_results_expire(plugged):
    plugged.pending("one")
    plugged.rig.proxy.pipeline.services.handoff.kept_seconds = 0
    assert plugged.collect(STATUS) == (UNKNOWN, True)


def test_only_the_owner_of_the_data_folder_collects(plugged):
    plugged.pending("one")
    owner = {"Authorization": f"Bearer {token(plugged.rig.folder)}"}
    asked = json.dumps({"tool": "acp_status", "arguments": {}, "id": ""})
    for headers, body, status in [
        ({}, asked, 403),
        ({"Authorization": "Bearer guess"}, asked, 403),
        (owner | {"Origin": "https://example.com"}, asked, 403),
        (owner, "[]", 400),
        (owner, asked, 200),
    ]:
        with closing(HTTPConnection("127.0.0.1", plugged.rig.proxy.port)) as proxy:
            proxy.request("POST", "/__bili/collect", body, headers)
            assert proxy.getresponse().status == status


def test_without_a_proxy_a_call_says_so(plugged):
    plugged.rig.stop_proxy()
    text, failed = plugged.collect(STATUS)
    assert failed and "No foldproof proxy" in text


def test_arguments_match_after_a_clients_rewriting():
    written = json.dumps({"limit": "5", "content": '[{"summary": "a b  "}]'})
    assert gist(written) == gist({"content": [{"summary": "a b"}], "limit": 5.0, "full": False, "topic": None})
    assert gist(written) != gist({"content": [{"summary": "a b"}], "limit": 6})
    assert gist("") == gist("{}") == gist(None)


def test_bad_messages_get_errors_and_the_server_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(server, "LONGEST_LINE", 100)
    lines = ["{", "[]", "x" * 250, '{"method": "note"}', '{"id": 1, "method": "what"}', '{"id": 2, "method": "ping"}']
    output = io.BytesIO()
    server.Server(tmp_path, output).serve(io.BytesIO("\r\n".join(lines).encode()))
    codes = [json.loads(line).get("error", {}).get("code") for line in output.getvalue().splitlines()]
    assert codes == [-32700, -32600, -32600, -32601, None]
