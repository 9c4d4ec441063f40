"""Batch policy iteration: play, evaluate with LSPE, act greedily on the result, and again."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import joblib
import numpy as np

from quadgame.config.schema import Config
from quadgame.errors import InputError
from quadgame.games.api import SIDES, Array
from quadgame.games.quad.constants import OTHER
from quadgame.games.quad.dynamics import nearest_legal
from quadgame.games.quad.simulation import Simulation
from quadgame.games.quad.starts import Starts
from quadgame.lab.match.runner import SeededGame, SimulatedPlayer, quietly
from quadgame.lab.quad.simulated_game import PlannerGroup, advance
from quadgame.lab.quad.train.lspe_logs import Flights
from quadgame.planners.quad.disturbances import Disturbances
from quadgame.planners.quad.evaluation import UPDATES, Evaluation, Traces
from quadgame.planners.quad.policy import GreedyPolicy
from quadgame.planners.quad.simulation import EXPLORATION, episode_steps, myopic_reply, simulate_games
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
    side: str
    plays_configured: bool  # against the other side's planner, rather than `myopic_opponent`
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
                _add_flights(setup.flights, model.policy(folder=setup.config.folder), discount, evaluation)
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
    policy = model.policy(folder=setup.config.folder)
    starts = _starts(policy, setup, seeded, games)
    evaluation, traces = Evaluation(len(model.weights)), Traces(policy.features, starts)
    play = _play(policy, starts, setup, seeded, EXPLORATION)
    for states, costs in itertools.islice(play, episode_steps(setup.discount)):
        traces.advance(states, costs, discount, evaluation)
    return evaluation


def _trial(model: ValueModel, setup: TrainingSetup) -> float:
    seeded = SeededGame(setup.config, setup.seed, 0, _TRIAL_STREAM)
    policy = model.policy(folder=setup.config.folder)
    play = _play(policy, _starts(policy, setup, seeded, min(setup.games, _TRIAL_GAMES)), setup, seeded, 0.0)
    return float(np.mean([costs.mean() for _, costs in itertools.islice(play, _TRIAL_STEPS)]))


def _starts(policy: GreedyPolicy, setup: TrainingSetup, seeded: SeededGame, games: int) -> Array:
    """Draws random starts. With logs, every other one is a state from a real flight."""
    rng = seeded.rng(0)
    starts = Starts("random", policy.rules).draw(games, rng)
    if setup.flights:
        for game in range(0, games, 2):
            starts[game] = nearest_legal(rng.choice(setup.flights.before), policy.constants)
    return starts


def _play(
    policy: GreedyPolicy, starts: Array, setup: TrainingSetup, seeded: SeededGame, exploration: float
) -> Iterator[tuple[Array, Array]]:
    config, reply = setup.config, myopic_reply
    if setup.plays_configured:
        other_side = SIDES[1 - SIDES.index(setup.side)]

        def new_player(game: int) -> SimulatedPlayer:
            seed = [seeded.seed, seeded.stream, seeded.number, 0, game + 1]
            return SimulatedPlayer(config, other_side, seed, seeded.resources)

        opponents = {OTHER: PlannerGroup(config, other_side, new_player, len(starts))}

        def reply(simulation: Simulation, gusts: Array) -> None:
            advance(simulation, opponents, policy.rules.step_s, gusts)

    seats = SIDES if setup.side == "blue" else SIDES[::-1]  # the learner is the simulation's blue
    profiles = {seats[SIDES.index(side)]: profile for side, profile in config.lineup.profiles.items()}
    simulation = policy.simulation(starts, profiles)
    return simulate_games(policy, simulation, setup.disturbances, seeded.rng(1), exploration, reply)


def _add_flights(flights: Flights, policy: GreedyPolicy, discount: float, evaluation: Evaluation) -> None:
    """Uses as samples those logged steps in which this policy would have acted as the drone did."""
    agrees = policy.actions(flights.before) == flights.actions
    before, after = flights.before[agrees], flights.after[agrees]
    evaluation.add_steps(policy.features, before, after, policy.objective(after), discount)
