"""The quadrotor game's parameters, in SI units."""

import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, TypeAdapter, field_validator, model_validator

from quadgame.games.api import Body, DroneEnvelope, Profile, Rules
from quadgame.games.quad.profile import DroneProfile, drone_profile
from quadgame.settings import NonNegative, Positive, Settings, Share

MAX_OBSTACLES = 16
HEADROOM = 0.1  # m; a drone can fly over an obstacle only if the field reaches this far above its z_safe

Box = tuple[float, float, float, float, float]  # least x, greatest x, least y, greatest y, and z_safe

# The least room that the shield needs, whatever the make of drone.
_LEAST_MARGIN = 0.02  # m, for the mocap's noise and for gusts
_LEAST_TOP_CLEARANCE = 0.1  # m: the floor may read 0.05 off, and a drone may sink as much unnoticed
_ROUNDING = 1e-9

_OVERSHOOT = 1.5  # times its limits: the fastest that a healthy drone is seen to fly or turn


class Limits(Settings):
    """One player's limits of motion."""

    acceleration: tuple[Positive, Positive, Positive] = (0.2, 0.2, 0.1)
    speed: tuple[Positive, Positive, Positive] = (0.2, 0.2, 0.1)
    yaw_rate: Positive = math.pi / 9


class Obstacle(Settings):
    """A box on the floor as measured, and the room that a drone's centre keeps from it."""

    centre: tuple[float, float] = (0.0, 0.0)
    size: tuple[Positive, Positive, Positive] = (0.1, 0.8, 0.5)
    side_clearance: NonNegative = 0.35
    top_clearance: NonNegative = 0.2

    @property
    def keep_out(self) -> Box:
        """Least x, greatest x, least y, greatest y, and z_safe."""
        x, y = self.centre
        half_x, half_y = (length / 2 + self.side_clearance for length in self.size[:2])
        return x - half_x, x + half_x, y - half_y, y + half_y, self.size[2] + self.top_clearance


class Costs(Settings):
    """The stage cost: the constants of its terms for angle (S_A), range (S_R) and height (S_H)."""

    function: str | None = None  # a user's `function(states, rules)`, which replaces all three terms
    angle_weight: NonNegative = 1.0
    near_range: Positive = 0.9
    near_weight: NonNegative = 5.0
    far_range: Positive = 1.2
    far_weight: NonNegative = 1.0
    obstacle_band: NonNegative = 0.1
    height_band: NonNegative = 0.05

    @field_validator("function")
    @classmethod
    def _names_code(cls, name: str | None) -> str | None:
        if name is not None and not all(name.rpartition(":")):
            raise ValueError("must name a function, as in mine.py:cost or package.module:cost")
        return name


class Capture(Settings):
    """A way to win. If only one side can capture, the other wins by lasting for `game_s`."""

    kind: Literal["range", "tail"] = "range"  # on the tail, a drone must be within the range too
    by: Literal["blue", "red", "either"] = "blue"
    range: Positive = 1.2  # between the centres, in x and y
    seconds: NonNegative = 0.5  # without a break

    @model_validator(mode="after")
    def _has_one_winner(self) -> Self:
        if self.kind == "range" and self.by == "either":
            raise ValueError(
                "both drones come within range at once; set `by` to the pursuer, or `kind: tail`"
            )
        return self


class Flight(Settings):
    """What only matters with drones in the air; the abstract game reads none of it."""

    separation: Positive = 0.7
    margin: NonNegative = 0.04  # the shield's extra room sideways, for noise and gusts
    lag_s: NonNegative = 0.2  # how long a drone keeps its speed after it is told to brake
    takeoff_height: Positive = 0.4
    max_flight_s: Positive = 300.0
    # The next three hold in gentle flight, and grow while a drone's reference speeds up or brakes hard.
    max_error: Positive = 0.35  # a drone this far from its reference is not following it
    max_speed_error: Positive = 0.4
    max_sink: Positive = 0.04  # a sudden loss of this much height ends the flight
    # x, y, z and yaw at which play begins. A side without one begins above where it took off.
    starts: dict[Literal["blue", "red"], tuple[float, float, float, float]] = {}  # noqa: RUF012


