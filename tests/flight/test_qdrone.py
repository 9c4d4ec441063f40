"""The QDrone codec's bytes."""

import struct

import pytest

from quadgame.drivers.api import Command
from quadgame.drivers.qdrone.driver import QDroneSettings
from quadgame.games.api import Mode, Phase, RobotPhase
from quadgame.games.quad.rules import QuadRules

POSE = (1.0, -1.0, 0.4, 0.01, 0.02, 0.0)
ON_FLOOR = (1.0, -1.0, 0.0, 0.0, 0.0, 0.0)
ARM, TAKEOFF, JOYSTICK_ISSUE, TRACKING = 0, 1, 3, 4


class Wire:
    def __init__(self, driver="qdrone2", standby=False):
        settings = QDroneSettings(driver=driver, listen="127.0.0.1:0", peer="127.0.0.1")
        self.codec = (settings.standby_codec if standby else settings.codec)(QuadRules().envelope("blue"))
        self.now = 100.0
        self.codec.opened(self.now)

    def send(self, mode, seconds=0.01, pose=POSE, echoes=True):
        """Returns the last packet's numbers."""
        command = Command(
            "blue", 1, Phase.PLAYING, "planner", mode, (1, -1, 0.4, 0.5), (0.1, 0.1, 0.1, 0), pose, False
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


@pytest.mark.parametrize(
    ("driver", "measured", "desired"),
    [("qdrone2", POSE, (1.133, -0.867, 0.489)), ("qdrone1", (1.0, -1.0, 0.4, 0.0), (1.09975, -0.867, 0.48))],
)
def test_a_packet_leads_the_reference(driver, measured, desired):
    packet = Wire(driver).flying().send(Mode.RUN)
    assert packet == pytest.approx((1, 1, 0, 0, 1, *measured, *desired, 0.5, 5.11))


def test_it_is_armed_only_after_booting_and_echoing_and_takes_off_later():
    wire = Wire()
    assert wire.send(Mode.OFF, pose=None) == ()
    assert not wire.send(Mode.RUN, 2)[ARM]
    wire.send(Mode.OFF, 2, echoes=False)
    assert "echoes none" in wire.codec.status.reason
    wire.send(Mode.OFF, 0.1)
    assert wire.send(Mode.RUN, 0.4)[:2] == (1, 0)
    assert wire.send(Mode.RUN, 0.2)[:2] == (1, 1)


def test_it_lands_under_our_control_and_is_disarmed_only_on_the_floor():
    wire = Wire().flying()
    assert wire.send(Mode.LAND)[:2] == (1, 1)
    assert wire.send(Mode.OFF, 5)[:2] == (1, 0)
    assert wire.send(Mode.OFF, 0.1, pose=ON_FLOOR)[:2] == (1, 0)
    assert wire.send(Mode.OFF, 5, pose=None)[:2] == (1, 0)
    assert wire.send(Mode.OFF, 0.3, pose=ON_FLOOR)[:2] == (0, 0)
    assert "relaunch" in wire.codec.status.reason


@pytest.mark.parametrize(
    ("mode", "pose", "phase"),
    [(Mode.LAND, ON_FLOOR, "not_ready"), (Mode.LAND, POSE, "lost"), (Mode.RUN, ON_FLOOR, "lost")],
)
def test_only_a_link_that_closes_after_touchdown_is_no_fault(mode, pose, phase):
    wire = Wire().flying()
    wire.send(mode, pose=pose)
    wire.codec.closed(wire.now, "closed by the robot")
    assert wire.codec.status.phase == phase


def test_a_drone_that_was_turned_round_after_its_launch_is_not_armed():
    wire = Wire()
    wire.send(Mode.OFF, 3.1, pose=(1, -1, 0, 0, 0, 6.3))
    assert "turned round" in wire.codec.status.reason


def test_the_guardian_keeps_a_drone_that_it_has_not_seen_armed_but_not_steering():
    packet = Wire(standby=True).send(Mode.LAND, pose=None)
    assert packet[ARM] and packet[JOYSTICK_ISSUE]


def test_a_drone_is_never_asked_to_climb_hard_nor_to_move_blind():
    wire = Wire()
    wire.send(Mode.OFF, 3.1, pose=ON_FLOOR)
    assert wire.send(Mode.RUN, 1, pose=ON_FLOOR)[13] == pytest.approx(0.15)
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
    assert wire.codec.status.phase is (RobotPhase.LOST if armed else RobotPhase.NOT_READY)
