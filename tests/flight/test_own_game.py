"""Velocities at a planner's own rate, a user's cost and the capture rule, from the core to `compare`."""

import json
import math
import sys

import numpy as np
import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.daemon.core.events import Ask, AskCosts, Won
from quadgame.daemon.core.safe_limits import unsafe_settings
from quadgame.daemon.log_format import LogReader
from quadgame.errors import InputError
from quadgame.games.api import Phase
from quadgame.games.quad.game import check_action
from quadgame.lab.check.offline import check_parts
from quadgame.lab.compare import statistics
from quadgame.lab.logs import read_log
from quadgame.lab.replay import replay
from quadgame.planners.player import PlannerSpec
from quadgame.sim.rig import Rig
from quadgame.sim.rig_log import logged_rig, save_game
from tests.running import LENIENT, UNGUARDED, Daemon

COST = """
import os
import numpy as np

def cost(states, rules):
    if os.path.exists(__file__ + ".die"):
        os.remove(__file__ + ".die")
        os._exit(1)
    return states[:, 0] + 10

def broken_in_flight(states, rules):
    return np.zeros(len(states)) if states[0, 2] == 0.4 else 1 / 0

def flat(states, rules):
    return 1.0
"""
ZMQ = [f"players.{side}.robot={{driver: zmq, bind: 'tcp://127.0.0.1:*'}}" for side in ("blue", "red")]


class Chaser:
    """Flies at the opponent, faster than it may."""

    def __init__(self, rules, rng):
        self.observed = []

    def observe(self, state, executed, dt):
        self.observed.append((executed, dt))

    def plan(self, state, budget):
        return np.append(5 * (state[7:10] - state[:3]), -9).astype(np.float32)


def game(*assignments, blue=f"{__name__}:Chaser", folder=None):
    basis = [*ZMQ, "rules.obstacle=null", "emulator.rate_hz=50"]
    config = load_config("quad", Overrides({"blue": blue, "red": "hover"}, [*basis, *assignments]))
    return config.model_copy(update={"folder": folder}) if folder else config


@pytest.mark.parametrize(
    ("given", "taken"),
    [
        (np.int64(3), 3),
        (np.array(8), 8),
        (np.array([2]), 2),
        ([1, 0, 0.5, np.float32(2)], (1.0, 0.0, 0.5, 2.0)),
        (np.ones((1, 4), np.float32), (1.0,) * 4),
    ],
)
def test_numpy_actions_become_plain_numbers(given, taken):
    assert json.dumps(check_action(given)) == json.dumps(taken)


@pytest.mark.parametrize(
    "given", [9, -1, True, 2.0, None, "3", "1234", [1, 2, 3], [0, 0, math.nan, 0], [[1], 2, 3, 4], 10**30]
)
def test_anything_else_is_no_action(given):
    with pytest.raises(ValueError, match="or four finite numbers"):
        check_action(given)


def test_velocities_are_bounded_logged_and_replayed_at_each_side_s_own_rate(tmp_path):
    with logged_rig(game("players.blue.planner.rate_hz=25"), tmp_path / "log") as rig:
        rig.start()
        rig.run(2.99)
        assert [slot.tally.decisions for slot in rig.core.slots.values()] == [75, 12]
        assert rig.commands["blue"].velocity == pytest.approx((0.2, -0.2, 0, -math.pi / 9), abs=0.02)
        executed, dt = rig._workers[1].planner.observed[-1]
        assert (*executed, dt) == pytest.approx((0.2, -0.2, 0, -math.pi / 9, 0.04), abs=0.02)
        rig.plan_seconds["blue"] = 0.035  # in time for deadline_ms, but not for its rate
        rig.run(0.4)
        assert rig.core.slots["blue"].tally.late_plans >= 9
    asks = [(time, ask) for time, _, outputs, _ in LogReader(tmp_path / "log") for ask in outputs]
    budgets = {ask.side: round(ask.until - time, 4) for time, ask in asks if type(ask) is Ask}
    assert budgets == {"blue": 0.024, "red": 0.06}
    frames = read_log(tmp_path / "log").frames
    assert np.nanmax(frames["blue_action_yaw_rate"]) == -9 and np.isnan(frames["blue_action"]).all()
    assert np.nanmax(frames["red_action"]) == 8 and np.isnan(frames["red_action_u"]).all()
    replayed = replay(tmp_path / "log", trusted=[f"{__name__}:Chaser"])
    assert replayed.differing == 0 and replayed.plans_rerun > 85


def test_a_reload_changes_the_rate_and_the_kind_of_action():
    rig = Rig(game("players.blue.planner.rate_hz=50"))
    rig.start()
    rig.load("blue", PlannerSpec(name="greedy"), after=0.5)
    rig.run(1)
    before = rig.core.slots["blue"].tally.decisions
    rig.run(2)
    tally = rig.core.slots["blue"].tally
    assert (tally.decisions - before, tally.planner_failures) == (8, 0)


@pytest.mark.parametrize(
    ("name", "assignment", "message"),
    [
        ("quad", "players.blue.planner.rate_hz=60", "rate_hz: must be from 1 to 50"),
        ("hockey", "players.blue.planner.rate_hz=20", "hockey plans on every frame"),
        ("quad", "rules.capture={by: either}", "set `by` to the pursuer"),
        ("quad", "rules.costs.function=mine.py", "as in mine.py:cost"),
    ],
)
def test_mistakes_are_named(name, assignment, message):
    with pytest.raises(InputError, match=message):
        load_config(name, Overrides({}, [assignment]))


def test_a_capture_that_the_shield_forbids_is_refused():
    assert "capture.range: must be at least 0.78" in unsafe_settings(game("rules.capture.range=0.5"))[0]


