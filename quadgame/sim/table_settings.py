"""The `emulator:` entry of a hockey configuration."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from quadgame.drivers.api import RobotSettings
from quadgame.drivers.emulation.api import World, WorldSettings
from quadgame.drivers.grbl.emulated_board import Board
from quadgame.errors import InputError
from quadgame.games.hockey.rules import MAX_LAG_S, Restitution
from quadgame.settings import NonNegative, Positive, Settings, Share

FaultKind = Literal[
    "hide_puck",
    "stall_puck",  # it stops on the centre line, and is not served again while this lasts
    "hide_mallet",
    "jam",  # the mallet cannot move; steppers lose their steps
    "unplug",
    "lose_byte",  # on its way to the robot
    "restart",  # a dip in the board's power
    "garble",  # its next line
    "limit",  # a limit switch is hit
    "door",
    "full_buffer",  # it reads no more lines
]

_SERIAL = ("grbl", "evo")
_DRIVERS: dict[FaultKind, tuple[str, ...]] = {  # of the faults that only some robots can have
    "jam": ("zmq", *_SERIAL),
    "unplug": _SERIAL,
    "lose_byte": _SERIAL,
    "restart": _SERIAL,
    "garble": ("grbl",),
    "limit": ("grbl",),
    "door": ("grbl",),
    "full_buffer": ("grbl",),
}


class Fault(Settings):
    kind: FaultKind
    at_s: NonNegative  # since the emulator started
    for_s: Positive | None = None  # None: for good
    side: Literal["blue", "red"] = "blue"


class Plant(Settings):
    """Where the table differs from the rules."""

    wall_restitution: Restitution | None = None
    wall_tangential: Share | None = None
    mallet_restitution: Restitution | None = None
    drag: Annotated[float, Field(ge=0, le=5)] | None = None
    noise: NonNegative | None = None
    lag_s: Annotated[float, Field(ge=0, le=MAX_LAG_S)] | None = None  # a serial robot's can only grow


class TableSettings(WorldSettings):
    rate_hz: float = Field(default=200.0, ge=30, le=1000)
    plant: Plant = Plant()
    grbl: Board = Board()
    faults: tuple[Fault, ...] = ()
    hand: Path | None = None  # a socket, through which the viewer moves a mallet that has no robot

    def world(self, rules: Any, robots: Mapping[str, RobotSettings | None]) -> World:
        for fault in self.faults:
            drivers, robot = _DRIVERS.get(fault.kind), robots.get(fault.side)
            if drivers and not (robot and robot.driver in drivers):
                raise InputError(
                    f"emulator.faults: '{fault.kind}' needs a {' or '.join(drivers)} robot, and {fault.side} "
                    "has none: change the fault's `side`, or remove it"
                )
        # By name, so that reading a configuration does not load numba.
        build = pkgutil.resolve_name("quadgame.sim.table_world:TableWorld")
        world: World = build(self, rules, robots)
        return world
