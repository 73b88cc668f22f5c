"""`make bench`: the time that a proxy adds to a request, in milliseconds and in bare loopback hops."""

import argparse
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import scenes
from bench.stage import Served, conversation
from foldproof.sim import WIRES

LINE = "| {:<9} | {:<9} | {:>8} | {:<20} | {:>7} | {:>8} | {:>7} | {:>6} |"
LARGE_STRIDE = 2_000


def show(proxy: str, wire: str, messages: int, rows: Iterable[scenes.Row]) -> None:
    for row in rows:
        figures = (
            f"{row.megabytes:.1f}",
            f"{row.seconds * 1e3:.2f}",
            f"{row.hop * 1e3:.2f}",
            f"{row.seconds / row.hop:.1f}",
        )
        print(LINE.format(proxy, wire, f"{messages:,}", row.scene, *figures), flush=True)


def measure(name: str, base_url: str, wire: str, args: argparse.Namespace, served: Served | None = None) -> None:
    """Every wire gets the ordinary request at each size. The first also gets every other scene, at the largest."""
    with conversation(base_url, wire, args.seed) as talk:
        for messages in args.messages:
            talk.grow(messages)
            show(name, wire, messages, scenes.ordinary(talk))
        if wire != args.wires[0]:
            return
        show(name, wire, messages, scenes.folding(talk))
        show(name, wire, messages, scenes.rewriting(talk))
        if served:
            show(name, wire, messages, scenes.restarted(talk, served))
            show(name, wire, messages, scenes.tools(talk))
            show(name, wire, messages, scenes.commands(talk, served))
    show(name, "anthropic", args.messages[0], scenes.together(base_url, args.seed + 1, args.messages[0]))


def growth(folder: Path, args: argparse.Namespace) -> list[str]:
    """Histories too long to build step by step arrive in strides, which the valve folds."""
    notes = []
    for messages in args.large:
        with (
            closing(Served(folder / str(messages))) as served,
            conversation(served.base_url, "anthropic", args.seed) as talk,
        ):
            talk.grow(messages - 200, LARGE_STRIDE)
            talk.grow(messages)
            show("foldproof", "anthropic", messages, scenes.ordinary(talk))
            peak, body = served.peak_megabytes(), len(talk.agent.body())
            show("foldproof", "anthropic", messages, scenes.restarted(talk, served))
            notes.append(
                f"{messages:,} messages, {body / 1e6:.0f} MB: peak memory {peak:.0f} MB"
                f" ({peak * 1e6 / body:.1f} bodies), data folder {served.stored_bytes() / body:.2f} bodies"
            )
    return notes


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--beside", metavar="URL", help="another proxy, as in 'http://127.0.0.1:9000/bili/{upstream}'")
    parser.add_argument("--wires", nargs="+", choices=WIRES, default=list(WIRES))
    parser.add_argument("--messages", nargs="+", type=int, default=[200, 2_000, 10_000])
    parser.add_argument("--large", nargs="*", type=int, default=[10_000, 30_000, 100_000], help="sizes for growth")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    print(LINE.format("Proxy", "Wire", "Messages", "Scene", "Body MB", "ms", "Hop ms", "Hops"))
    print(LINE.format(*["---"] * 8))
    with TemporaryDirectory() as scratch:
        for wire in args.wires:
            with closing(Served(Path(scratch, wire))) as served:
                measure("foldproof", served.base_url, wire, args, served)
            if args.beside:
                measure("other", args.beside, wire, args)
        print("", *growth(Path(scratch), args), sep="\n")


if __name__ == "__main__":
    main()
