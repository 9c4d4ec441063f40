"""Turns away poses that cannot be those of a puck on the table, so that no gantry chases them."""

import math
import statistics
from collections import deque
from collections.abc import Mapping

from quadgame.games.api import SIDES, Pose
from quadgame.games.hockey.rules import HockeyRules

_Z = 2
_FRAMES = 32  # before arming, which give the height of a puck that lies on the table
_MOST_ABOVE, _MOST_BELOW = 0.08, 0.4  # m, of a mallet, whose markers may stand on a tall carriage

LIFTED = "the puck is above the table, perhaps in a hand"
SUNK = "the puck is below the table"
IN_MALLET = "the puck is seen where a mallet is, so the mocap takes one for the other"


class PuckCheck:
    """The table's height is the puck's own at arming, as the mocap's z = 0 may be anywhere."""

    def __init__(self, rules: HockeyRules) -> None:
        self._tolerance, self._overlap = rules.safety.puck_height, rules.mallet_radius
        self._heights: deque[float] = deque(maxlen=_FRAMES)
        self._table_z: float | None = None

    def fix_height(self, armed: bool) -> None:
        """Keeps the table's height for as long as a game is armed."""
        if not armed:
            self._table_z = None
        elif self._table_z is None and self._heights:
            self._table_z = statistics.median(self._heights)

    def doubt(self, puck: Pose, poses: Mapping[str, Pose]) -> str:
        """Returns why this is no puck on the table, if it is none."""
        if self._table_z is None:
            self._heights.append(puck[_Z])
        elif abs(puck[_Z] - self._table_z) > self._tolerance:
            return LIFTED if puck[_Z] > self._table_z else SUNK
        for side in SIDES:
            mallet = poses.get(side)
            if mallet and math.hypot(puck[0] - mallet[0], puck[1] - mallet[1]) < self._overlap:
                return IN_MALLET
        return ""


def height_refusal(poses: Mapping[str, Pose]) -> str:
    """Returns why the puck's height cannot be the table's, judged by the mallets, if it cannot."""
    mallets = [poses[side][_Z] for side in SIDES if side in poses]
    if not mallets or "puck" not in poses:
        return ""
    if poses["puck"][_Z] > max(mallets) + _MOST_ABOVE:
        return LIFTED
    return SUNK if poses["puck"][_Z] < min(mallets) - _MOST_BELOW else ""
