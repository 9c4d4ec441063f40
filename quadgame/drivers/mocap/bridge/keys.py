"""A bridge's CURVE key: one file with the secret half, from which the public half follows."""

import os
import struct
from pathlib import Path

import zmq
from zmq.utils import z85

from quadgame.errors import InputError


def public_key(path: Path) -> str:
    """Makes the key first if there is no such file."""
    if not path.exists():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(zmq.curve_keypair()[1] + b"\n")
        except OSError as error:
            raise InputError(f"cannot make the key {path}: {error.strerror}") from None
    return zmq.curve_public(read_secret_key(path)).decode()


def read_secret_key(path: Path) -> bytes:
    try:
        key = path.read_bytes().strip()
        if len(z85.decode(key)) == 32:
            return key
    except OSError as error:
        raise InputError(f"cannot read the key {path}: {error.strerror}") from None
    except (ValueError, KeyError, struct.error):
        pass
    raise InputError(f"{path} holds no CURVE key: name a file that does not exist, and one is made")
