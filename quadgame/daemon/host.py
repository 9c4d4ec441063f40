"""What the daemon asks of the machine that it runs on: priority, and systemd's attention."""

import os
import socket
from pathlib import Path

_PRIORITY = 40  # below the kernel's interrupt threads, at 50


def raise_priority(above_daemon: bool = False) -> bool:
    """Real-time priority for all threads, present and future. False if it is refused.

    Call it before ZeroMQ starts: its threads abort the process if their priority changes as they begin.
    """
    try:
        for thread in Path("/proc/self/task").iterdir():
            os.sched_setscheduler(int(thread.name), os.SCHED_FIFO, os.sched_param(_PRIORITY + above_daemon))
    except OSError:
        return False
    return True


def drop_priority() -> None:
    """For the calling thread, and the processes that it starts."""
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


class Systemd:
    """The notify protocol. Does nothing outside a `Type=notify` unit."""

    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")  # so that no child speaks for us
        self._address = "\0" + address[1:] if address.startswith("@") else address

    def notify(self, *fields: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                try:
                    sender.sendto("\n".join(fields).encode(), socket.MSG_DONTWAIT, self._address)
                except OSError:
                    return  # systemd is busy; the next one follows within a second
