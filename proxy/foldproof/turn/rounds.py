"""One client request, played as one or more rounds with the provider. Our tools run in between."""

from collections.abc import Callable, Sequence
from functools import partial

from foldproof import tools
from foldproof.errors import Refusal
from foldproof.exchange import Exchange
from foldproof.jsonio import Json
from foldproof.ledger import replies
from foldproof.ledger.entry import Entry
from foldproof.ledger.replies import Bill, Record
from foldproof.prompts import note
from foldproof.turn import outbound
from foldproof.turn.asking import Asker, Failed
from foldproof.turn.session import Session
from foldproof.wires.base import Answer, Holds, Part, Round
from foldproof_kernel.rounds import Rounds, after_round, may_continue
from foldproof_kernel.state import ASSISTANT, RESULT


class Conversing:
    def __init__(
        self, session: Session, exchange: Exchange, wanted: outbound.Wanted, new_key: Callable[[int], bool]
    ) -> None:
        """`new_key` says whether a conversation's last call was made with other credentials."""
        self.session, self.asker, self.new_key = session, Asker(session, exchange, wanted), new_key
        self._tools = {name: tool for tool, name in session.outfit.names.items()}
        self._shown: list[Part] = []  # what the client has been given, over all rounds
        self._for_plugin: list[tuple[str, Answer]] = []  # results that the client will fetch over MCP
        markers = [*(marker for _, marker in wanted), *filter(None, [session.head.envelope.auto_marker])]
        self._ttl = outbound.ttl(markers[-1]) if markers else 0

    def run(self) -> None:
        served = [tool for name, tool in self._tools.items() if name not in self.session.outfit.hidden]
        try:
            with self.session.services.handoff.expecting(served) as coming:
                self.asker.on_write = coming.saw
                closing = self._play()
            self.asker.finish(closing)
        except (Failed, Refusal) as failure:
            self.asker.fail(failure)
        finally:
            self.session.services.ledger.store.flush()

    def _play(self) -> str:
        """Returns once the reply is safe to end, with our closing words if the model had to be stopped."""
        session, rounds = self.session, Rounds(0, 0)
        made: list[list[tuple[str, str]]] = []
        while True:
            played = self.asker.ask(hidden=rounds.done > 0)
            bill, sent = self._bill(played), session.state
            parts = self._show(played)
            messages, answers = self._run_tools(played)
            # Only now, so that a range is judged by the limits under which it was recommended. A tool that the
            # provider runs itself adds to the usage what is not in the view.
            if not any(part.holds is Holds.OTHER for part in parts):
                session.measure(played.usage.input, sent)
            if not answers or len(answers) < len(played.calls):
                if rounds.done or answers or self._for_plugin:
                    self._save(bill, Record(messages, answers))
                else:  # the client will echo all of it, so it need not wait for the store
                    session.services.ledger.store.defer(partial(self._save, bill, None))
                return ""
            session.add(Entry(ASSISTANT, messages, client=False), bill.born)
            session.add(Entry(RESULT, session.wire.answers(answers), client=False))
            session.draft.facts = session.draft.facts._replace(spoken=True)
            session.continuation = False  # the paused turn has moved on
            session.settle()
            session.commit()
            calls = [(call.name, call.arguments) for call in played.calls]
            rounds = after_round(rounds, all(answer.failed for answer in answers), calls in made)
            made.append(calls)
            if not may_continue(rounds):
                closing = note("gave_up")
                self._shown.append(Part(Holds.TEXT, closing))
                self._save(bill, Record(session.wire.assistant(closing), ()))
                return closing
            # If the next round fails, the client may keep what it has had so far, and the ledger has all that already.
            self._save(bill, Record((), ()), hidden=True)

    def _show(self, played: Round) -> list[Part]:
        parts = [part for message in played.messages for part in self.session.wire.parts(message)]
        self._shown += [
            part for part in parts if part.holds is not Holds.CALL or part.name not in self.session.outfit.hidden
        ]
        return parts

    def _run_tools(self, played: Round) -> tuple[Sequence[Json], list[Answer]]:
        """Gives the round as the model will see it again, and the results that the client will not bring."""
        session, messages, answers = self.session, played.messages, []
        for call in played.calls:
            if call.name not in self._tools:
                continue
            result = tools.run(session, self._tools[call.name], call.arguments)
            if result.arguments is not None:
                messages = tuple(session.wire.with_arguments(messages, call, result.arguments))
            answer = Answer(call, result.text, result.failed)
            if call.name in session.outfit.hidden:
                answers.append(answer)
            else:
                self._for_plugin.append((self._tools[call.name], answer))
        return messages, answers

    def _bill(self, played: Round) -> Bill:
        branch, model = self.session.branch, self.session.head.envelope.model
        new_key = self.new_key(branch.conversation)
        return Bill(branch.step, branch.state.edits, self.asker.sent_at, model, new_key, self._ttl, played.usage)

    def _save(self, bill: Bill, record: Record | None, hidden: bool = False) -> None:
        session = self.session
        step, scale = session.branch.step, session.draft.facts.scale
        echo = replies.echo_of(self._shown)
        replies.save(session.services.ledger.store, step, bill, scale, echo, record, hidden)
        if not hidden:
            session.services.handoff.leave((step, echo), self._for_plugin)
