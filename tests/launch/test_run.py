"""`foldproof run` as a process, with small programs in the place of the real clients."""

import fcntl
import json
import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from foldproof.launch.address import find
from foldproof.launch.shared import LOG, locked
from foldproof.sim import Provider

FOLDPROOF = str(Path(sys.executable).with_name("foldproof"))
# It makes one request for each line that it reads, and exits with the number of interrupts that it has had.
CLAUDE = """
import json, os, signal, sys, threading, urllib.request
interrupts = []
def count():  # a handler would not run for a signal that came just before a blocking read
    while signal.sigwait([signal.SIGINT]):
        interrupts.append(1)
        os.write(1, b"interrupted\\n")
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
threading.Thread(target=count, daemon=True).start()
print(json.dumps([os.environ["ANTHROPIC_BASE_URL"], *sys.argv[1:]]), flush=True)
for line in sys.stdin:
    body = {"model": "claude-sonnet-4-5", "max_tokens": 9, "messages": [{"role": "user", "content": line}]}
    body["tools"] = [{"name": "read", "input_schema": {"type": "object"}}]
    reply = urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", json.dumps(body).encode())
    print(json.load(reply)["content"][-1]["text"], flush=True)
sys.exit(len(interrupts))
"""
GEMINI = """#!/usr/bin/env node
const tools = [{ functionDeclarations: [{ name: "read" }] }];
const body = JSON.stringify({ contents: [{ role: "user", parts: [{ text: "Hi" }] }], tools });
(async () => {
  for (const path of ["/v1beta/models/gemini-3-pro:generateContent", "/other"])
    await (await fetch(process.env.ANTHROPIC_BASE_URL + path, { method: "POST", body })).text();
})();
"""


