"""`pursuit` and `evader`: the classical baselines of a chase. They react to the present, and read no cost."""

import math
from typing import Any

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.quad.constants import OTHER, OWN, X_HIGH, X_LOW, Y_HIGH, Y_LOW, Z_SAFE, Constants, pack
from quadgame.games.quad.cost import range_between, wrap
from quadgame.games.quad.dynamics import AXES, Drone, clip, drone_in, gap_to
from quadgame.games.quad.layout import X, Y, Z
from quadgame.games.quad.rules import QuadRules
from quadgame.planners.budget import Budget
from quadgame.settings import NonNegative, Positive

_TURN_RATE, _CLIMB_RATE = 2.0, 1.5  # 1/s
_CLEARANCE = 0.15  # m from a keep-out box, where the shield does not resist
_HEADINGS = 24  # that are tried when the way ahead is blocked

Footprint = tuple[float, float, float, float]  # least x, greatest x, least y and greatest y


class Pursuit:
    """Proportional navigation: it turns its course `gain` times as fast as the line of sight turns.

    It climbs over the obstacles that allow it, and takes the nearest free course round the others.
    """

    def __init__(self, rules: QuadRules, rng: np.random.Generator, gain: NonNegative = 4.0) -> None:
        self._constants, self._gain = pack(rules), gain

    def plan(self, state: Array, budget: Budget) -> Array:
        action: Array = self.plan_many(state[None])[0]
        return action

    def plan_many(self, states: Array) -> Array:
        return _pursue(states, self._gain, self._constants)


class Evader:
    """Flies at full speed on the course that ends furthest from the pursuer after `look_ahead_s`."""

    def __init__(self, rules: QuadRules, rng: np.random.Generator, look_ahead_s: Positive = 3.0) -> None:
        self._constants, self._look_ahead_s = pack(rules), look_ahead_s

    def plan(self, state: Array, budget: Budget) -> Array:
        action: Array = self.plan_many(state[None])[0]
        return action

    def plan_many(self, states: Array) -> Array:
        return _evade(states, self._look_ahead_s, self._constants)


@kernel
def _pursue(states: Array, gain: float, constants: Constants) -> Array:
    actions = np.empty((len(states), AXES))
    for row in range(len(states)):
        own, other = drone_in(states[row], OWN), drone_in(states[row], OTHER)
        distance, bearing = max(range_between(own, other), 1e-6), math.atan2(other.y - own.y, other.x - own.x)
        cos, sin = (other.x - own.x) / distance, (other.y - own.y) / distance
        speed, across = _top_speed(constants), own.v * cos - own.u * sin
        sight_rate = (other.v * cos - other.u * sin - across) / distance
        # The sideways speed that an acceleration of gain * speed * sight_rate leads to, without overshooting.
        across += min(gain * speed * _response_s(constants), distance) * sight_rate
        course = bearing + math.asin(clip(across / speed, -1.0, 1.0))
        for attempt in range(_HEADINGS):
            turn = (attempt + 1) // 2 * (1 if attempt % 2 else -1) * math.tau / _HEADINGS
            way_x, way_y = math.cos(course + turn), math.sin(course + turn)
            if _free_way(own, way_x, way_y, constants) >= min(distance / 2, speed):
                break
        _write_action(own, way_x, way_y, bearing, constants, actions[row])
    return actions


@kernel
def _evade(states: Array, seconds: float, constants: Constants) -> Array:
    """The loops over the headings are innermost, so that they vectorise."""
    actions, angles = np.empty((len(states), AXES)), np.arange(_HEADINGS) * math.tau / _HEADINGS
    ways_x, ways_y, reach = np.cos(angles), np.sin(angles), _top_speed(constants) * seconds
    pers_x, pers_y, ways, scores = _per(ways_x), _per(ways_y), np.empty(_HEADINGS), np.empty(_HEADINGS)
    field, inertia = _field(constants), _response_s(constants)
    for row in range(len(states)):
        own, other = drone_in(states[row], OWN), drone_in(states[row], OTHER)
        for heading in range(_HEADINGS):
            ways[heading] = min(_crossing(own, pers_x[heading], pers_y[heading], field)[1], reach)
        for index in range(constants.box_count):
            if own.z < constants.boxes[index, Z_SAFE]:
                box = _avoided(own, index, constants)
                for heading in range(_HEADINGS):
                    ways[heading] = min(ways[heading], _way_to(own, pers_x[heading], pers_y[heading], box))
        for heading in range(_HEADINGS):
            way, way_x, way_y = max(ways[heading], 0.0), ways_x[heading], ways_y[heading]
            nearest = clip((other.x - own.x) * way_x + (other.y - own.y) * way_y, 0.0, way)
            score = _range_after(way, way_x, way_y, own, other)
            score += _range_after(nearest, way_x, way_y, own, other)
            scores[heading] = score + inertia * (own.u * way_x + own.v * way_y)  # so that it does not dither
        best, most = 0, -math.inf
        for heading in range(_HEADINGS):
            best, most = heading if scores[heading] > most else best, max(most, scores[heading])
        bearing = math.atan2(other.y - own.y, other.x - own.x)
        _write_action(own, ways_x[best], ways_y[best], bearing, constants, actions[row])
    return actions


