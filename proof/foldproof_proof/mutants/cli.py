"""`make mutants`."""

import argparse
import sys
import time
import tomllib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from foldproof_proof.mutants.changes import mutants
from foldproof_proof.mutants.hunt import GENERATED, SOLVED, SURVIVED, BaselineError, Hunter, Verdict
from foldproof_proof.suite import Suite
from foldproof_replay.run import ANNOTATION
from foldproof_verif.source import RefusalError

LEAST_PERCENT = 95
SURVIVORS = Path(__file__).with_name("survivors.toml")


def recorded_reasons() -> dict[str, str]:
    """Why each known survivor is harmless, by its key."""
    groups = tomllib.loads(SURVIVORS.read_text("utf-8")).get("harmless", [])
    return {key: group["reason"] for group in groups for key in group["mutants"]}


def complaints(verdicts: Sequence[Verdict], reasons: Mapping[str, str], topics: Collection[str]) -> list[str]:
    """Why the run fails. `topics` are the modules that were asked for; the share is judged only on a full run."""
    survivors = [verdict.mutant.key for verdict in verdicts if verdict.how == SURVIVED]
    unexplained = sum(not reasons.get(key) for key in survivors)
    found = [f"no reason is recorded for {unexplained} of the survivors"] if unexplained else []
    covered = [key for key in reasons if not topics or key.partition(".")[0] in topics]
    found += [f"a reason is recorded for what is no survivor: {key}" for key in covered if key not in survivors]
    if not topics and (len(verdicts) - len(survivors)) * 100 < len(verdicts) * LEAST_PERCENT:
        found.append(f"fewer than {LEAST_PERCENT}% of the mutants are refuted")
    return found


def summary(verdicts: Sequence[Verdict]) -> str:
    counts = Counter(verdict.how for verdict in verdicts)
    refuted = counts[GENERATED] + counts[SOLVED]
    measures = sum(verdict.status == ANNOTATION for verdict in verdicts)
    return (
        f"{refuted} of {len(verdicts)} refuted ({refuted * 1000 // max(len(verdicts), 1) / 10}%): "
        f"{counts[GENERATED]} by generated witnesses, {counts[SOLVED]} by the solver's; "
        f"in {measures} of them a loop's measure does not fall"
    )


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m foldproof_proof.mutants", description="Change the kernel in small ways, and refute each change."
    )
    parser.add_argument("modules", nargs="*", metavar="MODULE", help="kernel modules, such as fold (default: all)")
    parser.add_argument("--no-solver", action="store_true", help="try generated witnesses only, which is quick")
    parser.add_argument("-v", "--verbose", action="store_true", help="name the theorem that refutes each mutant")
    args = parser.parse_args(argv)
    try:
        return _run(Hunter(Suite()), args, parser)
    except (BaselineError, RefusalError) as error:
        print(error, file=sys.stderr)
        return 1


def _run(hunter: Hunter, args: argparse.Namespace, parser: argparse.ArgumentParser) -> int:
    modules = {name.rpartition(".")[2]: name for name in hunter.real.kernel}
    if unknown := [topic for topic in args.modules if topic not in modules]:
        parser.error(f"the kernel has no module {unknown[0]}; it has {', '.join(modules)}")
    reasons, verdicts = recorded_reasons(), []
    for topic in dict.fromkeys(args.modules or modules):
        found = []
        for mutant in mutants(modules[topic], hunter.real.kernel[modules[topic]][1]):
            verdict = hunter.hunt(mutant, lambda key: not args.no_solver and key not in reasons)
            found.append(verdict)
            key = verdict.mutant.key
            if verdict.how == SURVIVED:
                print(f"survived   {key}\n           {reasons.get(key, 'NO REASON IS RECORDED')}", flush=True)
            elif args.verbose:
                print(f"{verdict.how:10} {key}\n           {verdict.claim}", flush=True)
        print(f"{topic:10} {sum(verdict.how != SURVIVED for verdict in found)} of {len(found)} refuted", flush=True)
        verdicts += found
    print(f"{summary(verdicts)}; {time.process_time():.0f} s of CPU")
    failures = complaints(verdicts, reasons, args.modules)
    for failure in failures:
        print(f"FAILED     {failure}")
    if failures:
        print(f"Strengthen a theorem or, if a survivor is harmless, say why in {SURVIVORS.name}.")
    return int(bool(failures))
