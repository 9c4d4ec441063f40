"""Many simulated games in step, and groups of planners and policies that play them."""

from collections.abc import Callable, Sequence

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.hockey.layout import BLUE, PUCK, RED, X, Y
from quadgame.games.hockey.physics import physics_of, within_reach
from quadgame.games.hockey.records import Disc, Record, load, store
from quadgame.games.hockey.rng import uniform
from quadgame.games.hockey.rules import MAX_LAG_S, HockeyRules
from quadgame.games.hockey.shield import FULL_SPEED
from quadgame.games.hockey.simulation import SIMULATION, act, new_simulation, step
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.foresight import FORESIGHT, foresee, new_foresight
from quadgame.planners.hockey.network import Floats
from quadgame.planners.hockey.observation import FEATURES, HOLD_S, shares_for, target_for, write_features
from quadgame.planners.player import Player

# The least and greatest factor on each rule. For the standard rules, they span what real tables show.
_FACTORS = {
    "wall_restitution": (0.69, 1.06),
    "wall_tangential": (0.7, 1.06),
    "mallet_restitution": (0.8, 1.2),
    "drag": (0.2, 1.75),
    "lag_s": (0.75, 1.25),
}
_EXTRA_LAG_S = 0.008


def randomised(rules: HockeyRules, rng: np.random.Generator) -> HockeyRules:
    """A table that differs from the rules: most by a little, and some by as much as real ones do."""
    severity = rng.random()
    changed = {}
    for name, (low, high) in _FACTORS.items():
        factor = 1 + severity * (rng.uniform(low, high) - 1)
        changed[name] = min(getattr(rules, name) * factor, 5 if name == "drag" else 1)
    changed["lag_s"] = min(changed["lag_s"] + severity * rng.uniform(0, _EXTRA_LAG_S), MAX_LAG_S)
    return rules.model_copy(update=changed)


@kernel
def _step_all(simulations: Record, actions: Array) -> None:
    for game in range(len(simulations)):
        for side in (BLUE, RED):
            x, y, speed_x, speed_y = load(actions[game, side])
            act(simulations[game], side, x, y, speed_x, speed_y)
        step(simulations[game], True)


class Games:
    """One game on each of the true `tables`. The arrays are by game and side, and change in place."""

    def __init__(self, rules: HockeyRules, tables: Sequence[HockeyRules], rng: np.random.Generator) -> None:
        self.rules, self.dt = rules, 1 / rules.frame_rate_hz
        self.frames_per_hold = max(round(HOLD_S / self.dt), 1)
        self.hold_s = self.frames_per_hold * self.dt
        self.simulations = np.zeros(len(tables), SIMULATION)
        for game, table in enumerate(tables):
            self.simulations[game] = new_simulation(rules, int(rng.integers(2**63)), table)
        self.states: Array = self.simulations["states"]
        self.executed: Array = self.simulations["shields"]["order"]
        self.goals = self.simulations["table"]["goals"]
        self.actions = np.tile([*rules.home, FULL_SPEED, FULL_SPEED], (len(tables), 2, 1))

    def step(self) -> None:
        """Carry out `actions` for one frame."""
        _step_all(self.simulations, self.actions)


class PlannerGroup:
    """A planner of its own at one side of some of the games."""

    def __init__(self, games: Games, which: slice, side: int, new_player: Callable[[], Player]) -> None:
        self._states, self._executed = games.states[which, side], games.executed[which, side]
        self._players = [new_player() for _ in self._states]
        self._begun = False

    def decide(self, dt: float) -> Array:
        """Their actions, `dt` after the last call."""
        executed = map(tuple, self._executed.tolist()) if self._begun else [None] * len(self._players)
        self._begun = True
        actions: list[float] = []
        for player, state, order in zip(self._players, self._states.copy(), executed, strict=True):
            action = player.decide(state, order, dt, Budget(player.work_cap))
            actions += (*action, FULL_SPEED, FULL_SPEED)[:4]  # type: ignore[misc]
        return np.array(actions).reshape(-1, 4)


@kernel
def _inject_all(
    explorers: Record, physics: Record, states: Array, actions: Array, rate: float, dt: float
) -> None:
    for game in range(len(explorers)):
        explorer = explorers[game]
        explorer.left_s -= dt
        if explorer.left_s <= 0 and uniform(explorer, 0.0, 1.0) < rate * dt:
            x = uniform(explorer, physics.reach_back, physics.reach_front)
            y = uniform(explorer, -physics.reach_side, physics.reach_side)
            if uniform(explorer, 0.0, 1.0) < 0.3:  # a lunge at the puck
                puck = load(states[game], PUCK)
                x, y = within_reach(physics, puck.x + 0.1 * puck.vx + 0.03, puck.y + 0.1 * puck.vy + 0.3 * y)
            speed_x = uniform(explorer, 0.0, 3 * physics.speed_x)
            speed_y = uniform(explorer, 0.0, 3 * physics.speed_y)
            store(explorer.order, Disc(x, y, speed_x, speed_y))
            explorer.left_s = uniform(explorer, 0.05, 0.4)
        if explorer.left_s > 0:
            store(actions[game], load(explorer.order))


class RandomOrders:
    """Exploration: now and then, a random order takes the place of a player's actions for a moment."""

    def __init__(self, games: Games, which: slice, side: int, per_s: float, rng: np.random.Generator) -> None:
        self._states, self._actions = games.states[which, side], games.actions[which, side]
        self._explorers = np.zeros(len(self._states), [("seed", "u8"), ("left_s", "f8"), ("order", "f8", 4)])
        self._explorers["seed"] = rng.integers(2**63, size=len(self._explorers))
        self._physics, self._per_s = physics_of(games.rules), per_s

    def inject(self, dt: float) -> None:
        _inject_all(self._explorers, self._physics, self._states, self._actions, self._per_s, dt)


@kernel
def _features_all(foresights: Record, states: Array, executed: Array, dt: float, features: Floats) -> None:
    for game in range(len(foresights)):
        foresee(foresights[game], states[game], load(executed[game]), dt)
        write_features(foresights[game], states[game], features[:, game])


@kernel
def _steer_all(foresights: Record, shares: Floats, actions: Array) -> None:
    for game in range(len(foresights)):
        x, y = target_for(foresights[game], shares[X, game], shares[Y, game])
        store(actions[game], Disc(x, y, FULL_SPEED, FULL_SPEED))


@kernel
def _shares_all(foresights: Record, orders: Array, shares: Floats) -> None:
    for game in range(len(foresights)):
        shares[X, game], shares[Y, game] = shares_for(foresights[game], load(orders[game]))


class PolicyGroup:
    """A policy's inputs and outputs at one side of some of the games, with a column for each game."""

    def __init__(self, games: Games, which: slice, side: int) -> None:
        self._states, self._executed = games.states[which, side], games.executed[which, side]
        self._actions = games.actions[which, side]
        self._foresights = np.full(len(self._states), new_foresight(games.rules), FORESIGHT)

    def features(self, dt: float) -> Floats:
        """The features, `dt` after the last call."""
        features = np.empty((FEATURES, len(self._states)), np.float32)
        _features_all(self._foresights, self._states, self._executed, dt, features)
        return features

    def steer(self, shares: Floats) -> None:
        _steer_all(self._foresights, shares, self._actions)

    def shares(self, orders: Array) -> Floats:
        """What a network should put out to give these orders."""
        shares = np.empty((2, len(orders)), np.float32)
        _shares_all(self._foresights, orders, shares)
        return shares
