"""`foldproof export`."""

import argparse
import os
import sys
from pathlib import Path

from foldproof.config import add_flags, load
from foldproof.errors import Refusal
from foldproof.jsonio import encode
from foldproof.report import conversations
from foldproof.report.transcript import transcript


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="foldproof export", description="Write a conversation as Markdown. The proxy need not be running."
    )
    parser.add_argument(
        "id", nargs="?", type=int, metavar="ID", help="from `foldproof sessions`; by default the latest"
    )
    parser.add_argument("--folded", action="store_true", help="only what the model sees, to hand to a new conversation")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="a new file, in place of standard output")
    add_flags(parser, ["data_dir"])
    args = parser.parse_args(argv)
    with conversations.opened(load(args).data_dir) as ledger:
        branch = conversations.tip(ledger, conversations.latest(ledger) if args.id is None else args.id)
        sections = map(encode, transcript(ledger, branch, args.folded))
        try:
            if args.output:
                with open(args.output, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                    file.writelines(sections)
            else:
                sys.stdout.buffer.writelines(sections)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise Refusal(f"cannot write {args.output or 'the export'}: {error.strerror}") from None
    return 0
