"""Three ways to play."""

import math

from quadgame.planners.hockey.opponents.course import Puck
from quadgame.planners.hockey.opponents.striker import Point, Striker

_SHOT_SPEED = 0.3  # m/s towards the goal


def _clamp(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


class Keeper(Striker):
    """Stays on its goal line, moves to where each shot will arrive, and shoots only slow pucks."""

    attack_speed, least_run_up = 0.8, 0.5

    def defend(self, puck: Puck) -> Point:
        if puck.vx > -_SHOT_SPEED:
            return self.back, _clamp(puck.y / 4, self.post)
        return self.back, _clamp(self.course.crossing(puck, self.back + self.touch / 2).y, 0.8 * self.post)

    def aim(self, puck: Puck, opponent_y: float) -> float:
        return math.copysign(self.post - 1.3 * self.rules.puck_radius, self.rng.normal(-opponent_y, 0.01))


class Counter(Striker):
    """Returns even fast pucks at the first touch, so that their speed adds to its own."""

    attack_speed, least_run_up = 2.5, 0.3

    def defend(self, puck: Puck) -> Point:
        line = self.back + 0.15 * (self.front - self.back)
        if puck.x < line + self.touch / 2:
            return self.back, _clamp(puck.y, self.post)
        if puck.vx > -_SHOT_SPEED:
            return line, _clamp(puck.y / 5, self.post / 2)
        return line, _clamp(self.course.crossing(puck, line + self.touch / 2).y, self.post)

    def aim(self, puck: Puck, opponent_y: float) -> float:
        corner = self.rng.choice((-1.0, 1.0)) * (self.post - 1.3 * self.rules.puck_radius)
        return float(self.course.mirrored(corner, puck.y) if self.rng.random() < 0.3 else corner)


class Triangle(Striker):
    """Stands out from the goal against straight shots, and falls back to a post against bank shots."""

    attack_speed, least_run_up = 1.3, 0.5

    def defend(self, puck: Puck) -> Point:
        goal_x = -self.rules.length / 2
        apex = min(goal_x + 1.3 * self.post, self.front)
        if puck.x < apex + self.touch / 2:
            return self.back, _clamp(puck.y, self.post)
        if puck.vx < -_SHOT_SPEED:
            arriving = self.course.crossing(puck, self.back + self.touch / 2)
            if abs(arriving.y) < self.post + self.touch:
                if arriving.vy * puck.vy < 0 or abs(puck.vy) > -0.4 * puck.vx:
                    return self.back, _clamp(arriving.y, self.post)
                return apex, self.course.crossing(puck, apex).y
        return apex, _clamp(puck.y * (apex - goal_x) / (puck.x - goal_x), self.post)

    def aim(self, puck: Puck, opponent_y: float) -> float:
        spot = self.rng.uniform(-1, 1) * (self.post - 1.3 * self.rules.puck_radius)
        return self.course.mirrored(spot, puck.y) if self.rng.random() < 0.6 else spot
