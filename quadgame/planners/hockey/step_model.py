"""The default dynamics model: five small networks that are rolled out in steps of STEP_S.

It is given the table's shape, but none of its forces. Contacts are detected by simulating lossless, mirror
bounces. The networks predict what a contact does, how the puck slides, how the gantry follows an order and
how the opponent moves. Discs are float32 arrays by slot and lane.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.layout import SPEED_X, VX, VY, X, Y
from quadgame.games.hockey.physics import PHYSICS_32, glide, in_goal, physics_of, strike, sweep
from quadgame.games.hockey.records import HALF, TINY, ZERO, Disc, Record, boxed, inlined, new_record, norm
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.hockey.batch import STEP_S, read, write
from quadgame.planners.hockey.models import Learned
from quadgame.planners.hockey.network import Floats, Network, forward

Seconds = Any  # a float32, so that nothing is widened

# The inputs and outputs of each network.
ENDS = {"drive": (4, 1), "slide": (4, 2), "wall": (2, 2), "hit": (2, 2), "opponent": (14, 2)}

_SHAPE = ("half_length", "half_width", "half_goal", "puck_radius", "contact")
_NEAR = np.float32(0.1)  # m


def mirrors_of(rules: HockeyRules) -> Record:
    """A table of the rules' shape on which nothing loses speed, boxed."""
    shape = {name: physics_of(rules)[name] for name in _SHAPE}
    return boxed(new_record(PHYSICS_32, **shape, wall_restitution=1, wall_tangential=1, mallet_restitution=1))


@kernel
def drive_inputs(mallets: Floats, orders: Floats) -> tuple[Floats, Floats]:
    """For every lane's x and then every lane's y, turned so that the target lies ahead; and that turn."""
    lanes = mallets.shape[1]
    inputs, turns = np.empty((4, 2, lanes), np.float32), np.empty((2, lanes), np.float32)
    for axis in range(2):
        for lane in range(lanes):
            gap = orders[axis, lane] - mallets[axis, lane]
            turns[axis, lane] = turn = math.copysign(np.float32(1), gap)
            inputs[0, axis, lane] = math.sqrt(abs(gap))
            inputs[1, axis, lane] = turn * mallets[VX + axis, lane]
        for lane in range(lanes):
            inputs[2, axis, lane], inputs[3, axis, lane] = orders[SPEED_X + axis, lane], axis
    return inputs.reshape(4, 2 * lanes), turns


def opponent_inputs(pucks: Floats, mallets: Floats, opponents: Floats) -> Floats:
    return np.vstack([pucks, mallets, opponents, np.tanh((pucks[:VX] - opponents[:VX]) / _NEAR)])


@kernel
def accelerate(before: Floats, accelerations: Floats, after: Floats, dt: Seconds) -> None:
    for axis in range(2):
        for lane in range(before.shape[1]):
            velocity, change = before[VX + axis, lane], accelerations[axis, lane] * dt
            after[axis, lane] = before[axis, lane] + (velocity + HALF * change) * dt
            after[VX + axis, lane] = velocity + change


@kernel
def drive(network: Network, before: Floats, orders: Floats, after: Floats, dt: Seconds) -> None:
    inputs, turns = drive_inputs(before, orders)
    turns *= forward(network.sizes, network.parameters, inputs).reshape(turns.shape)
    accelerate(before, turns, after, dt)


# A touch is a mirror's change of the puck's velocity, the time from then to the step's end, and the velocity
# of the puck against the surface. Its change is zero where nothing touches.
CHANGE_X, CHANGE_Y, TIME_LEFT, AGAINST_X, AGAINST_Y = range(5)


@inlined
def _note(touches: Floats, lane: int, puck: Disc, mirrored: Disc, dt: float) -> None:
    """`mirrored` is the puck at the step's end."""
    change_x, change_y = mirrored.vx - puck.vx, mirrored.vy - puck.vy
    shift = (mirrored.x - puck.x - puck.vx * dt) * change_x + (mirrored.y - puck.y - puck.vy * dt) * change_y
    touches[CHANGE_X, lane], touches[CHANGE_Y, lane] = change_x, change_y
    touches[TIME_LEFT, lane] = shift / (change_x * change_x + change_y * change_y + TINY)


