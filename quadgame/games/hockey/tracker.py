"""From noisy positions to the planners' state.

The puck's Kalman filter predicts with the table's physics, and its variance grows at each contact: after a
mallet's hit mostly along the push, so that the puck's new line is known within a few frames.
A position that it cannot explain starts a second, candidate filter. If the next frames agree with the
candidate, it replaces the first: the puck was struck by an untracked mallet, or put back by hand.
"""

import math
from collections.abc import Collection

import numpy as np

from quadgame.compiled import kernel
from quadgame.games import kalman
from quadgame.games.api import SIDES, Array
from quadgame.games.hockey.disc_filter import (
    ALONG,
    FILTER,
    correct,
    forget_heading,
    predict_errors,
    restart,
    squared_innovation,
)
from quadgame.games.hockey.layout import BLUE, OPPONENT, OWN, PUCK, RED, TURN, VX, VY, X, Y
from quadgame.games.hockey.physics import PHYSICS, glide, in_goal, physics_of, seen_from, strike
from quadgame.games.hockey.records import Disc, Record, load, new_record, norm, store
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.stream import LEAST_NOISE, STREAM, note_frame, note_puck

PUCK_ROW = 2  # of `measured`, after the two mallets
NOBODY = -1

_GATE = 16.0  # squared standard deviations
_PUCK_PROCESS_NOISE = 0.002  # m^2/s^3: tilt, air and spin
_MALLET_PROCESS_NOISE = 4.0
_WALL_ERROR = 0.05  # a standard deviation, as a share of a bounce's change of velocity
_MALLET_ERROR = 0.12
_GRIP_ERROR = 0.1  # across a mallet's push, as a share of the speed at which the two slide past each other
_SWERVE = 20.0  # m/s^2, of a mallet between two frames
_CLOCK_JITTER = 5e-5  # s
_STEP = 0.0051  # s at most between contact tests
_PUCK_COAST = 1.0  # s for which a hidden body is thought to move on
_MALLET_COAST = 0.05
_GOAL_UNSEEN = 0.3  # s for which the puck may have been hidden when it enters a goal,
_GOAL_STAY = 0.2  # and for which it must then stay there
_MOVING = 0.2  # m/s, from which a puck cannot stop within a frame
_MOUTH_SPEED = 1.0  # m/s; the goal's mouth begins a frame at this speed before the posts
_CONFUSION_S = 1.5  # over which the share of unexplained positions is averaged

TRACKER = np.dtype(
    [
        ("physics", PHYSICS),
        ("stream", STREAM),
        ("time", "f8"),
        ("measured", "f8", (3, 2)),  # the next frame, in table coordinates; NaN where a body is hidden
        ("tracked", "i8", 2),  # by side
        ("mallets", FILTER, 2),
        ("puck", FILTER),
        ("candidate", FILTER),
        ("candidate_needs", "i8"),  # more frames before it takes over; 0 while there is no candidate
        ("goal_due_at", "f8"),
        ("in_mouth", "i8"),  # the puck was last seen moving between the posts of a goal
        ("lifted_at", "f8"),  # when the puck was last seen above the table; set by the caller
        ("frozen", "i8"),  # the source repeats the last position of a puck that it has lost
        ("confusion", "f8"),  # the recent share of the puck's positions that the filter could not explain
    ]
)


def new_tracker(rules: HockeyRules, tracked: Collection[str] = SIDES) -> Record:
    tracker = new_record(TRACKER, physics=physics_of(rules), measured=math.nan, goal_due_at=math.inf)
    tracker["tracked"] = [side in tracked for side in SIDES]
    tracker["mallets"]["disc"][:, X] = np.multiply(TURN, rules.home[0])
    tracker["time"] = tracker["mallets"]["seen_at"] = tracker["puck"]["seen_at"] = -math.inf
    tracker["mallets"]["heading"] = tracker["puck"]["heading"] = tracker["candidate"]["heading"] = 1.0, 0.0
    stream = tracker["stream"]
    tracker["lifted_at"] = stream["frame_at"] = stream["times"] = -math.inf
    stream["period"], stream["noise"] = 1 / rules.frame_rate_hz, max(rules.noise, LEAST_NOISE)
    return tracker


