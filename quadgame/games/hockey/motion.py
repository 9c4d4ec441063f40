"""A gantry's motion law, in plain Python: drivers call it as it is, and `physics` compiles it."""

import math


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