@kernel
def mallet_touches(mirrors: Record, pucks: Floats, before: Floats, after: Floats, dt: Seconds) -> Floats:
    touches, table = np.empty((5, pucks.shape[1]), np.float32), mirrors.copy()[0]
    for lane in range(pucks.shape[1]):
        puck, mallet = read(pucks, lane), sweep(read(before, lane), read(after, lane), dt)
        x, y, vx, vy = strike(table, puck, mallet, dt)[0]
        _note(touches, lane, puck, Disc(x + vx * dt, y + vy * dt, vx, vy), dt)
        touches[AGAINST_X, lane], touches[AGAINST_Y, lane] = puck.vx - mallet.vx, puck.vy - mallet.vy
    return touches


@kernel
def wall_touches(mirrors: Record, pucks: Floats, dt: Seconds) -> Floats:
    touches, table = np.empty((5, pucks.shape[1]), np.float32), mirrors.copy()[0]
    for lane in range(pucks.shape[1]):
        puck = read(pucks, lane)
        _note(touches, lane, puck, glide(table, puck, dt), dt)
        touches[AGAINST_X, lane], touches[AGAINST_Y, lane] = puck.vx, puck.vy
    return touches


@kernel
def touch_inputs(touches: Floats) -> tuple[np.ndarray, Floats, Floats]:
    """The lanes that touch; their speeds into and along the surface; the normal and the tangent."""
    lanes, count = np.empty(touches.shape[1], np.int64), 0
    for lane in range(touches.shape[1]):
        lanes[count] = lane
        count += abs(touches[CHANGE_X, lane]) + abs(touches[CHANGE_Y, lane]) > 1e-4
    speeds, axes = np.empty((2, count), np.float32), np.empty((4, count), np.float32)
    for index, lane in enumerate(lanes[:count]):
        change = norm(touches[CHANGE_X, lane], touches[CHANGE_Y, lane])
        x, y = touches[CHANGE_X, lane] / change, touches[CHANGE_Y, lane] / change
        along = x * touches[AGAINST_Y, lane] - y * touches[AGAINST_X, lane]
        turn = math.copysign(np.float32(1), along)
        speeds[0, index], speeds[1, index] = change / 2, abs(along)
        write(axes, index, Disc(x, y, -turn * y, turn * x))
    return lanes[:count], speeds, axes


@kernel
def rebound(network: Network, touches: Floats, pucks: Floats, dt: Seconds) -> np.ndarray:
    """Moves the start of the step to where each new path points. Returns the lanes that touch."""
    lanes, speeds, axes = touch_inputs(touches)
    if len(lanes):
        changes = forward(network.sizes, network.parameters, speeds)
        for index, lane in enumerate(lanes):
            outward = max(changes[0, index], speeds[0, index])  # so that it never enters the surface
            along = changes[1, index]
            for axis in range(2):
                change = outward * axes[axis, index] + along * axes[2 + axis, index]
                pucks[axis, lane] -= change * (dt - touches[TIME_LEFT, lane])
                pucks[VX + axis, lane] += change
    return lanes


@kernel
def slide(friction: Network, wall: Network, mirrors: Record, pucks: Floats, dt: Seconds) -> None:
    """Moves the pucks on by `dt`. A puck in a goal stays there."""
    accelerations, table = forward(friction.sizes, friction.parameters, pucks), mirrors[0]
    for lane in range(pucks.shape[1]):
        if in_goal(table, read(pucks, lane)):
            pucks[VX, lane] = pucks[VY, lane] = accelerations[X, lane] = accelerations[Y, lane] = ZERO
    rebound(wall, wall_touches(mirrors, pucks, dt), pucks, dt)
    accelerate(pucks.copy(), accelerations, pucks, dt)


class StepModel(NamedTuple):
    drive: Network
    slide: Network
    wall: Network
    hit: Network
    opponent: Network

    def predict(self, mirrors: Record, states: Floats, orders: Floats, seconds: float) -> Floats:
        """The states after `seconds`, a column each. `orders` are those that take effect in each step."""
        states = states.copy()
        pucks, mallets, opponents = np.split(states, 3)
        for step in range(math.ceil(seconds / STEP_S - 1e-6)):
            dt = np.float32(min(STEP_S, seconds - step * STEP_S))
            own, theirs = mallets.copy(), opponents.copy()
            accelerate(theirs, self.opponent(opponent_inputs(pucks, own, theirs)), opponents, dt)
            drive(self.drive, own, orders[step], mallets, dt)
            for before, after in ((own, mallets), (theirs, opponents)):
                rebound(self.hit, mallet_touches(mirrors, pucks, before, after, dt), pucks, dt)
            slide(self.slide, self.wall, mirrors, pucks, dt)
        return states


def step_model_of(learned: Learned) -> StepModel:
    return StepModel(**{part: learned.network(part, *ends) for part, ends in ENDS.items()})
