"""The baseline: a state machine that guards, lines up behind a slow puck, strikes, and clears."""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import Array
from quadgame.games.hockey.guard import guard
from quadgame.games.hockey.layout import OPPONENT, X, Y
from quadgame.games.hockey.physics import beyond_reach, drive, glide, in_goal, within_reach
from quadgame.games.hockey.records import Disc, Record, boxed, clamp, load, new_record, norm
from quadgame.games.hockey.rng import new_seed, uniform
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.foresight import FORESIGHT, Foreseeing, foresee, new_foresight
from quadgame.settings import NonNegative, Share

GUARD, LINE_UP, STRIKE, CLEAR = range(4)

_STEP = 0.02  # s
_STEPS = 25
_RUN_UP = 0.07  # m
_CLEARANCE = 0.012  # m, when passing the puck

SCRIPT = np.dtype(
    [
        ("foresight", FORESIGHT),
        ("seed", "u8"),
        ("guard_x", "f8"),
        ("attack_speed", "f8"),
        ("bank_share", "f8"),
        ("mode", "i8"),
        ("aim_y", "f8"),  # on the far goal line; beyond the wall for a bank shot
    ]
)


@kernel
def _choose_aim(script: Record, opponent: Disc, puck: Disc) -> None:
    physics = script.foresight.physics
    corner = uniform(script, 0.6, 1.0) * (physics.half_goal - physics.puck_radius)
    if uniform(script, 0.0, 1.0) < script.bank_share:
        # A wall flattens the path, so the goal's mirror image lies further out than in a true mirror.
        wall = physics.half_width - physics.puck_radius
        flattening = physics.wall_tangential / physics.wall_restitution
        script.aim_y = math.copysign(wall + (wall - corner) * flattening, puck.y)
    else:
        script.aim_y = math.copysign(corner, uniform(script, -0.01, 0.01) - opponent.y)


@kernel
def _contact(script: Record, puck: Disc) -> tuple[float, float]:
    """Where the mallet's centre must touch the puck to send it at the aim."""
    physics = script.foresight.physics
    x, y = physics.half_length - puck.x, script.aim_y - puck.y
    speed = (1 + physics.mallet_restitution) * 0.85 * physics.speed_x - physics.mallet_restitution * puck.vx
    scale = speed / norm(x, y)
    push_x, push_y = scale * x - puck.vx, scale * y - puck.vy
    contact_y = puck.y - physics.contact * push_y / norm(push_x, push_y)
    contact_y = clamp(contact_y, -physics.reach_side, physics.reach_side)  # a poorer shot beats none
    return puck.x - math.sqrt(max(physics.contact**2 - (puck.y - contact_y) ** 2, 0.0)), contact_y


@kernel
def _can_strike(physics: Record, puck: Disc, contact_x: float, contact_y: float) -> bool:
    in_range = physics.reach_back < contact_x < physics.reach_front
    return bool(in_range and abs(puck.y - contact_y) < 0.95 * physics.contact)


@kernel
def _charge(script: Record, puck: Disc, mallet: Disc) -> float:
    """The y at which a charge straight ahead, begun now, meets the puck well. NaN if it would not."""
    physics = script.foresight.physics
    full_ahead = physics.reach_front, mallet.y, physics.speed_x, physics.speed_y
    charging, (x, y) = mallet, _contact(script, puck)
    for step in range(_STEPS):
        gap, last_y = x - charging.x, y
        if gap < 0:
            break
        charging, puck = drive(physics, charging, full_ahead, _STEP), glide(physics, puck, _STEP)
        x, y = _contact(script, puck)
        if charging.x >= x:
            share = gap / (gap + charging.x - x)
            y, time = last_y + share * (y - last_y), (step + share) * _STEP
            for _ in range(4):
                mallet = drive(physics, mallet, (mallet.x, y, 0.0, physics.speed_y), time / 4 + 1e-9)
            committed = script.mode == STRIKE
            on_line = abs(mallet.y - y) < (0.02 if committed else 0.002)
            no_more_run_up = mallet.x < physics.reach_back + 0.005 or x > physics.reach_front - 0.03
            if norm(puck.vx, puck.vy) < physics.stall_speed:  # a soft shot beats leaving it there
                no_more_run_up |= x > physics.reach_front - physics.speed_x**2 / (2 * physics.acceleration)
            hard = committed or charging.vx > 0.8 * physics.speed_x or no_more_run_up
            reaches = _can_strike(physics, puck, min(x, charging.x - 1e-6), y)
            return y if on_line and hard and reaches else math.nan
        if charging.vx == 0:
            break
    return math.nan


