"""Faults in what a frame says of the bodies."""

import math
from random import Random

from quadgame.games.api import SIDES
from tests.campaign.faults import (
    FLIPS,
    allow_offset,
    blind,
    change_frames,
    first_of_all,
    moved,
    turned,
    with_poses,
    yawed,
)

RECOVERY_S = 0.05  # after a glitch, until the true pose must be believed again
OTHER = {"blue": "red", "red": "blue"}

# How much of a glitch's full size shows, by the share of its time that has passed.
SHAPES = (
    lambda share: 1.0,
    lambda share: 0.5 if share < 0.2 else 1.0,
    lambda share: min(3 * share + 0.1, 1.0),
    lambda share: share,
    lambda share: 1 - share,
    lambda share: math.sin(math.pi * share),
    lambda share: math.sin(3 * math.pi * share),
    lambda share: math.sin(1e4 * share),
)


def spoil_pose(episode, change, seconds):
    """Changes one body's pose. Returns its side in a list, which is empty for the puck."""
    body = episode.random.choice(list(episode.rig.config.bodies))
    change_frames(
        episode.rig,
        lambda frame: [with_poses(frame, lambda role, pose: change(pose) if role == body else pose)],
        seconds,
    )
    episode.lasts(min(seconds, 0.7))
    return [body] if body in SIDES else []


def lose_pose(episode, change, evidence):
    seconds = episode.duration()
    episode.rig.referee.evidence.add(evidence)
    return blind(episode, seconds, spoil_pose(episode, change, seconds))


def hidden(episode):
    """In a room, the last frame of the gap may hold a stray pose, as from a reflection."""
    rig, random = episode.rig, Random(episode.rig.now)
    seconds, strays = episode.duration(), episode.flying and random.random() < 0.5
    last_from = rig.now + seconds - 1 / rig.config.world_settings.rate_hz if strays else math.inf
    offset = [random.choice([-1, 1]) * random.uniform(0.2, 0.6) for _ in range(3)]
    rig.referee.evidence |= {"hidden", "jump"} if strays else {"hidden"}
    sides = spoil_pose(episode, lambda pose: moved(pose, offset) if rig.now >= last_from else None, seconds)
    return blind(episode, seconds, sides)


def zeros(episode):
    nothing = (0.0,) * 6 + (episode.random.choice([0.0, 1.0]),)
    return lose_pose(episode, lambda pose: nothing[: len(pose)], "hidden")


def not_a_number(episode):
    value, slot = episode.random.choice([math.nan, math.inf]), episode.random.randrange(7)

    def spoiled(pose):
        return tuple(value if at == slot % len(pose) else old for at, old in enumerate(pose))

    return lose_pose(episode, spoiled, "hidden")


def frozen(episode):
    return lose_pose(episode, first_of_all(), "hidden")


def jumped(episode):
    size = episode.size(0.06, 2.0)
    offset = episode.direction(size)
    seconds = episode.duration()
    sides = spoil_pose(episode, lambda pose: moved(pose, offset), seconds)
    episode.rig.referee.evidence.add("jump")
    if size < 0.15:  # a fast drone can go that far between frames, so the jump may be believed
        episode.rig.referee.evidence.add("step")
        if episode.flying:
            allow_offset(episode.rig, sides, size)
    return blind(episode, seconds, sides) and size > 0.25


def millimetres(episode):
    return lose_pose(episode, lambda pose: (*(1000 * value for value in pose[:3]), *pose[3:]), "jump")


def flipped(episode):
    turn = episode.random.choice(FLIPS)
    return lose_pose(episode, lambda pose: turned(pose, turn), "jump")


def swapped(episode):
    def swap(frame):
        return [frame._replace(poses={OTHER.get(role, role): pose for role, pose in frame.poses.items()})]

    seconds = episode.duration()
    change_frames(episode.rig, swap, seconds)
    episode.rig.referee.evidence.add("jump")
    return blind(episode, seconds)


def negated_quaternion(episode):
    spoil_pose(
        episode, lambda pose: turned(pose, (0, 0, 0, episode.random.choice([1, -1]))), episode.duration()
    )


def glitch(episode):
    """The position, the heading or both go wrong for under 0.15 s, at once or by degrees."""
    rig, random = episode.rig, episode.random
    began, seconds, shape = rig.now, random.uniform(0.01, 0.149), random.choice(SHAPES)
    shifts, turns = random.choice([(1, 0), (0, 1), (1, 1)])
    offset = episode.direction(shifts * episode.size(0.01, 0.5))
    angle = turns * random.choice([1, -1]) * episode.size(0.05, 1.5)

    def spoiled(pose):
        scale = shape((rig.now - began) / seconds)
        return yawed(moved(pose, offset, scale), scale * angle)

    sides = spoil_pose(episode, spoiled, seconds)
    blind(episode, seconds + RECOVERY_S, sides)
    rig.referee.note_glitch(sides, seconds + RECOVERY_S)
    episode.lasts(1.0)


def stepped(episode):
    """A body reads a few centimetres off from now on, as when one of its markers is knocked."""
    size = episode.random.uniform(0.01, 0.047)
    offset = episode.random.choice([episode.direction(size), (0.0, 0.0, -size), (0.0, 0.0, size)])
    allow_offset(episode.rig, spoil_pose(episode, lambda pose: moved(pose, offset), math.inf), size)
    episode.rig.referee.evidence.add("step")
    episode.lasts(1.5)
