"""Many simulated games in step, and groups of planners and policies that play them."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.games.api import SIDES, Array
from quadgame.games.hockey.layout import BLUE, PUCK, RED, X, Y
from quadgame.games.hockey.physics import PHYSICS, physics_of, within_reach
from quadgame.games.hockey.records import Disc, Record, load, store
from quadgame.games.hockey.rng import uniform
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.shield import FULL_SPEED
from quadgame.games.hockey.simulation import SIMULATION, act, new_simulation, step
from quadgame.lab.hockey.train.tables import Setup
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.foresight import FORESIGHT, foresee, new_foresight
from quadgame.planners.hockey.network import Floats
from quadgame.planners.hockey.observation import FEATURES, HOLD_S, shares_for, target_for, write_features
from quadgame.planners.hockey.scripted import SCRIPT, Scripted, plan_frame
from quadgame.planners.player import Player

NewPlayer = Callable[[HockeyRules], Player]


@kernel
def _step_all(simulations: Record, actions: Array, frames: NDArray[np.int64]) -> None:
    for game in range(len(simulations)):
        for _ in range(frames[game]):
            for side in (BLUE, RED):
                x, y, speed_x, speed_y = load(actions[game, side])
                act(simulations[game], side, x, y, speed_x, speed_y)
            step(simulations[game], True)


class Games:
    """One game on each of the tables. The arrays are by game and side, and change in place.

    A step is one frame, or with `held` the frames for which a policy holds its target.
    """

    def __init__(self, setups: Sequence[Setup], rng: np.random.Generator, held: bool) -> None:
        self.rules = [setup.rules for setup in setups]
        rates = np.array([rules.frame_rate_hz for rules in self.rules])
        self._frames = np.maximum(np.round(HOLD_S * rates * held), 1).astype(np.int64)
        self.step_s: Array = self._frames / rates
        self.simulations = np.zeros(len(setups), SIMULATION)
        for game, (rules, truth, machines, person) in enumerate(setups):
            tracked, people = (["blue"], ["red"]) if person else (None, [])
            seed = int(rng.integers(2**63))
            self.simulations[game] = new_simulation(rules, seed, truth, SIDES, tracked, machines, people)
        self.states: Array = self.simulations["states"]
        self.executed: Array = self.simulations["shields"]["order"]
        self.goals = self.simulations["table"]["goals"]
        self.actions = np.array([[(*rules.home, FULL_SPEED, FULL_SPEED)] * 2 for rules in self.rules])

    def step(self) -> None:
        """Carries out `actions`."""
        _step_all(self.simulations, self.actions, self._frames)


class PlannerGroup:
    """A planner of its own at one side of some of the games."""

    def __init__(self, games: Games, which: slice, side: int, new_player: NewPlayer) -> None:
        self._states, self._executed = games.states[which, side], games.executed[which, side]
        self._players, self._step_s = list(map(new_player, games.rules[which])), games.step_s[which].tolist()
        self._begun = False

    def decide(self) -> Array:
        """Their actions. Call it before every step."""
        executed = map(tuple, self._executed.tolist()) if self._begun else [None] * len(self._players)
        self._begun = True
        actions: list[float] = []
        for player, state, order, dt in zip(
            self._players, self._states.copy(), executed, self._step_s, strict=True
        ):
            action = player.decide(state, order, dt, Budget(player.work_cap))
            actions += (*action, FULL_SPEED, FULL_SPEED)[:4]  # type: ignore[misc]
        return np.array(actions).reshape(-1, 4)


@kernel
def _script_all(scripts: Record, states: Array, executed: Array, step_s: Array, actions: Array) -> None:
    for game in range(len(scripts)):
        x, y, speed_x, speed_y = load(executed[game])
        x, y = plan_frame(
            scripts[game : game + 1], states[game].copy(), (x, y, speed_x, speed_y), step_s[game]
        )
        store(actions[game], Disc(x, y, FULL_SPEED, FULL_SPEED))


class ScriptedGroup:
    """`scripted` at one side of some of the games, compiled, and with other habits in each game."""

    def __init__(self, games: Games, which: slice, side: int, rng: np.random.Generator) -> None:
        self._states, self._executed = games.states[which, side], games.executed[which, side]
        self._actions, self._step_s = games.actions[which, side], games.step_s[which]
        self._scripts = np.array([_any_scripted(rules, rng).script for rules in games.rules[which]], SCRIPT)

    def steer(self) -> None:
        """Call it before every step."""
        _script_all(self._scripts, self._states, self._executed, self._step_s, self._actions)


def _any_scripted(rules: HockeyRules, rng: np.random.Generator) -> Scripted:
    """Anything from a goalkeeper that waits for a slow puck to a forward that goes for fast ones."""
    attack_speed = np.exp(rng.uniform(np.log(0.4), np.log(2.5)))
    return Scripted(rules, rng, 0.6 * rng.random() ** 3, attack_speed, bank_share=rng.random())


@kernel
def _inject_all(
    explorers: Record, tables: Record, states: Array, actions: Array, rate: float, step_s: Array
) -> None:
    for game in range(len(explorers)):
        explorer, physics, dt = explorers[game], tables[game], step_s[game]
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
        self._physics = np.array(list(map(physics_of, games.rules[which])), PHYSICS)
        self._per_s, self._step_s = per_s, games.step_s[which]

    def inject(self) -> None:
        _inject_all(self._explorers, self._physics, self._states, self._actions, self._per_s, self._step_s)


@kernel
def _features_all(
    foresights: Record, states: Array, executed: Array, step_s: Array, features: Floats
) -> None:
    for game in range(len(foresights)):
        foresee(foresights[game], states[game], load(executed[game]), step_s[game])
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
        self._foresights = np.array(list(map(new_foresight, games.rules[which])), FORESIGHT)
        self._step_s = games.step_s[which]

    def features(self) -> Floats:
        """Call it once before every step."""
        features = np.empty((FEATURES, len(self._states)), np.float32)
        _features_all(self._foresights, self._states, self._executed, self._step_s, features)
        return features

    def steer(self, shares: Floats) -> None:
        _steer_all(self._foresights, shares, self._actions)

    def shares(self, orders: Array) -> Floats:
        """What a network should put out to give these orders."""
        shares = np.empty((2, len(orders)), np.float32)
        _shares_all(self._foresights, orders, shares)
        return shares
