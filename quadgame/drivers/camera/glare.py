"""Learns a marker's colour from a picture in which a lamp's reflection lies on it."""

import numpy as np

from quadgame.drivers.camera.calibration import Marker
from quadgame.drivers.camera.colour import LINEAR
from quadgame.drivers.camera.geometry import Picture

_BRIGHTER = 0.2  # than the table, as a share of the sensor's range; uneven lighting stays below it
_OWN_WHITE = 0.1  # in a strong colour, as a share of the gap between its highest and lowest channels


def is_in_glare(beside: Picture, surface: Picture) -> bool:
    """Whether a fifth of the pixels beside a marker are far whiter than the surface. A beam covers fewer."""
    if not beside.size:
        return False
    usual = np.median(LINEAR[surface.min(axis=1)])
    brightest = np.quantile(LINEAR[beside.min(axis=1)], 0.8)
    return bool(brightest > min(usual + _BRIGHTER, (usual + 1) / 2))


def without_glare(marker: Marker) -> Marker:
    """The marker in a strong colour of the same hue.

    A reflection adds white, and one picture cannot tell how much. The true colour lies between this one and
    the one that was seen, so if this one finds the marker in the glare, it finds it elsewhere too.
    """
    colour = LINEAR[list(marker.rgb)]
    white = max(colour.min() - _OWN_WHITE * np.ptp(colour), 0.0)
    return marker.model_copy(update={"rgb": tuple(np.searchsorted(LINEAR, colour - white).tolist())})
