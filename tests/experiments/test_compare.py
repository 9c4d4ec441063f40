import csv
import dataclasses
import math
import sys
from pathlib import Path

import pytest
from scipy import stats

from quadgame.cli.main import main
from quadgame.config.loading import Overrides, load_config
from quadgame.daemon.core.events import Correction
from quadgame.errors import InputError
from quadgame.lab.compare.conditions import setup_of
from quadgame.lab.compare.games import read_games
from quadgame.lab.compare.statistics import as_csv, collect, report
from quadgame.lab.figures import save_figure
from quadgame.lab.trials_label import TrialLabel
from quadgame.planners.player import PlannerSpec
from tests.experiments.recorded import MINE, finish, recorded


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


def under(game, name, *assignments, version="1"):
    config = load_config(name, Overrides({}, ["mock=true", *assignments]))
    return dataclasses.replace(game, config=config, setup=setup_of(config, version))


@pytest.mark.parametrize(
    ("assignment", "key"),
    [
        ("rules.costs.near_range=0.8", "rules.costs.near_range"),
        ("mock=false", "mock"),
        ("deadline_ms=50", "deadline_ms"),
        ("emulator.gusts=0.1", "emulator.gusts"),
        ("players.red.robot.driver=qdrone1", "players.red.robot.driver"),
        ("label=x", "quadgame's version"),
    ],
)
def test_games_of_other_setups_are_kept_apart_and_the_difference_is_named(flight, assignment, key):
    same = under(flight[0], "quad"), under(flight[0], "quad", "seed=5", "emulator.seed=5", "label=x")
    games = [*same, under(flight[0], "quad", assignment, version="2" if "version" in key else "1")]
    results = report(games)
    rows = [(row["setup"], row["planner"], row["games"]) for row in results.data["planners"]]
    assert rows == [(1, "greedy", 2), (1, "hover", 2), (2, "greedy", 1), (2, "hover", 1)]
    assert [row[0] for row in results.tables[1].rows] == [key] == list(results.data["setups"][1])[1:]
    assert all(pair["of"][-1] == pair["less"][-1] for pair in results.data["differences"])
    assert [row["setup"] for row in csv.DictReader(as_csv(games).decode().splitlines())] == ["1", "1", "2"]


def test_sides_with_unequal_limits_are_kept_apart_and_compared_like_with_like(flight):
    first = dataclasses.replace(under(flight[0], "quad-chase"), trial=TrialLabel("p", 1, 1, 4))
    second = dataclasses.replace(
        first, planners={"blue": "hover", "red": "greedy"}, files={"blue": {}, "red": {"for-red": "0"}}
    )
    data = report([first, second]).data
    assert [(row["side"], row["games"]) for row in data["planners"]] == [("blue", 1), ("red", 1)] * 2
    assert [(pair["of"], pair["less"]) for pair in data["differences"]] == [
        ("greedy #1 as blue against hover", "hover as blue against greedy #2"),
        ("hover as red against greedy #1", "greedy #2 as red against hover"),
    ]


def test_a_planner_with_other_code_or_another_model_is_another_planner(folder):
    def play(log, path="mine.py", during=lambda rig: None):
        config = load_config("hockey", Overrides({"blue": f"{path}:Mine"}, ["players.red=null"]))
        with recorded(config, folder / f"{log}.qglog") as rig:
            rig.run(0.05)
            during(rig)
            rig.run(0.05)
            finish(rig)

    def edit(rig):
        Path("mine.py").write_text(MINE.replace("-0.3", "-0.2"))
        rig.load("blue", rig.config.planners["blue"], after=0.0)

    Path("copy").mkdir()
    for name, text in {"mine.py": MINE, "copy/mine.py": MINE, "y.txt": "0.1"}.items():
        Path(name).write_text(text)
    play("a")
    play("b", "copy/mine.py")
    Path("y.txt").write_text("0.2")
    play("c")
    play("d", during=edit)
    play("e")
    data = report(collect([folder])).data
    rows = [(row["planner"], row["games"], row["aborted"]) for row in data["planners"][::2]]
    assert rows == [("mine.py:Mine #1", 2, 0), ("mine.py:Mine #2", 1, 1), ("mine.py:Mine #3", 1, 0)]
    assert data["games"][3]["cause"] == "the code or model of blue's planner was changed in play"
    first, second, third = (list(files.values()) for files in data["versions"].values())
    assert first[0] == second[0] != third[0] and first[1] != second[1] == third[1]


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


def test_a_log_that_ends_as_play_begins_is_an_aborted_game(tmp_path):
    with recorded(hockey(""), tmp_path / "a.qglog"):
        pass
    assert report(collect([tmp_path])).data["aborted"] == 1


def test_two_games_cannot_be_compared(flight, tmp_path):
    with recorded(hockey(""), tmp_path / "a.qglog") as rig:
        finish(rig)
    with pytest.raises(InputError, match="one game at a time"):
        collect([flight[0].log, tmp_path])
