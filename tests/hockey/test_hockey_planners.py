import numpy as np
import pytest

from quadgame.config.loading import load_config
from quadgame.games.hockey.game import GAME
from quadgame.games.hockey.layout import BLUE, RED
from quadgame.games.hockey.records import Disc
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.simulation import Simulation
from quadgame.games.hockey.table import Table, put_puck
from quadgame.lab.hockey.simulated_game import machines_of
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.batch import LANES, STEP_S, STEPS, target_at
from quadgame.planners.hockey.sampler import FRESH_PER_ROUND
from quadgame.planners.player import PlannerSpec, Player
from tests.hockey.lags import true_lags

RULES = HockeyRules()


def player(name, rules=RULES, cap=2, seed=0):
    made = Player(GAME, rules, "blue", PlannerSpec(name=name, work_cap=cap), seed)
    made.warm_up()
    return made


def play(blue, red, seconds, rules=RULES, truth=None):
    """Returns the goals, and blue's actions."""
    simulation, actions = Simulation(rules, 0, truth), []
    for frame in range(round(seconds / simulation.dt)):
        for side, planner in ((RED, red), (BLUE, blue)):
            executed = simulation.executed(side) if frame else None
            action = planner.decide(simulation.state(side), executed, simulation.dt, Budget(planner.work_cap))
            assert not simulation.act(side, *action), "the shield had to step in"
        actions.append(action)
        simulation.step()
    return simulation.table["goals"].tolist(), actions


@pytest.mark.parametrize(
    "changes", [{}, {"lag_s": 0.064}, {"length": 2, "width": 1, "frame_rate_hz": 60, "lag_s": 0}], ids=str
)
def test_scripted_beats_still(changes):
    rules = HockeyRules(**changes)
    (scored, conceded), _ = play(player("scripted", rules), player("still", rules), 120, rules)
    assert scored >= 3 and conceded == 0


def test_mpc_beats_scripted_and_still():
    for opponent, seconds in (("scripted", 90), ("still", 30)):
        (scored, conceded), _ = play(player("mpc"), player(opponent), seconds)
        assert scored >= 2 and conceded == 0


def test_mpc_learns_the_true_bounces_and_lag():
    rules = HockeyRules(lag_s=0.064)
    truth = HockeyRules(lag_s=0.077, wall_restitution=0.64, mallet_restitution=0.56)
    mpc = player("mpc", rules)
    play(mpc, player("scripted", rules), 40, rules, truth)
    learned = mpc.planner.belief[0]["foresight"]
    assert learned["lag"] == pytest.approx(0.077, abs=0.002)
    assert learned["physics"]["wall_restitution"] == pytest.approx(0.64, abs=0.04)
    assert learned["physics"]["mallet_restitution"] == pytest.approx(0.56, abs=0.04)


def test_the_tracker_knows_the_line_of_a_shot_as_soon_as_it_is_struck():
    misses = []
    for seed in range(40):
        simulation = Simulation(RULES, seed)
        simulation.serving, table = False, simulation.table
        put_puck(table, 0.24 - 0.001 * seed, 0.01, 0.1, 0.0)
        for frame in range(100):
            simulation.act(RED, *(RULES.home if frame < 30 else (-0.15, 0.0)))
            simulation.step()
            if table["puck"][2] < -1:
                break
        true, tracked = (
            y + vy * (-0.15 - x) / vx for x, y, vx, vy in (table["puck"], simulation.state(BLUE)[:4])
        )
        misses.append(abs(tracked - true))
    assert np.median(misses) < 0.007


def test_the_measured_lag_holds_through_long_moves_on_a_full_size_gantry():
    lags = []
    truth = true_lags(
        load_config("hockey-full"), 40, lambda mpc: lags.append(mpc.belief[0]["foresight"]["lag"])
    )
    assert truth.slow - 0.005 < min(lags) < max(lags) < truth.fast + 0.005 < 0.11


