"""Many simulated games in step, and the planners and policies that play them."""

from collections.abc import Callable, Sequence

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.hockey.layout import BLUE, PUCK, RED, SPEED_X, SPEED_Y, X, Y
from quadgame.games.hockey.physics import Disc, Record, load, physics_of, store, within_reach
from quadgame.games.hockey.rng import uniform
from quadgame.games.hockey.rules import MAX_LAG_S, HockeyRules
from quadgame.games.hockey.shield import FULL_SPEED
from quadgame.games.hockey.simulation import SIMULATION, act, new_simulation, step
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.foresight import FORESIGHT, foresee, new_foresight
from quadgame.planners.hockey.network import Floats
from quadgame.planners.hockey.senses import FEATURES, HOLD_S, sense, shares_for, target_for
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
    changed = {
        name: min(
            getattr(rules, name) * (1 + severity * (rng.uniform(low, high) - 1)), 5 if name == "drag" else 1
        )
        for name, (low, high) in _FACTORS.items()
    }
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


class PlannerSeats:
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
def _intrude_all(
    whims: Record, physics: Record, states: Array, actions: Array, rate: float, dt: float
) -> None:
    for seat in range(len(whims)):
        whim = whims[seat]
        whim.left_s -= dt
        if whim.left_s <= 0 and uniform(whim, 0.0, 1.0) < rate * dt:
            x = uniform(whim, physics.reach_back, physics.reach_front)
            y = uniform(whim, -physics.reach_side, physics.reach_side)
            if uniform(whim, 0.0, 1.0) < 0.3:  # a lunge at the puck
                puck = load(states[seat], PUCK)
                x, y = within_reach(physics, puck.x + 0.1 * puck.vx + 0.03, puck.y + 0.1 * puck.vy + 0.3 * y)
            speed_x, speed_y = (
                uniform(whim, 0.0, 3 * physics.speed_x),
                uniform(whim, 0.0, 3 * physics.speed_y),
            )
            store(whim.order, Disc(x, y, speed_x, speed_y))
            whim.left_s = uniform(whim, 0.05, 0.4)
        if whim.left_s > 0:
            store(actions[seat], load(whim.order))


class Whims:
    """Exploration: now and then, a random order replaces a side's actions for a moment."""

    def __init__(self, games: Games, which: slice, side: int, per_s: float, rng: np.random.Generator) -> None:
        self._states, self._actions = games.states[which, side], games.actions[which, side]
        self._whims = np.zeros(len(self._states), [("seed", "u8"), ("left_s", "f8"), ("order", "f8", 4)])
        self._whims["seed"] = rng.integers(2**63, size=len(self._whims))
        self._physics, self._per_s = physics_of(games.rules), per_s

    def intrude(self, dt: float) -> None:
        _intrude_all(self._whims, self._physics, self._states, self._actions, self._per_s, dt)


@kernel
def _look_all(foresights: Record, states: Array, executed: Array, dt: float, features: Floats) -> None:
    for seat in range(len(foresights)):
        order = executed[seat]
        foresee(foresights[seat], states[seat], (order[X], order[Y], order[SPEED_X], order[SPEED_Y]), dt)
        sense(foresights[seat], states[seat], features[:, seat])


@kernel
def _steer_all(foresights: Record, shares: Floats, actions: Array) -> None:
    for seat in range(len(foresights)):
        x, y = target_for(foresights[seat], shares[X, seat], shares[Y, seat])
        store(actions[seat], Disc(x, y, FULL_SPEED, FULL_SPEED))


@kernel
def _shares_all(foresights: Record, orders: Array, shares: Floats) -> None:
    for seat in range(len(foresights)):
        shares[X, seat], shares[Y, seat] = shares_for(foresights[seat], load(orders[seat]))


class PolicyBatch:
    """The senses of a policy at one side of some of the games. Features and shares have a column a game."""

    def __init__(self, games: Games, which: slice, side: int) -> None:
        self._states, self._executed = games.states[which, side], games.executed[which, side]
        self._actions = games.actions[which, side]
        self._foresights = np.full(len(self._states), new_foresight(games.rules), FORESIGHT)

    def look(self, dt: float) -> Floats:
        """The features, `dt` after the last call."""
        features = np.empty((FEATURES, len(self._states)), np.float32)
        _look_all(self._foresights, self._states, self._executed, dt, features)
        return features

    def steer(self, shares: Floats) -> None:
        _steer_all(self._foresights, shares, self._actions)

    def shares(self, orders: Array) -> Floats:
        """What a network should put out to give these orders."""
        shares = np.empty((2, len(orders)), np.float32)
        _shares_all(self._foresights, orders, shares)
        return shares
