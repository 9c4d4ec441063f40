"""Seeded properties of the pose gate: it returns to the true track, and never takes a swap or flip for it."""

import itertools
import math
import random

import pytest

from quadgame.daemon.core.pose_gate import PoseGate
from quadgame.drivers.emulation.airframe import quaternion
from quadgame.drivers.mocap.quaternions import multiply
from quadgame.games.quad.game import GAME

TOP_SPEED = 1.5  # m/s
SEEDS = 150


class Circuit:
    """A true track: a tilted circle at up to 1.5 m/s and 3 m/s^2, turning at up to 2 rad/s, with noise."""

    def __init__(self, chance, centre=(0.0, 0.0)):
        self._chance, self._centre = chance, centre
        speed, self._radius = min(chance.uniform(0, 2), TOP_SPEED), chance.uniform(0.75, 2)
        self._rate = chance.choice([1, -1]) * speed / self._radius
        self._phase, self._yaw = chance.uniform(0, math.tau), chance.uniform(0, math.tau)
        self._yaw_rate, self._slope = chance.uniform(-2, 2), chance.uniform(0, 0.4)
        self._noise = chance.choice([1e-4, 5e-4, 1e-3])

    def __call__(self, time):
        angle, radius = self._phase + self._rate * time, self._radius
        along, across = radius * math.cos(angle), radius * math.sin(angle)
        x, y = self._centre[0] + along * math.cos(self._slope), self._centre[1] + across
        position = (
            self._chance.gauss(value, self._noise) for value in (x, y, 1.5 + along * math.sin(self._slope))
        )
        return (*position, *quaternion(0.2 * math.sin(angle), 0.0, self._yaw + self._yaw_rate * time))


def direction(chance):
    vector = [chance.gauss(0, 1) for _ in range(3)]
    return [value / math.hypot(*vector) for value in vector]


def moved(pose, way, distance, axis, angle):
    turn = (*(value * math.sin(angle / 2) for value in axis), math.cos(angle / 2))
    return (
        *(value + distance * part for value, part in zip(pose, way, strict=False)),
        *multiply(pose[3:], turn),
    )


def disturbance(chance, truth, other, began, seconds):
    """A function from a time to the false pose, or to None."""
    way, axis = direction(chance), direction(chance)
    distance = chance.choice([0, 1, 1]) * 10 ** chance.uniform(-1.7, 0.3)
    angle = chance.choice([0, 1]) * chance.uniform(0.1, math.pi)
    first, lag = truth(began), chance.uniform(0, 0.15)

    def shaped(shape):
        def false(time):
            share = shape((time - began) / seconds)
            return moved(truth(time), way, share * distance, axis, share * angle)

        return false

    return chance.choice(
        [
            shaped(lambda part: 1.0),
            shaped(lambda part: part),
            shaped(lambda part: 1 - part),
            shaped(lambda part: min(4 * part + 0.3, 1.0)),
            shaped(lambda part: math.sin(math.pi * part)),
            shaped(lambda part: chance.choice([0.0, 1.0])),
            shaped(lambda part: chance.uniform(-1, 1)),
            lambda time: moved(truth(time), direction(chance), distance, direction(chance), angle),
            lambda time: truth(time - lag),
            lambda time: truth(began),  # stuck, but with noise
            lambda time: first,
            lambda time: None,
            lambda time: (0.0,) * 7,
            other,
        ]
    )


def frames(rate, start, end):
    return [number / rate for number in range(math.ceil(start * rate), math.ceil(end * rate))]


def believed(gate, time, **poses):
    return set(gate.believable(time, {role: pose for role, pose in poses.items() if pose}, armed=True))


def doubted_for(seed, rate):
    """Seconds from the end of a disturbance, which may change its kind twice, to the last doubted pose."""
    chance, gate = random.Random(seed), PoseGate(GAME.bodies)
    blue, red = Circuit(chance), Circuit(chance, (4.7, 0.0))
    began = chance.uniform(0.3, 0.4)
    ended = began + min(chance.uniform(0.01, 0.2), 0.1499)
    cuts = [began, *sorted(chance.uniform(began, ended) for _ in range(chance.randrange(3))), ended]
    for time in frames(rate, 0, began):
        assert believed(gate, time, blue=blue(time), red=red(time)) == {"blue", "red"}
    for start, end in itertools.pairwise(cuts):
        false = disturbance(chance, blue, red, start, end - start)
        for time in frames(rate, start, end):
            assert "red" in believed(gate, time, blue=false(time), red=red(time))
    after = frames(rate, ended, ended + 0.35)
    doubted = [time for time in after if len(believed(gate, time, blue=blue(time), red=red(time))) < 2]
    return max(doubted) + 1 / rate - ended if doubted else 0.0


