"""Decides which poses to believe. Whatever it doubts counts as not seen.

A rigid body has its believed track and at most one rival: a run of poses that began with a jump.

1. A pose that continues the believed track better than the rival is believed. After a gap that could be
   almost any pose, so one that lies far off waits until the next ones bear it out.
2. Any other pose is believed if it lies where the body was heading a moment ago. This is the way back
   from a glitch that crept into the believed track in small steps.
3. What is left extends the rival. So a swap or a flip stays false, however long it lasts.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from quadgame.drivers.mocap.quaternions import multiply
from quadgame.games.api import Body, Pose

_JUMP_SLACK, _TURN_SLACK = 0.05, 0.3  # m and rad between two poses, for noise
_AGREED = math.cos(_TURN_SLACK / 2)  # the `_agreement` of two attitudes that differ by that much
_MAX_ACCELERATION = 10.0  # m/s^2
_MAX_TURN = 1.3  # rad. No gap is long enough for more, so that time never makes a flip believable
_NEXT_FRAME_S, _LONG_GAP_S = 0.02, 0.1
_FAR_OFF = 0.15  # m from where the body was, or was heading

_MEMORY_S = 0.25  # how long a believed pose can vouch for a later one ...
_RETURN_DISTANCE, _RETURN_TURN = 0.12, 0.5  # ... that is this near, in m and rad, to where it was heading
_RETURN_TILT = 0.9  # rad. A drone that was sent a false pose tilts hard to correct it
_OUTLIER_S = 0.029  # a shorter run of poses is neither believed by rule 2 nor ends a rival
_RIVAL_MEMORY_S = 0.5  # longer than the guardian takes to step in
_HISTORY_STEP_S, _HISTORY_LENGTH = 0.019, 14

_FORGET_S = 1.0  # a body unseen for this long may be anywhere, unless it is armed
_ZIGZAGS = 3  # show that a source has noise, so that it never repeats a pose by chance
_SAME_STEP = 1e-6  # m
_MOVING = 0.15  # m/s, from which a body cannot stop within a frame ...
_NEAR_FLOOR = 0.15  # ... except that below this height in m the floor can stop its descent

_CHECK_MARKERS = "check for hidden markers and reflections"


@dataclass(slots=True)
class _Trace:
    """What is known of one body. Logs hold the fields in this order, so a new one goes at the end."""

    seen_at: float
    pose: Pose  # the last that was believed
    rival: Pose | None = None  # the rival track's last pose
    rival_at: float = 0.0
    zigzags: int = 0
    rises: tuple[float, float] = (0.0, 0.0)  # the last two changes of height
    rival_since: float = 0.0
    history: tuple[tuple[float, Pose], ...] = ()  # believed poses with their times, oldest first
    far_off: tuple[float, Pose] | None = None  # the first of a run of such poses, with its time

    @property
    def rival_weight(self) -> float:
        """How long the rival has lasted. It outlives a gap as long as that, so a stray pose is soon gone."""
        return self.rival_at - self.rival_since

    @property
    def sure_at(self) -> float:
        """When it was last surely seen. A lone pose after a long gap may be an old one, stamped as new."""
        times = [time for time, _ in self.history[-2:]]
        return times[0] if times and times[-1] - times[0] > _LONG_GAP_S else self.seen_at

    def extend(self, captured: float, pose: Pose) -> None:
        self.seen_at, self.pose, self.rival, self.far_off = captured, pose, None, None
        if not self.history or captured - self.history[-1][0] >= _HISTORY_STEP_S:
            self.history = (*self.history[1 - _HISTORY_LENGTH :], (captured, pose))

    def motions(self) -> Iterator[tuple[float, Pose, list[float]]]:
        """The history, newest first, each pose with its time and velocity."""
        for index in range(len(self.history) - 1, 0, -1):
            (earlier_time, earlier), (time, pose) = self.history[index - 1 : index + 1]
            if index > 1 and time - earlier_time < 2 * _HISTORY_STEP_S:  # too short to average out the noise
                earlier_time, earlier = self.history[index - 2]
            yield time, pose, [(pose[axis] - earlier[axis]) / (time - earlier_time) for axis in range(3)]

    def velocity(self) -> list[float]:
        return next((velocity for _, _, velocity in self.motions()), [0.0, 0.0, 0.0])


class PoseGate:
    """Turns away zeros, NaN, frozen poses, jumps, attitude flips and swapped identities."""

    def __init__(
        self, bodies: Mapping[str, Body], snapshot: Mapping[str, Sequence[Any]] | None = None
    ) -> None:
        self.rejected = 0
        self.doubts: dict[str, str] = {}  # by role: what was wrong in the last frame, and the remedy
        self._bodies = bodies
        self._traces = {role: _Trace(*fields) for role, fields in (snapshot or {}).items()}

    def believable(self, captured: float, poses: Mapping[str, Pose], armed: bool) -> dict[str, Pose]:
        believed, self.doubts = {}, {}
        for role, pose in poses.items():
            if doubt := self._judge(role, pose, captured, armed):
                self.doubts[role] = f"{role}'s pose {doubt}"
                self.rejected += 1
            else:
                believed[role] = pose
        return believed

    def snapshot(self) -> dict[str, Sequence[Any]]:
        """Plain data from which an equal gate can be made."""
        names = _Trace.__slots__
        return {role: [getattr(trace, name) for name in names] for role, trace in self._traces.items()}

    def _judge(self, role: str, pose: Pose, captured: float, armed: bool) -> str:
        """Takes the pose into its body's trace, or returns what is wrong with it."""
        body, trace = self._bodies[role], self._traces.get(role)
        place = pose[:3]
        if not 0 < math.hypot(*place) < 1e6:
            return f"is all zeros or not a number; {_CHECK_MARKERS}"
        if body.max_turn_rate is not None:
            if len(pose) != 7:
                return ""  # the game takes it for unseen, and says that it needs an attitude
            if not 0.98 < math.hypot(*pose[3:]) < 1.02:
                return "has a quaternion that is not of length 1; check the publisher"
            if trace and _frozen(trace, pose, armed):
                return f"is frozen: the mocap repeats it; {_CHECK_MARKERS}"
        if not trace or (not armed and captured - trace.seen_at > _FORGET_S):
            trace = self._traces[role] = _Trace(captured, pose, zigzags=trace.zigzags if trace else 0)
        distance = math.dist(place, trace.pose[:3])
        if body.max_turn_rate is None:  # a mallet or a puck is so quick that its true pose is soon in reach
            if distance > _JUMP_SLACK:
                gap = min(max(captured - trace.seen_at, 0.0), _MEMORY_S if armed else _FORGET_S)
                if distance > _JUMP_SLACK + body.max_speed * gap:
                    return f"jumped by {distance:.2f} m; {_CHECK_MARKERS}"
            trace.seen_at, trace.pose = captured, pose
            return ""
        usual = trace.rival is None and distance <= _JUMP_SLACK and _agreement(trace.pose, pose) >= _AGREED
        if usual or self._weigh(body, trace, pose, captured):
            trace.extend(captured, pose)
            return ""
        if other := self._nearer_body(trace, pose):
            return f"jumped to where {other} was; give the rigid bodies different marker patterns"
        if (turn := _turn(trace.pose, pose)) > _RETURN_TURN:
            return f"flipped by {math.degrees(turn):.0f} degrees; make its marker pattern asymmetric"
        return f"jumped by {distance:.2f} m; {_CHECK_MARKERS}"

    def _weigh(self, body: Body, trace: _Trace, pose: Pose, captured: float) -> bool:
        """Whether to believe a pose, by the three rules above."""
        of_rival = _continues_rival(body, trace, pose, captured)
        if captured - trace.seen_at >= _OUTLIER_S and _foreseen(trace, pose, captured):
            return True
        if not of_rival and _in_reach(body, trace, pose, captured) and not self._nearer_body(trace, pose):
            return _off_course(trace, pose, captured) <= _FAR_OFF or _borne_out(body, trace, pose, captured)
        if of_rival:
            trace.rival, trace.rival_at = pose, captured
        elif trace.rival is None or captured - trace.rival_at >= trace.rival_weight + _OUTLIER_S:
            trace.rival, trace.rival_at, trace.rival_since = pose, captured, captured
        return False

    def _nearer_body(self, trace: _Trace, pose: Pose) -> str:
        """The role of another body that was last seen nearer to the pose than its own, if there is one."""
        moved = math.dist(pose[:3], trace.pose[:3])
        nearer = (role for role, other in self._traces.items() if math.dist(pose[:3], other.pose[:3]) < moved)
        return next(nearer, "")


