"""How gantries move, in plain Python: the motion law of a path, and the kinds of controller that follow one.

Drivers call the law as it is, and `physics` compiles it. A driver describes its controller for `match`.
"""

import math
from typing import NamedTuple

LONGEST_STEP = 0.01  # s, of a path
LONGEST_GAP = 2.0  # s; any order has been carried out by then
# A move's feed is this share of one move's acceleration over the path's speed, so that the machine makes up
# time lost in corners. With more it lags less, but less evenly, and strikes miss.
CATCH_UP = 0.5


def step_axis(
    position: float,
    velocity: float,
    target: float,
    speed: float,
    acceleration: float,
    dt: float,
    half: float = 0.5,
) -> tuple[float, float]:
    """One axis's next position and velocity: the fastest from which whole steps of braking end at the target.

    Kernels pass `half` as a float32, because a float64 constant would widen the whole expression.
    """
    gap = target - position - half * velocity * dt
    distance, change = abs(gap), acceleration * dt
    braking = math.sqrt(half * half * change * change + (acceleration + acceleration) * distance)
    wanted = math.copysign(min(speed, braking - half * change, distance / dt), gap)
    low, high = velocity - change, velocity + change
    reached = high if wanted > high else wanted if wanted > low else low
    return position + half * (velocity + reached) * dt, reached


class LookAhead(NamedTuple):
    """A controller that is streamed short straight moves, and plans to stop at the end of the last one."""

    period: float  # s of path in a move
    sending_s: float  # for a move to cross the cable,
    parsing_s: float  # and to be planned at rest;
    parsing_ends_at: float  # the speed at which stepping would leave no time for that
    blocks: int  # moves that it plans over,
    buffered: int  # and those that may be on their way
    segments: int  # pieces of motion that are cut ahead, and can no longer be sped up
    segment_s: float
    top_speed: tuple[float, float]  # the machine's own limits, on the table's x and y
    top_acceleration: tuple[float, float]
    deviation: float  # m by which it may cut a corner


class HBot(NamedTuple):
    """Two motors on one belt, which are sent the place where the path could stop.

    A motor's travel is x + y or x - y. Speeds and accelerations are a motor's.
    """

    period: float  # s between targets
    sending_s: float
    least_speed: float
    most_speed: float
    least_acceleration: float  # at rest
    most_acceleration: float  # from `ramp_speed` on
    ramp_speed: float
    slowing: float  # m/s^2 at most, of the speed that is sent
    swing_s: float  # of travel that a target keeps from the reach's edge


Controller = LookAhead | HBot
