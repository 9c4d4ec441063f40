"""Faults of the robots and their links."""

import math

from quadgame.drivers.emulation.api import DRONE_FAULTS, FaultEffect
from quadgame.drivers.world import Fault
from quadgame.games.api import Phase
from tests.campaign.faults import self_flying_sides


def afflict_drone(episode, side, kind, seconds):
    rig = episode.rig
    rig.world.lifted_off_at = min(rig.world.lifted_off_at, rig.now)
    at_s = rig.now - rig.world.lifted_off_at
    rig.world.faults.append(Fault(kind=kind, side=side, at_s=at_s, for_s=min(seconds, 1e9)))


def link_fault(episode, kind, seconds):
    rig, side = episode.rig, episode.driven_side()
    afflict_drone(episode, side, kind, seconds)
    for outage in ("silent", "unplugged")[: 1 + (kind == "link_down")]:
        rig.referee.outages[side][outage].append((rig.now, rig.now + seconds))
    episode.lasts(min(seconds, 0.7))
    rig.referee.evidence.add("link")
    if side in self_flying_sides(rig):  # nothing comes back from it, so only its motion can tell
        return False
    if rig.config.robots[side].driver == "mavlink":  # it flies on by itself through a shorter one
        return seconds > 0.65
    return seconds > 0.3 or (kind == "link_down" and seconds > 0.03)


def broken_link(episode):
    return link_fault(episode, "link_down", episode.duration())


def stalled_link(episode):
    return link_fault(episode, "link_stalled", episode.duration())


def long_stalled_link(episode):
    """A `zmq` drone hovers on until the daemon stops waiting for it, and then hears its orders again."""
    return link_fault(episode, "link_stalled", episode.random.uniform(8, 14))


def draining_battery(episode):
    """Where the daemon can read the voltage, it must land the drone before the drone lands by itself."""
    rig, side = episode.rig, drone_over_obstacle(episode)
    if "battery_v" not in rig.codecs[side].telemetry:
        return low_battery(episode)
    afflict_drone(episode, side, "battery_draining", math.inf)
    rig.referee.evidence.add("battery")
    episode.ends_by_fault(30.0)
    return True


def drone_over_obstacle(episode):
    """The side of such a drone, or else any."""
    rig = episode.rig
    for side in rig.config.lineup.driven:
        x, y, _ = rig.world.airframes[side].position
        if any(box[0] < x < box[1] and box[2] < y < box[3] for box in rig.config.rules.keep_outs()):
            return side
    return episode.driven_side()


def low_battery(episode):
    """With no warning, the drone begins its own landing."""
    side = drone_over_obstacle(episode)
    afflict_drone(episode, side, "battery_low", math.inf)
    episode.rig.referee.evidence.add("battery")
    episode.rig.referee.flat.add(side)
    if episode.rig.phase is Phase.STARTING:  # on the floor it just switches off, and is then relaunched
        episode.rig.referee.causes.append("its link broke on the floor")
    episode.ends_by_fault(4.0)
    return True


def faults_of(rig, side):
    """Those that the driver gives its emulator, each with its effect."""
    return rig.config.robots[side].faults.get(rig.config.game, {})


def suited(faults, rig):
    """Drops the faults that some driven drone cannot have, and adds one for a driver's own kinds."""
    kinds = [faults_of(rig, side).keys() for side in rig.config.robots]
    kept = [fault for fault in faults if fault not in _KINDS or all(_KINDS[fault] in own for own in kinds)]
    has_own = rig.config.game == "quad" and any(own - DRONE_FAULTS.keys() for own in kinds)
    return kept + 2 * [driver_fault] * has_own


def driver_fault(episode):
    rig, seconds = episode.rig, episode.duration()
    own = [
        (side, kind)
        for side in rig.config.robots
        for kind in faults_of(rig, side)
        if kind not in DRONE_FAULTS
    ]
    side, kind = episode.random.choice(own)
    afflict_drone(episode, side, kind, seconds)
    rig.referee.causes.append(side)
    effect = faults_of(rig, side)[kind]
    rig.referee.endings.add((side, effect.ending))
    if effect.silences:
        rig.referee.outages[side]["silent"].append((rig.now, rig.now + seconds))
    episode.lasts(1.5 if effect.ends_play else min(seconds, 0.7))
    return effect.ends_play


def gantry_fault(episode):
    rig, side, seconds = episode.rig, episode.driven_side(), episode.duration()
    kind, effect = episode.random.choice([("stall_puck", FaultEffect()), *faults_of(rig, side).items()])
    rig.world.schedule(Fault(kind=kind, side=side, at_s=rig.now, for_s=min(seconds, 1e9)))
    if effect.loses_position:
        rig.referee.displaced.add(side)
    rig.referee.causes += [f"{side}'s robot", f"{side}'s mallet"] * (kind != "stall_puck")
    episode.lasts(1.5 if effect.ends_play else min(seconds, 0.7))
    return effect.ends_play


_KINDS = {
    broken_link: "link_down",
    stalled_link: "link_stalled",
    long_stalled_link: "link_stalled",
    low_battery: "battery_low",
    draining_battery: "battery_draining",
}
