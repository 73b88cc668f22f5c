"""`foldproof serve`."""

import argparse
import logging
import signal

from foldproof.access import dashboard_link
from foldproof.config import FIELDS, add_flags, load
from foldproof.http.server import Proxy


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="foldproof serve", description="Run the proxy on loopback.")
    add_flags(parser, FIELDS)
    settings = load(parser.parse_args(argv))
    logging.basicConfig(format="%(asctime)s foldproof: %(message)s", datefmt="%H:%M:%S", level=logging.INFO)
    proxy = Proxy(settings)

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one does not wait
        proxy.stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    print(
        f"foldproof is listening on {proxy.url}\n"
        f"Base URL: {proxy.url}/bili/ and then the provider's URL, as in\n"
        f"  ANTHROPIC_BASE_URL={proxy.url}/bili/https://api.anthropic.com\n"
        f"Dashboard: {dashboard_link(settings.data_dir, proxy.port)}\n"
        f"Data: {settings.data_dir}",
        flush=True,
    )
    proxy.serve_forever()
    return 0
