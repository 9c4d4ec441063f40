"""Folders that hold Unix sockets. They lie in /tmp, where anyone can make one and a cleaner removes them."""

import contextlib
import os
import stat
from pathlib import Path
from typing import TYPE_CHECKING

from quadgame.errors import InputError

if TYPE_CHECKING:
    import zmq


def make_own_folder(folder: Path, mode: int) -> None:
    """Makes it if it is missing. Raises InputError if another user could put a socket in it."""
    folder.mkdir(mode=mode, exist_ok=True)
    if folder.lstat().st_uid != os.getuid() or not is_trusted(folder):
        raise InputError(distrust(folder))


def rebind_if_deleted(socket: "zmq.Socket[bytes]", endpoint: str) -> None:
    """Lets new subscribers reach an ipc:// endpoint whose file was deleted. The old ones stay connected."""
    import zmq

    path = Path(endpoint.removeprefix("ipc://"))
    if endpoint.startswith("ipc://") and not os.path.lexists(path):
        with contextlib.suppress(OSError, InputError, zmq.ZMQError):  # the next call tries again
            make_own_folder(path.parent, 0o700)
            socket.bind(endpoint)


def is_trusted(folder: Path) -> bool:
    """Whether it is missing, or was made by this user or by root, and is not open to all."""
    try:
        owner, mode, parent = folder.lstat().st_uid, folder.stat().st_mode, folder.absolute().parent.stat()
    except OSError:
        return not os.path.lexists(folder)
    # Such as the service's folder in /run, which root makes and then gives to the service's user.
    made_by_root = parent.st_uid == 0 and not parent.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return (owner in (0, os.getuid()) or made_by_root) and not mode & stat.S_IWOTH


def distrust(folder: Path) -> str:
    return (
        f"{folder} belongs to another user, or anyone may write to it, so its sockets cannot be trusted; "
        "remove it, or set QUADGAME_RUNTIME_DIR to a folder of your own"
    )
