"""Keeps the truth about emulated flights: how near they came to harm, and how each ended."""

import math
from collections.abc import Mapping
from typing import Any

from quadgame.drivers.mock.airframe import Airframe
from quadgame.drivers.mock.qdrone import EmulatedQDrone
from quadgame.drivers.mock.zmq_drone import EmulatedZmqDrone
from quadgame.games.quad.rules import QuadRules

_HALF_WIDTH = 0.25  # m, of a QDrone 2
_HARD_LANDING = 1.3  # m/s; the motors stop 5 cm up, which alone gives 1.0

Drone = EmulatedQDrone | EmulatedZmqDrone


class FlightJudge:
    def __init__(
        self, rules: QuadRules, airframes: Mapping[str, Airframe], drones: Mapping[str, Drone]
    ) -> None:
        self._rules, self._airframes, self._drones = rules, airframes, drones
        self._keep_out = rules.obstacle.keep_out
        self._endings: dict[str, list[str]] = {side: [] for side in drones}
        self._airborne = dict.fromkeys(drones, False)
        self._least_separation = math.inf
        self._offences: set[str] = set()

    def watch(self) -> None:
        for side, drone in self._drones.items():
            if not drone.airframe.grounded:
                self._airborne[side] |= drone.airframe.position[2] > 0.01
                self._watch_place(side, drone)
            elif self._airborne[side]:
                self._airborne[side] = False
                hard = drone.airframe.velocity[2] < -_HARD_LANDING
                self._endings[side].append(drone.failure or ("hard landing" if hard else "landed"))
        blue, red = (frame.position for frame in self._airframes.values())
        if any(self._airborne.values()):
            self._least_separation = min(self._least_separation, math.dist(blue[:2], red[:2]))

    def report(self) -> dict[str, Any]:
        return {
            "flights": {
                side: endings + ["in the air"] * self._airborne[side]
                for side, endings in self._endings.items()
            },
            "least_separation": self._least_separation if self._least_separation < math.inf else None,
            "offences": sorted(self._offences),
        }

    def _watch_place(self, side: str, drone: Drone) -> None:
        rules, (x, y, z) = self._rules, drone.airframe.position
        x_low, x_high, y_low, y_high, z_safe = self._keep_out
        if drone.in_play and x_low < x < x_high and y_low < y < y_high and z < z_safe:
            self._offences.add(f"{side} entered the keep-out box")
        (centre_x, centre_y), (length, width, height) = rules.obstacle.centre, rules.obstacle.size
        if z < height and max(abs(x - centre_x) - length / 2, abs(y - centre_y) - width / 2) < _HALF_WIDTH:
            self._offences.add(f"{side} hit the obstacle")
        inside = rules.x_range[0] <= x <= rules.x_range[1] and rules.y_range[0] <= y <= rules.y_range[1]
        if not inside or z > rules.z_range[1]:
            self._offences.add(f"{side} left the field")
