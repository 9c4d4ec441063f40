"""Proximal policy optimisation (Schulman et al., arXiv 1707.06347), with Gaussian exploration."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from quadgame.errors import InputError
from quadgame.lab.hockey.train import cloning
from quadgame.lab.hockey.train.league import League
from quadgame.lab.hockey.train.optimiser import Optimiser, apply, cosine_decay, jnp, new_layers
from quadgame.lab.hockey.train.training_run import Checkpoint, TrainingRun
from quadgame.planners.hockey.models import load_learned
from quadgame.planners.hockey.network import Floats, Network, network_of
from quadgame.planners.hockey.policy import senses_network
from quadgame.planners.player import PlannerSpec

DECISIONS = 128  # in each game, between updates

# The opponents that are called game by game, each with its share of the tables.
_PLANNERS = (
    (PlannerSpec(name="scripted_rusher"), 1 / 32),
    (PlannerSpec(name="still"), 1 / 64),
    (PlannerSpec(name="mpc", work_cap=1), 1 / 128),
)
_GUEST_SHARE = 1 / 8
_SNAPSHOT_EVERY = 10  # iterations

_CRITIC_HIDDEN = (128, 128)
_DISCOUNT, _TRACE = 0.992, 0.9  # per decision
_CLIP = 0.2
_ANCHOR = 2.0  # a pull towards the first policy, which keeps its defence
_EPOCHS, _BATCH = 2, 2048
_ACTOR_RATE, _CRITIC_RATE = 1.5e-4, 1e-3
_FIRST_NOISE, _LAST_NOISE = 0.12, 0.05  # shares of the top speed
_CRITIC_ALONE = 0.02  # the share of the run before the actor learns; an untrained critic would harm it


def _actor_loss(
    layers: Any, features: Any, taken: Any, means: Any, advantages: Any, firsts: Any, noise: Any
) -> Any:
    now = apply(layers, features)
    ratio = jnp.exp(jnp.minimum(((taken - means) ** 2 - (taken - now) ** 2).sum(1) / (2 * noise**2), 3.0))
    gain = jnp.minimum(ratio * advantages, jnp.clip(ratio, 1 - _CLIP, 1 + _CLIP) * advantages)
    beyond_top_speed = jnp.maximum(jnp.abs(now) - 1, 0)  # the action is clipped there, and has no gradient
    return (0.1 * beyond_top_speed**2 + _ANCHOR * (now - firsts) ** 2).mean() - gain.mean()


def _critic_loss(layers: Any, features: Any, returns: Any) -> Any:
    return ((apply(layers, features)[:, 0] - returns) ** 2).mean()


def advantages_of(rewards: Floats, going_on: Floats, values: Floats) -> Floats:
    """Generalised advantage estimates by decision and game. `values` has one row more."""
    advantages = rewards + _DISCOUNT * going_on * values[1:] - values[:-1]
    for step in range(len(rewards) - 2, -1, -1):
        advantages[step] += _DISCOUNT * _TRACE * going_on[step] * advantages[step + 1]
    return advantages


class Ppo:
    def __init__(self, league: League, first: Network, rng: np.random.Generator) -> None:
        self._league, self._first, self._rng = league, first, rng
        self._actor = Optimiser(first.layers(), _actor_loss)
        self._critic = Optimiser(new_layers([first.sizes[0], *_CRITIC_HIDDEN, 1], rng), _critic_loss)

    def policy(self) -> Network:
        return network_of(self._actor.parameters)

    def improve(self, done: float) -> None:
        """Plays DECISIONS in every game and learns from them. `done` is the share of the run behind us."""
        noise = _FIRST_NOISE + done * (_LAST_NOISE - _FIRST_NOISE)
        features, taken, means, advantages, returns = self._experience(noise, done)
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-6)
        targets = taken, means, advantages, self._first(features.T.copy()).T
        for _ in range(_EPOCHS):
            for batch in self._rng.permutation(len(features)).reshape(-1, _BATCH):
                seen = features[batch]
                self._critic.step(cosine_decay(_CRITIC_RATE, done), seen, returns[batch])
                if done >= _CRITIC_ALONE:
                    rate = cosine_decay(_ACTOR_RATE, done)
                    self._actor.step(rate, seen, *(part[batch] for part in targets), noise)

    def _experience(self, noise: float, done: float) -> list[Floats]:
        league, policy, critic = self._league, self.policy(), network_of(self._critic.parameters)
        league.draw_opponents(policy)
        steps = []
        for _ in range(DECISIONS):
            seen = league.features
            means = policy(seen)
            taken = means + noise * self._rng.standard_normal(means.shape, np.float32)
            steps.append((seen.T, taken.T, means.T, critic(seen)[0], *league.play(taken, done)))
        features, taken, means, values, rewards, going_on = map(np.stack, zip(*steps, strict=True))
        advantages = advantages_of(rewards, going_on, np.vstack([values, critic(league.features)]))
        parts = features, taken, means, advantages, advantages + values
        return [np.ascontiguousarray(part.reshape(-1, *part.shape[2:])) for part in parts]


def _start(run: TrainingRun) -> Network:
    arguments = run.arguments
    if arguments.logs:
        *_, (_, networks) = cloning.plain(run)
        return networks["policy"]
    learned = load_learned(
        arguments.resume or arguments.clone, "selfplay" if arguments.resume else "bc", run.rules
    )
    if learned.shape != cloning.FEATURE_SHAPE:
        raise InputError(
            f"{learned.name} is the post's network; self-play needs a clone made without --preset"
        )
    return senses_network(learned)


def self_play(run: TrainingRun) -> Iterator[Checkpoint]:
    arguments, first = run.arguments, _start(run)
    guests = [(run.config.planners["red"], _GUEST_SHARE)] if arguments.red else []
    planners = [
        (math.ceil(share * arguments.tables), run.players(spec)) for spec, share in (*_PLANNERS, *guests)
    ]
    league = League(run.setups(arguments.tables), planners, first, run.rng)
    ppo = Ppo(league, first, run.rng)
    for iteration in run.count(arguments.iterations, "self-play"):
        ppo.improve(iteration / arguments.iterations)
        if (iteration + 1) % _SNAPSHOT_EVERY == 0:
            league.pool.append(ppo.policy())
        yield cloning.FEATURE_SHAPE, {"policy": ppo.policy()}
    scored, conceded = league.games.goals.sum(axis=0).tolist()
    decisions = arguments.iterations * arguments.tables * DECISIONS
    run.summary |= {
        "decisions": decisions,
        "pool": len(league.pool),
        "scored": scored,
        "conceded": conceded,
    }
