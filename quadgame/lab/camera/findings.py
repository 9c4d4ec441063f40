"""What a calibration came to, in words and figures."""

from typing import Any

from quadgame.drivers.camera.colour import LINEAR
from quadgame.drivers.camera.learn import NAMES, Clicks, Learned
from quadgame.games.hockey.rules import HockeyRules

_MOST_WALL_ERROR = 0.002  # m
_LEAST_LEVEL = 0.05  # of linear light, in a marker's brightest channel


def findings(learned: Learned, clicks: Clicks, rules: HockeyRules) -> dict[str, Any]:
    calibration, walls, sightings = learned
    lines, warnings = [], []
    if walls.error is None:
        warnings.append("no wall shows near the corners, so lens distortion is not corrected; check them")
    else:
        lines.append(f"{walls.found} walls were found, and are straight to {1000 * walls.error:.2f} mm")
        if walls.error > _MOST_WALL_ERROR:
            warnings.append("the walls are not straight; put the corners where the walls meet the surface")
    source = "as given" if clicks.camera_height else "as estimated"
    lines.append(f"the camera is {calibration.camera[2]:.2f} m above the surface, {source}")
    if any(clicks.heights.values()) and not clicks.camera_height:
        warnings.append("a raised marker is placed better if you measure the camera's height, and give it")
    for body, marker in calibration.markers.items():
        seen = sightings[body]
        lines.append(
            f"{NAMES[body]} is at ({seen.x:.3f}, {seen.y:.3f}) m; its marker is "
            f"{2000 * marker.radius:.0f} mm across, and fits a circle to {1000 * seen.error:.1f} mm"
        )
        if LINEAR[max(marker.rgb)] < _LEAST_LEVEL:
            warnings.append(
                f"{NAMES[body]} is as dark as a shadow; add light, or a sticker of a strong colour"
            )
    if calibration.markers["puck"].radius > 1.25 * rules.puck_radius:
        warnings.append("the puck looks larger than rules.puck_radius; check that, and the table's size")
    if "blue" not in calibration.markers:
        warnings.append("blue's mallet was not shown, and a game needs it")
    return {"found": lines, "warnings": warnings, "wall_error_mm": walls.error and 1000 * walls.error}
