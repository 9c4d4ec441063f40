"""One drone's state from noisy poses with gaps: a constant-velocity Kalman filter on x, y, z and yaw."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from quadgame.compiled import kernel
from quadgame.games import kalman
from quadgame.games.api import Array, Pose
from quadgame.games.quad.cost import wrap
from quadgame.games.quad.layout import YAW, U, V, W, X, Y, Z

BRIDGE_S = 0.25  # the longest gap that prediction may fill
_BLIND_S = 0.12  # this far into a gap the drone is told to brake
_LATE_BLIND_S = 0.05  # where poses come late, the gap that counts as blindness begins this long after one
_FRESH_S = 0.02  # an older pose is extrapolated to the present
_MOST_LEAD_S = 0.08  # but a drone's own loop would swing on a pose that is always extrapolated further

_POSE_VARIANCE = 1e-6  # (1 mm)^2
_ACCELERATION_DENSITY = 0.002  # m^2/s^3; gives a bandwidth of about 20 rad/s at 100 Hz
_STILL_RADIUS = 0.02  # m
_NOISE_POSES = 100

# A pose further than this from the prediction has jumped. The excess moves the estimate, not its velocity.
_STEP, _STEP_SPEED = 0.01, 0.5  # m, and m/s for the time since the last pose
_YAW_STEP = 4.0  # rad for each m of that
_JUMP = 0.015  # m of excess, which noise does not reach

_YAW_RATE = 7  # the filter's slots follow a drone's seven
_COVARIANCE = 8  # and on: three slots, which all four axes share


class Track:
    def __init__(self, oldest_pose_s: float = math.inf, most_yaw_rate: float = math.inf) -> None:
        """`most_yaw_rate` bounds a prediction, since a glitch can leave the filter with any rate."""
        self._oldest_pose_s, self._most_yaw_rate = oldest_pose_s, most_yaw_rate
        self.estimate = np.zeros(11)  # at the last pose; begins like half a state
        self.state: tuple[float, ...] = (0.0,) * 7  # now: x, y, z, u, v, w, yaw, with yaw unwrapped
        self.pose: tuple[float, ...] | None = None  # for the drone: as measured, or predicted in a short gap
        self.motion = self.estimate  # `state` for kernels
        self.blind = False
        self.unsent = False  # a timely measurement has come since the last setpoint
        self.still_since = math.inf
        self.has_attitude = True
        self.jumped_at = -math.inf  # when a believed pose last lay off the track
        self._blind_after = _BLIND_S
        self.seen_at, self.age = -math.inf, 0.0  # when the last pose arrived, and how old it was then
        self.excess = 0.0  # m by which it lay further off the track than motion explains
        self._recent: deque[Pose] = deque(maxlen=_NOISE_POSES)
        self._captured = -math.inf
        self._rest: Pose = (0.0, 0.0, 0.0)
        self._tilt: Pose = (0.0, 0.0)

    def see(self, now: float, captured: float, pose: Pose | None) -> None:
        if pose is not None:
            self.has_attitude = len(pose) == 7
        if pose is None or not self.has_attitude:
            self._coast(now)
            return
        state, measured, self.excess = _take_pose(self.estimate, captured - self._captured, *pose)
        if self.excess > _JUMP:
            self.jumped_at = now
        self._recent.append(pose)
        self.seen_at, self.age = now, now - captured
        self.unsent = self.age <= self._oldest_pose_s
        if self.pose is None or math.dist(self._rest, measured[:3]) > _STILL_RADIUS:
            self._rest, self.still_since = measured[:3], now
        self._captured, self._tilt = captured, measured[3:5]
        if self.age > _FRESH_S:
            self._blind_after = max(_BLIND_S, self.age + _LATE_BLIND_S)
            self._coast(now)
        else:
            self._blind_after = _BLIND_S
            self.state, self.motion, self.pose, self.blind = state, self.estimate, measured, False

    def noise(self) -> float:
        """The standard deviation of the noisiest coordinate in the last poses, in metres.

        Noise makes each step tend to undo the one before, which motion does not.
        """
        if len(self._recent) < _NOISE_POSES // 4:
            return 0.0
        steps = np.diff(np.array(self._recent)[:, :3], axis=0)
        return math.sqrt(max(-(steps[1:] * steps[:-1]).mean(axis=0).min(), 0.0))

    def snapshot(self) -> Sequence[float]:
        return self._captured, *self._tilt, *self.estimate.tolist()

    def restore(self, snapshot: Sequence[float]) -> None:
        self._captured, self._tilt, self.estimate[:] = snapshot[0], (snapshot[1], snapshot[2]), snapshot[3:]
        self.state = tuple(self.estimate[:7].tolist())

    def _coast(self, now: float) -> None:
        gap = now - self._captured
        self.blind = gap > self._blind_after
        if gap > BRIDGE_S:
            self.pose, self.still_since = None, math.inf
            return
        x, y, z, u, v, w, yaw, yaw_rate = self.estimate[:8].tolist()
        yaw_rate = min(max(yaw_rate, -self._most_yaw_rate), self._most_yaw_rate)
        self.state = x + u * gap, y + v * gap, z + w * gap, u, v, w, yaw + yaw_rate * gap
        self.motion, lead = np.array(self.state), gap - max(self.age - _MOST_LEAD_S, 0.0)
        self.pose = x + u * lead, y + v * lead, z + w * lead, *self._tilt, yaw + yaw_rate * lead


@kernel
def _take_pose(
    estimate: Array, dt: float, x: float, y: float, z: float, qx: float, qy: float, qz: float, qw: float
) -> tuple[tuple[float, ...], tuple[float, ...], float]:
    """Returns the new state, the pose with its attitude as Euler angles (ZYX), and how far it jumped."""
    roll = math.atan2(2 * (qw * qx + qy * qz), qw * qw - qx * qx - qy * qy + qz * qz)
    pitch = math.asin(max(-1.0, min(1.0, 2 * (qw * qy - qz * qx))))
    heading = math.atan2(2 * (qw * qz + qx * qy), qw * qw + qx * qx - qy * qy - qz * qz)
    yaw, excess = _correct(estimate, dt, x, y, z, heading)
    return drone_values(estimate), (x, y, z, roll, pitch, yaw), excess


@kernel
def drone_values(slots: Array) -> tuple[float, ...]:
    """A drone's seven slots. A kernel returns these sooner than Python can read them from the array."""
    return slots[X], slots[Y], slots[Z], slots[U], slots[V], slots[W], slots[YAW]


