"""The default dynamics model: five small networks that are rolled out in steps of STEP_S.

It is given the table's shape, but none of its forces. Contacts are detected by simulating lossless, mirror
bounces. The networks predict what a contact does, how the puck slides, how the gantry follows an order and
how the opponent moves. Discs are float32 arrays by slot and lane.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.layout import SPEED_X, VX, X
from quadgame.games.hockey.physics import PHYSICS_32, glide, physics_of, strike, sweep
from quadgame.games.hockey.records import HALF, ONE, TINY, ZERO, Disc, Record, inlined, new_record, norm
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.hockey.batch import LANES, STEP_S, read, write
from quadgame.planners.hockey.dense import new_hidden, run_layers
from quadgame.planners.hockey.models import Learned
from quadgame.planners.hockey.network import Floats, Network

Seconds = Any  # a float32, so that nothing is widened

# The inputs and outputs of each network.
ENDS = {"drive": (4, 1), "slide": (4, 2), "wall": (2, 2), "hit": (2, 2), "opponent": (14, 2)}

_SHAPE = ("half_length", "half_width", "half_goal", "puck_radius", "contact")
_LEAST_CHANGE = np.float32(1e-4)  # m/s
_NEAR = np.float32(0.1)  # m


# What a step works in, so that it allocates nothing. The networks' own values are in `hidden` beside it.
_ROWS = {"orders": 4, "outputs": 2, "touches": 5, "speeds": 2, "axes": 4, "changes": 2}
_WORK = np.dtype(
    [
        *((name, "f4", (rows, LANES)) for name, rows in _ROWS.items()),
        ("inputs", "f4", (4, 2 * LANES)),  # of the network `drive`,
        ("ahead", "f4", (1, 2 * LANES)),  # and its outputs
        ("opponent", "f4", (2, 4, LANES)),
        ("lanes", "i4", LANES),
        ("mirrors", PHYSICS_32),  # a table of the rules' shape on which nothing loses speed
    ]
)

# Counting references to arrays would take a fifth of the time.
_in_place = kernel(forceinline=True, fastmath={"contract", "nsz", "arcp"}, _nrt=False)


def new_work(rules: HockeyRules) -> Record:
    shape = {name: physics_of(rules)[name] for name in _SHAPE}
    mirrors = new_record(PHYSICS_32, **shape, wall_restitution=1, wall_tangential=1, mallet_restitution=1)
    return new_record(_WORK, mirrors=mirrors, orders=np.array([0, 0, *rules.top_speed])[:, None])


@_in_place
def write_drive_inputs(mallets: Floats, orders: Floats, inputs: Floats, turns: Floats) -> None:
    """For every lane's x and then every lane's y, turned so that the target lies ahead; and that turn."""
    lanes = mallets.shape[1]
    for axis in range(2):
        for lane in range(lanes):
            gap, case = orders[axis, lane] - mallets[axis, lane], axis * lanes + lane
            turns[axis, lane] = turn = math.copysign(ONE, gap)
            inputs[0, case], inputs[1, case] = math.sqrt(abs(gap)), turn * mallets[VX + axis, lane]
            inputs[2, case], inputs[3, case] = orders[SPEED_X + axis, lane], axis


def opponent_inputs(pucks: Floats, mallets: Floats, opponents: Floats) -> Floats:
    return np.vstack([pucks, mallets, opponents, np.tanh((pucks[:VX] - opponents[:VX]) / _NEAR)])


@_in_place
def accelerate(discs: Floats, accelerations: Floats, dt: Seconds) -> None:
    for axis in range(2):
        for lane in range(discs.shape[1]):
            velocity, change = discs[VX + axis, lane], accelerations[axis, lane] * dt
            discs[axis, lane] += (velocity + HALF * change) * dt
            discs[VX + axis, lane] = velocity + change


@_in_place
def drive(network: Network, work: Record, hidden: Floats, mallets: Floats, dt: Seconds) -> None:
    """Moves the mallets on by `dt`, under `work.orders`."""
    write_drive_inputs(mallets, work.orders, work.inputs, work.outputs)
    run_layers(network, work.inputs[:], 2 * LANES, hidden, work.ahead[:])
    for axis in range(2):
        for lane in range(LANES):
            work.outputs[axis, lane] *= work.ahead[0, axis * LANES + lane]
    accelerate(mallets, work.outputs, dt)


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


@_in_place
def mallet_touches(
    mirrors: Record, pucks: Floats, before: Floats, after: Floats, dt: Seconds, touches: Floats
) -> None:
    for lane in range(pucks.shape[1]):
        puck, mallet = read(pucks, lane), sweep(read(before, lane), read(after, lane), dt)
        x, y, vx, vy = strike(mirrors, puck, mallet, dt)[0]
        _note(touches, lane, puck, Disc(x + vx * dt, y + vy * dt, vx, vy), dt)
        touches[AGAINST_X, lane], touches[AGAINST_Y, lane] = puck.vx - mallet.vx, puck.vy - mallet.vy


@_in_place
def wall_touches(mirrors: Record, pucks: Floats, dt: Seconds, touches: Floats) -> None:
    for lane in range(pucks.shape[1]):
        puck = read(pucks, lane)
        _note(touches, lane, puck, glide(mirrors, puck, dt), dt)
        touches[AGAINST_X, lane], touches[AGAINST_Y, lane] = puck.vx, puck.vy


@_in_place
def write_touch_inputs(touches: Floats, lanes: np.ndarray, speeds: Floats, axes: Floats) -> int:
    """Lists the lanes that touch, their speeds into and along the surface, and its normal and tangent.

    Returns how many there are.
    """
    count = 0
    for lane in range(touches.shape[1]):
        x, y = touches[CHANGE_X, lane], touches[CHANGE_Y, lane]
        if abs(x) + abs(y) > _LEAST_CHANGE:
            change = norm(x, y)
            x, y = x / change, y / change
            along = x * touches[AGAINST_Y, lane] - y * touches[AGAINST_X, lane]
            turn = math.copysign(ONE, along)
            lanes[count], speeds[0, count], speeds[1, count] = lane, HALF * change, abs(along)
            write(axes, count, Disc(x, y, -turn * y, turn * x))
            count += 1
    return count


@_in_place
def _rebound(network: Network, work: Record, hidden: Floats, pucks: Floats, dt: Seconds) -> int:
    """Moves the start of the step to where each new path points. Returns how many `work.lanes` touch."""
    count = write_touch_inputs(work.touches, work.lanes, work.speeds, work.axes)
    run_layers(network, work.speeds[:], count, hidden, work.changes[:])
    for index in range(count):
        outward = max(work.changes[0, index], work.speeds[0, index])  # so that it never enters the surface
        along, lane = work.changes[1, index], work.lanes[index]
        for axis in range(2):
            change = outward * work.axes[axis, index] + along * work.axes[2 + axis, index]
            pucks[axis, lane] -= change * (dt - work.touches[TIME_LEFT, lane])
            pucks[VX + axis, lane] += change
    return count


@_in_place
def hit(
    network: Network, work: Record, hidden: Floats, pucks: Floats, before: Floats, after: Floats, dt: Seconds
) -> int:
    """Applies the contacts with mallets that go from `before` to `after`. Call `slide` next."""
    mallet_touches(work.mirrors, pucks, before, after, dt, work.touches)
    return _rebound(network, work, hidden, pucks, dt)


@_in_place
def slide(friction: Network, wall: Network, work: Record, hidden: Floats, pucks: Floats, dt: Seconds) -> None:
    """Moves the pucks on by `dt`. A puck in a goal stays there."""
    run_layers(friction, pucks[:], LANES, hidden, work.outputs[:])
    for axis in range(2):
        for lane in range(LANES):
            moving = ZERO if abs(pucks[X, lane]) > work.mirrors.half_length else ONE
            pucks[VX + axis, lane] *= moving
            work.outputs[axis, lane] *= moving
    wall_touches(work.mirrors, pucks, dt, work.touches)
    _rebound(wall, work, hidden, pucks, dt)
    accelerate(pucks, work.outputs, dt)


class StepModel(NamedTuple):
    drive: Network
    slide: Network
    wall: Network
    hit: Network
    opponent: Network

    def new_hidden(self) -> Floats:
        return new_hidden(max(network.sizes.max() for network in self))

    def predict(self, work: Record, states: Floats, orders: Floats, seconds: float) -> Floats:
        """The LANES states after `seconds`, a column each. `orders` take effect, one in each step."""
        states, hidden = states.copy(), self.new_hidden()
        pucks, mallets, opponents = np.split(states, 3)
        for step in range(math.ceil(seconds / STEP_S - 1e-6)):
            dt, work["orders"] = np.float32(min(STEP_S, seconds - step * STEP_S)), orders[step]
            own, theirs = mallets.copy(), opponents.copy()
            accelerate(opponents, self.opponent(opponent_inputs(pucks, own, theirs)), dt)
            drive(self.drive, work, hidden, mallets, dt)
            for before, after in ((own, mallets), (theirs, opponents)):
                hit(self.hit, work, hidden, pucks, before, after, dt)
            slide(self.slide, self.wall, work, hidden, pucks, dt)
        return states


def step_model_of(learned: Learned) -> StepModel:
    return StepModel(**{part: learned.network(part, *ends) for part, ends in ENDS.items()})
