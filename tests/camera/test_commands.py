"""`calibrate-camera`, its page, `bridge camera` and mock mode, as a user runs them."""

import json
import math
import subprocess
import sys

import cv2
import pytest
import zmq
from playwright.sync_api import expect

from quadgame.drivers.camera.calibration import read_calibration
from quadgame.drivers.camera.emulator.scene import Scene
from quadgame.drivers.mocap.message import decode
from quadgame.games.hockey.rules import HockeyRules
from tests.commands import run_here
from tests.running import LENIENT, PATIENCE_S, quadgame
from tests.viewer.conftest import browser, no_desktop, page  # noqa: F401

PUCK = (0.2, -0.1)  # after the first frame


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A video, and the clicks for its first frame."""
    path, scene = tmp_path_factory.mktemp("camera") / "table.avi", Scene(HockeyRules(), ["blue"], 3)
    first, clicks = scene.set_up()
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, first.shape[1::-1])
    video.write(first)
    for frame in range(8):
        video.write(scene.shoot(frame / 30, {"puck": (*PUCK, 0, 0), "blue": (-0.3, 0, 0, 0)}).picture)
    video.release()
    return path, clicks


def flags(clicks):
    corners = [f"{x},{y}" for x, y in clicks.corners]
    bodies = [f"--{body}={x},{y}" for body, (x, y) in clicks.bodies.items()]
    return ["--corners", *corners, *bodies, "--blue-height", 0.015, "--json"]


def test_flags_calibrate_a_video_and_the_bridge_publishes_it_as_synthetic(folder, capsys, clip):
    command = ["calibrate-camera", "lab-webcam-grbl", clip[0], "--out", "camera.yaml", *flags(clip[1])]
    assert run_here(capsys, *command)["wall_error_mm"] < 1
    assert "--force" in run_here(capsys, *command, status=2)
    bridge = ["bridge", "camera", clip[0], "--set", "calibration=camera.yaml", "--set", "loop=true"]
    with (
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
        subprocess.Popen(
            [sys.executable, "-m", "quadgame", *bridge, "--bind", f"ipc://{folder}/poses"]
        ) as process,
    ):
        try:
            socket.rcvtimeo = 1000 * PATIENCE_S
            socket.subscribe(b"")
            socket.connect(f"ipc://{folder}/poses")
            frames = [decode(socket.recv()) for _ in range(9)]
        finally:
            process.terminate()
    assert all(frame.synthetic for frame in frames)
    assert frames[1].time - frames[0].time == pytest.approx(1 / 30, abs=0.001)
    assert sum(math.dist(frame.poses["puck"][:2], PUCK) < 0.003 for frame in frames) == 8
    assert sum("red" in frame.poses for frame in frames) == 1

    check = ["check", "lab-webcam-grbl", "--set", f"mocap.calibration={folder}/camera.yaml", "--json"]
    assert run_here(capsys, *check)["ok"]
    for setting, complaint in (
        ("rules.width=0.6", "is for a table of 1 x 0.5 m"),
        ("rules.reach_x=[-0.455, -0.05]", "hands in all of blue's reach"),
        (f"mocap.device={folder}/camera.yaml", "no picture that OpenCV can decode"),
        ("mocap.device=0", "/dev/video0"),
        ("mocap.calibration=none.yaml", "make it with `quadgame calibrate-camera`"),
    ):
        assert complaint in run_here(capsys, *check, "--set", setting, status=2)


def test_the_page_takes_clicks_shows_the_tracking_and_saves(folder, page, clip):  # noqa: F811
    command = [sys.executable, "-m", "quadgame", "calibrate-camera", "lab-webcam-grbl", clip[0], "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            page.goto(json.loads(process.stdout.readline())["url"])
            expect(page.locator("#picture")).to_have_attribute("width", "640")

            def click(x, y):
                to_screen = "([x, y]) => new DOMPoint(x, y).matrixTransform(stage.getScreenCTM()).toJSON()"
                point = page.evaluate(to_screen, [x, y])
                page.mouse.click(point["x"], point["y"])

            for point in (*clip[1].corners, clip[1].bodies["puck"], clip[1].bodies["red"]):
                click(*point)
            page.click("#skip")
            expect(page.locator("#error")).to_contain_text("other side's half")
            for left in ("Click the coloured part of red's", "Click the coloured part of blue's"):
                page.click("#undo")
                expect(page.locator("#prompt")).to_contain_text(left)
            click(*clip[1].bodies["blue"])
            click(*clip[1].bodies["red"])
            expect(page.locator("#found")).to_contain_text("4 walls were found")
            expect(page.locator("#figures tr", has_text="puck")).to_contain_text("100%")
            page.click("#save")
            expect(page.locator("#prompt")).to_contain_text("Saved as camera.yaml")
            assert process.wait(PATIENCE_S) == 0
        finally:
            process.kill()
    assert read_calibration(folder / "camera.yaml").markers.keys() == {"puck", "blue", "red"}


def test_mock_mode_checks_the_rendered_camera(folder):
    result = quadgame(
        "check", "lab-webcam-grbl", "--live", "--set", "mock=true", "--json", "--wait", 4, *LENIENT
    )
    checks = {check["name"]: check for check in json.loads(result.stdout)["checks"]}
    assert "60 frames a second" in checks["frame rate"]["found"]
    assert "100%" in checks["puck's body"]["found"] or checks["puck's body"]["remedy"].startswith("show")
    assert float(checks["latency"]["found"].split()[0]) >= 10
    assert "blue 0." in checks["noise"]["found"]
    assert "drops" in checks
