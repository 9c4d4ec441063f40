"""The `kernel` decorator: numba compilation with a cache that no edit can leave stale."""

import ast
import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba

from quadgame.compile_cache import cache_in
from quadgame.compile_linking import OwnCalleesCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
# A kernel that did not state the last two would take them from whichever caller compiled it first.
_DEFAULTS = {
    "error_model": "numpy",
    "pipeline_class": OwnCalleesCompiler,
    "fastmath": False,
    "forceinline": False,
}


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """`numba.njit` with caching. Options go to numba: `@kernel(inline="always")`."""
    if function is None:
        return functools.partial(kernel, **options)
    dispatcher = cast(Any, numba.njit(function, **{**_DEFAULTS, **options, "cache": False}))
    if options.get("cache", True) and dispatcher is not function:  # NUMBA_DISABLE_JIT returns it as it is
        cache_in(_cache_folder(function.__module__), dispatcher)
    return dispatcher


@functools.cache
def _cache_folder(module: str) -> Path:
    """numba misses edits to a callee in another file, so the name covers all that the module imports."""
    modules, pending = set(), [module]
    while pending:
        if (name := pending.pop()) not in modules:
            modules.add(name)
            pending += _imports(name)
    digest = hashlib.sha256(b"".join(_source(name) for name in sorted(modules))).hexdigest()
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "quadgame", digest[:16])


@functools.cache
def _source(module: str) -> bytes:
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_bytes() if module.startswith("quadgame.") and path.is_file() else b""


@functools.cache
def _imports(module: str) -> list[str]:
    names = []
    for node in ast.parse(_source(module)).body:
        if isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names
