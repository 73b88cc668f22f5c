"""Where each client is pointed, for the ways in which people set it up. Nothing here opens a connection."""

import json
import subprocess
from base64 import urlsafe_b64encode
from pathlib import Path

import pytest

from foldproof.errors import Refusal
from foldproof.launch import claude, codex
from foldproof.launch.clients import CLIENTS
from foldproof.launch.launch import Launch, Unroutable

PROXY = "http://127.0.0.1:8787"
VIA = PROXY + "/bili/"
URL = "ANTHROPIC_BASE_URL"


def at(host):
    return json.dumps({"env": {URL: f"https://{host}.example"}}, indent=1)


def chatgpt(plan):
    claims = json.dumps({"https://api.openai.com/auth": {"chatgpt_plan_type": plan}}).encode()
    token = f"head.{urlsafe_b64encode(claims).decode().rstrip('=')}.signature"
    return json.dumps({"auth_mode": "chatgpt", "OPENAI_API_KEY": None, "tokens": {"id_token": token}})


@pytest.fixture
def route(tmp_path, monkeypatch):
    monkeypatch.setattr(claude, "MANAGED", tmp_path / "etc")
    monkeypatch.setattr(codex, "SYSTEM", tmp_path / "etc")
    (tmp_path / "project" / "sub").mkdir(parents=True)

    def routed(client, *args, files=None, cwd="project", **env):
        """Files are saved as Windows editors save them."""
        saved = {
            tmp_path / name: ("\ufeff" + text.replace("\n", "\r\n")).encode() for name, text in (files or {}).items()
        }
        for path, data in saved.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        launch = Launch(client, list(args), {"HOME": str(tmp_path / "home"), **env}, tmp_path / cwd, PROXY, tmp_path)
        CLIENTS[client].route(launch)
        assert all(path.read_bytes() == data for path, data in saved.items())
        return launch

    return routed


def test_claude_gets_back_what_a_base_url_costs_it_but_keeps_the_users_choices(route):
    env = route("claude").env
    assert (env[URL], env["ENABLE_TOOL_SEARCH"]) == (VIA + "https://api.anthropic.com", "true")
    assert "CLAUDE_CODE_AUTO_COMPACT_WINDOW" in env
    assert route("claude", ENABLE_TOOL_SEARCH="false").env["ENABLE_TOOL_SEARCH"] == "false"
    assert "ENABLE_TOOL_SEARCH" not in route("claude", **{URL: "https://gateway.example"}).env
    chosen = route("claude", files={"home/.claude/settings.json": '{"autoCompactWindow": 300000}'})
    assert "CLAUDE_CODE_AUTO_COMPACT_WINDOW" not in chosen.env


def test_each_layer_of_claudes_settings_overrides_those_before(route, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "project"], check=True)
    layers = {
        "state": "home/.claude.json",
        "user": "home/.claude/settings.json",
        "project": "project/sub/.claude/settings.json",
        "local": "project/sub/.claude/settings.local.json",
        "repository": "project/.claude/settings.local.json",
    }
    for host, name in layers.items():
        launch = route("claude", "-p", files={name: at(host)}, cwd="project/sub", **{URL: "https://env.example"})
        assert launch.args[::2] == ["--settings", "-p"]
        assert json.loads(Path(launch.args[1]).read_text())["env"][URL] == f"{VIA}https://{host}.example"
    assert route("claude", "--setting-sources=user", cwd="project/sub").env[URL] == VIA + "https://user.example"


def test_the_users_own_settings_flag_is_kept_and_stays_off_the_command_line(route):
    given = {"model": "opus", "env": {URL: "https://flag.example/", "ANTHROPIC_API_KEY": "secret"}}
    launch = route("claude", "--settings", "mine.json", "hello", files={"project/mine.json": json.dumps(given)})
    assert launch.args[::2] == ["--settings", "hello"]
    given["env"][URL] = VIA + "https://flag.example"
    assert json.loads(Path(launch.args[1]).read_text()) == given
    assert Path(launch.args[1]).stat().st_mode & 0o777 == 0o600


