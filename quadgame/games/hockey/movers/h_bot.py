"""The motion of an `HBot` controller, compiled. Tests hold it to the emulator behind the real driver."""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.layout import VX, VY, X, Y
from quadgame.games.hockey.motion import HBot
from quadgame.games.hockey.records import Disc, Record, clamp, new_record

_LOOP_S = 0.001
_SHARING_S = 0.01  # between two divisions of the speed among the motors
_STEP = 4e-5  # m
_PACKETS = 4  # more than are ever on their way

H_BOT = np.dtype(
    [
        *((name, "f8") for name in HBot._fields),
        *((name, "f8", 2) for name in ("travel", "speeds", "goal", "limits")),  # by motor
        ("top_speed", "f8"),
        ("shared_at", "f8"),
        ("asked_speed", "f8"),
        ("packets", "f8", (_PACKETS, 4)),  # on their way: the goal, the speed and the time of arrival
        ("sent", "i8"),
        ("read", "i8"),
    ]
)


def new_h_bot(controller: HBot, start: tuple[float, float]) -> Record:
    travel = start[X] + start[Y], start[X] - start[Y]
    fields = controller._asdict() | {"top_speed": controller.least_speed}
    return new_record(H_BOT, **fields, travel=travel, goal=travel)


@kernel
def send_target(machine: Record, now: float, path: Disc, physics: Record) -> None:
    """Sends the place where the path could stop. The path is in the side's own coordinates."""
    speed = abs(path[VX]) + abs(path[VY])
    machine.asked_speed = max(speed, machine.asked_speed - machine.slowing * machine.period)
    swing, braking = machine.swing_s * speed, 2 * physics.acceleration
    x, y = path[X] + path[VX] * abs(path[VX]) / braking, path[Y] + path[VY] * abs(path[VY]) / braking
    x = clamp(x, physics.reach_back + swing, physics.reach_front - swing)
    y = clamp(y, swing - physics.reach_side, physics.reach_side - swing)
    packet = machine.packets[machine.sent % _PACKETS]
    packet[0], packet[1] = x + y, x - y
    packet[2] = clamp(machine.asked_speed, machine.least_speed, machine.most_speed)
    packet[3] = now + machine.sending_s
    machine.sent += 1


@kernel
def _share_speed(machine: Record) -> None:
    """The motor with further to go gets the full speed. The one nearer its wanted speed is held back."""
    first, second = machine.goal[0] - machine.travel[0], machine.goal[1] - machine.travel[1]
    scale = machine.top_speed / max(abs(first), abs(second), _STEP)
    lead = abs(machine.speeds[1] - scale * second) - abs(machine.speeds[0] - scale * first)
    lead /= 2 * machine.top_speed
    machine.limits[0] = scale * abs(first) * clamp(1.05 - lead, 0.0, 1.0) ** 2
    machine.limits[1] = scale * abs(second) * clamp(1.05 + lead, 0.0, 1.0) ** 2


@kernel
def run_motors(machine: Record, now: float, dt: float) -> tuple[float, float]:
    """How far the carriage goes in the `dt` from `now`."""
    loops, first, second = math.ceil(dt / _LOOP_S - 1e-6), machine.travel[0], machine.travel[1]
    for loop in range(loops):
        time = now + dt * loop / loops
        packet = machine.packets[machine.read % _PACKETS]
        if machine.read < machine.sent and time >= packet[3]:
            machine.goal[0], machine.goal[1], machine.top_speed = packet[0], packet[1], packet[2]
            machine.read += 1
            _share_speed(machine)
        if time >= machine.shared_at + _SHARING_S:
            machine.shared_at = time
            _share_speed(machine)
        for motor in range(2):
            gap, speed = machine.goal[motor] - machine.travel[motor], machine.speeds[motor]
            ramp = min(abs(speed) / machine.ramp_speed, 1.0)
            rate = (
                machine.least_acceleration + (machine.most_acceleration - machine.least_acceleration) * ramp
            )
            braking = speed * abs(speed) / (1.9 * rate)  # a little more than it needs
            far = abs(gap) >= _STEP and (gap - braking) * gap > 0
            wanted, change = math.copysign(machine.limits[motor], gap) if far else 0.0, rate * dt / loops
            machine.speeds[motor] = clamp(wanted, speed - change, speed + change)
            machine.travel[motor] += machine.speeds[motor] * dt / loops
    first, second = machine.travel[0] - first, machine.travel[1] - second
    return (first + second) / 2, (first - second) / 2
