"""A result that is too large to build in memory first."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from quadgame.errors import InputError


@contextlib.contextmanager
def drafted(path: Path, source: Path) -> Iterator[BinaryIO]:
    """`path` appears, whole, only if the block ends well."""
    if path.exists() and path.samefile(source):
        raise InputError(f"{path} is the log itself; name another file")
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
        draft.unlink(missing_ok=True)
