"""Saving a plot, with no display and no global state."""

import io
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from quadgame.errors import InputError
from quadgame.files import check_output, write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Drawing = Callable[["Figure"], None]
_FORMATS = (".png", ".svg", ".pdf")


def check_figure_path(path: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: a plot's name must end in one of {', '.join(_FORMATS)}")
    check_output(path, force, inputs)


def save_figure(
    draw: Drawing, path: Path, inches: tuple[float, float] = (10, 4), force: bool = False
) -> None:
    from matplotlib.figure import Figure  # half a second, which only a plot should cost

    figure, content = Figure(figsize=inches, dpi=90, layout="constrained"), io.BytesIO()
    draw(figure)
    figure.savefig(content, format=path.suffix[1:].lower())
    write_atomically(path, content.getvalue(), force)
