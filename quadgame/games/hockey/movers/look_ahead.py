"""The motion of a `LookAhead` controller, compiled. Tests hold it to the emulator behind the real driver.

Its lag grows with its speed, because the queue must hold the cut segments and the braking distance.
"""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.layout import VX, VY, X, Y
from quadgame.games.hockey.motion import LookAhead
from quadgame.games.hockey.physics import Order
from quadgame.games.hockey.records import Record, new_record, norm

_RING = 128  # more than any controller's moves or segments
_LEAST_MOVE = 5e-5  # m
_TINY = 1e-12

_MOVE = np.dtype(
    [(name, "f8") for name in ("along_x", "along_y", "length", "feed", "acceleration", "entry", "arrives_at")]
)
_SEGMENT = np.dtype([(name, "f8") for name in ("vx", "vy", "duration")])

LOOK_AHEAD = np.dtype(
    [
        *(
            (name, "f8")
            for name in ("period", "sending_s", "parsing_s", "parsing_ends_at", "segment_s", "deviation")
        ),
        *((name, "i8") for name in ("blocks", "buffered", "segments")),
        *((name, "f8", 2) for name in ("top_speed", "top_acceleration")),
        ("end", "f8", 2),  # of the last move
        ("parser_free_at", "f8"),
        ("cut_speed", "f8"),  # at the end of the last segment
        # How many moves were sent, have reached the planner, and were cut up; and segments, cut and run.
        *((name, "i8") for name in ("sent", "planned", "finished", "cut", "run")),
        ("moves", _MOVE, _RING),
        ("pieces", _SEGMENT, _RING),
    ]
)


def new_look_ahead(controller: LookAhead, start: tuple[float, float]) -> Record:
    blocks, buffered = min(controller.blocks, _RING // 2), min(controller.buffered, _RING // 4)
    return new_record(
        LOOK_AHEAD, **controller._replace(blocks=blocks, buffered=buffered)._asdict(), end=start
    )


@kernel(forceinline=True)
def _along(limits: Record, x: float, y: float) -> float:
    """The most in that direction with which no axis is over its limit."""
    return float(min(limits[X] / (abs(x) + _TINY), limits[Y] / (abs(y) + _TINY)))


@kernel
def has_room(machine: Record) -> bool:
    return bool(machine.sent - machine.planned < machine.buffered)


@kernel(forceinline=True)
def parsing_time(machine: Record, vx: float, vy: float) -> float:
    """Of one move, in the time that stepping at that velocity leaves."""
    return float(machine.parsing_s / max(1 - max(abs(vx), abs(vy)) / machine.parsing_ends_at, 0.2))


@kernel
def send_move(machine: Record, now: float, path: Record, order: Order, catch_up: float) -> None:
    """Queues a move to the path's end. Its feed is `catch_up` over the path's speed, within the order's."""
    x, y = path[X] - machine.end[X], path[Y] - machine.end[Y]
    length = norm(x, y)
    if length < _LEAST_MOVE:
        return
    machine.end[X], machine.end[Y] = path[X], path[Y]
    last, move = machine.moves[(machine.sent - 1) % _RING], machine.moves[machine.sent % _RING]
    x, y, speed = x / length, y / length, norm(path[VX], path[VY])
    feed = max(min(speed + catch_up, _along(order[2:], x, y)), speed)
    move.along_x, move.along_y, move.length = x, y, length
    move.feed = min(feed, _along(machine.top_speed, x, y))
    move.acceleration, move.entry = _along(machine.top_acceleration, x, y), min(move.feed, last.feed)
    move.arrives_at = max(now, last.arrives_at) + machine.sending_s
    turn_x, turn_y = x - last.along_x, y - last.along_y
    turn = norm(turn_x, turn_y)
    if turn > 1e-4:  # the speed on the arc that misses the corner by the deviation
        sine = math.sqrt(max(0.0, 1 - turn * turn / 4))
        sideways = _along(machine.top_acceleration, turn_x / turn, turn_y / turn)
        move.entry = min(move.entry, math.sqrt(sideways * machine.deviation * sine / (1 - sine)))
    machine.sent += 1


@kernel
def _cut(machine: Record) -> None:
    """Takes one segment off the first move, as fast as still lets the last planned move end at rest."""
    squared = 0.0
    for number in range(machine.planned - 1, machine.finished, -1):
        later = machine.moves[number % _RING]
        squared = min(later.entry * later.entry, squared + 2 * later.acceleration * later.length)
    move, start = machine.moves[machine.finished % _RING], machine.cut_speed
    rate, span = move.acceleration, 2 * move.acceleration * move.length
    end = math.sqrt(max(min(squared, start * start + span), start * start - span))
    peak = max(min(move.feed, math.sqrt((start * start + end * end + span) / 2)), start, end)
    cruise = max(0.0, span + start * start + end * end - 2 * peak * peak) / (2 * rate * peak)
    speed, length, duration = start, 0.0, 0.0
    for phase_s, change in (((peak - start) / rate, rate), (cruise, 0.0), ((peak - end) / rate, -rate)):
        spent = min(phase_s, machine.segment_s - duration)
        length += (speed + change * spent / 2) * spent
        speed, duration = speed + change * spent, duration + spent
    if duration > 0:
        piece, mean = machine.pieces[machine.cut % _RING], length / duration
        piece.vx, piece.vy, piece.duration = move.along_x * mean, move.along_y * mean, duration
        machine.cut += 1
    move.length -= length
    machine.cut_speed = max(speed, 0.0)
    if move.length < 1e-9:
        machine.finished += 1


@kernel(forceinline=True)
def _parse(machine: Record, until: float) -> None:
    """Hands the planner the moves that are parsed by then."""
    running = machine.pieces[machine.run % _RING]
    parsing_s = (
        parsing_time(machine, running.vx, running.vy) if machine.run < machine.cut else machine.parsing_s
    )
    while machine.planned < machine.sent:
        parsed_at = max(machine.moves[machine.planned % _RING].arrives_at, machine.parser_free_at) + parsing_s
        if parsed_at > until:
            return
        if machine.planned == machine.finished + machine.blocks:
            machine.parser_free_at = until - parsing_s
            return
        machine.planned, machine.parser_free_at = machine.planned + 1, parsed_at


@kernel
def run_moves(machine: Record, now: float, dt: float) -> tuple[float, float]:
    """How far the carriage goes in the `dt` from `now`."""
    x, y, left = 0.0, 0.0, dt
    while left > 0:
        _parse(machine, now + dt - left / 2)
        while machine.finished < machine.planned and machine.cut - machine.run < machine.segments:
            _cut(machine)
        if machine.cut == machine.run:
            break
        piece = machine.pieces[machine.run % _RING]
        spent = min(left, piece.duration)
        x, y, left = x + piece.vx * spent, y + piece.vy * spent, left - spent
        piece.duration -= spent
        machine.run += piece.duration <= 0
    return x, y