@kernel
def _note_hit(
    tracker: Record, body: Record, mallet: Disc, before: Disc, after: Disc, dt: float
) -> tuple[float, float]:
    """Turns the filter along the push. Returns the velocity's standard errors along it and across it."""
    push_x, push_y = after.vx - before.vx, after.vy - before.vy
    push = norm(push_x, push_y)
    forget_heading(body)
    if push > 0:
        body.heading[X], body.heading[Y] = push_x / push, push_y / push
    sliding = abs((before.vy - mallet.vy) * body.heading[X] - (before.vx - mallet.vx) * body.heading[Y])
    misplaced = math.sqrt(body.covariances[ALONG, kalman.POSITION]) + _SWERVE * dt * dt / 2
    misplaced += max(tracker.physics.noise, tracker.stream.noise)
    along = 0.1 + _MALLET_ERROR * push
    return along, min(0.01 + push * misplaced / tracker.physics.contact + _GRIP_ERROR * sliding, along)


@kernel
def _follow_mallet(tracker: Record, side: int, dt: float, variance: float) -> None:
    mallet, x, y = tracker.mallets[side], tracker.measured[side, X], tracker.measured[side, Y]
    lost = tracker.time - mallet.seen_at > _MALLET_COAST + tracker.stream.period
    if lost:
        mallet.disc[VX] = mallet.disc[VY] = 0.0
    mallet.disc[X] += mallet.disc[VX] * dt
    mallet.disc[Y] += mallet.disc[VY] * dt
    predict_errors(mallet, dt, _MALLET_PROCESS_NOISE * dt, _MALLET_PROCESS_NOISE * dt)
    if math.isnan(x):
        return
    if lost:
        restart(mallet, tracker.time, Disc(x, y, 0.0, 0.0), variance, 1.0)
    else:
        correct(mallet, tracker.time, x, y, variance)


@kernel
def _predict_puck(tracker: Record, body: Record, dt: float) -> None:
    physics, puck, steps = tracker.physics, load(body.disc), math.ceil(dt / _STEP)
    for done in range(steps):
        step, before, along, across = dt / steps, puck, 0.0, 0.0
        for side in (BLUE, RED):
            if tracker.time - tracker.mallets[side].seen_at <= _MALLET_COAST:
                now, ago = load(tracker.mallets[side].disc), min(dt - done * step, _MALLET_COAST)
                mallet = Disc(now.x - now.vx * ago, now.y - now.vy * ago, now.vx, now.vy)
                puck, hit = strike(physics, puck, mallet, step)
                if hit:
                    along, across = _note_hit(tracker, body, mallet, before, puck, dt)
        struck, puck = puck, glide(physics, puck, step)
        bounce, drift = (
            _WALL_ERROR * norm(puck.vx - struck.vx, puck.vy - struck.vy),
            _PUCK_PROCESS_NOISE * step,
        )
        if puck.vx * struck.vx < 0 or puck.vy * struck.vy < 0:
            forget_heading(body)
        predict_errors(body, step, drift + (along + bounce) ** 2, drift + (across + bounce) ** 2)
    store(body.disc, puck)


@kernel
def _is_frozen(tracker: Record, x: float, y: float, speed: float) -> bool:
    """Whether a moving puck's position has been repeated exactly ever since."""
    stream, puck = tracker.stream, tracker.puck
    if x != stream.places[1, X] or y != stream.places[1, Y]:
        tracker.frozen = False
    elif puck.seen_at == stream.times[1] and speed > _MOVING:
        tracker.frozen = True
    return bool(tracker.frozen)


