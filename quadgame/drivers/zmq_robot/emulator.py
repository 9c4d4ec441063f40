"""The robots behind the `zmq` driver in mock mode."""

import msgpack

from quadgame.drivers.emulation.api import EmulatedDrone, EmulatedTableRobot, Mallet

_SINK_SPEED = 0.2  # m/s, on a low battery
_BRAKE = (0.0, 0.0)


class EmulatedZmqDrone(EmulatedDrone):
    """A drone with a position loop of its own. On a low battery it lands by itself."""

    flying = _playing = False

    @property
    def in_play(self) -> bool:
        return self._playing and not self.battery_low

    def receive(self, now: float, data: bytes) -> None:
        if self.stalled:
            return
        message = msgpack.unpackb(data)
        flying = message["mode"] not in ("off", "estop")
        if self.flying and not flying and self.airframe.position[2] > 0.06:
            self.failure = "e-stop" if message["mode"] == "estop" else "disarmed in the air"
        self.flying, self._playing = flying, message["state"] in ("playing", "holding")
        self._target, self._velocity, self.commanded_at = message["target"], message["velocity"], now

    def advance(self, now: float, dt: float) -> None:
        if not self.flying:
            self.airframe.advance(dt, 0.0, 0.0, 0.0, 0.0)
            return
        if self.battery_low:
            self._target[2], self._velocity[2] = self.airframe.position[2], -_SINK_SPEED
        self.airframe.follow(dt, self._target, self._velocity)


class EmulatedZmqGantry(EmulatedTableRobot):
    """An ideal gantry: it does what the rules say, after their lag."""

    def __init__(self, mallet: Mallet) -> None:
        self._mallet, self._jammed = mallet, False

    def receive(self, now: float, data: bytes) -> None:
        message = msgpack.unpackb(data)
        if not self._jammed:
            driven = message["mode"] in ("run", "land")
            self._mallet.follow(message["target"], message["speed"] if driven else _BRAKE)

    def suffer(self, now: float, fault: str, begins: bool) -> None:
        if fault == "jam":
            self._jammed = begins
            self._mallet.stop()
