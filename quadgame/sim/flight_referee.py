"""Judges emulated flights by the true state: how near the drones came to harm, and how each flight ended.

A mishap of a drone that was out of control is listed apart from the offences, which are the daemon's fault.
The flight's ending says why it was out of control.
"""

import math
from collections.abc import Mapping
from typing import Any

from quadgame.drivers.emulation.airframe import Airframe
from quadgame.drivers.emulation.api import EmulatedDrone
from quadgame.games.quad.profile import DroneProfile
from quadgame.games.quad.rules import QuadRules

LONGEST_SILENCE_S = 0.4  # the shield must leave room for a drone that hears nothing for this long

_USUAL_SIZE = (0.44, 0.49)  # m, for a drone whose profile gives none
_SKIDDING = 0.5  # m/s
_RECOVERY_S = 1.0  # from a longer silence
_CLOSING = 0.05  # m/s


class FlightReferee:
    def __init__(
        self,
        rules: QuadRules,
        airframes: Mapping[str, Airframe],
        drones: Mapping[str, EmulatedDrone],
        profiles: Mapping[str, DroneProfile],
    ) -> None:
        self._rules, self._airframes, self._drones, self._profiles = rules, airframes, drones, profiles
        self._sizes = {side: profile.size or _USUAL_SIZE for side, profile in profiles.items()}
        corners = sum(math.hypot(*size) / 2 for size in self._sizes.values())
        self._contact = max(corners, *(profile.downwash for profile in profiles.values()))
        self.slack = dict.fromkeys(drones, 0.0)  # m allowed past the limits, for a mocap known to be off
        self._obstacles = [(box.centre, box.size, box.keep_out) for box in rules.obstacles]
        self._endings: dict[str, list[str]] = {side: [] for side in drones}
        self._airborne = dict.fromkeys(airframes, False)
        self._adrift_until = dict.fromkeys(airframes, -math.inf)
        self._least_separation, self._touching = math.inf, False
        self._offences: set[str] = set()
        self._out_of_control: set[str] = set()

    def watch(self, now: float) -> None:
        for side, drone in self._drones.items():
            if not drone.airframe.grounded:
                self._airborne[side] |= drone.airframe.position[2] > 0.01
                if drone.failure or now - drone.commanded_at > LONGEST_SILENCE_S:
                    self.note_adrift(now, side)
                if mishap := self._misplacement(side, drone):
                    adrift = now < self._adrift_until[side]
                    (self._out_of_control if adrift else self._offences).add(f"{side} {mishap}")
            elif self._airborne[side]:
                self._airborne[side] = False
                self._endings[side].append(drone.failure or _touchdown(drone.airframe, self._profiles[side]))
        if any(self._airborne.values()):
            self._watch_pair(now)

    def note_adrift(self, now: float, side: str) -> None:
        self._adrift_until[side] = now + _RECOVERY_S

    def report(self) -> dict[str, Any]:
        return {
            "flights": {
                side: endings + ["in the air"] * self._airborne[side]
                for side, endings in self._endings.items()
            },
            "least_separation": self._least_separation if self._least_separation < math.inf else None,
            "offences": sorted(self._offences),
            "out_of_control": sorted(self._out_of_control),
        }

    def _misplacement(self, side: str, drone: EmulatedDrone) -> str:
        slack, half_width = self.slack[side], max(self._sizes[side]) / 2
        rules, (x, y, z) = self._rules, drone.airframe.position
        inside = False
        for (centre_x, centre_y), (length, width, height), keep_out in self._obstacles:
            if z < height and max(abs(x - centre_x) - length / 2, abs(y - centre_y) - width / 2) < half_width:
                return "hit the obstacle"
            x_low, x_high, y_low, y_high, z_safe = keep_out
            inside |= min(z_safe - z, x - x_low, x_high - x, y - y_low, y_high - y) > slack
        if inside and drone.in_play:
            return "entered the keep-out box"
        (x_low, x_high), (y_low, y_high) = rules.x_range, rules.y_range
        outside = max(x_low - x, x - x_high, y_low - y, y - y_high, z - rules.z_range[1])
        return "left the field" if outside > slack else ""

    def _watch_pair(self, now: float) -> None:
        blue, red = self._airframes.values()
        separation = math.dist(blue.position[:2], red.position[:2])
        self._least_separation = min(self._least_separation, separation)
        if separation < self._contact and not self._touching:
            steered = [side for side, until in self._adrift_until.items() if now >= until]
            at_fault = len(steered) == 2 or any(self._closes_in(side) for side in steered)
            (self._offences if at_fault else self._out_of_control).add("the drones collided")
        self._touching = separation < self._contact

    def _closes_in(self, side: str) -> bool:
        own, other = self._airframes[side], next(it for name, it in self._airframes.items() if name != side)
        to_x, to_y = other.position[0] - own.position[0], other.position[1] - own.position[1]
        return own.velocity[0] * to_x + own.velocity[1] * to_y > _CLOSING * math.hypot(to_x, to_y)


def _touchdown(airframe: Airframe, profile: DroneProfile) -> str:
    hard = airframe.velocity[2] < -profile.touchdown_speed or math.hypot(*airframe.velocity[:2]) > _SKIDDING
    return "hard landing" if hard else "landed"
