"""Plants known kinds of bug in a private copy of the kernel, and shows the verifier finding them."""

import argparse
import sys
import tomllib
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path

from foldproof_proof.cases import SIZES, solver_witness
from foldproof_proof.suite import Suite
from foldproof_replay.code import KERNEL, Code
from foldproof_replay.run import FAILED
from foldproof_replay.show import story
from foldproof_replay.shrink import simplified
from foldproof_replay.witness import Witness
from foldproof_verif.source import RefusalError

SECONDS = 120  # for each query: ample, since the solver's clock runs on while a busy machine does other work


@dataclass(frozen=True)
class Bug:
    name: str
    story: str
    module: str
    old: str
    new: str
    theorem: str

    def texts(self) -> tuple[str, str]:
        """The module's source, without the bug and with it."""
        path, text = Code.installed().kernel[f"{KERNEL}.{self.module}"]
        if text.count(self.old) != 1:
            raise RefusalError(f"{path}: {self.name} does not apply; is it planted already, or has the code changed?")
        return text, text.replace(self.old, self.new)

    def overrides(self) -> dict[str, str]:
        return {f"{KERNEL}.{self.module}": self.texts()[1]}

    def patch(self) -> str:
        path = f"kernel/{KERNEL}/{self.module}.py"
        before, after = (text.splitlines(keepends=True) for text in self.texts())
        return "".join(unified_diff(before, after, f"a/{path}", f"b/{path}"))


def bugs() -> dict[str, Bug]:
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {name: Bug(name, **entry) for name, entry in entries.items()}


def find(bug: Bug) -> tuple[Code, Witness | None]:
    """The solver's witness against the bug, made small, if it fails on the real functions."""
    suite = Suite(bug.overrides())
    witness = solver_witness(suite, suite.claims[bug.theorem], SIZES, "z3", SECONDS)
    confirmed = witness is not None and witness.replay().status == FAILED
    return suite.code, simplified(witness, suite.code) if witness and confirmed else None


def main(argv: list[str]) -> int:
    gallery = bugs()
    parser = argparse.ArgumentParser(prog="python -m foldproof_proof.gallery", description=__doc__)
    parser.add_argument("bug", nargs="?", choices=gallery, metavar="BUG", help=f"one of {', '.join(gallery)}")
    parser.add_argument("--patch", action="store_true", help="only print the bug as a patch, for `git apply`")
    args = parser.parse_args(argv)
    if args.patch and not args.bug:
        parser.error("--patch needs the name of a bug")
    try:
        if args.patch:
            print(gallery[args.bug].patch(), end="")
            return 0
        shown = [_show(gallery[name]) for name in ([args.bug] if args.bug else gallery)]
    except RefusalError as refusal:
        print(refusal, file=sys.stderr)
        return 1
    print(f"{sum(shown)} of {len(shown)} bugs found by the solver and replayed")
    return 0 if all(shown) else 1


def _show(bug: Bug) -> bool:
    print(f"{bug.name}: {bug.story}\n\n{bug.patch()}", flush=True)
    code, witness = find(bug)
    lines = [f"REFUTED   {bug.theorem}", *story(witness, code)] if witness else [f"NOT FOUND by {bug.theorem}"]
    print(*lines, "", sep="\n")
    return witness is not None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
