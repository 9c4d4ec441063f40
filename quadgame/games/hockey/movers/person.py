"""A simulated person, who plays as a practised amateur does. Coordinates are the side's own.

The person sees the puck as it was a reaction time ago, slightly misjudges its course, and extends that course
to the present. So a steady puck is followed without lag, and a hit is noticed late. The figures are
plausible ones, and were not fitted to recorded players.
"""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.guard import guard
from quadgame.games.hockey.layout import VX, VY, X, Y
from quadgame.games.hockey.physics import PHYSICS, glide, in_goal, physics_of, seen_from
from quadgame.games.hockey.records import Disc, Record, clamp, load, new_record, norm, store
from quadgame.games.hockey.rng import new_seed, normal_pair, uniform
from quadgame.games.hockey.rules import HockeyRules

REACTION_S = (0.2, 0.25)
STRIKE_SPEEDS = (2.5, 6.0)  # m/s, of the puck

_HAND_SPEED, _HAND_ACCELERATION = 3.5, 35.0
_HEADING_ERROR, _SPEED_ERROR = 0.04, 0.06  # standard deviations of a puck's judged course: rad, and a share
_AIM_ERROR = 0.05  # rad
_BANK_SHARE = 0.35
_PLAYABLE_SPEED = 1.5  # m/s; a faster puck is only blocked
_SWING_S = 0.25  # from deciding on a strike to the contact, at least
_LOOK_S = 0.01
_MEMORY = 32  # looks
_NEW_COURSE = 0.2  # m/s of change between two looks

PERSON = np.dtype(
    [
        ("physics", PHYSICS),  # whose reach is the whole half
        ("seed", "u8"),
        ("hand", "f8", 4),
        ("looks", "i8"),
        ("seen", "f8", (_MEMORY, 4)),
        ("reaction_s", "f8"),  # these three are drawn anew for each course of the puck
        ("heading_error", "f8"),
        ("speed_error", "f8"),
        ("goal", "f8", 4),  # where the hand is going; in a strike, also its velocity there
        ("contact_at", "f8"),  # of the strike under way, or the last one
        ("aim_y", "f8"),  # on the far goal line; beyond the wall for a bank shot
        ("strike_speed", "f8"),
    ]
)


def new_person(rules: HockeyRules, seed: int | list[int] | np.random.Generator) -> Record:
    radius = rules.mallet_radius
    whole_half = {"reach_x": (radius - rules.length / 2, -radius), "reach_y": rules.width / 2 - radius}
    home = (*rules.home, 0.0, 0.0)
    return new_record(
        PERSON,
        physics=physics_of(rules.model_copy(update=whole_half)),
        seed=new_seed(seed),
        hand=home,
        goal=home,
        reaction_s=REACTION_S[1],
        contact_at=-math.inf,
    )


@kernel
def _later(physics: Record, puck: Disc, seconds: float) -> Disc:
    for _ in range(4):
        puck = glide(physics, puck, seconds / 4 + 1e-9)
    return puck


@kernel
def _perceive(person: Record, truth: Disc) -> Disc:
    """Takes a look, and returns where the person believes the puck to be now."""
    store(person.seen[person.looks % _MEMORY], truth)
    last = load(person.seen[(person.looks - 1) % _MEMORY])
    if norm(truth.vx - last.vx, truth.vy - last.vy) > _NEW_COURSE:
        person.reaction_s = uniform(person, REACTION_S[0], REACTION_S[1])
    then = person.looks - math.ceil(person.reaction_s / _LOOK_S)
    puck, before = load(person.seen[then % _MEMORY]), load(person.seen[(then - 1) % _MEMORY])
    age, person.looks = (person.looks - then) * _LOOK_S, person.looks + 1
    if norm(puck.vx - before.vx, puck.vy - before.vy) > _NEW_COURSE:
        turn, scale = normal_pair(person, 1.0)
        person.heading_error, person.speed_error = _HEADING_ERROR * turn, _SPEED_ERROR * scale
    turn, scale = person.heading_error, 1 + person.speed_error
    judged = Disc(puck.x, puck.y, scale * (puck.vx - turn * puck.vy), scale * (puck.vy + turn * puck.vx))
    return _later(person.physics, judged, age)


