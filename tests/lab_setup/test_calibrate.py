"""`calibrate` against emulators whose truth differs from what the configuration says."""

import dataclasses
import json
import math

import numpy as np
import pytest
from ruamel.yaml import YAML

from quadgame.config.loading import Overrides, amend, load_config
from quadgame.daemon.log_format import SIGNATURE, pack_mark, pack_record, sealed
from quadgame.drivers.mocap.transform import Placement
from quadgame.drivers.qdrone.emulated_control import STOCK_MODELS
from quadgame.errors import InputError
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.table import Table
from quadgame.lab.calibrate.findings import Findings
from quadgame.lab.calibrate.fit import calibrate_log
from quadgame.lab.calibrate.sources import Trace
from quadgame.lab.calibrate.table import fit_table
from quadgame.sim.rig import Rig
from tests.commands import quadgame_here


class Wanderer:
    """A new place for the mallet, or a new action for the drone, every so often."""

    def __init__(self, rules, rng):
        self._rules, self._rng, self._calls = rules, rng, 0

    def plan(self, state, budget):
        hockey, self._calls = isinstance(self._rules, HockeyRules), self._calls + 1
        if self._calls % (70 if hockey else 5) == 1:
            self._action = int(self._rng.integers(6))
            if hockey:
                back, front, side = self._rules.reach
                self._action = self._rng.uniform(back, front), self._rng.uniform(-side, side)
        return self._action


def configured(name, *assignments):
    planners = dict.fromkeys(
        ["blue"] if name == "hockey-evo" else ["blue", "red"], "tests.lab_setup.test_calibrate:Wanderer"
    )
    return load_config(name, Overrides(planners, assignments))


def logged(folder, config, seconds, truth=None):
    """The log of a game under `config`, in a lab that is as `truth` says."""
    rig, records = Rig(config), [pack_mark("start", {"config": config.as_data()})]
    if truth:
        robots = {side: player.robot for side, player in truth.players.items()}
        rig.world = truth.world_settings.world(truth.rules, robots)
        for side, link in rig._links.items():
            link._device = rig.world.devices[side]
    rig.observers.append(lambda *record: records.append(pack_record(*record, 0.0)))
    rig.start()
    rig.run(seconds)
    (folder / "game.qglog").write_bytes(SIGNATURE + b"".join(map(sealed, records)))
    return folder / "game.qglog"


def pasted(config, findings):
    def assignments(key, value):
        if not isinstance(value, dict):
            return [f"{key[1:]}={json.dumps(value)}"]
        return [text for name in value for text in assignments(f"{key}.{name}", value[name])]

    assert YAML(typ="safe").load(findings.as_yaml()) == findings.settings
    return amend(config, Overrides({}, assignments("", findings.settings)))


def test_a_log_gives_the_table_and_the_robots_lag_and_limits(folder):
    hidden = {"wall_restitution": 0.7, "wall_tangential": 0.75, "mallet_restitution": 0.55, "drag": 0.25}
    hidden |= {"lag_s": 0.04, "acceleration": 8.0, "noise": 0.0003, "width": 0.52, "length": 1.04}
    config = configured("hockey", "rules.safety.following_error=0.5")
    truth = configured("hockey", f"rules={json.dumps(hidden | {'speed': [0.9, 1.1], 'rally_s': 3})}")
    findings = calibrate_log(logged(folder, config, 120, truth))
    rules = pasted(config, findings).rules
    assert rules.model_dump(include=set(hidden)) == pytest.approx(hidden, rel=0.1), findings.as_yaml()
    assert (rules.length, rules.width) == pytest.approx((1.04, 0.52), abs=0.002)
    assert rules.speed == pytest.approx((0.9, 1.1), rel=0.05)
    assert findings.quality["prediction_mm"] < findings.quality["constant_velocity_mm"] / 2


def test_a_goalkeeper_is_not_taken_for_a_wall():
    table, rng, seen = Table(HockeyRules(), sides=("red",)), np.random.default_rng(0), {"puck": [], "red": []}
    for frame in range(200 * 15):
        if frame % 120 == 0:
            y = rng.uniform(-0.1, 0.1)
            table.place("red", (0.4, y), jump=True)
            table.put_puck(0, *((y, 1.5, 0) if frame % 240 else (0, -0.3, 1.5)))
        table.advance(1 / 200)
        for role, pose in table.poses().items():
            seen[role].append(pose[:2])
    findings = Findings()
    traces = {role: Trace(np.arange(len(points)) / 200, np.array(points)) for role, points in seen.items()}
    fit_table(traces, HockeyRules(), Placement(), findings)
    assert "wall at -x or +x" in findings.notes[0]
    assert findings.settings["rules"]["wall_restitution"] == pytest.approx(0.8, abs=0.02)


