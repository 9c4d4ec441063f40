"""The emulated firmware in the flight room, with a battery, a radio, and the faults of both."""

import math
import random
from typing import Literal

from quadgame.drivers.crazyflie.crtp import join, split
from quadgame.drivers.crazyflie.emulator.controller import MOTORS_OFF, PERIOD_S
from quadgame.drivers.crazyflie.emulator.firmware import RELEASES, Firmware
from quadgame.drivers.crazyflie.emulator.supervisor import State
from quadgame.drivers.emulation.airframe import Airframe
from quadgame.drivers.emulation.api import EmulatedDrone, FaultEffect
from quadgame.settings import Settings

FAULTS = {
    **dict.fromkeys(("link_stalled", "battery_low", "battery_draining"), FaultEffect()),
    "packet_loss": FaultEffect(),
    "gyro_drift": FaultEffect(ending="onboard landing"),
    "brown_out": FaultEffect(ends_play=True, ending="brown-out"),
}

_BOOT_S = 3.0  # its self-test and the gyro's calibration
_LOST_SHARE = 0.3
_GYRO_DRIFT = 0.15  # rad/s
_HARMLESS_DROP = 0.06  # m
_FULL_S = 300.0  # of flight left, above which the voltage is that of a full battery
_FULL_VOLTS, _SAG_VOLTS = 3.75, 0.45  # in a hover, and how much more it has at rest
_RESERVE_S = 30.0  # of flight on a low battery


class EmulatorOptions(Settings):
    firmware: Literal["2023.02", "2024.10", "2025.09", "2025.12", "2026.08"] = "2026.08"
    brushless: bool = False


class EmulatedCrazyflie(EmulatedDrone):
    def __init__(self, airframe: Airframe, options: EmulatorOptions) -> None:
        super().__init__(airframe)
        self._options = options
        self.stored: dict[str, float] = {}  # parameters, as its owner has changed them for good
        self._faults: set[str] = set()
        self._random = random.Random(0)
        self._now = self._stepped_at = 0.0
        self._low_since = math.inf
        self._power_on(boot_s=0.0)

    def launch(self) -> None:
        self.failure, self.spent, self._low_since = "", False, math.inf
        self._power_on(_BOOT_S)

    def set_faults(self, faults: set[str]) -> None:
        super().set_faults(faults)
        self.plugged = True  # a radio has no connection to lose
        if "brown_out" in faults - self._faults:
            self._power_on(_BOOT_S)
            self._fail("brown-out")
        self._faults = faults

    def receive(self, now: float, data: bytes) -> None:
        if self.stalled or now < self._booted_at:
            return
        firmware = self.firmware
        for packet in split(data):
            if self._gets_through():
                firmware.receive(now - self._booted_at, packet)
        if firmware.commander.streaming:
            self.commanded_at = self._booted_at + firmware.commander.set_at

    def transmit(self, now: float) -> bytes:
        if not self.firmware.outbox:
            return b""
        packets, self.firmware.outbox = self.firmware.outbox, []
        return b"" if self.stalled else join(packet for packet in packets if self._gets_through())

    def advance(self, now: float, dt: float) -> None:
        self._now = now
        if now - self._stepped_at > PERIOD_S - dt / 2:
            self._stepped_at = max(self._stepped_at + PERIOD_S, now - PERIOD_S)
            if now >= self._booted_at:
                self._step(now)
        self.airframe.advance(dt, *self.firmware.motors)

    def _step(self, now: float) -> None:
        firmware, was_off = self.firmware, self.firmware.motors is MOTORS_OFF
        if not self.stalled:
            firmware.polled_at = now - self._booted_at  # a dongle calls all the time
        if "gyro_drift" in self._faults:
            firmware.estimator.attitude_error[2] += _GYRO_DRIFT * PERIOD_S
        firmware.volts = self._volts(now, resting=was_off)
        firmware.step(now - self._booted_at)

        state = firmware.supervisor.state
        if now - self._low_since > _RESERVE_S:
            firmware.motors = MOTORS_OFF
            self._fail("flat battery")
        if firmware.motors is MOTORS_OFF:
            self._fail(self._why_off(state))
            self.spent = self.battery_low or state is State.LOCKED or state is State.CRASHED
        elif firmware.commander.level or not firmware.commander.streaming:
            self._fail("onboard landing")
        elif was_off and self.airframe.grounded:
            self.failure = ""

    def _volts(self, now: float, resting: bool) -> float:
        low = self.firmware.parameters["pm.lowVoltage"]
        if self.battery_low:
            self._low_since = min(self._low_since, now)
            volts = low - 0.05 - 0.15 * (now - self._low_since) / _RESERVE_S
        else:
            volts = low + (_FULL_VOLTS - low) * min(self.charge_s / _FULL_S, 1.0)
        return volts + _SAG_VOLTS * resting

    def _why_off(self, state: State) -> str:
        if self.firmware.supervisor.stop_requested:
            return "e-stop"
        return {State.LOCKED: "no targets", State.CRASHED: "turned over"}.get(state, "disarmed in the air")

    def _fail(self, reason: str) -> None:
        """A fall replaces an onboard landing as the reason, unless it is that landing's end."""
        falls = self.failure == "onboard landing" and reason not in ("onboard landing", "disarmed in the air")
        if self.airframe.position[2] > _HARMLESS_DROP and (falls or not self.failure):
            self.failure = reason

    def _gets_through(self) -> bool:
        return "packet_loss" not in self._faults or self._random.random() > _LOST_SHARE

    def _power_on(self, boot_s: float) -> None:
        options = self._options
        self.firmware = Firmware(self.airframe, RELEASES[options.firmware], options.brushless, self.stored)
        self._booted_at = self._now + boot_s
