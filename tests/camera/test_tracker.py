"""The calibration and the tracker, against the renderer's truth and against plain drawings."""

import functools
import math

import cv2
import numpy as np
import pytest

from quadgame.drivers.camera.calibration import read_calibration
from quadgame.drivers.camera.emulator.scene import Scene
from quadgame.drivers.camera.geometry import table_corners
from quadgame.drivers.camera.learn import Clicks, learn
from quadgame.drivers.camera.observer import Observer
from quadgame.drivers.camera.tracker import Tracker
from quadgame.errors import InputError
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.signals import HIDDEN

RULES = HockeyRules()
SEEDS = [0, 1, 5]  # a white table with everything in red; black tables, with a beam and with rods
MALLETS = {"blue": (-0.4, 0.1, 0, 0), "red": (0.3, 0, 0, 0)}
CORNERS = [(60, 380), (580, 380), (580, 120), (60, 120)]  # of the drawings, at 520 px to a metre


@functools.cache
def calibrated(seed, exposure_s=0.001):
    scene = Scene(RULES, ["blue"], seed, exposure_s)
    return scene, learn(*scene.set_up(), RULES, ["blue"]).calibration


def drawing(*pucks, surface=235, colour=(40, 40, 210)):
    picture = np.full((480, 640, 3), 90, np.uint8)
    cv2.rectangle(picture, CORNERS[3], CORNERS[1], (surface,) * 3, -1)
    for x, y in pucks:
        centre = round(16 * (320 + 520 * x)), round(16 * (250 - 520 * y))
        cv2.circle(picture, centre, round(16 * 520 * RULES.puck_radius), colour, -1, cv2.LINE_AA, 4)
    return picture


def drawn_calibration(corners=CORNERS, **look):
    return learn(
        drawing((0, 0), **look), Clicks(corners=corners, bodies={"puck": (320, 250)}), RULES, []
    ).calibration


@pytest.mark.parametrize("seed", SEEDS)
def test_the_walls_correct_the_lens_and_raised_markers_are_placed(seed):
    scene, calibration = calibrated(seed)
    points = np.random.default_rng(seed).uniform(-1, 1, (200, 2)) * (0.48, 0.23)

    def error(geometry, height, assumed):
        pixels = scene.optics.project(np.column_stack([points, np.full(200, height)]))
        return np.sqrt(np.mean(np.sum((geometry.to_table(pixels, assumed) - points) ** 2, axis=1)))

    geometry = calibration.geometry()
    assert (
        error(geometry, 0, 0)
        < 0.0015
        < error(calibration.model_copy(update={"lens": (0,) * 4}).geometry(), 0, 0)
    )
    assert error(geometry, 0.05, 0.05) < 0.002 < 0.01 < error(geometry, 0.05, 0)
    assert geometry.to_table(geometry.to_pixels(points, 0.05), 0.05) == pytest.approx(points, abs=1e-6)


class Stickers(Scene):
    """Only the mallets' tops are coloured."""

    def _mallet(self, *arguments):
        return super()._mallet(*arguments)[1:]


@pytest.mark.parametrize(("kind", "height"), [(Scene, 0.015), (Stickers, 0.02)])
def test_a_mallet_is_placed_though_only_its_side_towards_the_camera_shows(kind, height):
    scene = kind(RULES, ["blue"], 12)
    picture, clicks = scene.set_up()
    clicks = clicks.model_copy(update={"heights": clicks.heights | {"blue": height}})
    tracker = Tracker(learn(picture, clicks, RULES, ["blue"]).calibration)
    places = [(-0.42, -0.15), (-0.4, 0.15), (-0.3, 0), (-0.2, 0.1)]
    pictures = [scene.shoot(0, {"blue": (*place, 0, 0)}).picture for place in places]
    seen = [tracker.track(picture, now)["blue"][:2] for now, picture in enumerate(pictures)]
    assert np.mean(list(map(math.dist, seen, places))) < 0.0012  # 0.002 if its coloured side is ignored


