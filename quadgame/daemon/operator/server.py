"""The control socket: one line of JSON in, one out."""

import asyncio
import contextlib
import json
import os
import socket
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import structlog

from quadgame.daemon.operator.client import own_folder
from quadgame.errors import InputError
from quadgame.runtime_folder import make_own_folder

_MAX_REQUEST_BYTES = 1024
_MAX_CLIENTS = 64  # beyond it the oldest goes, so that idle clients cannot lock `estop` out
_ACCEPT_EVERY_S = 0.002  # a flood of requests waits in the kernel, not on the loop
_CHECK_EVERY_S = 0.25  # that the socket's file is still there
_FOLDER_MODE = 0o750

Handler = Callable[[str], Awaitable[dict[str, Any]]]

log = structlog.get_logger()


class ControlSocket:
    """A socket for the owner and group, which a bare `estop` can find. It comes back if it is deleted."""

    def __init__(self, source: Path | int) -> None:
        """`source` is a path, or in the guardian the daemon's descriptor. May raise InputError."""
        self._link = own_folder().absolute() / f"{os.getpid()}.sock"
        if isinstance(source, Path):
            self.path = source.absolute()
            self._bind()
        else:
            self._server = socket.socket(fileno=source)
            self.path = Path(self._server.getsockname())
            self._inode = _inode(self.path)
            self._server.setblocking(False)

    async def serve(self, handle: Handler, hold: Callable[[list[int]], None] = lambda _: None) -> None:
        """Answers until it is cancelled. `hold` is given the descriptor, and that of each replacement."""
        while True:
            server = self._server
            hold([server.fileno()])
            accepting = asyncio.create_task(_accept_all(server, handle))
            try:
                while self._server is server:
                    await asyncio.sleep(_CHECK_EVERY_S)
                    self._restore()
            finally:
                accepting.cancel()
                await asyncio.wait([accepting])
            server.close()

    def close(self) -> None:
        self._server.close()
        with contextlib.suppress(OSError):
            if self._is_in_place():
                self.path.unlink()
            self._link.unlink()

    def _is_in_place(self) -> bool:
        return self._inode is not None and _inode(self.path) == self._inode

    def _restore(self) -> None:
        try:
            if not self._is_in_place():
                make_own_folder(self._link.parent, _FOLDER_MODE)
                if os.path.lexists(self.path) or not self.path.parent.is_dir():
                    self.path = self._link  # its name is taken or its folder gone; `estop` looks here too
                    self._link.unlink(missing_ok=True)
                self._bind()
                log.warning("the control socket was deleted, and has been made again", path=str(self.path))
            elif not os.path.lexists(self._link):
                self._make_link()
        except (InputError, OSError) as error:
            log.error("the control socket is gone; use the keys or Ctrl-C", reason=str(error))

    def _bind(self) -> None:
        with contextlib.ExitStack() as on_failure:
            server = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            try:
                make_own_folder(self._link.parent, _FOLDER_MODE)
                _clear_stale(self.path)
                server.bind(str(self.path))
                self.path.chmod(0o660)  # before it listens, so that no one else ever gets in
                self._make_link()
            except OSError as error:
                raise InputError(
                    f"cannot create the control socket {self.path}: {error.strerror or error}; "
                    "choose another with --socket"
                ) from None
            on_failure.pop_all()
        server.listen(32)  # short, or an `estop` would queue behind a flood
        server.setblocking(False)
        self._server, self._inode = server, _inode(self.path)

    def _make_link(self) -> None:
        if self._link != self.path:
            make_own_folder(self._link.parent, _FOLDER_MODE)
            self._link.unlink(missing_ok=True)
            self._link.symlink_to(self.path)


def _inode(path: Path) -> int | None:
    with contextlib.suppress(OSError):
        return path.lstat().st_ino
    return None


def _clear_stale(path: Path) -> None:
    if not path.is_socket():
        return
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(str(path))
        except ConnectionRefusedError:
            path.unlink()
            return
    raise InputError(f"a daemon already listens at {path}; stop it, or give this one another --socket")


async def _accept_all(server: socket.socket, handle: Handler) -> None:
    """Answers each client in a task of its own, until it is cancelled."""
    loop = asyncio.get_running_loop()
    clients: dict[asyncio.Task[None], None] = {}  # oldest first
    try:
        while True:
            with contextlib.suppress(OSError):
                connection, _ = await loop.sock_accept(server)
                task = loop.create_task(_answer(connection, handle))
                clients[task] = None
                task.add_done_callback(clients.pop)
                if len(clients) > _MAX_CLIENTS:
                    next(iter(clients)).cancel()
            await asyncio.sleep(_ACCEPT_EVERY_S)
    finally:
        for task in clients:
            task.cancel()


async def _answer(connection: socket.socket, handle: Handler) -> None:
    loop, request = asyncio.get_running_loop(), b""
    with connection, contextlib.suppress(OSError):
        while b"\n" not in request and len(request) < _MAX_REQUEST_BYTES:
            if not (data := await loop.sock_recv(connection, _MAX_REQUEST_BYTES)):
                return
            request += data
        try:
            command = str(json.loads(request)["command"])
        except (ValueError, TypeError, KeyError, RecursionError):
            reply = {"ok": False, "messages": ['send one short line such as {"command": "status"}']}
        else:
            reply = await asyncio.shield(handle(command))  # a reload outlives its client
        await loop.sock_sendall(connection, json.dumps(reply).encode() + b"\n")
