"""The model so far, kept beside a training's output until that is written."""

import sys
from collections.abc import Callable
from pathlib import Path

from quadgame.errors import InputError
from quadgame.files import unused

Save = Callable[[Path, bool], None]  # a model's `save(path, force)`


class CheckpointFile:
    """An earlier training's checkpoint is never replaced, since this one may be resuming from it."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._path: Path | None = None

    def update(self, save: Save) -> None:
        path = self._path or unused(self._out.with_name(f"{self._out.stem}-checkpoint.npz"))
        save(path, path == self._path)
        self._path = path

    def announce(self) -> None:
        """Says what an interrupted training leaves."""
        kept = f"the model so far is {self._path}" if self._path else "nothing had been learned yet"
        print(f"interrupted; {kept}", file=sys.stderr)

    def finish(self, save: Save, force: bool) -> None:
        try:
            save(self._out, force)
        except InputError as error:
            raise InputError(f"{error}. The last checkpoint is {self._path}") from None
        if self._path:
            self._path.unlink(missing_ok=True)
