"""A QDrone's stock onboard model: its state machine, timeouts and position loop."""

import math
from enum import StrEnum, auto
from typing import Literal

from quadgame.drivers.mock.airframe import GRAVITY, Airframe
from quadgame.drivers.robots.qdrone import ECHO, PACKETS

_MASSES = {"qdrone1": 1.121, "qdrone2": 1.504}  # kg
_TILT_GAINS = 0.471, 0.628  # rad/m, rad/(m/s)
_HEIGHT_GAINS = 31.5, 28.0  # N/m, N/(m/s)
_MAX_TILT, _MAX_YAW_RATE = math.radians(45), math.radians(100)
_RAMP_UP, _RAMP_DOWN = 2.33, 1.75  # N/s

# Ours: the vendor's values are not known.
_YAW_GAIN = 8.0  # 1/s
_AUTOLAND_SPEED = 0.2  # m/s
_OBSERVER_RATE = 12.0  # rad/s at which the mocap corrects the inertial estimate


class Onboard(StrEnum):
    IDLE = auto()
    ARMED = auto()
    RAMP = auto()
    CLIMB = auto()
    FLIGHT = auto()
    AUTOLAND = auto()
    FAILSAFE = auto()  # no position control; thrust ramps down
    DISABLED = auto()


_CONTROLLED = frozenset({Onboard.CLIMB, Onboard.FLIGHT, Onboard.AUTOLAND})
_POWERED = _CONTROLLED | {Onboard.RAMP}


