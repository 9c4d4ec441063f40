"""What a rolled-out plan is worth, in goals.

A shot on goal is played against a defender who hurries back, notices the shot, and a lag later heads for
where it will cross its line. The shot is worth more the further from that mallet it stays.
A defender who is in place stops nearly every shot, so a soft pass that may draw it out is worth more.
An untracked mallet is taken to be a person's, before the goal, and a quicker shot past it is worth more.
"""

import numpy as np

from quadgame.games.hockey.layout import VY, X, Y
from quadgame.games.hockey.physics import drive_axis
from quadgame.games.hockey.records import HALF, ONE, TINY, TWO, ZERO, Disc, Record, clamp, inlined, load, norm
from quadgame.planners.hockey.batch import LANES, STEPS, read

_NEVER = np.float32(9.0)  # s, or a distance beyond any table
_LIKELY = np.float32(0.97)  # the most that a defender is counted on to react
_MOUTH_DEPTH = np.float32(0.06)  # m
_OFF_SPEED, _ACROSS = np.float32(3), np.float32(2)  # what a lure loses per (m/s)^2 off, and per m/s across

# What the passes over the paths record for each lane.
_STAT_NAMES = (
    "touched_at",  # the own mallet's last contact
    "ended_at",  # by a goal, or at the horizon
    "line_y",  # where the puck crosses the defender's line
    "trust",  # the weight of what follows; it falls once the opponent could have played the puck
    "cost",
    "defender_y",
    "defender_vy",
    "blocked",  # the shot's least squared distance from the defender who reacts,
    "unmoved",  # and from one who does not
    "lure",
)
STATS = np.dtype([(name, "f4", LANES) for name in _STAT_NAMES])


@inlined
def _nearest_squared(puck: Disc, mallet: Disc, dt: float) -> float:
    """The least squared distance within the step that just ended."""
    x, y, vx, vy = puck.x - mallet.x, puck.y - mallet.y, puck.vx - mallet.vx, puck.vy - mallet.vy
    ago = clamp((x * vx + y * vy) / (vx * vx + vy * vy + TINY), ZERO, dt)
    x, y = x - vx * ago, y - vy * ago
    return x * x + y * y


@inlined
def _scoring_chance(style: Record, clearance: float) -> float:
    chance: float = HALF + HALF * clearance / norm(style.softness, clearance)
    return chance


@inlined
def _lure_quality(style: Record, puck: Disc) -> float:
    """From 0 to 1: how well a pass invites the opponent to come out and strike it."""
    off_speed = abs(puck.vx * puck.vx + puck.vy * puck.vy - style.lure_speed * style.lure_speed)
    quality: float = max(ONE - _OFF_SPEED * off_speed, ZERO) * max(ONE - _ACROSS * abs(puck.vy), ZERO)
    return quality


@inlined
def _follow_puck(style: Record, batch: Record, paths: Record, stats: Record) -> None:
    physics, time, line = batch.physics, ZERO, batch.opponent_heads_for[X]
    their_zone = -physics.reach_front - physics.contact
    exposure = style.exposure + style.blind_exposure * batch.opponent_unseen
    for step in range(STEPS):
        before, moment, dt = paths[step], paths[step + 1], batch.durations[step]
        time += dt
        discount = max(ONE - time * style.impatience, ZERO)
        for lane in range(LANES):
            puck, mallet, last = read(moment.puck, lane), read(moment.mallet, lane), read(before.puck, lane)
            touched_at, ended_at, line_y = stats.touched_at[lane], stats.ended_at[lane], stats.line_y[lane]
            trust, lure = stats.trust[lane], stats.lure[lane]
            in_play = abs(puck.x) <= physics.half_length
            crossing = (last.x < line) & (puck.x >= line)
            entering = (last.x < their_zone) & (puck.x >= their_zone)
            stats.lure[lane] = _lure_quality(style, puck) * discount if entering else lure
            stats.touched_at[lane] = time - HALF * dt if moment.touched[lane] > ZERO else touched_at
            stats.ended_at[lane] = time if in_play else ended_at
            at_line = last.y + last.vy * (line - last.x) / (abs(last.vx) + TINY)
            stats.line_y[lane] = at_line if crossing else line_y
            stats.trust[lane] = style.trust if entering else trust

            x, y = mallet.x - batch.stance[X], mallet.y - batch.stance[Y]
            exposed = exposure if in_play & (puck.x > batch.opponent_reaches) else ZERO
            from_mouth = puck.x + physics.half_length + max(abs(puck.y) - physics.half_goal, ZERO)
            danger = trust * style.danger * max(ONE - from_mouth * (ONE / _MOUTH_DEPTH), ZERO)
            stats.cost[lane] += ((style.straying + exposed) * (x * x + y * y) + danger) * dt


