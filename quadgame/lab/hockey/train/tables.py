"""The tables that training plays on: the configured one or any in a range, each a little off its rules."""

import math
from typing import NamedTuple, cast

import numpy as np

from quadgame.config.schema import Config
from quadgame.games.hockey.movers.carriage import Machine
from quadgame.games.hockey.rules import MAX_LAG_S, HockeyRules
from quadgame.lab.hockey.simulated_game import machines_of
from quadgame.planners.hockey.ranges import ANY_FORCES, Range, measures

# The least and greatest factor on each rule. For the standard rules, they span what real tables show.
_FACTORS = {
    "wall_restitution": (0.69, 1.06),
    "wall_tangential": (0.7, 1.06),
    "mallet_restitution": (0.8, 1.2),
    "drag": (0.2, 1.75),
    "lag_s": (0.75, 1.25),
}
_EXTRA_LAG_S = 0.008
_FRAME_RATES = (50.0, 60.0, 60.0, 100.0, 120.0, 200.0, 240.0, 360.0)
_RAIL_GAP = 0.005  # m between a mallet and a wall, at least
_IDEAL_SHARE = 0.2  # of the drawn tables whose lag would suit the configured gantry


class Setup(NamedTuple):
    rules: HockeyRules  # what the planners are told
    truth: HockeyRules
    machines: dict[str, Machine]
    person: bool = False  # red is an untracked person


def randomised(rules: HockeyRules, rng: np.random.Generator) -> HockeyRules:
    """A table that differs from the rules: most by a little, and some by as much as real ones do."""
    severity = rng.random()
    changed = {}
    for name, (low, high) in _FACTORS.items():
        factor = 1 + severity * (rng.uniform(low, high) - 1)
        changed[name] = min(getattr(rules, name) * factor, 5 if name == "drag" else 1)
    changed["lag_s"] = min(changed["lag_s"] + severity * rng.uniform(0, _EXTRA_LAG_S), MAX_LAG_S)
    return rules.model_copy(update=changed)


def draw_rules(rules: HockeyRules, span: Range, size: float, rng: np.random.Generator) -> HockeyRules:
    """Rules within `span`; `size` from 0 to 1 sets the length. Half of the other measures stay usual."""
    drawn = measures(rules)
    for name in ("puck_radius", "mallet_radius"):
        drawn[name] = float(np.interp(size, (0, 1), span[name]))
    for name, (low, high) in span.items():
        if name == "lag_s" or rng.random() < 0.5:
            drawn[name] = rng.uniform(low, high)
    shortest, longest = span["length"]
    length, radius = shortest * (longest / shortest) ** size, drawn["mallet_radius"]
    width, rate = length * drawn["width / length"], float(rng.choice(_FRAME_RATES))
    changed = {name: drawn[name] for name in (*ANY_FORCES, "puck_radius", "mallet_radius", "lag_s")}
    return rules.model_copy(
        update=changed
        | {
            "length": length,
            "width": width,
            "goal_width": max(width * drawn["goal_width / width"], 3 * drawn["puck_radius"]),
            "reach_x": (radius + 2 * _RAIL_GAP - length / 2, length * drawn["reach_x[1] / length"]),
            "reach_y": min(width * drawn["reach_y / width"], width / 2 - radius - _RAIL_GAP),
            "speed": (drawn["speed"], drawn["speed"]),
            "frame_rate_hz": rate,
            "noise": rng.uniform(0.0003, 0.0007) * math.sqrt(length * 200 / rate),  # cameras are coarser
        }
    )


def draw_setups(
    config: Config, span: Range, count: int, rng: np.random.Generator, exact: bool
) -> list[Setup]:
    """Every third table, the first included, is the configured one. With no `span`, all are.

    Unless `exact`, the true table differs from the rules that the planners are told.
    """
    own = cast(HockeyRules, config.rules)
    gantry_lag_s = own.lag_s - config.mocap.latency_ms / 1000
    setups, sizes = [], iter(rng.permutation(np.linspace(0, 1, count - math.ceil(count / 3))))
    for number in range(count):
        rules = draw_rules(own, span, float(next(sizes)), rng) if span and number % 3 else own
        truth = rules if exact else randomised(rules, rng)
        machines = machines_of(config, rules, truth)
        if rules is not own and (rules.lag_s < 0.8 * gantry_lag_s or rng.random() < _IDEAL_SHARE):
            machines = {}
        if "blue" in machines:
            machines.setdefault("red", machines["blue"])
        setups.append(Setup(rules, truth, machines))
    return setups
