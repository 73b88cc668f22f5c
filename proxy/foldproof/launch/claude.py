"""Claude Code takes ANTHROPIC_BASE_URL from the environment, and the `env` of its settings files overrides that."""

import json
import os
import subprocess
import sys
from pathlib import Path

from foldproof.errors import Refusal
from foldproof.jsonio import Json
from foldproof.launch.files import dig, last, parse, read
from foldproof.launch.launch import Launch, Unroutable

BASE_URL = "ANTHROPIC_BASE_URL"
FIRST_PARTY = "https://api.anthropic.com"
CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
MANAGED = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
LARGEST_WINDOW = "1000000"  # Claude Code lowers it to the model's own


def route(launch: Launch) -> None:
    moved = launch.env.get("CLAUDE_CONFIG_DIR")
    state = read(Path(moved or launch.home) / ".claude.json")
    folder = Path(moved) if moved else launch.home / ".claude"
    root = _repository(launch)
    user, project = _settings(launch, folder, root)
    given = _given(launch)
    managed = [
        read(path) for path in (MANAGED / "managed-settings.json", *sorted(MANAGED.glob("managed-settings.d/*.json")))
    ]
    files = [state, user, *project, given, *managed]
    layers = [{"env": launch.env}, *files]

    if cloud := next((name for name in CLOUDS if str(last(layers, "env", name)).lower() in ("1", "true")), None):
        raise Unroutable(f"{cloud} is set, and that route has no base URL to change")
    if last(managed, "env", BASE_URL) is not None:
        raise Unroutable(f"the managed settings in {MANAGED} fix {BASE_URL}")
    if last(project, "env", BASE_URL) is not None and not _trusted(launch, state, root):
        raise Unroutable(f"this folder's settings set {BASE_URL}, and the folder has not been trusted yet")

    base = launch.through_proxy(last(layers, "env", BASE_URL) or FIRST_PARTY)
    if last(files, "env", BASE_URL) is not None:
        _override(launch, given | {"env": (dig(given, "env") or {}) | {BASE_URL: base}})
    launch.env[BASE_URL] = base
    if base == launch.through_proxy(FIRST_PARTY):  # behind a gateway of the user's, these were off already
        launch.env.setdefault("ENABLE_TOOL_SEARCH", "true")
        if last(files, "autoCompactWindow") is None:
            launch.env.setdefault("CLAUDE_CODE_AUTO_COMPACT_WINDOW", LARGEST_WINDOW)


def _repository(launch: Launch) -> Path:
    """The main checkout, whose local settings hold in its subfolders and worktrees too."""
    command = ["git", "rev-parse", "--path-format=absolute", "--git-common-dir"]
    try:
        found = subprocess.run(command, cwd=launch.cwd, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return launch.cwd
    common = Path(os.fsdecode(found.stdout.removesuffix(b"\n")))
    return common.parent if common.name == ".git" else launch.cwd


def _settings(launch: Launch, folder: Path, root: Path) -> tuple[Json, list[Json]]:
    chosen = launch.option("--setting-sources")
    sources = [
        ("user", folder / "settings.json"),
        ("project", launch.cwd / ".claude" / "settings.json"),
        ("local", launch.cwd / ".claude" / "settings.local.json"),
        ("local", root / ".claude" / "settings.local.json"),
    ]
    user, *project = (read(path) if chosen is None or name in chosen else {} for name, path in sources)
    return user, project[1:] if launch.cwd / ".claude" == folder else project


def _given(launch: Launch) -> Json:
    value = launch.option("--settings") or "{}"
    if value.lstrip().startswith("{"):
        return parse(value, json.loads, "--settings")
    if not (launch.cwd / value).is_file():
        raise Refusal(f"--settings names {value}, which is not a file")
    return read(launch.cwd / value)


def _trusted(launch: Launch, state: Json, root: Path) -> bool:
    """A repository must not choose where the key goes before its user has agreed. With --print Claude never asks."""
    asks = not {"-p", "--print"} & set(launch.flags)
    return not asks or any(dig(state, "projects", str(path), "hasTrustDialogAccepted") for path in (launch.cwd, root))


def _override(launch: Launch, settings: Json) -> None:
    """By a file, since the user's own --settings may hold a key, and anyone can read a command line."""
    path = launch.scratch / "claude-settings.json"
    path.touch(0o600)
    path.write_text(json.dumps(settings))
    for place, _ in reversed(list(launch.options("--settings"))):
        del launch.args[place]
    launch.args[:0] = ["--settings", str(path)]
