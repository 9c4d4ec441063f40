"""Whole flights of the shipped configuration, on the simulated clock."""

import math
import subprocess
import sys

import pytest

from quadgame.config.loading import load_config
from quadgame.daemon.core.safe_limits import unsafe_settings
from quadgame.drivers.mavlink.settings import MavlinkSettings
from quadgame.drivers.world import Fault
from quadgame.games.api import Phase, RobotPhase
from tests.campaign.faults import yawed
from tests.campaign.session import ROBOTS
from tests.mavlink.flights import BOTH_LANDED, Flight

CHASER = {"name": "star_minimax", "depth": 1}


def playing(seconds=3.0, **options):
    flight = Flight(**options)
    flight.start()
    flight.run(seconds)
    assert flight.phase is Phase.PLAYING, flight.fault
    return flight


def suffer(flight, kind, side):
    flight.world.faults.append(Fault(kind=kind, side=side, at_s=0))


@pytest.mark.parametrize(
    "red",
    [
        None,
        {"driver": "qdrone2", **ROBOTS["qdrone2"]},
        {"driver": "zmq", **ROBOTS["zmq"]},
        {"driver": "crazyflie", "uri": "radio://0/80/2M"},
    ],
    ids=["px4", "qdrone2", "zmq", "crazyflie"],
)
def test_it_plays_any_make_and_both_land(red):
    flight = playing(10, red=red, planner=CHASER)
    assert unsafe_settings(flight.config) == []
    flight.order("stop")
    assert (flight.outcome(), flight.fault) == (BOTH_LANDED, "")
    assert not flight.world.devices["blue"].armed


@pytest.mark.parametrize("side", ["blue", "red"])
@pytest.mark.parametrize(("kind", "cause"), [("battery_draining", "battery"), ("hidden", "not tracked")])
def test_it_leaves_the_obstacle_before_it_lands(side, kind, cause):
    flight = playing(above={side: (0.0, 0.0, 1.1, 0.0)})
    suffer(flight, kind, side)
    assert flight.outcome() == BOTH_LANDED and side in flight.fault and cause in flight.fault


def test_stop_just_after_lift_off_is_no_fault():
    flight = Flight(mavlink={"px4": ()}, rate_hz=100)
    flight.run_until(lambda: not flight.refusals(), 15)
    flight.order("arm")
    assert flight.run_until(lambda: flight.world.airframes["red"].position[2] > 0.075, 10)
    flight.order("stop")
    assert (flight.outcome(), flight.fault) == (BOTH_LANDED, "")


def test_the_guardian_lands_both():
    flight = playing(planner=CHASER)
    flight.stall(0.3)
    flight.take_over("the daemon died")
    assert flight.outcome() == BOTH_LANDED
    assert not any(drone.armed for drone in flight.world.devices.values())


MISWIRINGS = {
    "crossed": lambda poses: {"blue": poses["red"], "red": poses["blue"]},
    "x and y": lambda poses: {role: (y, x, *rest) for role, (x, y, *rest) in poses.items()},
    "sideways": lambda poses: poses | {"blue": yawed(poses["blue"], math.pi / 2)},
    "backwards": lambda poses: poses | {"blue": yawed(poses["blue"], math.pi)},
}


@pytest.mark.parametrize("px4", [(), (1,)])
@pytest.mark.parametrize("miswiring", MISWIRINGS)
def test_a_miswired_drone_is_landed_near_its_place(miswiring, px4):
    starts = {"blue": (-1.2, 1.2, 0.3), "red": (1.2, -1.2, 2.0)}
    flight = Flight(mavlink={"px4": px4}, starts=starts)
    flight.tamper = lambda frame: [frame._replace(poses=MISWIRINGS[miswiring](frame.poses))]
    flight.start()
    flight.outcome()
    assert "check --identify" in flight.fault
    for side, airframe in flight.world.airframes.items():
        assert airframe.grounded and math.dist(airframe.position[:2], starts[side][:2]) < 1.0


@pytest.mark.parametrize("px4", [(), (1,), (2,), (1, 2)])
def test_two_take_off_in_turn_so_crossed_names_lift_only_one_a_little(px4):
    flight, heights = Flight(mavlink={"px4": px4}), []
    flight.tamper = lambda frame: [frame._replace(poses=MISWIRINGS["crossed"](frame.poses))]
    blue, red = flight.world.airframes.values()
    flight.observers.append(lambda *_: heights.append((blue.position[2], red.position[2])))
    flight.start()
    assert flight.outcome() == {"blue": ["landed"], "red": []}
    assert "names are not crossed" in flight.fault and "by hand" not in flight.fault
    assert 0.05 < max(map(max, heights)) < 0.3


