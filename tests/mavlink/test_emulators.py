"""The emulators, flown with bare pymavlink, against what the real firmware did in its own simulator.

The expected figures were measured on ArduCopter 4.6.2 and on PX4 of January 2026, with the same manoeuvres.
"""

import math
import statistics

import pytest
from pytest import approx

from quadgame.drivers.emulation.airframe import Airframe
from quadgame.drivers.mavlink.channel import Channel
from quadgame.drivers.mavlink.emulator.arducopter import EmulatedArduCopter
from quadgame.drivers.mavlink.emulator.px4 import EmulatedPx4

STILL = (0, 0, 0)


class Station:
    """A ground station that shares no code with the driver. Targets are functions of time: x, u, du/dt."""

    def __init__(self, kind, steady=True, **parameters):
        self.px4, self.frame = kind == "px4", Airframe(0, 0, 0)
        self.drone = (EmulatedPx4 if self.px4 else EmulatedArduCopter)(self.frame, 1, 4)
        self.drone.parameters |= parameters
        if steady:
            self.drone.UNSTEADINESS = (0, 0)
        self.channel, self.last, self.now, self.ticks = Channel(240, 190), {}, 0.0, 0
        self.mav, self.target, self.height = self.channel.mav, None, 1.0
        self.poses, self.beats, self.shift = True, True, (0, 0)

    def run(self, seconds, until=lambda: False):
        """Returns the time, x and z of each step."""
        began, track = self.now, []
        while self.now < began + seconds - 1e-9 and not until():
            self.ticks += 1
            (x, y, z), (along, up) = self.frame.position, self.shift
            if self.poses:
                self.mav.vision_position_estimate_send(self.ticks * 20_000, x + along, -y, -z - up, 0, 0, 0)
            if self.beats and self.ticks % 25 == 1:
                self.mav.heartbeat_send(6, 8, 0, 0, 4)
            if self.target and self.ticks % 2:
                x, u, push = self.target(self.now)
                wanted = x, 0, -self.height, u, 0, 0, push, 0, 0, 0, 0
                self.mav.set_position_target_local_ned_send(0, 1, 1, 1, 0x800, *wanted)
            self.drone.receive(self.now, self.channel.flush())
            for _ in range(4):
                self.now += 0.005
                self.drone.advance(self.now, 0.005)
            self.last |= {it.get_type(): it for it in self.channel.parse(self.drone.transmit(self.now))}
            track.append((self.now - began, self.frame.position[0], self.frame.position[2]))
        return track

    def seconds_until(self, condition):
        seconds = self.run(30, condition)[-1][0]
        assert condition()
        return seconds

    def command(self, number, *values):
        self.mav.command_long_send(1, 1, number, 0, *values, *[0] * (7 - len(values)))
        self.run(0.02)
        return self.last["COMMAND_ACK"].result

    def arm(self):
        self.mav.set_gps_global_origin_send(1, 470_000_000, 80_000_000, 100_000)
        self.target = (lambda now: STILL) if self.px4 else None
        self.run(0.5)
        assert self.command(176, 1, 6 if self.px4 else 4) == self.command(400, 1) == 0
        return self

    def take_off(self):
        if not self.px4:
            assert self.command(22, *[0] * 6, 1) == 0
        seconds = self.seconds_until(lambda: self.frame.position[2] > 0.05)
        self.run(2)
        self.target = lambda now: STILL
        self.run(5)
        return seconds

    def hovering(self):
        self.arm().take_off()
        return self

    def cruising(self):
        began = self.hovering().now
        self.target = lambda now: (now - began, 1, 0)
        self.run(3)
        return self


def reached(track, column, value):
    return next(row[0] for row in track if row[column] >= value)


@pytest.mark.parametrize(
    ("kind", "lift_off", "step", "climb", "overrun"),
    [
        ("ardu", 3.9, (0.64, 1.26, 2.12), (1.22, 1.78), 0.53),
        ("px4", 3.1, (0.56, 1.26, 2.24), (1.0, 2.04), 0.46),
    ],
)
def test_it_follows_targets_like_the_real_firmware(kind, lift_off, step, climb, overrun):
    station = Station(kind).arm()
    assert station.take_off() == approx(lift_off, abs=0.4)
    station.target = lambda now: (1, 0, 0)
    track = station.run(8)
    assert [reached(track, 1, share) for share in (0.1, 0.5, 0.9)] == approx(step, rel=0.3)
    station.height = 2.0
    track = station.run(6)
    assert [reached(track, 2, height) for height in (1.5, 1.9)] == approx(climb, rel=0.3)

    station = Station(kind).cruising()
    station.run(1)
    end = station.target(station.now)[0]
    station.target = lambda now: (end, 0, 0)
    assert max(x for _, x, _ in station.run(5)) - end == approx(overrun, rel=0.3)


