"""Finds the walls among a puck's impacts."""

import math
from typing import NamedTuple

import numpy as np

from quadgame.games.api import Array
from quadgame.lab.calibrate.impacts import LEAST_SPEED, Impacts, Mask

OUTWARDS = {"-x": (-1.0, 0.0), "+x": (1.0, 0.0), "-y": (0.0, -1.0), "+y": (0.0, 1.0)}

_BAND = 0.015  # m within which the bounces off one wall lie
_MOST_BEYOND = 0.03  # of a moving puck's frames: in a goal, in a hand, or misread
_DULLEST = 0.4  # restitution; what gives back less is a mallet held loosely
_MOST_TURN = math.radians(4)


class Walls(NamedTuple):
    """Where the puck's centre turns, on axes that lie along the table."""

    turn: float  # rad from the mocap's x axis to the table's
    limits: dict[str, float]  # outwards from the origin. Where no wall was found, the furthest that it went
    found: tuple[str, ...]

    @property
    def centre(self) -> Array:
        return np.array([(self.limits[f"+{axis}"] - self.limits[f"-{axis}"]) / 2 for axis in "xy"])

    @property
    def span(self) -> Array:
        return np.array([self.limits[f"+{axis}"] + self.limits[f"-{axis}"] for axis in "xy"])

    def bounces(self, impacts: Impacts) -> dict[str, Mask]:
        """Which of the impacts are off each wall."""
        outwards = {wall: turned(np.array(OUTWARDS[wall]), self.turn) for wall in self.found}
        return {
            wall: _turned_back(impacts, out) & (abs(impacts.points @ out - self.limits[wall]) < _BAND)
            for wall, out in outwards.items()
        }


def turned(vectors: Array, angle: float) -> Array:
    """Anticlockwise."""
    cos, sin = math.cos(angle), math.sin(angle)
    result: Array = vectors @ np.array([[cos, sin], [-sin, cos]])
    return result


def find_walls(impacts: Impacts, moving: Array) -> Walls:
    """`moving` holds the places of the moving puck."""
    # Tried coarsely, since a long wall that is turned by a degree leaves the band.
    turns = sorted(np.linspace(-_MOST_TURN, _MOST_TURN, 17), key=abs)
    tries = [_walls_at(float(turn), impacts, moving) for turn in turns]
    walls = max(tries, key=lambda walls: sum(map(np.sum, walls.bounces(impacts).values())))
    for _ in range(2):
        tilt = spread = 0.0
        for wall, own in walls.bounces(impacts).items():
            points = turned(impacts.points[own] - impacts.points[own].mean(axis=0), -walls.turn)
            out = np.array(OUTWARDS[wall])
            along = points @ turned(out, math.pi / 2)
            tilt, spread = tilt - float(along @ (points @ out)), spread + float(along @ along)
        # The added 0.01 m^2 keeps bounces that all lie in one place from turning the table.
        walls = _walls_at(walls.turn + tilt / (spread + 0.01), impacts, moving)
    return walls


def _turned_back(impacts: Impacts, out: Array) -> Mask:
    arriving, leaving = impacts.before @ out, -impacts.after @ out
    return (arriving > LEAST_SPEED) & (leaving > _DULLEST * arriving) & (leaving < 1.2 * arriving)


def _walls_at(turn: float, impacts: Impacts, moving: Array) -> Walls:
    """A wall is the outermost place at which the puck was turned back twice. Mallets do that further in."""
    limits, found = {}, []
    for wall, direction in OUTWARDS.items():
        out = turned(np.array(direction), turn)
        places = np.sort(impacts.points[_turned_back(impacts, out)] @ out)
        reached = moving @ out
        limits[wall] = float(reached.max())
        if len(paired := places[1:][np.diff(places) < _BAND / 2]):
            limit = float(np.median(places[abs(places - paired[-1]) < _BAND]))
            if np.mean(reached > limit + _BAND) < _MOST_BEYOND:
                limits[wall] = limit
                found.append(wall)
    return Walls(turn, limits, tuple(found))
