import math
import random

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadgame.daemon.core.frame_clock import FrameClock
from quadgame.daemon.core.pose_gate import PoseGate
from quadgame.drivers.emulation.airframe import quaternion
from quadgame.drivers.mocap.message import Frame
from quadgame.games.hockey.game import GAME as HOCKEY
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


@pytest.mark.parametrize("repeats", [1, 20])
def test_a_stray_pose_after_a_gap_does_not_take_the_place_of_the_true_one(repeats):
    gate, stray = PoseGate(GAME.bodies), (1.3, 1.0, 0.05, *LEVEL[3:])
    believed(gate, 0.0, LEVEL)
    assert not any(believed(gate, 0.5 + step / 100, stray) for step in range(repeats))
    assert believed(gate, 0.5 + repeats / 100, LEVEL)


def test_a_body_that_has_gone_far_in_a_gap_is_believed_after_a_few_poses():
    gate = PoseGate(GAME.bodies)
    believed(gate, 0.0, LEVEL)
    verdicts = [believed(gate, 0.5 + step / 100, (1.5 + step / 200, *LEVEL[1:])) for step in range(6)]
    assert verdicts == [False, False, False, True, True, True]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(*[st.floats()] * 7) | st.tuples(*[st.floats()] * 3), max_size=5))
def test_whatever_is_believed_is_finite(poses):
    gate = PoseGate(GAME.bodies)
    for step, pose in enumerate([LEVEL, *poses]):
        assert not believed(gate, 2.0 * step, pose, armed=False) or all(map(math.isfinite, pose))


@pytest.mark.parametrize("noise", [0.00003, 0.0002])
def test_a_pose_rounded_to_millimetres_is_not_taken_for_frozen(noise):
    gate, chance = PoseGate(GAME.bodies), random.Random(0)
    for step in range(2000):
        height = max(0.5005 - 0.002 * max(step - 1000, 0), 0.02)  # it hovers between two values, and lands
        position = (round(chance.gauss(value, noise), 3) for value in (1.0, 1.0, height))
        assert believed(gate, step / 100, (*position, *LEVEL[3:]))


def test_a_rounded_pose_that_stops_dead_is_frozen():
    gate = PoseGate(GAME.bodies)
    verdicts = [believed(gate, step / 100, (1 + 0.003 * min(step, 49), *LEVEL[1:])) for step in range(100)]
    assert verdicts == [True] * 50 + [False] * 50 and "frozen" in gate.doubts["blue"]


def test_a_stall_whose_last_old_frame_is_stamped_on_arrival_is_got_over():
    gate = PoseGate(GAME.bodies)
    stamps = [(step, step) for step in range(50)] + [(63, 50)] + [(step, step) for step in range(64, 120)]
    verdicts = [believed(gate, stamp / 100, (1 + 0.012 * step, *LEVEL[1:])) for stamp, step in stamps]
    assert verdicts.count(False) <= 2


def test_the_past_of_a_clock_and_a_gate_fits_the_guardians_page_and_makes_equal_ones():
    clock, gate = steady_clock(), PoseGate(GAME.bodies)
    for step in range(100):
        blue = (1.0 + 0.01 * step + (step > 95), *LEVEL[1:])
        gate.believable(step / 100, {"blue": blue, "red": (-1.0 - (step > 95), *LEVEL[1:])}, True)
    packed = msgpack.packb((clock.snapshot(), gate.snapshot()))
    clock_snapshot, gate_snapshot = msgpack.unpackb(packed, use_list=False)
    assert (
        FrameClock(*clock_snapshot) == clock
        and PoseGate(GAME.bodies, gate_snapshot).snapshot() == gate.snapshot()
    )
    assert len(packed) < 3000  # the arena's snapshot shares the 4096 bytes


