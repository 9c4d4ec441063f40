"""Faults of the planners, the operator and the daemon's own processes."""

import math

from quadgame.daemon.core.events import Trouble, WorkerFailed
from quadgame.games.api import ARMED, Phase
from quadgame.planners.player import PlannerSpec
from tests.campaign.log import Log
from tests.campaign.planners import AILMENTS
from tests.campaign.session import PLANNERS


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
    if worker := episode.rig.core.slots[side].worker:
        episode.rig.feed(WorkerFailed(side, worker, "it was killed"))
    episode.rig.referee.causes.append(f"{side}'s planner")
    episode.lasts(0.3)


def reload(episode):
    if not episode.rig.referee.guarded:
        spec = PlannerSpec(name=PLANNERS[episode.rig.config.game])
        episode.rig.load(episode.driven_side(), spec, after=episode.random.uniform(0, 0.01))
    episode.lasts(0.3)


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


def pause_in_a_hold(episode):
    """A planner hangs until the game holds. `pause` then keeps it from landing or parking."""
    rig, side = episode.rig, episode.driven_side()

    def pause_once_held(tries):
        if rig.phase is Phase.HOLDING:
            rig.order("pause")
            episode.lasts(rig.config.watchdog.hold_s + 0.1)
        elif rig.phase is Phase.PLAYING and tries:
            episode.after(0.1, lambda: pause_once_held(tries - 1))
            episode.lasts(0.1)

    rig.plan_seconds[side] = math.inf
    rig.referee.causes.append(f"{side}'s planner")
    pause_once_held(30)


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
    rig.referee.evidence.add("timing")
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
