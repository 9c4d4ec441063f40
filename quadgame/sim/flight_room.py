"""The emulated flight room: two drones, air, batteries, and a mocap that sees them."""

import math
import random
from collections.abc import Mapping
from typing import Any, Literal

from quadgame.drivers.api import RobotSettings
from quadgame.drivers.emulation.airframe import Airframe, quaternion
from quadgame.drivers.emulation.api import WorldSettings
from quadgame.drivers.qdrone.driver import QDroneSettings
from quadgame.drivers.qdrone.emulator import EmulatedQDrone
from quadgame.drivers.zmq_robot.emulated_drone import EmulatedZmqDrone
from quadgame.errors import InputError
from quadgame.games.api import Pose
from quadgame.games.quad.rules import QuadRules
from quadgame.settings import NonNegative, Positive, Settings
from quadgame.sim.flight_referee import Drone, FlightReferee
from quadgame.sim.floor_places import floor_places

_LONGEST_STEP_S = 0.005
_GUST_TIME_S = 0.5
_RELAUNCH_S = 2.0  # after its model has ended, as an operator would
_DRAINING_S = 25.0  # of flight, left in a battery that a fault drains

Side = Literal["blue", "red"]


class Fault(Settings):
    kind: Literal["hidden", "link_down", "link_stalled", "battery_low", "battery_draining"]
    side: Side = "blue"
    at_s: NonNegative  # after the first lift-off
    for_s: Positive = 1e9


class FlightRoomSettings(WorldSettings):
    rate_hz: Positive = 100.0
    noise: NonNegative = 0.0005  # m; five times as many radians
    wind: tuple[float, float, float] = (0.0, 0.0, 0.0)  # m/s^2
    gusts: NonNegative = 0.03  # m/s^2, standard deviation
    yaw_strength: Positive = 1.0
    battery_s: Positive = 510.0  # of flight, until the onboard model lands
    starts: dict[Side, tuple[float, float, float]] = {}  # noqa: RUF012  x, y and yaw on the floor
    faults: tuple[Fault, ...] = ()

    def world(self, rules: Any, robots: Mapping[str, RobotSettings | None]) -> "FlightRoom":
        return FlightRoom(self, rules, robots)


class FlightRoom:
    def __init__(
        self, settings: FlightRoomSettings, rules: QuadRules, robots: Mapping[str, RobotSettings | None]
    ) -> None:
        self._settings = settings
        self._random = random.Random(settings.seed)
        starts = floor_places(rules, settings.starts)
        self.airframes = {side: Airframe(*starts[side]) for side in robots}
        self.devices: dict[str, Drone] = {}
        for side, robot in robots.items():
            airframe = self.airframes[side]
            airframe.yaw_strength = settings.yaw_strength
            if isinstance(robot, QDroneSettings):
                self.devices[side] = EmulatedQDrone(robot.driver, airframe, robot.telemetry_address)
            elif robot and robot.driver == "zmq":
                self.devices[side] = EmulatedZmqDrone(airframe)
            elif robot:
                raise InputError(
                    f"the driver '{robot.driver}' has no emulator, so it cannot run in mock mode"
                )
        self.faults = list(settings.faults)
        self.lifted_off_at = math.inf
        self.judge = FlightReferee(rules, self.airframes, self.devices)
        self._now = 0.0
        self._gusts = {side: [0.0] * 3 for side in self.devices}
        for drone in self.devices.values():
            drone.charge_s = settings.battery_s
        self._spent_at = dict.fromkeys(self.devices, math.inf)

    def advance(self, now: float) -> None:
        elapsed = now - self._now
        if elapsed <= 0:
            return
        for side, drone in self.devices.items():
            self._blow(side, elapsed)
            self._afflict(side, drone, elapsed)
        steps = math.ceil(elapsed / _LONGEST_STEP_S - 1e-6)
        for _ in range(steps):
            self._now += elapsed / steps
            for drone in self.devices.values():
                drone.advance(self._now, elapsed / steps)
            self.judge.watch(self._now)

    def poses(self) -> dict[str, Pose]:
        gauss, noise = self._random.gauss, self._settings.noise
        return {
            side: (
                *(gauss(value, noise) for value in frame.position),
                *quaternion(*(gauss(angle, 5 * noise) for angle in (frame.roll, frame.pitch, frame.yaw))),
            )
            for side, frame in self.airframes.items()
            if "hidden" not in self._faults_of(side)
        }

    def report(self) -> dict[str, Any]:
        return self.judge.report()

    def _faults_of(self, side: str) -> set[str]:
        flown = self._now - self.lifted_off_at
        return {
            fault.kind
            for fault in self.faults
            if fault.side == side and 0 <= flown - fault.at_s < fault.for_s
        }

    def _blow(self, side: str, dt: float) -> None:
        kept = math.exp(-dt / _GUST_TIME_S)
        fresh = self._settings.gusts * math.sqrt(1 - kept**2)
        self._gusts[side] = [self._random.gauss(kept * gust, fresh) for gust in self._gusts[side]]
        self.airframes[side].wind = [
            sum(parts) for parts in zip(self._settings.wind, self._gusts[side], strict=True)
        ]

    def _afflict(self, side: str, drone: Drone, dt: float) -> None:
        if not drone.airframe.grounded:
            drone.charge_s -= dt
            self.lifted_off_at = min(self.lifted_off_at, self._now)
        elif drone.spent:
            self._spent_at[side] = min(self._spent_at[side], self._now)
        if self._now - self._spent_at[side] > _RELAUNCH_S:
            drone.launch()
            drone.battery_low, drone.charge_s, self._spent_at[side] = (
                False,
                self._settings.battery_s,
                math.inf,
            )
        faults = self._faults_of(side)
        drone.plugged = "link_down" not in faults and not drone.spent
        if "battery_draining" in faults:
            drone.charge_s = min(drone.charge_s, _DRAINING_S)
        drone.battery_low |= "battery_low" in faults or drone.charge_s < 0
        drone.stalled = "link_stalled" in faults
