"""Plays provider bodies through a codec, with no sockets."""

import json
import random

from foldproof.sim import DIALECTS, Agent
from foldproof.sim.prices import Usage
from foldproof.turn.prose import TagFilter
from foldproof.wires import WIRES

HIDDEN = frozenset({"compress", "search_context"})
FIELDS = {"stream_options": {"include_usage": True}, "store": False}


def open_reply(wire, stream=True, fields=FIELDS):
    return WIRES[wire].reply(stream, HIDDEN, TagFilter, fields)


def provided(wire, reply, stream=True, prompt=100, output=7, seed=0):
    """The scripted provider's body for a reply, as a list of events."""
    agent = Agent(wire, "http://provider.invalid", stream=stream, model="deepseek-reasoner" if wire == "chat" else "")
    agent.add_user("Go.")
    request = agent.wire.read(json.loads(agent.body()), agent.path, {})
    body = agent.wire.render(request, reply, Usage(fresh=prompt - 10, read=10, output=output), random.Random(seed))
    return agent.wire.stream(request, reply, body) if stream else [json.dumps(body).encode()]


def play(reply, *rounds, closing=""):
    """Everything that the client gets, and the rounds. Each round is a list of pieces of its body."""
    got, played = b"", []
    for pieces in rounds:
        got += b"".join(map(reply.feed, pieces))
        played.append(reply.end_round())
    return got + reply.finish(closing), played


def payloads(stream):
    lines = [line[5:].strip() for line in stream.split(b"\n") if line.startswith(b"data:")]
    return ["[DONE]" if line == b"[DONE]" else json.loads(line) for line in lines]


def events(*items):
    """Payloads as a provider sends them, spaced as no serialiser of ours would."""
    return [
        (f"event: {item['type']}\n" if "type" in item else "").encode() + b"data: %s\n\n" % json.dumps(item).encode()
        for item in items
    ]


def assembled(wire, got, stream=True):
    """The body that a strict client makes of what it got."""
    return DIALECTS[wire][0].assemble(payloads(got)) if stream else json.loads(got)


def said(wire, messages):
    """The text and the calls of native messages, as the simulation reads them."""
    read = [DIALECTS[wire][0].message(message) for message in messages]
    return "".join(m.text for m in read), [(call.name, call.values) for m in read for call in m.calls]


def heard(wire, got, stream=True):
    return said(wire, DIALECTS[wire][0].echo(assembled(wire, got, stream)))
