"""How the puck and the mallets move: shared by the simulated table, the tracker and the planners.

Every function is free of loops and keeps its arguments' precision. So the same source steps the true
table in float64, and vectorises over a planner's float32 rollouts. Contacts are swept, so none is missed.
In float64 they skip the contacts that are out of reach. That branch would keep a rollout from vectorising.
"""

import math

import numpy as np

from quadgame.games.hockey.layout import TURN
from quadgame.games.hockey.motion import step_axis
from quadgame.games.hockey.records import HALF, ONE, TINY, ZERO, Disc, Record, clamp, inlined, norm
from quadgame.games.hockey.rules import HockeyRules

Order = tuple[float, float, float, float]  # a mallet's target x and y, and its speed limit on each axis

_SPARE = 1e-6  # m, for rounding

_step_axis = inlined(step_axis)


def _constants(rules: HockeyRules) -> dict[str, float]:
    back, front, side = rules.reach
    return {
        "half_length": rules.length / 2,
        "half_width": rules.width / 2,
        "half_goal": rules.mouth / 2,
        "puck_radius": rules.puck_radius,
        "contact": rules.puck_radius + rules.mallet_radius,  # between the centres
        "reach_back": back,
        "reach_front": front,
        "reach_side": side,
        "home_x": rules.home[0],
        "speed_x": rules.top_speed[0],
        "speed_y": rules.top_speed[1],
        "acceleration": rules.acceleration,
        "wall_restitution": rules.wall_restitution,
        "wall_tangential": rules.wall_tangential,
        "mallet_restitution": rules.mallet_restitution,
        "drag": rules.drag,
        "max_puck_speed": rules.max_puck_speed,
        "noise": rules.noise,
        "lag": rules.lag_s,
        "frame": 1 / rules.frame_rate_hz,
        "stall_speed": rules.stall_speed,
    }


PHYSICS = np.dtype([(name, "f8") for name in _constants(HockeyRules())])
PHYSICS_32 = np.dtype([(name, "f4") for name in _constants(HockeyRules())])


def physics_of(rules: HockeyRules) -> Record:
    """The rules as kernels read them."""
    return np.array([tuple(_constants(rules).values())], PHYSICS)[0]


@inlined
def drive_axis(
    position: float, velocity: float, target: float, speed: float, acceleration: float, dt: float
) -> tuple[float, float]:
    return _step_axis(position, velocity, target, speed, acceleration, dt, HALF)


@inlined
def drive(physics: Record, mallet: Disc, order: Order, dt: float) -> Disc:
    """A gantry's mallet after `dt`: each axis heads for its target as fast as it may, and stops there."""
    target_x, target_y, speed_x, speed_y = order
    x, vx = drive_axis(mallet.x, mallet.vx, target_x, speed_x, physics.acceleration, dt)
    y, vy = drive_axis(mallet.y, mallet.vy, target_y, speed_y, physics.acceleration, dt)
    return Disc(x, y, vx, vy)


@inlined
def sweep(before: Disc, after: Disc, dt: float) -> Disc:
    """A mallet's steady motion between two of its positions."""
    return Disc(before.x, before.y, (after.x - before.x) / dt, (after.y - before.y) / dt)


@inlined
def _deflect(puck: Disc, change_x: float, change_y: float, when: float) -> Disc:
    """Changes the velocity `when` into a step, by moving the step's start to where the new path points."""
    return Disc(puck.x - change_x * when, puck.y - change_y * when, puck.vx + change_x, puck.vy + change_y)


@inlined
def _contact(puck: Disc, other: Disc, distance: float, dt: float) -> tuple[bool, float, float, float]:
    """Whether and when two discs close to `distance`, and their relative velocity along the normal then."""
    x, y, vx, vy = puck.x - other.x, puck.y - other.y, puck.vx - other.vx, puck.vy - other.vy
    closing = -(x * vx + y * vy)
    speed_squared = vx * vx + vy * vy + TINY
    discriminant = closing * closing - speed_squared * (x * x + y * y - distance * distance)
    when = clamp((closing - math.sqrt(max(discriminant, ZERO))) / speed_squared, ZERO, dt)
    x, y = x + vx * when, y + vy * when
    along = (x * vx + y * vy) / (x * x + y * y + TINY)
    return (closing > ZERO) & (discriminant > ZERO) & (when < dt), when, along * x, along * y


