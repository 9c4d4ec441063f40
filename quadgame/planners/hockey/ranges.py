"""The range of tables that a model was trained for, as the least and the greatest value of each measure."""

from collections.abc import Mapping

from quadgame.games.hockey.rules import HockeyRules

Range = Mapping[str, tuple[float, float]]

# What `train --any-table` covers. A dynamics model learns one set of forces, so it has only ANY_SIZE.
ANY_SIZE: Range = {
    "length": (0.89, 2.4),
    "width / length": (0.45, 0.56),
    "goal_width / width": (0.23, 0.42),
    "puck_radius": (0.02, 0.042),
    "mallet_radius": (0.03, 0.055),
    "reach_x[1] / length": (-0.2, -0.08),
    "reach_y / width": (0.28, 0.48),
    "speed": (0.6, 1.5),
    "lag_s": (0.0, 0.13),
    "frame_rate_hz": (50.0, 360.0),
}
ANY_FORCES: Range = {
    "acceleration": (5.0, 15.0),
    "wall_restitution": (0.6, 0.92),
    "wall_tangential": (0.6, 0.95),
    "mallet_restitution": (0.55, 0.85),
    "drag": (0.0, 0.4),
}

_MARGIN = 0.1  # of a measure, round one table
_WIDER_MARGINS = {"wall_restitution": 0.2, "wall_tangential": 0.2, "mallet_restitution": 0.2, "lag_s": 0.25}
_SLACK = {"lag_s": 0.008, "drag": 0.15}


def measures(rules: HockeyRules) -> dict[str, float]:
    _, front, side = rules.reach
    derived = {
        "width / length": rules.width / rules.length,
        "goal_width / width": rules.mouth / rules.width,
        "reach_x[1] / length": front / rules.length,
        "reach_y / width": side / rules.width,
        "speed": rules.top_speed[0],
    }
    return {
        name: derived[name] if name in derived else getattr(rules, name) for name in (*ANY_SIZE, *ANY_FORCES)
    }


def range_around(rules: HockeyRules) -> dict[str, tuple[float, float]]:
    """The range of a model that is trained on this one table."""
    around = {}
    for name, value in measures(rules).items():
        margin = abs(value) * _WIDER_MARGINS.get(name, _MARGIN) + _SLACK.get(name, 0.0)
        around[name] = value - margin, value + margin
    return around


def misfits(trained: Range, rules: HockeyRules) -> list[str]:
    """Describes each measure of the rules that lies outside the range."""
    return [
        f"{name} is {value:.3g}, outside {trained[name][0]:.3g} to {trained[name][1]:.3g}"
        for name, value in measures(rules).items()
        if name in trained and not trained[name][0] - 1e-9 <= value <= trained[name][1] + 1e-9
    ]
