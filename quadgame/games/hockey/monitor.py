"""The compiled part of the arena's tick: tracking, fault checks, the fallback and the shield."""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.api import SIDES, Lineup
from quadgame.games.hockey.guard import guard
from quadgame.games.hockey.layout import BLUE, RED, SPEED_X, SPEED_Y, STATE_SIZE, TURN, X, Y
from quadgame.games.hockey.physics import beyond_reach, seen_from
from quadgame.games.hockey.records import Record, boxed, load, new_record, norm
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.shield import SHIELD, protect, rest
from quadgame.games.hockey.tracker import NOBODY, PUCK_ROW, TRACKER, new_tracker, track, write_state
from quadgame.games.hockey.trail import distance_from, mallet_at

# The flags that `observe` returns. The mallet flags are blue's; red's are shifted left by one.
PUCK_HIDDEN, PUCK_STALLED, MALLET_LOST, MALLET_OFF_PATH = 1, 2, 4, 16
MATCH_WON, PUCK_STILL, PUCK_CONFUSED = 64, 128, 256

_LATE = 0.05  # s by which a mallet may trail its orders, besides one and a half lags
_PLAY_ON = 0.1  # s after a winning goal, so that those who track the log's frames also count it in play
_MOST_CONFUSION = 0.3  # two pucks that take turns give about 0.45
_GRIP = 0.005  # m; a mallet that can only graze the puck cannot free it

MONITOR = np.dtype(
    [
        ("tracker", TRACKER),
        ("shields", SHIELD, 2),
        ("states", "f8", (2, STATE_SIZE)),
        ("driven", "i8", 2),
        ("following", "i8", 2),  # whether the robot is meant to be following its orders
        ("reckoned", "i8", 2),  # whether its place in this frame comes from its orders, as it is hidden
        ("counting", "i8"),
        ("goals", "i8", 2),
        ("first_to", "f8"),
        ("scored_at", "f8"),
        ("on_path_at", "f8", 2),
        ("playable_at", "f8"),
        ("moved_at", "f8"),
        ("moved_to", "f8", 2),
        ("still_s", "f8"),
        ("unattended_s", "f8"),
        ("following_error", "f8"),
        ("following_s", "f8"),
        ("mallet_hidden_s", "f8"),
    ]
)


def new_monitor(rules: HockeyRules, lineup: Lineup) -> Record:
    limits = rules.safety.model_dump(include=set(MONITOR.names or ()))
    limits["first_to"] = rules.first_to or math.inf
    limits["moved_to"] = math.inf
    driven = [side in lineup.driven for side in SIDES]
    return new_record(MONITOR, tracker=new_tracker(rules, lineup.tracked), driven=driven, **limits)


@kernel
def _check_mallet(monitor: Record, side: int, now: float) -> int:
    tracker, shield = monitor.tracker, monitor.shields[side]
    mallet, seen_at = seen_from(side, load(tracker.mallets[side].disc)), tracker.mallets[side].seen_at
    if not monitor.following[side]:
        rest(shield, now, mallet)
        monitor.on_path_at[side] = now
    elif seen_at < tracker.time or monitor.reckoned[side]:  # hidden in this frame: the timer is paused
        monitor.on_path_at[side] = min(monitor.on_path_at[side] + tracker.stream.period, now)
    else:
        since = seen_at - 1.5 * tracker.physics.lag - _LATE
        if distance_from(shield.trail, since, mallet.x, mallet.y) <= monitor.following_error:
            monitor.on_path_at[side] = now
    if now - seen_at > monitor.mallet_hidden_s:
        return MALLET_LOST << side
    off_path = seen_at == tracker.time and now - monitor.on_path_at[side] > monitor.following_s
    return MALLET_OFF_PATH << side if off_path else 0


@kernel
def _check_puck(monitor: Record, now: float) -> int:
    """A stall is judged by the distance covered, since noise would pass for speed."""
    tracker = monitor.tracker
    physics, puck = tracker.physics, load(tracker.puck.disc)
    if tracker.puck.seen_at == tracker.time:
        travel = norm(puck.x - monitor.moved_to[X], puck.y - monitor.moved_to[Y])
        if travel > physics.stall_speed * monitor.unattended_s:
            monitor.moved_to[X], monitor.moved_to[Y] = puck.x, puck.y
            monitor.moved_at = monitor.playable_at = now
        for side in (BLUE, RED):
            if monitor.driven[side] and beyond_reach(physics, seen_from(side, puck)) < -_GRIP:
                monitor.playable_at = now
    if not monitor.counting:  # no robot is asked to clear it
        monitor.moved_at = now
    unseen = now - tracker.puck.seen_at
    if unseen > monitor.unattended_s:
        return PUCK_HIDDEN
    if tracker.confusion > _MOST_CONFUSION:
        return PUCK_CONFUSED
    if unseen > monitor.unattended_s / 2:  # it may have moved since
        return 0
    if now - monitor.playable_at > monitor.unattended_s:
        return PUCK_STALLED
    return PUCK_STILL if now - monitor.moved_at > monitor.still_s else 0


@kernel
def observe(
    box: Record,
    now: float,
    captured: float,
    blue_x: float,
    blue_y: float,
    red_x: float,
    red_y: float,
    puck_x: float,
    puck_y: float,
) -> int:
    """Takes a frame, with NaN for a hidden body. Returns the flags above."""
    monitor = box[0]
    tracker, measured = monitor.tracker, monitor.tracker.measured
    measured[BLUE, X], measured[BLUE, Y], measured[RED, X], measured[RED, Y] = blue_x, blue_y, red_x, red_y
    measured[PUCK_ROW, X], measured[PUCK_ROW, Y] = puck_x, puck_y
    scorer = track(tracker, captured)
    if scorer != NOBODY and monitor.counting:
        monitor.goals[scorer] += 1
        monitor.scored_at = now
    won = max(monitor.goals[BLUE], monitor.goals[RED]) >= monitor.first_to
    flags = MATCH_WON if won and now - monitor.scored_at > _PLAY_ON else 0
    for side in (BLUE, RED):
        if monitor.driven[side]:
            write_state(tracker, side, monitor.states[side])
            flags |= _check_mallet(monitor, side, now)
    return flags | _check_puck(monitor, now)


@kernel
def fallback(box: Record, side: int) -> tuple[float, float]:
    physics = box[0].tracker.physics
    return guard(physics, load(box[0].states[side]), physics.home_x)


@kernel
def shielded_order(
    box: Record, side: int, now: float, x: float, y: float, speed_x: float, speed_y: float, cap: float
) -> tuple[tuple[float, float], tuple[float, float], bool]:
    """The target in table coordinates, the speed limits, and whether the shield changed them."""
    shield = box[0].shields[side]
    shielded = protect(shield, box[0].tracker.physics, now, x, y, speed_x, speed_y, cap)
    target = TURN[side] * shield.order[X], TURN[side] * shield.order[Y]
    return target, (shield.order[SPEED_X], shield.order[SPEED_Y]), shielded


@kernel
def commanded_position(box: Record, side: int, time: float) -> tuple[float, float]:
    """Where the orders given up to `time` take the mallet."""
    mallet = mallet_at(box[0].shields[side].trail, time)
    return mallet.x, mallet.y


def warm_up(rules: HockeyRules, lineup: Lineup) -> None:
    """Compiles the kernels, so that the first frame does not wait for them."""
    box = boxed(new_monitor(rules, lineup))
    observe(box, *(0.0,) * 8)
    shielded_order(box, 0, 0.0, *fallback(box, 0), 0.0, 0.0, 0.0)
    commanded_position(box, 0, 0.0)