def _in_reach(body: Body, trace: _Trace, pose: Pose, captured: float) -> bool:
    """Whether the body can have got from its last believed pose to this one."""
    gap = max(captured - trace.sure_at, 0.0)
    reach = body.max_speed * min(gap, _NEXT_FRAME_S) + _MAX_ACCELERATION * gap**2 / 2
    near = _off_course(trace, pose, captured) <= _JUMP_SLACK + min(reach, body.max_speed * gap)
    return near and _turn(trace.pose, pose) <= _turn_allowed(body, gap)


def _off_course(trace: _Trace, pose: Pose, captured: float) -> float:
    """The pose's distance from where the body was, or from where it was heading if that is nearer."""
    expected = _ahead(trace.pose, trace.velocity(), min(max(captured - trace.seen_at, 0.0), _MEMORY_S))
    return min(math.dist(pose[:3], expected), math.dist(pose[:3], trace.pose[:3]))


def _borne_out(body: Body, trace: _Trace, pose: Pose, captured: float) -> bool:
    """Whether a far-off pose ends a run of such poses that is neither an outlier nor frozen."""
    since, first = trace.far_off or (-math.inf, pose)
    lasted = captured - since
    if lasted > _MEMORY_S or math.dist(pose[:3], first[:3]) > _JUMP_SLACK + body.max_speed * lasted:
        trace.far_off = captured, pose
        return False
    return lasted >= _OUTLIER_S and pose != first


