"""Which setpoint the firmware follows: a client's stream, or its own landing (commander.c, planner.c)."""

from typing import NamedTuple

Target = tuple[float, float, float, float]  # x, y, z, and yaw in radians


class _Landing(NamedTuple):
    start: Target
    height: float
    began_at: float
    duration: float


class Commander:
    def __init__(self) -> None:
        self.target: Target | None = None  # None stops the motors
        self.level = False  # only the height counts
        self.set_at = 0.0
        self.streaming = False  # a client's setpoints outrank the planner's until it ends its stream
        self.landing: _Landing | None = None

    def stream(self, now: float, target: Target | None, level: bool = False) -> None:
        self.level = level
        self.target, self.set_at, self.streaming, self.landing = target, now, True, None

    def land(self, now: float, start: Target, height: float, duration: float) -> bool:
        if self.landing:
            return False
        self.landing = _Landing(start, height, now, duration)
        return True

    def plan(self, now: float) -> None:
        """Run the onboard planner. With nothing to do it asks for no thrust, which feeds the watchdog."""
        target = None
        if self.landing:
            (x, y, z, yaw), height, began_at, duration = self.landing
            if now - began_at >= duration:
                self.landing = None
            else:
                share = (now - began_at) / duration
                # The polynomial of degree 7 that begins and ends with no velocity, acceleration or jerk.
                done = share**4 * (35 - 84 * share + 70 * share**2 - 20 * share**3)
                target = (x, y, z + (height - z) * done, yaw)
        if not self.streaming:
            self.target, self.set_at, self.level = target, now, False
