"""Reads planners' models and imports users' code.

Live, everything read is noted for the session log. In a replay, models come from the log, and code that
the log names is refused.
"""

import contextlib
import pkgutil
import sys
import types
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from quadgame.errors import InputError
from quadgame.planners.sources import note_imports, note_module, read_source
from quadgame.plugins import add_to_import_path, attribute_of, same_code


class UntrustedCodeError(InputError):
    """A log names code that the user has not named."""


@dataclass
class Resources:
    models: dict[str, bytes] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)  # by a file's name as given, or a module's
    from_log: bool = False  # read no file
    allowed: Sequence[str] | None = None  # the only code that may be imported; None: whatever is named

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Resources | None] = ContextVar("resources", default=None)
SHIPPED_MODELS = Path(__file__).parent.parent / "models"


def read_model(name: str) -> bytes:
    """Reads a shipped model (`lspe-quad`) or a file (`out/mine.npz`). Call it in a planner's constructor."""
    resources = _current.get() or Resources()
    if name in resources.models:
        return resources.models[name]
    if resources.from_log:
        raise InputError(f"the log does not hold the model '{name}'")
    shipped = SHIPPED_MODELS / f"{name}.npz"
    path = shipped if Path(name).name == name and shipped.is_file() else Path(name).absolute()
    try:
        resources.models[name] = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"cannot read the model {path}: {error.strerror}. Check the path, or `quadgame train` one"
        ) from None
    return resources.models[name]


def default_model(name: str) -> str:
    """The shipped model `name`. In a replay, the variant of it that the logged release chose."""
    resources = _current.get() or Resources()
    return next((held for held in resources.models if resources.from_log and held.startswith(name)), name)


def import_named(reference: str) -> Any:
    """Imports `package.module:name` or `file.py:name`, and keeps its source for the log."""
    resources = _current.get() or Resources()
    if resources.allowed is not None:
        theirs = reference
        if not (reference := next((ours for ours in resources.allowed if same_code(ours, theirs)), "")):
            raise UntrustedCodeError(f"{theirs!r} is code that only the log names")
    location, _, attribute = reference.rpartition(":")
    if location.endswith(".py"):
        module = _run_file(location, resources)
    else:
        note_module(location, resources.sources)
        module = pkgutil.resolve_name(location)
    return attribute_of(module, location, attribute)


def _run_file(location: str, resources: Resources) -> types.ModuleType:
    """Runs a file from its kept source, so that a replacement worker ignores edits made since the load."""
    path = Path(location).absolute()
    add_to_import_path(path.parent)
    is_new = location not in resources.sources
    if is_new:
        resources.sources[location] = read_source(path)
    code = compile(resources.sources[location], path, "exec")
    if is_new:
        note_imports(resources.sources[location], resources.sources)
    module = types.ModuleType(f"quadgame_plugin_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(code, module.__dict__)
    return module
