"""`python -m clients [NAME...]`."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from clients import checks, sandbox
from clients.setups import SETUPS
from clients.trial import Trial
from foldproof.errors import Refusal


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m clients", description="Run real agent CLIs behind the proxy.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"Any of {', '.join(SETUPS)}; all by default.")
    parser.add_argument("--keep", action="store_true", help="Keep each run's requests, output and ledger.")
    args = parser.parse_args()
    if unknown := set(args.names) - SETUPS.keys():
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    sandbox.install()
    sandbox.enter()
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        root = Path(mkdtemp(prefix="foldproof-clients-") if args.keep else scratch)
        passed = [_try(name, root / name) for name in args.names or SETUPS]
    if args.keep:
        print(f"kept in {root}")
    return 0 if all(passed) else 1


def _try(name: str, folder: Path) -> bool:
    trial = Trial(SETUPS[name], folder)
    trial.run()
    faults, folds = checks.faults(trial), sum(record.after_fold for record in checks.records(trial))
    print(
        f"{'FAIL' if faults else 'ok':<5}{name:<17}{len(checks.records(trial))} requests, {folds} folds",
        *faults,
        sep="\n       ",
        flush=True,
    )
    return not faults


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Refusal as refusal:
        sys.exit(f"clients: {refusal}")