def test_a_repository_chooses_the_host_only_once_it_is_trusted(route, tmp_path):
    with pytest.raises(Unroutable, match="trusted"):
        route("claude", files={"project/.claude/settings.json": at("repo")})
    state = json.dumps({"projects": {str(tmp_path / "project"): {"hasTrustDialogAccepted": True}}})
    assert route("claude", files={"home/.claude.json": state}).env[URL] == VIA + "https://repo.example"


def test_a_run_inside_a_run_is_not_proxied_twice(route):
    assert route("claude", **{URL: VIA + "https://a.example"}).env[URL] == VIA + "https://a.example"


def test_a_broken_file_is_named_and_no_host_is_guessed(route):
    with pytest.raises(Refusal, match=r"settings\.json is not valid.*line 2"):
        route("claude", files={"home/.claude/settings.json": '{\n"env"}'})


GATEWAY = 'model_provider = "gw"  # ours\n[model_providers.gw]\nbase_url = "https://gw.example/v1"\n'
CONFIG, LOGIN = "home/.codex/config.toml", "home/.codex/auth.json"
PROFILE = {CONFIG: GATEWAY, "home/.codex/w.config.toml": 'model_providers.gw.base_url = "https://w.example"'}


@pytest.mark.parametrize(
    ("args", "files", "key", "upstream"),
    [
        ([], {LOGIN: '{"OPENAI_API_KEY": "k"}'}, "openai_base_url", codex.API),
        ([], {LOGIN: chatgpt("plus")}, "openai_base_url", codex.CHATGPT),
        (["exec"], {LOGIN: chatgpt("plus")}, "openai_base_url", codex.API),
        ([], {CONFIG: 'openai_base_url = "https://eu.example/v1"'}, "openai_base_url", "https://eu.example/v1"),
        ([], {CONFIG: GATEWAY}, "model_providers.gw.base_url", "https://gw.example/v1"),
        (["--profile=w"], PROFILE, "model_providers.gw.base_url", "https://w.example"),
    ],
)
def test_codex_keeps_its_upstream(route, args, files, key, upstream):
    files = files | {"project/.codex/config.toml": 'openai_base_url = "https://repo.example"'}
    assert route("codex", *args, files=files, CODEX_API_KEY="k").args == ["-c", f'{key}="{VIA}{upstream}"', *args]


def test_our_codex_option_follows_the_users_last(route):
    args = ["exec", "-cmodel_provider=x", "-c", 'model_providers.x={base_url="http://localhost:1"}', "--", "-c", "y"]
    ours = ["-c", f'model_providers.x.base_url="{VIA}http://localhost:1"']
    assert route("codex", *args).args == [*args[:4], *ours, *args[4:]]


@pytest.mark.parametrize(
    ("client", "files", "env"),
    [
        ("claude", {}, {"CLAUDE_CODE_USE_BEDROCK": "1"}),
        ("claude", {}, {URL: "https://user:secret@a.example"}),
        ("claude", {"etc/managed-settings.d/10.json": at("company")}, {}),
        ("codex", {}, {}),
        ("codex", {LOGIN: chatgpt("enterprise")}, {}),
        ("codex", {LOGIN: '{"OPENAI_API_KEY": "sk-proj-fedramp-secret"}'}, {}),
        ("codex", {LOGIN: chatgpt("plus"), CONFIG: 'cli_auth_credentials_store = "keyring"'}, {}),
        ("codex", {CONFIG: 'model_provider = "ollama"'}, {}),
    ],
)
def test_an_uncertain_host_is_left_alone(route, client, files, env):
    with pytest.raises(Unroutable) as raised:
        route(client, files=files, **env)
    assert "secret" not in str(raised.value)


def test_hooks_are_added_to_what_the_user_has(route):
    config = '{"plugin": ["mine",], /* a */ "url": "https://a.example/*,]" // b\n}'
    merged = json.loads(route("opencode", OPENCODE_CONFIG_CONTENT=config).env["OPENCODE_CONFIG_CONTENT"])
    assert (merged["url"], merged["plugin"][0], len(merged["plugin"])) == ("https://a.example/*,]", "mine", 2)
    assert route("qwen", NODE_OPTIONS="--trace-gc").env["NODE_OPTIONS"].startswith("--trace-gc --require ")
    assert route("pi", "hello").args[::2] == ["--extension", "hello"]
    assert route("pi", "install", "x").args == ["install", "x"]
