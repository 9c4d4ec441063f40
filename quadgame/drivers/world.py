"""An emulated lab. It is I/O-free, so the mock process and the tests' simulated clock run the same one."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, Protocol

from pydantic import ConfigDict, Field, create_model, model_validator

from quadgame.drivers.api import RobotSettings
from quadgame.drivers.emulation.api import Device
from quadgame.errors import suggest
from quadgame.games.api import Pose
from quadgame.plugins import ROBOTS
from quadgame.settings import NonNegative, Positive, Settings


class World(Protocol):
    """The robots, and all else that the mocap sees."""

    @property
    def devices(self) -> Mapping[str, Device]:
        """By side."""

    def advance(self, now: float) -> None:
        """Run up to `now`: seconds from 0, in steps of about a millisecond."""

    def poses(self) -> dict[str, Pose]:
        """One noisy frame, by role. What is hidden is left out."""

    def report(self) -> dict[str, Any]:
        """The truth about the session so far, fit for JSON."""


class Fault(Settings):
    kind: str
    side: Literal["blue", "red"] = "blue"
    at_s: NonNegative  # since the emulator started; in the flight room, since the first lift-off
    for_s: Positive | None = None  # None: for good


class WorldSettings(Settings):
    """The `emulator:` entry of a configuration. A key that names a driver holds its emulator's options."""

    model_config = ConfigDict(extra="allow")

    seed: int = 0
    rate_hz: float  # of the mocap
    latency_ms: float = Field(default=0.0, ge=0, le=500)  # from its capture to a frame's arrival
    faults: tuple[Fault, ...] = ()

    own_faults: ClassVar[tuple[str, ...]] = ()  # the kinds that need no robot

    @model_validator(mode="before")
    @classmethod
    def _check_other_keys(cls, values: Any) -> Any:
        if cls.model_config["extra"] == "forbid" or not isinstance(values, dict):
            return values
        others = values.keys() - cls.model_fields.keys()
        drivers = others and others & ROBOTS.installed().keys()
        fields: dict[str, Any] = {name: ROBOTS.load(name).emulator_options for name in drivers}
        strict = create_model("Emulator", __base__=cls, __cls_kwargs__={"extra": "forbid"}, **fields)
        options = strict.model_validate(values).model_dump(
            mode="json", include=drivers, exclude_defaults=True
        )
        return {key: options.get(key, value) for key, value in values.items() if options.get(key) != {}}

    def world(self, rules: Any, robots: Mapping[str, RobotSettings | None]) -> World:
        """`robots` has every side that is in the game; None where it is only tracked."""
        raise NotImplementedError

    def device(self, robot: RobotSettings, body: Any) -> Any:
        """The emulator of `robot`, built with its options."""
        return robot.emulator(body, self.options_of(robot))

    def options_of(self, robot: RobotSettings) -> Settings:
        return robot.emulator_options(**dict(self).get(robot.driver, {}))

    def impossible_faults(self, game: str, robots: Mapping[str, RobotSettings]) -> Iterator[str]:
        """A message for each scheduled fault that its side's robot cannot have."""
        for fault in self.faults:
            robot = robots.get(fault.side)
            kinds = [*self.own_faults, *(robot.faults.get(game, ()) if robot else ())]
            if fault.kind in kinds:
                continue
            able = [
                name for name in ROBOTS.installed() if fault.kind in ROBOTS.load(name).faults.get(game, ())
            ]
            if able:
                yield (
                    f"emulator.faults: '{fault.kind}' needs a {' or '.join(able)} robot, and {fault.side} "
                    "has none: change the fault's `side`, or remove it"
                )
            else:
                yield f"emulator.faults: there is no kind '{fault.kind}'; {suggest(fault.kind, kinds)}"
