"""The part of a request outside its history, with our guidance and tools added. It rarely changes, so it is cached."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import lru_cache

from foldproof.jsonio import dump, dumps
from foldproof.ledger.store import Store, seal
from foldproof.plugin.names import PLUGIN_MARK, served
from foldproof.request import identity
from foldproof.request.body import Body
from foldproof.view import tokens
from foldproof.wires.base import Kit, Role, Tool

CLASH_PREFIX = "foldproof_"
MOST_HEADS = 32


class Kits:
    """A conversation keeps the guidance and tools that it began with, so an upgrade does not move its prefix."""

    def __init__(self, store: Store, current: Kit) -> None:
        self._store = store
        data = seal(dump(asdict(current)))
        if not store.query("SELECT 1 FROM kits WHERE data = ?", data):
            store.insert("INSERT INTO kits (data) VALUES (?)", data)
        [(self.current,)] = store.query("SELECT id FROM kits WHERE data = ?", data)
        self.get = lru_cache(self._get)

    def _get(self, id: int) -> Kit:
        found = self._store.query("SELECT data FROM kits WHERE id = ?", id)
        if not found:
            raise self._store.damaged(f"kit {id} is missing")
        stored = json.loads(self._store.unseal(found[0][0]))
        return Kit(stored["guidance"], tuple(Tool(**tool) for tool in stored["tools"]))


@dataclass(frozen=True, slots=True)
class Outfit:
    """A head with one kit added."""

    kit: Kit
    names: Mapping[str, str]  # from each of our tools to its name in this request
    hidden: frozenset[str]  # those that we declared; the rest are the client's, through MCP
    before: bytes  # the body up to its first message
    after: bytes
    tokens: int


class Head:
    def __init__(self, body: Body, target: str) -> None:
        self.wire, self.fields, self._raw = body.wire, body.fields, body.raw
        self._opening = body.message(0)
        self.envelope = self.wire.envelope(target, self.fields, self._opening)
        self.in_history = self.wire.role(self._opening) is Role.SYSTEM
        head = dumps(self.envelope.head)
        # A deferred tool is no part of the head, but one of ours changes what we add to it.
        ours = sorted(tool.name for tool in self.envelope.tools if PLUGIN_MARK in tool.description)
        self.print = identity.fingerprint([self.envelope.head, self.in_history and body.opening_print, ours])
        self.tokens = tokens.estimate(head)
        self._outfits: dict[int, Outfit] = {}

    def outfit(self, kits: Kits, id: int) -> Outfit:
        if id not in self._outfits:
            self._outfits[id] = self._dress(kits.get(id))
        return self._outfits[id]

    def _dress(self, kit: Kit) -> Outfit:
        declared = self.envelope.tools
        taken = {tool.name for tool in declared}
        names, added = served(declared, kit.tools), []
        for tool in kit.tools:
            if tool.name not in names:
                names[tool.name] = CLASH_PREFIX + tool.name if tool.name in taken else tool.name
                added.append(replace(tool, name=names[tool.name]))
        fitted = Kit(kit.guidance.format_map(names), tuple(added))
        # Only a token count comes here without tools, and a request without tools gets none.
        equipped = self.wire.equip(self.fields, self._opening, fitted) if declared else {}
        raw = self._raw | {name: dump(value) for name, value in equipped.items()}
        fields = [dump(name) + b":" + value for name, value in raw.items()]
        at = list(raw).index(self.wire.history_key)
        return Outfit(
            kit=fitted,
            names=names,
            hidden=frozenset(tool.name for tool in added),
            before=b"{" + b",".join(fields[: at + 1]) + b"[",
            after=b",".join([b"]", *fields[at + 1 :]]) + b"}",
            tokens=self.tokens + tokens.estimate(dumps(asdict(fitted))),
        )


class Heads:
    def __init__(self) -> None:
        self._recent: dict[object, Head] = {}

    def of(self, body: Body, target: str) -> Head:
        key = (body.wire.name, identity.digest(target.encode()), body.opening_print, *body.raw.items())
        head = self._recent.get(key)
        if head is None:
            head = Head(body, target)
            self._recent = dict([*self._recent.items()][1 - MOST_HEADS :]) | {key: head}
        return head
