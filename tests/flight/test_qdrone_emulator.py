"""The emulated onboard model against the figures in Quanser's own, with no driver in between."""

import math
import struct

import pytest

from quadgame.drivers.emulation.airframe import Airframe
from quadgame.drivers.qdrone.emulator import EmulatedQDrone, Onboard

MODELS = ["qdrone1", "qdrone2"]


class MissionServer:
    def __init__(self, driver="qdrone2"):
        self.frame = Airframe(0, 0, 0)
        self.drone, self.now = EmulatedQDrone(driver, self.frame), 0.0
        self.drone.opened(0.0)
        self.sent = {"arm": 0, "takeoff": 0, "estop": 0, "joystick": 0, "tracking": 1}
        self.sent |= {"x": 0, "z": 0.15, "stamp": None, "height": None, "turns": 0}

    def run(self, seconds, until=lambda: False, **changes):
        """Returns how long it took."""
        sent, frame, began = self.sent, self.frame, self.now
        sent |= changes
        while self.now < began + seconds and not until():
            self.now += 0.005
            x, y, z = frame.position
            tilt = [frame.roll, frame.pitch][: self.drone.model.doubles - 14]
            turned = sent["turns"] * math.tau
            measured = x, y, sent["height"] or z, *tilt, frame.yaw + turned
            values = (
                *list(sent.values())[:5],
                *measured,
                sent["x"],
                0,
                sent["z"],
                turned,
                sent["stamp"] or self.now,
            )
            self.drone.receive(self.now, struct.pack(f"<{len(values)}d", *values))
            self.drone.advance(self.now, 0.005)
        return self.now - began

    def hover(self):
        self.run(3)
        self.run(0.5, arm=1)
        self.run(8, takeoff=1)
        self.run(5, z=0.7)
        assert self.drone.state is Onboard.FLIGHT
        return self


@pytest.mark.parametrize(
    ("driver", "change", "after_s", "failure"),
    [
        ("qdrone2", {"estop": 1}, 0.0, "e-stop"),
        ("qdrone2", {"joystick": 1}, 0.0, "joystick issue"),
        ("qdrone2", {"tracking": 0}, 0.2, "tracking lost"),
        ("qdrone2", {"height": 2.5}, 0.0, "too high"),
        ("qdrone1", {"height": 2.0}, 0.0, "too high"),
        ("qdrone2", {"height": 0.1}, 0.0, "too low"),
        ("qdrone2", {"stamp": 5.0}, 0.5, "link: timestamp unchanged"),
    ],
)
def test_it_gives_up_as_the_onboard_model_does(driver, change, after_s, failure):
    server = MissionServer(driver).hover()
    assert server.run(1, lambda: server.drone.failure, **change) == pytest.approx(after_s, abs=0.015)
    assert server.drone.failure == failure


@pytest.mark.parametrize(
    ("at_s", "change"),
    [(0, {"tracking": 0}), (4, {"stamp": 1}), (1, {"arm": 1}), (4, {"arm": 1, "takeoff": 1})],
)
def test_a_wrong_start_ends_the_model(at_s, change):
    server = MissionServer()
    server.run(at_s)
    server.run(1.4, **change)
    assert server.drone.spent and server.frame.grounded


def test_a_take_off_straight_to_a_height_fails_the_ground_check():
    server = MissionServer()
    server.run(3)
    server.run(0.5, arm=1)
    server.run(7, takeoff=1, z=0.4)
    assert server.drone.state is Onboard.FAILSAFE


@pytest.mark.parametrize(
    ("driver", "change", "falls_s"),
    [("qdrone2", {"arm": 0}, 0.41), ("qdrone2", {"joystick": 1}, 1.65), ("qdrone1", {"joystick": 1}, 3.4)],
)
def test_disarming_is_a_free_fall_and_the_failsafe_is_not(driver, change, falls_s):
    server = MissionServer(driver).hover()
    assert server.run(9, lambda: server.frame.grounded, **change) == pytest.approx(falls_s, rel=0.1)


@pytest.mark.parametrize("driver", MODELS)
def test_autoland_is_hardly_steered_and_ends_the_model(driver):
    server = MissionServer(driver).hover()
    assert 1.2 < server.run(9, lambda: server.drone.state is Onboard.DISABLED, takeoff=0, x=1) < 2.5
    assert server.frame.position[0] < 0.25  # of the metre
    assert server.run(1, lambda: server.drone.spent) == pytest.approx(0.1, abs=0.015)


def test_a_whole_turn_of_the_measured_yaw_spoils_the_heading_at_lift_off():
    server = MissionServer()
    server.run(3)
    server.run(0.5, arm=1, turns=1)
    server.run(9, lambda: server.drone.flying, takeoff=1)
    assert 10 < abs(math.degrees(server.drone.controller.heading - math.tau)) < 25
