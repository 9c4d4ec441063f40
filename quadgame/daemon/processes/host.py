"""What the daemon asks of the machine that it runs on: priority, locked memory, signals and systemd."""

import asyncio
import contextlib
import ctypes
import os
import resource
import signal
import socket
from collections.abc import Callable
from pathlib import Path

_PRIORITY = 40  # below the kernel's interrupt threads, at 50
_MCL_CURRENT, _MCL_FUTURE, _MCL_ONFAULT = 1, 2, 4


def raise_priority(above_daemon: bool = False) -> bool:
    """Locks memory, and gives real-time priority to all threads, present and future. Says if it got that.

    Call it before ZeroMQ starts: its threads abort the process if their priority changes as they begin.
    """
    _lock_memory()
    priority = os.sched_param(_PRIORITY + above_daemon)
    try:
        for thread in Path("/proc/self/task").iterdir():
            with contextlib.suppress(ProcessLookupError):  # it has ended meanwhile
                os.sched_setscheduler(int(thread.name), os.SCHED_FIFO, priority)
    except OSError:
        return False
    return True


def catch_exit_signals(on_signal: Callable[[str], None]) -> None:
    """Calls `on_signal` with the name of a signal that would have ended the process."""
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        if (number, signal.getsignal(number)) != (signal.SIGHUP, signal.SIG_IGN):  # as under `nohup`
            asyncio.get_running_loop().add_signal_handler(number, on_signal, number.name)
    for number in (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
        signal.signal(number, signal.SIG_IGN)  # Ctrl-Z must not freeze a flight


def _lock_memory() -> None:
    """Locks memory only if there is no limit, since past one every allocation would fail."""
    if resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] == resource.RLIM_INFINITY:
        # ONFAULT locks a page once it is used; without it all libraries and stacks would be loaded whole.
        ctypes.CDLL(None).mlockall(_MCL_CURRENT | _MCL_FUTURE | _MCL_ONFAULT)


class Systemd:
    """The notify protocol. Does nothing outside a `Type=notify` unit."""

    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")  # so that no child process can notify
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._unsent: dict[str, str] = {}  # by name

    def notify(self, *fields: str) -> None:
        """Sends without blocking. What a busy systemd does not take goes with the next call."""
        if self._address:
            self._unsent |= {field.partition("=")[0]: field for field in fields}
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.sendto("\n".join(self._unsent.values()).encode(), socket.MSG_DONTWAIT, self._address)
                self._unsent.clear()
