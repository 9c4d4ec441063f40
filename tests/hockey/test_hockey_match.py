import functools

import numpy as np
import pytest

from quadgame.config.loading import load_config
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.table import Table
from quadgame.lab.hockey.match import report
from quadgame.lab.hockey.simulated_game import draw_shots
from quadgame.lab.match.runner import Match
from tests.commands import run_here


@pytest.fixture
def match(capsys):
    return functools.partial(run_here, capsys, "match", "--json", "--workers", 1)


def test_games_are_fixed_by_the_seed_and_feel_the_plant(match):
    arguments = "hockey", "--blue", "scripted", "--red", "still", "--games", 2, "--seconds", 40
    result = match(*arguments)
    assert result["blue"]["goals"] > result["red"]["goals"] == 0
    assert result["blue"]["goals_per_minute"] == pytest.approx(result["blue"]["goals"] * 60 / 80)
    assert match(*arguments) == result
    assert match(*arguments, "--plant", "drag=5")["blue"]["goals"] == 0


def test_a_plant_that_is_quicker_than_its_gantry_can_be_is_warned_of():
    config = load_config("hockey-grbl")
    with pytest.warns(UserWarning, match=r"lag by about 0\.050 s themselves"):
        report(Match([config], 1, 0.1, workers=1, options={"plant": ["lag_s=0.03"]}))


def test_ten_games_are_played_unless_told(match):
    assert match("hockey", "--blue", "still", "--red", "still", "--seconds", 0.1)["games"] == 10


def test_a_users_planner_plays(match, tmp_path):
    planner = tmp_path / "aside.py"
    planner.write_text(
        "class Aside:\n    def __init__(self, rules, rng): pass\n"
        "    def plan(self, state, budget): return -0.15, 9, 1, 1\n"
    )
    result = match("hockey", "--blue", f"{planner}:Aside", "--shots", 40)
    assert result["blue"]["conceded"] > 1.5 * result["compared"][0]["conceded"] > 0


def test_every_shot_would_go_into_an_empty_goal():
    rules = HockeyRules()
    shots = draw_shots(rules, np.random.default_rng(0), 100)
    table = Table(rules, 0, [])
    table.serving = False
    for shot in shots:
        table.put_puck(shot.x, shot.y, *shot.velocity)
        table.advance(2)
    assert table.goals["red"] == 100 and sum(shot.banked for shot in shots) == 50
    speeds = [shot.speed for shot in shots]
    assert 1 <= min(speeds) < 2 and 9 < max(speeds) <= 10


def test_the_shot_set_ranks_the_planners_and_shows_still(match):
    result = match(
        "hockey", "--set", "players.blue.planner.work_cap=1", "--shots", 130, "--compare", "scripted"
    )
    scripted, still = result["compared"]
    assert (scripted["planner"], still["planner"]) == ("scripted", "still")
    assert result["blue"]["conceded"] <= scripted["conceded"] < still["conceded"] / 5
    assert still["share"] == still["conceded"] / 130


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--plant", "dragg=1"), "drag"),
        (("--shots", 5, "--seconds", 3), "--seconds"),
        (("--start", "paper"), "--start"),
    ],
)
def test_bad_input_is_named(match, arguments, words):
    assert words in match("hockey", *arguments, status=2)
