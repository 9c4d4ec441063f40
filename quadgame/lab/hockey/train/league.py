"""The games of self-play: blue learns on randomised tables, against people, planners and past selves.

Good defenders concede a goal every few minutes, which is too little to learn from. So a shot on goal earns
a share of one, opponents sometimes stray from their post, and some serves are hard shots.
"""

import math
from collections.abc import Sequence

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.layout import BLUE, RED, VX, VY, X
from quadgame.games.hockey.physics import glide
from quadgame.games.hockey.records import Disc, Record, load, norm
from quadgame.games.hockey.rng import uniform
from quadgame.games.hockey.table import put_puck
from quadgame.lab.hockey.train.games import (
    Games,
    NewPlayer,
    PlannerGroup,
    PolicyGroup,
    RandomOrders,
    ScriptedGroup,
)
from quadgame.lab.hockey.train.tables import Setup
from quadgame.planners.hockey.network import Floats, Network

_GROUPS = 6  # of games that share a past policy
_SHORT_PAUSES = {"stall_s": 0.8, "goal_pause_s": 0.3, "rally_s": 7.0}  # for more play in the same time
_PERSON_SHARE, _SCRIPTED_SHARE = 3 / 16, 1 / 2
_RANDOM_ORDERS_PER_S = 0.1
_HARDEST_SERVE = 5.0  # m/s

# In goals scored.
_CONCEDED_COST = 3.0  # with less, it leaves its goal open against weak opponents
_STALL_COST = 0.3  # for letting the puck stop in the own half
_MOTION_COST = 0.0003  # per decision at 1 m/s, so that an idle mallet rests
_PACE_REWARD = 0.015  # for a shot at 1 m/s, rising with the square; it fades as the run goes on
_THREAT_REWARD = 1.0  # for a shot that the defender cannot reach

_WIDE = 0.025  # m past the post at which a shot is worth half
_SOFTNESS = 0.03  # m of clearance that turn an even chance into a good one
_STEP = 0.01  # s
_BEFORE = np.dtype([("puck_x", "f8"), ("goals", "i8", 2), ("serves", "i8"), ("stalled", "?")])


@kernel
def _threat(physics: Record, puck: Disc, defender: Disc) -> float:
    """A guess at the chance that a puck on its way to +x goes in."""
    clearance, time = math.inf, 0.0
    while puck.vx > 0.5:
        puck, time = glide(physics, puck, _STEP), time + _STEP
        drift = min(time, 0.05)
        gap = norm(puck.x - defender.x - defender.vx * drift, puck.y - defender.y - defender.vy * drift)
        moving = max(time - physics.lag / 2, 0.0)
        covered = moving * min(physics.acceleration * moving / 2, physics.speed_y / 2)
        clearance = min(clearance, gap - physics.contact - covered)
        if puck.x + puck.vx * _STEP > physics.half_length - physics.puck_radius:
            end_y = puck.y + puck.vy * (physics.half_length - puck.x) / puck.vx
            wide = max(abs(end_y) - (physics.half_goal - physics.puck_radius), 0.0) / _WIDE
            return 1 / ((1 + math.exp(-clearance / _SOFTNESS)) * (1 + wide * wide))
    return 0.0


@kernel
def _serve_hard(table: Record) -> None:
    physics, speed, angle = table.physics, uniform(table, 0.5, _HARDEST_SERVE), uniform(table, -0.8, 0.8)
    x, y = -physics.reach_front - 1.1 * physics.contact, uniform(table, -1.0, 1.0) * physics.reach_side
    put_puck(table, x, y, -speed * math.cos(angle), speed * math.sin(angle))


