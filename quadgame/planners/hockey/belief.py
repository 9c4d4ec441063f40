"""What `mpc` believes about the table and the opponent, and how that prepares each tick's batch."""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.hockey.layout import OPPONENT, PUCK, RED, X, Y
from quadgame.games.hockey.physics import beyond_reach, glide, in_goal, seen_from, within_reach
from quadgame.games.hockey.records import Disc, Record, clamp, load, new_record, norm, store
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.hockey.batch import STEPS
from quadgame.planners.hockey.bounces import BOUNCES, learn_bounces
from quadgame.planners.hockey.forecast import BUSY_SPEED, forecast
from quadgame.planners.hockey.foresight import FORESIGHT, foresee, new_foresight
from quadgame.planners.hockey.sampler import age_plans, begin_tick, best_target
from quadgame.planners.hockey.stance import STANCE, choose_stance

_ACTIVITY_KEPT = 0.75  # each time that the puck goes over to the opponent
_SHOT_MARGIN = 1.2  # the next shot may be this much harder than those seen
_PLAYABLE_SPEED = 1.0  # m/s, of a puck that a person would strike
_JITTER_FADES_S = 0.015
_MOST_JITTER = 0.15  # m/s; a greater jump is a contact, not an error

BELIEF = np.dtype(
    [
        ("foresight", FORESIGHT),
        ("stance", STANCE),
        ("bounces", BOUNCES),
        ("last_puck", "f8", 4),
        ("jitter", "f8"),  # m/s: the recent jumps of the puck's tracked velocity
        ("shots_seen", "i8"),
        ("boldness_scale", "f8"),  # halved by each goal conceded, and doubled by each scored
    ]
)


def new_belief(rules: HockeyRules) -> Record:
    belief = new_record(BELIEF, foresight=new_foresight(rules), boldness_scale=1.0)
    belief["stance"]["place"], belief["stance"]["hardest_shot"] = rules.home, rules.max_puck_speed
    return belief


@kernel
def _update(belief: Record, batch: Record, puck: Disc, opponent: Disc, dt: float) -> None:
    """Learns the opponent's habits, and how far the tracker can be trusted just now."""
    physics, last, stance = belief.foresight.physics, load(belief.last_puck), belief.stance
    store(belief.last_puck, puck)
    batch.opponent_unseen = opponent.y == 0 and opponent.vy == 0  # noise moves any tracked mallet
    if batch.opponent_unseen:  # a person reaches the centre line, and a hit there shows a lag later
        batch.opponent_reaches = -physics.puck_radius - _PLAYABLE_SPEED * physics.lag
    else:
        batch.opponent_reaches = min(batch.opponent_reaches, opponent.x - physics.contact)
    if dt <= 0:
        return
    expected = glide(physics, last, min(dt, 0.05))
    jitter = min(norm(puck.vx - expected.vx, puck.vy - expected.vy), _MOST_JITTER)
    belief.jitter = max(jitter, belief.jitter * math.exp(-dt / _JITTER_FADES_S))
    impact = jitter == _MOST_JITTER or norm(puck.vx - last.vx, puck.vy - last.vy) > _MOST_JITTER
    learn_bounces(belief.bounces, belief.foresight, puck, opponent, impact)
    batch.physics.wall_restitution = physics.wall_restitution
    batch.physics.wall_tangential = physics.wall_tangential
    batch.physics.mallet_restitution = physics.mallet_restitution
    if last.x > 0 >= puck.x and puck.vx < -1.0:
        speed, weight = _SHOT_MARGIN * norm(puck.vx, puck.vy), max(2 / (belief.shots_seen + 3), 0.02)
        stance.hardest_shot = max(speed, stance.hardest_shot + weight * (speed - stance.hardest_shot))
        belief.shots_seen += 1
    if in_goal(physics, puck) and not in_goal(physics, last):
        belief.boldness_scale = clamp(belief.boldness_scale * (2.0 if puck.x > 0 else 0.5), 0.125, 1.0)
    if last.x < 0 <= puck.x:
        batch.opponent_moves *= _ACTIVITY_KEPT
        batch.opponent_attacks *= _ACTIVITY_KEPT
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
    """If a shot arrives within `urgent_s`, moves the stance to the nearest place in its path."""
    for step in range(round(urgent_s / batch.step_s)):
        puck = load(batch.untouched[step])
        if puck.vx < -1.0 and puck.x + puck.vx * batch.step_s < mallet.x + physics.contact:
            slope = puck.vy / puck.vx
            if abs(puck.y - slope * (puck.x + physics.half_length)) < physics.half_goal + physics.puck_radius:
                miss = (puck.y + slope * (mallet.x - puck.x) - mallet.y) / (1 + abs(slope))
                x, y = mallet.x - miss * np.sign(slope), mallet.y + miss
                batch.stance[X], batch.stance[Y] = within_reach(physics, x, y)
            return


@kernel
def prepare_tick(
    belief_box: Record,
    style_box: Record,
    sampler_box: Record,
    batch_box: Record,
    paths: Record,
    state: Array,
    executed: tuple[float, ...],
    dt: float,
) -> bool:
    """Readies the sampler, the batch and `paths[0]`. False if no plan could reach the puck."""
    belief, style, sampler, batch = belief_box[0], style_box[0], sampler_box[0], batch_box[0]
    foresight = belief.foresight
    foresee(foresight, state, executed, dt)
    _update(belief, batch, load(state, PUCK), load(state, OPPONENT), dt)
    age_plans(sampler, batch, dt)
    puck, strike_due = forecast(batch, foresight, state, style.anticipation_s)
    shot_x, shot_y = _next_shot_from(foresight.physics, batch)
    boldness = style.boldness * belief.boldness_scale * min(2 * batch.opponent_attacks, 1.0)
    choose_stance(belief.stance, foresight.physics, style, shot_x, shot_y, boldness)
    batch.stance[X], batch.stance[Y] = belief.stance.place[X], belief.stance.place[Y]
    _block_if_urgent(foresight.physics, batch, load(foresight.mallet), style.urgent_s)
    velocity_error = style.velocity_doubt + style.surprise_doubt * belief.jitter
    velocity_error += strike_due * style.strike_doubt
    position_error = max(style.position_doubt, foresight.physics.noise / 2) + velocity_error * foresight.lag
    deviations = (
        position_error,
        velocity_error,
        style.lag_doubt_s + style.scatter_doubt * math.sqrt(foresight.scatter),
    )
    return begin_tick(sampler, batch, paths[0], puck, load(foresight.mallet), deviations)


@kernel
def action(belief_box: Record, sampler_box: Record, batch_box: Record) -> tuple[float, float]:
    foresight = belief_box[0].foresight
    x, y = best_target(sampler_box[0], batch_box[0])
    return within_reach(foresight.physics, x - foresight.offset[X], y - foresight.offset[Y])
