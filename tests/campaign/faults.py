"""Every kind of fault. Each is called at its moment, notes what it excuses, and says if it must end play."""

import math
from collections import deque

from quadgame.daemon.events import Trouble, WorkerFailed
from quadgame.drivers.mock import flight_room, table
from quadgame.games.api import ARMED, SIDES, Phase
from quadgame.games.quad.estimator import BRIDGE_S
from quadgame.planners.player import PlannerSpec
from tests.campaign.log import Log
from tests.campaign.planners import AILMENTS
from tests.campaign.session import PLANNERS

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


# Poses


def spoil_frames(episode, change, sides=SIDES, blinds=True, seconds=None):
    """For a while, what `change` makes of each frame arrives in its place."""
    rig, seconds = episode.rig, seconds or episode.duration()
    end, before = rig.now + seconds, rig.tamper
    rig.tamper = lambda frame: [
        made for given in before(frame) for made in (change(given) if rig.now < end else [given])
    ]
    episode.lasts(min(seconds, 0.7))
    if not blinds:
        return False
    for side in sides:
        rig.referee.outages[side]["blind"].append((rig.now, end))
    if episode.flying:
        return seconds > BRIDGE_S + 0.05
    rig.referee.causes.append("mallet")
    return False


def spoil_pose(episode, change, **how):
    role = episode.random.choice(list(episode.rig.config.bodies))

    def spoiled(frame):
        poses = {name: change(pose) if name == role else pose for name, pose in frame.poses.items()}
        return [frame._replace(poses={name: pose for name, pose in poses.items() if pose})]

    return spoil_frames(episode, spoiled, [role] if role in SIDES else [], **how)


def hidden(episode):
    return spoil_pose(episode, lambda pose: None)


def zeros(episode):
    with_attitude = episode.random.random() < 0.5
    return spoil_pose(episode, lambda pose: (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, float(with_attitude))[: len(pose)])


def not_a_number(episode):
    value, slot = episode.random.choice([math.nan, math.inf]), episode.random.randrange(7)
    return spoil_pose(
        episode, lambda pose: tuple(value if at == slot % len(pose) else old for at, old in enumerate(pose))
    )


def frozen(episode):
    return spoil_pose(episode, first_of_all())


def jumped(episode):
    angle, size = episode.random.uniform(0, math.tau), episode.random.uniform(0.25, 2)
    return spoil_pose(
        episode,
        lambda pose: (pose[0] + size * math.cos(angle), pose[1] + size * math.sin(angle), *pose[2:]),
    )


def millimetres(episode):
    return spoil_pose(episode, lambda pose: (*(1000 * value for value in pose[:3]), *pose[3:]))


def flipped(episode):
    turn = episode.random.choice(FLIPS)
    return spoil_pose(episode, lambda pose: turned(pose, turn))


def negated_quaternion(episode):
    return spoil_pose(
        episode, lambda pose: turned(pose, (0, 0, 0, episode.random.choice([1, -1]))), blinds=False
    )


def swapped(episode):
    other = {"blue": "red", "red": "blue"}
    return spoil_frames(
        episode,
        lambda frame: [
            frame._replace(poses={other.get(role, role): pose for role, pose in frame.poses.items()})
        ],
    )


def lost_frames(episode):
    return spoil_frames(episode, lambda frame: [])


def thinned_frames(episode):
    rig, seconds = episode.rig, episode.duration()
    rig.referee.thinnings.append((rig.now, rig.now + seconds))
    return spoil_frames(
        episode, lambda frame: [frame] * (frame.number % 3 == 0), blinds=False, seconds=seconds
    )


def repeated_frames(episode):
    return spoil_frames(episode, lambda frame: [frame, frame], blinds=False)


def stuck_frame(episode):
    first = first_of_all()
    return spoil_frames(episode, lambda frame: [first(frame)])


def reordered_frames(episode):
    held = []

    def reorder(frame):
        held.append(frame)
        return [held.pop(), held.pop()] if len(held) == 2 else []

    return spoil_frames(episode, reorder, blinds=False)


def late_frames(episode):
    delay, queue = episode.random.choice([0.04, 0.08, 0.15, 0.5]), deque()

    def delayed(frame):
        queue.append((episode.rig.now + delay, frame))
        return [queue.popleft()[1] for due, _ in list(queue) if due <= episode.rig.now]

    return spoil_frames(episode, delayed) and delay > 0.1


def backlog(episode):
    """A stall, then all that was held back."""
    rig, seconds, held = episode.rig, episode.duration(), []
    end, before = rig.now + seconds, rig.tamper

    def dammed(frame):
        held.extend(before(frame))
        return [held.pop(0) for _ in range(len(held))] if rig.now >= end else []

    rig.tamper = dammed
    return spoil_frames(episode, lambda frame: [frame], seconds=seconds)


def restarted_source(episode):
    """Frame numbers, the clock or both begin again, or the clock leaps ahead."""
    numbers, seconds = episode.random.choice([(-1e6, 0), (0, -1e3), (-1e6, -1e3), (0, 1e9)])
    spoil_frames(episode, lambda frame: [frame], seconds=0.08)  # until the new ones are believed

    def shifted(frame):
        return [frame._replace(number=frame.number + int(numbers), time=frame.time + seconds)]

    return spoil_frames(episode, shifted, blinds=False, seconds=math.inf)


# Robots