@pytest.mark.parametrize(("kind", "least", "most"), [("ardu", 0.001, 0.02), ("px4", 0.02, 0.06)])
def test_its_hover_wanders_as_much(kind, least, most):
    _, along, up = zip(*Station(kind, steady=False).hovering().run(30), strict=True)
    assert least < statistics.stdev(along) < most and least < statistics.stdev(up) < most


@pytest.mark.parametrize(("timeout", "metres"), [(3, 3.67), (0.5, 1.09)])
def test_arducopter_flies_on_when_its_targets_stop(timeout, metres):
    station = Station("ardu", GUID_TIMEOUT=timeout).cruising()
    began, station.target = station.frame.position[0], None
    track = station.run(10)
    assert max(x for _, x, _ in track) - began == approx(metres, rel=0.2)
    assert track[-1][2] == approx(1, abs=0.05)


@pytest.mark.parametrize(
    ("kind", "parameters", "stops", "touchdown"),
    [
        ("ardu", {}, "beats", 7.9),
        ("ardu", {"FS_GCS_TIMEOUT": 5}, "beats", 10.9),
        ("ardu", {}, "poses", 14.2),
        ("px4", {"COM_OF_LOSS_T": 0.5}, "target", 2.7),
        ("px4", {"NAV_DLL_ACT": 3, "COM_DL_LOSS_T": 5}, "beats", 9.0),
        ("px4", {}, "poses", 7.0),
    ],
)
def test_its_failsafes_take_as_long(kind, parameters, stops, touchdown):
    station = Station(kind, **parameters).hovering()
    setattr(station, stops, None)
    assert station.seconds_until(lambda: station.frame.grounded) == approx(touchdown, rel=0.15)
    assert station.drone.failure


@pytest.mark.parametrize(
    ("kind", "parameters", "height"),
    [
        ("ardu", {"FS_GCS_ENABLE": 0}, 1),
        ("ardu", {"SYSID_MYGCS": 255}, 1),
        ("ardu", {"FS_GCS_ENABLE": 1}, 15),
        ("px4", {"COM_OBL_RC_ACT": 0}, 1),
    ],
)
def test_with_unsafe_parameters_a_lost_link_does_not_land_it(kind, parameters, height):
    station = Station(kind, **parameters).hovering()
    station.beats = station.target = None
    assert station.run(15)[-1][2] == approx(height, rel=0.1)


@pytest.mark.parametrize(("kind", "touchdown", "disarm"), [("ardu", 2.1, 2.2), ("px4", 2.0, 3.4)])
def test_only_a_landing_or_a_kill_ends_a_flight(kind, touchdown, disarm):
    station = Station(kind).hovering()
    assert station.command(400, 0) != 0 and station.command(21) == 0
    assert station.seconds_until(lambda: station.frame.position[2] < 0.03) == approx(touchdown, abs=0.3)
    assert station.seconds_until(lambda: not station.drone.armed) == approx(disarm, abs=0.4)
    station.hovering().height = -0.3
    station.run(10)
    assert station.frame.grounded and station.drone.armed
    station = Station(kind).hovering()
    assert station.command(400, 0, 21196) == 0 and station.drone.failure == "e-stop"
    assert station.seconds_until(lambda: station.frame.grounded) < 0.6


def test_a_target_cancels_arducopters_take_off():
    station = Station("ardu").arm()
    station.command(22, *[0] * 6, 1)
    station.run(0.5)
    station.target = lambda now: STILL
    assert station.seconds_until(lambda: not station.drone.armed) == approx(9.5, abs=0.3)
    assert not station.drone.failure and station.frame.grounded


@pytest.mark.parametrize(("altitude", "least", "most"), [(100_000, 0.09, 0.11), (0, 1.0, math.inf)])
def test_arducopters_origin_shifts_its_height(altitude, least, most):
    station = Station("ardu")
    station.shift = (0, 0.1)
    station.run(1)
    station.mav.set_gps_global_origin_send(1, 470_000_000, 80_000_000, altitude)
    station.run(18)
    assert least < station.drone.estimator.position[2] - 0.1 < most


def test_arducopter_loses_an_origin_that_comes_too_early():
    station = Station("ardu")
    station.drone.restart()
    station.run(4.6)
    for wait in (20, 1):
        station.mav.set_gps_global_origin_send(1, 470_000_000, 80_000_000, 100_000)
        station.run(wait)
    assert station.command(400, 1) == 4 and "waiting for home" in station.last["STATUSTEXT"].text


@pytest.mark.parametrize(("kind", "metres"), [("ardu", 2.1), ("px4", 1.1)])
def test_a_jump_of_its_poses_makes_it_lunge(kind, metres):
    station = Station(kind).hovering()
    station.shift = (1, 0)
    assert -min(x for _, x, _ in station.run(12)) == approx(metres, rel=0.25)
