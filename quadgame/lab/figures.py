"""Saving a plot, with no display and no global state."""

import io
import textwrap
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from quadgame.errors import InputError
from quadgame.files import check_output, write_atomically

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

Drawing = Callable[["Figure"], None]
_FORMATS = (".png", ".svg", ".pdf")
PAGE_WIDTH = 7.0  # inches, of a paper's text

_FOR_PRINT: Any = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
# Okabe and Ito's colours, which the colour-blind can tell apart. The dashes do that in greyscale.
_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("-", "--", "-.", ":")


def line_style(number: int) -> dict[str, Any]:
    return {"color": _COLORS[number % len(_COLORS)], "linestyle": _DASHES[number % len(_DASHES)]}


def as_label(text: str, width: int) -> str:
    """Users' text, in lines of this width, with no `$` that matplotlib would take for a formula."""
    return textwrap.fill(text, width).replace("$", r"\$")


def add_legend(figure: "Figure", lines: Mapping[str, "Line2D"], height: float) -> None:
    """Puts a legend below the plots, and sizes the figure for a page so that they keep `height` inches."""
    labels = [as_label(title, 48) for title in lines]
    figure.legend(list(lines.values()), labels, loc="outside lower center", ncols=2, frameon=False)
    tallest = max((label.count("\n") + 1 for label in labels), default=0)
    figure.set_size_inches(PAGE_WIDTH, height + 0.19 * tallest * ((len(labels) + 1) // 2))


def check_figure_path(path: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path}: a plot's name must end in one of {', '.join(_FORMATS)}")
    check_output(path, force, inputs)


def save_figure(
    draw: Drawing, path: Path, inches: tuple[float, float] = (10, 4), force: bool = False, dpi: int = 300
) -> None:
    import matplotlib  # half a second, which only a plot should cost
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_FOR_PRINT):
        figure, content = Figure(figsize=inches, dpi=dpi, layout="constrained"), io.BytesIO()
        draw(figure)
        figure.savefig(content, format=path.suffix[1:].lower())
    write_atomically(path, content.getvalue(), force)
