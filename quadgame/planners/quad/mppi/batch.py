"""The record that `mppi`'s kernels share. Each lane holds one sampled plan and the game that it leads to.

Lanes are the last axis and all is float32, so that loops over them vectorise.
"""

import math
from typing import Any, cast

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.quad.constants import X_HIGH, X_LOW, Y_HIGH, Y_LOW, Z_SAFE, pack
from quadgame.games.quad.layout import STATE_SIZE
from quadgame.games.quad.profile import drone_profile
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.shield import bounds_for

LANES = 256
STEPS = 30

# A plan is relative to the opponent, so that it stays good when the opponent moves otherwise than expected.
# For each step it has the velocity along and across the line of sight, in shares of the greatest speed;
# the height above the opponent, in shares of the field's height; and the heading, in half turns from it.
ALONG, ACROSS, ABOVE, HEADING = range(4)
CONTROLS = 4

Batch = Any  # kernels read `batch.field`, and Python reads `batch["field"]`


def singles(*values: float) -> list[float]:
    """Float32 constants, which do not widen the expression that they are in."""
    return cast(list[float], list(np.array(values, np.float32)))


ZERO, HALF, ONE, TWO, TINY, FAR, PI, TAU = singles(0, 0.5, 1, 2, 1e-6, 1e6, math.pi, math.tau)
_ARCTAN = tuple(singles(0.9992150, -0.3211819, 0.1462766, -0.0389929))

vectorised = kernel(forceinline=True, fastmath={"contract", "nsz", "nnan", "arcp", "reassoc"})


def _single(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The same record with float32 for float64."""
    fields = [(name, dtype[name]) for name in dtype.names or ()]
    return np.dtype(
        [(name, "f4" if field.base.kind == "f" else field.base, field.shape) for name, field in fields],
        align=True,
    )


_RULES = QuadRules()
_BATCH = np.dtype(
    [
        ("controls", "f4", (STEPS, CONTROLS, LANES)),
        ("scores", "f4", LANES),
        ("state", "f4", (STATE_SIZE, LANES)),  # at the present step
        ("range", "f4", LANES),
        ("bearing", "f4", LANES),  # of the opponent
        ("wanted", "f4", (2, 3, LANES)),  # the velocity, by player and axis
        ("low", "f4", (2, 3, LANES)),  # the corners of each drone's sweep, as in the shield
        ("high", "f4", (2, 3, LANES)),
        ("room", "f4", LANES),  # how far one drone may go on along one axis
        ("best_escape", "f4", LANES),
        ("z_safe", "f4", LANES),
        ("held", "f4", (2, LANES)),  # each player's seconds in position to capture
        ("outcome", "f4", LANES),  # -1 once we have captured, and 1 once the opponent has
        # The rest is the same for all lanes.
        ("rules", _single(pack(_RULES).dtype)),
        ("bounds", _single(bounds_for(_RULES, drone_profile(None)).dtype)),
        ("start", "f4", STATE_SIZE),
        ("start_held", "f4", 2),
        ("dt", "f4"),
        ("range_weight", "f4"),  # positive if we pursue, and negative if we evade
        ("opponent_ranges", "f4", 2),  # unless it evades, it accelerates to bring the range between these
        ("opponent_coasts", "f4"),  # the share of its velocity that it keeps through a step
        ("opponent_faces", "f4"),  # from 0 to 1: how much it turns towards us
        ("opponent_spin", "f4"),  # its yaw rate otherwise
    ],
    align=True,
)


def new_batch(rules: QuadRules) -> Batch:
    batch = np.zeros(1, _BATCH)[0]
    bounds = bounds_for(rules, drone_profile(None))
    if rules.abstract:
        bounds.separation = bounds.lag = bounds.lurch = 0.0
    batch["rules"], batch["bounds"] = pack(rules), bounds
    return batch


@vectorised
def clamp(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@vectorised
def wrapped(angle: float) -> float:
    turns: float = np.floor(angle / TAU + HALF)
    return angle - TAU * turns


@vectorised
def arctan2(y: float, x: float) -> float:
    """Within 1e-4 rad. A polynomial vectorises, and the library's function does not."""
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y), TINY)
    square = ratio * ratio
    angle: float = ratio * (_ARCTAN[0] + square * (_ARCTAN[1] + square * (_ARCTAN[2] + square * _ARCTAN[3])))
    angle = HALF * PI - angle if abs(y) > abs(x) else angle
    angle = PI - angle if x < ZERO else angle
    return -angle if y < ZERO else angle


@vectorised
def grown(box: Any, by: float) -> tuple[float, float, float, float, float]:
    """A keep-out box with a wider footprint."""
    return box[X_LOW] - by, box[X_HIGH] + by, box[Y_LOW] - by, box[Y_HIGH] + by, box[Z_SAFE]
