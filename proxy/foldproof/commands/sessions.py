"""`foldproof sessions`."""

import argparse
import json
import time

from foldproof import stats
from foldproof.access import dashboard_link
from foldproof.config import add_flags, load
from foldproof.jsonio import Json
from foldproof.ledger import removal
from foldproof.ledger.ledger import Ledger
from foldproof.report import conversations
from foldproof.view.tokens import brief

ROW = "{:>5}  {:<16}  {:>8}  {:>5}  {:>7}  {:>6}  {:>7}  {}"


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="foldproof sessions", description="List conversations, or delete some.")
    parser.add_argument("action", nargs="?", choices=["rm"], help="rm deletes the conversations named, for good")
    parser.add_argument("ids", nargs="*", type=int, metavar="ID")
    parser.add_argument("--forks", action="store_true", help="with rm: also delete all that branched off them")
    parser.add_argument("--json", action="store_true", help="print every figure, as JSON")
    add_flags(parser, ["data_dir", "port"])
    args = parser.parse_intermixed_args(argv)
    if args.action and not args.ids:
        parser.error("rm needs the id of a conversation")
    settings = load(args)
    with conversations.opened(settings.data_dir) as ledger:
        if args.action:
            _remove(ledger, args.ids, args.forks)
        elif args.json:
            print(json.dumps(conversations.overview(ledger, titles=True), indent=2))
        else:
            _list(conversations.overview(ledger, titles=True))
            print(f"Dashboard, while the proxy runs: {dashboard_link(settings.data_dir, settings.port)}")
    return 0


def _list(overview: Json) -> None:
    print(ROW.format("ID", "UPDATED", "REQUESTS", "FOLDS", "CONTEXT", "CACHED", "SAVED", "TITLE"))
    for row in overview["conversations"]:
        updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(row["updated"]))
        sizes = (brief(row["context"]), f"{row['cache_read_share']:.0%}", brief(row["tokens_saved"]))
        fork = f"(from {row['forked_from']}) " if row["forked_from"] else ""
        print(ROW.format(row["id"], updated, row["requests"], row["folds"], *sizes, fork + row["title"]))
    print("\n" + stats.cache_line(stats.Summary(**overview["total"])))


def _remove(ledger: Ledger, ids: list[int], forks: bool) -> None:
    for id in ids:
        conversations.tip(ledger, id)  # so that one wrong id deletes nothing
    doomed = {kin for id in ids for kin in (removal.family(ledger.store, id) if forks else [id])}
    for id in sorted(doomed, reverse=True):
        heir = conversations.delete(ledger, id)
        shared = f" Its beginning stays, as conversation {heir} shares it." if heir and heir not in doomed else ""
        print(f"Deleted conversation {id}.{shared}")
