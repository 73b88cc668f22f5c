"""A conversation in which the test plays the model, one move at a time."""

import re

from foldproof.sim import Call, Reply, StockModel

SUMMARY = "Read the parser and found that the buffer is flushed twice."


def filler(tokens, word="line"):
    return "\n".join(f"{word} {number:05d} of the old output" for number in range(tokens * 4 // (len(word) + 25)))


def ref(id):
    return f"m{id:05d}"


def sections(page):
    """The texts of a page that `decompress` gave, each with its ref, and the cursor of the next page if any."""
    seal = re.search(r"ends in (\w+) ", page)[1]
    _, *parts, _, footer = re.split(rf"\n⟦(\w+) [^\n]*? {seal}⟧\n?", page)
    cursor = re.search('cursor "(.*?)"', footer)
    return list(zip(parts[::2], parts[1::2], strict=True)), cursor and cursor[1]


class Talk:
    def __init__(self, rig, wire="anthropic", **options):
        self.rig, self.provider, self.agent = rig, rig.provider, rig.agent(wire, **options)
        self.provider.model = StockModel(folds=False)
        self.agent.step("Help me with this project.")

    @property
    def seen(self):
        """All that the model was last shown."""
        return self.provider.last.request.text

    @property
    def state(self):
        return self.rig.newest().state

    def say(self, text, reply="Done."):
        """Gives the id of the user's message."""
        self.provider.script(reply)
        self.agent.step(text)
        return self.state.request

    def read(self, output):
        """The model calls a tool of the client's. Gives the id of the result; the call's is one less."""
        self.agent.execute = lambda call: output
        self.provider.script(Reply(calls=(Call("read_file", {"path": "a.txt"}),)), "Done.")
        self.agent.ask("Go on.")
        return self.state.newest + 1

    def pad(self):
        """Push all that came before out of the protected tail."""
        self.read(filler(5_200, "tail"))
        self.say("Go on.")

    def use(self, tool, raw=None, /, **arguments):
        """The model calls one of our tools. Gives the answer that it got."""
        self.provider.script(Reply(calls=(Call(tool, arguments if raw is None else raw),)), "Done.")
        self.agent.step("Go on.")
        assert self.provider.refusals == []
        *_, result = (result for message in self.provider.last.request.messages for result in message.results)
        return re.sub(r"\A⟦m\d+⟧\n", "", result.text)

    def fold(self, first, last, summary=SUMMARY):
        """Gives the new block's ref."""
        first, last = (ref(end) if isinstance(end, int) else end for end in (first, last))
        answer = self.use("compress", content=[{"startId": first, "endId": last, "summary": summary}])
        assert answer.startswith("⟦b"), answer
        return answer[1:].split()[0]

    def bury(self, output, summary=SUMMARY):
        """Read something and fold it away. Gives the result's ref and the block's."""
        result = self.read(output)
        last = self.read(filler(600))
        self.pad()
        return ref(result), self.fold(result - 1, last, summary)

    def restored(self, what, **options):
        """Every page of a block or a message, as the whole text of each ref."""
        texts, cursor = {}, ""
        while cursor is not None:
            found, cursor = sections(self.use("decompress", blockId=what, cursor=cursor, **options))
            for name, text in found:
                texts[name] = texts.get(name, "") + text
        return texts
