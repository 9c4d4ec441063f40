"""A gantry as it really moves: the driver's path, the controller that follows it, and the sensing delay.

Coordinates are the side's own. A delay acts alike anywhere in the loop, so it is put on the mallet's motion.
"""

import math
from typing import NamedTuple

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.layout import SPEED_X, SPEED_Y, VX, X, Y
from quadgame.games.hockey.motion import Controller, LookAhead, next_velocity
from quadgame.games.hockey.movers.h_bot import H_BOT, new_h_bot, run_motors, send_target
from quadgame.games.hockey.movers.look_ahead import LOOK_AHEAD, has_room, new_look_ahead, run_moves, send_move
from quadgame.games.hockey.records import Record, inlined, new_record
from quadgame.games.hockey.rules import MAX_LAG_S

_LOOP_DELAY_S = 0.0015  # the plan, and a USB adapter
_MOST_BURST_S = 0.02  # of path that a driver makes up after a wait
_HISTORY = 512  # steps

_next_velocity = inlined(next_velocity)

CARRIAGE = np.dtype(
    [
        ("looks_ahead", "i8"),  # which of the two controllers it has
        ("look_ahead", LOOK_AHEAD),
        ("h_bot", H_BOT),
        ("path", "f8", 4),
        ("due", "f8"),  # the next move or target
        ("delay_s", "f8"),
        ("steps", "i8"),
        ("places", "f8", (_HISTORY, 2)),  # after each step
    ]
)


class Machine(NamedTuple):
    controller: Controller
    delay_s: float = 0.0  # besides the controller's own lag: from a frame's capture to its arrival


def new_carriage(machine: Machine, start: tuple[float, float]) -> Record:
    controller, delay_s = machine.controller, min(machine.delay_s, MAX_LAG_S) + _LOOP_DELAY_S
    carriage = new_record(CARRIAGE, path=(*start, 0, 0), delay_s=delay_s, places=start)
    if isinstance(controller, LookAhead):
        carriage["looks_ahead"], carriage["look_ahead"] = True, new_look_ahead(controller, start)
    else:
        carriage["h_bot"] = new_h_bot(controller, start)
    return carriage


@kernel
def _extend_path(path: Record, physics: Record, order: Record, dt: float) -> None:
    for axis in (X, Y):
        gap, speed = order[axis] - path[axis], order[SPEED_X + axis]
        path[VX + axis] = _next_velocity(gap, path[VX + axis], speed, physics.acceleration, dt, 0.5)
        path[axis] += path[VX + axis] * dt


@kernel
def _stream_moves(carriage: Record, physics: Record, order: Record, now: float, dt: float) -> None:
    machine, limits = carriage.look_ahead, (order[X], order[Y], order[SPEED_X], order[SPEED_Y])
    period, soon = machine.period, now + dt / 2
    carriage.due = max(carriage.due, now - _MOST_BURST_S)
    while carriage.due <= soon and has_room(machine):
        for _ in range(2 if carriage.due + period <= soon else 1):  # overdue moves are joined in pairs
            carriage.due += period
            _extend_path(carriage.path, physics, order, period)
        send_move(machine, now, carriage.path, limits, physics.acceleration * period)


@kernel
def move_carriage(
    carriage: Record, physics: Record, order: Record, now: float, dt: float
) -> tuple[float, float]:
    """Where the mallet is after one more step under `order`. Every step must have the same length."""
    if carriage.looks_ahead:
        _stream_moves(carriage, physics, order, now, dt)
        x, y = run_moves(carriage.look_ahead, now, dt)
    else:
        _extend_path(carriage.path, physics, order, dt)
        if now >= carriage.due:
            carriage.due += carriage.h_bot.period
            send_target(carriage.h_bot, now, carriage.path, physics)
        x, y = run_motors(carriage.h_bot, now, dt)
    places, steps = carriage.places, carriage.steps + 1
    places[steps % _HISTORY, X] = places[carriage.steps % _HISTORY, X] + x
    places[steps % _HISTORY, Y] = places[carriage.steps % _HISTORY, Y] + y
    carriage.steps = steps
    whole = math.floor(carriage.delay_s / dt)
    share, late, early = (
        carriage.delay_s / dt - whole,
        (steps - whole) % _HISTORY,
        (steps - whole - 1) % _HISTORY,
    )
    return (
        places[late, X] + share * (places[early, X] - places[late, X]),
        places[late, Y] + share * (places[early, Y] - places[late, Y]),
    )
