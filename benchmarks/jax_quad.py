"""The rollout and cost of `mppi` in JAX, as a peer for `sampling.py`. It knows no capture rule.

Each number of a state is an array, with one value for each sampled plan.
"""

import math

import jax.numpy as jnp
from jax import lax

from quadgame.games.quad.layout import OPPONENT, YAW, U, V, X, Y, Z
from quadgame.planners.quad.mppi.rollout import CLIMB_RATE

FAR, REACTION = 1e6, 5.0
ARCTAN = 0.9992150, -0.3211819, 0.1462766, -0.0389929


def clamp(value, limit):
    return jnp.clip(value, -limit, limit)


def wrapped(angle):
    return angle - math.tau * jnp.floor(angle / math.tau + 0.5)


def look(own, other):
    """The range and the bearing, with the same quick arctangent as ours."""
    x, y = other[X] - own[X], other[Y] - own[Y]
    ratio = jnp.minimum(abs(x), abs(y)) / jnp.maximum(jnp.maximum(abs(x), abs(y)), 1e-6)
    square = ratio * ratio
    angle = ratio * (ARCTAN[0] + square * (ARCTAN[1] + square * (ARCTAN[2] + square * ARCTAN[3])))
    angle = jnp.where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    angle = jnp.where(x < 0, math.pi - angle, angle)
    return jnp.sqrt(x * x + y * y + 1e-6), jnp.where(y < 0, -angle, angle)


def wanted_velocities(batch, own, other, distance, controls):
    rules = batch.rules
    x, y, climb = (other[X] - own[X]) / distance, (other[Y] - own[Y]) / distance, other[Z] - own[Z]
    along, across = rules.speed[0, :Z].max() * controls[:2]
    above = (rules.high[Z] - rules.low[Z]) * controls[2]
    away = clamp(REACTION * (jnp.clip(distance, *batch.opponent_ranges) - distance), 1)
    away *= rules.acceleration[1, X] * batch.dt
    coasts = batch.opponent_coasts
    return (
        (along * x - across * y, along * y + across * x, CLIMB_RATE * (climb + above)),
        (coasts * other[U] + away * x, coasts * other[V] + away * y, -CLIMB_RATE * climb),
    )


def span(batch, drones, player, axis):
    """The least and greatest coordinate that a drone reaches if it brakes."""
    position, velocity = drones[player][axis], drones[player][U + axis]
    braking = abs(velocity) * (0.5 / batch.rules.acceleration[player, axis])
    stop = position + velocity * (batch.bounds.lag + batch.bounds.lurch + braking)
    return jnp.minimum(position, stop), jnp.maximum(position, stop)


def gap_ahead(position, forward, low, high):
    gap = jnp.where(forward, low - position, position - high)
    return jnp.where(gap > 0.5 * (low - high), gap, FAR)


def room_ahead(batch, drones, player, axis, wanted):
    bounds, position, forward = batch.bounds, drones[player][axis], wanted > 0
    room = jnp.where(forward, bounds.field[1, axis] - position, position - bounds.field[0, axis])
    own = [span(batch, drones, player, each) for each in range(3)]

    def overlaps(box, side):
        return (own[side][1] > box[2 * side]) & (own[side][0] < box[2 * side + 1])

    for box in bounds.boxes[: bounds.box_count]:
        if axis == Z:
            blocks, gap = overlaps(box, X) & overlaps(box, Y) & (wanted < 0), position - min(box[4], FAR)
        else:
            blocks = overlaps(box, 1 - axis) & (own[Z][0] < box[4])
            gap = gap_ahead(position, forward, box[2 * axis], box[2 * axis + 1])
        room = jnp.minimum(room, jnp.where(blocks, gap, FAR))
    if axis != Z:
        low, high = span(batch, drones, 1 - player, 1 - axis)
        beside = jnp.maximum(jnp.maximum(low - own[1 - axis][1], own[1 - axis][0] - high), 0)
        gap = gap_ahead(position, forward, *span(batch, drones, 1 - player, axis))
        gap -= jnp.sqrt(jnp.maximum(bounds.separation**2 - beside * beside, 0))
        room = jnp.minimum(room, jnp.where(beside < bounds.separation, gap, FAR))
    return jnp.maximum(room, 0)


def move(batch, drones, player, axis, wanted):
    drone, acceleration = drones[player], batch.rules.acceleration[player, axis]
    velocity, change = drone[U + axis], acceleration * batch.dt
    wanted = clamp(velocity + clamp(wanted - velocity, change), batch.rules.speed[player, axis])
    delay, room = (
        batch.bounds.lag + batch.bounds.lurch + batch.dt,
        room_ahead(batch, drones, player, axis, wanted),
    )
    allowed = acceleration * (jnp.sqrt(delay * delay + 2 / acceleration * room) - delay)
    drone[U + axis] = velocity + clamp(clamp(wanted, allowed) - velocity, change)
    drone[axis] += 0.5 * (velocity + drone[U + axis]) * batch.dt


def stage_cost(rules, own, other, distance, bearing):
    z_safe, band = 0.0, rules.obstacle_band
    for x_low, x_high, y_low, y_high, top in rules.boxes[: rules.box_count]:
        near = (own[X] > x_low - band) & (own[X] < x_high + band)
        near &= (own[Y] > y_low - band) & (own[Y] < y_high + band)
        z_safe = jnp.maximum(z_safe, jnp.where(near, top if top < FAR else 0, 0))
    angles = abs(wrapped(own[YAW] - bearing)) + abs(wrapped(other[YAW] - bearing))
    cost = rules.angle_weight * (angles / math.pi - 1)
    cost += rules.near_weight * jnp.maximum(rules.near_range - distance, 0)
    cost += rules.far_weight * jnp.maximum(distance - rules.far_range, 0)
    level = jnp.maximum(abs(own[Z] - other[Z]) - rules.height_band, 0)
    climb = jnp.where(own[Z] < z_safe, jnp.maximum(z_safe, other[Z]) - own[Z], 0)
    return cost + jnp.where(z_safe > 0, climb, level)


def roll_out(batch, unroll, controls, start):
    """Returns each plan's score."""
    own_turn, other_turn = batch.rules.yaw_rate * batch.dt
    faces, spin = batch.opponent_faces, (1 - batch.opponent_faces) * batch.opponent_spin * batch.dt

    def step(carried, controls):
        own, other, distance, score = carried
        own, other = drones = list(own), list(other)
        for player, wanted in enumerate(wanted_velocities(batch, own, other, distance, controls)):
            for axis in range(3):
                move(batch, drones, player, axis, wanted[axis])
        distance, bearing = look(own, other)
        own[YAW] += clamp(wrapped(bearing + math.pi * controls[3] - own[YAW]), own_turn)
        other[YAW] += spin + faces * clamp(wrapped(bearing + math.pi - other[YAW]), other_turn)
        return (own, other, distance, score + stage_cost(batch.rules, own, other, distance, bearing)), None

    own, other = list(start[:OPPONENT]), list(start[OPPONENT:])
    carried = own, other, look(own, other)[0], jnp.zeros_like(start[0])
    return lax.scan(step, carried, controls, unroll=unroll)[0][-1]
