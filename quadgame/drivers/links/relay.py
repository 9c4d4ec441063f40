"""Passes packets between one `ProcessLink` and its transport, in the link's process."""

import contextlib
import os
import pkgutil
import select
import socket
import threading
import time
from typing import NamedTuple

from quadgame.drivers.links.api import Failsafe
from quadgame.drivers.links.process import CLOSED, DATA, MAX_MESSAGE_BYTES, OPENED, QUERY, RETRY_S, Transport

_RECEIVE_S = 0.05
_POLL_S = 0.02


class Request(NamedTuple):
    channel: socket.socket
    transport: str
    address: str
    failsafe: str


class Relay:
    """It has a thread for each direction, so that no robot waits for another."""

    def __init__(self, request: Request) -> None:
        self._channel = request.channel
        self._channel.setblocking(True)
        self.failsafe: Failsafe | None = (
            pkgutil.resolve_name(request.failsafe)() if request.failsafe else None
        )
        self.ended = threading.Event()
        self._transport: Transport | None = None
        self._state = CLOSED + f"{request.address} is being opened".encode()
        self._send_error: Exception | None = None
        self.receiver = threading.Thread(target=self._keep_open, args=(request,), daemon=True)
        self.receiver.start()
        threading.Thread(target=self._send_all, daemon=True).start()
        if not self.failsafe:
            threading.Thread(target=self._end_at_hang_up, daemon=True).start()

    def _keep_open(self, request: Request) -> None:
        while not self.ended.is_set():
            try:
                with contextlib.closing(
                    pkgutil.resolve_name(request.transport)(request.address)
                ) as transport:
                    self._receive_all(transport)
            except Exception as error:
                self._report_closed(error)
                self.ended.wait(RETRY_S)

    def _receive_all(self, transport: Transport) -> None:
        self._transport, self._send_error = transport, None
        self._report(OPENED)
        try:
            while not self.ended.is_set():
                if packet := transport.receive(_RECEIVE_S):
                    self._tell(DATA + packet, socket.MSG_DONTWAIT)  # dropped while the daemon is frozen
                if self._send_error:
                    raise self._send_error
        except SystemExit as error:
            self._report_closed(error)
            os._exit(1)
        finally:
            self._transport = None

    def _send_all(self) -> None:
        with contextlib.suppress(OSError):
            while message := self._next_message():
                if message == QUERY:
                    self._tell(self._state)
                    continue
                if self.failsafe:
                    self.failsafe.heard(time.monotonic(), message[1:])
                self._send(message[1:])
        while self.failsafe and self.failsafe.busy:
            time.sleep(_POLL_S)
            self._send(self.failsafe.poll(time.monotonic()))
        self.ended.set()

    def _next_message(self) -> bytes:
        """Runs the failsafe while it waits. Empty when neither daemon nor guardian holds the link."""
        while self.failsafe:
            waiting = select.select([self._channel], [], [], _POLL_S)[0]
            self._send(self.failsafe.poll(time.monotonic()))
            if waiting:
                break
        return self._channel.recv(MAX_MESSAGE_BYTES)

    def _end_at_hang_up(self) -> None:
        """Even if the transport's `send` hangs."""
        hang_up = select.poll()
        hang_up.register(self._channel, select.POLLHUP)
        hang_up.poll()
        time.sleep(_RECEIVE_S)  # for the last messages
        self.ended.set()

    def _send(self, packet: bytes) -> None:
        try:
            if packet and (transport := self._transport):
                transport.send(packet)
        except Exception as error:
            self._send_error = error

    def _report_closed(self, error: BaseException) -> None:
        if (state := CLOSED + (str(error) or repr(error)).encode(errors="replace")) != self._state:
            self._report(state)

    def _report(self, state: bytes) -> None:
        self._state = state
        self._tell(state)

    def _tell(self, message: bytes, flags: int = 0) -> None:
        with contextlib.suppress(OSError):
            self._channel.send(message, flags)
