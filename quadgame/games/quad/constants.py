"""The rules as kernels read them: one numpy record, which numba passes as a bare pointer."""

from typing import cast

import numpy as np

from quadgame.games.quad.rules import QuadRules

# The rows of the limits of motion. numba would compile a callee once more for each plain int passed to it.
OWN, OTHER = cast(list[int], list(np.arange(2)))

Constants = np.record

_SCALARS = (
    *("step_s", "discount", "box_x_low", "box_x_high", "box_y_low", "box_y_high", "z_safe"),
    *("near_range", "near_weight", "far_range", "far_weight", "obstacle_band", "height_band"),
)
_LAYOUT = np.dtype(
    (
        np.record,
        [
            *((name, float) for name in _SCALARS),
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
    box = ("box_x_low", "box_x_high", "box_y_low", "box_y_high", "z_safe")
    values = {
        **dict(rules.costs),
        **dict(zip(box, rules.obstacle.keep_out, strict=True)),
        "step_s": rules.step_s,
        "discount": rules.discount,
        "low": low,
        "high": high,
        "acceleration": [limits.acceleration for limits in players],
        "speed": [limits.speed for limits in players],
        "yaw_rate": [limits.yaw_rate for limits in players],
    }
    table = np.zeros(1, _LAYOUT)
    for name, value in values.items():
        table[name] = value
    return cast(Constants, table[0])