@inlined
def strike(physics: Record, puck: Disc, mallet: Disc, dt: float) -> tuple[Disc, bool]:
    """Applies any contact with the mallet in this step, and says if there was one. Call `glide` next."""
    apart_x = abs(puck.x - mallet.x) - abs(puck.vx - mallet.vx) * dt
    apart_y = abs(puck.y - mallet.y) - abs(puck.vy - mallet.vy) * dt
    if isinstance(puck.x, float) and max(apart_x, apart_y) > physics.contact + _SPARE:
        return puck, False
    hit, when, normal_x, normal_y = _contact(puck, mallet, physics.contact, dt)
    gain = -(ONE + physics.mallet_restitution) if hit else ZERO
    return _deflect(puck, gain * normal_x, gain * normal_y, when), hit


@inlined
def _off_post(physics: Record, puck: Disc, dt: float) -> Disc:
    still = puck.x - puck.x  # zero, in the puck's precision
    post_x, post_y = math.copysign(physics.half_length, puck.x), math.copysign(physics.half_goal, puck.y)
    post = Disc(post_x, post_y, still, still)
    hit, when, normal_x, normal_y = _contact(puck, post, physics.puck_radius, dt)
    hit &= abs(puck.y + puck.vy * when) <= physics.half_goal  # further out, the wall comes first
    gain = -(ONE + physics.wall_restitution) if hit else ZERO
    return _deflect(puck, gain * normal_x, gain * normal_y, when)


@inlined
def _wall_ahead(position: float, velocity: float, limit: float, dt: float) -> tuple[bool, float]:
    room = limit - math.copysign(ONE, velocity) * position
    when = clamp(room / (abs(velocity) + TINY), ZERO, dt)
    return when < dt, when


@inlined
def _off_walls(physics: Record, puck: Disc, dt: float) -> Disc:
    moving = ZERO if abs(puck.x) > physics.half_length else ONE
    puck = _off_post(physics, Disc(puck.x, puck.y, moving * puck.vx, moving * puck.vy), dt)
    across, along = -(ONE + physics.wall_restitution), physics.wall_tangential - ONE

    hit, when = _wall_ahead(puck.y, puck.vy, physics.half_width - physics.puck_radius, dt)
    puck = _deflect(puck, along * puck.vx if hit else ZERO, across * puck.vy if hit else ZERO, when)

    hit, when = _wall_ahead(puck.x, puck.vx, physics.half_length - physics.puck_radius, dt)
    hit &= abs(puck.y + puck.vy * when) > physics.half_goal
    return _deflect(puck, across * puck.vx if hit else ZERO, along * puck.vy if hit else ZERO, when)


@inlined
def glide(physics: Record, puck: Disc, dt: float) -> Disc:
    """The puck after `dt` among the walls and posts. Once in a goal, it stays there."""
    room_x = physics.half_length - abs(puck.x) - abs(puck.vx) * dt
    room_y = physics.half_width - abs(puck.y) - abs(puck.vy) * dt
    if not isinstance(puck.x, float) or min(room_x, room_y) < physics.puck_radius + _SPARE:
        puck = _off_walls(physics, puck, dt)
    kept = ONE - physics.drag * dt
    return Disc(puck.x + puck.vx * dt, puck.y + puck.vy * dt, kept * puck.vx, kept * puck.vy)


@inlined
def in_goal(physics: Record, puck: Disc) -> bool:
    """Whether its centre is over either goal line."""
    return bool(abs(puck.x) > physics.half_length)


@inlined
def seen_from(side: int, disc: Disc) -> Disc:
    """From table coordinates to those with the side's own goal at -x, or back."""
    turn = TURN[side]
    return Disc(turn * disc.x, turn * disc.y, turn * disc.vx, turn * disc.vy)


@inlined
def within_reach(physics: Record, x: float, y: float) -> tuple[float, float]:
    """The nearest place that blue's mallet can take."""
    return clamp(x, physics.reach_back, physics.reach_front), clamp(
        y, -physics.reach_side, physics.reach_side
    )


@inlined
def beyond_reach(physics: Record, puck: Disc) -> float:
    """How far the puck is from where blue's mallet could touch it; negative where it can."""
    x, y = within_reach(physics, puck.x, puck.y)
    distance: float = norm(puck.x - x, puck.y - y) - physics.contact
    return distance
