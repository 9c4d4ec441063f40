"""The compiled game of `match` and training, held to the daemon's core, drivers and emulated firmware."""

import numpy as np
import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.games.hockey.layout import BLUE
from quadgame.lab.hockey.simulated_game import play, simulation_of
from quadgame.lab.match.runner import SeededGame
from quadgame.sim.rig import Rig

JUMPING = """
class Jumping:
    def __init__(self, rules, rng):
        self.reach, self.rng, self.calls = rules.reach, rng, 0
        self.every = round(0.2 * rules.frame_rate_hz)

    def plan(self, state, budget):
        if self.calls % self.every == 0:
            back, front, side = self.reach
            self.target = self.rng.uniform(back, front), self.rng.uniform(-side, side)
        self.calls += 1
        return self.target
"""


def config_of(name, planners, *changes):
    return load_config(name, Overrides(planners, ["rules.safety.slow_s=0", *changes]))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("hockey-grbl", "players.red=null"),
        ("hockey-grbl", "emulator.grbl.firmware=grblhal"),
        ("hockey-grbl", "rules.lag_s=0.1"),  # twice the firmware's own
        ("hockey-evo", "players.red=null"),
    ],
)
def test_the_same_orders_move_the_mallet_alike(name, change, tmp_path):
    (tmp_path / "jumping.py").write_text(JUMPING)
    config = config_of(name, {"blue": f"{tmp_path}/jumping.py:Jumping"}, change)
    rig = Rig(config)
    rig.start()
    games = simulation_of(config, 0), simulation_of(config, 0)
    games[1].record["movers"][BLUE] = 0  # an ideal mallet, to show that the test can tell
    rig.run(games[0].dt - rig.now % games[0].dt + 0.001)
    if name == "hockey-evo":  # its packets leave in every third or fourth frame, so keep the two in step
        games[0].record["carriages"]["due"][BLUE] = rig.codecs["blue"]._due - rig.now + 0.001
    errors = []
    for _ in range(600):
        command = rig.commands["blue"].mallet
        rig.run(games[0].dt - 0.001)
        for game in games:
            game.act(BLUE, *command.target, *command.speed)
            game.step()
        errors.append(
            [game.table["mallets"][BLUE, :2] - rig.world.table.mallets["blue"][:2] for game in games]
        )
        rig.run(0.001)
    true_motion, ideal = np.sqrt(np.mean(np.square(errors), axis=(0, 2)))
    assert true_motion < min(0.003, ideal / 1.5)


def test_goals_come_at_the_rate_of_the_real_core_and_driver():
    """Short rallies against a goal that is hardly defended give enough goals for the rig's few seconds."""
    quick = "rules.goal_width=0.3", "rules.rally_s=1.5", "rules.goal_pause_s=0.3"
    config = config_of("hockey-grbl", {"blue": "scripted", "red": "still"}, *quick)
    rig, seconds = Rig(config), 90
    rig.start()
    before = sum(rig.world.table.goals.values())
    rig.run(seconds)
    goals = sum(rig.world.table.goals.values()) - before
    expected = play(config.rules, 4 * seconds, SeededGame(config, 0, 0)).sum() / 4
    assert expected > 20 and goals == pytest.approx(expected, rel=0.25)
