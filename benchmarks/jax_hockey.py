"""The rollouts of `mpc` and `learned_mpc` in JAX, as peers for `sampling.py`.

A disc is a tuple of x, y, vx and vy, each with one value for each sampled plan.
"""

import jax.numpy as jnp
from jax import lax

TINY = 1e-12


def drive_axis(position, velocity, target, speed, acceleration, dt):
    gap, change = target - position - 0.5 * velocity * dt, acceleration * dt
    braking = jnp.sqrt(0.25 * change * change + 2 * acceleration * abs(gap)) - 0.5 * change
    wanted = jnp.copysign(jnp.minimum(jnp.minimum(speed, braking), abs(gap) / dt), gap)
    reached = jnp.clip(wanted, velocity - change, velocity + change)
    return position + 0.5 * (velocity + reached) * dt, reached


def sweep(before, after, dt):
    return before[0], before[1], (after[0] - before[0]) / dt, (after[1] - before[1]) / dt


def deflect(puck, hit, change_x, change_y, when):
    change_x, change_y = jnp.where(hit, change_x, 0), jnp.where(hit, change_y, 0)
    return puck[0] - change_x * when, puck[1] - change_y * when, puck[2] + change_x, puck[3] + change_y


def contact(puck, other, distance, restitution, dt):
    """Whether two discs touch in this step, the change of the puck's velocity, and when."""
    x, y, vx, vy = (ours - theirs for ours, theirs in zip(puck, other, strict=True))
    closing, speed_squared = -(x * vx + y * vy), vx * vx + vy * vy + TINY
    discriminant = closing * closing - speed_squared * (x * x + y * y - distance * distance)
    when = jnp.clip((closing - jnp.sqrt(jnp.maximum(discriminant, 0))) / speed_squared, 0, dt)
    x, y = x + vx * when, y + vy * when
    along = -(1 + restitution) * (x * vx + y * vy) / (x * x + y * y + TINY)
    return (closing > 0) & (discriminant > 0) & (when < dt), along * x, along * y, when


def strike(table, puck, mallet, dt):
    return deflect(puck, *contact(puck, mallet, table.contact, table.mallet_restitution, dt))


def wall_ahead(position, velocity, limit, dt):
    when = jnp.clip((limit - jnp.copysign(1, velocity) * position) / (abs(velocity) + TINY), 0, dt)
    return when < dt, when


def stop_in_goal(table, puck):
    moving = abs(puck[0]) <= table.half_length
    return puck[0], puck[1], jnp.where(moving, puck[2], 0), jnp.where(moving, puck[3], 0)


def glide(table, puck, dt):
    puck = stop_in_goal(table, puck)
    post = jnp.copysign(table.half_length, puck[0]), jnp.copysign(table.half_goal, puck[1]), 0, 0
    hit, *change, when = contact(puck, post, table.puck_radius, table.wall_restitution, dt)
    puck = deflect(puck, hit & (abs(puck[1] + puck[3] * when) <= table.half_goal), *change, when)
    across, along = -(1 + table.wall_restitution), table.wall_tangential - 1
    hit, when = wall_ahead(puck[1], puck[3], table.half_width - table.puck_radius, dt)
    puck = deflect(puck, hit, along * puck[2], across * puck[3], when)
    hit, when = wall_ahead(puck[0], puck[2], table.half_length - table.puck_radius, dt)
    hit &= abs(puck[1] + puck[3] * when) > table.half_goal
    x, y, vx, vy = deflect(puck, hit, across * puck[2], along * puck[3], when)
    return x + vx * dt, y + vy * dt, (1 - table.drag * dt) * vx, (1 - table.drag * dt) * vy


class Physics:
    def __init__(self, table):
        self.table = table

    def drive(self, mallet, targets, dt):
        table = self.table
        x, vx = drive_axis(mallet[0], mallet[2], targets[0], table.speed_x, table.acceleration, dt)
        y, vy = drive_axis(mallet[1], mallet[3], targets[1], table.speed_y, table.acceleration, dt)
        return x, y, vx, vy

    def strike(self, puck, mallet, dt):
        return strike(self.table, puck, mallet, dt)

    def glide(self, puck, dt):
        return glide(self.table, puck, dt)


