"""Every kind of fault, and the helpers that they share.

A fault is a function of the episode. It is called at its moment, tells the referee what it excuses and which
causes are true of it, and returns whether it must end play.
"""

import math

from quadgame.games.api import SIDES
from quadgame.games.quad.estimator import BRIDGE_S

FLIPS = ((0, 0, 1, 0), (1, 0, 0, 0), (0, 0, 0.5**0.5, 0.5**0.5), (0, 0, -(0.5**0.5), 0.5**0.5))


def turned(pose, turn):
    (x, y, z, w), (turn_x, turn_y, turn_z, turn_w) = pose[3:], turn
    return (
        *pose[:3],
        w * turn_x + x * turn_w + y * turn_z - z * turn_y,
        w * turn_y - x * turn_z + y * turn_w + z * turn_x,
        w * turn_z + x * turn_y - y * turn_x + z * turn_w,
        w * turn_w - x * turn_x - y * turn_y - z * turn_z,
    )


def first_of_all():
    """A function that always returns the first thing that it was given."""
    held = {}
    return lambda given: held.setdefault("first", given)


def yawed(pose, angle):
    return turned(pose, (0, 0, math.sin(angle / 2), math.cos(angle / 2))) if len(pose) == 7 else pose


def moved(pose, offset, scale=1.0):
    return (*(value + scale * step for value, step in zip(pose[:3], offset, strict=False)), *pose[3:])


def with_poses(frame, change):
    """`change(role, pose)` gives each body's new pose, or None to hide it."""
    poses = {role: change(role, pose) for role, pose in frame.poses.items()}
    return frame._replace(poses={role: pose for role, pose in poses.items() if pose})


def change_frames(rig, change, seconds=math.inf):
    """For a while, the frames that `change` makes of each frame arrive in its place."""
    end, before = rig.now + seconds, rig.tamper
    rig.tamper = lambda frame: [
        made for given in before(frame) for made in (change(given) if rig.now < end else [given])
    ]


def self_flying_sides(rig):
    return [side for side, profile in rig.config.lineup.profiles.items() if not profile.needs_poses]


def allow_offset(rig, sides, metres):
    """A drone is truly off by as much as its mocap is, which no software can see."""
    for side in set(sides) & set(rig.config.lineup.driven):
        rig.world.judge.slack[side] += metres


def blind(episode, seconds, sides=SIDES, after=0.0):
    """Notes that no true pose of these sides can be had. Returns whether that must end play."""
    rig, began = episode.rig, episode.rig.now + after
    episode.lasts(min(seconds, 0.7))
    for side in sides:
        rig.referee.outages[side]["blind"].append((began, began + seconds))
    if not episode.flying:
        rig.referee.causes.append("mallet")
    return episode.flying and seconds > BRIDGE_S + 0.05