def test_compare_gives_win_rates_and_times_to_capture(tmp_path):
    rules = "rules.capture={range: 2, seconds: 1}", "rules.game_s=6"
    caught = save_game(game(*rules), tmp_path / "a.qglog", 20, 0)
    lasted = save_game(game(*rules, blue="hover"), tmp_path / "b.qglog", 20, 0)
    frames = read_log(tmp_path / "a.qglog").frames
    near = np.hypot(frames["blue_x"] - frames["red_x"], frames["blue_y"] - frames["red_y"]) < 2
    assert frames["time"][frames["blue_won"] == 1][0] - frames["time"][near][0] == pytest.approx(1, abs=0.05)
    assert caught.scores["blue"]["capture_s"] == pytest.approx(caught.seconds, abs=0.03)
    assert (lasted.seconds, lasted.scores["red"]["won"]) == (pytest.approx(6, abs=0.06), 1)

    report = statistics.report(statistics.collect([tmp_path])).data
    rows = {(row["planner"].rpartition(":")[2], row["side"]): row for row in report["planners"][:3]}
    assert report["aborted"] == 0
    assert [row["won"]["value"] for row in report["planners"]] == [1, 0, 0, 1]
    assert rows["Chaser", "blue"]["capture_s"]["value"] == pytest.approx(caught.seconds, abs=0.03)
    assert report["planners"][-1]["capture_s"]["value"] is None


@pytest.mark.parametrize(("red_yaw", "winners"), [(0, ["blue"]), (math.pi, [])])
def test_a_capture_on_the_tail_needs_the_angles(red_yaw, winners):
    starts = f"emulator.starts={{blue: [0, 0, 0], red: [1, 0, {red_yaw}]}}"
    rig, outputs = (
        Rig(game("rules.capture={kind: tail, by: either}", "rules.game_s=2", starts, blue="hover")),
        [],
    )
    rig.observers.append(lambda now, event, new: outputs.extend(new))
    rig.start()
    assert rig.run_until(lambda: rig.phase is Phase.STOPPED, 15)
    assert [output.side for output in outputs if type(output) is Won] == winners
    assert rig.core.supervisor.cause.startswith("blue caught red" if winners else "nobody was caught")


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(COST)
    return lambda name: game(f"rules.costs.function=mine.py:{name}", blue="hover", folder=tmp_path)


def test_the_log_holds_an_own_cost_and_opens_without_its_code(mine, tmp_path):
    first = save_game(mine("cost"), tmp_path / "a.qglog", 2, 0)
    (tmp_path / "mine.py").write_text(COST.replace("10", "20"))
    save_game(mine("cost"), tmp_path / "b.qglog", 2, 0)
    (tmp_path / "mine.py").write_text("raise SystemExit('a log ran code')")
    del sys.modules["quadgame_plugin_mine"]
    frames = read_log(tmp_path / "a.qglog").frames
    assert [first.scores[side]["mean_cost"] for side in ("blue", "red")] == pytest.approx([9, 11], abs=0.02)
    assert frames["blue_mean_cost"][-1] == first.scores["blue"]["mean_cost"]
    assert frames["red_cost"][-1] == pytest.approx(11, abs=0.02) and "red_angle_cost" not in frames
    assert replay(tmp_path / "a.qglog").differing == 0
    report = statistics.report(statistics.collect([tmp_path])).data
    assert [round(row["blue_mean_cost"]) for row in report["games"]] == [9, 19]
    assert len(report["setups"]) == 2  # the function's code differs
    assert "quadgame_plugin_mine" not in sys.modules


def test_a_cost_that_fails_ends_no_flight_and_gives_no_mean(mine, tmp_path):
    with pytest.raises(InputError, match=r"one finite number for each of the \d+ states"):
        check_parts(mine("flat"))
    saved = save_game(mine("broken_in_flight"), tmp_path / "a.qglog", 1.9, 0)
    assert saved.fault is None and saved.scores["blue"] == {"unscored_steps": 8, "tail_share": 0}
    (warning,) = [mark.text for mark in read_log(tmp_path / "a.qglog").events if mark.kind == "warning"]
    assert "ZeroDivisionError" in warning and "mine.py, line 12" in warning
    assert statistics.report(statistics.collect([tmp_path])).data["games"][0]["blue_mean_cost"] is None


@pytest.mark.slow
def test_the_daemon_scores_in_a_process_that_it_replaces(mine, tmp_path):
    (tmp_path / "game.yaml").write_text(json.dumps(mine("cost").as_data()))
    daemon = Daemon(
        tmp_path, tmp_path / "game.yaml", "--mock", "--arm", *LENIENT, *UNGUARDED, "--log", tmp_path / "log",
        "--socket", tmp_path / "control.sock",
    )  # fmt: skip
    try:
        daemon.until_state("playing")
        status = daemon.until(lambda status: status["players"]["red"]["mean_cost"])
        assert status["players"]["red"]["mean_cost"] == pytest.approx(11, abs=0.1)
        (first,) = daemon.children("cost_main")
        (tmp_path / "mine.py").write_text("an edit that must not be run")
        (tmp_path / "mine.py.die").touch()
        daemon.until(lambda _: daemon.children("cost_main") not in ([], [first]))
        summary = daemon.finish()
    finally:
        daemon.clean_up()
    assert summary["fault"] is None and summary["players"]["red"]["unscored_steps"] >= 1
    records = list(LogReader(tmp_path / "log"))
    scored = [record.event for record in records if type(record.event).__name__ == "StepCosts"]
    assert len(scored) == sum(type(output) is AskCosts for record in records for output in record.outputs)
    assert scored[-1].costs["red"] == pytest.approx(11, abs=0.1)