@pytest.mark.parametrize("seed", SEEDS)
def test_a_puck_at_10_metres_a_second_is_found_wherever_half_of_it_shows(seed):
    scene, calibration = calibrated(seed)
    tracker, errors, least = Tracker(calibration), [], 1.0
    for frame, x in enumerate(np.arange(0.1, -0.47, -0.015)):
        shot = scene.shoot(frame / 100, {"puck": (x, -0.1, -10, 0), **MALLETS, "blue": (-0.3, 0.1, 0, 0)})
        found = tracker.track(shot.picture, frame / 100)
        if shot.puck_shows >= 0.55:
            errors.append(math.dist(found["puck"][:2], shot.puck))
            least = min(least, shot.puck_shows)
    assert least < 0.8
    assert np.sqrt(np.mean(np.square(errors))) < 0.002


def test_a_smear_of_80_mm_is_found_once_it_has_moved():
    scene, calibration = calibrated(3, 0.008)
    tracker = Tracker(calibration)
    for frame in range(3):
        shot = scene.shoot(frame / 100, {"puck": (0.1 * frame - 0.2, -0.17, 10, 0), **MALLETS})
        found = tracker.track(shot.picture, frame / 100)
    assert math.dist(found["puck"][:2], shot.puck) < 0.006


@pytest.mark.parametrize("seed", SEEDS)
def test_no_marking_hand_or_mallet_passes_for_the_puck_and_the_hand_is_noticed(seed):
    scene, calibration = calibrated(seed)
    tracker, intruders = Tracker(calibration), []
    for frame in range(30):
        bodies = {"blue": (-0.42 + 0.002 * frame, 0, 0.2, 0), "red": (0.1 + 0.01 * frame, 0.1, 1, 0)}
        hand = (-0.2, -0.45 + 0.01 * frame, 0, 1) if frame >= 10 else None
        assert "puck" not in tracker.track(scene.shoot(frame / 100, bodies, hand).picture, frame / 100)
        intruders.append(tracker.intruder)
    assert not any(intruders[:10])
    assert math.dist(intruders[-1], (-0.2, -0.2)) < 0.08


def test_the_edge_of_a_held_mallet_in_the_pucks_colour_is_no_puck():
    scene, calibration = calibrated(1107)
    tracker = Tracker(calibration)
    for frame, y in enumerate(np.arange(0.04, 0.11, 0.005)):
        assert "puck" not in tracker.track(scene.shoot(3.92, {"red": (0.196, y, 0, 0)}).picture, frame)


def test_a_blue_sleeve_is_not_taken_for_the_blue_mallet_that_its_hand_covers():
    scene, calibration = calibrated(1006)
    tracker = Tracker(calibration)
    for frame, y in enumerate(np.arange(-0.1, 0.0, 0.01)):
        picture = scene.shoot(frame, {"blue": (-0.36, y + 0.03, 0, 0)}, (-0.35, y, 0, 0)).picture
        found = tracker.track(picture, frame).get("blue")
        assert not found or math.dist(found[:2], (-0.36, y + 0.03)) < 0.02


@pytest.mark.parametrize("look", [{}, {"surface": 30, "colour": (250,) * 3}])
def test_coloured_and_retroreflective_pucks_are_found_half_covered(look):
    picture = drawing((0.25, 0.1), **look)
    picture[:, 450:480] = 120
    found = Tracker(drawn_calibration(**look)).track(picture, 0)
    assert found["puck"][:2] == pytest.approx((0.25, 0.1), abs=0.002)


def test_a_puck_that_was_shown_in_a_strip_of_glare_is_found_all_over_the_table():
    scene, calibration = calibrated(1044)
    for x in (-0.25, -0.09, 0.1, 0.25, 0.42):  # the second is where it was shown
        shot = scene.shoot(0, {"puck": (x, -0.12, 0, 0), **MALLETS}, held=False)
        assert Tracker(calibration).track(shot.picture, 0)["puck"][:2] == pytest.approx(shot.puck, abs=0.003)


