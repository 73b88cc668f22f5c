"""`foldproof replay`."""

import argparse
import sys
from pathlib import Path

from foldproof_replay.calls import debug
from foldproof_replay.code import Code
from foldproof_replay.data import WitnessError
from foldproof_replay.regression import as_test
from foldproof_replay.run import ANNOTATION
from foldproof_replay.show import story
from foldproof_replay.witness import Witness, load


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="foldproof replay",
        description="Run a counterexample on the real functions.",
        epilog="The exit status is 1 while the witness still fails, 0 once it does not, and 2 if it cannot be used.",
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="a witness that `foldproof verify` saved")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--pdb", action="store_true", help="stop in the kernel, in the debugger")
    mode.add_argument("--pytest", action="store_true", help="write a regression test")
    parser.add_argument("--out", type=Path, metavar="TEST", help="where --pytest writes (default: beside the witness)")
    return parser


def main(argv: list[str]) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    if args.out and not args.pytest:
        parser.error("--out goes with --pytest")
    try:
        code = Code.installed()
        witness = load(args.file, code)
        if args.pytest:
            _write_test(witness, code, args.out or args.file.with_name(f"test_{witness.function.__name__}.py"))
            return 0
    except (WitnessError, OSError, SyntaxError) as error:
        where = f"{args.file}: " if isinstance(error, WitnessError) else ""
        print(f"foldproof replay: {where}{error}", file=sys.stderr)
        return 2
    sentence = (
        " ".join((witness.function.__doc__ or "").split()) if witness.function.__module__ in code.theorems else ""
    )
    print(f"{witness.function.__name__}: {sentence or 'It ends, and never raises.'}", *story(witness, code), sep="\n")
    if args.pdb:
        debug(witness, code)
    return int(witness.replay().fails)


def _write_test(witness: Witness, code: Code, path: Path) -> None:
    if witness.replay().status == ANNOTATION:
        raise WitnessError("it breaks a loop annotation, which a plain test does not evaluate; rely on `make verify`")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(as_test(witness, code))
    print(f"wrote {path}")