@kernel
def _follow_puck(tracker: Record, dt: float, variance: float) -> None:
    physics, time, puck, candidate = tracker.physics, tracker.time, tracker.puck, tracker.candidate
    x, y = tracker.measured[PUCK_ROW, X], tracker.measured[PUCK_ROW, Y]
    unseen = time - puck.seen_at
    if unseen > _PUCK_COAST:
        puck.disc[VX] = puck.disc[VY] = 0.0
    speed = norm(puck.disc[VX], puck.disc[VY])
    _predict_puck(tracker, puck, dt)
    if time - candidate.seen_at > 4 * max(dt, tracker.stream.period):
        tracker.candidate_needs = 0
    if tracker.candidate_needs:
        _predict_puck(tracker, candidate, dt)
    margin = physics.puck_radius
    if not (abs(x) < physics.half_length + margin and abs(y) < physics.half_width + margin):
        return  # hidden, or off the table
    if _is_frozen(tracker, x, y, speed):
        return
    variance += (_CLOCK_JITTER * speed) ** 2
    explained = unseen < _PUCK_COAST and squared_innovation(puck, x, y, variance) < _GATE
    if not explained and abs(x) > physics.half_length:
        return  # the puck must be followed into a goal; whatever just appears there is something else
    note_puck(tracker.stream, time, x, y, physics.puck_radius / 2)
    followed = speed > _MOVING and norm(x - puck.disc[X], y - puck.disc[Y]) < 2 * physics.contact
    followed &= not in_goal(physics, load(puck.disc))  # a goal that the filter has followed counts already
    mouth_x = physics.half_length - physics.puck_radius - _MOUTH_SPEED * tracker.stream.period
    tracker.in_mouth = followed and abs(x) > mouth_x and abs(y) < physics.half_goal + margin / 2
    tracker.confusion += tracker.stream.period / _CONFUSION_S * ((not explained) - tracker.confusion)
    if explained:
        correct(puck, time, x, y, variance)
        tracker.candidate_needs = 0
    elif tracker.candidate_needs and squared_innovation(candidate, x, y, variance) < _GATE:
        correct(candidate, time, x, y, variance)
        tracker.candidate_needs -= 1
        if not tracker.candidate_needs:
            tracker.puck = candidate
    else:
        restart(candidate, time, Disc(x, y, 0.0, 0.0), variance, physics.max_puck_speed / 3)
        jump = norm(x - puck.disc[X], y - puck.disc[Y])
        struck = unseen < _MALLET_COAST and jump < 2 * physics.max_puck_speed * unseen
        tracker.candidate_needs = 1 if struck else 3


@kernel
def _vanished_in_mouth(tracker: Record) -> bool:
    """Whether the puck has stayed hidden since it was seen in a goal's mouth. If so, puts it in that goal.

    The filter cannot foresee every last touch by a post or a mallet, least of all with noisy poses.
    """
    stream, physics = tracker.stream, tracker.physics
    if not (tracker.in_mouth and stream.frame_at - stream.times[1] > _GOAL_STAY + 2 * stream.period):
        return False
    x = math.copysign(physics.half_length + physics.puck_radius, stream.places[1, X])
    store(tracker.puck.disc, Disc(x, 0.0, 0.0, 0.0))
    return True


@kernel
def track(tracker: Record, time: float) -> int:
    """Takes `tracker.measured`, captured at `time`. Returns the side whose goal is now sure, or NOBODY."""
    physics, puck = tracker.physics, tracker.puck
    dt = min(max(time - tracker.time, 0.0), _PUCK_COAST)
    tracker.time = max(time, tracker.time)
    measured = tracker.measured
    if not (
        math.isnan(measured[BLUE, X]) and math.isnan(measured[RED, X]) and math.isnan(measured[PUCK_ROW, X])
    ):
        note_frame(tracker.stream, tracker.time)
    variance = max(physics.noise, tracker.stream.noise) ** 2
    for side in (BLUE, RED):
        if tracker.tracked[side]:
            _follow_mallet(tracker, side, dt, variance)
    was_in_goal = in_goal(physics, load(puck.disc))
    _follow_puck(tracker, dt, variance)
    flying = tracker.lifted_at > puck.seen_at
    if flying or not (in_goal(physics, load(puck.disc)) and abs(puck.disc[Y]) < physics.half_goal):
        tracker.goal_due_at = math.inf
    elif not was_in_goal and time - puck.seen_at < _GOAL_UNSEEN:
        tracker.goal_due_at = time + _GOAL_STAY
    if not (time >= tracker.goal_due_at or (not flying and _vanished_in_mouth(tracker))):
        return NOBODY
    tracker.goal_due_at, tracker.in_mouth = math.inf, False
    return BLUE if puck.disc[X] > 0 else RED


@kernel
def write_state(tracker: Record, side: int, state: Array) -> None:
    """What a side's planner sees."""
    store(state, seen_from(side, load(tracker.puck.disc)), PUCK)
    store(state, seen_from(side, load(tracker.mallets[side].disc)), OWN)
    store(state, seen_from(side, load(tracker.mallets[1 - side].disc)), OPPONENT)
