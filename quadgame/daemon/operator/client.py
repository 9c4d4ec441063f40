"""Finds and calls a running daemon. It imports next to nothing, since `estop` waits for it."""

import contextlib
import errno
import json
import os
import socket
import stat
import struct
import sys
from pathlib import Path
from typing import Any

from quadgame.errors import InputError
from quadgame.runtime_folder import distrust, is_trusted

_SERVICE_FOLDER = Path("/run/quadgame")
_USERS_FOLDERS = Path("/tmp")
_FOLDER_VARIABLE = "QUADGAME_RUNTIME_DIR"
_CONNECT_S = 5
_SOCKET_NAME = "control.sock"


def own_folder() -> Path:
    """The folder with a user's default socket, and a link to each of their daemons that has another."""
    return Path(os.environ.get(_FOLDER_VARIABLE) or _USERS_FOLDERS / f"quadgame-{os.getuid()}")


def own_socket() -> Path:
    return own_folder() / _SOCKET_NAME


def default_sockets() -> list[Path]:
    """The user's own socket, then the service's. One in a folder that cannot be trusted is left out."""
    sockets = []
    for folder in _default_folders():
        if is_trusted(folder):
            sockets.append(folder / _SOCKET_NAME)
        else:
            print(distrust(folder), file=sys.stderr)
    return sockets


def all_sockets(other_users: bool) -> list[Path]:
    """The sockets of the user's daemons and the service, then of other users. Some may be stale."""
    found = [path for folder in filter(is_trusted, _default_folders()) for path in _sockets_in(folder)]
    if other_users and not os.environ.get(_FOLDER_VARIABLE):
        for folder in _USERS_FOLDERS.glob("quadgame-[0-9]*"):
            # Only a user's own sockets in the folder of their own name: a link there may point anywhere.
            found += [
                path
                for path in _sockets_in(folder)
                if folder.name == f"quadgame-{_owner(folder)}" == f"quadgame-{_owner(path)}"
                and not folder.stat().st_mode & stat.S_IWOTH
            ]
    return list(dict.fromkeys(found))


def is_listening(path: Path) -> bool:
    """Whether a daemon has this socket, even one that is frozen or busy."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(path)) in (0, errno.EAGAIN)


def _default_folders() -> list[Path]:
    return [own_folder()] if os.environ.get(_FOLDER_VARIABLE) else [own_folder(), _SERVICE_FOLDER]


def _sockets_in(folder: Path) -> list[Path]:
    """The sockets in a folder, with the default one first."""
    paths = folder.glob("*.sock") if os.access(folder, os.R_OK) else ()
    return [
        Path(os.path.realpath(path)) for path in sorted(paths, key=lambda path: path.name != _SOCKET_NAME)
    ]


def _owner(path: Path) -> int | None:
    with contextlib.suppress(OSError):
        return path.lstat().st_uid
    return None


class NoDaemonError(InputError):
    pass


class Call:
    """Sends a command at once and waits later, so that a frozen daemon delays no other's e-stop."""

    def __init__(self, path: Path, command: str, timeout_s: float) -> None:
        self.path = path
        self._socket = socket.socket(socket.AF_UNIX)
        # Only a blocking connect waits its turn when the daemon's queue is full.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", _CONNECT_S, 0))
        try:
            self._socket.connect(str(path))
            self._socket.settimeout(timeout_s)
            self._socket.sendall(json.dumps({"command": command}).encode() + b"\n")
        except OSError as error:
            self._socket.close()
            if isinstance(error, PermissionError):
                raise NoDaemonError(
                    f"{path} is not yours to use; join the daemon's group and log in again"
                ) from None
            raise NoDaemonError(
                f"no daemon answers at {path} ({error.strerror or error}); start one with `quadgame run`, "
                "or name its socket with --socket"
            ) from None

    def reply(self) -> dict[str, Any]:
        """Waits for the reply, which holds `ok`, `messages` and the status."""
        try:
            with self._socket, self._socket.makefile("rb") as stream:
                return dict(json.loads(stream.readline(1 << 20)))
        except (OSError, ValueError):
            return {"ok": False, "messages": [f"the daemon at {self.path} did not answer; it may be frozen"]}
