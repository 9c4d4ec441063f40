"""The stance: where the mallet waits for the opponent's shot.

It is as far forward as is safe, because a return from there arrives before the shooter is back in its goal.
What is safe follows from the lag, and from how hard this opponent can shoot.
"""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.layout import X, Y
from quadgame.games.hockey.records import Record, clamp, norm

_AIMS = 2  # just inside each post, by each of three routes: direct, and off either wall
_SPEEDS = (0.95, 0.8, 0.65, 0.5)  # shares of the hardest shot
_NOTICING = 0.012  # s, and at least two frames
_BLUR = 0.008  # m
_STRIDES = (0.03, 0.008, 0.002)  # m

# A shot's last straight, for a launch at 1 m/s: where it ends, its direction and speed, and when it ends.
_SHOT = np.dtype([(name, "f8") for name in ("end_y", "along_x", "along_y", "speed", "time")])
STANCE = np.dtype([("hardest_shot", "f8"), ("place", "f8", 2), ("shots", _SHOT, 3 * _AIMS)])


@kernel
def _covered(physics: Record, time: float) -> float:
    """How far a mallet gets from rest."""
    time = max(time, 0.0)
    speeding_up = min(time, physics.speed_y / physics.acceleration)
    return float(physics.acceleration * speeding_up * (time - speeding_up / 2))


@kernel
def _list_shots(stance: Record, physics: Record, x: float, y: float) -> None:
    wall, depth = physics.half_width - physics.puck_radius, x + physics.half_length
    for aim in range(_AIMS):
        end = (physics.half_goal - 0.8 * physics.puck_radius) * (2 * aim / (_AIMS - 1) - 1)
        for route in (-1, 0, 1):
            if route == 0:
                across, kept_x, kept_y, along = end - y, 1.0, 1.0, 0.0
            else:
                kept_x, kept_y = physics.wall_tangential + 1e-3, -physics.wall_restitution
                across = route * wall - y + (end - route * wall) * kept_x / kept_y
                along = (route * wall - y) / across  # the share of the depth before the wall
            length = norm(depth, across)
            vx, vy = -kept_x * depth / length, kept_y * across / length
            shot, speed = stance.shots[3 * aim + route + 1], norm(vx, vy)
            shot.end_y, shot.along_x, shot.along_y, shot.speed = end, vx / speed, vy / speed, speed
            shot.time = length * (along + (1 - along) / kept_x)


@kernel
def _risk(stance: Record, physics: Record, solid: float, x: float, y: float) -> float:
    """The share of shots that a mallet waiting here could not reach."""
    risk, delay = 0.0, physics.lag + max(_NOTICING, 2 * physics.frame)
    for index in range(len(stance.shots)):
        shot = stance.shots[index]
        from_x, from_y = x + physics.half_length, y - shot.end_y
        short = abs(from_x * shot.along_y - from_y * shot.along_x) - solid * physics.contact
        time = shot.time + (from_x * shot.along_x + from_y * shot.along_y) / shot.speed
        for share in _SPEEDS:
            miss = short - _covered(physics, time / (share * stance.hardest_shot) - delay)
            # The share of that post's half of the goal that stays open.
            risk += min((miss + norm(miss, _BLUR)) / 2 / physics.half_goal, 1.0)
    return risk / (len(stance.shots) * len(_SPEEDS))


@kernel
def choose_stance(
    stance: Record, physics: Record, style: Record, shot_x: float, shot_y: float, boldness: float
) -> None:
    """Moves `stance.place` towards less risk from a shot made at the given point."""
    _list_shots(stance, physics, shot_x, shot_y)
    front = max(physics.reach_front - style.run_up, physics.reach_back)
    x, y, least = stance.place[X], stance.place[Y], math.inf
    for stride in _STRIDES:
        from_x, from_y = x, y
        for step_x, step_y in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)):
            try_x = clamp(from_x + stride * step_x, physics.reach_back, front)
            try_y = clamp(from_y + stride * step_y, -physics.reach_side, physics.reach_side)
            cost = _risk(stance, physics, style.solid, try_x, try_y) - boldness * try_x + 0.5 * try_y * try_y
            if cost < least:
                x, y, least = try_x, try_y, cost
    stance.place[X], stance.place[Y] = x, y
