"""Faults that are there before the drones are armed. Each arms them, if the checks allow it."""

import math

import msgpack

from quadgame.games.api import Phase
from tests.campaign.faults import (
    FLIPS,
    allow_offset,
    change_frames,
    moved,
    self_flying_sides,
    turned,
    with_poses,
    yawed,
)
from tests.campaign.faults.frames import delayed
from tests.campaign.faults.poses import OTHER, spoil_pose

_SETTLE_S = 1.5  # for the daemon to forget the room as it was


def arm(episode, may_refuse=(), after=_SETTLE_S):
    """Returns whether it armed. A refusal must hold one of the words in `may_refuse`."""
    rig = episode.rig
    rig.run(after)
    for _ in range(16):  # an onboard model that lost its pose must be relaunched
        if not (reasons := rig.order("arm")):
            return True
        rig.run(0.5)
    if not any(word in " ".join(reasons) for word in may_refuse):
        rig.referee.problems.add(f"arming was refused for a wrong reason: {reasons[0]}")
    return False


def start(episode):
    """Returns whether play began."""
    episode.rig.run_until(lambda: episode.rig.phase is not Phase.STARTING, 120.0)
    return episode.rig.phase is Phase.PLAYING


def change_poses(episode, change):
    change_frames(episode.rig, lambda frame: [with_poses(frame, change)])


def outlier_before_arming(episode):
    """One of the last frames before `arm` is false."""
    rig, random = episode.rig, episode.random
    turn, offset = random.choice(FLIPS), episode.direction(episode.size(0.06, 1.0))
    period = 1 / rig.config.world_settings.rate_hz
    change = random.choice([lambda pose: turned(pose, turn), lambda pose: moved(pose, offset)])
    spoil_pose(episode, change, random.randint(1, 3) * period)
    if arm(episode, after=random.choice([32, random.randint(1, 40)]) * period):
        start(episode)


def floor_offset(episode):
    """The mocap's origin is above or below the floor, and its floor is not level."""
    height, slope = episode.random.uniform(-0.07, 0.07), episode.random.uniform(-0.03, 0.03)
    change_poses(episode, lambda role, pose: moved(pose, (0.0, 0.0, height + slope * (1 - abs(pose[0])))))
    allow_offset(episode.rig, episode.rig.config.lineup.driven, abs(height) + abs(slope))
    if arm(episode, may_refuse=["floor"]):
        start(episode)


def miswired(episode):
    """Crossed names, a body that is defined facing the wrong way, or x and y exchanged."""
    rig, side = episode.rig, episode.driven_side()
    angle = episode.random.choice([math.pi, episode.random.uniform(0.5, 1.5) * math.pi])
    changes = (
        lambda poses: {OTHER[role]: pose for role, pose in poses.items()},
        lambda poses: {role: yawed(pose, angle * (role == side)) for role, pose in poses.items()},
        lambda poses: {role: (y, x, *rest) for role, (x, y, *rest) in poses.items()},
    )
    change = episode.random.choice(changes)
    change_frames(rig, lambda frame: [frame._replace(poses=change(frame.poses))])
    rig.referee.evidence.add("miswiring")
    if self_flying_sides(rig):  # it rushes to where the other stands, faster than the gate believes
        rig.referee.causes += ["flip", "jump"]
    if arm(episode, may_refuse=["obstacle", "no way"]) and start(episode):
        episode.ends_by_fault(5.0)


def unreported_delay(episode):
    """Every pose is late by the same time, and its frame does not show it."""
    delay, late = episode.size(0.02, 0.2), delayed(episode.rig, lambda: delay)
    change_frames(episode.rig, lambda frame: [old._replace(time=frame.time) for old in late(frame)[-1:]])
    episode.rig.referee.evidence.add("delay")
    if arm(episode) and start(episode):
        episode.ends_by_fault(2.0)


def wrong_time_unit(episode):
    scale = episode.random.choice([1e3, 1e6, 1e9])
    change_frames(episode.rig, lambda frame: [frame._replace(time=scale * frame.time)])
    if arm(episode, may_refuse=["seconds"]):
        episode.rig.referee.problems.add("it armed on times that are not in seconds")


def noisy_mocap(episode):
    noise, gauss = episode.size(0.001, 0.01), episode.random.gauss
    change_poses(episode, lambda role, pose: moved(pose, [gauss(0.0, noise) for _ in range(3)]))
    if arm(episode, may_refuse=["nois"]):
        start(episode)


def stop_during_start(episode):
    """A `zmq` drone is armed while it hovers over the obstacle, under its own pilot."""
    rig = episode.rig
    for side in self_flying_sides(rig)[:1]:
        x, y = rig.config.rules.obstacles[0].centre
        place = x, y + episode.random.uniform(-0.3, 0.3), 0.8
        if math.dist(place[:2], rig.world.airframes[OTHER[side]].position[:2]) > 0.7:  # as its pilot would
            hover(rig.world.devices[side], rig.now, place)
    if arm(episode, may_refuse=["apart", "no way", "stood still"] * bool(self_flying_sides(rig))):
        rig.run(episode.size(0.01, 12.0))
    else:
        rig.referee.hand_flown.update(self_flying_sides(rig))


def hover(drone, now, place):
    """Puts an emulated `zmq` drone in the air. It takes no orders until it is armed."""
    receive, drone.airframe.position[:] = drone.receive, place
    target = (*place, drone.airframe.yaw)
    own = msgpack.packb({"mode": "run", "state": "idle", "target": target, "velocity": (0.0,) * 4})

    def hand_over(now, data):
        if msgpack.unpackb(data)["mode"] == "off":
            data = own
        else:
            drone.receive = receive
        receive(now, data)

    drone.receive = hand_over
    receive(now, own)
