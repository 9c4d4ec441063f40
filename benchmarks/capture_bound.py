"""How soon a pursuer could capture if it knew the evader's every reply: python benchmarks/capture_bound.py

For each start of `quad_flights.py`, an evolutionary search plays 8,000 whole games of `quad-pursuit` against
the real `evader`, with no disturbances, and keeps the quickest capture. No planner can do that in play.
The search may miss a still quicker capture, so this estimates the bound and does not prove it.
"""

import sys

import numpy as np
from quad_flights import SEED, floor_start

from quadgame.config.loading import load_config
from quadgame.games.quad.capture import NOBODY
from quadgame.games.quad.constants import OTHER, OWN
from quadgame.games.quad.layout import OPPONENT, YAW, X, Y, Z
from quadgame.games.quad.simulation import Simulation
from quadgame.lab.intervals import paired_ratio
from quadgame.planners.quad.pursuit import Evader, Pursuit

RULES = load_config("quad-pursuit").rules
PLANS, KEPT, GENERATIONS = 400, 30, 20
KNOTS, STEPS_PER_KNOT = 17, 5


def play(starts, steps, pursuer):
    """Returns the games' lengths, whether each ended in a capture, and their mean ranges."""
    games, evader, ranges = Simulation(RULES, starts), Evader(RULES, None), []
    for step in range(steps):
        states = games.states()
        ranges.append(np.hypot(*(states[:, OPPONENT : OPPONENT + Z] - states[:, :Z]).T))
        games.act(OWN, pursuer(step, states))
        games.act(OTHER, evader.plan_many(games.states(OTHER)))
        games.advance(RULES.step_s, np.zeros((len(starts), 2, 4)))
    return games.seconds, games.winners != NOBODY, np.mean(ranges, axis=0)


def quickest(start, baseline, rng):
    """A plan holds velocities along and across the line of sight, as complex numbers."""

    def noise(scale):
        drawn = rng.normal(size=(PLANS, KNOTS, 2)) + 0.5 * rng.normal(size=(PLANS, 1, 2))
        return scale * (drawn @ [1, 1j])

    def pursuer(step, states):
        knot, share = divmod(step, STEPS_PER_KNOT)
        sight = (states[:, OPPONENT : OPPONENT + Z] - states[:, :Z]) @ [1, 1j]
        velocity = plans[:, knot] + (plans[:, knot + 1] - plans[:, knot]) * share / STEPS_PER_KNOT
        velocity *= sight / abs(sight)
        actions = baseline.plan_many(states)  # for the height and the heading
        actions[:, X], actions[:, Y] = velocity.real, velocity.imag
        return actions

    plans, steps = 1.8 + noise(1.2), (KNOTS - 1) * STEPS_PER_KNOT
    for _ in range(GENERATIONS):
        seconds, captured, ranges = play(np.tile(start, (PLANS, 1)), steps, pursuer)
        scores = np.where(captured, seconds, RULES.game_s + ranges)
        kept = plans[np.argsort(scores)[:KEPT]]
        plans = kept[rng.integers(KEPT, size=PLANS)] + noise(rng.choice([0.15, 0.45, 1.0], (PLANS, 1)))
        plans[:KEPT] = kept
    return min(scores.min(), RULES.game_s)


def main(count):
    starts = np.zeros((count, 2, OPPONENT))
    for number in range(count):
        starts[number][:, [X, Y, YAW]] = list(
            floor_start(RULES, np.random.default_rng([SEED, number])).values()
        )
    starts[..., Z] = RULES.flight.takeoff_height
    starts, baseline, rng = starts.reshape(count, -1), Pursuit(RULES, None), np.random.default_rng(0)
    usual, _, _ = play(
        starts, round(RULES.game_s / RULES.step_s), lambda _, states: baseline.plan_many(states)
    )
    best = np.array([quickest(start, baseline, rng) for start in starts])
    print(f"Median seconds to capture: pursuit {np.median(usual):.1f}, the search {np.median(best):.1f}.")
    print(f"Their ratio: {paired_ratio(best, usual, np.median):.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 48)
