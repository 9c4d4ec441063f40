"""The daemon's child processes. Each has a socket to the daemon as its stdin, and its output is logged."""

import asyncio
import contextlib
import fcntl
import os
import signal
import socket
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgpack
import structlog

from quadgame.child_process import drop_priority
from quadgame.daemon.event_loop import running_loop
from quadgame.linux import open_process

_DRAIN_EVERY_S = 0.1
_PING_EVERY_S = 0.125
_LOAD_S = 180.0  # how long a supervised child may take over its first message
_PIPE_BYTES = 1 << 18  # read per drain: a child that prints faster slows only itself
_LINES_SHOWN = 4  # per drain

log = structlog.get_logger()

# Spawning blocks. One lasting thread does it all, as a worker is killed when the thread that made it ends.
_spawner = ThreadPoolExecutor(1)


class Child(asyncio.BufferedProtocol):
    """A child process that speaks msgpack. It starts in the background, and may be sent messages at once."""

    def __init__(
        self,
        name: str,
        argv: list[str],
        on_message: Callable[[Any], None] = lambda message: None,
        on_start: Callable[[int, int], None] = lambda stdin, stdout: None,  # is given our ends of them
        shared: Sequence[int] = (),  # further descriptors that it inherits
        leaves_children: bool = False,  # they run on after its end; the caller must end its process group
        urgent: bool = False,  # its messages are read ahead of the loop's other work
    ) -> None:
        self.name = name
        self._leaves_children, self._urgent = leaves_children, urgent
        self._unanswered = 0  # pings
        self.has_answered = False
        self.exit_code: int | None = None
        self._on_message, self._on_start, self._shared = on_message, on_start, shared
        self._loop = asyncio.get_running_loop()
        self._process: subprocess.Popen[bytes] | None = None
        self._transport: asyncio.Transport | None = None
        self._early: list[object] = []
        self._killed = False
        self._buffer = memoryview(bytearray(1 << 16))
        self._unpacker = msgpack.Unpacker(use_list=False, strict_map_key=False, max_buffer_size=48 << 20)
        self._packer = msgpack.Packer()
        self.ended = self._loop.create_task(self._run(argv))  # its result says how

    def send(self, message: object) -> None:
        if self._transport is None:
            self._early.append(message)
        elif not self._transport.is_closing():
            self._transport.write(self._packer.pack(message))

    def kill(self) -> None:
        self._killed = True
        if self._process and self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                (os.kill if self._leaves_children else os.killpg)(self._process.pid, signal.SIGKILL)

    @property
    def group(self) -> int | None:
        """The id of its process group, once it has started."""
        return self._process.pid if self._process else None

    async def supervise(self, patience_s: float) -> str:
        """Pings it, and kills it if it sends nothing for this long. Returns how it ended.

        Pings are counted, not seconds, so that a pause of the daemon's own is not blamed on the child.
        """
        while not (await asyncio.wait([self.ended], timeout=_PING_EVERY_S))[0]:
            if self._unanswered * _PING_EVERY_S >= (patience_s if self.has_answered else _LOAD_S):
                self.kill()
                await asyncio.shield(self.ended)
                return "froze, and was killed"
            self._unanswered += 1
            if self.has_answered:
                self.send(None)
        return self.ended.result()

    def dismiss(self, patience_s: float) -> None:
        """Close its stdin, which tells it to finish, and kill it if it has not in time."""
        if self._transport is None:
            self.kill()
            return
        with contextlib.suppress(OSError):
            self._transport.write_eof()
        timer = self._loop.call_later(patience_s, self.kill)
        self.ended.add_done_callback(lambda _: timer.cancel())

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        if self._urgent:
            self._descriptor = transport.get_extra_info("socket").fileno()
            running_loop().add_urgent_reader(self._descriptor, self._read)

    def connection_lost(self, exc: Exception | None) -> None:
        if self._urgent:
            running_loop().remove_urgent_reader(self._descriptor)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        try:
            self._unpacker.feed(self._buffer[:nbytes])
            messages = list(self._unpacker)
        except (ValueError, TypeError, msgpack.UnpackException):
            self.kill()
            return
        self._unanswered, self.has_answered = 0, True
        for message in messages:
            self._on_message(message)

    def _read(self) -> None:
        try:
            count = os.readv(self._descriptor, (self._buffer,))
        except OSError:
            return  # the transport reads this socket too, and deals with its end
        self.buffer_updated(count)

    async def _run(self, argv: list[str]) -> str:
        with contextlib.ExitStack() as stack:
            try:
                ours, theirs = map(stack.enter_context, socket.socketpair())
                with theirs:
                    process = self._process = await self._loop.run_in_executor(
                        _spawner, _spawn, argv, theirs, self._shared
                    )
            except OSError as error:
                return f"could not be started ({error.strerror})"
            assert process.stdout
            output = stack.enter_context(process.stdout).fileno()
            exit_fd = open_process(process.pid)
            stack.callback(os.close, exit_fd)
            self._transport, _ = await self._loop.create_unix_connection(lambda: self, sock=ours)
            stack.callback(self._transport.abort)
            self._on_start(ours.fileno(), output)
            for message in self._early:
                self.send(message)
            if self._killed:
                self.kill()
            await self._watch(exit_fd, output)
            self.kill()  # whatever it has left running
            code = self.exit_code = process.wait()
        return f"exited with status {code}" if code >= 0 else f"was ended by {signal.strsignal(-code)}"

    async def _watch(self, exit_fd: int, output: int) -> None:
        exited = asyncio.Event()
        self._loop.add_reader(exit_fd, exited.set)
        waiting = self._loop.create_task(exited.wait())
        try:
            while not waiting.done():
                await asyncio.wait([waiting], timeout=_DRAIN_EVERY_S)
                self._log_output(output)
        finally:
            self._loop.remove_reader(exit_fd)

    def _log_output(self, output: int) -> None:
        with contextlib.suppress(BlockingIOError):
            data = os.read(output, _PIPE_BYTES)
            for line in data[-2000:].decode(errors="replace").splitlines()[-_LINES_SHOWN:]:
                log.warning(f"{self.name} says", line=line)


def _spawn(argv: list[str], channel: socket.socket, shared: Sequence[int]) -> subprocess.Popen[bytes]:
    drop_priority()  # or a spinning planner would starve the machine
    # A session of its own keeps the terminal's Ctrl-C from it, and lets one signal reach its children too.
    process = subprocess.Popen(
        argv,
        stdin=channel.fileno(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        pass_fds=shared,
    )
    assert process.stdout
    os.set_blocking(process.stdout.fileno(), False)
    with contextlib.suppress(PermissionError):  # over the user's quota of pipe memory
        fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return process
