"""Air hockey as Gymnasium environments."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from quadgame.compiled import kernel
from quadgame.errors import InputError
from quadgame.games.api import Array
from quadgame.games.hockey.layout import BLUE, OPPONENT, OWN, PUCK, RED, STATE_SIZE, X, Y
from quadgame.games.hockey.records import Record, boxed, clamp, load
from quadgame.games.hockey.rng import uniform
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.shield import FULL_SPEED
from quadgame.games.hockey.simulation import act, step
from quadgame.games.hockey.table import serve
from quadgame.games.hockey.tracker import new_tracker
from quadgame.lab.envs import Flags, GameEnv, GameVectorEnv, Indices, Outcomes, load_game
from quadgame.lab.hockey.simulated_game import simulation_of
from quadgame.planners.hockey.scripted import Scripted, plan_frame

_FIRST_FRAMES = 100  # at most, until the tracker has found the puck


class HockeyVectorEnv(GameVectorEnv):
    """Rallies, with noise, tracker, shield and gantries. A goal ends one, with a reward of 1 or -1."""

    def __init__(
        self,
        num_envs: int = 1,
        config: str = "hockey",
        opponent: str | None = None,  # None: the configuration's red, which is a person if it has no planner
        changes: Sequence[str] = (),  # as for --set
        frames: int = 1,  # for which an action is held
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        if frames < 1:
            raise InputError(f"frames must be 1 or more, not {frames}")
        loaded = load_game("hockey", config, opponent, changes)
        self.rules = rules = cast(HockeyRules, loaded.rules)
        self._frames, self._dt = frames, 1 / rules.frame_rate_hz
        (back, front, side), speed = rules.reach, 2 * rules.max_puck_speed
        self._bound = np.tile([rules.length, rules.width, speed, speed], 3)
        spaces = (
            gymnasium.spaces.Box(-self._bound, self._bound, dtype=np.float64),
            gymnasium.spaces.Box(np.array([back, -side]), np.array([front, side]), dtype=np.float64),
        )
        super().__init__(loaded, num_envs, spaces, frames * self._dt, render_mode, autoreset_mode)
        self._new_game = boxed(simulation_of(loaded, 0).record)
        self._new_game["tracker"] = new_tracker(rules, loaded.lineup.tracked)  # it has seen no puck yet
        self._new_game["states"] = 0.0
        self._games = self._new_game.repeat(num_envs)
        self._serves, self._begun = np.zeros(num_envs, np.int64), np.zeros(num_envs, bool)

    def _begin(self) -> None:
        """`scripted` plays inside the kernel, as a person does. Any other planner is called for each game."""
        self._players = [self._opponent(0)] if "red" in self.config.planners else []
        planner = self._players[0].player.planner if self._players else None
        if type(planner) is Scripted:
            self._players, self._new_script = [], boxed(planner.script)
        else:
            self._players += [self._opponent(game) for game in range(1, self.num_envs * len(self._players))]
            self._new_script = boxed(Scripted(self.rules, np.random.default_rng(0)).script)[:0]
        self._scripts = self._new_script.repeat(self.num_envs)
        self._restart(np.arange(self.num_envs))

    def _restart(self, games: Indices) -> None:
        seeds = self.np_random.integers(2**64, size=(len(games), 3), dtype=np.uint64)
        _restart(self._games, self._scripts, self._new_game, self._new_script, games, seeds, self._serves)
        self._begun[games] = False
        for game in games if self._players else ():
            self._players[game].player.reset()

    def _advance(self, actions: NDArray[Any]) -> Outcomes:
        if actions.shape not in ((self.num_envs, 2), (self.num_envs, 4)) or not np.isfinite(actions).all():
            raise InputError(
                f"each of the {self.num_envs} games needs a finite (x, y) or (x, y, speed_x, speed_y); "
                f"these actions have the shape {actions.shape}"
            )
        orders = np.full((self.num_envs, 1 + bool(self._players), 4), FULL_SPEED)
        orders[:, BLUE, : actions.shape[1]] = actions
        calls, frames = (self._frames, 1) if self._players else (1, self._frames)
        for _ in range(calls):
            for game, player in enumerate(self._players):
                record = self._games[game]
                executed = tuple(record["shields"]["order"][RED].tolist()) if self._begun[game] else None
                answer = player.decide(record["states"][RED].copy(), executed, self._dt)
                orders[game, RED] = (*cast(tuple[float, ...], answer), FULL_SPEED, FULL_SPEED)[:4]
            played = _play(self._games, self._scripts, orders, frames, self._begun, self._serves, self._bound)
        states, sent, rewards, served = played
        goal = rewards != 0
        return states, rewards, goal, served & ~goal, {"executed": sent}

    def _observe(self) -> Array:
        return cast(Array, self._games["states"][:, BLUE].clip(-self._bound, self._bound))

    def _poses(self, state: Array) -> Mapping[str, Sequence[float]]:
        return {
            role: state[at : at + 2].tolist()
            for role, at in (("puck", PUCK), ("blue", OWN), ("red", OPPONENT))
        }


class HockeyEnv(GameEnv):
    """One such rally. The options are those of `HockeyVectorEnv`."""

    def __init__(self, config: str = "hockey", opponent: str | None = None, **options: Any) -> None:
        super().__init__(HockeyVectorEnv, config, opponent, **options)


@kernel
def _restart(
    games: Record,
    scripts: Record,
    new_game: Record,
    new_script: Record,
    which: Indices,
    seeds: NDArray[np.uint64],
    serves: NDArray[np.int64],
) -> None:
    for row, index in enumerate(which):
        games[index] = new_game[0]
        game = games[index]
        game.table.seed, game.people[RED].seed = seeds[row, 0], seeds[row, 1]
        game.table.serves = int(uniform(game.table, 0.0, 2.0))  # to either side
        serve(game.table)
        serves[index] = game.table.serves
        for _ in range(_FIRST_FRAMES):
            step(game, True)
            if game.states[BLUE, PUCK + X] != 0 or game.states[BLUE, PUCK + Y] != 0:
                break
        if len(scripts):
            scripts[index] = new_script[0]
            scripts[index].seed = seeds[row, 2]


@kernel
def _play(
    games: Record,
    scripts: Record,
    orders: Array,
    frames: int,
    begun: Flags,
    serves: NDArray[np.int64],
    bound: Array,
) -> tuple[Array, Array, Array, Flags]:
    """`orders` is by game and side. Returns blue's states, orders and goal differences, and new serves."""
    states, sent = np.empty((len(games), STATE_SIZE)), np.empty((len(games), 4))
    rewards, served = np.empty(len(games)), np.empty(len(games), np.bool_)
    for index in range(len(games)):
        game = games[index]
        for _ in range(frames):
            if len(scripts):
                last, dt = load(game.shields[RED].order), game.table.physics.frame * begun[index]
                executed = (last.x, last.y, last.vx, last.vy)
                x, y = plan_frame(scripts[index : index + 1], game.states[RED], executed, dt)
                act(game, RED, x, y, FULL_SPEED, FULL_SPEED)
            for side in range(orders.shape[1]):
                x, y, speed_x, speed_y = load(orders[index, side])
                act(game, side, x, y, speed_x, speed_y)
            step(game, True)
            begun[index] = True
        for slot in range(STATE_SIZE):
            states[index, slot] = clamp(game.states[BLUE, slot], -bound[slot], bound[slot])
        for slot in range(4):
            sent[index, slot] = game.shields[BLUE].order[slot]
        rewards[index] = game.table.goals[BLUE] - game.table.goals[RED]
        served[index] = game.table.serves > serves[index]
    return states, sent, rewards, served
