import numpy as np
import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.daemon.core.events import Correction
from quadgame.games.api import Phase
from quadgame.lab.compare.games import read_games
from quadgame.lab.hockey.simulated_game import defend
from quadgame.lab.match.runner import SeededGame
from quadgame.lab.trials_label import TrialLabel
from quadgame.planners.player import PlannerSpec
from quadgame.sim.rig import Rig
from tests.experiments.recorded import finish, recorded


def demo(*assignments):
    return load_config("hockey-demo", Overrides({}, assignments))


def goals(rig):
    return [side["goals"] for side in rig.core.arena.score().values()]


def send_the_person_away(rig):
    rig.world._people.clear()
    rig.world.table.place("red", (0.3, -0.2), jump=True)


def hide_puck_beyond(x):
    def tamper(frame):
        if frame.poses.get("puck", (0,))[0] > x:
            del frame.poses["puck"]
        return [frame]

    return tamper


@pytest.mark.parametrize(("y", "expected"), [(0.0, [1, 0]), (0.15, [0, 0])], ids=["mouth", "end wall"])
def test_a_puck_that_vanishes_is_a_goal_only_at_the_mouth(y, expected):
    rig = Rig(demo("players.red=null", "players.blue.planner=still"))
    rig.start()
    send_the_person_away(rig)
    rig.tamper, rig.world.table.serving = hide_puck_beyond(0.44), False
    rig.world.table.put_puck(0.1, y, 1.0, 0.0)
    rig.run(0.9)
    assert goals(rig) == expected == list(rig.world.report()["goals"].values())


def test_a_match_is_won_then_the_table_rests_and_waits_for_arm():
    rig = Rig(demo("players.red=null", "rules.rest_s=2"))
    rig.start()
    for side, points in [("red", 4), ("blue", 4), ("red", -1)]:
        rig.feed(Correction(side, points))
    rig.run(0.1)
    assert (rig.phase, goals(rig)) == (Phase.PLAYING, [4, 3])

    send_the_person_away(rig)
    rig.world.table.put_puck(0.2, 0.0, 2.0, 0.0)
    assert rig.run_until(lambda: rig.phase is Phase.STOPPED, 5)
    assert (rig.core.supervisor.cause, rig.core.supervisor.fault) == ("blue wins 5-3", "")
    rig.order("reset")
    rig.run(0.2)
    assert "rests between matches" in " ".join(rig.order("arm"))
    rig.run(2.1)
    assert (rig.phase, rig.refusals(), goals(rig)) == (Phase.IDLE, [], [5, 3])
    rig.start()
    assert (rig.phase, goals(rig)) == (Phase.PLAYING, [0, 0])


def test_a_winning_correction_in_a_hold_moves_nothing():
    rig = Rig(demo())
    rig.start()
    rig.order("pause")
    modes = set()
    rig.observers.append(lambda *_: modes.add(rig.commands["blue"].mode))
    rig.run(0.02)
    modes.clear()
    rig.feed(Correction("red", 5))
    assert rig.run_until(lambda: rig.phase is Phase.STOPPED, 5)
    assert rig.core.supervisor.cause == "red wins 5-0" and "run" not in modes


def test_each_match_is_credited_to_the_level_that_played_it(tmp_path):
    with recorded(demo("rules.rest_s=0"), tmp_path / "day.qglog") as rig:
        rig.run(0.1)
        finish(rig)
        rig.load("blue", PlannerSpec(name="demo", level="medium"), after=0.0)
        rig.start()
        rig.run(0.1)
        finish(rig)
    games = read_games(tmp_path / "day.qglog")
    assert [game.planners["blue"] for game in games] == ["demo (level=easy)", "demo (level=medium)"]
    assert [game.abort for game in games] == ["", ""]


def test_each_level_lets_fewer_shots_in():
    configs = [demo(f"players.blue.planner.level={level}") for level in ("easy", "medium", "hard")]
    conceded = [sum(goal for _, goal in defend(each.rules, 50, SeededGame(each, 0, 0))) for each in configs]
    assert (np.diff(conceded) < 0).all(), conceded


def test_a_won_trial_is_complete_and_its_log_shows_the_winning_goal(tmp_path):
    config = demo("players.red=null", "rules.first_to=1", f"label='{TrialLabel('p', 1, 1, 60)}'")
    with recorded(config, tmp_path / "won.qglog") as rig:
        send_the_person_away(rig)
        rig.world.table.put_puck(0.2, 0.0, 2.0, 0.0)
        assert rig.run_until(lambda: rig.phase is Phase.STOPPED, 5)
    (game,) = read_games(tmp_path / "won.qglog")
    assert (game.abort, game.figures["blue"]["goals"], game.curves["blue"][-1]) == ("", 1, 1)
