"""Works out where an unseen QDrone is, from what its onboard loop does with the packets that it is sent.

A QDrone has no position of its own, and in its failsafe it glides on at whatever speed it had. Sent this
estimate in place of a pose, it can still be stopped, or led off an obstacle, before it is given up.
"""

import cmath
import math
from collections import deque
from collections.abc import Sequence

from quadgame.drivers.qdrone.models import GROUND_CHECK_HEIGHT, RECKONING_S, QDroneModel
from quadgame.games.api import DroneSetpoint, Mode

_VELOCITY_GAIN = 4.0  # 1/s, at which the onboard filter prefers the poses to its accelerometer
_HEIGHT_LIMITS, _YAW_LIMITS = (3.0, 10.0), (2.0, 2.0)  # of the onboard targets' speed and acceleration
_LONGEST_STEP_S = 0.005
_HISTORY = 300  # packets, over which the onboard targets catch up with what they were sent
_GAP_S = 0.08  # of predicted poses, which shows the drone's velocity
_SLOW = 0.15  # m/s, which its own loop and the air take away before its failsafe begins

# When it was sent, its pose, its desired pose, and the height that the onboard integrator adds to that.
Packet = tuple[float, Sequence[float], Sequence[float], float]


class Reckoner:
    def __init__(self, model: QDroneModel) -> None:
        self.sent: deque[Packet] = deque(maxlen=_HISTORY)
        self._model = model
        self._measured_at = math.inf
        self._measured: Sequence[float] = ()
        self._height = 0.0  # at the last predicted pose
        self._drone: _Drone | None = None

    def fill_gap(self, now: float, setpoint: DroneSetpoint) -> DroneSetpoint:
        """Puts a reckoned pose in place of a lost one, until the drone is told to land and has slowed."""
        pose, drone, gap = setpoint.pose, self._drone, now - self._measured_at
        if pose and setpoint.measured:
            self._measured_at, self._measured, self._drone = now, pose, None
            return setpoint
        if drone:
            drone.advance(now, self.sent[-1])
        elif pose and self.sent and gap >= _GAP_S and pose[2] > GROUND_CHECK_HEIGHT:
            velocity = [(pose[axis] - self._measured[axis]) / gap for axis in range(3)]
            self._drone = _Drone(self._model, now, pose, velocity, self.sent)
        if pose:
            self._height = pose[2]
        elif drone:
            landing = setpoint.mode is Mode.LAND
            if gap < RECKONING_S and (setpoint.mode is Mode.RUN or (landing and drone.speed > _SLOW)):
                return setpoint._replace(  # it keeps its height, and stops turning
                    pose=drone.pose,
                    target=(*setpoint.target[:2], self._height, drone.last_yaw),
                    velocity=(*setpoint.velocity[:2], 0.0, 0.0),
                )
            self._drone = None
        return setpoint


class _Drone:
    """The onboard loops and the motion that they cause."""

    def __init__(
        self,
        model: QDroneModel,
        now: float,
        pose: Sequence[float],
        velocity: Sequence[float],
        sent: deque[Packet],
    ) -> None:
        limits = model.target_limits, model.target_limits, _HEIGHT_LIMITS, _YAW_LIMITS
        self._targets = [_Target(*pair) for pair in zip(sent[0][2], limits, strict=True)]
        ends = [*(packet[0] for packet in sent), now][1:]
        for (began, _, desired, _), ended in zip(sent, ends, strict=True):
            self._move_targets(ended - began, desired)
        leads = complex(model.forward_share * model.lead_s, model.lead_s)
        self._sideways = _Loop(model.stiffness, leads, complex(*pose[:2]), complex(*velocity[:2]))
        self._vertical = _Loop(model.stiffness_z, model.lead_z_s, pose[2], velocity[2])
        self._model, self._now, self._tilt, self._yaw = model, now, pose[3:5], pose[5]

    @property
    def pose(self) -> tuple[float, ...]:
        place = self._sideways.position
        return place.real, place.imag, self._vertical.position.real, *self._tilt, self._yaw

    @property
    def speed(self) -> float:
        return math.hypot(abs(self._sideways.velocity), self._vertical.velocity.real)

    @property
    def last_yaw(self) -> float:
        """The first heading at which its turn can end."""
        target = self._targets[3]
        return target.value + target.rate * abs(target.rate) / (2 * _YAW_LIMITS[1])

    def advance(self, now: float, packet: Packet) -> None:
        (_, pose, desired, integrated), (x, y, z, yaw), model = packet, self._targets, self._model
        seconds, self._now = now - self._now, now
        steps, most_rate = math.ceil(seconds / _LONGEST_STEP_S), model.profile.yaw_rate
        for _ in range(steps):
            dt = seconds / steps
            self._move_targets(dt, desired)
            self._sideways.advance(
                dt, complex(*pose[:2]), complex(x.value, y.value), cmath.rect(1, self._yaw)
            )
            self._vertical.advance(dt, pose[2], z.value + integrated, 1)
            self._yaw += min(max(model.yaw_gain * (yaw.value - pose[5]), -most_rate), most_rate) * dt

    def _move_targets(self, dt: float, desired: Sequence[float]) -> None:
        for target, value in zip(self._targets, desired, strict=True) if dt > 0 else ():
            target.move(dt, value)


class _Target:
    """The onboard model's own target, which follows the desired value within limits."""

    def __init__(self, value: float, limits: tuple[float, float]) -> None:
        self.value, self.rate, self._limits = value, 0.0, limits

    def move(self, dt: float, desired: float) -> None:
        (speed, acceleration), way = self._limits, desired - self.value
        wanted = math.copysign(min(speed, math.sqrt(2 * acceleration * abs(way)), abs(way) / dt), way)
        self.rate = min(max(wanted, self.rate - acceleration * dt), self.rate + acceleration * dt)
        self.value += self.rate * dt


class _Loop:
    """A position loop along one axis or two. Vectors are complex numbers."""

    def __init__(self, stiffness: float, leads: complex, position: complex, velocity: complex) -> None:
        self.position, self.velocity = position, velocity
        self._stiffness, self._leads = stiffness, leads
        self._sent, self._felt = position, velocity  # as the onboard filter has them

    def advance(self, dt: float, sent: complex, target: complex, facing: complex) -> None:
        self._felt += _VELOCITY_GAIN * (sent - self._sent)
        self._sent, own = sent, self._felt / facing
        damping = complex(self._leads.real * own.real, self._leads.imag * own.imag) * facing
        acceleration = self._stiffness * (target - sent - damping)
        self._felt += (acceleration - _VELOCITY_GAIN * self._felt) * dt
        self.velocity += acceleration * dt
        self.position += self.velocity * dt
