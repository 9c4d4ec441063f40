"""Things that a mocap takes for the puck, and an operator who stops a parking."""

import math

from quadgame.games.api import Phase
from tests.campaign.faults import change_frames, moved


def show_puck(episode, change, seconds):
    """For a while the puck's pose is `change(poses)`, or hidden if that is None."""

    def changed(frame):
        poses = {**frame.poses, "puck": change(frame.poses)}
        return [frame._replace(poses={role: pose for role, pose in poses.items() if pose})]

    change_frames(episode.rig, changed, seconds)


def puck_off_the_table(episode):
    offset = (0.0, 0.0, episode.random.choice([1, -1]) * episode.size(0.06, 1.0))
    show_puck(episode, lambda poses: moved(poses.get("puck", (0.1, 0.1, 0.0)), offset), math.inf)
    episode.lasts(1.2)
    return True


def mallet_for_puck(episode):
    side = episode.driven_side()
    show_puck(episode, lambda poses: poses.get(side), math.inf)
    episode.lasts(1.2)
    return True


def second_puck(episode):
    random = episode.random

    def either(poses):
        return poses.get("puck") if random.random() < 0.5 else (random.gauss(0.05, 0.0005), 0.15, 0.0)

    show_puck(episode, either, episode.duration())
    episode.lasts(1.2)


def blob_in_a_goal(episode):
    rig = episode.rig
    place = (episode.random.choice([1, -1]) * (rig.config.rules.length / 2 + 0.01), 0.0, 0.0)
    show_puck(episode, lambda poses: place, episode.duration())
    episode.lasts(0.7)


def pause_while_parking(episode):
    rig = episode.rig

    def pause():
        if rig.phase is Phase.LANDING and (refused := rig.order("pause")):
            rig.referee.problems.add(f"`pause` was refused: {refused}")

    rig.order("stop")
    episode.after(episode.random.uniform(0, 0.3), pause)
    episode.lasts(0.8)


FAULTS = [puck_off_the_table, mallet_for_puck, second_puck, blob_in_a_goal, pause_while_parking]