@pytest.mark.parametrize("rate", [50, 100, 240])
def test_the_true_pose_is_believed_within_50_ms_of_any_short_disturbance(rate):
    assert [seed for seed in range(SEEDS) if doubted_for(seed, rate) > 0.05] == []


@pytest.mark.parametrize("stall_s", [0.16, 0.2, 0.27, 0.4])
@pytest.mark.parametrize("rate", [50, 100, 240])
def test_an_old_pose_that_ends_a_long_stall_does_not_take_the_place_of_the_true_one(rate, stall_s):
    for seed in range(20):
        gate, blue = PoseGate(GAME.bodies), Circuit(random.Random(seed))
        for time in frames(rate, 0, 0.3):
            believed(gate, time, blue=blue(time))
        first, *after = frames(rate, 0.3 + stall_s, 0.5 + stall_s)
        believed(gate, first, blue=blue(0.3))
        doubted = [time for time in after if not believed(gate, time, blue=blue(time))]
        assert max(doubted, default=first) - first < 0.05, seed


def ever_believed(seed, rate, kind):
    """The fault may begin in a gap, and frames are dropped and spoilt while it lasts."""
    chance, gate = random.Random(seed), PoseGate(GAME.bodies)
    blue, red = Circuit(chance), Circuit(chance)  # so each flies through places where the other was last seen
    while min(math.dist(blue(time)[:3], red(time)[:3]) for time in (0.3, 0.4, 0.5)) < 0.7:
        red = Circuit(chance)
    axis, angle = direction(chance), chance.choice([math.pi, math.pi, 2 * math.pi / 3, math.pi / 2])
    for time in frames(rate, 0, 0.3):
        believed(gate, time, blue=blue(time), red=red(time))
    began = 0.3 + chance.choice([0, chance.uniform(0, 0.1)])
    for time in frames(rate, began, 3):
        if kind == "swap":
            poses = {"blue": red(time), "red": blue(time)}
        else:
            poses = {"blue": moved(blue(time), axis, 0, axis, angle)}
        if (luck := chance.random()) < 0.02:
            believed(gate, time, **{role: (9.0, 9.0, 9.0, *pose[3:]) for role, pose in poses.items()})
        elif luck > 0.05 and believed(gate, time, **poses):
            return True
    return False


@pytest.mark.parametrize("kind", ["swap", "flip"])
def test_a_lasting_swap_or_flip_is_never_believed(kind):
    assert [seed for seed in range(SEEDS // 3) if ever_believed(seed, [50, 100][seed % 2], kind)] == []


@pytest.mark.parametrize(("tilt", "believed"), [(0.7, True), (math.pi / 2, False)])
def test_a_drone_that_tilts_hard_during_a_glitch_is_believed_again(tilt, believed):
    gate = PoseGate(GAME.bodies)
    for frame in range(25):
        gate.believable(frame * 0.02, {"blue": (1.0, 0.0, 0.5 + 1e-4 * frame, 0.0, 0.0, 0.0, 1.0)}, True)
    tilted = [{"blue": (1.0, 0.0, 0.5 + 1e-4 * frame, *quaternion(tilt, 0.0, 0.0))} for frame in range(4)]
    answers = [gate.believable(0.5 + frame * 0.02, poses, True) for frame, poses in enumerate(tilted)]
    assert answers[0] == {}
    assert bool(answers[-1]) is believed


@pytest.mark.parametrize(("last_height", "believed"), [(0.5, False), (0.0, True)])
def test_a_rounded_pose_that_stops_dead_in_a_descent_is_frozen_unless_it_is_on_the_floor(
    last_height, believed
):
    gate = PoseGate(GAME.bodies)
    for frame in range(26):
        poses = {"blue": (1.0, 0.0, round(last_height + 0.01 * (25 - frame), 3), 0.0, 0.0, 0.0, 1.0)}
        gate.believable(frame * 0.02, poses, True)
    assert bool(gate.believable(0.52, poses, True)) is believed
