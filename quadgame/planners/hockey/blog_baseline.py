"""The blog post's two samplers and its reward. An action is a displacement and a speed on each axis."""

import numpy as np

from quadgame.games.hockey.layout import VX, VY, X, Y
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.hockey.network import Floats

_STRIDE = 0.1  # m


def random_actions(rules: HockeyRules, count: int, rng: np.random.Generator) -> Floats:
    """Uniform over whole millimetres, a column each."""
    back, front, side = rules.reach
    high = np.array([front - back, 2 * side, *rules.top_speed], np.float32)[:, None]
    low = high * np.array([-1, -1, 0, 0], np.float32)[:, None]
    actions: Floats = (low + (high - low) * rng.random((4, count), np.float32)).round(3)
    return actions


def eight_directions(rules: HockeyRules) -> Floats:
    """The post's eight moves, after one that stays put, which the post lacks."""
    ways = [(x, y, *rules.top_speed) for x in (0, -_STRIDE, _STRIDE) for y in (0, -_STRIDE, _STRIDE)]
    return np.array(ways, np.float32).T.copy()


def post_reward(rules: HockeyRules, pucks: Floats, mallets: Floats, touched: Floats) -> Floats:
    """Summed over the predicted states, in metres. The arrays are by state, slot and candidate."""
    puck_x = pucks[:, X]
    in_mouth = (np.abs(puck_x) > rules.length / 2 - rules.puck_radius) & (
        np.abs(pucks[:, Y]) < rules.mouth / 2
    )
    over = np.logical_or.accumulate(in_mouth, axis=0)
    goal = over[-1] * np.sign(np.take_along_axis(puck_x, over.argmax(axis=0)[None], axis=0)[0])
    distance = _length(puck_x - mallets[:, X], pucks[:, Y] - mallets[:, Y])
    speed_share = np.minimum(_length(mallets[:, VX], mallets[:, VY]) / max(rules.top_speed), 1)
    rewards = np.where(puck_x < 0, 0.05 * (1 - distance), 0)
    rewards -= np.float32(0.1) * (puck_x < mallets[:, X])
    rewards += touched * (0.1 - 0.1 * (1 - speed_share))
    rewards -= np.float32(0.025) * (_length(pucks[:, VX], pucks[:, VY]) < rules.stall_speed)
    total: Floats = goal + (rewards * ~over).sum(axis=0)
    return total


def post_reward_of_moves(rules: HockeyRules, now: Floats, moves: Floats, dt: float) -> Floats:
    """For a window model, which predicts only how far puck and mallet move from `now`, `dt` apart."""
    positions, velocities = now[:, None] + moves, np.diff(moves, axis=0, prepend=np.float32(0)) / dt
    pucks, mallets = (np.hstack([positions[:, at : at + 2], velocities[:, at : at + 2]]) for at in (0, 2))
    distance = _length(pucks[:, X] - mallets[:, X], pucks[:, Y] - mallets[:, Y])
    return post_reward(
        rules, pucks, mallets, (distance < rules.puck_radius + rules.mallet_radius).astype("f4")
    )


def _length(x: Floats, y: Floats) -> Floats:
    return np.sqrt(x * x + y * y)
