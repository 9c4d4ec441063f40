import csv
import dataclasses
import math
import sys

import pytest
from scipy import stats

from quadgame.cli.main import main
from quadgame.daemon.config_file import Overrides, load_config
from quadgame.daemon.events import Correction
from quadgame.errors import InputError
from quadgame.lab.compare import collect, report
from quadgame.lab.compare_games import read_games
from quadgame.lab.figures import save_figure
from quadgame.lab.trials_label import TrialLabel
from quadgame.planners.player import PlannerSpec
from tests.experiments.recorded import finish, recorded


def hockey(label):
    return load_config("hockey", Overrides({"blue": "still", "red": "scripted_rusher"}, [f"label='{label}'"]))


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    path = tmp_path_factory.mktemp("quad") / "flight.qglog"
    with recorded(load_config("quad", Overrides({"blue": "greedy", "red": "hover"})), path) as rig:
        rig.run(2)
        rig.plan_seconds["red"] = 0.09  # past the share of the deadline that a plan gets
        rig.run(2)
        finish(rig)
    return read_games(path)[0], rig.core.status()["players"]


def test_a_flights_figures_agree_with_the_daemons(flight, tmp_path):
    game, players = flight
    assert (game.abort, game.planners) == ("", {"blue": "greedy", "red": "hover"})
    assert game.seconds == pytest.approx(4, abs=0.02)
    for side, player in players.items():
        assert game.figures[side]["mean_cost"] == pytest.approx(player["mean_cost"], rel=0.05)
        late = player["late_plans"] / player["decisions"]
        assert game.figures[side]["fallback_share"] == pytest.approx(late, abs=0.04)
    assert game.figures["red"]["fallback_share"] > 0.4 and game.figures["blue"]["fallback_share"] == 0
    save_figure(report([game]).draw, tmp_path / "flight.pdf")
    assert (tmp_path / "flight.pdf").read_bytes().startswith(b"%PDF")


def test_intervals_count_starts_and_follow_a_planner_across_sides(flight):
    def game(start, planners, costs, abort=""):
        figures = {side: flight[0].figures[side] | {"mean_cost": cost} for side, cost in costs.items()}
        changes = {"planners": dict(zip(("blue", "red"), planners, strict=True)), "figures": figures}
        config = flight[0].config.model_copy(update={"seed": start})
        return dataclasses.replace(
            flight[0], trial=TrialLabel("p", 1, start, 4), config=config, abort=abort, **changes
        )

    games = [game(1, "ab", {"blue": 99, "red": 99}, abort="a fault")]
    for start, cost in enumerate([1, 2, 6]):
        games += [
            game(start, "ab", {"blue": cost - 1, "red": 5}),
            game(start, "ba", {"blue": 5, "red": cost + 1}),
        ]
    data = report(games).data
    ours, (difference,) = data["planners"][0], data["differences"]
    low, high = stats.ttest_1samp([1, 2, 6], 0).confidence_interval()
    assert (ours["planner"], ours["games"], ours["aborted"]) == ("a", 6, 1)
    assert list(ours["mean_cost"].values()) == pytest.approx([3, low, high])
    assert list(difference["mean_cost"].values()) == pytest.approx([-2, low - 5, high - 5])


def swap(rig):
    rig.load("blue", PlannerSpec(name="scripted_rusher"), after=0.0)


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda rig: None, ""),
        (lambda rig: rig.order("stop"), "ended after 0.3 of 0.6 s: stop"),
        (lambda rig: rig.order("pause"), "ended after 0.3 of 0.6 s: stop"),
        (lambda rig: rig.order("estop"), "emergency stop"),
        (swap, "blue's planner was changed to scripted_rusher in play"),
    ],
)
def test_a_trial_counts_only_if_it_is_played_out(tmp_path, act, cause):
    with recorded(hockey(TrialLabel("p", 1, 1, 0.6)), tmp_path / "a.qglog") as rig:
        rig.run(0.3)
        act(rig)
        rig.run(0.3)
        finish(rig)
        rig.order("estop")  # after the game, so it spoils nothing
    assert [game.abort for game in read_games(tmp_path / "a.qglog")] == [cause]


def test_the_command_writes_text_as_text_and_survives_cut_logs(tmp_path, monkeypatch, capsys):
    label = '=cmd|"x",1'
    with recorded(hockey(label), tmp_path / "a.qglog") as rig:
        rig.feed(Correction("red", 2))
        rig.run(1)
        finish(rig)
    whole = (tmp_path / "a.qglog").read_bytes()
    (tmp_path / "b.qglog").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "c.qglog").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        sys, "argv", ["quadgame", "compare", ".", "a.qglog", "--csv", "t.csv", "--plot", "t.png"]
    )
    assert main() == 0
    out, err = capsys.readouterr()
    assert "1 complete, 1 aborted" in out and "c.qglog: it holds no game" in err
    first, cut = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert (first["label"], first["red_goals"], first["red_planner"]) == (f"'{label}", "2", "scripted_rusher")
    assert math.isclose(float(first["blue_conceded_per_minute"]), 120, rel_tol=0.02)
    assert (cut["outcome"], cut["cause"]) == ("aborted", "the log ends before the game does")
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")

    assert main() == 2 and "--force" in capsys.readouterr().err
    monkeypatch.setattr(sys, "argv", ["quadgame", "compare", "--force", "--csv", "a.qglog", "b.qglog"])
    assert main() == 2 and (tmp_path / "a.qglog").read_bytes() == whole


def test_two_games_cannot_be_compared(flight, tmp_path):
    with recorded(hockey(""), tmp_path / "a.qglog") as rig:
        finish(rig)
    with pytest.raises(InputError, match="one game at a time"):
        collect([flight[0].log, tmp_path])
