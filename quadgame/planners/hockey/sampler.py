"""Proposes plans a round at a time, and keeps the best from tick to tick.

Most lanes try a new plan on the expected state. The best of those are finalists in the next round, where
each is tried on several perturbed states. A plan becomes the best only by its mean score there, so one that
depends on an exact state estimate is never chosen.
"""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.layout import X, Y
from quadgame.games.hockey.physics import beyond_reach, within_reach
from quadgame.games.hockey.records import Disc, Record, clamp, load, new_record, store
from quadgame.games.hockey.rng import new_seed, uniform
from quadgame.planners.hockey.batch import (
    FIRST_UNTIL,
    FIRST_X,
    FIRST_Y,
    LANES,
    PLAN_SIZE,
    SECOND_UNTIL,
    SECOND_X,
    SECOND_Y,
    SHORT_STEPS,
    STEPS,
    write,
)

FINALISTS, SCENARIOS = 6, 8
_TRIALS = FINALISTS * SCENARIOS  # the first lanes
FRESH_PER_ROUND = LANES - _TRIALS
_VARIED_UNTIL = _TRIALS + 96  # then the lanes that vary a good plan; the rest are drawn anew
_POOL = 8192
_SHOT_SPEED, _SHOT_STEPS = 1.2, 12  # a faster puck that comes within reach sooner is a shot

SAMPLER = np.dtype(
    [
        ("seed", "u8"),
        ("phase", "f8"),  # s since the first step began
        ("mallet", "f4", 4),
        ("best_score", "f8"),
        ("best", "f4", PLAN_SIZE),
        ("finalists", "f4", (FINALISTS, PLAN_SIZE)),
        ("contacts", "i8", STEPS),  # the steps at which the untouched puck can be reached,
        ("contact_count", "i8"),
        ("scenarios", "f4", (SCENARIOS, 5)),  # standard errors of the puck's four slots and of the lag
        ("normal", "f4", _POOL + 8 * LANES),  # drawn once, read from random places
        ("uniform", "f4", _POOL + 8 * LANES),
    ]
)


def new_sampler(rng: np.random.Generator) -> Record:
    # Columns of a Hadamard matrix: the scenarios' errors are uncorrelated, and add up to none.
    signs = np.array(
        [[(-1) ** (row & column).bit_count() for column in (1, 2, 4, 7, 3)] for row in range(SCENARIOS)]
    )
    size = SAMPLER["normal"].shape
    return new_record(
        SAMPLER, seed=new_seed(rng), scenarios=signs, normal=rng.normal(size=size), uniform=rng.random(size)
    )


@kernel
def age_plans(sampler: Record, batch: Record, dt: float) -> None:
    """Moves the plans and the steps on by `dt`."""
    passed = math.floor((sampler.phase + dt) / batch.step_s + 0.05)
    sampler.phase += dt - passed * batch.step_s
    batch.durations[:SHORT_STEPS], batch.durations[SHORT_STEPS:] = batch.step_s, batch.long_step_s
    batch.durations[0] -= sampler.phase
    _age(sampler.best, passed)
    for plan in sampler.finalists:
        _age(plan, passed)


@kernel
def _age(plan: Record, steps: int) -> None:
    plan[FIRST_UNTIL] = max(plan[FIRST_UNTIL] - steps, 0)
    plan[SECOND_UNTIL] = max(plan[SECOND_UNTIL] - steps, 0)


@kernel
def begin_tick(
    sampler: Record,
    batch: Record,
    start: Record,
    puck: Disc,
    mallet: Disc,
    deviations: tuple[float, float, float],
) -> bool:
    """Sets where every lane starts, and says whether the untouched puck comes within reach."""
    position_error, velocity_error, lag_error = deviations
    for lane in range(LANES):
        errors, spread = sampler.scenarios[lane % SCENARIOS], 1.0 if lane < _TRIALS else 0.0
        x, y, vx, vy = load(errors)
        position, velocity = spread * position_error, spread * velocity_error
        late = spread * lag_error * errors[-1]
        x, y = puck.x + position * x + puck.vx * late, puck.y + position * y + puck.vy * late
        write(start.puck, lane, Disc(x, y, puck.vx + velocity * vx, puck.vy + velocity * vy))
        write(start.mallet, lane, mallet)
    store(sampler.mallet, mallet)
    sampler.contact_count = 0
    for step in range(SHORT_STEPS):
        if beyond_reach(batch.physics, load(batch.untouched[step])) < 0:
            sampler.contacts[sampler.contact_count] = step
            sampler.contact_count += 1
    sampler.best_score = -math.inf
    for slot in range(PLAN_SIZE):  # the best plan is scored again, and so is doing nothing
        sampler.finalists[-1, slot], sampler.finalists[-2, slot] = sampler.best[slot], sampler.best[slot]
    _age(sampler.finalists[-2], STEPS)
    if not sampler.contact_count:
        _age(sampler.best, STEPS)
    return bool(sampler.contact_count)


@kernel
def is_shot_coming(sampler_box: Record, batch_box: Record) -> bool:
    """Whether a fast puck is about to reach the mallet. Call `begin_tick` first."""
    sampler, batch = sampler_box[0], batch_box[0]
    step = sampler.contacts[0]
    puck = load(batch.untouched[step])
    return bool(step < _SHOT_STEPS and puck.vx < -_SHOT_SPEED and puck.x > sampler.mallet[X])