def calibrated_in_glare(surface, colour):
    """The reflection is wider than the puck, so no part of the puck shows its own colour."""
    picture = drawing(surface=surface)
    picture[200:300, 304:337] = 255
    cv2.circle(picture, (320, 250), 11, colour, -1, cv2.LINE_AA)
    return learn(picture, Clicks(corners=CORNERS, bodies={"puck": (320, 250)}), RULES, []).calibration


@pytest.mark.parametrize("surface", [30, 200])
def test_a_puck_that_was_evenly_whitened_is_found_in_its_own_colour(surface):
    tracker = Tracker(calibrated_in_glare(surface, (105, 105, 215)))
    found = tracker.track(drawing((0.25, 0.1), surface=surface, colour=(40, 40, 200)), 0)
    assert found["puck"][:2] == pytest.approx((0.25, 0.1), abs=0.002)


def test_a_puck_that_glare_washes_out_is_refused():
    with pytest.raises(InputError, match="lamp's reflection"):
        calibrated_in_glare(30, (170, 170, 240))


def test_a_pale_puck_out_of_glare_keeps_its_colour():
    assert drawn_calibration(surface=30, colour=(170, 170, 240)).markers["puck"].rgb == (240, 170, 170)


def test_corners_may_go_round_either_way():
    found = Tracker(drawn_calibration(CORNERS[::-1])).track(drawing((0.25, 0.1)), 0)
    assert found["puck"][:2] == pytest.approx((0.25, -0.1), abs=0.001)


def test_of_two_pucks_it_keeps_the_one_it_has_followed_and_otherwise_takes_neither():
    both, said = drawing((0.25, 0.1), (-0.3, 0)), []
    observer = Observer(drawn_calibration(), said.append)
    assert observer.bodies(both, 0) == []
    assert "two things look like the puck" in said[0]
    observer.bodies(drawing((0.25, 0.1)), 1)
    assert dict(observer.bodies(both, 1.01))["puck"] == pytest.approx((0.25, 0.1, 0), abs=0.001)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda picture: np.roll(picture, 8, axis=1), "has moved"), (lambda picture: picture // 6, "darker")],
)
def test_a_moved_or_covered_camera_publishes_nothing(spoil, cause):
    (scene, calibration), said = calibrated(0), []
    picture = scene.shoot(0, {"puck": (0, 0, 0, 0), **MALLETS}, covered=["blue"]).picture
    observer = Observer(calibration, said.append)
    assert {"puck", HIDDEN} <= dict(observer.bodies(picture, 0)).keys()
    assert [observer.bodies(spoil(picture), time) for time in (1, 2, 3)][-1] == []
    assert cause in said[-1]
    assert observer.bodies(picture, 4)


@pytest.mark.parametrize(
    ("corners", "bodies", "complaint"),
    [
        ([CORNERS[i] for i in (0, 2, 1, 3)], {"puck": (320, 250)}, "do not go round"),
        (CORNERS, {"puck": (200, 200)}, "no round marker"),
        (CORNERS, {"puck": (900, 250)}, "outside the picture"),
        (CORNERS, {"puck": (320, 20)}, "off the table"),
        (CORNERS, {"puck": (320, 250), "blue": (500, 250)}, "other side's half"),
        ([*CORNERS[1:], CORNERS[0]], {"puck": (320, 250)}, "order of the corners"),
    ],
)
def test_wrong_clicks_are_named(corners, bodies, complaint):
    with pytest.raises(InputError, match=complaint):
        learn(drawing((0, 0)), Clicks(corners=corners, bodies=bodies), RULES, [])


def test_the_file_reads_back_and_damage_is_named(tmp_path):
    calibration, path = calibrated(0)[1], tmp_path / "camera.yaml"
    path.write_bytes(text := calibration.as_yaml())
    assert read_calibration(path) == calibration
    corners = calibration.geometry().to_table(calibration.corners)
    assert corners == pytest.approx(table_corners(1, 0.5), abs=1e-5)
    path.write_bytes(text[:1000].replace(b"lens:", b"lense:"))
    with pytest.raises(InputError, match=r"(?s)did you mean 'lens'.*picture: is damaged"):
        read_calibration(path)
