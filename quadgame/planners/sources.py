"""Finds the source files of a user's planner, and makes a process run the noted texts in their place.

Sources are kept by module name. Python's library, quadgame and other installed packages are left out.
"""

import ast
import contextlib
import importlib.machinery
import importlib.util
import os
import sys
import sysconfig
import types
from collections.abc import Iterator, Sequence
from pathlib import Path

from quadgame.errors import InputError

MAX_CHARACTERS = 16 << 20  # in all; they travel in one record of the log

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


def read_source(path: Path) -> str:
    try:
        return importlib.util.decode_source(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path") from None


def note_imports(text: str, sources: dict[str, str]) -> None:
    """Notes all of the user's modules that `text` may come to import, even inside a function."""
    _note(list(_imported_by(text, package="")), sources, own_package="")


def note_module(name: str, sources: dict[str, str]) -> None:
    """Notes a module and what it imports. Its own package counts as the user's, even if it is installed."""
    _note([name], sources, own_package=name.partition(".")[0])


def run_as_noted(sources: dict[str, str]) -> None:
    """From now on this process imports noted modules from `sources`, and notes the user's other modules."""
    sys.meta_path.insert(0, _Finder(sources))


def _note(pending: list[str], sources: dict[str, str], own_package: str) -> None:
    seen, size = set(sources), sum(map(len, sources.values()))
    while pending:
        if not (name := pending.pop()) or name in seen:
            continue
        seen.add(name)
        pending.append(parent := name.rpartition(".")[0])
        if path := _users_file(name, own_package):
            with contextlib.suppress(InputError, SyntaxError, ValueError):  # importing it will say why
                sources[name] = text = read_source(path)
                size += len(text)
                pending += _imported_by(text, name if path.name == "__init__.py" else parent)
        if size > MAX_CHARACTERS:
            raise InputError(
                f"the planner's source files hold over {MAX_CHARACTERS >> 20} MiB, too much for the log; "
                "install its libraries with pip, or move its data to a model file"
            )


def _imported_by(text: str, package: str) -> Iterator[str]:
    """Includes each name after `from ... import`, as that may be a module."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(package):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def _users_file(name: str, own_package: str) -> Path | None:
    """Imports nothing."""
    top, *parts = name.split(".")
    try:
        spec = None if top in ("quadgame", "__main__") else importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    paths = [Path(spec.origin or "")]
    if parts:
        places = [Path(folder, *parts) for folder in spec.submodule_search_locations or ()]
        paths = [path for place in places for path in (place / "__init__.py", place.with_suffix(".py"))]
    path = next((path for path in paths if path.suffix == ".py" and os.path.isfile(path)), None)  # noqa: PTH113
    return path if path and (top == own_package or not _is_installed(path)) else None


def _is_installed(path: Path) -> bool:
    return path.is_relative_to(_STANDARD_LIBRARY) or bool({"site-packages", "dist-packages"} & {*path.parts})


class _Loader(importlib.machinery.SourceFileLoader):
    def __init__(self, name: str, path: str, sources: dict[str, str]) -> None:
        super().__init__(name, path)
        self._sources = sources

    def get_code(self, fullname: str) -> types.CodeType:
        if self.name not in self._sources:  # imported by a name that was computed
            self._sources[self.name] = read_source(Path(self.path))
        return compile(self._sources[self.name], self.path, "exec", dont_inherit=True)


class _Finder:
    def __init__(self, sources: dict[str, str]) -> None:
        self._sources = sources

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name.partition(".")[0] == "quadgame":
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, others), None)
        origin = spec.origin if spec and spec.origin else ""
        if name not in self._sources:
            if not origin.endswith(".py") or not os.path.isfile(origin) or _is_installed(Path(origin)):  # noqa: PTH113
                return spec
        elif not origin:  # deleted since it was noted
            is_package = any(other.startswith(f"{name}.") for other in self._sources)
            origin = name.replace(".", "/") + ("/__init__.py" if is_package else ".py")
        return importlib.util.spec_from_file_location(
            name, origin, loader=_Loader(name, origin, self._sources)
        )