@kernel(forceinline=True)
def _put(
    batch: Record, lane: int, first: tuple[float, float, float], second: tuple[float, float, float]
) -> None:
    plans = batch.plans
    plans[FIRST_X, lane], plans[FIRST_Y, lane] = within_reach(batch.physics, first[X], first[Y])
    plans[SECOND_X, lane], plans[SECOND_Y, lane] = within_reach(batch.physics, second[X], second[Y])
    plans[FIRST_UNTIL, lane] = np.floor(clamp(first[-1], 0.0, STEPS) + 0.5)
    plans[SECOND_UNTIL, lane] = np.floor(clamp(second[-1], 0.0, STEPS) + 0.5)


@kernel
def _vary(sampler: Record, batch: Record, start: int) -> None:
    """Perturbs good plans, by anything from a fraction of a millimetre to a few centimetres."""
    for lane in range(_TRIALS, _VARIED_UNTIL):
        plan = sampler.finalists[lane // 2 % FINALISTS][:] if lane % 2 else sampler.best[:]
        noise, share = sampler.normal[start + 6 * lane :], sampler.uniform[start + lane]
        size, steps = 0.0005 + 0.05 * share**3, 0.25 + 1.7 * share * share
        x, y, until = plan[FIRST_X], plan[FIRST_Y], plan[FIRST_UNTIL]
        first = x + size * noise[0], y + size * noise[1], until + steps * noise[2]
        x, y, until = plan[SECOND_X], plan[SECOND_Y], plan[SECOND_UNTIL]
        second = x + size * noise[3], y + size * noise[4], until + steps * noise[5]
        _put(batch, lane, first, second)


@kernel
def _draw(sampler: Record, batch: Record, start: int) -> None:
    """Draws new plans: wait behind a place where the puck can be reached, then drive through it."""
    size = 2 * batch.physics.speed_x**2 / batch.physics.acceleration + 3 * batch.physics.contact
    for lane in range(_VARIED_UNTIL, LANES):
        noise, share = sampler.normal[start + 6 * lane :], sampler.uniform[start + 6 * lane :]
        step = sampler.contacts[int(share[0] * 0.999 * sampler.contact_count)]
        puck = load(batch.untouched[step])
        forward, aside = 1.0 + 0.6 * noise[0], 0.7 * noise[1]
        length = math.sqrt(forward * forward + aside * aside) + 1e-6
        x = puck.x - batch.physics.contact * forward / length
        y = puck.y - batch.physics.contact * aside / length
        aside += 0.4 * noise[2]
        run_up, through = 0.25 * size * share[1], 0.4 * size * share[2]
        swing = math.sqrt(2 * run_up / batch.physics.acceleration) / batch.step_s + 1.3 * noise[3]
        if share[3] < 0.2:  # a detour
            first = (
                sampler.mallet[X] + 0.2 * size * noise[4],
                sampler.mallet[Y] + 0.2 * size * noise[5],
                step * share[4],
            )
        else:
            first = x - run_up * forward, y - run_up * aside, step - swing
        _put(batch, lane, first, (x + through * forward, y + through * aside, step + 1 + 4 * share[5] ** 2))


@kernel
def propose(sampler_box: Record, batch_box: Record) -> None:
    sampler, batch = sampler_box[0], batch_box[0]
    for lane in range(_TRIALS):
        for slot in range(PLAN_SIZE):
            batch.plans[slot, lane] = sampler.finalists[lane // SCENARIOS, slot]
    _vary(sampler, batch, int(uniform(sampler, 0.0, _POOL)))
    _draw(sampler, batch, int(uniform(sampler, 0.0, _POOL)))


@kernel
def select(sampler_box: Record, batch_box: Record) -> None:
    """Reads the scores: keeps a finalist that beats the best, and picks the next finalists."""
    sampler, batch = sampler_box[0], batch_box[0]
    for finalist in range(FINALISTS):
        mean = 0.0
        for scenario in range(SCENARIOS):
            mean += batch.scores[finalist * SCENARIOS + scenario] / SCENARIOS
        if mean > sampler.best_score:
            sampler.best_score = mean
            for slot in range(PLAN_SIZE):
                sampler.best[slot] = sampler.finalists[finalist, slot]
    for finalist in range(FINALISTS):  # the winner of each stretch of lanes, which keeps them diverse
        first = winner = _TRIALS + finalist * FRESH_PER_ROUND // FINALISTS
        for lane in range(first, _TRIALS + (finalist + 1) * FRESH_PER_ROUND // FINALISTS):
            if batch.scores[lane] > batch.scores[winner]:
                winner = lane
        for slot in range(PLAN_SIZE):
            sampler.finalists[finalist, slot] = batch.plans[slot, winner]


@kernel
def best_target(sampler: Record, batch: Record) -> tuple[float, float]:
    best = sampler.best
    if best[FIRST_UNTIL] > 0:
        return best[FIRST_X], best[FIRST_Y]
    return (best[SECOND_X], best[SECOND_Y]) if best[SECOND_UNTIL] > 0 else (batch.stance[X], batch.stance[Y])
