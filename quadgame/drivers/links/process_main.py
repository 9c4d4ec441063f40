"""The two processes behind `ProcessLink`. They live while the daemon or the guardian holds a link.

The carrier opens the transports. Its parent, the spare, has the library loaded and the links' sockets open,
so it can fork a new carrier within milliseconds if that one dies or freezes.
"""

import contextlib
import json
import os
import pkgutil
import select
import socket
import time
import traceback

from quadgame.child_process import ignore_exit_signals
from quadgame.drivers.links.process import MAX_MESSAGE_BYTES, RETRY_S
from quadgame.drivers.links.relay import Relay, Request
from quadgame.linux import kill_process, open_process

_BEAT_S = 0.02
_PATIENCE_BEATS = 12  # counted and not timed, so that a pause of the whole computer is no freeze
_EXIT_PATIENCE_S = 1.0


class _Partner:
    """The other of the two processes."""

    def __init__(self, pid: int, heartbeats: socket.socket) -> None:
        self._process, self._heartbeats = open_process(pid), heartbeats
        self._missed = 0

    def is_alive(self) -> bool:
        """Waits for one beat, and kills a partner that has missed too many."""
        if select.select([self._process], [], [], _BEAT_S)[0]:
            return False
        self._missed += 1
        with contextlib.suppress(OSError):
            self._heartbeats.recv(1 << 12)
            self._missed = 0
        with contextlib.suppress(OSError):
            self._heartbeats.send(b".")
        if self._missed > _PATIENCE_BEATS:
            self.kill()
        return True

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            kill_process(self._process)

    def close(self) -> None:
        os.close(self._process)
        self._heartbeats.close()


def _carry(requests: list[Request], spare: _Partner) -> None:
    relays = [Relay(request) for request in requests]
    while not all(relay.ended.is_set() for relay in relays):
        if not spare.is_alive():
            if all(relay.failsafe and not relay.failsafe.busy for relay in relays):
                return  # every robot is at rest, so the daemon can start both processes anew
            time.sleep(_BEAT_S)
    deadline = time.monotonic() + _EXIT_PATIENCE_S
    while any(relay.receiver.is_alive() for relay in relays) and time.monotonic() < deadline:
        time.sleep(_BEAT_S * (not spare.is_alive()))


def _fork_carrier(requests: list[Request], inbox: socket.socket) -> tuple[int, _Partner]:
    ours, theirs = socket.socketpair(type=socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
    spare = _Partner(os.getpid(), theirs)
    if pid := os.fork():
        spare.close()
        return pid, _Partner(pid, ours)
    try:
        inbox.close()
        _carry(requests, spare)
        os._exit(0)  # a library's own threads must not keep the device
    finally:
        traceback.print_exc()
        os._exit(1)


def _new_requests(inbox: socket.socket) -> list[Request]:
    requests = []
    with contextlib.suppress(BlockingIOError):
        while (message := socket.recv_fds(inbox, MAX_MESSAGE_BYTES, 1))[0]:
            requests.append(Request(socket.socket(fileno=message[1][0]), *json.loads(message[0])))
            with contextlib.suppress(Exception):  # the carrier meets the same error, and reports it
                pkgutil.resolve_name(requests[-1].transport)
    return requests


def main() -> None:
    ignore_exit_signals()
    inbox = socket.socket(fileno=0)
    select.select([inbox], [], [])
    inbox.setblocking(False)
    requests = _new_requests(inbox)
    while requests:
        forked_at, added = time.monotonic(), []
        pid, carrier = _fork_carrier(requests, inbox)
        while carrier.is_alive() and not (added := _new_requests(inbox)):
            pass
        carrier.kill()  # two must never share the device
        carrier.close()
        if os.waitpid(pid, 0)[1] == 0 and not added:
            return
        requests += added
        time.sleep(max(forked_at + RETRY_S - time.monotonic(), 0.0))


if __name__ == "__main__":
    main()
