"""The record that the sampler, the rollout and the reward share. Each lane holds one candidate plan.

The sampler fills `plans` and the paths' first moment, a rollout fills the other moments, and a reward
turns those into `scores`. Lanes are the last axis and all is float32, so that loops over them vectorise.
"""

import numpy as np

from quadgame.games.hockey.layout import VX, VY, X, Y
from quadgame.games.hockey.physics import PHYSICS_32
from quadgame.games.hockey.records import Disc, Record, inlined
from quadgame.games.hockey.rules import HockeyRules

LANES = 256
STEPS = 48
STEP_S = 0.015  # on the standard table; see `step_lengths`
SHORT_STEPS = 37  # within which a plan meets the puck; the rest only follow the shot

_STANDARD_CROSSING_S = 0.7  # for the standard gantry to cover the table's length
_MOST_STRETCH = 2.5

# A plan heads for a first target, then for a second, then for the stance. Each `until` is a step's number.
FIRST_X, FIRST_Y, FIRST_UNTIL, SECOND_X, SECOND_Y, SECOND_UNTIL = range(6)
PLAN_SIZE = 6

# One moment of every lane. A batch's `paths` are STEPS + 1 of them, in an array of their own.
# `touched` is 1 where the mallet struck the puck in the step before.
MOMENT = np.dtype([("puck", "f4", (4, LANES)), ("mallet", "f4", (4, LANES)), ("touched", "f4", LANES)])

BATCH = np.dtype(
    [
        ("plans", "f4", (PLAN_SIZE, LANES)),
        ("scores", "f4", LANES),
        # The rest is the same for all lanes.
        ("physics", PHYSICS_32),
        ("step_s", "f8"),
        ("long_step_s", "f8"),
        ("durations", "f4", STEPS),  # the first is cut short, so that plans keep their timing
        ("stance", "f4", 2),  # where to wait
        ("untouched", "f4", (STEPS + 1, 4)),  # the puck, if the own mallet leaves it alone,
        ("opponent", "f4", (STEPS + 1, 4)),  # and the opponent's mallet then
        ("opponent_strikes_in", "i4"),  # a step, or -1
        ("opponent_heads_for", "f4", 2),  # once it has struck
        ("opponent_moves", "f4"),  # from 0 to 1: how much it has lately been seen to move at all,
        ("opponent_attacks", "f4"),  # and to come out of its goal
        ("opponent_reaches", "f4"),  # the least x at which it could strike the puck
        ("opponent_unseen", "f4"),  # 1 if its mallet is not tracked
    ]
)


def step_lengths(rules: HockeyRules) -> dict[str, float]:
    """Longer steps on a long table or with a slow gantry, so that a rollout still sees a shot arrive."""
    stretch = min(max(rules.length / rules.top_speed[X] / _STANDARD_CROSSING_S, 1.0), _MOST_STRETCH)
    step_s = STEP_S * stretch**0.5
    rest_s = STEPS * STEP_S * stretch - SHORT_STEPS * step_s
    return {"step_s": step_s, "long_step_s": rest_s / (STEPS - SHORT_STEPS)}


@inlined
def read(discs: Record, lane: int) -> Disc:
    return Disc(discs[X, lane], discs[Y, lane], discs[VX, lane], discs[VY, lane])


@inlined
def write(discs: Record, lane: int, disc: Disc) -> None:
    discs[X, lane], discs[Y, lane], discs[VX, lane], discs[VY, lane] = disc


@inlined
def target_at(batch: Record, step: int, lane: int) -> tuple[float, float]:
    """Where a lane's plan sends the mallet during a step."""
    plans, now = batch.plans, np.float32(step)
    first, second = now < plans[FIRST_UNTIL, lane], now < plans[SECOND_UNTIL, lane]
    first_x, second_x, stance_x = plans[FIRST_X, lane], plans[SECOND_X, lane], batch.stance[X]
    first_y, second_y, stance_y = plans[FIRST_Y, lane], plans[SECOND_Y, lane], batch.stance[Y]
    x = first_x if first else second_x if second else stance_x
    y = first_y if first else second_y if second else stance_y
    return x, y
