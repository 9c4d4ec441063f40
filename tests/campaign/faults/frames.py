"""Faults in when frames arrive, and in the numbers and times that they carry."""

import math
from collections import deque

from tests.campaign.faults import blind, change_frames, first_of_all

TOO_OLD_S = 0.2  # no drone need be flown by poses that come later than this
RESYNC_S = 0.08  # until frames on a new clock, or with a new delay, must be believed


def lose_frames(episode, change, seconds=None):
    seconds = seconds or episode.duration()
    change_frames(episode.rig, change, seconds)
    episode.rig.referee.evidence.add("timing")
    return blind(episode, seconds)


def disturb_frames(episode, change, seconds):
    """The true poses still come, so nothing is excused."""
    change_frames(episode.rig, change, seconds)
    episode.lasts(min(seconds, 0.7))


def lost_frames(episode):
    return lose_frames(episode, lambda frame: [])


def thinned_frames(episode):
    rig, seconds = episode.rig, episode.duration()
    rig.referee.thinnings.append((rig.now, rig.now + seconds))
    disturb_frames(episode, lambda frame: [frame] * (frame.number % 3 == 0), seconds)


def repeated_frames(episode):
    disturb_frames(episode, lambda frame: [frame, frame], episode.duration())


def stuck_frame(episode):
    first = first_of_all()
    return lose_frames(episode, lambda frame: [first(frame)])


def reordered_frames(episode):
    held = []

    def reorder(frame):
        held.append(frame)
        return [held.pop(), held.pop()] if len(held) == 2 else []

    disturb_frames(episode, reorder, episode.duration())


def delayed(rig, delay):
    """A change of frames that holds each back for `delay()` seconds."""
    queue = deque()

    def change(frame):
        queue.append((rig.now + delay(), frame))
        return [queue.popleft()[1] for due, _ in list(queue) if due <= rig.now + 1e-9]

    return change


def late_frames(episode):
    delay, seconds = episode.size(0.02, 0.5), episode.duration()
    change = delayed(episode.rig, lambda: delay)
    if delay > TOO_OLD_S:
        return lose_frames(episode, change, seconds) and delay > 0.3
    episode.rig.referee.evidence.add("delay")
    disturb_frames(episode, change, seconds)
    return blind(episode, min(delay + RESYNC_S, seconds))


def growing_delay(episode):
    """A queue fills somewhere. The drones must be on their way down before their poses are too old."""
    rig, rate, most = episode.rig, episode.size(0.008, 0.1), episode.random.uniform(0.05, 0.3)
    began = rig.now
    change_frames(rig, delayed(rig, lambda: min(rate * (rig.now - began), most)))
    rig.referee.evidence.add("delay")
    if most > TOO_OLD_S:
        blind(episode, math.inf, after=TOO_OLD_S / rate)
    episode.ends_by_fault(most / rate + 0.5)
    return episode.flying and most > 0.15


def dam(rig, seconds, release):
    """Frames are held back, and then come at once, as `release` makes them."""
    end, held = rig.now + seconds, []

    def change(frame):
        if rig.now >= end and not held:
            return [frame]
        held.append(frame)
        return release([held.pop(0) for _ in range(len(held))]) if rig.now >= end else []

    change_frames(rig, change)


def backlog(episode):
    seconds = episode.duration()
    dam(episode.rig, seconds, lambda frames: frames)
    return lose_frames(episode, lambda frame: [frame], seconds)


def backlog_stamped_on_arrival(episode):
    """A source with no clock of its own passes all of a backlog, or its oldest frame, off as new."""
    seconds, keeps_all = episode.random.uniform(0.03, 0.2), episode.random.random() < 0.5

    def release(frames):
        kept = frames if keeps_all else frames[:1]
        return [
            frame._replace(time=frames[-1].time - 1e-4 * (len(kept) - place))
            for place, frame in enumerate(kept, 1)
        ]

    dam(episode.rig, seconds, release)
    episode.rig.referee.evidence.add("jump")
    lose_frames(episode, lambda frame: [frame], seconds + 0.04)
    episode.lasts(1.0)


def wrong_latency(episode):
    """A few punctual frames claim any latency at all."""
    random = episode.random
    latency = random.choice([episode.size(0.01, 1.0)] * 3 + [episode.size(1.0, 1e30), -0.05, math.nan])
    lose_frames(episode, lambda frame: [frame._replace(latency=latency)], random.uniform(0.01, 0.1))
    episode.lasts(0.7)


def shift_clock(episode, shift):
    """`shift(seconds from now)` is added to the source's clock. Its poses stay true and punctual."""
    rig, began = episode.rig, episode.rig.now
    change_frames(rig, lambda frame: [frame._replace(time=frame.time + shift(rig.now - began))])


def clock_slew(episode):
    """A time service slews the source's clock, by up to the 8.3% that chrony allows."""
    rate, seconds = episode.random.choice([1, -1]) * episode.size(0.001, 0.083), episode.random.uniform(1, 6)
    shift_clock(episode, lambda elapsed: rate * min(elapsed, seconds))
    if rate < 0:  # no receiver can tell this from a growing delay
        episode.rig.referee.evidence.add("delay")
        if -rate * seconds > TOO_OLD_S:
            blind(episode, math.inf, after=TOO_OLD_S / -rate)
    episode.ends_by_fault(seconds)


def clock_step(episode):
    """The source's clock steps, perhaps during a stall."""
    step = episode.random.choice([1, -1]) * episode.size(0.005, 100.0)
    stall = episode.random.choice([0.0, episode.random.uniform(0.02, 0.15)])
    shift_clock(episode, lambda elapsed: step)
    if stall:
        lose_frames(episode, lambda frame: [], stall)
    episode.rig.referee.evidence.add("timing")
    blind(episode, stall + RESYNC_S)
    if step < 0:
        episode.rig.referee.causes.append("set back")
    episode.lasts(1.0)
    began = episode.rig.now

    def weigh():
        """If time still advances over the gap, no receiver can tell the step from a delay."""
        if 0 < -step < episode.rig.referee.frame_gap_at(began) + 1e-3:
            episode.rig.referee.evidence.add("delay")
            if -step > TOO_OLD_S:
                blind(episode, math.inf, after=began - episode.rig.now)

    episode.after(0.9, weigh)


def dead_bridge(episode):
    """The bridge or its reader dies. Its successor's frames come soon, and may be numbered afresh."""
    gap, renumbered = episode.random.uniform(0.05, 0.25), episode.random.choice([0, -1_000_000])
    lose_frames(episode, lambda frame: [], gap)
    disturb_frames(episode, lambda frame: [frame._replace(number=frame.number + renumbered)], math.inf)
    blind(episode, gap + RESYNC_S * bool(renumbered))


def restarted_source(episode):
    """Frame numbers, the clock or both begin again, or the clock leaps ahead."""
    numbers, seconds = episode.random.choice([(-1e6, 0), (0, -1e3), (-1e6, -1e3), (0, 1e9)])
    lose_frames(episode, lambda frame: [frame], RESYNC_S)

    def shifted(frame):
        return [frame._replace(number=frame.number + int(numbers), time=frame.time + seconds)]

    disturb_frames(episode, shifted, math.inf)
