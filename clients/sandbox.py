"""Installs the pinned CLIs, and shuts them off from the network."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from foldproof.errors import Refusal

PINNED = Path(__file__).with_name("package.json")
INSTALLED = PINNED.parents[1] / ".venv" / "clients"
BIN = INSTALLED / "node_modules" / ".bin"


def install() -> None:
    stamp = INSTALLED / "installed.json"
    if stamp.exists() and stamp.read_bytes() == PINNED.read_bytes():
        return
    INSTALLED.mkdir(parents=True, exist_ok=True)
    shutil.copy(PINNED, INSTALLED)
    _run("npm", "install", "--no-audit", "--no-fund", "--no-package-lock", "--prefix", str(INSTALLED))
    shutil.copy(PINNED, stamp)


def enter() -> None:
    """Returns only in a network namespace that has nothing but loopback."""
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        _run("ip", "link", "set", "lo", "up")
        return
    command = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    _run(*command, "true")
    if os.environ.get("CLIENTS_UNSHARED"):
        raise Refusal("a new network namespace has interfaces other than loopback")
    os.execvpe("unshare", [*command, sys.executable, *sys.orig_argv[1:]], os.environ | {"CLIENTS_UNSHARED": "1"})


def _run(*command: str) -> None:
    try:
        subprocess.run(command, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Refusal(f"this needs Linux with npm, unshare and ip: {error}") from None
