"""Runs the client as if the shell had started it."""

import os
import signal
import subprocess

from foldproof.errors import Refusal
from foldproof.launch.launch import Launch

FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)
PASSED_ON = (*FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


def run(launch: Launch, lease: int) -> int:
    """The exit status, as a shell reports it. The client shares the lease, so its proxy outlives a killed launcher."""
    started: list[subprocess.Popen[bytes]] = []
    early: list[int] = []

    def pass_on(number: int, _: object) -> None:
        if not started:
            early.append(number)
        # The terminal has signalled the client too, and a second Ctrl-C would make it quit.
        elif number not in FROM_KEYBOARD or not _in_foreground():
            started[0].send_signal(number)

    heeded = [number for number in PASSED_ON if signal.getsignal(number) is not signal.SIG_IGN]  # as under nohup
    before = {number: signal.signal(number, pass_on) for number in heeded}
    try:
        os.set_inheritable(lease, True)
        started.append(subprocess.Popen([launch.program, *launch.args], env=launch.env, close_fds=False))
        for waiting in early:
            started[0].send_signal(waiting)
        status = started[0].wait()
    except OSError as error:
        raise Refusal(f"cannot start {launch.program}: {error.strerror}") from None
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return 128 - status if status < 0 else status


def _in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
