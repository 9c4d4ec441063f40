"""Finds the lens's distortion, and the exact corners, from the fact that the table's walls are straight."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates
from scipy.optimize import least_squares
from scipy.signal import find_peaks

from quadgame.drivers.camera.geometry import Floats, Geometry, Lens, Picture

_ALONG = np.linspace(0.06, 0.94, 96)  # where each wall is sampled; real corners are often rounded
_STRETCHES = 12  # each gives one point of a wall's edge
_STEP = 0.25  # px between samples across a wall
_CLICK = 3.0  # px by which a click may miss its corner, at 640 x 480
_EDGE_DOUBT = 0.3  # px
_FAINTEST = 3.0  # grey levels a pixel, of an edge
_LENS_DOUBT = np.array([0.5, 0.03, 0.02, 0.02])  # how far each term of a usual lens is from zero


class WallFit(NamedTuple):
    lens: tuple[float, float, float, float]  # the terms of `Lens`
    corners: Floats  # pixels
    found: int  # walls whose edge was seen
    error: float | None  # m RMS between those edges and straight lines


def fit_walls(picture: Picture, clicks: Floats, table: Sequence[float]) -> WallFit:
    """Where no edge shows, the clicks stand and the lens is taken to have no distortion."""
    size = picture.shape[1::-1]
    smooth = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 0.6)
    slack = _CLICK * max(1.0, Lens(size).scale / 400)
    across = np.arange(-slack - 1, slack + 1 + _STEP, _STEP)

    def sharpness(k1: float) -> float:
        views = (_Wall(smooth, Lens(size, (k1, 0, 0, 0)), clicks, wall, across[::2]) for wall in range(4))
        strengths = (np.median(view.slopes, axis=0).max() for view in views)
        return sum(strength for strength in strengths if strength > _FAINTEST)

    k1 = max(sorted(np.arange(-0.1, 0.5, 0.02), key=abs), key=sharpness)
    terms, corners = np.array([k1, 0.0, 0.0, 0.0]), clicks
    edges: dict[int, Floats] = {}
    for _ in range(2):
        lens = Lens(size, terms.tolist())
        found = {wall: _Wall(smooth, lens, corners, wall, across).edge() for wall in range(4)}
        edges = {wall: points for wall, points in found.items() if len(points) >= _STRETCHES // 2}
        terms, corners = _fit(size, clicks, edges, terms)
        # An edge that leads away from a click is some other thing's, such as a beam's.
        if stray := [wall for wall in edges if _shift(corners, clicks, wall) > 1.2 * slack]:
            edges = {wall: points for wall, points in edges.items() if wall not in stray}
            terms, corners = _fit(size, clicks, edges, terms)
    if not edges:
        return WallFit((0.0, 0.0, 0.0, 0.0), clicks, 0, None)
    geometry = Geometry(Lens(size, terms.tolist()), corners, table)
    gaps = [
        abs(geometry.to_table(points)[:, 1 - wall % 2]) - table[1 - wall % 2] / 2
        for wall, points in edges.items()
    ]
    error = 1.48 * float(np.median(abs(np.concatenate(gaps))))  # robust, as a gantry crosses the walls
    return WallFit(tuple(terms.tolist()), corners, len(edges), error)


def _shift(corners: Floats, clicks: Floats, wall: int) -> float:
    """How far either end of a wall lies from its click, across the wall."""
    ends = [wall, (wall + 1) % 4]
    return float(abs((corners - clicks)[ends] @ _normal(*clicks[ends])).max())


def _normal(start: Floats, end: Floats) -> Floats:
    normal: Floats = (end - start)[::-1] * (1, -1) / np.linalg.norm(end - start)
    return normal


class _Wall:
    """The picture along one wall, unbent: stretches along it, by offsets from the inside outwards."""

    def __init__(self, smooth: cv2.typing.MatLike, lens: Lens, corners: Floats, wall: int, across: Floats):
        start, end = lens.straighten(corners[[wall, (wall + 1) % 4]])
        line = lens.bend(start + _ALONG[:, None] * (end - start))
        normal = np.gradient(line, axis=0)[:, ::-1] * (1, -1)
        normal /= np.linalg.norm(normal, axis=1, keepdims=True)
        normal *= np.sign(np.sum(normal * (line - corners.mean(axis=0))))
        u, v = np.moveaxis(line[:, None] + across[:, None] * normal[:, None], -1, 0)
        strip = np.stack(
            [map_coordinates(smooth[..., c], [v, u], order=1, cval=np.nan) for c in range(3)], -1
        )
        strip = strip.reshape(_STRETCHES, -1, len(across), 3).mean(axis=1)
        slopes = np.linalg.norm(np.gradient(strip, across, axis=1), axis=-1) / np.sqrt(3)
        self.slopes = gaussian_filter1d(np.nan_to_num(slopes), 0.4 / (across[1] - across[0]), axis=1)
        middles = np.arange(len(_ALONG)).reshape(_STRETCHES, -1).mean(axis=1)
        self._line, self._normal = (
            np.column_stack([np.interp(middles, np.arange(len(_ALONG)), each) for each in points.T])
            for points in (line, normal)
        )
        self._across = across

    def edge(self) -> Floats:
        """Points on the wall's foot. That is the innermost edge, though its top is often the stronger."""
        points = []
        for slopes, point, normal in zip(self.slopes, self._line, self._normal, strict=True):
            peaks, _ = find_peaks(slopes, height=max(_FAINTEST, 0.3 * slopes.max()))
            if len(peaks):
                before, peak, after = slopes[peaks[0] - 1 : peaks[0] + 2]
                shift = _STEP * (after - before) / max(2 * (2 * peak - before - after), 1e-6)
                points.append(point + (self._across[peaks[0]] + shift) * normal)
        return np.array(points)


def _fit(
    size: Sequence[int], clicks: Floats, edges: dict[int, Floats], terms: Floats
) -> tuple[Floats, Floats]:
    def misfit(guess: Floats, outlier: float) -> Floats:
        lens, corners = Lens(size, guess[:4].tolist()), guess[4:].reshape(4, 2)
        straight, parts = (
            lens.straighten(corners),
            [guess[:4] / _LENS_DOUBT, (corners - clicks).ravel() / 1.5],
        )
        for wall, points in edges.items():
            normal = _normal(straight[wall], straight[(wall + 1) % 4])
            gaps = (lens.straighten(points) - straight[wall]) @ normal * lens.scale / _EDGE_DOUBT
            parts.append(gaps / np.hypot(1, gaps / outlier))  # no stray point counts for more than `outlier`
        return np.concatenate(parts)

    guess = np.concatenate([terms, clicks.ravel()])
    for outlier in (8.0, 2.0):
        guess = least_squares(misfit, guess, args=[outlier], x_scale=[*_LENS_DOUBT, *[10.0] * 8]).x
    return guess[:4], guess[4:].reshape(4, 2)