def _continues_rival(body: Body, trace: _Trace, pose: Pose, captured: float) -> bool:
    """Whether the rival explains the pose, and does so better than the believed track."""
    gap = captured - trace.rival_at
    if trace.rival is None or gap > trace.rival_weight + _RIVAL_MEMORY_S:
        return False
    distance, turn = math.dist(pose[:3], trace.rival[:3]), _turn(trace.rival, pose)
    if distance > _JUMP_SLACK + body.max_speed * gap or turn > _turn_allowed(body, gap):
        return False
    own = max(math.dist(pose[:3], trace.pose[:3]) / _JUMP_SLACK, _turn(trace.pose, pose) / _TURN_SLACK)
    return max(distance / _JUMP_SLACK, turn / _TURN_SLACK) <= max(own, 1.0)


def _foreseen(trace: _Trace, pose: Pose, captured: float) -> bool:
    """Whether the body was heading for this pose at some recent moment."""
    return any(
        captured - time <= _MEMORY_S
        and math.dist(pose[:3], _ahead(earlier, velocity, captured - time)) <= _RETURN_DISTANCE
        and _similar_attitude(earlier, pose)
        for time, earlier, velocity in trace.motions()
    )


def _similar_attitude(one: Pose, other: Pose) -> bool:
    """Whether two attitudes differ little in heading, and in tilt by no more than a drone can."""
    x, y, z, w = multiply((-one[3], -one[4], -one[5], one[6]), other[3:])
    heading, tilt = 2 * math.atan2(abs(z), abs(w)), 2 * math.atan2(math.hypot(x, y), math.hypot(z, w))
    return heading <= _RETURN_TURN and tilt <= _RETURN_TILT


def _frozen(trace: _Trace, pose: Pose, armed: bool) -> bool:
    """Some sources repeat the last pose of a body that they have lost. Rounded ones repeat anyway."""
    rise = pose[2] - trace.pose[2]
    if not rise:
        if pose == trace.pose:
            axes, recent = 2 if pose[2] < _NEAR_FLOOR else 3, itertools.islice(trace.motions(), 3)
            # The least of three, since one step in the pose is no motion.
            speed = min((math.hypot(*velocity[:axes]) for _, _, velocity in recent), default=0.0)
            return trace.zigzags >= _ZIGZAGS or (armed and speed > _MOVING)
        trace.zigzags = 0  # the height alone repeats, so it is rounded more coarsely than its noise
    if trace.zigzags < _ZIGZAGS:
        first, second = trace.rises
        # A rounded height that flickers between two values goes up and down by equal steps.
        trace.zigzags += first * second < 0 and second * rise < 0 and abs(second + rise) > _SAME_STEP
        trace.rises = second, rise
    return False


def _ahead(pose: Pose, velocity: Sequence[float], seconds: float) -> list[float]:
    return [pose[axis] + velocity[axis] * seconds for axis in range(3)]


def _turn_allowed(body: Body, gap: float) -> float:
    return min(_TURN_SLACK + (body.max_turn_rate or 0.0) * gap, _MAX_TURN)


def _turn(one: Pose, other: Pose) -> float:
    """The angle between two attitudes."""
    return 2 * math.acos(min(_agreement(one, other), 1.0))


def _agreement(one: Pose, other: Pose) -> float:
    """The cosine of half that angle. A quaternion and its negative are the same attitude."""
    _, _, _, a, b, c, d = one
    _, _, _, e, f, g, h = other
    return abs(a * e + b * f + c * g + d * h) / (math.hypot(a, b, c, d) * math.hypot(e, f, g, h))
