"""The firmware from power-on: it answers CRTP packets and runs the stabilizer's loop."""

import errno
import math
import struct
from collections.abc import Mapping
from typing import NamedTuple

from quadgame.drivers.crazyflie.emulator import controller, supervisor
from quadgame.drivers.crazyflie.emulator.commander import Commander
from quadgame.drivers.crazyflie.emulator.estimator import Estimator
from quadgame.drivers.crazyflie.emulator.tables import Log, Parameters
from quadgame.drivers.emulation.airframe import Airframe

_KALMAN = 2
_RADIO_TIMEOUT_S = 1.0  # of silence, after which the log blocks are deleted
_LOW_BATTERY_S = 5.0
_TUMBLE_TILT, _TUMBLE_S = math.radians(60), 1.0
_XYZ, _POSE, _TARGET, _LAND = map(struct.Struct, ("<3f", "<x7f", "<x4f", "<xBff?f"))

_FLOATS: dict[str, Mapping[str, float]] = {
    "kalman": {"initialX": 0, "initialY": 0, "initialZ": 0, "initialYaw": 0},
    "pm": {"lowVoltage": 3.2},
    "posCtlPid": {"xKp": 2, "yKp": 2, "zKp": 2, "zKi": 0.5, "rLimit": 20, "pLimit": 20}
    | {"xVelMax": 1, "yVelMax": 1, "zVelMax": 1},
    "velCtlPid": {"vxKp": 25, "vyKp": 25, "vzKp": 25, "vxKi": 1, "vyKi": 1, "vzKi": 15},
}
_PARAMETERS: dict[str, tuple[str, float]] = {
    **{f"{group}.{name}": ("f", value) for group in _FLOATS for name, value in _FLOATS[group].items()},
    **{f"deck.{deck}": ("B", 0) for deck in ("bcFlow2", "bcZRanger2", "bcLighthouse4", "bcLoco")},
    "kalman.resetEstimation": ("B", 0),
    "motorPowerSet.enable": ("B", 0),
    "posCtlPid.thrustBase": ("H", 36000),
    "posCtlPid.thrustMin": ("H", 20000),
    "stabilizer.controller": ("B", 1),  # only 1, the PID controller, is emulated
    "stabilizer.estimator": ("B", 1),  # the complementary filter, which takes no poses
    "stabilizer.stop": ("B", 0),
    "supervisor.tmblChckEn": ("B", 1),
    "system.selftestPassed": ("b", 1),
}
_BRUSHLESS = {"pm.lowVoltage": 3.35, "posCtlPid.thrustBase": 30000}


class Release(NamedTuple):
    tag: str
    protocol: int
    yaw_fault: bool


RELEASES = {
    release.tag: release
    for release in (
        Release("2023.02", 5, True),
        Release("2024.10", 8, True),
        Release("2025.09", 10, True),
        Release("2025.12", 10, False),
        Release("2026.08", 12, False),
    )
}


