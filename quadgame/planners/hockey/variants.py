"""Simple opponents with other habits than `scripted`, to train and tune against."""

import numpy as np

from quadgame.games.api import Array
from quadgame.games.hockey.layout import OWN, PUCK, VX, X
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.clearing import Clearing
from quadgame.planners.hockey.foresight import Foreseeing
from quadgame.planners.hockey.scripted import Scripted

_RUSHER_LEAD_S = 0.06
_FOLLOW_THROUGH = 0.05  # m


class Forward(Scripted):
    """Guards far from its goal, and shoots straight."""

    def __init__(self, rules: HockeyRules, rng: np.random.Generator) -> None:
        super().__init__(rules, rng, guard_depth=0.6, attack_speed=1.5, bank_share=0.0)


class Banker(Scripted):
    """Guards on its goal line, goes for fast pucks too, and always shoots off a wall."""

    def __init__(self, rules: HockeyRules, rng: np.random.Generator) -> None:
        super().__init__(rules, rng, guard_depth=0.0, attack_speed=2.0, bank_share=1.0)


class Rusher(Foreseeing):
    """Shadows the puck from its goal, and swings at whatever comes within reach, without aiming."""

    def __init__(self, rules: HockeyRules, rng: np.random.Generator) -> None:
        self._rules, self._lead_s = rules, rules.lag_s + _RUSHER_LEAD_S
        self._clearing = Clearing(rules, rng)

    def plan(self, state: Array, budget: Budget) -> tuple[float, float]:
        if clearing := self._clearing.target(state, self.take_step()[1]):
            return clearing
        rules, (x, y, vx, vy) = self._rules, state[PUCK:OWN].tolist()
        (_, front, side), post = rules.reach, rules.mouth / 2 - rules.puck_radius
        x, y = x + vx * self._lead_s, y + vy * self._lead_s
        if state[OWN + X] < x < front + rules.mallet_radius and state[PUCK + VX] > -2.0:
            return min(x + _FOLLOW_THROUGH, front), min(max(y, -side), side)
        return rules.home[X], min(max(y / 2, -post), post)
