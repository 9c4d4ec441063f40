"""What a policy network sees, and what its two outputs mean.

It sees the table as it will be once the lag has passed, mirrored so that the puck is at y >= 0. It answers
with the mallet's velocity, as a share of the top speed on each axis.
"""

import math

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.hockey.layout import OPPONENT, X, Y
from quadgame.games.hockey.physics import glide, strike, within_reach
from quadgame.games.hockey.records import Disc, Record, clamp, load, norm
from quadgame.planners.hockey.network import Floats

STATE_FEATURES, FEATURES = 40, 48  # the rest describe the table
HOLD_S = 0.02  # a policy learns to decide this often

_PATH_STEPS = (0.05, 0.05, 0.1, 0.1, 0.1)  # s from one predicted point of the puck's path to the next
_SWING_S = 0.15


@kernel
def _squash(value: float, scale: float) -> float:
    """Compresses a value to within 2 of zero, keeping small differences near zero."""
    return 2 * value / (abs(value) + scale)


@kernel
def _mirror(foresight: Record) -> float:
    return math.copysign(1.0, foresight.puck[Y])


@kernel
def _mirrored(disc: Disc, sign: float) -> Disc:
    return Disc(disc.x, sign * disc.y, disc.vx, sign * disc.vy)


@kernel
def _miss(puck: Disc, mallet: Disc) -> tuple[float, float]:
    """By how much, and how soon, the two pass if both keep their course."""
    x, y, vx, vy = puck.x - mallet.x, puck.y - mallet.y, puck.vx - mallet.vx, puck.vy - mallet.vy
    speed = norm(vx, vy) + 0.05
    return _squash((x * vy - y * vx) / speed, 0.05), _squash(-(x * vx + y * vy) / speed**2, 0.15)


@kernel
def _aim(physics: Record, puck: Disc) -> float:
    """Where its line meets the goal line ahead, were there no side walls."""
    to_go = physics.half_length - math.copysign(1.0, puck.vx) * puck.x
    return _squash(puck.y + puck.vy * to_go / (abs(puck.vx) + 0.1), 1.5 * physics.half_width)


@kernel
def write_features(foresight: Record, state: Array, features: Floats) -> None:
    """Fills `features`. Call `foresee` first."""
    physics, sign = foresight.physics, _mirror(foresight)
    puck, mallet = _mirrored(load(foresight.puck), sign), _mirrored(load(foresight.mallet), sign)
    opponent = _mirrored(load(state, OPPONENT), sign)
    middle, depth = (physics.reach_front + physics.reach_back) / 2, physics.reach_front - physics.reach_back
    struck, hit = strike(physics, puck, mallet, _SWING_S)
    own_miss, own_time = _miss(puck, mallet)
    their_miss, their_time = _miss(puck, opponent)
    values = (
        2 * puck.x / physics.half_length,
        3 * puck.y / physics.half_width - 1,
        _squash(puck.vx, 1.5),
        _squash(puck.vy, 1.5),
        3 * (mallet.x - middle) / depth,
        2 * mallet.y / physics.reach_side,
        2 * mallet.vx / physics.speed_x,
        2 * mallet.vy / physics.speed_y,
        3 * (opponent.x + middle) / depth,
        2 * opponent.y / physics.reach_side,
        _squash(opponent.vx, 1.0),
        _squash(opponent.vy, 1.0),
        _squash(puck.x - mallet.x, 0.15),
        _squash(puck.y - mallet.y, 0.06),
        _squash(norm(puck.x - mallet.x, puck.y - mallet.y) - physics.contact, 0.05) - 1,
        _squash(puck.x - opponent.x, 0.15),
        _squash(puck.y - opponent.y, 0.06),
        _squash(norm(puck.vx, puck.vy), 0.5) - 1,
        own_miss,
        own_time,
        their_miss,
        their_time,
        _aim(physics, puck),
        1.0 if hit else 0.0,
        hit * _squash(struck.vx, 1.5),
        hit * _squash(struck.vy, 1.5),
        hit * _aim(physics, struck),
        _aim(physics, Disc(puck.x, puck.y, puck.x - mallet.x + 0.1, puck.y - mallet.y)),
        _squash(puck.x - physics.reach_back, 0.1),
        _squash(puck.x - physics.reach_front, 0.1),
    )
    for slot, value in enumerate(values):
        features[slot] = value
    for point, dt in enumerate(_PATH_STEPS):
        puck = glide(physics, puck, dt)
        features[len(values) + 2 * point] = _squash(puck.x - mallet.x, 0.15)
        features[len(values) + 2 * point + 1] = _squash(puck.y - mallet.y, 0.1)
    table = (
        3 * physics.half_length - 2,
        25 * foresight.lag - 1.5,
        2 * physics.speed_x - 2.5,
        physics.acceleration / 4 - 3,
        50 * physics.contact - 3.5,
        20 * physics.half_goal - 2.5,
        5 * physics.reach_side / physics.half_width - 3.5,
        1.0 if opponent.y == 0 and opponent.vy == 0 else 0.0,  # it is not tracked
    )
    for slot, value in enumerate(table):
        features[STATE_FEATURES + slot] = value


@kernel
def _lead(physics: Record, velocity: float) -> float:
    """How far ahead a target must lie for the mallet to keep this velocity until the next decision."""
    return float(velocity * (HOLD_S + abs(velocity) / (2 * physics.acceleration)))


@kernel
def _velocity(physics: Record, lead: float) -> float:
    """The inverse of `_lead`."""
    change = physics.acceleration * HOLD_S
    return math.copysign(math.sqrt(change**2 + 2 * physics.acceleration * abs(lead)) - change, lead)


@kernel
def target_for(foresight: Record, share_x: float, share_y: float) -> tuple[float, float]:
    """The action for a network's outputs."""
    physics = foresight.physics
    x = _lead(physics, clamp(share_x, -1.0, 1.0) * physics.speed_x)
    y = _lead(physics, clamp(share_y, -1.0, 1.0) * physics.speed_y) * _mirror(foresight)
    x, y = x + foresight.mallet[X] - foresight.offset[X], y + foresight.mallet[Y] - foresight.offset[Y]
    return within_reach(physics, x, y)


@kernel
def shares_for(foresight: Record, order: Disc) -> tuple[float, float]:
    """The outputs that would move the mallet as this order does."""
    physics, (x, y, speed_x, speed_y) = foresight.physics, order
    x, y = within_reach(physics, x, y)
    vx = clamp(_velocity(physics, x + foresight.offset[X] - foresight.mallet[X]), -speed_x, speed_x)
    vy = clamp(_velocity(physics, y + foresight.offset[Y] - foresight.mallet[Y]), -speed_y, speed_y)
    return clamp(vx / physics.speed_x, -1.0, 1.0), clamp(vy / physics.speed_y, -1.0, 1.0) * _mirror(foresight)
