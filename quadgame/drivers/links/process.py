"""A link that lives in a process of its own, for a vendor's library that blocks or owns threads.

The daemon exchanges messages with that process over a socket, and the guardian inherits the socket.
`process_main.py` is the other side.
"""

import asyncio
import contextlib
import json
import os
import socket
import subprocess
import threading
from typing import Protocol

from quadgame.child_process import drop_priority, python_module
from quadgame.drivers.links.api import LinkListener, SocketLink

# The first byte of a message. QUERY asks for OPENED or CLOSED; a reason follows CLOSED.
DATA, OPENED, CLOSED, QUERY = b"D", b"O", b"C", b"?"
MAX_MESSAGE_BYTES = 1 << 16
RETRY_S = 0.25

_SEND_BUFFER_BYTES = 1 << 13  # about 20 small packets, so that a stalled transport queues few stale ones

_processes: dict[str, socket.socket] = {}  # by key: the socket on which each takes new links


class Transport(Protocol):
    """Carries packets through a vendor's library. Any call may block, or raise to say why the link broke.

    It is then closed, and a new one is made. `send` and `receive` are called from two threads.
    If the library is beyond repair, `receive` raises SystemExit with the reason, and gets a new process.
    """

    def __init__(self, address: str) -> None: ...

    def send(self, packet: bytes) -> None: ...

    def receive(self, timeout_s: float) -> bytes:
        """The next packet, or b"" if none comes in time."""

    def close(self) -> None: ...


class ProcessLink(SocketLink):
    """A driver subclasses it to add the `wire` that its transport reaches in mock mode."""

    def __init__(self, transport: str, address: str, key: str = "") -> None:
        """`transport` is `module:Class`. Links with one `key`, such as a radio, share a process."""
        self.address, self._transport, self._key = address, transport, key or address
        self._connected = False
        self._restart: asyncio.TimerHandle | None = None

    def open(self, listener: LinkListener) -> None:
        self._listener, self._loop = listener, asyncio.get_running_loop()
        if self._socket:  # inherited. It counts as connected until the process answers otherwise
            with contextlib.suppress(OSError):
                while self._socket.recv(MAX_MESSAGE_BYTES):  # replies to the daemon
                    pass
            with contextlib.suppress(OSError):
                self._socket.send(QUERY)
            self._on_message(OPENED)
        else:
            self._socket = _request(self._key, (self._transport, self.address, self.failsafe))
        self._loop.add_reader(self._socket, self._read, self._socket)

    def send(self, data: bytes) -> None:
        if self._connected and self._socket:
            with contextlib.suppress(OSError):  # if the buffer is full, the next packet replaces this one
                self._socket.send(DATA + data)

    def close(self) -> None:
        if self._restart:
            self._restart.cancel()
        super().close()
        self._connected = False

    def _read(self, source: socket.socket) -> None:
        try:
            message = source.recv(MAX_MESSAGE_BYTES)
        except BlockingIOError:
            return
        except OSError:
            message = b""
        if message:
            self._on_message(message)
        else:
            self.close()
            self._restart = self._loop.call_later(RETRY_S, self.open, self._listener)
            self._listener.closed(f"the process that holds {self.address} ended; starting another")

    def _on_message(self, message: bytes) -> None:
        kind, content = message[:1], message[1:]
        if kind == DATA:
            self._listener.received(content)
        elif kind == CLOSED:
            self._connected = False
            self._listener.closed(content.decode())
        elif not self._connected:
            self._connected = True
            self._listener.opened()


def _request(key: str, link: tuple[str, str, str]) -> socket.socket:
    """Has the key's process, which is started if need be, open a transport. Returns the link's socket."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
    ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
    request = [json.dumps(link).encode()]
    with theirs:
        try:
            socket.send_fds(_processes[key], request, [theirs.fileno()])
        except (KeyError, ConnectionError):
            if key in _processes:
                _processes[key].close()
            _processes[key], stdin = socket.socketpair(type=socket.SOCK_SEQPACKET)
            socket.send_fds(_processes[key], request, [theirs.fileno()])
            threading.Thread(target=_run_process, args=(stdin,), daemon=True).start()  # spawning blocks
    return ours


def _run_process(stdin: socket.socket) -> None:
    drop_priority()  # a library may spin
    argv = python_module("quadgame.drivers.links.process_main")
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # it forks, so loading a library must start no thread
    with stdin:
        process = subprocess.Popen(argv, stdin=stdin.fileno(), stdout=2, env=env, start_new_session=True)
    process.wait()
