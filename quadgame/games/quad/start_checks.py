"""Whether the drones stand where a flight can begin."""

import math
from collections.abc import Iterator, Mapping

from quadgame.games.api import Lineup
from quadgame.games.quad.dynamics import gap_to, in_box
from quadgame.games.quad.estimator import Track
from quadgame.games.quad.layout import X, Y, Z
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.shield import HIGH, LOW, Bounds
from quadgame.games.quad.stand import FLOOR_HEIGHT

_STILL_S = 3.0
_MOST_NOISE = 0.003  # m; with more, a hovering drone never seems steady
_MAX_TILT = math.radians(20)


def refusals(
    now: float, tracks: Mapping[str, Track], lineup: Lineup, rules: QuadRules, bounds: Bounds
) -> Iterator[str]:
    for side, track in tracks.items():
        if not track.has_attitude:
            yield f"{side}'s pose has no quaternion; a drone needs a rigid body, not a single marker"
        elif track.pose is None:
            yield f"{side} is not tracked; check its markers, and that `body` is its name in the mocap"
        elif reason := _misplacement(track.pose, side, lineup, rules, bounds):
            yield f"{side} {reason}"
        elif side in lineup.driven and (reason := _unrest(now, track)):
            yield f"{side}{reason}"
    blue, red = (track.pose for track in tracks.values())
    if blue and red and (distance := math.dist(blue[:2], red[:2])) < bounds.separation:
        yield f"the drones are {distance:.2f} m apart; they need {bounds.separation:.2f} m"


def _unrest(now: float, track: Track) -> str:
    if (noise := track.noise()) > _MOST_NOISE:
        return (
            f"'s pose has {noise * 1000:.0f} mm of noise, too much to fly by; "
            "calibrate the mocap, and check that several cameras see its markers"
        )
    if now - track.still_since < _STILL_S:
        return f" has not stood still for {_STILL_S:g} s yet; step back and wait"
    return ""


def _misplacement(
    pose: tuple[float, ...], side: str, lineup: Lineup, rules: QuadRules, bounds: Bounds
) -> str:
    x, y, z, roll, pitch, _ = pose
    low, high = bounds.field[LOW], bounds.field[HIGH]
    if side not in lineup.driven:
        return ""
    if not (low[X] <= x <= high[X] and low[Y] <= y <= high[Y]):
        return f"is at ({x:.2f}, {y:.2f}), not inside the field; move it in, or check the mocap's origin"
    hovering = not lineup.profiles[side].needs_poses and low[Z] <= z <= high[Z]
    if abs(z) >= FLOOR_HEIGHT and not hovering:
        return (
            f"is at z = {z:.2f} m, but the floor must read 0; check the mocap's up axis (`mocap.axes`), or "
            f"if that is its markers' height, add {-z:.2f} to the z of its `mocap.offsets` position"
        )
    if in_box(float(x), float(y), float(z), bounds):
        nearest = min(range(bounds.box_count), key=lambda index: gap_to(index, float(x), float(y), bounds))
        room = rules.obstacles[nearest].side_clearance + rules.flight.margin
        centre_x, centre_y = rules.obstacles[nearest].centre
        return f"is within {room:.2f} m of the obstacle at ({centre_x:g}, {centre_y:g}); move it"
    if max(abs(roll), abs(pitch)) > _MAX_TILT:
        return "is not level; set it upright, or define its rigid body again while it is level"
    return ""
