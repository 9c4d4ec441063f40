"""Behavioural cloning: plain, and with DAgger (Ross et al., arXiv 1011.0686)."""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import SIDES
from quadgame.games.hockey.layout import BLUE, RED, X, Y
from quadgame.games.hockey.records import Record, load
from quadgame.lab.hockey.train.episodes import TEST, TRAINING, Episodes, Indices, read_logs, simulate
from quadgame.lab.hockey.train.games import Games, PlannerGroup, PolicyGroup, RandomOrders, ScriptedGroup
from quadgame.lab.hockey.train.optimiser import Batch, Regression, pick, robust_error, squared_error
from quadgame.lab.hockey.train.training_run import Checkpoint, TrainingRun
from quadgame.planners.hockey.foresight import foresee, new_foresight
from quadgame.planners.hockey.models import Shape
from quadgame.planners.hockey.network import Floats
from quadgame.planners.hockey.observation import FEATURES, shares_for, write_features
from quadgame.planners.hockey.windows import ACTION, ORDER, POSITIONS, samples_of

FEATURE_SHAPE = Shape(design="senses")
_POST = Shape(design="window", window=100)
_HIDDEN, _POST_HIDDEN = [128, 128], [100, 100]

_SAMPLES, _STEPS, _ROUNDS = 320_000, 40_000, 5
_RATE = 2e-3
_MOST_EPOCHS = 50  # unless --steps says otherwise
_GAMES = 128
_PERSON_SHARE, _SCRIPTED_SHARE = 0.25, 0.375  # of the games, with --any-table
_RANDOM_ORDERS_PER_S = 0.1
_MEASURED = 10_000


@kernel
def _episode_features(foresight: Record, rows: Floats, features: Floats, shares: Floats) -> None:
    for frame in range(len(rows)):
        state, executed = rows[frame, :ORDER].astype(np.float64), rows[frame - 1, ORDER:].astype(np.float64)
        foresee(foresight, state, load(executed), foresight.physics.frame if frame else 0.0)
        write_features(foresight, state, features[frame])
        order = load(rows[frame, ORDER:].astype(np.float64))
        shares[frame, X], shares[frame, Y] = shares_for(foresight, order)


def _post_batch(episodes: Episodes, moments: Indices) -> Batch:
    samples = samples_of(episodes.windows(_POST.window)[moments - _POST.window + 1])
    return samples[..., POSITIONS].reshape(len(moments), -1), samples[:, -1, ACTION]


def _steps(run: TrainingRun, cases: int) -> int:
    return int(run.arguments.steps or min(_STEPS, _MOST_EPOCHS * cases // 512 + 100))


def plain(run: TrainingRun) -> Iterator[Checkpoint]:
    arguments = run.arguments
    if arguments.logs:
        episodes = read_logs(run, [arguments.side])
    else:
        episodes = simulate(
            run, run.setups(1, exact=True)[0], run.lineup(SIDES), ["blue"], arguments.samples or _SAMPLES, 0.0
        )
    batch: Callable[[Indices], Batch]
    if arguments.preset == "post":
        shape, hidden, error = _POST, _POST_HIDDEN, squared_error
        batch = functools.partial(_post_batch, episodes)
    else:
        shape, hidden, error = FEATURE_SHAPE, _HIDDEN, robust_error
        features, shares = (np.empty((len(episodes.rows), size), np.float32) for size in (FEATURES, 2))
        foresight = new_foresight(run.rules)
        for span in map(slice, episodes.starts, episodes.ends):
            _episode_features(foresight, episodes.rows[span], features[span], shares[span])
        batch = pick(features, shares)
    trained, tested = (episodes.moments(part, shape.window - 1, 0) for part in (TRAINING, TEST))
    regression = Regression(batch, trained, arguments.layers or hidden, error, run.rng)
    for network in regression.stages(run, "cloning", trained, _steps(run, len(trained)), _RATE):
        yield shape, {"policy": network}
    inputs, labels = batch(run.rng.choice(tested, _MEASURED))
    test_mse = float(np.mean((network(inputs.T.copy()).T - labels) ** 2))
    run.summary |= {
        "samples": len(episodes.rows),
        "episodes": len(episodes.starts),
        "test_mse": round(test_mse, 5),
    }


def dagger(run: TrainingRun) -> Iterator[Checkpoint]:
    """The teacher plays the first round. Then the clone does, and learns what the teacher would have done."""
    arguments, rng, everywhere = run.arguments, run.rng, slice(None)
    rounds = 1 + (arguments.dagger or _ROUNDS)
    decisions = max((arguments.samples or _SAMPLES) // (rounds * _GAMES), 1)
    people = _GAMES if "red" not in run.config.planners else round(_PERSON_SHARE * _GAMES) if run.span else 0
    setups = [setup._replace(person=game < people) for game, setup in enumerate(run.setups(_GAMES))]
    games, (new_teacher, new_opponent) = Games(setups, rng, held=True), run.lineup(SIDES)
    robots, scripted = (
        slice(people, None),
        min(people + round(_SCRIPTED_SHARE * _GAMES * bool(run.span)), _GAMES),
    )
    configured, varied = slice(scripted, None), ScriptedGroup(games, slice(people, scripted), RED, rng)
    teacher, pupil = PlannerGroup(games, everywhere, BLUE, new_teacher), PolicyGroup(games, everywhere, BLUE)
    opponent = PlannerGroup(games, configured, RED, new_opponent)
    explorers = RandomOrders(games, robots, RED, _RANDOM_ORDERS_PER_S, rng)
    features, shares = (np.empty((rounds, decisions, _GAMES, size), np.float32) for size in (FEATURES, 2))
    batch = pick(features.reshape(-1, FEATURES), shares.reshape(-1, 2))
    steps, clone = _steps(run, shares.size // 2), None
    for number in range(rounds):
        goals_before, name = games.goals.sum(axis=0), f"round {number + 1} of {rounds}"
        for decision in run.count(decisions, f"{name}: playing"):
            seen = pupil.features()
            advice = pupil.shares(teacher.decide())
            features[number, decision], shares[number, decision] = seen.T, advice.T
            pupil.steer(advice if clone is None else clone(seen))
            games.actions[configured, RED] = opponent.decide()
            varied.steer()
            explorers.inject()
            games.step()
        cases = np.arange((number + 1) * decisions * _GAMES)
        if clone is None:
            regression = Regression(batch, cases, arguments.layers or _HIDDEN, robust_error, rng)
        share = 2 * (number + 1) / (rounds * (rounds + 1))  # of the steps: as many passes in every round
        for clone in regression.stages(run, f"{name}: learning", cases, round(share * steps) + 1, _RATE):
            yield FEATURE_SHAPE, {"policy": clone}
    scored, conceded = (games.goals.sum(axis=0) - goals_before).tolist()
    run.summary |= {"samples": len(cases), "last_round_scored": scored, "last_round_conceded": conceded}
