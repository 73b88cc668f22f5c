"""`foldproof run`."""

import argparse
import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from foldproof import stats
from foldproof.config import FIELDS, add_flags, load
from foldproof.errors import Refusal
from foldproof.launch import child
from foldproof.launch.address import described
from foldproof.launch.clients import CLIENTS
from foldproof.launch.launch import Launch, Unroutable
from foldproof.launch.shared import LOG, leased

NOT_FOUND = 127


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="foldproof run", description="Start a coding agent behind the proxy.")
    add_flags(parser, FIELDS)
    parser.add_argument("command", nargs=argparse.PARSER, choices=CLIENTS, help="The client, and its own arguments.")
    args = parser.parse_args(argv)
    name, *words = args.command
    settings, client = load(args), CLIENTS[name]
    program = shutil.which(name)
    if program is None:
        _say(f"{name} is not on the PATH. Install {client.title} with: npm install -g {client.package}")
        return NOT_FOUND
    started_at = time.time()
    with leased(settings) as (address, lease), TemporaryDirectory(prefix="foldproof-") as scratch:
        if differing := [key for key, value in described(settings).items() if address.settings.get(key) != value]:
            kept = ", ".join(f"{key} = {address.settings.get(key)}" for key in differing)
            _say(f"the proxy at {address.url} is already running, and keeps its own settings: {kept}")
        launch = Launch(program, words, dict(os.environ), Path.cwd(), address.url, Path(scratch))
        try:
            client.route(launch)
            launch.reach_loopback_directly()
        except Unroutable as reason:
            _say(f"starting {client.title} without the proxy, so nothing will be folded: {reason}")
        status = child.run(launch, lease)
        with suppress(OSError):  # the terminal may have gone
            _say(_summary(settings.data_dir, started_at))
    return status


def _summary(folder: Path, started_at: float) -> str:
    try:
        summary = stats.since(folder, started_at)
    except Refusal as refusal:
        return str(refusal)
    if not summary.requests:
        return f"no conversation passed through the proxy; its log is {folder / LOG}"
    return (
        f"requests {summary.requests:,} · folds {summary.folds:,} · peak context {summary.peak_context:,} tokens"
        f" · read from cache {summary.cache_read_share:.0%} · tokens saved {summary.tokens_saved:,}"
    )


def _say(text: str) -> None:
    print(f"foldproof: {text}", file=sys.stderr, flush=True)
