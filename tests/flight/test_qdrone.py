"""The QDrone codec's bytes, and the onboard model's timeouts as the emulator has them."""

import struct

import pytest

from quadgame.drivers.mock.airframe import Airframe
from quadgame.drivers.mock.qdrone import EmulatedQDrone, Onboard
from quadgame.drivers.robots.api import Command
from quadgame.drivers.robots.qdrone import QDroneSettings
from quadgame.games.api import Mode, Phase, RobotPhase
from quadgame.games.quad.rules import QuadRules
from tests.flight.flights import Flight

POSE = (1.0, -1.0, 0.4, 0.01, 0.02, 7.0)
ARM, TAKEOFF, TRACKING = 0, 1, 4


class Wire:
    def __init__(self, driver="qdrone2", standby=False):
        settings = QDroneSettings(driver=driver, listen="127.0.0.1:0", peer="127.0.0.1")
        self.codec = (settings.standby_codec if standby else settings.codec)(QuadRules().envelope("blue"))
        self.now = 100.0
        self.codec.opened(self.now)

    def send(self, mode, seconds=0.01, pose=POSE, echoes=True):
        """Returns the last packet's numbers."""
        command = Command(
            "blue", 1, Phase.PLAYING, "planner", mode, (1, -1, 0.4, 7.5), (0.1, 0, 0.1, 0), pose, False
        )
        for _ in range(round(100 * seconds)):
            self.now += 0.01
            packet = self.codec.command(self.now, command)
            for byte in packet[-8:] * echoes:
                self.codec.receive(self.now, bytes([byte]))
        return struct.unpack(f"<{len(packet) // 8}d", packet)

    def flying(self):
        self.send(Mode.OFF, 3.1)
        self.send(Mode.RUN, 1)
        return self


@pytest.mark.parametrize(("driver", "measured"), [("qdrone2", POSE), ("qdrone1", (1.0, -1.0, 0.4, 7.0))])
def test_a_packet_leads_the_reference(driver, measured):
    packet = Wire(driver).flying().send(Mode.RUN)
    assert packet == pytest.approx((1, 1, 0, 0, 1, *measured, 1.133, -1, 0.489, 7.5, 5.11))


def test_it_is_armed_only_after_booting_and_echoing_and_takes_off_later():
    wire = Wire()
    assert wire.send(Mode.OFF, pose=None) == ()
    assert not wire.send(Mode.RUN, 2)[ARM]
    wire.send(Mode.OFF, 2, echoes=False)
    assert "echoes none" in wire.codec.status.reason
    wire.send(Mode.OFF, 0.1)
    assert wire.send(Mode.RUN, 0.4)[:2] == (1, 0)
    assert wire.send(Mode.RUN, 0.2)[:2] == (1, 1)
    assert wire.send(Mode.LAND)[:2] == (1, 0)
    wire.send(Mode.OFF)
    assert "relaunch" in wire.codec.status.reason


def test_a_drone_is_never_asked_to_climb_hard_nor_to_move_blind():
    wire = Wire().flying()
    assert wire.send(Mode.RUN, pose=(1, -1, 0.0, 0, 0, 0))[13] == pytest.approx(0.15 + 0.089)
    blind = wire.send(Mode.RUN, pose=None)
    assert not blind[TRACKING] and blind[11:15] == (1, -1, 0, 0)


def test_a_missing_echo_ends_play_and_then_loses_the_drone_for_good():
    wire, phases = Wire().flying(), []
    for seconds, echoes in ((0.2, False), (0.1, False), (0.1, True), (0.6, False), (0.1, True)):
        assert wire.send(Mode.RUN, seconds, echoes=echoes)[ARM]
        phases.append(wire.codec.status.phase)
    assert phases == ["active", "blocked", "active", "lost", "lost"]


@pytest.mark.parametrize("standby", [False, True])
@pytest.mark.parametrize(("away_s", "armed"), [(0.05, 1), (3.0, 0)])
def test_a_relaunched_model_is_not_armed_by_the_old_flight(standby, away_s, armed):
    wire = Wire(standby=True) if standby else Wire().flying()
    wire.send(Mode.RUN)
    wire.codec.closed(wire.now, "reset")
    wire.send(Mode.RUN, away_s)
    wire.codec.opened(wire.now)
    assert wire.send(Mode.RUN, 4)[ARM] == armed
    assert wire.codec.status.phase is RobotPhase.LOST


@pytest.mark.parametrize(
    ("slot", "value", "after_s", "failure"),
    [
        (ARM, 0, 0.0, "disarmed in the air"),
        (2, 1, 0.0, "e-stop"),
        (3, 1, 0.0, "joystick issue"),
        (TRACKING, 0, 0.2, "tracking lost"),
        (7, 2.5, 0.0, "too high"),
        (7, 0.1, 0.0, "too low"),
        (15, 5.0, 0.5, "link: timestamp unchanged"),
    ],
)
def test_the_emulator_gives_up_as_the_onboard_model_does(slot, value, after_s, failure):
    flight = Flight(red=None).play()
    drone, began = flight.world.devices["blue"], flight.now
    receive = drone.receive

    def altered(now, data):
        values = list(struct.unpack("<16d", data))
        values[slot] = value
        receive(now, struct.pack("<16d", *values))

    drone.receive = altered
    assert flight.run_until(lambda: drone.failure, 1)
    assert (drone.failure, flight.now - began) == (failure, pytest.approx(after_s + 0.02, abs=0.03))


@pytest.mark.parametrize(
    ("now", "flags"), [(0.0, (0, 0, 0, 0, 0)), (1.0, (1, 0, 0, 0, 1)), (4.0, (1, 1, 0, 0, 1))]
)
def test_the_emulator_refuses_a_wrong_start(now, flags):
    drone = EmulatedQDrone("qdrone2", Airframe(0, 0, 0))
    drone.opened(0.0)
    drone.receive(now, struct.pack("<16d", *flags, *[1.0] * 11))
    assert drone.state is Onboard.DISABLED
