"""All that a sampling planner works out once per tick, before its first round and after its last."""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.hockey.layout import OPPONENT, PUCK, RED, X, Y
from quadgame.games.hockey.physics import (
    Disc,
    Record,
    beyond_reach,
    clamp,
    glide,
    in_goal,
    load,
    new_record,
    norm,
    seen_from,
    store,
    within_reach,
)
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.hockey.batch import STEP_S, STEPS
from quadgame.planners.hockey.bounces import BOUNCES, learn_bounces
from quadgame.planners.hockey.forecast import BUSY_SPEED, forecast
from quadgame.planners.hockey.foresight import FORESIGHT, foresee, new_foresight
from quadgame.planners.hockey.sampler import age_plans, begin_tick, best_target
from quadgame.planners.hockey.stance import STANCE, choose_stance

_HABIT_KEPT = 0.75  # each time that the puck goes over to the opponent
_SHOT_MARGIN = 1.2  # the next shot may be this much harder than those seen
_SURPRISE_FADES_S = 0.015
_MOST_SURPRISE = 0.15  # m/s; a greater jump is a contact, not an error

OUTLOOK = np.dtype(
    [
        ("foresight", FORESIGHT),
        ("stance", STANCE),
        ("bounces", BOUNCES),
        ("last_puck", "f8", 4),
        ("surprise", "f8"),  # how much the puck's tracked velocity has been jumping about
        ("shots_seen", "i8"),
        ("nerve", "f8"),  # of the style's boldness: halved by each goal conceded, doubled by each scored
    ]
)


def new_outlook(rules: HockeyRules) -> Record:
    outlook = new_record(OUTLOOK, foresight=new_foresight(rules), nerve=1.0)
    outlook["stance"]["place"], outlook["stance"]["hardest_shot"] = rules.home, rules.max_puck_speed
    return outlook


@kernel
def _study(outlook: Record, batch: Record, puck: Disc, opponent: Disc, dt: float) -> None:
    """Learns the opponent's habits, and how far the tracker can be trusted just now."""
    physics, last, stance = outlook.foresight.physics, load(outlook.last_puck), outlook.stance
    store(outlook.last_puck, puck)
    if dt <= 0:
        return
    expected = glide(physics, last, min(dt, 0.05))
    surprise = min(norm(puck.vx - expected.vx, puck.vy - expected.vy), _MOST_SURPRISE)
    outlook.surprise = max(surprise, outlook.surprise * math.exp(-dt / _SURPRISE_FADES_S))
    jolted = surprise == _MOST_SURPRISE or norm(puck.vx - last.vx, puck.vy - last.vy) > _MOST_SURPRISE
    learn_bounces(outlook.bounces, outlook.foresight, puck, opponent, jolted)
    batch.physics.wall_restitution = physics.wall_restitution
    batch.physics.wall_tangential = physics.wall_tangential
    batch.physics.mallet_restitution = physics.mallet_restitution
    if last.x > 0 >= puck.x and puck.vx < -1.0:
        speed, weight = _SHOT_MARGIN * norm(puck.vx, puck.vy), max(2 / (outlook.shots_seen + 3), 0.02)
        stance.hardest_shot = max(speed, stance.hardest_shot + weight * (speed - stance.hardest_shot))
        outlook.shots_seen += 1
    if in_goal(physics, puck) and not in_goal(physics, last):
        outlook.nerve = clamp(outlook.nerve * (2.0 if puck.x > 0 else 0.5), 0.125, 1.0)
    if last.x < 0 <= puck.x:
        batch.opponent_moves *= _HABIT_KEPT
        batch.opponent_attacks *= _HABIT_KEPT
    if norm(opponent.vx, opponent.vy) > BUSY_SPEED:
        batch.opponent_moves = 1.0
        if opponent.x < -physics.home_x - physics.contact and puck.x > 0:
            batch.opponent_attacks = 1.0


@kernel
def _next_shot_from(physics: Record, batch: Record) -> tuple[float, float]:
    for step in range(STEPS):
        puck = load(batch.untouched[step])
        if beyond_reach(physics, seen_from(RED, puck)) < 0 and not in_goal(physics, puck):
            return puck.x, puck.y
    return physics.contact - physics.reach_front, 0.0


@kernel
def _block_if_urgent(physics: Record, batch: Record, mallet: Disc, urgent_s: float) -> None:
    """Against a shot that leaves no time for more, the stance is the nearest place square in its path."""
    for step in range(round(urgent_s / STEP_S)):
        puck = load(batch.untouched[step])
        if puck.vx < -1.0 and puck.x + puck.vx * STEP_S < mallet.x + physics.contact:
            slope = puck.vy / puck.vx
            if abs(puck.y - slope * (puck.x + physics.half_length)) < physics.half_goal + physics.puck_radius:
                miss = (puck.y + slope * (mallet.x - puck.x) - mallet.y) / (1 + abs(slope))
                x, y = mallet.x - miss * np.sign(slope), mallet.y + miss
                batch.stance[X], batch.stance[Y] = within_reach(physics, x, y)
            return


@kernel
def look_ahead(
    outlook_box: Record,
    style_box: Record,
    sampler_box: Record,
    batch_box: Record,
    paths: Record,
    state: Array,
    executed: tuple[float, ...],
    dt: float,
) -> bool:
    """Readies the sampler, the batch and `paths[0]`. False if no plan could reach the puck."""
    outlook, style, sampler, batch = outlook_box[0], style_box[0], sampler_box[0], batch_box[0]
    foresight = outlook.foresight
    foresee(foresight, state, executed, dt)
    _study(outlook, batch, load(state, PUCK), load(state, OPPONENT), dt)
    age_plans(sampler, batch, dt)
    puck, strike_due = forecast(batch, foresight, state, style.anticipation_s)
    shot_x, shot_y = _next_shot_from(foresight.physics, batch)
    boldness = style.boldness * outlook.nerve * min(2 * batch.opponent_attacks, 1.0)
    choose_stance(outlook.stance, foresight.physics, style, shot_x, shot_y, boldness)
    batch.stance[X], batch.stance[Y] = outlook.stance.place[X], outlook.stance.place[Y]
    _block_if_urgent(foresight.physics, batch, load(foresight.mallet), style.urgent_s)
    velocity_doubt = (
        style.velocity_doubt + style.surprise_doubt * outlook.surprise + strike_due * style.strike_doubt
    )
    doubts = style.position_doubt + velocity_doubt * foresight.lag, velocity_doubt, style.lag_doubt_s + 0.0
    return begin_tick(sampler, batch, paths[0], puck, load(foresight.mallet), doubts)


@kernel
def action(outlook_box: Record, sampler_box: Record, batch_box: Record) -> tuple[float, float]:
    foresight = outlook_box[0].foresight
    x, y = best_target(sampler_box[0], batch_box[0])
    return within_reach(foresight.physics, x - foresight.offset[X], y - foresight.offset[Y])