class Desk:
    def __init__(self, folder, provider, stack):
        self.folder, self.provider, self._stack = folder, provider, stack
        self.data = folder / "data"
        self.env = {"HOME": str(folder), "PATH": str(folder), "ANTHROPIC_BASE_URL": provider.url}
        self.env |= {"FOLDPROOF_DATA_DIR": str(self.data), "FOLDPROOF_PORT": "0"}
        self.program("claude", f"#!{sys.executable}\n{CLAUDE}")

    def program(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o700)

    def start(self, *args, before=(), **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
        command = [*before, FOLDPROOF, "run", *args]
        run = subprocess.Popen(command, env=self.env, cwd=self.folder, text=True, start_new_session=True, **pipes)
        return self._stack.enter_context(run)

    def claude(self, *flags):
        run = self.start(*flags, "claude")
        return run, json.loads(run.stdout.readline())[0]

    def wait_for_the_proxy_to_stop(self):
        with locked(self.data / "lock", fcntl.LOCK_EX):
            assert find(self.data) is None


@pytest.fixture
def desk(tmp_path):
    with Provider() as provider, ExitStack() as stack:
        yield Desk(tmp_path, provider, stack)


def ask(run):
    print("Hello", file=run.stdin, flush=True)
    return run.stdout.readline()


def test_the_client_gets_its_arguments_and_the_user_gets_a_summary(desk):
    (desk.folder / "logging.py").write_text("raise SystemExit('the project was imported')")
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        desk.env["http_proxy"] = f"http://127.0.0.1:{dead.getsockname()[1]}"
        args = ["--help", "--port", "1", "--", "a b; $c"]
        output, errors = desk.start("claude", *args).communicate("Hello\n")
    url, *given = json.loads(output.splitlines()[0])
    assert given == args and url.endswith(f"/bili/{desk.provider.url}")
    assert desk.provider.last.request.tool("compress")
    assert errors.startswith("foldproof: requests 1 · folds 0 · peak context ") and errors.count("\n") == 1
    desk.wait_for_the_proxy_to_stop()
    assert {path.stat().st_mode & 0o077 for path in (desk.data, *desk.data.iterdir())} == {0}


def test_two_runs_share_a_proxy_that_lasts_until_the_last_client_ends(desk):
    first, second = desk.start("claude"), desk.start("claude")
    assert first.stdout.readline() == second.stdout.readline()
    first.communicate()
    second.kill()  # the launcher alone
    assert ask(second) == "Done.\n"
    second.communicate()
    third, _ = desk.claude()  # it may arrive while the proxy is stopping
    assert ask(third) == "Done.\n"
    third.communicate()
    desk.wait_for_the_proxy_to_stop()


def test_a_served_proxy_is_reused_left_running_and_its_other_settings_are_told(desk, make_rig):
    rig = make_rig(window=40_000)
    run, url = desk.claude("--data-dir", str(rig.folder), "--window", "50000")
    assert url.startswith(rig.proxy.url + "/") and "window = 40000" in run.communicate()[1]
    assert find(rig.folder).url == rig.proxy.url


def test_whatever_else_holds_the_port_is_sent_nothing(desk):
    with Provider() as stranger:
        desk.data.mkdir()
        (desk.data / "address").write_text(json.dumps([stranger.port, {}]))
        run, _ = desk.claude("--port", str(stranger.port))
        assert ask(run) == "Done.\n" and stranger.requests == []


def test_the_proxy_logs_to_a_file_and_not_to_the_terminal(desk):
    desk.provider.close()
    errors = desk.start("claude").communicate("Hello\n")[1]
    assert desk.provider.url in (desk.data / LOG).read_text() and desk.provider.url not in errors


def test_a_proxy_that_cannot_start_says_why(desk):
    desk.data.mkdir()
    (desk.data / "ledger.db").write_text("not a database" * 100)
    run = desk.start("claude")
    output, errors = run.communicate()
    assert (run.returncode, output) == (1, "") and "ledger.db" in errors and "Traceback" not in errors


def test_signals_and_the_exit_status_are_passed_on(desk):
    run, _ = desk.claude()
    run.send_signal(signal.SIGINT)
    assert run.stdout.readline() == "interrupted\n" and ask(run) == "Done.\n"
    run.communicate()
    assert run.returncode == 1
    run, _ = desk.claude()
    run.terminate()
    assert run.wait() == 128 + signal.SIGTERM


def test_ctrl_c_reaches_the_client_once_and_spares_the_proxy(desk):
    keyboard, terminal = pty.openpty()
    take = "import fcntl, os, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0); os.execv(sys.argv[1], sys.argv[1:])"
    run = desk.start("claude", before=[sys.executable, "-c", take], stdin=terminal)
    run.stdout.readline()
    os.write(keyboard, b"\x03")
    assert run.stdout.readline() == "interrupted\n"
    time.sleep(0.2)  # for a second one to arrive, if it is coming
    os.write(keyboard, b"Hello\n\x04")
    assert run.communicate()[0] == "Done.\n" and run.returncode == 1
    os.close(keyboard)
    os.close(terminal)


def test_a_missing_client_gets_the_command_that_installs_it(desk):
    run = desk.start("codex")
    assert "npm install -g @openai/codex" in run.communicate()[1] and run.returncode == 127


def test_a_client_that_cannot_be_routed_runs_as_it_would_have(desk):
    desk.env["CLAUDE_CODE_USE_VERTEX"] = "1"
    run, url = desk.claude()
    assert url == desk.provider.url and "without the proxy" in run.communicate()[1]


@pytest.mark.parametrize(("script", "hooked"), [("@google/gemini-cli/cli.js", True), ("another/tool.js", False)])
def test_the_hook_moves_the_agents_model_requests_and_nothing_else(desk, script, hooked):
    desk.program(script, GEMINI)
    (desk.folder / "gemini").symlink_to(desk.folder / script)
    (desk.folder / "node").symlink_to(shutil.which("node") or "node-is-not-installed")
    run = desk.start("gemini")
    assert ("requests 1" in run.communicate()[1], run.returncode) == (hooked, 0)
    model, other = desk.provider.requests
    assert bool(model.request.tool("compress")) == hooked
    assert (model.connection != other.connection) or not hooked
