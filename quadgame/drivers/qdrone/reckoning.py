"""Works out where an unseen QDrone is, from what its onboard loop does with the packets that it is sent.

A QDrone has no position of its own, and in its failsafe it glides on at whatever speed it had. Sent this
estimate in place of a pose, it can still be stopped, or led off an obstacle, before it is given up.
"""

import math
from collections.abc import Sequence

from quadgame.drivers.qdrone.models import RECKONING_S, QDroneModel
from quadgame.games.api import DroneSetpoint, Mode

_VELOCITY_GAIN = 4.0  # 1/s, at which the onboard filter prefers the poses to its accelerometer
_LONGEST_STEP_S = 0.025
_GAP_S = 0.08  # of predicted poses, which shows the drone's velocity
_SLOW = 0.15  # m/s, which its own loop and the air take away before its failsafe begins


class Reckoner:
    def __init__(self, model: QDroneModel) -> None:
        self.sent: tuple[Sequence[float], Sequence[float]] = (), ()  # the last packet's pose and desired pose
        self._model = model
        self._measured_at = math.inf
        self._measured: Sequence[float] = ()
        self._motion: _Motion | None = None

    def fill_gap(self, now: float, setpoint: DroneSetpoint) -> DroneSetpoint:
        """Puts a reckoned pose in place of a lost one, until the drone is told to land and has stopped."""
        pose, motion, gap = setpoint.pose, self._motion, now - self._measured_at
        if pose and setpoint.measured:
            self._measured_at, self._measured, self._motion = now, pose, None
        elif motion:
            motion.advance(now, *self.sent)
            if pose:
                return setpoint
            moving = setpoint.mode is Mode.LAND and abs(motion.velocity) > _SLOW
            if gap < RECKONING_S and (moving or setpoint.mode is Mode.RUN):
                return self._reckoned(setpoint, motion.position)
            self._motion = None
        elif pose and gap >= _GAP_S and self.sent[0]:
            velocity = (complex(*pose[:2]) - complex(*self._measured[:2])) / gap
            self._motion = _Motion(self._model, now, pose, self.sent[1], velocity)
        return setpoint

    def _reckoned(self, setpoint: DroneSetpoint, position: complex) -> DroneSetpoint:
        """It keeps its height and heading, as it does when they equal the desired ones."""
        _, _, z, roll, pitch, yaw = self.sent[0]
        return setpoint._replace(
            pose=(position.real, position.imag, z, roll, pitch, yaw),
            target=(*setpoint.target[:2], z, yaw),
            velocity=(*setpoint.velocity[:2], 0.0, 0.0),
        )


class _Motion:
    """The onboard position loop and the drone, in x and y. Vectors are complex numbers."""

    def __init__(
        self,
        model: QDroneModel,
        now: float,
        pose: Sequence[float],
        desired: Sequence[float],
        velocity: complex,
    ) -> None:
        self.position, self.velocity = complex(*pose[:2]), velocity
        self._model, self._now = model, now
        self._sent, self._target = self.position, complex(*desired[:2])
        self._felt = velocity  # the onboard filter's

    def advance(self, now: float, pose: Sequence[float], desired: Sequence[float]) -> None:
        """`pose` and `desired` are those of the last packet."""
        model, elapsed, self._now = self._model, now - self._now, now
        if elapsed <= 0:
            return
        sent, facing = complex(*pose[:2]), complex(math.cos(pose[5]), math.sin(pose[5]))
        steps = math.ceil(elapsed / _LONGEST_STEP_S)
        dt = elapsed / steps
        self._felt += _VELOCITY_GAIN * (sent - self._sent)
        self._sent = sent
        for _ in range(steps):
            way = complex(*desired[:2]) - self._target
            self._target += complex(self._limited(way.real, dt), self._limited(way.imag, dt))
            own = self._felt / facing
            damping = model.lead_s * complex(model.forward_share * own.real, own.imag) * facing
            acceleration = model.stiffness * (self._target - sent - damping)
            self._felt += (acceleration - _VELOCITY_GAIN * self._felt) * dt
            self.velocity += acceleration * dt
            self.position += self.velocity * dt

    def _limited(self, way: float, dt: float) -> float:
        """How far the onboard target moves towards the desired one."""
        speed, braking = self._model.target_limits
        return math.copysign(min(abs(way), dt * min(speed, math.sqrt(2 * braking * abs(way)))), way)
