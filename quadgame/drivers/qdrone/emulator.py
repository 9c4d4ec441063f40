"""A QDrone's stock onboard model: its link, timeouts and state machine, after Quanser's Simulink models."""

import math
import struct
from enum import StrEnum, auto

from quadgame.drivers.emulation.airframe import Airframe
from quadgame.drivers.emulation.api import EmulatedDrone
from quadgame.drivers.qdrone.emulated_control import STOCK_MODELS, Controller, Sigmoid

# Limits on the rate and acceleration of the references, and of the thrust.
_SLOW_SIDEWAYS = (2.0, 0.2)
_SLOW_HEIGHT, _FAST_HEIGHT = (3.0, 4.5), (3.0, 10.0)
_SLOW_YAW, _FAST_YAW = (2.0, 0.5), (2.0, 2.0)
_THROTTLE_RAMP = (2.33, 46600.0)

# Ours, since the models do not have them.
_FULL_CHARGE_S = 510.0
_VOLTS_TO_USE, _SAG_VOLTS = 2.2, 0.5  # from a full battery to a low one; and between rest and a hover
_TELEMETRY_PERIOD_S = 0.1  # the real model sends every other step, of which the driver reads only the newest
_DROP_HEIGHT = 0.06  # m; from lower than this, stopping the motors counts as a landing


class Onboard(StrEnum):
    IDLE = auto()
    ARMED = auto()
    RAMP = auto()
    CLIMB = auto()
    FLIGHT = auto()
    AUTOLAND = auto()
    FAILSAFE = auto()  # level, with no position control; the thrust ramps down from the trim
    DISABLED = auto()


_CONTROLLED = frozenset({Onboard.CLIMB, Onboard.FLIGHT, Onboard.AUTOLAND})


