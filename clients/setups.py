"""Each CLI as a user might have set it up, with its provider on loopback and its own outside calls off.

In any text, $PROVIDER stands for the provider's URL and $FOLDPROOF for the command.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from foldproof.sim import Call

KEY = "dummy-key"
QUIET = {"privacy": {"usageStatisticsEnabled": False}, "general": {"enableAutoUpdate": False}}


@dataclass(frozen=True)
class Setup:
    client: str
    args: list[str]  # the prompt follows these
    resume: list[str]
    shell: Callable[[str], Call]
    rules: str  # the file of project instructions
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # under its home
    detour: Call | None = None  # a call that changes the client's state, made once in each task
    edits_history: bool = False  # it is known to rewrite its own messages on a resume
    plugin: bool = False


CLAUDE = Setup(
    "claude",
    ["--allowedTools", "Bash,mcp__foldproof", "-p"],
    ["--continue"],
    lambda command: Call("Bash", {"command": command}),
    "CLAUDE.md",
    {"ANTHROPIC_API_KEY": KEY}
    | dict.fromkeys(("DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER"), "1")
    | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "ENABLE_TOOL_SEARCH": "true"},
    {".claude/settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": "$PROVIDER"}})},
    Call("ToolSearch", {"query": "select:WebFetch"}),
)
CODEX_CONFIG = """
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
"""
CODEX = Setup(
    "codex",
    ["exec", "--skip-git-repo-check", "-c", "sandbox_mode=danger-full-access"],
    ["resume", "--last"],
    lambda command: Call("exec", f"text((await tools.exec_command({json.dumps({'cmd': command})})).output)"),
    "AGENTS.md",
    {"CODEX_API_KEY": KEY},
    {".codex/config.toml": CODEX_CONFIG + 'openai_base_url = "$PROVIDER/v1"'},
)
CODEX_GATEWAY = """
model = "gpt-5.5"
model_provider = "gateway"
model_providers.gateway = { name = "gateway", base_url = "$PROVIDER/v1", env_key = "CODEX_API_KEY" }
"""
OPENCODE = Setup(
    "opencode",
    ["run", "-m", "anthropic/claude-sonnet-4-5"],
    ["--continue"],
    lambda command: Call("bash", {"command": command, "description": "Read a file"}),
    "AGENTS.md",
    {"ANTHROPIC_API_KEY": KEY, "npm_config_offline": "true"}
    | {f"OPENCODE_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")},
    {
        ".config/opencode/opencode.json": json.dumps(
            {"provider": {"anthropic": {"options": {"baseURL": "$PROVIDER/v1"}}}}
        )
    },
)
GEMINI_SETTINGS = QUIET | {"security": {"auth": {"selectedType": "gemini-api-key"}}}
QWEN_SETTINGS = QUIET | {
    "security": {"auth": {"selectedType": "openai"}},
    "model": {"name": "qwen3-coder-plus"},
    "modelProviders": {"openai": [{"id": "qwen3-coder-plus", "baseUrl": "$PROVIDER/v1", "envKey": "OPENAI_API_KEY"}]},
}
CODEX_MCP = """
[mcp_servers.foldproof]
command = "$FOLDPROOF"
args = ["mcp"]
env_vars = ["FOLDPROOF_DATA_DIR"]
required = true
omit_tools_from = ["deferred", "code_mode"]
default_tools_approval_mode = "approve"
"""
MCP = {"command": "$FOLDPROOF", "args": ["mcp"]}

SETUPS = {
    "claude": CLAUDE,
    "claude-plugin": replace(
        CLAUDE, args=["--mcp-config", json.dumps({"mcpServers": {"foldproof": MCP}}), *CLAUDE.args], plugin=True
    ),
    "codex": CODEX,
    "codex-gateway": replace(
        CODEX,
        shell=lambda command: Call("exec_command", {"cmd": command}),
        files={".codex/config.toml": CODEX_CONFIG + CODEX_GATEWAY},
    ),
    "codex-plugin": replace(CODEX, files={name: text + CODEX_MCP for name, text in CODEX.files.items()}, plugin=True),
    "gemini": Setup(
        "gemini",
        ["--yolo", "-m", "gemini-3-pro-preview", "-p"],
        ["--resume", "latest"],
        lambda command: Call("run_shell_command", {"command": command}),
        "GEMINI.md",
        {"GEMINI_CLI_TRUST_WORKSPACE": "true"},
        {
            ".gemini/settings.json": json.dumps(GEMINI_SETTINGS),
            ".gemini/.env": f"GEMINI_API_KEY={KEY}\nGOOGLE_GEMINI_BASE_URL=$PROVIDER\n",
        },
        edits_history=True,
    ),
    "opencode": OPENCODE,
    "opencode-plugin": replace(
        OPENCODE,
        env=OPENCODE.env
        | {
            "OPENCODE_CONFIG_CONTENT": json.dumps(
                {"mcp": {"foldproof": {"type": "local", "command": ["$FOLDPROOF", "mcp"]}}}
            )
        },
        plugin=True,
    ),
    "pi": Setup(
        "pi",
        ["--model", "anthropic/claude-sonnet-4-5", "-p"],
        ["--continue"],
        lambda command: Call("bash", {"command": command}),
        "AGENTS.md",
        {"ANTHROPIC_API_KEY": KEY, "PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"},
        {".pi/agent/models.json": json.dumps({"providers": {"anthropic": {"baseUrl": "$PROVIDER"}}})},
    ),
    "qwen": Setup(
        "qwen",
        ["--yolo", "-p"],
        ["--continue"],
        lambda command: Call("run_shell_command", {"command": f"{command}; sleep 0.2"}),  # or it may drop the output
        "QWEN.md",
        {"OPENAI_API_KEY": KEY},
        {".qwen/settings.json": json.dumps(QWEN_SETTINGS)},
        edits_history=True,
    ),
}
