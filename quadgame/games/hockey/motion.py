"""How gantries move, in plain Python: the motion law of a path, and the kinds of controller that follow one.

Drivers call the law as it is, and `physics` compiles it. A driver describes its controller for `match`.
"""

import math
from typing import NamedTuple


def next_velocity(
    gap: float, velocity: float, speed: float, acceleration: float, dt: float, half: float = 0.5
) -> float:
    """One axis's next velocity: the fastest from which whole steps of braking still end `gap` ahead.

    Kernels pass `half` as a float32, because a float64 constant would widen the whole expression.
    """
    distance, change = abs(gap), acceleration * dt
    braking = math.sqrt(half * half * change * change + (acceleration + acceleration) * distance)
    wanted = math.copysign(min(speed, braking - half * change, distance / dt), gap)
    low, high = velocity - change, velocity + change
    return high if wanted > high else wanted if wanted > low else low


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