@pytest.mark.parametrize("ending", ["stop", "death"])
def test_a_drone_that_waits_for_its_turn_stays_disarmed_when_the_game_ends(ending):
    flight, armed = Flight(), []
    flight.run_until(lambda: not flight.refusals(), 15)
    flight.order("arm")
    flight.observers.append(lambda *_: armed.append(flight.world.devices["red"].armed))
    assert flight.run_until(lambda: flight.world.airframes["blue"].position[2] > 0.075, 10)
    flight.order("stop") if ending == "stop" else flight.take_over("the daemon died")
    assert flight.outcome() == {"blue": ["landed"], "red": []} and not any(armed)


@pytest.mark.parametrize("px4", [(), (1,)])
def test_names_that_are_crossed_with_a_crazyflie_show_as_soon_as_it_lifts_off(px4):
    flight = Flight(red={"driver": "crazyflie", "uri": "radio://0/80/2M"}, mavlink={"px4": px4})
    flight.tamper = lambda frame: [frame._replace(poses=MISWIRINGS["crossed"](frame.poses))]
    flight.start()
    assert flight.outcome()["red"] == ["onboard landing"]
    assert "names are not crossed" in flight.fault


def test_a_drone_of_another_make_keeps_its_poses_when_one_is_taken_for_miswired():
    flight = playing(1.0, red={"driver": "crazyflie", "uri": "radio://0/80/2M"})
    flight.core.arena.robot_changed(flight.now, "blue", RobotPhase.MISWIRED)
    flight.order("stop")
    assert flight.outcome()["red"] == ["landed"]


def test_tilting_a_drone_whose_body_is_turned_keeps_it_from_arming():
    flight = Flight()

    def refusals_after_a_tilt(turn):
        flight.tamper = lambda frame: [
            frame._replace(poses=frame.poses | {"blue": yawed(frame.poses["blue"], turn)})
        ]
        flight.run(8)
        frame = flight.world.airframes["blue"]
        frame.advance = lambda *motors: None  # it is in a hand
        for step in range(40):
            frame.pitch = 0.3 * math.sin(step * math.pi / 39)
            flight.run(0.05)
        flight.run(5)
        return " ".join(flight.refusals())

    assert "leans one way" in refusals_after_a_tilt(math.pi / 2)
    assert refusals_after_a_tilt(0.0) == ""


def test_unsafe_parameters_are_named_when_arming():
    flight = Flight(mavlink={"parameters": {"FS_GCS_ENABLE": 0, "COM_OBL_RC_ACT": 3}})
    flight.run(5)
    blue, red = flight.order("arm")
    assert "set FS_GCS_ENABLE to 5 (now 0)" in blue and "set COM_OBL_RC_ACT to 4 (now 3)" in red


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({}, "give one link"),
        ({"listen": "127.0.0.1:14550"}, "give one link"),
        ({"connect": "127.0.0.1:5760", "port": "/dev/ttyUSB0"}, "give one link"),
        ({"connect": "tcp:127.0.0.1:5760"}, "an IPv4 address and a port"),
        ({"listen": "127.0.0.1:14550", "peer": "drone"}, "with or without a port"),
    ],
)
def test_a_link_that_makes_no_sense_is_refused(keys, words):
    with pytest.raises(ValueError, match=words):
        MavlinkSettings(driver="mavlink", size=(0.5, 0.5), cells=4, **keys)


def test_a_slow_radio_is_refused():
    robot = MavlinkSettings(driver="mavlink", size=(0.5, 0.5), cells=4, port="/dev/ttyUSB0", baud=57600)
    assert "baud: must be at least 115200" in robot.unsafe_settings()[0]


def test_mock_mode_opens_no_address_of_the_lab(tmp_path):
    robots = load_config("lab-mavlink").mocked(tmp_path).robots.values()
    assert {(robot.listen, robot.peer) for robot in robots} == {("127.0.0.1:0", "127.0.0.1")}


def test_without_pymavlink_it_says_what_to_install(folder):
    code = "import sys; sys.modules['pymavlink'] = None; from quadgame.cli.main import main; sys.exit(main())"
    result = subprocess.run(
        [sys.executable, "-c", code, "check", "lab-mavlink"], capture_output=True, text=True
    )
    assert result.returncode and "install 'pymavlink>=" in result.stderr


def test_a_pose_that_freezes_in_a_rounding_mocap_ends_the_flight():
    flight, held = Flight(noise=0.0), {}

    def rounded(frame):
        poses = {role: tuple(round(value, 3) for value in pose) for role, pose in frame.poses.items()}
        if flight.phase is Phase.PLAYING or held:
            poses["red"] = held.setdefault("red", poses["red"])
        return [frame._replace(poses=poses)]

    flight.tamper = rounded
    flight.start()
    assert flight.run_until(lambda: flight.fault, 1.0) and "red is not tracked" in flight.fault
    assert flight.outcome() == BOTH_LANDED
