"""Clients written in JavaScript load a hook that puts the proxy in front of each model request as it is made.

The client has by then chosen the provider, from whatever settings, login or menu, so a key cannot change its host.
"""

import json
from pathlib import Path

from foldproof.launch.files import parse, with_comments
from foldproof.launch.launch import Launch

HOOKS = Path(__file__).with_name("hooks")
PROXY = "FOLDPROOF_PROXY_URL"
PI_COMMANDS = {"install", "remove", "uninstall", "update", "list", "config"}  # pi looks for these in first place


def preload(launch: Launch) -> None:
    option = f"--require {json.dumps(str(HOOKS / 'preload.cjs'), ensure_ascii=False)}"
    launch.env["NODE_OPTIONS"] = f"{launch.env.get('NODE_OPTIONS', '')} {option}".strip()
    launch.env[PROXY] = launch.proxy


def pi(launch: Launch) -> None:
    if not PI_COMMANDS & set(launch.args[:1]):
        launch.args[:0] = ["--extension", str(HOOKS / "plugin.mjs")]
    launch.env[PROXY] = launch.proxy


def opencode(launch: Launch) -> None:
    name = "OPENCODE_CONFIG_CONTENT"
    config = parse(launch.env.get(name, ""), with_comments, name)
    config["plugin"] = [*(config.get("plugin") or ()), (HOOKS / "plugin.mjs").as_uri()]
    launch.env |= {name: json.dumps(config), PROXY: launch.proxy}