def afflict_drone(episode, kind, seconds):
    rig, side = episode.rig, episode.driven_side()
    rig.world.lifted_off_at = min(rig.world.lifted_off_at, rig.now)
    at_s = rig.now - rig.world.lifted_off_at
    rig.world.faults.append(flight_room.Fault(kind=kind, side=side, at_s=at_s, for_s=min(seconds, 1e9)))
    return side


def link_fault(episode, kind):
    rig, seconds = episode.rig, episode.duration()
    side = afflict_drone(episode, kind, seconds)
    for outage in ("silent", "unplugged")[: 1 + (kind == "link_down")]:
        rig.referee.outages[side][outage].append((rig.now, rig.now + seconds))
    episode.lasts(min(seconds, 0.7))
    if side in rig.config.lineup.self_flying:  # nothing comes back from it, so only its motion can tell
        rig.referee.causes += [f"{side} does not", f"{side} sinks"]
        return False
    rig.referee.causes += [f"{side}'s link", f"{side}'s robot"]
    return seconds > 0.3 or (kind == "link_down" and seconds > 0.03)


def broken_link(episode):
    return link_fault(episode, "link_down")


def stalled_link(episode):
    return link_fault(episode, "link_stalled")


def low_battery(episode):
    side = afflict_drone(episode, "battery_low", math.inf)
    episode.rig.referee.causes += [f"{side} sinks", f"{side} did not reach"]
    if episode.rig.phase is Phase.STARTING:  # on the floor it just switches off, and is then relaunched
        episode.rig.referee.causes.append(f"{side}'s robot is lost: its link broke")
    episode.lasts(4.0)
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


# Planners


def slow_planner(episode):
    """Late or hung, for a while or for good."""
    rig, side, seconds = episode.rig, episode.driven_side(), episode.duration()
    deadline = rig.config.deadline_ms / 1000
    rig.plan_seconds[side] = episode.random.choice([0.9 * deadline, 3 * deadline, math.inf])
    episode.after(seconds, lambda: rig.plan_seconds.update({side: 0.0005}))
    rig.referee.causes.append(f"{side}'s planner")
    episode.lasts(min(seconds, 2.0))
    return seconds == math.inf


def broken_planner(episode):
    """It raises, or returns nonsense."""
    side = episode.driven_side()
    if planner := episode.rig.planner(side):
        planner.ailment = episode.random.choice(AILMENTS)
    episode.rig.referee.causes.append(f"{side}'s planner")
    episode.lasts(0.5)


def dead_worker(episode):
    side = episode.driven_side()
    if worker := episode.rig.core.seats[side].worker:
        episode.rig.feed(WorkerFailed(side, worker, "it was killed"))
    episode.rig.referee.causes.append(f"{side}'s planner")
    episode.lasts(0.3)


def reload(episode):
    if not episode.rig.referee.guarded:
        spec = PlannerSpec(name=PLANNERS[episode.rig.config.game])
        episode.rig.load(episode.driven_side(), spec, after=episode.random.uniform(0, 0.01))
    episode.lasts(0.3)


# The operator, and the daemon itself


def operator(episode):
    def give(order):
        if order == "estop":
            episode.rig.referee.estopped = True
            episode.rig.referee.causes.append("emergency stop")
        if order in ("stop", "estop") or not episode.rig.referee.guarded:
            episode.rig.order(order)

    for delay in sorted(episode.random.uniform(0, 0.6) for _ in range(episode.random.randint(1, 4))):
        order = episode.random.choice(["pause", "resume", "stop", "reset", "arm"] * 2 + ["estop"])
        episode.after(delay, lambda order=order: give(order))
        episode.lasts(delay)


def internal_error(episode):
    episode.rig.referee.causes.append("internal error")
    episode.rig.feed(Trouble("internal error"))
    return True


def full_disk(episode):
    episode.share_logged = episode.random.random()


def stand_still(episode, seconds):
    rig = episode.rig
    rig.referee.stalls.append((rig.now, rig.now + seconds + 0.04))
    rig.referee.causes += ["mallet is not following"]  # a gantry stops when its commands do
    rig.stall(seconds)
    rig.referee.unanswered.clear()


def stalled_daemon(episode):
    """Too briefly for the guardian."""
    stand_still(episode, episode.random.uniform(0.02, 0.2))
    episode.lasts(0.5)


def dead_daemon(episode):
    rig = episode.rig
    if rig.phase not in ARMED or rig.referee.guarded:
        return False
    stand_still(episode, episode.random.uniform(0.05, 0.35))
    rig.referee.problems.update(rig.log.replay())
    rig.referee.causes.append("the daemon died")
    rig.log, rig.referee.guarded = Log(rig.config), True
    rig.take_over("the daemon died")
    return True


_POSES = [hidden, zeros, not_a_number, frozen, jumped, millimetres, swapped, lost_frames, thinned_frames]
_FRAMES = [repeated_frames, stuck_frame, reordered_frames, late_frames, backlog, restarted_source]
_PROGRAMS = [slow_planner, broken_planner, dead_worker, reload, internal_error, full_disk, stalled_daemon]
_BOTH = _POSES + _FRAMES + _PROGRAMS + 3 * [operator, dead_daemon]
FAULTS = {
    "quad": [
        *_BOTH,
        flipped,
        flipped,
        negated_quaternion,
        *2 * [broken_link, stalled_link],
        *4 * [low_battery],
    ],
    "hockey": _BOTH + 10 * [gantry_fault],
}