def test_the_past_in_a_guardians_log_of_the_first_release_is_still_read():
    clock = FrameClock(99, 5000.99, 0.99, -5000.0)
    assert clock.capture_time(1.02, Frame(100, 5001.0, False, {}), True) == pytest.approx(1.0, abs=1e-3)
    gate = PoseGate(GAME.bodies, {"blue": (0.9, LEVEL, (1.3, *LEVEL[1:]), 0.99, 3)})
    assert not believed(gate, 1.0, (1.3, *LEVEL[1:])) and believed(gate, 1.01, (1.01, *LEVEL[1:]))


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
    assert clock.capture_time(now, frame) is None
    assert clock.capture_time(now + 0.06, frame) is None and clock.doubt


def test_a_clock_that_is_set_back_a_little_does_not_make_its_frames_late():
    clock = steady_clock()
    for number in range(100, 130):
        captured = clock.capture_time(number / 100, Frame(number, 5e3 + number / 100 - 0.04, False, {}), True)
    assert captured == pytest.approx(1.29, abs=0.002)


def test_new_numbers_on_the_same_clock_do_not_hide_a_delay():
    clock = steady_clock()
    for number in range(20):
        captured = clock.capture_time(
            1.08 + number / 100, Frame(number, 5001 + number / 100, False, {}), True
        )
    assert captured == pytest.approx(1.19, abs=0.002)


def test_a_new_clock_does_not_hide_a_delay_that_was_known():
    clock = steady_clock()
    for number in range(100, 140):
        time = number / 100 + 5e3 * (number < 120)
        captured = clock.capture_time(number / 100 + 0.08, Frame(number, time, False, {}), True)
    assert captured == pytest.approx(1.39, abs=0.002)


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


def ages(frames, armed=True):
    """What a steady clock makes of further frames, each given as (delay, error of its time, latency)."""
    clock, found = steady_clock(), []
    for number, (delay, error, latency) in enumerate(frames, 100):
        now = number / 100 + delay
        captured = clock.capture_time(
            now, Frame(number, 5e3 + number / 100 + error, False, {}, latency), armed
        )
        found.append(captured and now - captured)
    return found


@pytest.mark.parametrize(("error", "latency"), [(0, 0.09), (0, 0.15), (0, 6.6e22), (0.04, 0), (100, 0)])
def test_one_wrong_latency_or_time_does_no_lasting_harm(error, latency):
    assert ages([(0, error, latency)] + [(0, 0, 0)] * 20)[8:] == pytest.approx([0] * 13, abs=1e-3)


@pytest.mark.parametrize("armed", [True, False])
def test_a_growing_delay_is_not_taken_for_drift(armed):
    found = ages([(0.009 * step / 100, 0, 0) for step in range(3000)], armed)
    assert found[1000] == pytest.approx(0.09, abs=0.011) and found[-1] is None


@pytest.mark.parametrize(("armed", "drift"), [(True, 1e-4), (False, 5e-4)])
def test_a_slow_clock_is_not_taken_for_delay(armed, drift):
    assert max(ages([(0, -drift * step / 100, 0) for step in range(3000)], armed)) < 1e-4


@pytest.mark.parametrize(("delay", "armed", "age"), [(60, False, 0), (60, True, None), (0.5, False, None)])
def test_only_a_long_pause_while_disarmed_is_put_down_to_the_clock(delay, armed, age):
    assert ages([(delay, 0, 0)] * 500, armed)[-1] == pytest.approx(age, abs=1e-3)


def test_a_slow_cameras_jitter_is_not_lateness():
    clock = FrameClock()
    for number in range(60):
        frame = Frame(number, number / 30, False, {}, latency=0.09)
        assert clock.capture_time(number / 30 + 0.03 * (number % 2), frame, True) is not None


def test_a_mallet_is_soon_found_again_but_never_across_the_room():
    gate = PoseGate(HOCKEY.bodies)
    places = [0.5, 0.65, 0.8, 0.95, *[0.5] * 4, *[6.0] * 100]
    verdicts = [believed(gate, step / 100, (x, 0.1, 0.0)) for step, x in enumerate(places)]
    assert verdicts[7] and not any(verdicts[8:])