def forward(network, inputs):
    *hidden, (last_weights, last_biases) = network.layers()
    values = jnp.stack(inputs)
    for weights, biases in hidden:
        values = jnp.maximum(weights @ values + biases[:, None], 0)
    return last_weights @ values + last_biases[:, None]


def accelerate(disc, along_x, along_y, dt):
    x, y, vx, vy = disc
    change_x, change_y = along_x * dt, along_y * dt
    return x + (vx + 0.5 * change_x) * dt, y + (vy + 0.5 * change_y) * dt, vx + change_x, vy + change_y


def rebound(network, puck, mirrored, surface, dt):
    """`mirrored` is the puck after a lossless bounce, at the step's end. The network runs if any touches."""
    change_x, change_y = mirrored[2] - puck[2], mirrored[3] - puck[3]
    touches = abs(change_x) + abs(change_y) > 1e-4

    def bounce():
        squared = change_x * change_x + change_y * change_y + TINY
        shift = (mirrored[0] - puck[0] - puck[2] * dt) * change_x
        shift += (mirrored[1] - puck[1] - puck[3] * dt) * change_y
        change = jnp.sqrt(squared)
        x, y = change_x / change, change_y / change
        sliding = x * (puck[3] - surface[1]) - y * (puck[2] - surface[0])
        outward, along = forward(network, [change / 2, abs(sliding)])
        outward, along = jnp.maximum(outward, change / 2), jnp.copysign(1, sliding) * along
        return deflect(puck, touches, outward * x - along * y, outward * y + along * x, dt - shift / squared)

    return lax.cond(touches.any(), bounce, lambda: puck)


class Learned:
    def __init__(self, table, mirrors, model, most_drive_s):
        self.table, self.mirrors, self.model, self.most_drive_s = table, mirrors, model, most_drive_s

    def drive(self, mallet, targets, dt):
        lanes, parts = len(mallet[0]), jnp.ceil(dt / self.most_drive_s)
        speeds = jnp.repeat(jnp.array([self.table.speed_x, self.table.speed_y]), lanes)
        axes = jnp.repeat(jnp.array([0.0, 1.0]), lanes)

        def part(_, mallet):
            gap = jnp.concatenate([targets[0] - mallet[0], targets[1] - mallet[1]])
            turn = jnp.copysign(1, gap)
            inputs = [jnp.sqrt(abs(gap)), turn * jnp.concatenate(mallet[2:]), speeds, axes]
            return accelerate(
                mallet, *(turn * forward(self.model.drive, inputs)[0]).reshape(2, -1), dt / parts
            )

        return lax.fori_loop(0, parts.astype(int), part, mallet)

    def strike(self, puck, mallet, dt):
        x, y, vx, vy = strike(self.mirrors, puck, mallet, dt)
        return rebound(self.model.hit, puck, (x + vx * dt, y + vy * dt, vx, vy), mallet[2:], dt)

    def glide(self, puck, dt):
        friction = jnp.where(abs(puck[0]) <= self.table.half_length, forward(self.model.slide, puck), 0)
        puck = stop_in_goal(self.mirrors, puck)
        puck = rebound(self.model.wall, puck, glide(self.mirrors, puck, dt), (0, 0), dt)
        return accelerate(puck, *friction, dt)


def roll_out(model, batch, unroll, plans, puck, mallet):
    """Returns the puck's and the mallet's paths, by slot, step and plan."""

    def step(discs, moment):
        (puck, before), (number, dt, opponent, opponent_after) = discs, moment
        first, second = number < plans[2], number < plans[5]
        targets = [
            jnp.where(first, plans[axis], jnp.where(second, plans[3 + axis], batch.stance[axis]))
            for axis in range(2)
        ]
        mallet = model.drive(before, targets, dt)
        puck = model.strike(puck, sweep(before, mallet, dt), dt)
        if batch.opponent_strikes_in >= 0:
            theirs = sweep(opponent, opponent_after, dt)
            puck = lax.cond(
                number == batch.opponent_strikes_in, lambda p: model.strike(p, theirs, dt), lambda p: p, puck
            )
        discs = model.glide(puck, dt), mallet
        return discs, discs

    moments = jnp.arange(len(batch.durations)), batch.durations, batch.opponent[:-1], batch.opponent[1:]
    return lax.scan(step, (tuple(puck), tuple(mallet)), moments, unroll=unroll)[1]