class EmulatedQDrone:
    wire: Literal["tcp", "pty", "zmq"] = "tcp"

    def __init__(self, driver: str, airframe: Airframe) -> None:
        self.airframe = airframe
        self.plugged = True
        self.stalled = False  # the link stays up, but nothing gets through
        self.battery_low = False
        self._driver, self._packet, self._mass = driver, PACKETS[driver], _MASSES[driver]
        self.launch()

    def launch(self) -> None:
        self.state = Onboard.IDLE
        self.failure = ""  # why it left its pilot's control
        self._opened_at = self._tracked_at = self._stamp_at = self._linked_at = math.inf
        self._buffer = self._echo = b""
        self._arm = self._takeoff = self._joystick_issue = self._tracking = False
        self._stamp = self._thrust = self._landing_height = self._failed_at = 0.0
        self._measured = [0.0] * 4  # x, y, z, yaw
        self._desired = [0.0] * 4
        self._position, self._velocity = [0.0] * 3, [0.0] * 3  # its own estimates

    @property
    def flying(self) -> bool:
        return self.state in _CONTROLLED

    @property
    def in_play(self) -> bool:
        return self.state is Onboard.FLIGHT

    @property
    def spent(self) -> bool:
        return self.state is Onboard.DISABLED

    def unheard_s(self, now: float) -> float:
        """How long it has had no packet."""
        return now - self._stamp_at

    def opened(self, now: float) -> None:
        self._buffer = b""
        self._opened_at = min(self._opened_at, now)

    def receive(self, now: float, data: bytes) -> None:
        self._buffer += data
        while len(self._buffer) >= self._packet.size and not self.stalled:
            self._take(now, self._packet.unpack_from(self._buffer))
            self._buffer = self._buffer[self._packet.size :]

    def transmit(self, now: float) -> bytes:
        return b"" if self.stalled else self._echo

    def advance(self, now: float, dt: float) -> None:
        if self.plugged:
            self._linked_at = now
        if self.state in _POWERED and (failure := self._failure(now)):
            self.state, self.failure, self._failed_at = Onboard.FAILSAFE, failure, now
        self._estimate(dt)
        self._change_state(now, dt)
        if self.state in _CONTROLLED:
            self._control(dt)
        else:
            self.airframe.advance(dt, self._thrust / self._mass, 0.0, 0.0, 0.0)

    def _take(self, now: float, values: tuple[float, ...]) -> None:
        arm, takeoff, estop, joystick_issue, tracking = (value > 0.5 for value in values[:5])
        *measured, x, y, z, yaw, stamp = values[5:]
        self._measured = [*measured[:3], measured[-1]]
        self._desired = [_clip(x, 2.0), _clip(y, 2.0), min(max(z, 0.0), 2.5), yaw]
        if not self._echo and not tracking:
            self._disable("it started on isTracking = 0")
        if self.state is Onboard.IDLE and arm:
            if now - self._opened_at < 2.9 or takeoff:
                self._disable("it was armed too early, or together with takeoff")
            else:
                self.state = Onboard.ARMED
        if estop:
            self._disable("e-stop")
        if tracking:
            self._tracked_at = now
        if stamp > 0 and stamp != self._stamp:
            self._stamp_at = now
        self._arm, self._takeoff, self._joystick_issue = arm, takeoff, joystick_issue
        self._stamp, self._echo, self._tracking = stamp, ECHO.pack(stamp), tracking

    def _failure(self, now: float) -> str:
        height = self._measured[2]
        if now - self._linked_at > 0.1:
            return "link: disconnected"
        if now - self._stamp_at > 0.5:
            return "link: timestamp unchanged"
        if not self._tracking and now - self._tracked_at > 0.2:
            return "tracking lost"
        if not self._arm and self.state is not Onboard.RAMP:
            return "disarmed in the air"
        if self._joystick_issue:
            return "joystick issue"
        if height >= 2.5:
            return "too high"
        too_low = height < 0.15 and self.state is Onboard.FLIGHT and self._desired[2] > height + 0.2
        return "too low" if too_low else ""

    def _change_state(self, now: float, dt: float) -> None:
        height, state = self._measured[2], self.state
        if state is Onboard.ARMED:
            self.state = Onboard.IDLE if not self._arm else Onboard.RAMP if self._takeoff else state
        elif state is Onboard.RAMP:
            self._thrust += _RAMP_UP * dt
            if not (self._arm and self._takeoff) or self.battery_low:
                self._disable("")
            elif self._thrust >= self._mass * GRAVITY:
                self.state = Onboard.CLIMB
        elif state in (Onboard.CLIMB, Onboard.FLIGHT):
            if not self._takeoff or self.battery_low:
                self.state, self._landing_height = Onboard.AUTOLAND, height
            elif abs(height - self._desired[2]) < 0.1:
                self.state = Onboard.FLIGHT
        elif state is Onboard.AUTOLAND:
            self._landing_height -= _AUTOLAND_SPEED * dt
            if height < 0.05:
                self._disable("")
        elif state is Onboard.FAILSAFE:
            self._thrust -= _RAMP_DOWN * dt
            cut = self._driver == "qdrone2" and self.failure.startswith("link") and now - self._failed_at > 1
            if cut or self._thrust <= 0 or self.airframe.grounded:
                self._disable("")

    def _disable(self, failure: str) -> None:
        if self.state is not Onboard.DISABLED:
            self.state, self._thrust, self.failure = Onboard.DISABLED, 0.0, self.failure or failure

    def _estimate(self, dt: float) -> None:
        """The loop closes on the pose that it is sent, however old or wrong."""
        if self.state not in _CONTROLLED:
            self._position, self._velocity = self._measured[:3], [0.0] * 3
            return
        for axis in range(3):
            error = self._measured[axis] - self._position[axis]
            self._position[axis] += (self._velocity[axis] + 2 * _OBSERVER_RATE * error) * dt
            self._velocity[axis] += (self.airframe.acceleration[axis] + _OBSERVER_RATE**2 * error) * dt

    def _control(self, dt: float) -> None:
        (x, y, z, yaw), (u, v, w) = self._measured, self._velocity
        wanted_x, wanted_y, wanted_z, wanted_yaw = self._desired
        if self.state is Onboard.AUTOLAND:
            wanted_z = self._landing_height
        along_x = _TILT_GAINS[0] * (wanted_x - x) - _TILT_GAINS[1] * u
        along_y = _TILT_GAINS[0] * (wanted_y - y) - _TILT_GAINS[1] * v
        cos, sin = math.cos(yaw), math.sin(yaw)
        pitch = _clip(along_x * cos + along_y * sin, _MAX_TILT)
        roll = _clip(along_x * sin - along_y * cos, _MAX_TILT)
        lift = self._mass * GRAVITY + _HEIGHT_GAINS[0] * (wanted_z - z) - _HEIGHT_GAINS[1] * w
        self._thrust = min(max(lift / (math.cos(roll) * math.cos(pitch)), 0.0), 1.9 * self._mass * GRAVITY)
        yaw_rate = _clip(_YAW_GAIN * (wanted_yaw - yaw), _MAX_YAW_RATE)
        self.airframe.advance(dt, self._thrust / self._mass, roll, pitch, yaw_rate)


def _clip(value: float, limit: float) -> float:
    return limit if value > limit else -limit if value < -limit else value
