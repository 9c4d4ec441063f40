"""Adds one step's cost to the score of every lane."""

from quadgame.games.quad.constants import OWN
from quadgame.games.quad.cost import TAIL_OTHER_ANGLE, TAIL_OWN_ANGLE
from quadgame.games.quad.layout import OPPONENT, YAW, X, Y, Z
from quadgame.planners.quad.mppi.batch import (
    FAR,
    LANES,
    ONE,
    PI,
    ZERO,
    Batch,
    grown,
    singles,
    vectorised,
    wrapped,
)
from quadgame.planners.quad.objective import CAPTURE_WEIGHT

_CAPTURED, _OWN_ANGLE, _OTHER_ANGLE = singles(2 * CAPTURE_WEIGHT, TAIL_OWN_ANGLE, TAIL_OTHER_ANGLE)


@vectorised
def add_stage_cost(batch: Batch) -> None:
    """The built-in cost, as `games.quad.cost.cost_of` gives it."""
    rules, state = batch.rules, batch.state
    for lane in range(LANES):
        batch.z_safe[lane] = ZERO
    for box in range(rules.box_count):
        x_low, x_high, y_low, y_high, top = grown(rules.boxes[box], rules.obstacle_band)
        for lane in range(LANES if top < FAR else 0):
            x, y = state[X, lane], state[Y, lane]
            near = (x > x_low) & (x < x_high) & (y > y_low) & (y < y_high)
            batch.z_safe[lane] = max(batch.z_safe[lane], top if near else ZERO)
    for lane in range(LANES):
        bearing, distance, z_safe = batch.bearing[lane], batch.range[lane], batch.z_safe[lane]
        angles = abs(wrapped(state[YAW, lane] - bearing)) + abs(
            wrapped(state[OPPONENT + YAW, lane] - bearing)
        )
        cost = rules.angle_weight * (angles / PI - ONE)
        cost += rules.near_weight * max(rules.near_range - distance, ZERO)
        cost += rules.far_weight * max(distance - rules.far_range, ZERO)
        z, other_z = state[Z, lane], state[OPPONENT + Z, lane]
        level = max(abs(z - other_z) - rules.height_band, ZERO)
        climb = max(z_safe, other_z) - z if z < z_safe else ZERO
        batch.scores[lane] += cost + (climb if z_safe > ZERO else level)


@vectorised
def add_capture(batch: Batch) -> None:
    """Adds the cost of the range until somebody has captured, and that of the capture from then on."""
    rules, state, dt = batch.rules, batch.state, batch.dt
    any_angle = not rules.capture_on_tail
    for player in range(2):
        yaw, other_yaw = player * OPPONENT + YAW, (1 - player) * OPPONENT + YAW
        turned, sign = (ZERO, -ONE) if player == OWN else (PI, ONE)
        for lane in range(LANES if rules.captures[player] else 0):
            bearing = batch.bearing[lane] + turned
            behind = abs(wrapped(state[yaw, lane] - bearing)) < _OWN_ANGLE
            behind &= abs(wrapped(state[other_yaw, lane] - bearing)) < _OTHER_ANGLE
            holds = (batch.range[lane] < rules.capture_range) & (behind | any_angle)
            held = batch.held[player, lane] = batch.held[player, lane] + dt if holds else ZERO
            wins = holds & (held >= rules.capture_s) & (batch.outcome[lane] == ZERO)
            batch.outcome[lane] = sign if wins else batch.outcome[lane]
    for lane in range(LANES):
        outcome = batch.outcome[lane]
        batch.scores[lane] += (
            batch.range_weight * batch.range[lane] if outcome == ZERO else _CAPTURED * outcome
        )
