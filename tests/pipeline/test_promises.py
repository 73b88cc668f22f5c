"""Drives the real proxy with any mix of what clients and models do, and checks the theorems' promises on the wire."""

import json
import re
import tempfile
from itertools import pairwise
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from foldproof.sim import DIALECTS, Call, Reply
from foldproof.view.refs import ref
from foldproof.wires import WIRES
from foldproof_kernel.state import CLIPPED
from foldproof_proof.theorems.invariant import well_formed
from support.rig import Rig

WINDOW = 24_000
FIRST_REQUEST = "Never push to main."


class Conversation(RuleBasedStateMachine):
    @initialize(dialect=st.sampled_from(sorted(DIALECTS)), stream=st.booleans(), folds=st.booleans())
    def start(self, dialect, stream, folds):
        self.folder = tempfile.TemporaryDirectory()
        self.rig = Rig(Path(self.folder.name), window=WINDOW, folds=folds)
        self.agent = self.rig.agent(dialect, stream=stream, execute=self.output)
        self.size, self.outputs, self.checkpoints = 10, 0, []
        self.latest, self.branch, self.edited = FIRST_REQUEST, None, False
        self.play(Reply("Understood."), FIRST_REQUEST)

    def teardown(self):
        if hasattr(self, "rig"):
            self.rig.close()
            self.folder.cleanup()

    def output(self, call):
        self.outputs += 1
        return f"output {self.outputs} begins " + "word " * self.size + f"output {self.outputs} ends"

    def play(self, reply, text="", hidden=()):
        provider, before, queue = self.rig.provider, len(self.rig.provider.served), [*hidden, reply]
        provider.model.otherwise = lambda request: queue.pop(0) if len(queue) > 1 else queue[0]
        self.latest = text or self.latest
        heard = self.agent.step(text)
        assert all(call.name == "grep" for call in heard.calls), "a hidden call reached the client"
        [(step,)] = self.rig.ledger.store.query("SELECT asked FROM replies ORDER BY id DESC LIMIT 1")
        old, self.branch = self.branch, self.rig.ledger.branch(step)
        if old and not self.edited:
            self.check_transition(old, provider.served[before:])
        self.edited = False
        for record in provider.served[before:]:
            assert FIRST_REQUEST in record.request.text
            assert self.latest in record.request.text
        self.checkpoints.append((len(self.agent.history), self.latest, bool(heard.calls)))

    def check_transition(self, old, records):
        new = self.branch
        if new.state.edits == old.state.edits:
            assert b"".join(new.pieces).startswith(b"".join(old.pieces))
            assert all(record.extends for record in records)
        elif len(new.blocks) > len(old.blocks) and not any(slot.form == CLIPPED for slot in new.state.view):
            seam = min(block.lo for block in new.blocks[len(old.blocks) :])
            kept = sum(slot.hi <= seam for slot in old.state.view)
            assert new.pieces[:kept] == old.pieces[:kept]
        assert new.blocks[: len(old.blocks)] == old.blocks
        assert new.rows[: len(old.rows)] == old.rows

    def grep(self, count=1):
        return tuple(Call("grep", {"path": f"file{n}"}) for n in range(count))

    def own_call(self, data):
        ids = [ref(slot.id) for slot in self.branch.state.view] + ["m00002", "b1"]
        first, last = (data.draw(st.sampled_from(ids)) for _ in range(2))
        summary = f"What happened between {first} and {last}: files were read and nothing was changed."
        return data.draw(
            st.sampled_from(
                [
                    Call("compress", {"content": [{"startId": first, "endId": last, "summary": summary}]}),
                    Call("context_delete", {"startSeq": first, "endSeq": last, "reason": "noise", "confirm": True}),
                    Call("decompress", {"blockId": first}),
                    Call("search_context", {"query": "output begins"}),
                    Call("acp_status"),
                ]
            )
        )

    @rule(size=st.sampled_from([5, 400, 1500, 4000, 30_000]), parallel=st.integers(1, 3), steps=st.integers(1, 4))
    def use_tools(self, size, parallel, steps):
        self.size = size
        for _ in range(steps):
            newest = f"output {self.outputs} ends" if self.checkpoints[-1][2] and not self.edited else ""
            self.play(Reply("Looking.", self.grep(parallel), thinking="Hm."), self.prompt())
            assert newest in self.rig.provider.last.request.text

    def prompt(self):
        """The user must speak once the model has stopped calling tools."""
        return "" if self.checkpoints[-1][2] else f"Go on with part {len(self.agent.history)}."

    @rule()
    def finish_a_task(self):
        self.play(Reply("That is done.", thinking="Hm."), self.prompt())

    @rule(data=st.data(), mixed=st.booleans())
    def call_our_tool(self, data, mixed):
        own = self.own_call(data)
        if mixed:
            self.play(Reply("Both.", (own, *self.grep()), thinking="Hm."), self.prompt())
        else:
            self.play(Reply("After.", self.grep(), "Hm."), self.prompt(), [Reply("Before.", (own,), "Hm.")])

    @rule()
    def restart(self):
        self.rig.restart()

    @rule()
    def change_the_system_prompt(self):
        self.agent.system += " One more rule."
        self.edited = True

    @precondition(lambda self: "begins word" in json.dumps(self.agent.history))
    @rule()
    def mask_old_output(self):
        self.agent.edit("begins word", "was masked")
        self.edited = True

    @rule(data=st.data())
    def rewind(self, data):
        del self.checkpoints[data.draw(st.integers(1, len(self.checkpoints))) :]
        length, self.latest, _ = self.checkpoints[-1]
        self.agent.rewind(length)
        self.edited = True
        self.finish_a_task()

    @invariant()
    def the_provider_refuses_nothing(self):
        assert self.rig.provider.refusals == []

    @invariant()
    def the_stored_state_is_well_formed_and_tiles_the_ledger(self):
        view = self.branch.state.view
        assert well_formed(self.branch.state)
        assert (view[0].lo, view[-1].hi) == (0, len(self.branch.rows))
        assert all(before.hi == after.lo for before, after in pairwise(view))

    @invariant()
    def every_output_is_retrievable(self):
        wire, ledger, branch = WIRES[self.branch.wire], self.rig.ledger, self.branch
        stored = "".join(ledger.entry(branch, number).text(wire) for number in range(len(branch.rows)))
        for found in re.findall(r"output \d+ ends", json.dumps(self.agent.history[: self.agent._before_reply])):
            assert found in stored


TestConversation = Conversation.TestCase
TestConversation.settings = settings(max_examples=25, stateful_step_count=20)
