"""A validated configuration. loading.py makes one from YAML, and `Config.from_log` from a log's header."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from quadgame.drivers.api import RobotSettings
from quadgame.drivers.mocap.api import MocapSettings
from quadgame.drivers.world import WorldSettings
from quadgame.errors import InputError
from quadgame.games.api import SIDES, Body, Game, Lineup, Rules
from quadgame.planners.player import PlannerSpec
from quadgame.plugins import GAMES, ROBOTS, SOURCES, Plugins, anchored, find_game, same_code
from quadgame.settings import Positive, Settings

# Pydantic's validation context. It gives the name under which to load a plugin, or None to leave it unloaded.
Resolver = Callable[[Plugins, str], str | None]


class UnloadedRobot(RobotSettings):
    """Keeps the logged settings of a robot whose driver is not installed or not trusted here."""

    model_config = ConfigDict(extra="allow")


class UnloadedSource(MocapSettings):
    """The same for a pose source."""

    model_config = ConfigDict(extra="allow")


def installed_or_trusted(plugins: Plugins, name: str) -> str | None:
    """Resolves a log's plugins. A reference to code is loaded only if QUADGAME_TRUST names it too."""
    if ":" not in name:
        return name if name in plugins.built_in or name in plugins.installed() else None
    trusted = filter(None, os.environ.get("QUADGAME_TRUST", "").split(","))
    return next((anchored(ours) for ours in trusted if same_code(ours, name)), None)


def driver_settings(values: Any, plugins: Plugins, resolve: Resolver | None) -> Any:
    """Validates a `robot:` or `mocap:` entry as the settings of the driver that it names."""
    if isinstance(values, Settings):
        return values
    if not isinstance(values, dict) or "driver" not in values:
        raise ValueError(f"needs a `driver`; choose from: {', '.join(plugins.installed())}")
    base, unloaded = (RobotSettings, UnloadedRobot) if plugins is ROBOTS else (MocapSettings, UnloadedSource)
    if (name := resolve(plugins, str(values["driver"])) if resolve else str(values["driver"])) is None:
        return unloaded.model_validate(values)
    if not (isinstance(settings := _load(plugins, name), type) and issubclass(settings, base)):
        raise ValueError(f"'{name}' is no {plugins.kind}; name a subclass of {base.__name__}")
    return settings.model_validate(values | {"driver": name})


def _load(plugins: Plugins, name: str) -> Any:
    """Loads a plugin. A failure becomes a ValueError, which pydantic reports with its key."""
    try:
        return plugins.load(name)
    except InputError as error:
        raise ValueError(str(error)) from None


class PlayerConfig(Settings):
    body: Annotated[str, Field(min_length=1)]
    planner: PlannerSpec | None = None
    robot: SerializeAsAny[RobotSettings] | None = None

    @field_validator("robot", mode="before")
    @classmethod
    def _robot(cls, values: Any, info: ValidationInfo) -> Any:
        return None if values is None else driver_settings(values, ROBOTS, info.context)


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
    log_per_game: bool = False  # each game gets its own log, and nothing is logged while idle

    @field_validator("game")
    @classmethod
    def _game(cls, written: str, info: ValidationInfo) -> str:
        if (name := info.context(GAMES, written) if info.context else written) is None:
            raise InputError(
                f"the log's game, {written!r}, is not installed, and a log may not name code to run; "
                "install its package, or name its code in the variable QUADGAME_TRUST"
            )
        if not isinstance(_load(GAMES, name), Game):
            raise ValueError(f"'{name}' is no game; name an instance of quadgame.games.api.Game")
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
    def _mocap(cls, values: Any, info: ValidationInfo) -> Any:
        return driver_settings(values, SOURCES, info.context)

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
        for player in info.data.get("players", {}).values():
            if isinstance(player.robot, UnloadedRobot):  # nothing can check its emulator's options
                values = {key: value for key, value in dict(values).items() if key != player.robot.driver}
        return _world_settings(info.data["game"], info.data.get("rules"), info.data.get("mocap"), values)

    @model_validator(mode="after")
    def _fit_rules(self) -> Self:
        """Defaults that depend on the robots are filled in here, so that the log holds them."""
        rules = self.rules.fitted_to(self.lineup.profiles)
        return self if rules is self.rules else self.model_copy(update={"rules": rules})

    @classmethod
    def from_log(cls, data: Any) -> Self:
        """Validates a configuration without importing any path or module that it names."""
        return cls.model_validate(data, context=installed_or_trusted)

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
    def believable_bodies(self) -> dict[str, Body]:
        """What the pose gate may believe, by role."""
        return {role: self.rules.body(role, usual) for role, usual in find_game(self.game).bodies.items()}

    @property
    def lineup(self) -> Lineup:
        return Lineup(
            driven=tuple(self.robots),
            tracked=tuple(side for side, _ in self._in_order()),
            profiles={side: robot.profile for side, robot in self.robots.items()},
            real=not self.mock,
        )

    @property
    def world_settings(self) -> WorldSettings:
        return self.emulator or _world_settings(self.game, self.rules, self.mocap, {})

    def mocked(self, folder: Path) -> Self:
        """A copy for mock mode, with no address of real hardware left in it."""
        players = {
            side: player.model_copy(update={"robot": player.robot and player.robot.mocked(folder, side)})
            for side, player in self.players.items()
        }
        emulator = self.world_settings if self.mocap.latency_ms else self.emulator  # it keeps that latency
        mocap = self.mocap.mocked(folder)
        return self.model_copy(
            update={"mock": True, "mocap": mocap, "players": players, "emulator": emulator}
        )

    def as_data(self) -> dict[str, Any]:
        """Plain values, from which `model_validate` makes an equal configuration."""
        return self.model_dump(mode="json", by_alias=True)

    def _in_order(self) -> list[tuple[str, PlayerConfig]]:
        return [(side, self.players[side]) for side in SIDES if side in self.players]


def _world_settings(
    game: str, rules: Rules | None, mocap: MocapSettings | None, values: Any
) -> WorldSettings:
    """Where the rules state a frame rate, the emulated mocap gets it, and the real one's latency."""
    if isinstance(values, dict) and (rate_hz := getattr(rules, "frame_rate_hz", None)):
        values = {"rate_hz": rate_hz, "latency_ms": mocap.latency_ms if mocap else 0.0} | values
    settings: WorldSettings = find_game(game).part("world").model_validate(values)
    return settings
