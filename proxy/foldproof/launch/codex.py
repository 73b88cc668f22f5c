"""Codex takes its provider from layers of TOML, of which `-c` on the command line is the last but for a managed one."""

import json
import tomllib
from base64 import urlsafe_b64decode
from functools import reduce
from pathlib import Path

from foldproof.jsonio import Json
from foldproof.launch.files import dig, last, read
from foldproof.launch.launch import Launch, Unroutable

SYSTEM = Path("/etc/codex")
API = "https://api.openai.com/v1"
CHATGPT = "https://chatgpt.com/backend-api/codex"
ORDINARY_PLANS = ("free", "go", "plus", "pro", "team")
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


def _folder(launch: Launch) -> Path:
    return Path(launch.env.get("CODEX_HOME") or launch.home / ".codex")


def _layers(launch: Launch) -> list[Json]:
    """A project's own .codex/config.toml is left out: Codex does not let it choose the provider."""
    folder, layers = _folder(launch), [read(SYSTEM / "config.toml")]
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
    """Codex sends FedRAMP keys and some workspaces to hosts of their own, so those are not guessed at."""
    in_file = last(layers, "cli_auth_credentials_store") in (None, "file")
    login = read(_folder(launch) / "auth.json") if in_file else {}
    key = launch.env.get("CODEX_API_KEY") if {"exec", "e"} & set(launch.flags) else None
    if not key and login.get("auth_mode") in (None, "apikey"):
        key = login.get("OPENAI_API_KEY")
    if key and "fedramp" not in str(key):
        return API
    if not key and _plan(login) in ORDINARY_PLANS and not last(layers, "chatgpt_base_url"):
        return CHATGPT
    raise Unroutable("its login does not say which host it uses; run `codex login`, or set openai_base_url")


def _plan(login: Json) -> object:
    if login.get("auth_mode") not in (None, "chatgpt"):
        return None
    try:
        claims = json.loads(urlsafe_b64decode(str(dig(login, "tokens", "id_token")).split(".")[1] + "=="))
    except (ValueError, IndexError):
        return None
    return dig(claims, "https://api.openai.com/auth", "chatgpt_plan_type")