@kernel(forceinline=True)
def _range_after(way: float, way_x: float, way_y: float, own: Drone, other: Drone) -> float:
    return math.sqrt((own.x + way * way_x - other.x) ** 2 + (own.y + way * way_y - other.y) ** 2)


@kernel(forceinline=True)
def _top_speed(constants: Constants) -> float:
    return float(max(constants.speed[OWN, X], constants.speed[OWN, Y]))


@kernel(forceinline=True)
def _response_s(constants: Constants) -> float:
    """Half the time that it takes to reach full speed."""
    return float(constants.speed[OWN, X] / (2 * constants.acceleration[OWN, X]))


@kernel(forceinline=True)
def _free_way(own: Drone, way_x: float, way_y: float, constants: Constants) -> float:
    """How far the drone can fly in this direction at its height, before a wall or a keep-out box."""
    per_x, per_y = _per(way_x), _per(way_y)
    way = _crossing(own, per_x, per_y, _field(constants))[1]
    for index in range(constants.box_count):
        if own.z < constants.boxes[index, Z_SAFE]:
            way = min(way, _way_to(own, per_x, per_y, _avoided(own, index, constants)))
    return max(way, 0.0)


@kernel(forceinline=True)
def _per(component: Any) -> Any:
    """The way along a direction for each metre along one axis."""
    return 1 / (component + 1e-12)


@kernel(forceinline=True)
def _field(constants: Constants) -> Footprint:
    return constants.low[X], constants.high[X], constants.low[Y], constants.high[Y]


@kernel(forceinline=True)
def _avoided(own: Drone, index: int, constants: Constants) -> Footprint:
    """A keep-out box with the clearance round it, or with less, so that the drone itself is outside."""
    grown, box = min(_CLEARANCE, gap_to(index, own.x, own.y, constants) - 1e-3), constants.boxes[index]
    return box[X_LOW] - grown, box[X_HIGH] + grown, box[Y_LOW] - grown, box[Y_HIGH] + grown


@kernel(forceinline=True)
def _crossing(own: Drone, per_x: float, per_y: float, box: Footprint) -> tuple[float, float]:
    """How far ahead a straight course enters a footprint, and leaves it."""
    x_first, x_last = (box[X_LOW] - own.x) * per_x, (box[X_HIGH] - own.x) * per_x
    y_first, y_last = (box[Y_LOW] - own.y) * per_y, (box[Y_HIGH] - own.y) * per_y
    enters = max(min(x_first, x_last), min(y_first, y_last))
    return enters, min(max(x_first, x_last), max(y_first, y_last))


@kernel(forceinline=True)
def _way_to(own: Drone, per_x: float, per_y: float, box: Footprint) -> float:
    enters, leaves = _crossing(own, per_x, per_y, box)
    return enters if (enters >= 0) & (enters <= leaves) else math.inf


@kernel(forceinline=True)
def _write_action(
    own: Drone, way_x: float, way_y: float, bearing: float, constants: Constants, action: Array
) -> None:
    """Full speed in this direction, facing the opponent, above every obstacle that can be flown over."""
    scale = 1 / max(abs(way_x) / constants.speed[OWN, X], abs(way_y) / constants.speed[OWN, Y])
    height = clip(max(own.z, constants.z_safe + _CLEARANCE), constants.low[Z], constants.high[Z] - 0.05)
    action[0], action[1] = scale * way_x, scale * way_y
    action[2], action[3] = _CLIMB_RATE * (height - own.z), _TURN_RATE * wrap(bearing - own.yaw)