@kernel
def _run_up_start(script: Record, puck: Disc, mallet: Disc) -> tuple[float, float]:
    """Behind the first place where the mallet can be in time to strike. NaN if there is none."""
    physics, start_x, start_y = script.foresight.physics, math.nan, math.nan
    for step in range(1, _STEPS + 1):
        puck = glide(physics, puck, _STEP)
        x, y = _contact(script, puck)
        if _can_strike(physics, puck, x, y):
            start_x, start_y = within_reach(physics, x - _RUN_UP, y)
            distance = max(mallet.x - start_x, abs(start_y - mallet.y)) + _RUN_UP
            if step * _STEP > 2 * math.sqrt(distance / physics.acceleration):
                break
    return start_x, start_y


@kernel
def _around(physics: Record, puck: Disc, mallet: Disc, x: float, y: float) -> tuple[float, float]:
    """The next target on the way back to (x, y) that does not knock the puck towards the own goal."""
    room = physics.contact + _CLEARANCE
    if mallet.x < puck.x - physics.contact / 2 or x > puck.x:
        return x, y
    puck_y = puck.y + puck.vy * 0.08
    if (mallet.y - puck_y) * (y - puck_y) > 0 and min(abs(mallet.y - puck_y), abs(y - puck_y)) > room:
        return x, y
    lane = puck_y + math.copysign(room, mallet.y - puck_y)
    if abs(lane) > physics.reach_side:
        lane = 2 * puck_y - lane
    in_lane = abs(mallet.y - puck_y) > physics.contact and (mallet.y - puck_y) * (lane - puck_y) > 0
    return (x if in_lane else max(x, min(mallet.x, puck.x + 2 * room))), lane


@kernel
def _decide(script: Record, opponent: Disc) -> tuple[int, float, float]:
    foresight = script.foresight
    physics, puck, mallet = foresight.physics, load(foresight.puck), load(foresight.mallet)
    speed = norm(puck.vx, puck.vy)
    limit = script.attack_speed * (1.5 if script.mode == STRIKE else 1.0)
    # A puck that runs across the table slips round the mallet, so it has to be slower still.
    slow = speed < limit and abs(puck.vy) < 0.6 * limit
    if slow and puck.x < 0.1 * physics.half_length and not in_goal(physics, puck):
        if script.mode == GUARD:
            _choose_aim(script, opponent, puck)
        y = _charge(script, puck, mallet)
        if not math.isnan(y):
            return STRIKE, physics.reach_front, y
        x, y = _run_up_start(script, puck, mallet)
        if not math.isnan(x):
            x, y = _around(physics, puck, mallet, x, y)
            return LINE_UP, x, y
        # Too near the end wall to get behind: knock it from the middle towards the side.
        aside = abs(puck.y) - mallet.y * math.copysign(1.0, puck.y) > physics.contact / 2
        if speed < 0.3 and puck.x < physics.home_x and beyond_reach(physics, puck) < 0 and not aside:
            if speed < 2 * physics.stall_speed:
                return (
                    CLEAR,
                    max(mallet.x, physics.home_x),
                    puck.y - math.copysign(1.5 * physics.contact, puck.y),
                )
        elif speed < 0.3 and puck.x < physics.home_x and beyond_reach(physics, puck) < 0:
            behind = mallet.x < physics.reach_back + 0.01
            wind_up = 0.0 if behind else math.copysign(1.5 * physics.contact, puck.y)
            return CLEAR, physics.reach_back, puck.y - wind_up
    x, y = guard(physics, puck, script.guard_x)
    if mallet.x > script.guard_x + 0.01:
        x, y = _around(physics, puck, mallet, x, y)
    return GUARD, x, y


@kernel
def plan_frame(box: Record, state: Array, executed: tuple[float, ...], dt: float) -> tuple[float, float]:
    script = box[0]
    foresight = script.foresight
    foresee(foresight, state, executed, dt)
    script.mode, x, y = _decide(script, load(state, OPPONENT))
    return within_reach(foresight.physics, x - foresight.offset[X], y - foresight.offset[Y])


class Scripted(Foreseeing):
    def __init__(
        self,
        rules: HockeyRules,
        rng: np.random.Generator,
        guard_depth: Share = 0.1,  # of the reach, from its back
        attack_speed: NonNegative = 1.0,  # m/s; a faster puck is only blocked
        bank_share: Share = 0.4,
    ) -> None:
        back, front, _ = rules.reach
        self.script = new_record(
            SCRIPT,
            foresight=new_foresight(rules),
            seed=new_seed(rng),
            guard_x=back + guard_depth * (front - back),
            attack_speed=attack_speed,
            bank_share=bank_share,
        )
        self._box = boxed(self.script)

    def plan(self, state: Array, budget: Budget) -> tuple[float, float]:
        return plan_frame(self._box, state, *self.take_step())

    def reset(self) -> None:
        super().reset()
        self.script["mode"] = GUARD