class EmulatedQDrone(EmulatedDrone):
    def __init__(self, driver: str, airframe: Airframe, telemetry_path: str | None = None) -> None:
        super().__init__(airframe)
        self.telemetry_path, self.model = telemetry_path, STOCK_MODELS[driver]
        self._served_at = -math.inf
        self._packet = struct.Struct(f"<{self.model.doubles}d")
        self.launch()

    def launch(self) -> None:
        """Start the onboard model. Its clock starts when it first connects."""
        self.state, self.failure, self.spent = Onboard.IDLE, "", False
        self.controller = Controller(self.model, self.airframe)
        self._launched_at = self.commanded_at = self._disabled_at = math.inf
        self._tracked_at = self._linked_at = self._heard_at = 0.0
        self._buffer = self._echo = b""
        self._arm = self._takeoff = self._joystick_issue = self._tracking = False
        self._stamp = 0.0
        self._throttle = Sigmoid()
        self._measured = [0.0] * 4  # x, y, z, yaw
        self._desired = [0.0] * 4

    @property
    def flying(self) -> bool:
        return self.state in _CONTROLLED

    @property
    def in_play(self) -> bool:
        return self.state is Onboard.FLIGHT

    def opened(self, now: float) -> None:
        self._buffer = b""
        self._launched_at = min(self._launched_at, now)

    def receive(self, now: float, data: bytes) -> None:
        self._buffer += data
        while len(self._buffer) >= self._packet.size and not self.stalled:
            self._take(now, self._packet.unpack_from(self._buffer))
            self._buffer = self._buffer[self._packet.size :]

    def transmit(self, now: float) -> bytes:
        return b"" if self.stalled else self._echo

    def telemetry(self, now: float) -> bytes:
        if now - self._served_at < _TELEMETRY_PERIOD_S or self.stalled or not self.plugged:
            return b""
        self._served_at = now
        left = 0.0 if self.battery_low else min(max(self.charge_s / _FULL_CHARGE_S, 0.0), 1.0)
        resting = 1 - self._throttle.value / self.model.trim
        volts = self.model.low_volts + _VOLTS_TO_USE * math.sqrt(left) + _SAG_VOLTS * resting
        return struct.pack("<47d", *[0.0] * 44, volts, self.battery_low, 0.0)

    def advance(self, now: float, dt: float) -> None:
        thrust = pitch = left = yaw_rate = 0.0
        if self.state is Onboard.DISABLED:
            self._disabled_at = min(self._disabled_at, now)
            self.spent = now - self._disabled_at >= 0.1
        elif now > self._launched_at:
            self.controller.estimate(dt, self._measured)
            self._change_state(now, self._error(now))
            self._move_references(dt)
            if self.state in _CONTROLLED:
                pitch, left, thrust, yaw_rate = self.controller.control(dt, self._measured)
            thrust = min(max(self._trim(dt) + thrust, 0.0), self.model.most_thrust) * self._arm
        self.airframe.advance(dt, thrust / self.model.mass, -left, pitch, yaw_rate)

    def _take(self, now: float, values: tuple[float, ...]) -> None:
        arm, takeoff, estop, self._joystick_issue, self._tracking = (value != 0 for value in values[:5])
        *measured, x, y, z, yaw, stamp = values[5:]
        self._measured, self._desired = [*measured[:3], measured[-1]], [x, y, z, yaw]
        if takeoff and not self._takeoff:
            self.controller.reset_biases()
        if estop:
            self._enter(Onboard.DISABLED, "e-stop")
        elif self._arm and not arm and self.airframe.position[2] > _DROP_HEIGHT:
            self.failure = "disarmed in the air"  # a free fall, whatever had gone wrong before
        if stamp > 0 and stamp != self._stamp:
            self.commanded_at = now
        self._arm, self._takeoff, self._stamp, self._echo = arm, takeoff, stamp, struct.pack("<d", stamp)

    def _error(self, now: float) -> str:
        """What sends it into the failsafe, in every state."""
        running_s = now - self._launched_at
        if self._tracking or running_s <= 1:
            self._tracked_at = now
        if self.plugged or running_s <= 3:
            self._linked_at = now
        if now - self._linked_at >= 0.1:
            return "link: disconnected"
        if running_s >= 3.5 and now - self.commanded_at >= 0.5:
            return "link: timestamp unchanged"
        self._heard_at = now
        if self._joystick_issue:
            return "joystick issue"
        return "tracking lost" if now - self._tracked_at >= 0.2 else ""

    def _change_state(self, now: float, error: str) -> None:
        if self.state is Onboard.FAILSAFE:
            if self._throttle.value <= self.model.cut_off:
                self._enter(Onboard.DISABLED)
            elif self._arm and now - self._heard_at >= 1:  # the stabilizer ends the model at once
                self.state, self._disabled_at = Onboard.DISABLED, -math.inf
        elif error:
            self._enter(Onboard.FAILSAFE, error)
        elif self.state in _CONTROLLED:
            self._change_in_flight()
        elif self.battery_low:
            self._enter(Onboard.FAILSAFE, "low battery")
        elif self.state is Onboard.IDLE:
            if self._takeoff or (self._arm and now - self._launched_at <= 2):
                self._enter(Onboard.FAILSAFE, "armed too early, or together with takeoff")
            elif self._arm:
                self._enter(Onboard.ARMED)
        elif self.state is Onboard.ARMED:
            self._enter(Onboard.IDLE if not self._arm else Onboard.RAMP if self._takeoff else Onboard.ARMED)
        elif not (self._arm and self._takeoff):
            self._enter(Onboard.FAILSAFE)
        elif self.model.trim - self._throttle.value <= self.model.at_trim:
            self._enter(Onboard.CLIMB)

    def _change_in_flight(self) -> None:
        height, command, desired = self._measured[2], self.controller.height_command, self._desired[2]
        most_shortfall = 0.75 * desired if self.state is Onboard.CLIMB else 0.2
        if not self._arm:
            self._enter(Onboard.FAILSAFE)
        elif height >= self.model.ceiling:
            self._enter(Onboard.FAILSAFE, "too high")
        elif self.state is Onboard.AUTOLAND:
            if height <= 0.05:
                self._enter(Onboard.DISABLED)
        elif height <= 0.15 and command - height >= most_shortfall:
            self._enter(Onboard.FAILSAFE, "" if self.airframe.grounded else "too low")
        elif self.battery_low or not self._takeoff:
            self._enter(Onboard.AUTOLAND, "low battery" if self.battery_low else "")
        elif abs(command - height) <= 0.1 and abs(command - desired) <= 0.1:
            self._enter(Onboard.FLIGHT)

    def _enter(self, state: Onboard, failure: str = "") -> None:
        if self.state is not Onboard.DISABLED:
            self.state, self.failure = state, self.failure or failure

    def _move_references(self, dt: float) -> None:
        state, desired, (x, y, z, yaw) = self.state, self._desired, self.controller.references
        for axis, reference in enumerate((x, y)):
            if state not in _CONTROLLED:
                reference.advance(dt, self._measured[axis], _SLOW_SIDEWAYS)
            elif state is Onboard.FLIGHT or abs(reference.value - desired[axis]) <= 0.02:
                reference.advance(dt, desired[axis], self.model.flight_limit)
            else:
                reference.advance(dt, desired[axis], _SLOW_SIDEWAYS)
        if state is Onboard.RAMP:
            yaw.advance(dt, desired[3], _SLOW_YAW)
        elif state is Onboard.FLIGHT:
            z.advance(dt, desired[2], _FAST_HEIGHT)
            yaw.advance(dt, desired[3], _FAST_YAW)
        elif state is Onboard.CLIMB:
            z.advance(
                dt, desired[2], _SLOW_HEIGHT if z.rate >= 0 and desired[2] - z.value > 0.1 else _FAST_HEIGHT
            )
            yaw.advance(
                dt, desired[3], _SLOW_YAW if yaw.rate >= 0 and desired[3] - yaw.value > 0.2 else _FAST_YAW
            )
        elif state is Onboard.AUTOLAND:
            z.advance(dt, 0.0, _FAST_HEIGHT if z.rate >= 0 else _SLOW_HEIGHT)
            yaw.advance(dt, desired[3], _FAST_YAW if yaw.rate >= 0 else _SLOW_YAW)

    def _trim(self, dt: float) -> float:
        throttle = self._throttle
        if self.state is Onboard.FAILSAFE:
            throttle.advance(dt, 0.0, _THROTTLE_RAMP if throttle.rate > 0 else self.model.failsafe_ramp)
        elif self.state is Onboard.RAMP or self.state in _CONTROLLED:
            throttle.advance(dt, self.model.trim, _THROTTLE_RAMP)
        else:
            return 0.0
        return throttle.value
