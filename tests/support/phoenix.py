"""Runs a proxy, kills it with SIGKILL when told to, and runs another. Forking spares each the time of its imports.

The arguments are those of `foldproof serve`. Each proxy prints its URL. Each line read is a delay before a kill.
"""

import argparse
import os
import signal
import sys
import time

from foldproof.config import FIELDS, add_flags, load
from foldproof.http.server import Proxy

parser = argparse.ArgumentParser()
add_flags(parser, FIELDS)
settings = load(parser.parse_args())
delay = "0"
while delay:
    child = os.fork()
    if not child:
        try:
            proxy = Proxy(settings)
            print(proxy.url, flush=True)
            proxy.serve_forever()
        finally:
            print(f"it did not start: {sys.exception()}", flush=True)
            os._exit(1)
    delay = sys.stdin.readline()
    time.sleep(float(delay or 0))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
