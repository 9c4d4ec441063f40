"""A gantry as it really moves: the controller that follows the driver's path, and the sensing delay.

Coordinates are the side's own. A delay acts alike anywhere in the loop, so it is put on the mallet's motion.
"""

import math
from typing import NamedTuple

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.layout import SPEED_X, SPEED_Y, VX, VY, X, Y
from quadgame.games.hockey.motion import CATCH_UP, Controller, LookAhead
from quadgame.games.hockey.movers.h_bot import H_BOT, new_h_bot, run_motors, send_target
from quadgame.games.hockey.movers.look_ahead import (
    LOOK_AHEAD,
    has_room,
    new_look_ahead,
    parsing_time,
    run_moves,
    send_move,
)
from quadgame.games.hockey.physics import Order
from quadgame.games.hockey.records import Record, new_record, store
from quadgame.games.hockey.rules import MAX_LAG_S
from quadgame.games.hockey.trail import continued

_LOOP_DELAY_S = 0.0015  # the plan, and a USB adapter
_MOST_BURST_S = 0.02  # of path that a driver makes up after a wait
_UNSENT = 32  # more points than fit into that
_HISTORY = 512  # steps

CARRIAGE = np.dtype(
    [
        ("looks_ahead", "i8"),  # which of the two controllers it has
        ("look_ahead", LOOK_AHEAD),
        ("h_bot", H_BOT),
        ("unsent", "f8", (_UNSENT, 4)),  # the path's latest points, one for each period;
        ("points", "i8"),  # how many there have been,
        ("sent", "i8"),  # and how many have gone out in moves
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
    carriage = new_record(CARRIAGE, delay_s=delay_s, places=start)
    if isinstance(controller, LookAhead):
        carriage["looks_ahead"], carriage["look_ahead"] = True, new_look_ahead(controller, start)
    else:
        carriage["h_bot"] = new_h_bot(controller, start)
    return carriage


@kernel
def _stream_moves(
    carriage: Record, physics: Record, trail: Record, order: Order, now: float, dt: float
) -> None:
    """Joins and sends the path's points as the driver's `JogStream` does. It never puts the path off."""
    machine = carriage.look_ahead
    period = machine.period
    while carriage.due <= now + dt / 2:
        carriage.due += period
        store(carriage.unsent[carriage.points % _UNSENT], continued(trail, physics, order, carriage.due))
        carriage.points += 1
    carriage.sent = max(carriage.sent, carriage.points - 1 - math.ceil(_MOST_BURST_S / period))
    while carriage.sent < carriage.points and has_room(machine):
        periods = min(carriage.points - carriage.sent, 2)
        end = carriage.unsent[(carriage.sent + periods - 1) % _UNSENT]
        if periods == 1 and parsing_time(machine, end[VX], end[VY]) > period:
            store(end, continued(trail, physics, order, carriage.due + period))
            periods = 2
        carriage.sent += periods
        send_move(machine, now, end, order, CATCH_UP * physics.acceleration * period)


@kernel
def move_carriage(
    carriage: Record, physics: Record, shield: Record, now: float, dt: float
) -> tuple[float, float]:
    """Where the mallet is after one more step under the shield's order. All steps must be of one length."""
    order = shield.order[X], shield.order[Y], shield.order[SPEED_X], shield.order[SPEED_Y]
    if carriage.looks_ahead:
        _stream_moves(carriage, physics, shield.trail, order, now, dt)
        x, y = run_moves(carriage.look_ahead, now, dt)
    else:
        if now >= carriage.due:
            carriage.due += carriage.h_bot.period
            send_target(
                carriage.h_bot, now, continued(shield.trail, physics, order, now + physics.frame), physics
            )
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
