"""Lines, discs and text on matplotlib's Agg renderer. A Figure with artists would be ten times as slow."""

import functools
import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike, NDArray

from quadgame.lab.viewer.colors import COLORS

HEIGHT = 720  # of every sheet, in units; widths of lines and sizes of text are in these units too

Span = Sequence[float]  # least and greatest
Color = str | tuple[str, float]  # a name in COLORS, alone or with its opacity

_TRAIL_STEPS = 10
_FONT = "DejaVu Sans"  # it comes with matplotlib


class Sheet:
    """Is drawn on in the coordinates that `map` sets, with y upwards."""

    def __init__(self, aspect: float, pixels_high: int) -> None:
        self.width, self._zoom = aspect * HEIGHT, pixels_high / HEIGHT
        self._renderer: Any = RendererAgg(2 * round(aspect * pixels_high / 2), pixels_high, 72 * self._zoom)  # type: ignore[no-untyped-call]
        self.use_units()
        self.box((-1, self.width + 2), (-1, HEIGHT + 1), fill="page")
        self.keep_background()

    def use_units(self) -> None:
        self._transform = Affine2D().scale(self._zoom)

    def map(self, xs: Span, ys: Span, across: Span, up: Span) -> None:
        """Puts these ranges of x and y on a rectangle of the sheet."""
        stretch = (across[1] - across[0]) / (xs[1] - xs[0]), (up[1] - up[0]) / (ys[1] - ys[0])
        onto = Affine2D().translate(-xs[0], -ys[0]).scale(*stretch).translate(across[0], up[0])
        self._transform = onto.scale(self._zoom)

    def fit(self, xs: Span, ys: Span, across: Span, up: Span) -> tuple[Span, Span]:
        """The same, undistorted and centred. Returns the part of the rectangle that it takes."""
        scale = min(np.ptp(across) / np.ptp(xs), np.ptp(up) / np.ptp(ys))
        across, up = (
            (np.mean(room) + scale * np.ptp(span) * np.array([-0.5, 0.5])).tolist()
            for room, span in ((across, xs), (up, ys))
        )
        self.map(xs, ys, across, up)
        return across, up

    def keep_background(self) -> None:
        self._background = self.rgba().copy()

    def clear(self) -> None:
        """Goes back to what was drawn before `keep_background`."""
        self.rgba()[:] = self._background

    def rgba(self) -> NDArray[np.uint8]:
        """The sheet's own pixels, which the next drawing changes."""
        return np.asarray(self._renderer.buffer_rgba())

    def line(
        self,
        points: ArrayLike,
        stroke: Color | None = None,
        width: float = 2,
        fill: Color | None = None,
        dashed: bool = False,
    ) -> None:
        """It breaks at a point that is NaN."""
        self._paint(Path(np.asarray(points, float)), stroke, width, fill, dashed)

    def box(
        self, xs: Span, ys: Span, stroke: Color | None = None, fill: Color | None = None, dashed: bool = False
    ) -> None:
        corners = [(xs[x], ys[y]) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1), (0, 0))]
        self.line(corners, stroke, 2, fill, dashed)

    def disc(
        self,
        centre: Span,
        radius: float,
        stroke: Color | None = None,
        width: float = 2,
        fill: Color | None = None,
    ) -> None:
        self._paint(Path.circle((centre[0], centre[1]), radius), stroke, width, fill, False)

    def trail(self, points: NDArray[np.float64], color: str, width: float) -> None:
        """A line that fades towards its first point."""
        step = max(math.ceil(len(points) / _TRAIL_STEPS), 1)
        for first in range(0, len(points) - 1, step):
            opacity = 0.8 * min((first + step) / len(points), 1)
            self.line(points[first : first + step + 1], (color, opacity), width)

    def text(
        self,
        words: str,
        at: Span,
        color: str = "faint",
        size: float = 20,
        align: Literal["left", "center", "right"] = "center",
        bold: bool = False,
        room: float = math.inf,
    ) -> None:
        """`at` is the middle of the line's height. Words that are wider than `room` are set smaller."""
        picture, wide = _lettering(words, color, size * self._zoom, bold, room * self._zoom)
        x, y = self._transform.transform(at)
        x -= wide * {"left": 0, "center": 0.5, "right": 1}[align]
        self._renderer.draw_image(self._renderer.new_gc(), round(x), round(y - len(picture) / 2), picture)

    def _paint(
        self, path: Path, stroke: Color | None, width: float, fill: Color | None, dashed: bool
    ) -> None:
        pen = self._renderer.new_gc()
        pen.set_snap(False)
        pen.set_linewidth(width if stroke else 0)
        pen.set_foreground(_rgba(stroke or "page"))
        if dashed:
            pen.set_dashes(0, [7, 7])
        self._renderer.draw_path(pen, path, self._transform, _rgba(fill) if fill else None)


def _rgba(color: Color) -> tuple[float, float, float, float]:
    name, opacity = (color, 1.0) if isinstance(color, str) else color
    return to_rgba(COLORS[name], opacity)


@functools.lru_cache(256)
def _lettering(
    words: str, color: str, size: float, bold: bool, room: float
) -> tuple[NDArray[np.uint8], float]:
    """The words as RGBA from the bottom row up, and their width in pixels. Most stay for many pictures."""
    font = FontProperties(family=_FONT, weight="bold" if bold else "normal", size=size)
    agg: Any = RendererAgg
    wide = agg(1, 1, 72).get_text_width_height_descent(words, font, False)[0]
    shrink = min(room / max(wide, 1), 1)
    font.set_size(size := shrink * size)
    renderer = agg(math.ceil(shrink * wide + size), 2 * math.ceil(size), 72)
    pen = renderer.new_gc()
    pen.set_foreground(COLORS[color])
    renderer.draw_text(pen, 0, math.ceil(size) + 0.36 * size, words, font, 0)
    return np.asarray(renderer.buffer_rgba())[::-1].copy(), shrink * wide
