"""The control socket: one line of JSON in, one out."""

import asyncio
import contextlib
import json
import os
import socket
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

from quadgame.daemon.control_client import own_folder
from quadgame.errors import InputError

_MAX_REQUEST_BYTES = 1024
_MAX_CLIENTS = 64  # beyond it the oldest goes, so that idle clients cannot lock `estop` out
_ACCEPT_EVERY_S = 0.002  # a flood of requests waits in the kernel, not on the loop

Handler = Callable[[str], Awaitable[dict[str, Any]]]


@contextlib.contextmanager
def listening_at(path: Path) -> Iterator[socket.socket]:
    """A socket for the owner and group, which a bare `estop` can find."""
    path, folder = path.absolute(), own_folder()
    with socket.socket(socket.AF_UNIX) as server:
        try:
            folder.mkdir(mode=0o750, exist_ok=True)
            if folder.lstat().st_uid != os.getuid():
                raise InputError(f"{folder} belongs to another user; remove it, or set QUADGAME_RUNTIME_DIR")
            _clear_stale(path)
            server.bind(str(path))
        except OSError as error:
            raise InputError(
                f"cannot create the control socket {path}: {error.strerror or error}; "
                "choose another with --socket"
            ) from None
        path.chmod(0o660)  # before it listens, so that no one else ever gets in
        server.listen(32)  # short, or an `estop` would queue behind a flood
        server.setblocking(False)
        link = folder / f"{os.getpid()}.sock"
        link.unlink(missing_ok=True)
        link.symlink_to(path)
        try:
            yield server
        finally:
            link.unlink(missing_ok=True)
            path.unlink(missing_ok=True)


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


async def serve(server: socket.socket, handle: Handler) -> None:
    """Runs until it is cancelled."""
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
