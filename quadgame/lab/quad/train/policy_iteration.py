"""Batch policy iteration: play, evaluate with LSPE, act greedily on the result, and again."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

import joblib
import numpy as np

from quadgame.config.schema import Config
from quadgame.errors import InputError
from quadgame.games.api import Action, Array
from quadgame.games.quad.constants import Constants
from quadgame.games.quad.cost import stage_cost
from quadgame.games.quad.dynamics import nearest_legal, swapped
from quadgame.games.quad.starts import draw_start
from quadgame.lab.match.runner import SeededGame, SimulatedPlayer, quietly
from quadgame.lab.quad.train.lspe_logs import Flights
from quadgame.planners.quad.disturbances import Disturbances
from quadgame.planners.quad.evaluation import UPDATES, Evaluation, Traces
from quadgame.planners.quad.policy import Actions
from quadgame.planners.quad.simulation import (
    EXPLORATION,
    Opponent,
    episode_steps,
    myopic_opponent,
    simulate_games,
)
from quadgame.planners.quad.value_model import ValueModel

_GAMES_IN_BATCH = 256  # played side by side, by one worker
_TRIAL_GAMES, _TRIAL_STEPS = 256, 240
_RAMP = 0.5  # the discount's distance from its final value shrinks by this in each iteration
_TRAINING_STREAM, _TRIAL_STREAM = 2, 3


class Iteration(NamedTuple):
    model: ValueModel
    cost: float  # the mean over the trial games, which are the same each time and are not learned from


@dataclass(frozen=True)
class TrainingSetup:
    """What stays the same through a training."""

    config: Config
    opponent_side: str | None  # whose configured planner to play against; None is `myopic_opponent`
    disturbances: Disturbances
    flights: Flights | None
    games: int  # for each iteration
    discount: float
    regularisation: float
    seed: int


def iterate(model: ValueModel, setup: TrainingSetup, workers: int) -> Iterator[Iteration]:
    """Yields the given model, and then each improvement, without end."""
    evaluation, numbers = Evaluation(len(model.weights)), itertools.count()
    sizes = [min(_GAMES_IN_BATCH, setup.games - done) for done in range(0, setup.games, _GAMES_IN_BATCH)]
    with joblib.Parallel(min(workers, len(sizes) + 1), return_as="generator") as parallel:
        while True:
            discount = setup.discount - _RAMP * (setup.discount - model.discount)
            trial = joblib.delayed(quietly)(_trial, model, setup)
            batches = [
                joblib.delayed(quietly)(_sample, model, setup, next(numbers), size, discount)
                for size in sizes
            ]
            results = parallel([trial, *batches])
            cost = next(results)
            evaluation.fade()
            for batch in results:
                evaluation.merge(batch)
            yield Iteration(model, cost)
            if setup.flights:
                _add_flights(setup.flights, model, discount, evaluation)
            try:
                updates = evaluation.updates(model.weights, regularisation=setup.regularisation)
                *_, weights = itertools.islice(updates, UPDATES)
            except np.linalg.LinAlgError:
                raise InputError(
                    "the features are too large or too alike to fit; "
                    "scale them to about 1, or raise --regularisation"
                ) from None
            model = model.changed(weights=weights, discount=discount)


def _sample(model: ValueModel, setup: TrainingSetup, number: int, games: int, discount: float) -> Evaluation:
    seeded = SeededGame(setup.config, setup.seed, number, _TRAINING_STREAM)
    policy, starts = model.policy(), _starts(model, setup, seeded, games)
    evaluation, traces = Evaluation(len(model.weights)), Traces(policy.features, starts)
    play = simulate_games(
        policy, starts, setup.disturbances, seeded.rng(1), EXPLORATION, _opponent(setup, seeded, games)
    )
    for states, costs in itertools.islice(play, episode_steps(setup.discount)):
        traces.advance(states, costs, discount, evaluation)
    return evaluation


def _trial(model: ValueModel, setup: TrainingSetup) -> float:
    seeded = SeededGame(setup.config, setup.seed, 0, _TRIAL_STREAM)
    games = min(setup.games, _TRIAL_GAMES)
    starts, opponent = _starts(model, setup, seeded, games), _opponent(setup, seeded, games)
    play = simulate_games(model.policy(), starts, setup.disturbances, seeded.rng(1), 0.0, opponent)
    return float(np.mean([costs.mean() for _, costs in itertools.islice(play, _TRIAL_STEPS)]))


def _starts(model: ValueModel, setup: TrainingSetup, seeded: SeededGame, games: int) -> Array:
    """Draws random starts. With logs, every other one is a state from a real flight."""
    rng = seeded.rng(0)
    starts = np.array([draw_start("random", model.rules, rng) for _ in range(games)])
    if setup.flights:
        constants = model.policy().constants
        for game in range(0, games, 2):
            starts[game] = nearest_legal(rng.choice(setup.flights.before), constants)
    return starts


def _opponent(setup: TrainingSetup, seeded: SeededGame, games: int) -> Opponent:
    if setup.opponent_side is None:
        return myopic_opponent
    seeds = ([seeded.seed, seeded.stream, seeded.number, 0, game + 1] for game in range(games))
    opponents = [SimulatedPlayer(setup.config, setup.opponent_side, seed, seeded.resources) for seed in seeds]
    executed: list[Action | None] = [None] * games

    def decide(states: Array, constants: Constants) -> Actions:
        for game, state in enumerate(swapped(states)):
            executed[game] = opponents[game].decide(state, executed[game], float(constants.step_s))
        return cast(Actions, np.array(executed))

    return decide


def _add_flights(flights: Flights, model: ValueModel, discount: float, evaluation: Evaluation) -> None:
    """Uses as samples those logged steps in which this policy would have acted as the drone did."""
    policy = model.policy()
    agrees = policy.actions(flights.before) == flights.actions
    before, after = flights.before[agrees], flights.after[agrees]
    costs = np.array([stage_cost(state, policy.constants) for state in after])
    evaluation.add_steps(policy.features, before, after, costs, discount)
