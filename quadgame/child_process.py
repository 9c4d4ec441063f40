"""What all child processes share: how they start, their priority, and what ends them."""

import ctypes
import os
import signal
import subprocess
import sys

_PR_SET_PDEATHSIG = 1
# Looked up now, since the dynamic loader is not safe to call between fork and exec.
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def python_module(name: str) -> list[str]:
    """The command that runs a module unbuffered, and imports nothing from the working directory."""
    return [sys.executable, "-P", "-u", "-m", name]


def drop_priority() -> None:
    """Gives normal priority to the calling thread, and to the processes that it starts."""
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


def ignore_exit_signals() -> None:
    """Keeps this process for the landing, although systemd signals the daemon's whole unit at once."""
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGABRT):
        signal.signal(number, signal.SIG_IGN)


def end_with_parent(signal_number: int) -> None:
    """Linux sends the signal, so it works even while this process spins in C. Elsewhere it does nothing."""
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, signal_number)


def end_group_with_me() -> None:
    """Kills this process's group, which it must lead, as soon as this process ends in any way.

    A shell in the group waits for the end of a pipe that only this process holds open.
    """
    if os.getpgrp() != os.getpid():
        return
    reading, writing = os.pipe()
    script = "trap '' HUP INT TERM; read line; kill -s KILL 0"
    subprocess.Popen(["/bin/sh", "-c", script], stdin=reading)
    os.close(reading)
    held = [writing]

    def let_go() -> None:
        while held:  # once only: a grandchild may use that number for something else
            os.close(held.pop())

    os.register_at_fork(after_in_child=let_go)
