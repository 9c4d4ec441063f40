import numpy as np
import pytest

from quadgame.config.loading import load_config
from quadgame.games.quad.constants import pack
from quadgame.games.quad.cost import stage_costs
from quadgame.games.quad.layout import STATE_SIZE
from quadgame.games.quad.starts import Starts
from quadgame.planners.quad.mppi.batch import LANES, STEPS, new_batch
from quadgame.planners.quad.mppi.rollout import roll_out
from tests.commands import run_here

CORNER = """
import numpy as np
def cost(states, rules): return np.hypot(states[:, 0] - 1, states[:, 1] - 1) + abs(states[:, 2] - 0.8)
"""
CLOCK = """
class Clock:
    def __init__(self, rules, rng): pass
    def observe(self, state, executed, dt): print(dt, len(executed), file=open("seen", "a"))
    def plan(self, state, budget): return 0.0, 0.0, 0.0, 0.0
"""


@pytest.fixture
def command(folder, capsys):
    def run(line, status=0):
        return run_here(capsys, *line.split(), "--json", "--workers", 1, status=status)

    return run


@pytest.mark.parametrize("name", ["quad", "quad-pursuit"])
def test_mppis_lanes_pay_the_games_own_cost(name):
    rules, rng = load_config(name).rules.model_copy(update={"capture": None}), np.random.default_rng(0)
    batch, paths = new_batch(rules), np.empty((STATE_SIZE, STEPS, LANES), np.float32)
    batch["dt"] = 0.1 / rules.blue.speed[0]
    for start in Starts("random", rules).draw(5, rng):
        batch["start"], batch["controls"] = start, rng.uniform(-1, 1, (4, LANES))
        roll_out(batch.base, paths)
        costs = stage_costs(paths.reshape(STATE_SIZE, -1).T.astype(float, order="C"), pack(rules))
        roll_out(batch.base, paths[:, :0].copy())
        assert batch["scores"] == pytest.approx(costs.reshape(STEPS, LANES).sum(axis=0), abs=0.01)


def test_mppi_reaches_the_tail_in_the_chase(command):
    result = command("match quad-chase --blue mppi --games 4")
    assert result["blue"]["tail_share"] > 0.2


def test_mppi_captures_sooner_than_pursuit_and_lasts_longer_than_the_plain_evader(command):
    chasing = command("match quad-pursuit --blue pursuit --compare mppi --games 6 --seconds 30")
    assert chasing["compared"][0]["length_ratio"]["value"] < 1
    fleeing = command("match quad-pursuit --blue pursuit --red mppi --games 6 --seconds 30")
    assert fleeing["red"]["won"] > chasing["red"]["won"]


def test_each_planner_plays_for_a_users_cost_or_is_refused_by_name(command, folder):
    (folder / "mine.py").write_text(CORNER)
    own = "quad --set rules.costs.function=mine.py:cost --red hover"
    command(f"train lspe {own} --games 4 --iterations 1 --features paper --out mine.npz")
    command(f"match {own} --games 1 --seconds 2 --blue rollout --set players.blue.planner.model=mine.npz")
    result = command(f"match {own} --games 3 --seconds 30 --blue hover --compare greedy mppi")
    greedy, mppi = (each["mean_cost"] for each in result["compared"])
    assert max(greedy, mppi) < 0.7 * result["blue"]["mean_cost"]
    for name in ("star_minimax", "lspe", "rollout"):
        assert f"planner {name} failed" in (message := command(f"match {own} --blue {name}", status=2))
        assert "mine.py:cost" in message


def test_each_side_decides_at_its_own_rate(command, folder):
    (folder / "clock.py").write_text(CLOCK)
    line = "match quad --games 1 --seconds 2 --red hover --blue clock.py:Clock"
    line += " --set players.blue.planner.rate_hz=10"
    command(line)
    assert (folder / "seen").read_text() == "0.1 4\n" * 19
    assert "remove blue's rate_hz" in command(f"{line} --abstract", status=2)