@pytest.mark.parametrize("table", ["hockey-grbl", "hockey-full"])
@pytest.mark.parametrize("name", sorted(GAME.planners.keys() - {"still"}))
def test_every_planner_clears_a_still_puck_in_its_reach(name, table):
    config = load_config(table)
    rules, machines = config.rules, machines_of(config, config.rules, config.rules)
    (back, front, side), blue = rules.reach, player(name, rules, cap=1)
    corner = back - 0.001, side  # exactly level with the mallet, a puck would bounce sideways for ever
    for x, y in (corner, (back + 0.1, -0.8 * side), (front - 0.1, 0.0), (front, side + 0.02)):
        simulation = Simulation(rules, 0, sides=["blue"], machines=machines)
        simulation.serving, puck = False, simulation.table["puck"]
        put_puck(simulation.table, x, y, 0.0, 0.0)
        blue.reset()
        for frame in range(round(12 / simulation.dt)):
            executed = simulation.executed(BLUE) if frame else None
            simulation.act(BLUE, *blue.decide(simulation.state(BLUE), executed, simulation.dt, Budget(1)))
            simulation.step()
            assert simulation.table["touches"][BLUE] or frame * simulation.dt < rules.length + 2, (x, y)
            if puck[0] > front + 0.1:
                break
        # The rusher defends without looking, and `bc` knocks in one corner puck of 30.
        own_goal = name in ("scripted_rusher", "bc") and simulation.table["goals"][RED]
        assert puck[0] > front + 0.1 or own_goal, (x, y)


@pytest.mark.parametrize("name", ["keeper", "counter", "triangle"])
def test_the_untuned_opponents_beat_a_still_mallet(name):
    simulation, blue = Simulation(RULES, 0), player(name)
    for frame in range(12_000):
        executed = simulation.executed(BLUE) if frame else None
        simulation.act(BLUE, *blue.decide(simulation.state(BLUE), executed, simulation.dt, Budget(0)))
        simulation.step()
    scored, conceded = simulation.table["goals"]
    assert scored >= 2 > conceded


@pytest.mark.parametrize("name", ["scripted", "mpc"])
def test_the_seed_fixes_every_action(name):
    first, again, other = (play(player(name, seed=seed), player("still"), 3)[1] for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("name", ["still", "scripted", "mpc"])
@pytest.mark.parametrize("cap", [0, 2])
def test_any_state_gets_an_action_within_reach(name, cap):
    planner, rng = player(name), np.random.default_rng(0)
    low, high, _, _ = RULES.envelope("blue")
    for _ in range(200):
        state = rng.uniform(-1, 1, 12) * np.tile([0.55, 0.3, 10, 10], 3) * rng.integers(2, size=12)
        action = planner.decide(state, (*RULES.home, 1.0, 1.0), rng.choice([0, 0.005, 30]), Budget(cap))
        assert np.array_equal(np.clip(action, low, high), action)


def test_mpc_tries_4096_candidates_of_at_least_0_7_s_in_20_rounds():
    mpc = Player(GAME, RULES, "blue", PlannerSpec(name="mpc"), 0)
    mpc.decide(GAME.example_state(RULES), None, 0, Budget(20))
    assert mpc.planner.diagnostics["candidates"] >= 4096
    assert {len(point) for point in mpc.planner.diagnostics["path"]} == {2}
    assert (STEPS - 1) * STEP_S >= 0.7


def test_mpc_searches_on_after_its_answer_only_while_a_shot_is_coming():
    def rounds_after(puck_x, puck_vx):
        mpc, state, budget = player("mpc"), GAME.example_state(RULES), Budget(5)
        state[[0, 1, 2]] = puck_x, 0.0, puck_vx
        mpc.decide(state, None, 0.0, Budget(1))
        before = mpc.planner.sampler["best_score"][0]
        mpc.after_plan(budget)
        return budget.granted, mpc.planner.sampler["best_score"][0] > before

    assert rounds_after(0.1, -2.5) == (5, True)
    assert rounds_after(-0.1, -0.3) == rounds_after(0.1, 2.5) == (0, False)


def test_rollouts_agree_with_the_true_table():
    mpc = player("mpc").planner
    mpc.plan(GAME.example_state(RULES), Budget(1))
    batch, errors, steps = mpc.batch.view(np.recarray)[0], [], 30
    for lane in range(LANES - FRESH_PER_ROUND, LANES, 4):
        table = Table(HockeyRules(lag_s=0), 0, ["blue"])
        table.put_puck(*mpc.paths[0]["puck"][:, lane])
        for step in range(steps):
            table.follow("blue", target_at.py_func(batch, step, lane))
            table.advance(STEP_S)
        if table.record["touches"][0]:
            rolled = Disc(*mpc.paths[steps]["puck"][:, lane])
            errors.append(np.hypot(rolled.x - table.puck[0], rolled.y - table.puck[1]))
    assert len(errors) > 10 and np.median(errors) < 0.01
