"""The rules as kernels read them: one numpy record, which numba passes as a bare pointer."""

import math
from typing import cast

import numpy as np

from quadgame.games.quad.rules import MAX_OBSTACLES, QuadRules

# The rows of the limits of motion. numba would compile a callee once more for each plain int passed to it.
OWN, OTHER = cast(list[int], list(np.arange(2)))

X_LOW, X_HIGH, Y_LOW, Y_HIGH, Z_SAFE = range(5)  # the slots of a keep-out box

Constants = np.record

_SCALARS = (
    *("step_s", "discount", "angle_weight", "capture_range", "capture_s"),
    *("near_range", "near_weight", "far_range", "far_weight", "obstacle_band", "height_band"),
)
_LAYOUT = np.dtype(
    (
        np.record,
        [
            *((name, float) for name in _SCALARS),
            ("z_safe", float),  # the highest of the obstacles that can be flown over, or 0
            ("box_count", int),
            ("boxes", float, (MAX_OBSTACLES, 5)),  # as `QuadRules.keep_outs` gives them
            ("captures", int, (2,)),  # by player: whether it can win by capture
            ("capture_on_tail", int),
            ("low", float, (3,)),  # the field's corners, by axis
            ("high", float, (3,)),
            ("acceleration", float, (2, 3)),  # by player and axis
            ("speed", float, (2, 3)),
            ("yaw_rate", float, (2,)),
            ("wind", float, (3,)),  # m/s^2 by axis. The rules have none; a plant or a fitted model may
        ],
    ),
    align=True,
)


def pack(rules: QuadRules) -> Constants:
    """The constants of the player who is blue in `rules`."""
    players = (rules.blue, rules.red)
    low, high = zip(rules.x_range, rules.y_range, rules.z_range, strict=True)
    boxes = rules.keep_outs()
    values = {
        **rules.costs.model_dump(exclude={"function"}),
        "z_safe": max((box[Z_SAFE] for box in boxes if box[Z_SAFE] < math.inf), default=0.0),
        "box_count": len(boxes),
        "step_s": rules.step_s,
        "discount": rules.discount,
        "low": low,
        "high": high,
        "acceleration": [limits.acceleration for limits in players],
        "speed": [limits.speed for limits in players],
        "yaw_rate": [limits.yaw_rate for limits in players],
    }
    if capture := rules.capture:
        values |= {
            "captures": [capture.by != "red", capture.by != "blue"],
            "capture_on_tail": capture.kind == "tail",
            "capture_range": capture.range,
            "capture_s": capture.seconds,
        }
    table = np.zeros(1, _LAYOUT)
    table["boxes"][0, : len(boxes)] = np.reshape(boxes, (-1, 5))
    for name, value in values.items():
        table[name] = value
    return cast(Constants, table[0])
