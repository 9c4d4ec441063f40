"""The process behind `ProcessLink`. It lives while the daemon or the guardian holds one of its sockets."""

import contextlib
import json
import os
import pkgutil
import select
import signal
import socket
import threading
import time

from quadgame.drivers.links.process import CLOSED, DATA, MAX_MESSAGE_BYTES, OPENED, QUERY, RETRY_S, Transport

_RECEIVE_S = 0.05
_EXIT_PATIENCE_S = 1.0


class Relay:
    """Passes one link's packets, on a thread for each direction, so that no robot waits for another."""

    def __init__(self, channel: socket.socket, transport: str, address: str) -> None:
        self.channel = channel
        channel.setblocking(True)
        self._transport: Transport | None = None
        self._state = CLOSED + f"{address} is being opened".encode()
        self._send_error: Exception | None = None
        self._ended = threading.Event()
        self.receiver = threading.Thread(target=self._keep_open, args=(transport, address), daemon=True)
        self.receiver.start()
        threading.Thread(target=self._send_all, daemon=True).start()

    def _keep_open(self, path: str, address: str) -> None:
        while not self._ended.is_set():
            try:
                with contextlib.closing(pkgutil.resolve_name(path)(address)) as transport:
                    self._receive_all(transport)
            except Exception as error:
                if (state := CLOSED + (str(error) or repr(error)).encode(errors="replace")) != self._state:
                    self._report(state)
                self._ended.wait(RETRY_S)

    def _receive_all(self, transport: Transport) -> None:
        self._transport, self._send_error = transport, None
        self._report(OPENED)
        try:
            while not self._ended.is_set():
                if packet := transport.receive(_RECEIVE_S):
                    self._tell(DATA + packet, socket.MSG_DONTWAIT)  # dropped while the daemon is frozen
                if self._send_error:
                    raise self._send_error
        finally:
            self._transport = None

    def _send_all(self) -> None:
        with contextlib.suppress(OSError):
            while message := self.channel.recv(MAX_MESSAGE_BYTES):
                try:
                    if message == QUERY:
                        self._tell(self._state)
                    elif transport := self._transport:
                        transport.send(message[1:])
                except Exception as error:
                    self._send_error = error
        self._ended.set()

    def _report(self, state: bytes) -> None:
        self._state = state
        self._tell(state)

    def _tell(self, message: bytes, flags: int = 0) -> None:
        with contextlib.suppress(OSError):
            self.channel.send(message, flags)


def main() -> None:
    # systemd signals the whole unit at once, but the robots still have to land through this process.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGABRT):
        signal.signal(number, signal.SIG_IGN)
    requests, relays = socket.socket(fileno=0), []
    while (request := socket.recv_fds(requests, MAX_MESSAGE_BYTES, 1))[0]:
        relays.append(Relay(socket.socket(fileno=request[1][0]), *json.loads(request[0])))
    for relay in relays:  # the daemon is gone, but the guardian may hold the links
        hang_up = select.poll()
        hang_up.register(relay.channel, select.POLLHUP)
        hang_up.poll()
    deadline = time.monotonic() + _EXIT_PATIENCE_S
    for relay in relays:
        relay.receiver.join(deadline - time.monotonic())
    os._exit(0)  # a library's own threads must not keep the device


if __name__ == "__main__":
    main()
