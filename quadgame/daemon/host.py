"""What the daemon asks of the machine that it runs on: priority, and systemd's attention."""

import os
import socket
from pathlib import Path

_PRIORITY = 40  # below the kernel's interrupt threads, at 50


def raise_priority() -> bool:
    """Real-time priority for the present threads, ZeroMQ's among them, but for no child. False if refused."""
    try:
        for thread in Path("/proc/self/task").iterdir():
            os.sched_setscheduler(
                int(thread.name), os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(_PRIORITY)
            )
    except OSError:
        return False
    return True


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
