"""What the opponents share: an appointment with the puck, and a timed stroke through it."""

import math
from typing import NamedTuple

import numpy as np

from quadgame.games.api import Array
from quadgame.games.hockey.rules import HockeyRules
from quadgame.planners.budget import Budget
from quadgame.planners.hockey.clearing import Clearing
from quadgame.planners.hockey.opponents.course import Course, Puck

Point = tuple[float, float]

_WAITS_S = tuple(0.04 * step for step in range(1, 18))  # at which it tries to meet the puck
_SEARCH_EVERY_S = 0.02
_FOLLOW_THROUGH_S = 0.04
_MOVED = 0.04  # m by which the meeting place may shift before the appointment is off


class Stroke(NamedTuple):
    start: Point
    seconds: float  # from the start to the contact
    contact: Point
    order: tuple[float, ...]


class Striker:
    """A subclass says where to defend, which pucks to attack, and where to aim."""

    attack_speed: float  # m/s; a faster puck is only blocked
    least_run_up: float  # as a share of the way that the mallet needs to reach its top speed

    def __init__(self, rules: HockeyRules, rng: np.random.Generator) -> None:
        self.rules, self.rng, self.course = rules, rng, Course(rules)
        self.back, self.front, self.side = rules.reach
        self.touch, self.post = rules.puck_radius + rules.mallet_radius, rules.mouth / 2
        self._speed, self._clearing = min(rules.top_speed), Clearing(rules, rng)
        self.reset()

    def defend(self, puck: Puck) -> Point:
        raise NotImplementedError

    def aim(self, puck: Puck, opponent_y: float) -> float:
        """A y on the far goal line."""
        raise NotImplementedError

    def reset(self) -> None:
        self._now = self._dt = self._searched_at = self._swinging_until = self._meet_at = self._aim_y = 0.0
        self._stroke: Stroke | None = None
        self._clearing.reset()

    def observe(self, state: Array, executed: tuple[float, ...], dt: float) -> None:
        self._now, self._dt = self._now + dt, dt

    def plan(self, state: Array, budget: Budget) -> tuple[float, ...]:
        if clearing := self._clearing.target(state, self._dt):
            return clearing
        if self._stroke and self._now < self._swinging_until:
            return self._stroke.order
        values, lag = state.tolist(), self.rules.lag_s
        puck = self.course.after(Puck(*values[:4]), lag)
        mallet = self._within_reach(values[4] + values[6] * lag, values[5] + values[7] * lag)
        self._keep_appointment(puck, mallet, values[9])
        if not (stroke := self._stroke):
            return self._round(puck, mallet, self.defend(puck))
        if self._meet_at - self._now > stroke.seconds + self._dt / 2:
            return self._round(puck, mallet, stroke.start)
        self._swinging_until = self._meet_at + _FOLLOW_THROUGH_S
        return stroke.order

    def _keep_appointment(self, puck: Puck, mallet: Point, opponent_y: float) -> None:
        """Updates the planned stroke for the puck's latest course, or looks for the earliest new one."""
        old, self._stroke = self._stroke, None
        if old and self._now < self._meet_at:
            new = self._stroke_at(self.course.after(puck, self._meet_at - self._now))
            in_time = (
                new and self._now + self._travel_s(mallet, new.start) / 2 + new.seconds < self._meet_at + 0.04
            )
            if new and in_time and math.dist(new.contact, old.contact) < _MOVED:
                self._stroke = new
                return
        busy = self._now < self._swinging_until + self.rules.lag_s  # the last stroke does not show yet
        if busy or self._now < self._searched_at + _SEARCH_EVERY_S:
            return
        if math.hypot(puck.vx, puck.vy) > self.attack_speed or min(puck.x, puck.x + puck.vx / 2) > 0:
            return
        self._searched_at, self._aim_y = self._now, self.aim(puck, opponent_y)
        for wait in _WAITS_S:
            stroke = self._stroke_at(self.course.after(puck, wait))
            if stroke and self._travel_s(mallet, stroke.start) + stroke.seconds < wait:
                self._stroke, self._meet_at = stroke, self._now + wait
                return

    def _stroke_at(self, puck: Puck) -> Stroke | None:
        """The stroke that sends this puck at the aim, if the reach has room for it."""
        if not self.back + self.touch < puck.x < self.front + self.touch:
            return None
        rate, bounce = self.rules.acceleration, self.rules.mallet_restitution
        x, y = self.rules.length / 2 - puck.x, self._aim_y - puck.y
        scale = max((1 + bounce) * self._speed - bounce * puck.vx, 0.1) / math.hypot(x, y)
        heading = math.atan2(scale * y - puck.vy, scale * x - puck.vx)
        contact_y = min(max(puck.y - self.touch * math.sin(heading), -self.side), self.side)
        if abs(heading) > 1 or abs(offset := puck.y - contact_y) > 0.85 * self.touch:
            return None
        depth = math.sqrt(self.touch**2 - offset**2)
        contact_x, full = puck.x - depth, self._speed**2 / (2 * rate)
        run_up = min(contact_x - self.back, full)
        if run_up < self.least_run_up * full or contact_x > self.front - run_up / 2:
            return None
        seconds = math.sqrt(2 * run_up / rate)
        speed_y = rate * seconds * min(abs(offset) / depth, 1.0)
        start_y = contact_y - math.copysign(speed_y * (seconds - speed_y / (2 * rate)), offset)
        if abs(start_y) > self.side:  # no room for a slanted stroke
            start_y, speed_y = contact_y, 0.0
        end = self._within_reach(self.front, contact_y + math.copysign(speed_y**2 / rate, offset))
        order = *end, self._speed, max(speed_y, 0.3)
        return Stroke((contact_x - run_up, start_y), seconds, (contact_x, contact_y), order)

    def _travel_s(self, start: Point, end: Point) -> float:
        way, rate = max(abs(end[0] - start[0]), abs(end[1] - start[1])), self.rules.acceleration
        peak = min(math.sqrt(way * rate), self._speed)
        return way / peak + peak / rate if way else 0.0

    def _round(self, puck: Puck, mallet: Point, target: Point) -> Point:
        """Steps aside first where going back would knock a slow puck towards the own goal."""
        room = 1.25 * self.touch
        if puck.x < mallet[0] and math.dist(puck[:2], target) < room and math.hypot(*puck[2:]) < 0.2:
            return mallet
        between = target[0] < puck.x < mallet[0] and puck.vx > -self._speed
        if between and min(mallet[1], target[1]) - room < puck.y < max(mallet[1], target[1]) + room:
            way = math.copysign(room, mallet[1] - puck.y)
            lane = puck.y + way if abs(puck.y + way) <= self.side else puck.y - way
            target = (target[0] if abs(mallet[1] - puck.y) > self.touch else mallet[0]), lane
        return self._within_reach(*target)

    def _within_reach(self, x: float, y: float) -> Point:
        return min(max(x, self.back), self.front), min(max(y, -self.side), self.side)
