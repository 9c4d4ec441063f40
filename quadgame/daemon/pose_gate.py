"""Decides which poses to believe. Whatever it doubts counts as not seen."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from quadgame.drivers.mocap.message import Frame
from quadgame.games.api import Body, Pose

MAX_AGE_S = 0.1  # beyond the least delay seen: older frames are a backlog

_CLOCK_DRIFT = 0.01  # the publisher's clock may run this much slower than ours
_RESTART_S = 0.05  # of steady frames on new numbers, before they are believed
_RESYNC_S = 2.0  # of steady frames with a new delay, before it is put down to the clock
_STEADY_S = 0.02  # how much a steady stream's delay varies
_JUMP_SLACK, _TURN_SLACK = 0.05, 0.3  # m and rad, for noise
_FORGET_S = 1.0  # a body unseen for this long may be anywhere, unless it flies
_LONGEST_GAP_S = 0.25  # while armed, time alone must not make a flip or a swap believable
_NEXT_FRAME_S = 0.02
_ZIGZAGS = 3  # show that a source has noise, so that it never repeats a pose by chance


class FrameClock:
    """Maps the publisher's capture times to the daemon's clock, and turns away frames that are not new."""

    def __init__(self) -> None:
        self.doubt = ""  # why the last frame was turned away
        self._last: Frame | None = None
        self._last_at = 0.0
        self._offset = math.inf  # our clock less theirs, over the quickest delivery
        self._odd: Frame | None = None  # the newest of a run of frames that were turned away
        self._odd_since = self._odd_offset = 0.0

    def capture_time(self, now: float, frame: Frame) -> float | None:
        offset = now - frame.time - frame.latency
        if not math.isfinite(offset):
            self.doubt = "their time is not a number"
            return None
        least = min(offset, self._offset + _CLOCK_DRIFT * (now - self._last_at))
        if not _follows(frame, self._last):
            if not self._steady_for(now, frame, offset, _RESTART_S):
                self.doubt = "their number or time does not advance"
                return None
            least = offset
        elif offset - least > MAX_AGE_S:
            if not self._steady_for(now, frame, offset, _RESYNC_S):
                self.doubt = "they arrive late, or their `time` is not in seconds"
                return None
            least = offset
        self._last, self._last_at, self._offset, self._odd = frame, now, least, None
        if frame.latency > MAX_AGE_S:
            self.doubt = f"the source reports a latency over {MAX_AGE_S} s"
            return None
        self.doubt = ""
        return frame.time + least

    def past(self) -> Sequence[Any]:
        return (self._last.number, self._last.time, self._last_at, self._offset) if self._last else ()

    def recall(self, past: Sequence[Any]) -> None:
        if past:
            number, time, self._last_at, self._offset = past
            self._last = Frame(number, time, False, {})

    def _steady_for(self, now: float, frame: Frame, offset: float, seconds: float) -> bool:
        """A restarted source runs in real time; a burst of old frames does not."""
        if self._odd and 0 <= self._odd.time - frame.time < _RESTART_S:
            return False  # repeated or overtaken, which neither proves nor ends the run
        advancing = self._odd is not None and _follows(frame, self._odd)
        if not advancing or abs(offset - self._odd_offset) > _STEADY_S:
            self._odd_since, self._odd_offset = now, offset
        self._odd = frame
        return now - self._odd_since >= seconds


def _follows(frame: Frame, earlier: Frame | None) -> bool:
    return earlier is None or (frame.number > earlier.number and frame.time > earlier.time)


@dataclass(slots=True)
class _Trace:
    seen_at: float
    pose: Pose  # the last that was believed
    impostor: Pose | None = None  # the last that was not, since then
    doubted_at: float = 0.0  # the impostor's time
    zigzags: int = 0
    rises: tuple[float, float] = (0.0, 0.0)  # the last two changes of height


class PoseGate:
    """Turns away zeros, NaN, frozen poses, jumps, attitude flips and swapped identities."""

    def __init__(self, bodies: Mapping[str, Body]) -> None:
        self.rejected = 0
        self._bodies = bodies
        self._traces: dict[str, _Trace] = {}

    def believable(self, captured: float, poses: Mapping[str, Pose], armed: bool) -> dict[str, Pose]:
        believed = {role: pose for role, pose in poses.items() if self._believe(role, pose, captured, armed)}
        self.rejected += len(poses) - len(believed)
        for role, pose in believed.items():
            if trace := self._traces.get(role):
                trace.seen_at, trace.pose, trace.impostor = captured, pose, None
            else:
                self._traces[role] = _Trace(captured, pose)
        return believed

    def past(self) -> dict[str, Sequence[Any]]:
        return {
            role: (trace.seen_at, trace.pose, trace.impostor, trace.doubted_at, trace.zigzags)
            for role, trace in self._traces.items()
        }

    def recall(self, past: Mapping[str, Sequence[Any]]) -> None:
        self._traces = {role: _Trace(*fields) for role, fields in past.items()}

    def _believe(self, role: str, pose: Pose, captured: float, armed: bool) -> bool:
        body, position = self._bodies[role], pose[:3]
        if not 0 < math.hypot(*position) < 1e6:
            return False
        rigid = body.max_turn_rate is not None and len(pose) == 7
        if rigid and not 0.98 < math.hypot(*pose[3:]) < 1.02:
            return False
        if not (trace := self._traces.get(role)):
            return True
        if rigid and _frozen(trace, pose):
            return False
        gap = max(captured - trace.seen_at, 0.0)
        if armed:
            gap = min(gap, _LONGEST_GAP_S)
        elif gap > _FORGET_S:
            return True
        if not rigid or len(trace.pose) != 7:
            return math.dist(position, trace.pose[:3]) <= _JUMP_SLACK + body.max_speed * gap
        if _continues(body, trace.pose, pose, 0.0):
            return True
        lasting = _still_false(body, trace, pose, captured)
        if lasting or not _continues(body, trace.pose, pose, gap) or self._nearer_another(trace, position):
            trace.impostor, trace.doubted_at = pose, captured
            return False
        return True

    def _nearer_another(self, trace: _Trace, position: Pose) -> bool:
        moved = math.dist(position, trace.pose[:3])
        return any(math.dist(position, other.pose[:3]) < moved for other in self._traces.values())


def _frozen(trace: _Trace, pose: Pose) -> bool:
    """Some sources repeat the last pose of a body that they have lost."""
    if trace.zigzags >= _ZIGZAGS:
        return pose == trace.pose
    (first, second), third = trace.rises, pose[2] - trace.pose[2]
    trace.zigzags += first * second < 0 and second * third < 0
    trace.rises = second, third
    return False


def _still_false(body: Body, trace: _Trace, pose: Pose, captured: float) -> bool:
    """What began with a jump stays false, however long it lasts."""
    if trace.impostor is None:
        return False
    # After a gap either may have moved, so the pose is taken for the one that could get there sooner.
    gap = min(captured - trace.doubted_at, _LONGEST_GAP_S)
    for frames in range(1, max(round(gap / _NEXT_FRAME_S), 1) + 1):
        if _continues(body, trace.impostor, pose, frames * _NEXT_FRAME_S):
            return True
        if _continues(body, trace.pose, pose, frames * _NEXT_FRAME_S):
            break
    return False


def _continues(body: Body, last: Pose, pose: Pose, gap: float) -> bool:
    """Whether a rigid body can get from one pose to the other in `gap` seconds."""
    if math.dist(pose[:3], last[:3]) > _JUMP_SLACK + body.max_speed * gap:
        return False
    agreement = abs(pose[3] * last[3] + pose[4] * last[4] + pose[5] * last[5] + pose[6] * last[6])  # q is -q
    turn = min(_TURN_SLACK + (body.max_turn_rate or 0.0) * gap, math.pi)
    return agreement >= math.cos(turn / 2) * math.hypot(*pose[3:]) * math.hypot(*last[3:])
