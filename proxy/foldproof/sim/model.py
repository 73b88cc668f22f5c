"""The stock scripted model. It folds when nudged; its summaries have a realistic size and no meaning."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from foldproof.sim.prices import BYTES_PER_TOKEN
from foldproof.sim.turns import Call, Model, Reply, Request

RANGE_LINE = re.compile(r"^([mb]\d+)–([mb]\d+)\b[^\d\n]*(\d[\d,]*(?:\.\d+)?)?([kKM]?)", re.MULTILINE)
MULTIPLES = {"": 1, "k": 1000, "K": 1000, "M": 1_000_000}
FILLER = " Files were read, edits made and tests run."


class Range(NamedTuple):
    start: str
    end: str
    tokens: int


def listed_ranges(text: str) -> list[Range]:
    """The ranges that a nudge or a status lists, each with the size that follows it."""
    return [
        Range(start, end, int(float(size.replace(",", "") or 0) * MULTIPLES[multiple]))
        for start, end, size, multiple in RANGE_LINE.findall(text)
    ]


@dataclass
class StockModel:
    """Folds every range listed since it last spoke, unless `folds` is off. Any other reply comes from `otherwise`."""

    otherwise: Model | None = None
    folds: bool = True
    message_ratio: int = 45
    block_ratio: int = 4

    def __call__(self, request: Request) -> Reply:
        compress = request.tool("compress")
        if self.folds and compress and (ranges := self.ranges(request.newest)):
            content = [{"startId": r.start, "endId": r.end, "summary": self.summary(r)} for r in ranges]
            return Reply(calls=(Call(compress.name, {"content": content}),), thinking="That work is finished.")
        return self.otherwise(request) if self.otherwise else Reply("Done.")

    def ranges(self, text: str) -> list[Range]:
        return listed_ranges(text)

    def summary(self, folded: Range) -> str:
        ratio = self.block_ratio if folded.start.startswith("b") else self.message_ratio
        opening = f"Scripted summary of {folded.start} to {folded.end}."
        room = folded.tokens // ratio * BYTES_PER_TOKEN - len(opening)
        return opening + FILLER * (room // len(FILLER))
