"""The bounds that a QDrone's size and onboard limits put on the rules."""

import math
from collections.abc import Iterator

from quadgame.drivers.qdrone.models import GROUND_CHECK_HEIGHT, MAX_YAW_RATE, QDroneModel
from quadgame.games.quad.rules import QuadRules


def broken_bounds(model: QDroneModel, rules: QuadRules, side: str) -> Iterator[str]:
    limits, name = rules.seen_by(side).blue, model.name
    corners = f"a {name}'s corners are {model.radius:.2f} m from its centre"
    for key, value, least, reason in (
        ("flight.separation", rules.flight.separation, 2 * model.radius, corners),
        ("obstacle.side_clearance", rules.obstacle.side_clearance, model.radius, corners),
        ("z_range", rules.z_range[0], GROUND_CHECK_HEIGHT, f"a {name} that flies lower may give up"),
    ):
        if value < least:
            yield f"rules.{key}: must be at least {math.ceil(100 * least) / 100:g}, since {reason}"
    for key, value, most in (
        ("speed", max(limits.speed[:2]), model.reference_speed),
        ("yaw_rate", limits.yaw_rate, MAX_YAW_RATE),
    ):
        if value > most:
            bound = math.floor(100 * most) / 100
            yield f"rules.{side}.{key}: must be at most {bound:g}, since a {name} goes no faster"
