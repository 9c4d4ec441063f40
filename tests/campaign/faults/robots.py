"""Faults of the robots and their links."""

import math

from quadgame.games.api import Phase
from quadgame.sim import flight_room
from quadgame.sim import table_settings as table
from tests.campaign.faults import self_flying_sides


def afflict_drone(episode, side, kind, seconds):
    rig = episode.rig
    rig.world.lifted_off_at = min(rig.world.lifted_off_at, rig.now)
    at_s = rig.now - rig.world.lifted_off_at
    rig.world.faults.append(flight_room.Fault(kind=kind, side=side, at_s=at_s, for_s=min(seconds, 1e9)))


def link_fault(episode, kind, seconds):
    rig, side = episode.rig, episode.driven_side()
    afflict_drone(episode, side, kind, seconds)
    for outage in ("silent", "unplugged")[: 1 + (kind == "link_down")]:
        rig.referee.outages[side][outage].append((rig.now, rig.now + seconds))
    episode.lasts(min(seconds, 0.7))
    rig.referee.evidence.add("link")
    if side in self_flying_sides(rig):  # nothing comes back from it, so only its motion can tell
        return False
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
    if not getattr(rig.config.robots[side], "telemetry_address", None):
        return low_battery(episode)
    afflict_drone(episode, side, "battery_draining", math.inf)
    rig.referee.evidence.add("battery")
    episode.ends_by_fault(30.0)
    return True


def drone_over_obstacle(episode):
    """The side of such a drone, or else any."""
    rig = episode.rig
    x_low, x_high, y_low, y_high, _ = rig.config.rules.obstacle.keep_out
    for side in rig.config.lineup.driven:
        x, y, _ = rig.world.airframes[side].position
        if x_low < x < x_high and y_low < y < y_high:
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


def gantry_fault(episode):
    rig, side, seconds = episode.rig, episode.driven_side(), episode.duration()
    driver = rig.config.robots[side].driver
    kinds = ["stall_puck", "jam"] + ["unplug", "lose_byte", "restart"] * (driver != "zmq")
    kind = episode.random.choice(kinds + ["garble", "limit", "door", "full_buffer"] * (driver == "grbl"))
    rig.world.schedule(table.Fault(kind=kind, side=side, at_s=rig.now, for_s=min(seconds, 1e9)))
    if driver != "zmq" and (kind == "jam" or (driver, kind) in (("evo", "restart"), ("grbl", "lose_byte"))):
        rig.referee.displaced.add(side)
    rig.referee.causes += [f"{side}'s robot", f"{side}'s mallet"] * (kind != "stall_puck")
    fatal = kind in ("restart", "limit")
    episode.lasts(1.5 if fatal else min(seconds, 0.7))
    return fatal
