"""Finds and calls a running daemon. It imports next to nothing, since `estop` waits for it."""

import json
import os
import socket
import struct
from pathlib import Path
from typing import Any

from quadgame.errors import InputError

_SERVICE_FOLDER = Path("/run/quadgame")
_FOLDER_VARIABLE = "QUADGAME_RUNTIME_DIR"
_CONNECT_S = 5
_SOCKET_NAME = "control.sock"


def own_folder() -> Path:
    """Holds a user's default socket, and a link to each of their daemons that has another."""
    return Path(os.environ.get(_FOLDER_VARIABLE) or f"/tmp/quadgame-{os.getuid()}")


def own_socket() -> Path:
    return own_folder() / _SOCKET_NAME


def default_sockets() -> list[Path]:
    """The user's own, then the service's."""
    return (
        [own_socket()] if os.environ.get(_FOLDER_VARIABLE) else [own_socket(), _SERVICE_FOLDER / _SOCKET_NAME]
    )


def all_sockets() -> list[Path]:
    """Of every local daemon that the user can see. Some may be left over from one that was killed."""
    folders = [path.parent for path in default_sockets()]
    if not os.environ.get(_FOLDER_VARIABLE):
        folders += Path("/tmp").glob("quadgame-[0-9]*")
    found = [path for folder in folders if os.access(folder, os.R_OK) for path in folder.glob("*.sock")]
    return list(dict.fromkeys(Path(os.path.realpath(path)) for path in found))


class NoDaemonError(InputError):
    pass


class Call:
    """Sends at once and waits later, so that one frozen daemon delays no other's e-stop."""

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
        """Holds `ok`, `messages` and the status."""
        try:
            with self._socket, self._socket.makefile("rb") as stream:
                return dict(json.loads(stream.readline(1 << 20)))
        except (OSError, ValueError):
            return {"ok": False, "messages": [f"the daemon at {self.path} did not answer; it may be frozen"]}
