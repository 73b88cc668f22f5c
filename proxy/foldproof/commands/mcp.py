"""`foldproof mcp`."""

import argparse
import sys

from foldproof.config import add_flags, load
from foldproof.plugin.server import Server


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="foldproof mcp",
        description="Serve the folding tools over MCP on stdio. The client's requests must pass through the proxy.",
    )
    add_flags(parser, ["data_dir"])
    Server(load(parser.parse_args(argv)).data_dir, sys.stdout.buffer).serve(sys.stdin.buffer)
    return 0
