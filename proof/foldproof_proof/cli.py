"""`foldproof verify`."""

import argparse
import sys
import time
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path

from foldproof_proof import report
from foldproof_proof.prove import PROVED, Options, Result
from foldproof_proof.runner import run, suite_for, unreached
from foldproof_proof.suite import Suite
from foldproof_verif.solvers import SOLVERS
from foldproof_verif.source import RefusalError


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="foldproof verify", description="Prove the theorems about the kernel.")
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="theorems, patterns such as 'fold_*', or topics (default: all)")
    add("--solver", choices=SOLVERS, action="append", help="use only this solver (default: both)")
    add("--smt2", type=Path, metavar="DIR", help="write each query there, for the stock solvers")
    add("--junit", type=Path, metavar="FILE", help="write a JUnit report")
    add("--witnesses", type=Path, default=Path("witnesses"), metavar="DIR", help="save counterexamples there")
    add("--timeout", type=_positive, default=Options.seconds, metavar="SECONDS", help="for each query (default: 20)")
    add("--jobs", type=_positive, default=2, help="worker processes (default: 2)")
    add("--alone", action="store_true", help="take lemmas for granted, while working on a theorem")
    add("--no-witness", action="store_true", help="do not look for a counterexample when a proof fails")
    add("--list", action="store_true", help="print the theorems and prove nothing")
    add("-v", "--verbose", action="store_true", help="name every slow or failed query")
    return parser


def _select(suite: Suite, patterns: Sequence[str], parser: argparse.ArgumentParser) -> list[str]:
    chosen: list[str] = []
    for pattern in patterns or ["*"]:
        matched = [name for name, claim in suite.claims.items() if fnmatchcase(name, pattern) or claim.topic == pattern]
        if not matched:
            close = get_close_matches(pattern, suite.claims, 1)
            parser.error(f"no theorem is named {pattern}; " + (f"did you mean {close[0]}?" if close else "try --list"))
        chosen += matched
    return list(dict.fromkeys(chosen))


def main(argv: list[str], overrides: Mapping[str, str] | None = None) -> int:
    """`overrides` replaces the source of modules, by name."""
    parser = _parser()
    args = parser.parse_args(argv)
    try:
        return _verify(args, parser, tuple((overrides or {}).items()))
    except (RefusalError, OSError) as error:
        print(error, file=sys.stderr)
        return 1


def _verify(args: argparse.Namespace, parser: argparse.ArgumentParser, overrides: tuple[tuple[str, str], ...]) -> int:
    started = time.monotonic()
    suite = suite_for(overrides)
    names = _select(suite, args.names, parser)
    width = max(map(len, names))
    if args.list:
        print("\n".join(f"{name:{width}}  {suite.claims[name].sentence}" for name in names))
        return 0
    if args.smt2:
        args.smt2.mkdir(parents=True, exist_ok=True)
    solvers = tuple(dict.fromkeys(args.solver or SOLVERS))
    sizes = () if args.no_witness else Options.sizes
    options = Options(solvers, args.timeout, sizes, args.smt2, args.verbose, args.witnesses)
    results: list[Result] = []
    for result in run(overrides, names, options, args.jobs, args.alone):
        print("\n".join(report.lines(result, width)), flush=True)
        results.append(result)
    missed = [] if args.names else unreached(suite, results)
    if args.junit:
        report.write_junit(args.junit, suite, results, missed)
    for key in missed:
        print(f"UNREACHED  no theorem says what {key} does")
    proved = sum(result.verdict == PROVED for result in results)
    summary = f"{proved} of {len(results)} proved on {' and '.join(solvers)} in {time.monotonic() - started:.1f} s"
    if not args.names:
        summary += f"; theorems reach {len(suite.functions) - len(missed)} of {len(suite.functions)} kernel functions"
    print(summary + ("; their lemmas were taken for granted" if args.alone else ""))
    return 0 if proved == len(results) and not missed else 1
