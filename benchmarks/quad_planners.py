"""The quadrotor planners: what pruning saves beside OpenSpiel's full search, and each decision's time."""

import os
import sys
import time
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parent.parent))

import harness
import numba
import numpy as np
from open_spiel.python.algorithms.minimax import expectiminimax

from quadgame.cli.experiments import print_table
from quadgame.config.loading import Overrides, load_config
from quadgame.games.quad.constants import pack
from quadgame.games.quad.cost import stage_cost
from quadgame.games.quad.dynamics import drone_in, fly, push_of, put
from quadgame.games.quad.game import GAME
from quadgame.games.quad.layout import ACTION_COUNT, HOVER
from quadgame.games.quad.rules import QuadRules
from quadgame.lab.match.runner import SeededGame
from quadgame.lab.quad.simulated_game import Conditions, made_abstract, play
from quadgame.planners.budget import TimedBudget
from quadgame.planners.player import PlannerSpec, Player
from quadgame.planners.quad.star_search import StarSearch
from tests.quad.expectiminimax import action_values

RULES = QuadRules(abstract=True)
CONSTANTS = pack(RULES)
GUSTS, CHANCES = np.array(RULES.disturbances), np.array(RULES.disturbance_prior)
ALL_LEAVES = (HOVER * len(GUSTS) + 1) ** 4
LIVE_BUDGET_S = 0.06


@numba.njit
def move(state, action, gust, mover):
    following = state.copy()
    put(fly(drone_in(state, mover), push_of(action, gust), mover, CONSTANTS), following, mover)
    return following, stage_cost(following, CONSTANTS) if mover else 0.0


class SpielState:
    """The same game for OpenSpiel, as cheap as its interface allows: compiled steps and shallow copies."""

    def __init__(self, state, mover=0, action=None, spent=0.0):
        self.state, self.mover, self.action, self.spent = state, mover, action, spent

    def clone(self):
        return SpielState(self.state, self.mover, self.action, self.spent)

    def is_terminal(self):
        return self.mover == 4

    def player_return(self, player):
        return -self.spent

    def is_chance_node(self):
        return self.action is not None

    def current_player(self):
        return self.mover % 2

    def legal_actions(self):
        return range(ACTION_COUNT)

    def chance_outcomes(self):
        return [(2, 1.0)] if self.action == HOVER else enumerate(RULES.disturbance_prior)

    def apply_action(self, choice):
        if self.action is None:
            self.action = choice
        else:
            self.state, cost = move(self.state, self.action, RULES.disturbances[choice], self.mover % 2)
            self.mover, self.action, self.spent = self.mover + 1, None, self.spent + cost


def timed(work):
    began = time.process_time()
    return work(), time.process_time() - began


def searched(search, state):
    search.set_root(state, GUSTS, CHANCES)
    for depth in (2, 4):
        search.advance(depth, ALL_LEAVES)
    return search.value, search.leaves


def compare_searches(states):
    star2, star1 = StarSearch(CONSTANTS), StarSearch(CONSTANTS, star2=False)
    leaves = np.array([searched(star2, state)[1] for state in states])
    state = states[np.argmin(abs(leaves - leaves.mean()))]  # a position of average difficulty
    action_values(state, 1, GUSTS, CHANCES, CONSTANTS)
    move(state, 0, 0.0, 0)
    runs = {
        "OpenSpiel's expectiminimax": timed(
            lambda: (-expectiminimax(SpielState(state), 5, None, 0)[0], ALL_LEAVES)
        ),
        "no pruning, compiled": timed(
            lambda: (action_values(state, 4, GUSTS, CHANCES, CONSTANTS).min(), ALL_LEAVES)
        ),
        "Star1": timed(lambda: searched(star1, state)),
        "Star2": timed(lambda: searched(star2, state)),
    }
    unpruned = runs["no pruning, compiled"][1]
    rows = [
        [name, f"{value:.9f}", f"{count:,}", f"{seconds * 1e3:.2f}", f"{unpruned / seconds:.3g}"]
        for name, ((value, count), seconds) in runs.items()
    ]
    print_table(
        f"Depth 4. Over {len(states)} positions Star2 visits {leaves.mean() / ALL_LEAVES:.2%} of the leaves "
        f"on average, and {leaves.max() / ALL_LEAVES:.1%} at most. OpenSpiel searches in Python.",
        ["search", "value", "leaves", "CPU ms", "speed over the compiled search with no pruning"],
        rows,
    )


def time_decisions(states):
    """In the game as it flies."""
    rows = []
    for name, options, every in [
        ("greedy", {}, 1),
        ("lspe", {}, 1),
        ("lspe", {"learn": True}, 1),
        ("rollout", {}, 1),
        ("mppi", {}, 1),
        ("star_minimax", {}, 1),
        ("star_minimax", {"depth": "auto"}, 10),
    ]:
        player = Player(GAME, QuadRules(), "blue", PlannerSpec(name=name, **options), seed=0)
        player.warm_up()
        seconds, depths, action = [], [], None
        for state in states[::every]:
            began, budget = (
                time.perf_counter(),
                TimedBudget(player.work_cap, time.monotonic() + LIVE_BUDGET_S),
            )
            action = player.decide(state, action, RULES.step_s, budget)
            seconds.append(time.perf_counter() - began)
            depths.append(getattr(player.planner, "diagnostics", {}).get("depth", 0))
        reached = ", ".join(f"{depth}: {np.mean(np.array(depths) >= depth):.0%}" for depth in (4, 6, 8))
        times = [f"{value * 1e6:,.0f}" for value in np.percentile(seconds, [50, 99, 100])]
        rows.append([f"{name} {options or ''}", *times, reached if any(depths) else ""])
    print_table(
        "A decision, `observe` included.", ["planner", "p50 us", "p99 us", "max us", "depth finished"], rows
    )


if __name__ == "__main__":
    harness.print_processor()
    config = made_abstract(load_config("quad", Overrides({"blue": "lspe"})))
    played = np.concatenate(
        [play(Conditions(RULES, "random", 60), SeededGame(config, 0, game)).states for game in range(4)]
    )
    compare_searches(played)
    time_decisions(played)