@kernel
def _reward_all(
    simulations: Record, previous: Record, pace_reward: float, rewards: Floats, going_on: Floats
) -> None:
    """Sets each game's reward for what has happened since the last call."""
    for game in range(len(simulations)):
        table, before = simulations[game].table, previous[game]
        puck, served = load(table.puck), table.serves > before.serves
        scored, conceded = table.goals[BLUE] - before.goals[BLUE], table.goals[RED] - before.goals[RED]
        motion = table.mallets[BLUE, VX] ** 2 + table.mallets[BLUE, VY] ** 2
        reward = scored - _CONCEDED_COST * conceded - _MOTION_COST * motion
        if served:
            reward -= _STALL_COST * (before.stalled and before.puck_x < 0)
            if table.serves % 2 and uniform(table, 0.0, 1.0) < 0.5:
                _serve_hard(table)
        elif before.puck_x < 0 <= puck.x:
            defender = load(table.mallets[RED])
            reward += _THREAT_REWARD * _threat(table.physics, puck, defender)
            # Against a defender in its goal, a soft pass does better.
            if defender.x < -table.physics.home_x - table.physics.contact:
                reward += pace_reward * min(puck.vx, _HARDEST_SERVE) ** 2
        rewards[game], going_on[game] = reward, not (served or scored or conceded)
        before.puck_x, before.serves = table.puck[X], table.serves
        before.goals[BLUE], before.goals[RED] = table.goals[BLUE], table.goals[RED]
        before.stalled = table.time - table.moved_at > table.stall_s / 2


class League:
    def __init__(
        self,
        setups: Sequence[Setup],
        planners: Sequence[tuple[int, NewPlayer]],  # with the number of games that each plays
        first: Network,
        rng: np.random.Generator,
    ) -> None:
        count, start = len(setups), round(_PERSON_SHARE * len(setups))
        hurried = [
            setup._replace(truth=setup.truth.model_copy(update=_SHORT_PAUSES), person=game < start)
            for game, setup in enumerate(setups)
        ]
        self.games = Games(hurried, rng, held=True)
        self.pool, self._rng, self._planners = [first], rng, []
        scripted = slice(start, start := start + round(_SCRIPTED_SHARE * count))
        self._scripted = ScriptedGroup(self.games, scripted, RED, rng)
        self.slices: list[slice] = []  # of the other games: each planner's, then the pool's
        for games, new_player in planners:
            self.slices.append(slice(start, start := start + games))
            self._planners.append(PlannerGroup(self.games, self.slices[-1], RED, new_player))
        self.slices.append(slice(start, count))
        self._learner = PolicyGroup(self.games, slice(None), BLUE)
        self._past_policies = PolicyGroup(self.games, self.slices[-1], RED)
        self._explorers = RandomOrders(self.games, self.slices[-1], RED, _RANDOM_ORDERS_PER_S, rng)
        self._opponents, self._previous = [first] * _GROUPS, np.zeros(count, _BEFORE)
        self._previous["serves"] = 1
        self.features = self._learner.features()

    def draw_opponents(self, newest: Network) -> None:
        """Chooses the first policy, the newest, and others from the pool, favouring recent ones."""
        ages = (len(self.pool) * self._rng.random(_GROUPS - 3) ** 2).astype(int)
        self._opponents = [self.pool[0], self.pool[0], newest, *(self.pool[-1 - age] for age in ages)]

    def play(self, shares: Floats, done: float) -> tuple[Floats, Floats]:
        """Plays one decision and sets `features`. Returns each game's reward, and if its rally goes on."""
        games = self.games
        groups = np.array_split(self._past_policies.features(), _GROUPS, axis=1)
        self._past_policies.steer(
            np.hstack([network(seen.copy()) for network, seen in zip(self._opponents, groups, strict=True)])
        )
        self._explorers.inject()
        self._scripted.steer()
        self._learner.steer(shares)
        for which, planner in zip(self.slices, self._planners, strict=False):
            games.actions[which, RED] = planner.decide()
        games.step()
        self.features = self._learner.features()
        rewards, going_on = np.empty((2, len(self._previous)), np.float32)
        _reward_all(games.simulations, self._previous, _PACE_REWARD * (1 - done) ** 2, rewards, going_on)
        return rewards, going_on
