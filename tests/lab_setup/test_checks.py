"""The table of checks, on the simulated clock and through `check --live`."""

import json
import math
import socket

import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.configs import shipped_configs
from quadgame.daemon.core.preflight import checks
from quadgame.drivers.emulation.airframe import quaternion
from quadgame.drivers.mocap.message import encode
from quadgame.lab.check.identify import MoveCheck
from quadgame.sim.rig import Rig
from tests.running import quadgame

HOVER = {"blue": "hover", "red": "hover"}


def moved(change):
    def tamper(frame):
        return [
            frame._replace(
                poses={role: (*change(*pose[:3]), *pose[3:]) for role, pose in frame.poses.items()}
            )
        ]

    return tamper


def without_blue(frame):
    return [frame._replace(poses={"red": frame.poses["red"]})]


@pytest.mark.parametrize(
    ("tamper", "name", "verdict", "text", "arms"),
    [
        (lambda frame: [frame], "frame rate", "pass", "100 frames a second", True),
        (lambda frame: [], "poses", "fail", "no pose frames", False),
        (lambda frame: [frame] * (frame.number % 10 > 0), "drops", "warn", "dropped", True),
        (
            lambda frame: [frame._replace(time=frame.time - frame.number % 2 * 0.008)],
            "jitter",
            "warn",
            "8.0 ms",
            True,
        ),
        (
            lambda frame: [frame._replace(number=frame.number // 8)] * (frame.number % 8 == 0),
            "frame rate",
            "fail",
            "100 or more",
            False,
        ),
        (without_blue, "blue's body", "fail", "did you mean 'Blue1'?", False),
        (moved(lambda x, y, z: (1000 * x, 1000 * y, 1000 * z)), "units", "fail", "mocap.units: mm", False),
        (moved(lambda x, y, z: (-y, z, -x)), "up axis", "warn", "y is up", False),
        (moved(lambda x, y, z: (x, y, 0.07)), "floor and start", "fail", "add -0.07", False),
        (moved(lambda x, y, z: (2 * x, y, z)), "floor and start", "fail", "not inside the field", False),
    ],
)
def test_each_mistake_has_its_row_and_only_failures_stop_arming(tamper, name, verdict, text, arms):
    rig = Rig(load_config("quad", Overrides(HOVER)))
    rig.tamper = tamper
    rig.run(3.5)
    message = encode(1, 0.0, {"Blue1": (1, 1, 0), "red": (1, -1, 0), "wand": (2, 2, 0)})
    row = next(check for check in checks(rig.config, rig.core, rig.now, message) if check.name == name)
    assert row.verdict == verdict and text in row.text
    assert (not rig.order("arm")) == arms


@pytest.mark.parametrize(
    ("carried", "nose_deg", "verdict", "text"),
    [
        ("blue", 40, "pass", "-10 degrees"),
        ("red", 30, "fail", "set players.blue.body to 'red'"),
        ("blue", 205, "fail", "set mocap.offsets.blue.yaw_deg to 180"),
        ("blue", 120, "fail", "set mocap.offsets.blue.yaw_deg to 270"),
        ("nothing", 0, "fail", "no body moved"),
    ],
)
def test_a_carried_drone_shows_its_name_and_nose(carried, nose_deg, verdict, text):
    move = MoveCheck(load_config("quad", Overrides(HOVER)), "blue", 0.0)
    attitude, way = quaternion(0, 0, math.radians(nose_deg)), math.radians(30)

    def poses(now):
        travel = {carried: min(now / 3, 1)}
        return {
            name: (
                x + travel.get(name, 0) * math.cos(way),
                travel.get(name, 0) * math.sin(way),
                0.5,
                *attitude,
            )
            for name, x in (("blue", -1), ("red", 1))
        }

    check = next(filter(None, (move.see(step / 10, poses(step / 10)) for step in range(700))))
    assert check.verdict == verdict and text in check.text


def test_live_check_passes_on_emulated_gantries(folder):
    arguments = "--blue", "still", "--red", "still", "--set", "mock=true", "--wait", 100
    result = quadgame("check", "hockey-grbl", "--live", "--json", *arguments)
    rows = {check["name"]: check["verdict"] for check in json.loads(result.stdout)["checks"]}
    assert result.returncode == 0, result.stdout
    assert rows["blue's robot"] == rows["disk"] == "pass" and "red's round trip" in rows


def test_live_check_names_a_silent_mocap_and_a_busy_port(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = (
            f"mocap.connect=ipc://{folder}/nothing",
            f"players.blue.robot.listen=127.0.0.1:{taken.getsockname()[1]}",
            "players.red.robot.listen=127.0.0.1:0",
        )
        arguments = [word for setting in settings for word in ("--set", setting)]
        result = quadgame(
            "check", "quad", "--live", "--wait", 0.2, "--blue", "hover", "--red", "hover", *arguments
        )
    assert result.returncode == 1, result.stderr
    for text in ("no pose frames arrive", "cannot listen on", "launch its onboard model"):
        assert text in result.stdout


@pytest.mark.parametrize("name", ["lab-vicon-qdrone2", "lab-optitrack-qdrone", "lab-grbl"])
def test_lab_configurations_load_and_suit_their_robots(name):
    config = load_config(str(shipped_configs()[name]))
    assert config.robots and not config.mock
    for side, robot in config.robots.items():
        robot.codec(config.rules.envelope(side))


def test_checking_a_mock_configuration_leaves_no_file_behind(folder):
    assert (
        "is valid"
        in quadgame(
            "check", "lab-vicon-qdrone2", "--set", "mock=true", "--blue", "hover", "--red", "hover"
        ).stdout
    )
    assert list(folder.iterdir()) == []
