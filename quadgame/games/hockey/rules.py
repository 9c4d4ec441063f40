"""The air-hockey table's parameters, in SI units. The origin is the table's centre; blue's goal is at -x."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from quadgame.games.api import Envelope, Rules
from quadgame.settings import NonNegative, Positive, Settings, Share

MAX_LAG_S = 0.25

Restitution = Annotated[float, Field(gt=0, le=1)]


class Safety(Settings):
    """What protects people and the gantry."""

    speed_cap: Positive = 1.5  # on each axis, whatever `speed` says
    slow_speed: Positive = 0.2  # of starting, parking and the first moves
    slow_s: NonNegative = 1.0  # how long moves stay slow after `arm` and `resume`
    unattended_s: Positive = 1.0  # a puck hidden, or stalled out of reach, for longer stops a real gantry
    still_s: Positive = 3.0  # and so does one that lies still for longer anywhere
    puck_height: Positive = 0.04  # a puck this far above or below its height at `arm` is not on the table
    following_error: Positive = 0.05  # how far a mallet may be from where it was sent,
    following_s: Positive = 0.15  # and for how long
    mallet_hidden_s: Positive = 0.5
    start_timeout_s: Positive = 60.0  # homing included


class HockeyRules(Rules):
    """The goal and the reach keep their share of the table unless they are given."""

    length: Positive = 1.0
    width: Positive = 0.5
    goal_width: Positive | None = None
    puck_radius: Positive = 0.022
    mallet_radius: Positive = 0.035
    reach_x: tuple[float, float] | None = None  # of blue's mallet's centre; red's is the same, turned
    reach_y: Positive | None = None  # to either side
    speed: tuple[Positive, Positive] = (1.437, 1.475)
    acceleration: Positive = 12.0  # on each axis
    wall_restitution: Restitution = 0.8
    wall_tangential: Share = 0.85  # the share of the speed along a wall that a bounce keeps
    mallet_restitution: Restitution = 0.7
    drag: Annotated[float, Field(ge=0, le=5)] = 0.15  # 1/s
    max_puck_speed: Annotated[float, Field(ge=1, le=30)] = 10.0
    noise: NonNegative = 0.0005  # of a coordinate, as a standard deviation; the tracker measures any more
    lag_s: Annotated[float, Field(ge=0, le=MAX_LAG_S)] = (
        0.010  # from capture to motion: sensing and actuation
    )
    frame_rate_hz: Annotated[float, Field(ge=30, le=1000)] = 200.0
    stall_speed: Positive = 0.05  # a slower puck is stalled
    stall_s: Positive = 1.5  # a simulated table serves again after such a stall,
    rally_s: Positive = 10.0  # after a rally this long,
    goal_pause_s: Annotated[float, Field(ge=0.3)] = 0.5  # and this long after a goal
    first_to: Annotated[int, Field(ge=1, le=1000)] | None = None  # goals that win a match on robots
    rest_s: NonNegative = 0.0  # after a match, before the next can be armed
    safety: Safety = Safety()

    @property
    def mouth(self) -> float:
        """The goal's width."""
        return self.goal_width or 0.36 * self.width

    @property
    def reach(self) -> tuple[float, float, float]:
        """Blue's least x, greatest x and greatest |y|."""
        back, front = self.reach_x or (-self.length / 2 + self.mallet_radius + 0.01, -0.144 * self.length)
        return back, front, self.reach_y or 0.295 * self.width

    @property
    def top_speed(self) -> tuple[float, float]:
        """`speed` under the cap."""
        return min(self.speed[0], self.safety.speed_cap), min(self.speed[1], self.safety.speed_cap)

    @property
    def home(self) -> tuple[float, float]:
        """Where blue's mallet starts and parks: before its goal."""
        back, front, _ = self.reach
        return back + 0.1 * (front - back), 0.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        back, front, side = self.reach
        slack = 1e-9
        if not 2 * self.puck_radius < self.mouth < self.width - 2 * self.puck_radius:
            raise ValueError(
                f"a goal {self.mouth:g} m wide must be wider than the puck, and narrower than the table "
                "by as much; change goal_width, width or puck_radius (all in metres)"
            )
        if not self.mallet_radius - self.length / 2 - slack <= back < front <= slack - self.mallet_radius:
            raise ValueError(
                f"a reach from x = {back:g} to {front:g} does not keep the mallet inside blue's half; write "
                f"reach_x as [least, greatest], between {self.mallet_radius - self.length / 2:g} "
                f"and {-self.mallet_radius:g}"
            )
        if side > self.width / 2 - self.mallet_radius + slack:
            raise ValueError(
                f"a reach of {side:g} m to either side runs the mallet into the wall; "
                f"set reach_y to {self.width / 2 - self.mallet_radius:g} or less"
            )
        if self.noise > self.puck_radius / 2:
            raise ValueError("noise is over half of puck_radius, too much to track; give it in metres")
        return self

    def advice(self) -> list[str]:
        back, _, side = self.reach
        rail, end = self.width / 2 - self.puck_radius, self.puck_radius - self.length / 2
        contact = self.puck_radius + self.mallet_radius
        # The puck seldom rests in a strip that is narrower than itself.
        if (short := math.hypot(max(back - end, 0), rail - side) - contact) < 2 * self.puck_radius:
            return []
        place = "on a rail or in a corner" if rail - side > contact else "in a corner"
        return [
            f"rules.reach_y: the mallet falls up to {1000 * short:.0f} mm short of a puck {place}, and play "
            f"stops whenever it lies there; if the gantry can travel so far, set reach_y to "
            f"{self.width / 2 - self.mallet_radius - 0.01:.3f} and begin reach_x at "
            f"{self.mallet_radius + 0.01 - self.length / 2:.3f}"
        ]

    def seen_by(self, side: str) -> Self:
        return self  # the table is the same from both ends

    def envelope(self, side: str) -> Envelope:
        back, front, across = self.reach
        low, high = (back, front) if side == "blue" else (-front, -back)
        return Envelope((low, -across), (high, across), self.top_speed, (self.acceleration,) * 2)
