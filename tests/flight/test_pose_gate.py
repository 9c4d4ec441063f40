import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadgame.daemon.frame_clock import FrameClock
from quadgame.daemon.pose_gate import PoseGate
from quadgame.drivers.mocap.message import Frame
from quadgame.drivers.mock.airframe import quaternion
from quadgame.games.quad.game import GAME

LEVEL = (1.0, 1.0, 0.5, 0.0, 0.0, 0.0, 1.0)


def believed(gate, time, pose, armed=True):
    return "blue" in gate.believable(time, {"blue": pose}, armed)


def test_a_fast_clean_flight_raises_no_alarm():
    gate, noise = PoseGate(GAME.bodies), random.Random(0)
    for step in range(1000):
        angle = step * 0.025  # 2.5 m/s round a circle, banked
        position = (noise.gauss(value, 0.001) for value in (math.cos(angle), math.sin(angle), 1.0))
        if noise.random() > 0.1:
            assert believed(gate, step / 100, (*position, *quaternion(0.6, 0.0, angle)))


def test_a_source_without_noise_may_repeat_itself():
    gate = PoseGate(GAME.bodies)
    heights = [0.5 + 0.01 * math.sin(step / 3) for step in range(100)] + [0.5] * 20
    assert all(believed(gate, step / 100, (1.0, 1.0, z, *LEVEL[3:])) for step, z in enumerate(heights))


@pytest.mark.parametrize("armed", [True, False])
def test_time_makes_a_jump_believable_only_while_disarmed(armed):
    gate = PoseGate(GAME.bodies)
    believed(gate, 0.0, LEVEL)
    verdicts = [believed(gate, step / 100, (1.2, *LEVEL[1:]), armed) for step in range(1, 200)]
    assert not any(verdicts[:99]) and verdicts[-1] != armed


def test_the_true_pose_is_believed_as_soon_as_it_is_back():
    gate = PoseGate(GAME.bodies)
    poses = [LEVEL, *[(1.0, 1.0, 0.5, 0.0, 0.0, 1.0, 0.0)] * 20, (1.1, *LEVEL[1:])]
    assert [believed(gate, step / 100, pose) for step, pose in enumerate(poses)] == [
        True,
        *[False] * 20,
        True,
    ]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(*[st.floats()] * 7) | st.tuples(*[st.floats()] * 3), max_size=5))
def test_whatever_is_believed_is_finite(poses):
    gate = PoseGate(GAME.bodies)
    for step, pose in enumerate([LEVEL, *poses]):
        assert not believed(gate, 2.0 * step, pose, armed=False) or all(map(math.isfinite, pose))


def steady_clock():
    clock = FrameClock()
    for number in range(100):
        assert clock.capture_time(number / 100, Frame(number, 5e3 + number / 100, False, {})) is not None
    return clock


@pytest.mark.parametrize(
    ("now", "frame"),
    [
        (1.0, Frame(99, 5001.0, False, {})),
        (1.0, Frame(100, 5000.99, False, {})),
        (1.0, Frame(100, math.nan, False, {})),
        (1.2, Frame(100, 5001.0, False, {})),
        (1.0, Frame(100, 5001.0, False, {}, latency=0.2)),
    ],
)
def test_a_frame_that_is_not_new_is_turned_away(now, frame):
    clock = steady_clock()
    assert clock.capture_time(now, frame) is None and clock.doubt


def test_capture_times_allow_for_delay_and_reported_latency():
    assert steady_clock().capture_time(1.05, Frame(100, 5001.0, False, {})) == pytest.approx(1.0, abs=1e-3)
    assert FrameClock().capture_time(1.0, Frame(1, 7.0, False, {}, latency=0.02)) == pytest.approx(0.98)


def test_a_restarted_source_is_believed_though_its_frames_are_reordered():
    clock = FrameClock()
    clock.capture_time(0.0, Frame(1000, 50.0, False, {}))
    times = [
        clock.capture_time(pair * 0.02, Frame(number, number * 0.01, False, {}))
        for pair in range(1, 6)
        for number in (2 * pair, 2 * pair - 1)
    ]
    assert times[-2:] == [pytest.approx(0.1, abs=0.002), None]