def test_a_log_gives_a_gantrys_origin_and_longer_lag(folder):
    config = configured(
        "hockey-grbl", "players.blue.robot.origin_mm=[139, -152.5]", "emulator.plant.lag_s=0.09"
    )
    truth = amend(
        config,
        Overrides(
            {}, ["players.blue.robot.origin_mm=[133, -156.5]", "emulator.grbl.settings={130: 330, 131: 320}"]
        ),
    )
    findings = calibrate_log(logged(folder, config, 8, truth))
    mended = pasted(config, findings)
    assert mended.robots["blue"].origin_mm == pytest.approx((133, -156.5), abs=0.4), findings.as_yaml()
    assert mended.rules.lag_s == pytest.approx(0.09, rel=0.1), findings.as_yaml()
    assert "red's origin is 0." in " ".join(findings.notes)
    assert "times as far" not in " ".join(findings.notes)


def test_a_log_shows_a_machine_axis_that_runs_the_other_way(folder):
    config = configured("hockey-evo", "rules.safety.following_error=0.5")
    truth = configured("hockey-evo", "players.blue.robot.axes=[y, x]")
    robot = pasted(config, calibrate_log(logged(folder, config, 6, truth))).robots["blue"]
    assert robot.axes == ("y", "x")
    assert robot.origin_mm == pytest.approx((217.5, 447.5), abs=3)


def test_a_log_gives_a_drones_lead(folder, monkeypatch):
    retuned = dataclasses.replace(STOCK_MODELS["qdrone2"], derivative=(0.5, 0.5, 22.0, 0.4))
    monkeypatch.setitem(STOCK_MODELS, "qdrone2", retuned)
    config = configured("quad", "rules.flight.max_sink=0.2")
    findings = calibrate_log(logged(folder, config, 25))
    for robot in pasted(config, findings).robots.values():
        assert (robot.lead_s, robot.lead_z_s) == pytest.approx((0.5 / 0.471, 22 / 31.5), rel=0.1)


def test_a_game_that_never_moved_is_refused_with_the_reason(folder):
    config = load_config("quad", Overrides({"blue": "hover", "red": "hover"}))
    with pytest.raises(InputError, match="hardly moved sideways"):
        calibrate_log(logged(folder, config, 4))


def test_a_recording_gives_a_shifted_and_turned_table_despite_gaps_and_outliers(folder):
    hidden = {"length": 2.0, "width": 1.0, "wall_restitution": 0.87, "wall_tangential": 0.7, "drag": 0.1}
    table, rng = Table(HockeyRules(**hidden, puck_radius=0.03), sides=()), np.random.default_rng(0)
    table.serving, rows = False, ["t,x,y"]
    for frame in range(120 * 40):
        if frame % 300 == 0:
            table.put_puck(*rng.uniform(-0.3, 0.3, 2), *rng.choice([-1, 1], 2) * rng.uniform(1, 3, 2))
        table.advance(1 / 120)
        x, y, _ = table.poses().get("puck", (math.nan,) * 3)
        place = complex(x, y) * np.exp(1j * math.radians(1.5)) + complex(1.2, 0.6)
        place += rng.choice([0, 0.2, math.nan], p=[0.97, 0.01, 0.02])
        rows.append(f"{frame / 120:.5f},{place.real:.5f},{place.imag:.5f}")
    (folder / "puck.csv").write_text("\n".join(rows))
    result = quadgame_here("calibrate", "puck.csv", "--puck-radius", 0.03)
    found = YAML(typ="safe").load(result.stdout)
    assert HockeyRules(**found["rules"]).model_dump(include=set(hidden)) == pytest.approx(hidden, rel=0.05)
    assert found["mocap"]["origin"] == pytest.approx([1.2, 0.6, 0], abs=0.002)
    assert found["mocap"]["yaw_deg"] == pytest.approx(1.5, abs=0.1)
