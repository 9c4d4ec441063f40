"""Targets ahead of the reference, since the drone's PID controller takes a position and no velocity."""

from collections.abc import Mapping, Sequence

TAKEOFF_SPEED = 0.2  # m/s; slow, so that a wrong name or heading shows while it is low

_EASING_RATE = 3.0  # 1/s, over the last centimetres of the climb
_LONGEST_STEP_S = 0.05
_VELOCITY_LAG_S = 0.23  # of the stock velocity loop, which tilts by 25 degrees for each m/s
_MOST_ACCELERATION = 3.0  # m/s^2; it tilts no further


class Lead:
    """Places the target where the drone's position loop asks for just the reference's motion."""

    def __init__(self, parameters: Mapping[str, float], height: float) -> None:
        """`height` is where it takes off. A gain that is not in `parameters` is taken to be the stock one."""
        self._height = height
        self._gain = (parameters.get("posCtlPid.xKp", 2.0) + parameters.get("posCtlPid.yKp", 2.0)) / 2
        self._height_gain = parameters.get("posCtlPid.zKp", 2.0)
        self._sum_gain = parameters.get("posCtlPid.zKi", 0.5)
        self._sum = 0.0  # what the lead has added to the height loop's integral
        self._last_at, self._last_velocity = 0.0, (0.0, 0.0)

    def target(self, now: float, reference: Sequence[float], velocity: Sequence[float]) -> tuple[float, ...]:
        (x, y, z, yaw), (u, v, w, *_) = reference, velocity
        dt = min(now - self._last_at, _LONGEST_STEP_S)
        x += self._ahead(u, (u - self._last_velocity[0]) / dt)
        y += self._ahead(v, (v - self._last_velocity[1]) / dt)
        self._height = min(self._height + max(w, 0.0) * dt, z)
        climb = min(TAKEOFF_SPEED, _EASING_RATE * (z - self._height))  # at take-off the reference steps up
        self._height += climb * dt
        above = (w + climb - self._sum_gain * self._sum) / self._height_gain
        self._sum += above * dt
        self._last_at, self._last_velocity = now, (u, v)
        return x, y, self._height + above, yaw

    def _ahead(self, speed: float, acceleration: float) -> float:
        acceleration = min(max(acceleration, -_MOST_ACCELERATION), _MOST_ACCELERATION)
        return (speed + _VELOCITY_LAG_S * acceleration) / self._gain