@kernel
def _choose_shot(person: Record, puck: Disc) -> None:
    physics = person.physics
    aim = math.copysign(uniform(person, 0.3, 1.0), uniform(person, -1.0, 1.0))
    aim *= physics.half_goal - physics.puck_radius
    if uniform(person, 0.0, 1.0) < _BANK_SHARE:
        wall = math.copysign(physics.half_width - physics.puck_radius, puck.y + uniform(person, -0.1, 0.1))
        aim = wall + (wall - aim) * physics.wall_tangential / physics.wall_restitution
    person.aim_y = aim + (physics.half_length - puck.x) * normal_pair(person, _AIM_ERROR)[0]
    person.strike_speed = uniform(person, STRIKE_SPEEDS[0], STRIKE_SPEEDS[1])


@kernel
def _stroke(person: Record, puck: Disc) -> Disc:
    """The hand, as it must be on meeting this puck to send it at the aim."""
    physics = person.physics
    x, y = physics.half_length - puck.x, person.aim_y - puck.y
    scale = person.strike_speed / norm(x, y)
    push_x, push_y = scale * x - puck.vx, scale * y - puck.vy
    push = norm(push_x, push_y)
    x, y = push_x / push, push_y / push
    if puck.x - physics.contact * x < physics.reach_back + 0.01:  # no room behind it: knock it off the side
        x, y = 0.0, math.copysign(1.0, puck.y)
    speed = puck.vx * x + puck.vy * y + push / (1 + physics.mallet_restitution)
    return Disc(puck.x - physics.contact * x, puck.y - physics.contact * y, speed * x, speed * y)


@kernel
def _decide(person: Record, now: float, puck: Disc) -> None:
    physics, hand = person.physics, load(person.hand)
    if now < person.contact_at:
        if person.contact_at - now > 0.05:  # too late for corrections after that
            store(person.goal, _stroke(person, _later(physics, puck, person.contact_at - now)))
        return
    x, y = guard(physics, puck, -0.85 * physics.half_length)
    noticed = now > person.contact_at + person.reaction_s + 2 * _LOOK_S  # what the last strike did
    if noticed and norm(puck.vx, puck.vy) < _PLAYABLE_SPEED and not in_goal(physics, puck):
        swing_s = _SWING_S + norm(puck.x - hand.x, puck.y - hand.y) / 2 / _HAND_SPEED
        there = _later(physics, puck, swing_s)
        if there.x < -physics.puck_radius and not in_goal(physics, there):
            _choose_shot(person, there)
            stroke = _stroke(person, there)
            behind = (there.x - hand.x) * stroke.vx + (there.y - hand.y) * stroke.vy
            if behind > physics.contact * norm(stroke.vx, stroke.vy):
                person.contact_at = now + swing_s
                store(person.goal, stroke)
                return
            if abs(there.y) > physics.half_goal and there.x < x + 2 * physics.contact:
                x, y = physics.reach_back, math.copysign(physics.half_goal / 2, there.y)
            else:  # get behind it by going round
                x, y = there.x - 2 * physics.contact, there.y - math.copysign(1.5 * physics.contact, there.y)
    store(person.goal, Disc(x, y, 0.0, 0.0))


@kernel
def move_person(person: Record, table: Record, side: int, dt: float) -> tuple[float, float]:
    """Where the hand is after `dt`."""
    physics, now, hand, goal = person.physics, table.time, person.hand, person.goal
    if now >= person.looks * _LOOK_S:
        _decide(person, now, _perceive(person, seen_from(side, load(table.puck))))
    left = person.contact_at - now
    gap_x, gap_y = goal[X] - hand[X], goal[Y] - hand[Y]
    if left > 0.015:  # the smoothest way to arrive on time and at speed, which includes a backswing
        x = (6 * gap_x / left - 4 * hand[VX] - 2 * goal[VX]) / left
        y = (6 * gap_y / left - 4 * hand[VY] - 2 * goal[VY]) / left
    elif left > -0.02:  # follows through
        x, y = 0.0, 0.0
    else:
        gap = norm(gap_x, gap_y) + 1e-9
        pace = min(math.sqrt(_HAND_ACCELERATION * gap), gap / 0.03) / gap
        x, y = (pace * gap_x - hand[VX]) / 0.015, (pace * gap_y - hand[VY]) / 0.015
    change = min(dt, 0.015) * _HAND_ACCELERATION / max(norm(x, y), _HAND_ACCELERATION)
    vx, vy = hand[VX] + change * x, hand[VY] + change * y
    kept = dt * _HAND_SPEED / max(norm(vx, vy), _HAND_SPEED)
    x = clamp(hand[X] + kept * vx, physics.reach_back, physics.reach_front)
    y = clamp(hand[Y] + kept * vy, -physics.reach_side, physics.reach_side)
    store(hand, Disc(x, y, (x - hand[X]) / dt, (y - hand[Y]) / dt))
    return x, y
