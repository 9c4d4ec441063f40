"""A resolved configuration. config_file.py makes one from YAML."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator

from quadgame.drivers.api import RobotSettings
from quadgame.drivers.emulation.api import WORLDS, WorldSettings
from quadgame.drivers.mocap.api import MocapSettings
from quadgame.drivers.mocap.registry import SOURCES
from quadgame.drivers.registry import ROBOTS
from quadgame.errors import suggest
from quadgame.games.api import SIDES, Lineup, Rules
from quadgame.games.registry import GAMES, find_game
from quadgame.planners.player import PlannerSpec
from quadgame.settings import Positive, Settings


def driver_settings(values: Any, drivers: Mapping[str, str]) -> Any:
    """Validate an entry as the settings of the driver that it names."""
    if isinstance(values, Settings):
        return values
    if not isinstance(values, dict) or "driver" not in values:
        raise ValueError(f"needs a `driver`; choose from: {', '.join(drivers)}")
    if (name := str(values["driver"])) not in drivers:
        raise ValueError(f"there is no driver '{name}'; {suggest(name, drivers)}")
    return pkgutil.resolve_name(drivers[name]).model_validate(values)


class PlayerConfig(Settings):
    body: Annotated[str, Field(min_length=1)]
    planner: PlannerSpec | None = None
    robot: SerializeAsAny[RobotSettings] | None = None

    @field_validator("robot", mode="before")
    @classmethod
    def _robot(cls, values: Any) -> Any:
        return None if values is None else driver_settings(values, ROBOTS)


class Watchdog(Settings):
    """When a planner, or the daemon itself, counts as broken."""

    hang_s: Positive = 1.0  # a worker that is this far past its deadline is replaced
    failures: Annotated[int, Field(ge=1)] = 3  # this many replacements ...
    window_s: Positive = 30.0  # ... within this time hold the game
    starve_s: Positive = 5.0  # and so does this long without a usable plan
    hold_s: Positive = 5.0  # such a hold becomes a landing, unless the operator resumes
    guardian: bool = True  # a standby process lands the robots if the daemon dies ...
    frozen_s: Positive = 0.2  # ... or answers no tick for this long
    load_s: Positive = 180.0  # for loading and warming, first compilation included
    save_s: Positive = 300.0  # for one call of a planner's `save`
    memory_mb: Annotated[int, Field(ge=512, le=2**30)] | None = None  # of a planner; None: half of all


class Config(Settings):
    game: str
    mock: bool = False
    rules: SerializeAsAny[Rules] = Field(default=None, validate_default=True)
    deadline_ms: Positive = Field(default=None, validate_default=True)
    mocap: SerializeAsAny[MocapSettings]
    players: Annotated[dict[str, PlayerConfig], Field(min_length=1)]
    watchdog: Watchdog = Watchdog()
    emulator: SerializeAsAny[WorldSettings] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None  # of the planners; None draws a new one
    label: str = ""  # free text, kept in the log
    folder: Path = Path()  # what paths are relative to
    log_folder: Path | None = None  # None: `logs` in the working directory
    log_per_game: bool = False  # and none while idle

    @field_validator("game")
    @classmethod
    def _game(cls, name: str) -> str:
        if name not in GAMES:
            raise ValueError(f"there is no game '{name}'; {suggest(name, GAMES)}")
        return name

    @field_validator("rules", mode="before")
    @classmethod
    def _rules(cls, values: Any, info: ValidationInfo) -> Any:
        if "game" not in info.data:
            return Rules()
        return find_game(info.data["game"]).rules.model_validate({} if values is None else values)

    @field_validator("deadline_ms", mode="before")
    @classmethod
    def _deadline(cls, value: Any, info: ValidationInfo) -> Any:
        if value is not None:
            return value
        return find_game(info.data["game"]).deadline_ms if "game" in info.data else 1.0

    @field_validator("mocap", mode="before")
    @classmethod
    def _mocap(cls, values: Any) -> Any:
        return driver_settings(values, SOURCES)

    @field_validator("players", mode="before")
    @classmethod
    def _players(cls, values: Any) -> Any:
        """`--set players.red=null` leaves a side out."""
        if not isinstance(values, dict):
            return values
        return {side: player for side, player in values.items() if player is not None}

    @field_validator("emulator", mode="before")
    @classmethod
    def _emulator(cls, values: Any, info: ValidationInfo) -> Any:
        if values is None or "game" not in info.data:
            return None
        return pkgutil.resolve_name(WORLDS[info.data["game"]]).model_validate(values)

    @property
    def planners(self) -> dict[str, PlannerSpec]:
        return {side: player.planner for side, player in self._in_order() if player.planner}

    @property
    def robots(self) -> dict[str, RobotSettings]:
        return {side: player.robot for side, player in self._in_order() if player.robot}

    @property
    def bodies(self) -> dict[str, str]:
        """The mocap's name for each role."""
        props = {role: role for role in find_game(self.game).bodies if role not in SIDES}
        return {side: player.body for side, player in self._in_order()} | props

    @property
    def lineup(self) -> Lineup:
        return Lineup(
            driven=tuple(self.robots),
            tracked=tuple(side for side, _ in self._in_order()),
            self_flying=tuple(side for side, robot in self.robots.items() if robot.self_flying),
            real=not self.mock,
        )

    @property
    def world_settings(self) -> WorldSettings:
        settings: WorldSettings = self.emulator or pkgutil.resolve_name(WORLDS[self.game])()
        return settings

    def mocked(self, folder: Path) -> Self:
        """The same session, with no address of real hardware left in it."""
        players = {
            side: player.model_copy(update={"robot": player.robot and player.robot.mocked(folder, side)})
            for side, player in self.players.items()
        }
        return self.model_copy(update={"mock": True, "mocap": self.mocap.mocked(folder), "players": players})

    def as_data(self) -> dict[str, Any]:
        """Plain values, from which `model_validate` makes an equal configuration."""
        return self.model_dump(mode="json", by_alias=True)

    def _in_order(self) -> list[tuple[str, PlayerConfig]]:
        return [(side, self.players[side]) for side in SIDES if side in self.players]
