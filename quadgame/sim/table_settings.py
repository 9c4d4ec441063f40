"""The `emulator:` entry of a hockey configuration."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from quadgame.drivers.api import RobotSettings
from quadgame.drivers.world import World, WorldSettings
from quadgame.games.hockey.rules import MAX_LAG_S, Restitution
from quadgame.settings import NonNegative, Settings, Share


class Plant(Settings):
    """Where the table differs from the rules."""

    wall_restitution: Restitution | None = None
    wall_tangential: Share | None = None
    mallet_restitution: Restitution | None = None
    drag: Annotated[float, Field(ge=0, le=5)] | None = None
    noise: NonNegative | None = None
    lag_s: Annotated[float, Field(ge=0, le=MAX_LAG_S)] | None = None  # a serial robot's can only grow


class TableSettings(WorldSettings):
    rate_hz: float = Field(ge=30, le=1000)  # `Config` fills in the rules' frame rate
    plant: Plant = Plant()
    hand: Path | None = None  # a socket, through which the viewer moves a mallet that has no robot

    own_faults = ("hide_puck", "stall_puck", "hide_mallet", "reach_in")

    def world(self, rules: Any, robots: Mapping[str, RobotSettings | None]) -> World:
        # By name, so that reading a configuration does not load numba.
        world: World = pkgutil.resolve_name("quadgame.sim.table_world:TableWorld")(self, rules, robots)
        return world
