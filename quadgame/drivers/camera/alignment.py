"""Notices that the camera or the table has been moved since the calibration."""

import math

import cv2
import numpy as np

from quadgame.drivers.camera.calibration import Calibration
from quadgame.drivers.camera.geometry import Picture, table_corners

TOLERANCE = 0.008  # m

_EVERY_S = 0.5
_AGREEING = 3  # checks in a row, as an arm may fill the picture for a moment
_WIDTH = 160  # px at which pictures are compared
_SURE = 0.1  # least response of the phase correlation


class Alignment:
    """Compares the edges round the table with those in the calibration's picture."""

    def __init__(self, calibration: Calibration) -> None:
        geometry = calibration.geometry()
        around = geometry.to_pixels(1.15 * table_corners(*calibration.table))
        low, high = around.min(axis=0).clip(0).astype(int), np.minimum(around.max(axis=0), calibration.size)
        self._crop = slice(low[1], int(high[1])), slice(low[0], int(high[0]))
        self._step = max(1, round(max(high - low) / _WIDTH))
        middle = geometry.to_pixels((0.0, 0.0))
        self._metres = float(np.linalg.norm(geometry.to_table(middle + self._step * math.sqrt(0.5))))
        self._band = self._shrunk(_along_walls(calibration)).astype(np.float32) / 255
        self._reference = self._edges(calibration.empty_table())
        self._due_at, self._agreeing = -math.inf, _AGREEING - 1  # so that the first picture settles it
        self.moved: float | None = None  # m, if more than the tolerance

    def check(self, picture: Picture, time: float) -> None:
        if time < self._due_at:
            return
        self._due_at = time + _EVERY_S
        shift, response = cv2.phaseCorrelate(self._reference, self._edges(picture))
        distance = math.hypot(*shift) * self._metres
        if response < _SURE:
            return
        if distance <= TOLERANCE:
            self._agreeing, self.moved = 0, None
        elif (agreeing := self._agreeing + 1) >= _AGREEING:
            self.moved = distance
        else:
            self._agreeing = agreeing

    def _edges(self, picture: Picture) -> cv2.typing.MatLike:
        return cv2.Laplacian(self._shrunk(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)), cv2.CV_32F) * self._band

    def _shrunk(self, grey: cv2.typing.MatLike) -> cv2.typing.MatLike:
        scale = 1 / self._step
        return cv2.resize(grey[self._crop], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _along_walls(calibration: Calibration) -> cv2.typing.MatLike:
    """A mask that leaves the middle of the table out, as the gantry moves there."""
    mask = np.full(calibration.size[::-1], 255, np.uint8)
    inner = calibration.geometry().to_pixels(0.9 * table_corners(*calibration.table))
    return cv2.fillPoly(mask, [inner.round().astype(np.int32)], 0)
