"""A stall and then a burst of old frames, on a simulated clock."""

import random

import pytest

from quadgame.drivers.mocap.timing import BurstGuard, CaptureClock


def stream(rate_hz, stall_s=0.0, catch_up=50.0, seconds=12.0, jitter=0.1):
    """(number, captured, arrival). The link stalls at 5 s, then delivers at `catch_up` times the rate."""
    rng, arrival = random.Random(1), 0.0
    for number in range(int(seconds * rate_hz)):
        captured = number / rate_hz
        earliest = 5 + stall_s if 5 <= captured < 5 + stall_s else captured + rng.random() * jitter / rate_hz
        arrival = max(earliest, arrival + 1 / (rate_hz * catch_up))
        yield number, captured, arrival


STALLS = [(rate, stall, pace) for rate in (100, 360, 1000) for stall in (0.2, 0.9) for pace in (1.5, 3, 50)]


@pytest.mark.parametrize(("rate_hz", "stall_s", "catch_up"), [*STALLS, (100, 3.0, 50)])
def test_frame_numbers_expose_a_backlog(rate_hz, stall_s, catch_up):
    clock = CaptureClock()
    for number, captured, arrival in stream(rate_hz, stall_s, catch_up):
        assert clock.stamp(number, arrival) - captured == pytest.approx(
            0, abs=0.002 + 0.021 * stall_s * catch_up / (catch_up - 1)
        )


def test_lost_frames_are_no_backlog():
    clock = CaptureClock()
    for number, captured, arrival in stream(100):
        if not 5 < captured < 7:
            assert clock.stamp(number, arrival) == pytest.approx(captured, abs=0.002)


@pytest.mark.parametrize(
    "later",
    [
        lambda step: (step, 6 + step / 100),
        lambda step: (500 + step, 6 + step / 100),
        lambda step: (500 + step, 5 + step / 50),
    ],
    ids=["restart", "pause", "slower"],
)
def test_the_clock_is_right_again_after(later):
    clock = CaptureClock()
    frames = [(number, number / 100) for number in range(500)] + [later(step) for step in range(400)]
    stamps = [clock.stamp(*frame) for frame in frames]
    assert stamps == sorted(set(stamps))
    assert stamps[-1] == pytest.approx(frames[-1][1], abs=0.001)


@pytest.mark.parametrize(("rate_hz", "stall_s", "catch_up"), STALLS)
def test_without_numbers_a_burst_is_withheld_and_no_more(rate_hz, stall_s, catch_up):
    guard = BurstGuard()
    caught_up = 5 + stall_s * catch_up / (catch_up - 1)
    for _, captured, arrival in stream(rate_hz, stall_s, catch_up):
        if guard.fresh(arrival):
            assert arrival - captured < 0.01
        else:
            assert 5 <= arrival < caught_up + 0.1


@pytest.mark.parametrize("rate_hz", [10, 100, 1000])
def test_jitter_is_no_stall(rate_hz):
    guard = BurstGuard()
    assert all(guard.fresh(arrival) for _, _, arrival in stream(rate_hz, jitter=1.5))