@kernel
def _correct(estimate: Array, dt: float, x: float, y: float, z: float, heading: float) -> tuple[float, float]:
    """Take one pose, `dt` after the last. Returns its yaw, unwrapped, and how far it jumped."""
    yaw: float = estimate[YAW] + wrap(heading - estimate[YAW])
    axes = ((X, U, x), (Y, V, y), (Z, W, z), (YAW, _YAW_RATE, yaw))
    covariance = estimate[_COVARIANCE:]
    if dt > 2 * BRIDGE_S:
        for slot, rate_slot, measured in axes:
            estimate[slot], estimate[rate_slot] = measured, 0.0
        kalman.reset(covariance, _POSE_VARIANCE, 0.01)
        return yaw, 0.0

    dt = max(dt, 0.0)
    kalman.predict(covariance, dt, _ACCELERATION_DENSITY * dt)
    gain, rate_gain = kalman.update(covariance, _POSE_VARIANCE)
    excess = 0.0
    for slot, rate_slot, measured in axes:
        error = measured - (estimate[slot] + estimate[rate_slot] * dt)
        scale = _YAW_STEP if slot == YAW else 1.0
        limit = (_STEP + _STEP_SPEED * dt) * scale
        motion = min(max(error, -limit), limit)
        excess = max(excess, abs(error - motion) / scale)
        estimate[slot] = measured - (1 - gain) * motion
        estimate[rate_slot] += rate_gain * motion
    return yaw, excess