class Firmware:
    """Its times are seconds since power-on."""

    def __init__(
        self, airframe: Airframe, release: Release, brushless: bool, stored: Mapping[str, float]
    ) -> None:
        """`stored` are parameters that differ from their defaults at power-on."""
        self.volts, self.charging = 4.2, False
        self.outbox: list[bytes] = []
        self.motors = controller.MOTORS_OFF
        self._airframe, self._release = airframe, release
        self._parameters = Parameters(_PARAMETERS)
        self.parameters = self._parameters.values
        self.parameters |= {**(_BRUSHLESS if brushless else {}), **stored}
        self.supervisor = supervisor.Supervisor(self_arming=not brushless)
        self.commander = Commander()
        self.estimator = Estimator(airframe, release.yaw_fault)
        self._controller = controller.Controller(airframe, self.estimator, self.parameters)
        self._log = Log(
            {
                "pm.state": ("b", self._power_state),
                "pm.vbat": ("f", lambda: self.volts),
                "stateEstimate.x": ("f", lambda: self.estimator.position(0)),
                "stateEstimate.y": ("f", lambda: self.estimator.position(1)),
                "stateEstimate.z": ("f", lambda: self.estimator.position(2)),
                "stateEstimate.yaw": ("f", lambda: math.degrees(self.estimator.yaw)),
                "supervisor.info": ("H", lambda: self.supervisor.info),
            }
        )
        self.polled_at = 0.0  # when the radio last heard a client, be it an empty packet
        self._now = self._supervised_at = self._charged_at = self._upright_at = 0.0

    def receive(self, now: float, packet: bytes) -> None:
        port, channel, data = packet[0] >> 4, packet[0] & 3, packet[1:]
        self.polled_at = now
        reply = self._handle(now, port, channel, data) if data else None
        if reply is not None:
            self.outbox.append(bytes([port << 4 | 0x0C | channel]) + reply)

    def step(self, now: float) -> None:
        """One period of the position loop, which sets `motors`."""
        self._now = now
        watch, commander = self.supervisor, self.commander
        self.estimator.predict(controller.PERIOD_S)
        if watch.can_fly:
            commander.plan(now)
        if now - self._supervised_at > supervisor.PERIOD_S - 1e-6:
            self._supervise(now)
        if watch.can_fly and commander.target:
            level = commander.level or watch.state is supervisor.State.LEVEL_OUT
            self.motors = self._controller.step(commander.target, level)
            watch.thrust_at = now
        elif self.motors is not controller.MOTORS_OFF:
            self.motors = controller.MOTORS_OFF
            self._controller.reset()
        if now - self.polled_at > _RADIO_TIMEOUT_S:
            self._log.blocks.clear()
        for sample in self._log.samples(now):
            self.outbox.append(b"\x5e" + sample)

    def _supervise(self, now: float) -> None:
        self._supervised_at = now
        if self.volts > self.parameters["pm.lowVoltage"]:
            self._charged_at = now
        if max(abs(self._airframe.roll), abs(self._airframe.pitch)) < _TUMBLE_TILT:
            self._upright_at = now
        watch = self.supervisor
        watch.tumbled = now - self._upright_at > _TUMBLE_S and bool(self.parameters["supervisor.tmblChckEn"])
        watch.stop_requested |= bool(self.parameters["stabilizer.stop"])
        watch.update(now, now - self.commander.set_at)

    def _power_state(self) -> int:
        return 1 if self.charging else 3 if self._now - self._charged_at > _LOW_BATTERY_S else 0

    def _handle(self, now: float, port: int, channel: int, data: bytes) -> bytes | None:
        """Returns the reply's payload, if there is one."""
        has_port_9, kalman = self._release.protocol >= 12, self.parameters["stabilizer.estimator"] == _KALMAN
        match port, channel, data[0]:
            case 6, 0, _ if kalman:
                self.estimator.measure(now, _XYZ.unpack(data))
            case 6, 1, 8 if kalman:
                pose = _POSE.unpack(data)
                self.estimator.measure(now, pose[:3], pose[3:])
            case 7, 0, 7:
                x, y, z, yaw = _TARGET.unpack(data)
                self.commander.stream(now, (x, y, z, math.radians(yaw)))
            case 7, 0, 2:  # emulated only for no tilt and no turn
                self.commander.stream(now, (0.0, 0.0, _TARGET.unpack(data)[3], 0.0), level=True)
            case (7, 0, 0) | (3, 0, _):  # port 3 is emulated only for the zero thrust that cflib closes with
                self.commander.stream(now, None)
            case 7, 1, 0:
                self.commander.streaming = False
            case 8, _, 8:
                return data[:3] + bytes([self._land(now, data)])
            case 2, _, _:
                return self._answer_for_parameters(channel, data)
            case 5, 0 | 1, _:
                return self._log.answer(now, channel, data)
            case 6, 1, 3 | 4:
                self._emergency(now, data[0])
            case 9, 1, 3 | 4 if has_port_9:
                self._emergency(now, data[0])
            case 9, 1, 1 | 2 if has_port_9:
                return bytes([0x80 | data[0]]) + self._arm_or_recover(data)
            case 13, 0, 1 | 2:
                return data[:1] + self._arm_or_recover(data)
            case 13, 1, 0:
                return struct.pack("<BI", 0, self._release.protocol)
            case 13, 1, 1:
                return b"\x01" + self._release.tag.encode()
            case 4, 0, 1:  # the number of memories
                return b"\x01\x00"
            case 15, 0, _:  # echo
                return data
            case 15, 1, _:
                return b"Bitcraze Crazyflie".ljust(30, b"\0")
        return None

    def _answer_for_parameters(self, channel: int, data: bytes) -> bytes | None:
        reply, values = self._parameters.answer(channel, data), self.parameters
        if values["kalman.resetEstimation"] and values["stabilizer.estimator"] == _KALMAN:
            values["kalman.resetEstimation"] = 0
            self.estimator.reset(
                [values[f"kalman.initial{axis}"] for axis in "XYZ"], values["kalman.initialYaw"]
            )
        return reply

    def _land(self, now: float, data: bytes) -> int:
        if not self.supervisor.can_fly:
            return errno.EBUSY
        _, height, _, _, duration = _LAND.unpack(data)
        position = self.estimator.position
        start = (position(0), position(1), position(2), self.estimator.yaw)
        return int(not self.commander.land(now, start, height, duration))

    def _emergency(self, now: float, command: int) -> None:
        if command == 3:
            self.supervisor.stop_requested = True
        else:
            self.supervisor.kept_alive_at = now

    def _arm_or_recover(self, data: bytes) -> bytes:
        if data[0] == 1:
            return bytes([self.supervisor.request_arming(bool(data[1])), self.supervisor.armed])
        return bytes([self.supervisor.request_recovery()] * 2)
