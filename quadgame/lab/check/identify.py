"""A person moves each body in turn. Crossed names and a body defined backwards show in no other check."""

import cmath
import math
from collections.abc import Mapping

from quadgame.config.schema import Config
from quadgame.daemon.core.preflight import Check, Verdict
from quadgame.drivers.mocap.quaternions import rotate
from quadgame.drivers.mocap.transform import Offset
from quadgame.games.api import Pose
from quadgame.plugins import find_game

PATIENCE_S = 60.0

_CARRY, _PUSH = 0.5, 0.1  # m that count, for a drone and on a table
_STILL, _STILL_S = 0.03, 1.0  # a body that stays within this for this long has been put down
_MOST_ANGLE_DEG = 25.0


class MoveCheck:
    """Follows one body while a person moves it. Places on the floor are complex numbers."""

    def __init__(self, config: Config, role: str, now: float) -> None:
        self._config, self._role, self._name = config, role, config.bodies[role]
        self._has_nose = find_game(config.game).bodies[role].max_turn_rate is not None
        self._give_up_at = now + PATIENCE_S
        self._places: dict[str, complex] = {}
        self._travels: dict[str, complex] = {}  # forward and left, as each body saw it on the way
        self._rest, self._rest_since = 0j, now

    @property
    def prompt(self) -> str:
        if self._has_nose:
            return (
                f"Carry {self._role}'s drone a metre or so in a straight line, nose first, and put it down."
            )
        what = "the puck" if self._role == "puck" else f"{self._role}'s mallet, with its motors off,"
        return f"Slide {what} 15 cm or so straight towards red's end (+x), and hold it there."

    def see(self, now: float, poses: Mapping[str, Pose]) -> Check | None:
        """Takes all bodies, by name. Returns the verdict once there is one."""
        for name, pose in poses.items():
            if math.isfinite(sum(pose)) and any(pose[:3]):
                self._follow(name, pose)
        least = _CARRY if self._has_nose else _PUSH
        if moved := [name for name, travel in self._travels.items() if abs(travel) >= least]:
            place = sum(self._places[name] for name in moved)
            if abs(place - self._rest) > _STILL:
                self._rest, self._rest_since = place, now
            if now - self._rest_since >= _STILL_S or now >= self._give_up_at:
                return self._judge(moved)
        elif now >= self._give_up_at:
            return self._failure(f"no body moved {least:g} m in {PATIENCE_S:g} s", "uncover its markers")
        return None

    def _follow(self, name: str, pose: Pose) -> None:
        place, nose = complex(*pose[:2]), 0.0
        if self._has_nose and len(pose) == 7:
            nose = cmath.phase(complex(*rotate(pose[3:], (1.0, 0.0, 0.0))[:2]))
        step, self._places[name] = place - self._places.get(name, place), place
        self._travels[name] = self._travels.get(name, 0j) + step * cmath.rect(1, -nose)

    def _judge(self, moved: list[str]) -> Check:
        name = self._name
        if name not in moved:
            other = max(moved, key=lambda other: abs(self._travels[other]))
            remedy = f"set players.{self._role}.body to '{other}', or rename the bodies in the mocap"
            return self._failure(f"'{other}' moved, not '{name}'", remedy)
        if others := [other for other in self._config.bodies.values() if other in moved and other != name]:
            return self._failure(f"'{others[0]}' moved too", "move only the one that is named, and try again")
        angle = math.degrees(cmath.phase(self._travels[name]))
        found = f"'{name}' moved {angle:+.0f} degrees from {'its nose' if self._has_nose else '+x'}"
        if abs(angle) <= _MOST_ANGLE_DEG:
            return Check(f"{self._role}'s identity", Verdict.PASS, found)
        mocap = self._config.mocap
        key, before = "mocap.yaw_deg", mocap.yaw_deg
        if self._has_nose:
            key, before = f"mocap.offsets.{name}.yaw_deg", mocap.offsets.get(name, Offset()).yaw_deg
        # A hand is good for a few degrees, and mistakes come in right angles.
        square = 90 * round(angle / 90)
        turn = square if abs(angle - square) <= _MOST_ANGLE_DEG else angle
        return self._failure(found, f"set {key} to {(before + turn) % 360:.0f}, and try again")

    def _failure(self, found: str, remedy: str) -> Check:
        return Check(f"{self._role}'s identity", Verdict.FAIL, found, remedy)