@inlined
def _defend(style: Record, batch: Record, paths: Record, stats: Record) -> None:
    physics, time = batch.physics, ZERO
    for step in range(STEPS):
        moment, dt, unmoved = paths[step + 1], batch.durations[step], load(batch.opponent[step + 1])
        reacts_to = time + HALF * dt - physics.lag - style.noticing_s
        waits_at = (
            unmoved.y + unmoved.vy if step <= batch.opponent_strikes_in else batch.opponent_heads_for[Y]
        )
        time += dt
        for lane in range(LANES):
            puck, touched_at, line_y = read(moment.puck, lane), stats.touched_at[lane], stats.line_y[lane]
            target = line_y if touched_at < reacts_to else waits_at
            y, vy = stats.defender_y[lane], stats.defender_vy[lane]
            y, vy = drive_axis(y, vy, target, physics.speed_y, physics.acceleration, dt)
            stats.defender_y[lane], stats.defender_vy[lane] = y, vy
            ignored = ZERO if (touched_at < time) & (time <= stats.ended_at[lane] + dt) else _NEVER
            moved = _nearest_squared(puck, Disc(unmoved.x, y, unmoved.vx, vy), dt)
            stats.blocked[lane] = min(stats.blocked[lane], moved + ignored)
            stats.unmoved[lane] = min(stats.unmoved[lane], _nearest_squared(puck, unmoved, dt) + ignored)


@inlined
def score(style_box: Record, stats_box: Record, batch_box: Record, paths: Record) -> None:
    style, stats, batch = style_box[0], stats_box[0], batch_box[0]
    physics, lure = batch.physics, style.lure * min(TWO * batch.opponent_attacks, ONE)
    moves = _LIKELY * min(TWO * TWO * batch.opponent_moves, ONE)
    for lane in range(LANES):
        stats.touched_at[lane] = stats.ended_at[lane] = stats.line_y[lane] = ZERO
        stats.cost[lane] = stats.lure[lane] = ZERO
        stats.trust[lane], stats.blocked[lane], stats.unmoved[lane] = ONE, _NEVER, _NEVER
        stats.defender_y[lane], stats.defender_vy[lane] = batch.opponent[0, Y], batch.opponent[0, VY]
    _follow_puck(style, batch, paths, stats)
    _defend(style, batch, paths, stats)
    for lane in range(LANES):
        x, trust = paths[STEPS].puck[X, lane], stats.trust[lane]
        discount = ONE / (ONE + style.impatience * stats.ended_at[lane])
        if_moving = _scoring_chance(style, np.sqrt(stats.blocked[lane]) - physics.contact)
        if_unmoved = _scoring_chance(style, np.sqrt(stats.unmoved[lane]) - physics.contact)
        haste = (
            style.person_s
            * TWO
            * physics.half_length
            / (stats.ended_at[lane] - stats.touched_at[lane] + TINY)
        )
        if_unmoved *= min(haste * haste, ONE) if batch.opponent_unseen > ZERO else ONE
        goal = style.on_target + moves * if_moving + (ONE - moves) * if_unmoved
        left = ZERO if trust < ONE else style.lingering * min(x, ZERO) / physics.half_length
        lost = -trust * style.conceding * discount
        outcome = goal * discount if x > physics.half_length else lost if x < -physics.half_length else left
        batch.scores[lane] = outcome - stats.cost[lane] + lure * stats.lure[lane]
