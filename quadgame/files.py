"""Writing a result so that a crash leaves the old file or the new one, never half of either."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from quadgame.errors import InputError


def check_output(path: Path, force: bool) -> None:
    """Refuse before the work is done, not after."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.exists() and not force:
        raise InputError(f"{path} exists; name another file, or add --force to replace it")
    if not is_writable_folder(folder := nearest_existing(path.absolute().parent)):
        raise InputError(f"cannot write {path}: {folder} is not a writable folder; choose another place")


def nearest_existing(folder: Path) -> Path:
    """The absolute `folder`, or the one in which it would be made."""
    return next(path for path in (folder, *folder.parents) if path.exists())


def is_writable_folder(path: Path) -> bool:
    return path.is_dir() and os.access(path, os.W_OK)


def write_atomically(path: Path, content: bytes) -> None:
    with drafted(path) as file:
        file.write(content)


@contextlib.contextmanager
def drafted(path: Path) -> Iterator[BinaryIO]:
    """`path` appears, whole, only if the block ends well."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if draft.exists():
            draft.unlink()
