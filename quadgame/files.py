"""Writing a result so that it costs no other file, and so that a crash never leaves half of one."""

import contextlib
import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from quadgame.errors import InputError

_LOG_START = b"\x92\xacquadgame-log"
_LONGEST_SOCKET_FOLDER = 60  # a socket's whole path holds 107 bytes


def check_output(path: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuses a path before the work is done. Even `force` replaces neither an input nor a session log."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder; name a file")
        if is_among(path, inputs):
            raise InputError(f"{path} is an input of this command, and would be lost; name another file")
        if path.exists():
            _check_replaceable(path)
        if os.path.lexists(path) and not force:
            raise InputError(f"{path} exists; name another file, or add --force to replace it")
        if not is_writable_folder(folder := nearest_existing(path.absolute().parent)):
            raise InputError(f"cannot write {path}: {folder} is not a writable folder; choose another place")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another place") from None


def is_among(path: Path, others: Iterable[Path]) -> bool:
    """Whether `path` is one of these files, by any name or link."""
    return path.exists() and any(os.path.exists(other) and path.samefile(other) for other in others)  # noqa: PTH110


def nearest_existing(folder: Path) -> Path:
    """The absolute `folder`, or the one in which it would be made."""
    return next(path for path in (folder, *folder.parents) if os.path.lexists(path))


def is_writable_folder(path: Path) -> bool:
    """Tries it, since permissions say nothing of root or of the file system."""
    try:
        tempfile.TemporaryFile(dir=path).close()
    except OSError:
        return False
    return True


def numbered(path: Path) -> Iterator[Path]:
    """`a.npz`, `a-2.npz`, `a-3.npz` and so on."""
    yield path
    for number in itertools.count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def unused(path: Path) -> Path:
    """`path`, with a number if that name is taken."""
    return next(name for name in numbered(path) if not os.path.lexists(name))


def printable(name: str | Path) -> str:
    """A file's name as valid text: a byte that is not UTF-8 becomes U+FFFD."""
    return os.fsencode(name).decode(errors="replace")


def socket_folder() -> tempfile.TemporaryDirectory[str]:
    """A private folder with a path that Unix sockets can use, whatever TMPDIR is."""
    parent = tempfile.gettempdir()
    fits = parent.isascii() and len(parent) <= _LONGEST_SOCKET_FOLDER
    return tempfile.TemporaryDirectory(prefix="qg-", dir=parent if fits else "/tmp")


def write_atomically(path: Path, content: bytes, force: bool = False) -> None:
    with drafted(path, force) as file:
        file.write(content)


@contextlib.contextmanager
def drafted(path: Path, force: bool = False) -> Iterator[BinaryIO]:
    """`path` appears, whole, only if the block ends well.

    Without `force`, a file that is there by then stays: the result gets a numbered name, and
    InputError says so.
    """
    draft = path.with_name(f".{path.name[:50]}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        target = path if force else next(filter(_reserve, numbered(path)))
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    if target != path:
        raise InputError(f"{path} has appeared meanwhile, and is kept; the result is in {target}")


def _reserve(path: Path) -> bool:
    """Creates the file if there is none. A hard link would do too, but not on a memory stick."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _check_replaceable(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is a device, pipe or socket; name a file")
    with path.open("rb") as file:
        if file.read(len(_LOG_START)) == _LOG_START:
            raise InputError(f"{path} is a session log, and a log is never overwritten; name another file")
