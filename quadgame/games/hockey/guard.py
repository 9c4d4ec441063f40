"""Guarding the goal at -x: the fallback, and the defence of simple planners."""

import math

from quadgame.compiled import kernel
from quadgame.games.hockey.physics import glide
from quadgame.games.hockey.records import Disc, Record, clamp

_STEP = 0.025  # s
_STEPS = 24


@kernel
def guard(physics: Record, puck: Disc, line_x: float) -> tuple[float, float]:
    """A target on the line x = `line_x`: in the path of a shot, or else between puck and goal."""
    if puck.x < line_x + physics.contact and abs(puck.y) > physics.half_goal + physics.contact / 2:
        # From a corner the puck could slide in behind the line, so close the near post.
        return physics.reach_back, math.copysign(physics.half_goal, puck.y)
    ahead, crossing, crossed = puck, puck.y, puck.x < line_x
    for _ in range(_STEPS):
        if ahead.vx >= 0:
            break
        before, ahead = ahead, glide(physics, ahead, _STEP)
        if not crossed and before.x + before.vx * _STEP < line_x:
            crossing, crossed = glide(physics, before, (line_x - before.x) / before.vx + 1e-9).y, True
        if crossed and (ahead.x < -physics.half_length or ahead.vx > 0):
            if abs(ahead.y) < physics.half_goal + physics.contact:
                return line_x, clamp(crossing, -physics.half_goal, physics.half_goal)
            break
    share = (line_x + physics.half_length) / max(puck.x + physics.half_length, 2 * physics.contact)
    return line_x, clamp(share * puck.y, -physics.half_goal / 2, physics.half_goal / 2)
