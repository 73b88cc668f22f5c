"""12,049 calls through the real proxy, over sockets and into SQLite. `python -m paper.marathon` records the run."""

import json
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from foldproof.http.server import Proxy
from foldproof.settings import Settings
from foldproof.sim import Agent, Provider, StockModel
from paper.traffic import SEED, workload

CALLS = 12_049
WINDOW = 204_800
RECORD = Path(__file__).with_name("marathon.json")


@dataclass(frozen=True)
class Marathon:
    calls: int
    folds: int
    refused: int  # overflows included
    stray_breaks: int
    peak: int
    mean: int
    read_share: float
    bill: int  # for each call
    last_body: int  # bytes


def run(calls: int = CALLS) -> Marathon:
    """A call that fails raises, so a record is of a run in which none did."""
    work, contexts = workload(), []
    with (
        tempfile.TemporaryDirectory() as folder,
        Provider(StockModel(work), window=WINDOW, keep=1, seed=SEED) as provider,
        Proxy(Settings(port=0, data_dir=Path(folder), window=WINDOW)) as proxy,
        Agent("anthropic", f"{proxy.url}/bili/{provider.url}") as agent,
    ):
        for done in range(1, calls + 1):
            work.run(agent)
            contexts.append(provider.last.usage.prompt)
            if done % 1000 == 0:
                print(f"{done:,} of {calls:,} calls", file=sys.stderr)
        return Marathon(
            calls=len(agent.replies),
            folds=sum(record.after_fold for record in provider.served),
            refused=len(provider.refusals),
            stray_breaks=len(provider.stray_breaks),
            peak=max(record.usage.prompt for record in provider.served),
            mean=sum(contexts) // calls,
            read_share=round(provider.usage.read_share, 4),
            bill=round(provider.bill / calls),
            last_body=len(agent.body()),
        )


def recorded() -> Marathon:
    return Marathon(**json.loads(RECORD.read_text(encoding="utf-8")))


def main() -> int:
    result = run()
    RECORD.write_text(json.dumps(asdict(result), indent=2) + "\n", encoding="utf-8")
    print(result)
    return int(bool(result.refused or result.stray_breaks))


if __name__ == "__main__":
    sys.exit(main())
