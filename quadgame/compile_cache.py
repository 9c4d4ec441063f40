"""numba's cache of compiled code, made harmless: what is damaged or cannot be stored is compiled again."""

import contextlib
import functools
import pickle
import sys
import zlib
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize


def cache_in(folder: Path, dispatcher: Any) -> None:
    """Gives a numba function a cache in `folder`, or none if that cannot be written."""
    # numba reads this setting while it makes the cache, so other people's kernels keep their own folder.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        with contextlib.suppress(RuntimeError):  # numba found no folder at all
            cache = _Cache(dispatcher.py_func)
            if Path(cache.cache_path).is_relative_to(folder):  # in another, an edit could leave it stale
                dispatcher._cache = cache
                return
        _say_once(folder.parent)
    finally:
        numba.config.CACHE_DIR = theirs


@functools.cache
def _say_once(folder: Path) -> None:
    with contextlib.suppress(OSError):
        print(
            f"warning: cannot write the compile cache {folder}, so every start is slow; "
            "set XDG_CACHE_HOME to a writable folder",
            file=sys.stderr,
        )


class _Checksummed(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code would load, and then crash or compute nonsense."""

    def reduce(self, result: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(result))
        return zlib.crc32(content), content

    def rebuild(self, target_context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, content = payload
        if zlib.crc32(content) != checksum:
            raise ValueError("the cached code is damaged")
        return super().rebuild(target_context, pickle.loads(content))


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Checksummed

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except Exception:  # a full disk, or a damaged index that could not be replaced
            _say_once(Path(self.cache_path).parent.parent)
