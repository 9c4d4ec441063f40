"""A drone behind the `zmq` driver, with a position loop of its own."""

import math
from typing import Literal

import msgpack

from quadgame.drivers.emulation.airframe import GRAVITY, Airframe

_STIFFNESS, _DAMPING = 6.0, 4.5  # 1/s^2, 1/s


class EmulatedZmqDrone:
    wire: Literal["tcp", "pty", "zmq"] = "zmq"
    spent = False

    def __init__(self, airframe: Airframe) -> None:
        self.airframe = airframe
        self.plugged = True
        self.stalled = self.battery_low = False
        self.charge_s = math.inf
        self._messages = msgpack.Unpacker()
        self.launch()

    def launch(self) -> None:
        self.flying = self._playing = False
        self.failure = ""
        self._heard_at = math.inf
        self._target, self._velocity = [0.0] * 4, [0.0] * 4

    @property
    def in_play(self) -> bool:
        return self._playing and not self.battery_low  # like a QDrone, it is then landing by itself

    def unheard_s(self, now: float) -> float:
        """How long it has had no message."""
        return now - self._heard_at

    def opened(self, now: float) -> None: ...

    def receive(self, now: float, data: bytes) -> None:
        self._messages.feed(data)
        for message in () if self.stalled else self._messages:
            flying = message["mode"] not in ("off", "estop")
            if self.flying and not flying and self.airframe.position[2] > 0.06:
                self.failure = "e-stop" if message["mode"] == "estop" else "disarmed in the air"
            self.flying, self._playing = flying, message["state"] in ("playing", "holding")
            self._target, self._velocity, self._heard_at = message["target"], message["velocity"], now

    def transmit(self, now: float) -> bytes:
        return b""

    def advance(self, now: float, dt: float) -> None:
        frame = self.airframe
        if not self.flying:
            frame.advance(dt, 0.0, 0.0, 0.0, 0.0)
            return
        along_x, along_y, along_z = (
            _STIFFNESS * (self._target[axis] - frame.position[axis])
            + _DAMPING * (self._velocity[axis] - frame.velocity[axis])
            for axis in range(3)
        )
        if self.battery_low:
            along_z = _DAMPING * (-0.2 - frame.velocity[2])
        cos, sin = math.cos(frame.yaw), math.sin(frame.yaw)
        roll, pitch = (along_x * sin - along_y * cos) / GRAVITY, (along_x * cos + along_y * sin) / GRAVITY
        frame.advance(dt, GRAVITY + along_z, roll, pitch, 8 * (self._target[3] - frame.yaw))
