"""The `foldproof` command. Each subcommand is a module with `main(argv) -> int`, imported only when it is run."""

import argparse
import os
import sys
from importlib import import_module

from foldproof.errors import Refusal

COMMANDS = {
    "serve": ("foldproof.commands.serve", "run the proxy"),
    "run": ("foldproof.commands.run", "start a coding agent behind the proxy"),
    "demo": ("foldproof.commands.demo", "watch a scripted conversation fold; needs no key and no network"),
    "sessions": ("foldproof.commands.sessions", "list or delete conversations"),
    "export": ("foldproof.commands.export", "write a conversation as Markdown"),
    "mcp": ("foldproof.commands.mcp", "serve the folding tools over MCP on stdio"),
    "verify": ("foldproof_proof.cli", "prove the kernel's theorems"),
    "replay": ("foldproof_replay.cli", "run a counterexample on the real functions"),
}
VERIFY_EXTRA = {"z3", "cvc5", "libcst"}


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="foldproof",
        description="Keep one coding-agent conversation inside a bounded window.",
        epilog="commands:\n" + "\n".join(f"  {name:<10}{about}" for name, (_, about) in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="each takes --help")
    command = parser.parse_args(argv[:1]).command
    try:
        status: int = import_module(COMMANDS[command][0]).main(argv[1:])
        sys.stdout.flush()
    except ModuleNotFoundError as error:
        if error.name not in VERIFY_EXTRA:
            raise
        print(
            f"foldproof: {error.name} is missing; install the `verify` extra: pip install '.[verify]'", file=sys.stderr
        )
        return 1
    except Refusal as error:
        print(f"foldproof: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return status