class QuadRules(Rules):
    step_s: Positive = 0.25
    x_range: tuple[float, float] = (-1.5, 1.5)
    y_range: tuple[float, float] = (-1.5, 1.5)
    z_range: tuple[Positive, Positive] = (0.2, 1.0)
    obstacle: Obstacle | tuple[Obstacle, ...] | None = Obstacle()
    blue: Limits = Limits()
    red: Limits = Limits()
    disturbances: tuple[float, ...] = (-0.2, -0.15, 0.0, 0.15, 0.2)
    disturbance_prior: tuple[Share, ...] = (0.05, 0.10, 0.70, 0.10, 0.05)
    costs: Costs = Costs()
    capture: Capture | None = None
    discount: Annotated[float, Field(gt=0, lt=1)] = 0.95
    game_s: Positive = 60.0
    abstract: bool = False  # the paper's own game, with no shield and no lag; only for simulations
    flight: Flight = Flight()

    @field_validator("obstacle", mode="before")
    @classmethod
    def _one_or_many(cls, values: Any) -> Any:
        """Validates the form that was written, so that a mistake is reported once and not for each form."""
        if not isinstance(values, list | tuple):
            return None if values is None else Obstacle.model_validate(values)
        if len(values) > MAX_OBSTACLES:
            raise ValueError(f"has {len(values)} boxes, and the limit is {MAX_OBSTACLES}; join some of them")
        return TypeAdapter(tuple[Obstacle, ...]).validate_python(values)

    @property
    def obstacles(self) -> tuple[Obstacle, ...]:
        return (self.obstacle,) if isinstance(self.obstacle, Obstacle) else self.obstacle or ()

    def keep_outs(self) -> list[Box]:
        """Each obstacle's keep-out box. Its z_safe is infinite if it is too tall to fly over."""
        highest = self.z_range[1] - HEADROOM + _ROUNDING
        boxes = [obstacle.keep_out for obstacle in self.obstacles]
        return [box if box[-1] <= highest else (*box[:-1], math.inf) for box in boxes]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in ("x_range", "y_range", "z_range"):
            low, high = getattr(self, name)
            if low >= high:
                raise ValueError(f"{name} is empty; write it as [least, greatest]")
        if len(self.disturbance_prior) != len(self.disturbances):
            raise ValueError("disturbance_prior needs one probability for each of the disturbances")
        if not math.isclose(sum(self.disturbance_prior), 1):
            raise ValueError("disturbance_prior must add up to 1")
        if not self.z_range[0] <= self.flight.takeoff_height <= self.z_range[1]:
            raise ValueError("flight.takeoff_height lies outside z_range; change one of them")
        self._check_starts()
        return self

    def _check_starts(self) -> None:
        starts, ranges = self.flight.starts, (self.x_range, self.y_range, self.z_range)
        boxes = [obstacle.keep_out for obstacle in self.obstacles]
        for side, (x, y, z, _) in starts.items():
            if not all(low <= value <= high for value, (low, high) in zip((x, y, z), ranges, strict=True)):
                raise ValueError(f"flight.starts.{side} lies outside the field; write it as [x, y, z, yaw]")
            if any(box[0] < x < box[1] and box[2] < y < box[3] and z < box[4] for box in boxes):
                raise ValueError(f"flight.starts.{side} is too near the obstacle; move it out, or higher")
        needed = self.flight.separation + 2 * self.flight.margin
        if len(starts) == 2 and math.dist(starts["blue"][:2], starts["red"][:2]) < needed:
            raise ValueError(f"flight.starts are too near each other; they need {needed:.2f} m in x and y")

    def unsafe_settings(self, profiles: Mapping[str, Profile]) -> list[str]:
        problems = ["rules.abstract: drones always fly with the shield; remove it"] * self.abstract
        nearest = self.flight.separation + 2 * self.flight.margin
        if self.capture and self.capture.range < nearest - _ROUNDING:
            problems.append(
                f"rules.capture.range: must be at least {nearest:.2f}, since the shield keeps drones apart"
            )
        for profile in profiles.values():
            problems += self._broken_bounds(drone_profile(profile))
        return problems

    def fitted_to(self, profiles: Mapping[str, Profile]) -> Self:
        flight, drones = self.flight, [drone_profile(profile) for profile in profiles.values()]
        least = {
            "margin": max((flight.margin + drone.position_error for drone in drones), default=0.0),
            "lag_s": max((drone.lag_s for drone in drones), default=0.0),
        }
        changes = {
            key: value
            for key, value in least.items()
            if key not in flight.model_fields_set and value > getattr(flight, key)
        }
        if not changes:
            return self
        fitted = self.model_copy(update={"flight": flight.model_copy(update=changes)})
        fitted._check_starts()
        return fitted

    def body(self, role: str, usual: Body) -> Body:
        limits = self.seen_by(role).blue
        speed, turn_rate = _OVERSHOOT * math.hypot(*limits.speed), _OVERSHOOT * limits.yaw_rate
        return Body(max(usual.max_speed, speed), max(usual.max_turn_rate or 0.0, turn_rate))

    def own_cost(self) -> str | None:
        return self.costs.function

    def _broken_bounds(self, drone: DroneProfile) -> Iterator[str]:
        flight = self.flight
        fastest = max(*self.blue.speed[:2], *self.red.speed[:2])
        margin = _LEAST_MARGIN + max(drone.lag_s - flight.lag_s, 0.0) * fastest
        late = f"with a lag_s of {flight.lag_s:g} a drone brakes too late for the obstacle and the edge"
        corners = f"a {drone.name}'s corners are {drone.radius:.2f} m from its centre"
        low = f"a {drone.name} is not safe any lower"
        clearances = []
        for index, box in enumerate(self.obstacles):
            key = "obstacle" if isinstance(self.obstacle, Obstacle) else f"obstacle[{index}]"
            clearances += [
                (f"{key}.side_clearance", box.side_clearance, drone.radius, corners),
                (f"{key}.top_clearance", box.top_clearance, _LEAST_TOP_CLEARANCE, "heights are inexact"),
            ]
        for key, value, least, reason in (
            ("flight.margin", flight.margin, margin, late),
            ("flight.margin", flight.margin, drone.position_error, f"a {drone.name} strays that far"),
            ("flight.separation", flight.separation, 2 * drone.radius, corners),
            ("flight.separation", flight.separation, drone.downwash, "its downwash reaches that far"),
            ("flight.takeoff_height", flight.takeoff_height, drone.least_takeoff_height, low),
            *clearances,
            ("z_range", self.z_range[0], drone.least_height, low),
        ):
            if value < least - _ROUNDING:
                bound = math.ceil(100 * least - _ROUNDING) / 100
                yield f"rules.{key}: must be at least {bound:g}, since {reason}"

    def exceeded_limits(self, profiles: Mapping[str, Profile]) -> list[str]:
        return [text for side in profiles for text in self._exceeded(side, drone_profile(profiles[side]))]

    def _exceeded(self, side: str, drone: DroneProfile) -> Iterator[str]:
        limits = self.seen_by(side).blue
        speed, climb_speed = max(limits.speed[:2]), limits.speed[2]
        sideways, vertical = max(limits.acceleration[:2]), limits.acceleration[2]
        if speed <= drone.slow_speed:
            sideways = min(sideways, 2 * speed / drone.response_s)
        if climb_speed <= drone.slow_speed:
            vertical = min(vertical, 2 * climb_speed / drone.climb_response_s)
        for key, value, most, more in (
            (f"{side}.speed", speed, drone.speed, "goes no faster"),
            (f"{side}.speed[2]", climb_speed, drone.climb_speed, "climbs or sinks no faster"),
            (f"{side}.acceleration", sideways, drone.acceleration, "accelerates no harder"),
            (f"{side}.acceleration[2]", vertical, drone.climb_acceleration, "follows no harder climb"),
            (f"{side}.yaw_rate", limits.yaw_rate, drone.yaw_rate, "turns no faster"),
            ("x_range", max(map(abs, self.x_range)), drone.reach, "goes no further from the origin"),
            ("y_range", max(map(abs, self.y_range)), drone.reach, "goes no further from the origin"),
            ("z_range", self.z_range[1], drone.ceiling, "goes no higher"),
        ):
            if value > most + _ROUNDING:
                bound = math.floor(100 * most + _ROUNDING) / 100
                yield f"rules.{key}: must be at most {bound:g}, since a {drone.name} {more}"

    def seen_by(self, side: str) -> Self:
        if side == "blue":
            return self
        capture = self.capture
        if capture and capture.by != "either":
            capture = capture.model_copy(update={"by": "red" if capture.by == "blue" else "blue"})
        return self.model_copy(update={"blue": self.red, "red": self.blue, "capture": capture})

    def envelope(self, side: str) -> DroneEnvelope:
        low, high = zip(self.x_range, self.y_range, self.z_range, strict=True)
        limits = self.seen_by(side).blue
        return DroneEnvelope(low, high, limits.speed, limits.acceleration)
