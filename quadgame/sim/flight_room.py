"""The emulated flight room: two drones, air, batteries, and a mocap that sees them."""

import math
import random
from collections.abc import Mapping
from typing import Any, Literal

from quadgame.drivers.api import RobotSettings
from quadgame.drivers.emulation.airframe import Airframe, quaternion
from quadgame.drivers.emulation.api import EmulatedDrone
from quadgame.drivers.world import WorldSettings
from quadgame.games.api import Pose
from quadgame.games.quad.profile import drone_profile
from quadgame.games.quad.rules import QuadRules
from quadgame.settings import NonNegative, Positive
from quadgame.sim.flight_referee import FlightReferee
from quadgame.sim.floor_places import floor_places

_LONGEST_STEP_S = 0.005
_GUST_TIME_S = 0.5
_RELAUNCH_S = 2.0  # until an operator restarts a drone that needs it


class FlightRoomSettings(WorldSettings):
    rate_hz: Positive = 100.0
    noise: NonNegative = 0.0005  # m; five times as many radians
    wind: tuple[float, float, float] = (0.0, 0.0, 0.0)  # m/s^2
    gusts: NonNegative = 0.03  # m/s^2, standard deviation
    yaw_strength: Positive = 1.0
    battery_s: Positive = 510.0  # of flight, until the battery is low
    # x, y and yaw on the floor
    starts: dict[Literal["blue", "red"], tuple[float, float, float]] = {}  # noqa: RUF012

    own_faults = ("hidden",)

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
        for airframe in self.airframes.values():
            airframe.yaw_strength = settings.yaw_strength
        self.devices: dict[str, EmulatedDrone] = {
            side: settings.device(robot, self.airframes[side]) for side, robot in robots.items() if robot
        }
        self.faults = list(settings.faults)
        self.lifted_off_at = math.inf
        profiles = {side: drone_profile(robot.profile if robot else None) for side, robot in robots.items()}
        self.judge = FlightReferee(rules, self.airframes, self.devices, profiles)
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
            self._update_wind(side, elapsed)
            self._update_drone(side, drone, elapsed)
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
            if fault.side == side and 0 <= flown - fault.at_s < (fault.for_s or math.inf)
        }

    def _update_wind(self, side: str, dt: float) -> None:
        kept = math.exp(-dt / _GUST_TIME_S)
        fresh = self._settings.gusts * math.sqrt(1 - kept**2)
        self._gusts[side] = [self._random.gauss(kept * gust, fresh) for gust in self._gusts[side]]
        self.airframes[side].wind = [
            sum(parts) for parts in zip(self._settings.wind, self._gusts[side], strict=True)
        ]

    def _update_drone(self, side: str, drone: EmulatedDrone, dt: float) -> None:
        if not drone.airframe.grounded:
            drone.charge_s -= dt
            self.lifted_off_at = min(self.lifted_off_at, self._now)
        elif drone.spent:
            self._spent_at[side] = min(self._spent_at[side], self._now)
        if self._now - self._spent_at[side] > _RELAUNCH_S:
            drone.launch()
            drone.battery_low, drone.charge_s = False, self._settings.battery_s
            self._spent_at[side] = math.inf
        drone.set_faults(self._faults_of(side))
