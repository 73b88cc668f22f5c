"""Codex takes its provider from layers of TOML, of which `-c` on the command line is the last but for a managed one."""

import json
import subprocess
import tomllib
from functools import reduce
from pathlib import Path

from foldproof.jsonio import Json
from foldproof.launch.files import last, read
from foldproof.launch.launch import Launch, Unroutable

SYSTEM = Path("/etc/codex")
API = "https://api.openai.com/v1"
CHATGPT = "https://chatgpt.com/backend-api/codex"
ROUTING = ("model_provider", "model_providers", "openai_base_url")


def route(launch: Launch) -> None:
    if "--oss" in launch.flags:
        raise Unroutable("--oss finds its own server")
    if any(key in read(SYSTEM / "managed_config.toml") for key in ROUTING):
        raise Unroutable(f"the managed settings in {SYSTEM} fix its provider")
    layers = _layers(launch)
    name = last(layers, "model_provider") or "openai"
    keys = ("openai_base_url",) if name == "openai" else ("model_providers", str(name), "base_url")
    upstream = last(layers, *keys) or (name == "openai" and _by_login(launch, layers))
    if not upstream or "." in str(name):
        raise Unroutable(f"its provider {name!r} has no base_url that -c can set")
    # Codex keeps only the -c options of the innermost subcommand that has any, so ours goes after the user's last.
    at = max((place.stop for place, _ in launch.options("-c", "--config")), default=0)
    launch.args[at:at] = ["-c", f"{'.'.join(keys)}={json.dumps(launch.through_proxy(upstream))}"]


def _layers(launch: Launch) -> list[Json]:
    """A project's own .codex/config.toml is left out: Codex does not let it choose the provider."""
    folder = Path(launch.env.get("CODEX_HOME") or launch.home / ".codex")
    layers = [read(SYSTEM / "config.toml")]
    if "--ignore-user-config" not in launch.flags:
        layers.append(read(folder / "config.toml"))
        if profile := launch.option("-p", "--profile"):
            layers.append(read(folder / f"{profile}.config.toml"))
    return layers + [_override(text) for _, text in launch.options("-c", "--config")]


def _override(text: str) -> Json:
    path, _, written = text.partition("=")
    try:
        value = tomllib.loads(f"value = {written}")["value"]
    except ValueError:
        value = written.strip().strip("\"'")
    nested: Json = reduce(lambda inner, key: {key: inner}, reversed(path.strip().split(".")), value)
    return nested


def _by_login(launch: Launch, layers: list[Json]) -> str:
    """The login may be in the system's keyring, so Codex is asked."""
    if launch.env.get("CODEX_API_KEY") and {"exec", "e"} & set(launch.flags):
        return API
    overrides = [word for _, text in launch.options("-c", "--config") for word in ("-c", text)]
    asked = subprocess.run(
        [launch.program, *overrides, "login", "status"],
        env=launch.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    status = asked.stdout + asked.stderr
    if b"Logged in using an API key" in status:
        return API
    if b"Logged in using ChatGPT" in status and not last(layers, "chatgpt_base_url"):
        return CHATGPT
    raise Unroutable("its login does not say which host it will use; run `codex login`, or set openai_base_url")
