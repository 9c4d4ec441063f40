"""Games on the simulated clock, through the rendered camera or with the signals that a camera gives."""

import math

import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.drivers.camera.emulator.rendered import RenderedCamera
from quadgame.drivers.mocap.message import decode, encode
from quadgame.games.api import Phase
from quadgame.games.hockey.game import GAME
from quadgame.games.hockey.signals import HAND, HIDDEN
from quadgame.lab.calibrate.fit import calibrate_log
from quadgame.sim.rig_log import logged_rig
from tests.gantry.bench import Bench

FULL_SPEED = "rules.safety.speed_cap=1.5"


def signal(bench, name, hiding=()):
    def tamper(frame):
        poses = {role: pose for role, pose in frame.poses.items() if role not in hiding}
        return [frame._replace(poses=poses, signals=(name,))]

    bench.tamper = tamper


def stop_signalling(bench):
    bench.tamper = lambda frame: [frame]


def test_a_rendered_hand_holds_the_game_and_the_gantry_does_not():
    bench, said = Bench("lab-webcam-grbl", FULL_SPEED), []
    camera = RenderedCamera(bench.config.rules, ["blue"], 0, say=said.append)

    def through_camera(frame):
        bodies = dict(camera.see(frame.time, bench.world.stage()))
        return [decode(encode(frame.number, frame.time, bodies, True), bench.config.bodies, GAME.signals)]

    bench.tamper = through_camera
    bench.play()
    bench.suffer("hide_mallet", for_s=1.0)
    assert not bench.reaches(Phase.HOLDING, 2.0)
    assert bench.phase is Phase.PLAYING
    assert "lost steps" in said[0]
    bench.suffer("reach_in")
    assert bench.reaches(Phase.HOLDING, 0.5)
    assert "hand" in bench.cause


def test_a_hand_refuses_arming_holds_a_game_and_refuses_resume():
    bench = Bench("lab-webcam-grbl", FULL_SPEED)
    signal(bench, HAND)
    assert "hand" in bench.refusal()
    stop_signalling(bench)
    bench.play()
    signal(bench, HAND)
    assert bench.reaches(Phase.HOLDING, 0.02)
    bench.run(0.4)
    stop_signalling(bench)
    assert bench.travel(0.5) < 0.001
    assert "hand" in bench.order("resume")[0]
    bench.run(0.6)
    assert not bench.order("resume")


def test_a_hand_stops_a_gantry_that_is_parking():
    bench = Bench("lab-webcam-grbl", FULL_SPEED).play()
    assert bench.run_until(lambda: bench.mallet[0] > -0.2, 3)
    bench.order("stop")
    signal(bench, HAND)
    assert bench.reaches(Phase.STOPPED)
    assert math.dist(bench.mallet, bench.config.rules.home) > 0.1


@pytest.mark.parametrize("name", ["lab-webcam-grbl", "hockey-evo"])
def test_a_game_goes_on_from_the_gantrys_own_position_while_its_mallet_is_hidden(name):
    bench, errors = Bench(name, FULL_SPEED).play(), []
    signal(bench, HIDDEN, hiding=("blue", "red", "puck"))
    bench.run_until(lambda: errors.append(math.dist(bench.core.arena.state("blue")[4:6], bench.mallet)), 0.5)
    signal(bench, HIDDEN, hiding=("blue",))
    bench.run_until(lambda: errors.append(math.dist(bench.core.arena.state("blue")[4:6], bench.mallet)), 3)
    assert bench.phase is Phase.PLAYING
    assert bench.travel(1) > 0.3
    assert sum(errors) / len(errors) < 0.03
    assert bench.core.status()["players"]["blue"]["mallet_unchecked_s"] == pytest.approx(4.5, abs=0.1)
    bench.order("stop")
    assert bench.reaches(Phase.STOPPED)
    assert math.dist(bench.mallet, bench.config.rules.home) < 0.01


def test_a_jam_under_cover_is_noticed_once_the_mallet_shows():
    bench = Bench("lab-webcam-grbl", FULL_SPEED).play()
    signal(bench, HIDDEN, hiding=("blue",))
    bench.suffer("jam")
    bench.run(1)
    assert bench.phase is Phase.PLAYING
    stop_signalling(bench)
    assert bench.reaches(Phase.FAULT)
    assert "not following" in bench.cause


def test_a_camera_that_stops_is_still_a_fault_while_the_mallet_is_hidden():
    bench = Bench("lab-webcam-grbl", FULL_SPEED).play()
    signal(bench, HIDDEN, hiding=("blue",))
    bench.run(1)
    bench.tamper = lambda frame: []
    assert bench.run_until(lambda: bench.phase is not Phase.PLAYING, 0.6)
    assert "no pose frames" in bench.cause


def test_calibrate_measures_a_delay_that_the_camera_does_not_report(tmp_path):
    def lag(frames_late):
        path, waiting = tmp_path / f"{frames_late}.qglog", []

        def late(frame):
            waiting.append(frame.poses)
            if len(waiting) <= frames_late:
                return []
            poses = waiting.pop(0)
            if (frame.number - frames_late) % 200 > 170:
                return [frame._replace(poses={"red": poses["red"]}, signals=(HIDDEN,))]
            return [frame._replace(poses=poses)]

        settings = [FULL_SPEED, "players.blue.planner.name=tests.gantry.bench:Sweeper"]
        with logged_rig(load_config("lab-webcam-grbl", Overrides({}, settings)), path) as rig:
            rig.tamper = late
            rig.start()
            rig.run(10)
        return calibrate_log(path).quality["blue_lag_s"]

    assert lag(2) - lag(0) == pytest.approx(2 / 60, abs=0.004)
