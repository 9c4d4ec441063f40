"""The one lookup for games, planners, robots and pose sources.

A name is built in, or is an entry point of an installed package, or is a reference to code:
`file.py:Name` or `package.module:Name`. This module imports nothing heavy, as the bridge uses it too.
"""

import contextlib
import importlib
import importlib.metadata
import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from quadgame.errors import InputError, suggest

if TYPE_CHECKING:
    from quadgame.games.api import Game


@dataclass(frozen=True)
class Plugins:
    """All the plugins of one kind."""

    kind: str  # their entry points are in the group `quadgame.{kind}s`
    built_in: Mapping[str, str]

    def installed(self) -> dict[str, str]:
        """The reference of each built-in name and entry point. An entry point never hides a built-in."""
        points = importlib.metadata.entry_points(group=f"quadgame.{self.kind}s")
        return {point.name: point.value for point in points} | dict(self.built_in)

    def locate(self, name: str) -> str:
        """The reference that a name stands for. Imports nothing."""
        if name in self.built_in or ":" in name:
            return self.built_in.get(name, name)
        if name in (installed := self.installed()):
            return installed[name]
        if name.endswith(".py"):
            raise InputError(f"'{name}' names no class; write it as {name}:ClassName")
        raise InputError(f"there is no {self.kind} '{name}'; {suggest(name, installed)}")

    def load(self, name: str) -> Any:
        location, _, attribute = self.locate(name).rpartition(":")
        try:
            module = _import_file(location) if location.endswith(".py") else pkgutil.resolve_name(location)
        except InputError:
            raise
        except Exception as error:  # another package's code may raise anything
            raise InputError(
                f"the {self.kind} '{name}' failed to load: {type(error).__name__}: {error}"
            ) from error
        return attribute_of(module, location, attribute)


GAMES = Plugins(
    "game",
    {
        "quad": "quadgame.games.quad.game:GAME",
        "hockey": "quadgame.games.hockey.game:GAME",
    },
)
ROBOTS = Plugins(
    "robot",
    {
        "qdrone1": "quadgame.drivers.qdrone.driver:QDroneSettings",
        "qdrone2": "quadgame.drivers.qdrone.driver:QDroneSettings",
        "grbl": "quadgame.drivers.grbl.settings:GrblSettings",
        "evo": "quadgame.drivers.evo.driver:EvoSettings",
        "crazyflie": "quadgame.drivers.crazyflie.settings:CrazyflieSettings",
        "mavlink": "quadgame.drivers.mavlink.settings:MavlinkSettings",
        "zmq": "quadgame.drivers.zmq_robot.driver:ZmqRobotSettings",
    },
)
SOURCES = Plugins(
    "source",
    {
        "zmq": "quadgame.drivers.mocap.sources.zmq_source:ZmqSettings",
        "vicon": "quadgame.drivers.mocap.sources.vicon:ViconSettings",
        "vicon_udp": "quadgame.drivers.mocap.sources.vicon_udp:ViconUdpSettings",
        "natnet": "quadgame.drivers.mocap.sources.optitrack:NatNetSettings",
        "qualisys": "quadgame.drivers.mocap.sources.qualisys:QualisysSettings",
        "vrpn": "quadgame.drivers.mocap.sources.vrpn:VrpnSettings",
        "ros2": "quadgame.drivers.mocap.sources.ros2:Ros2Settings",
        "camera": "quadgame.drivers.camera.source:CameraSettings",
        "file": "quadgame.drivers.mocap.playback:FileSettings",
    },
)


def find_game(name: str) -> "Game":
    game: Game = GAMES.load(name)
    return game


def installed_games() -> list["Game"]:
    """Leaves out a game that fails to load, so that one broken package does not stop the other games."""
    games = []
    for name in GAMES.installed():
        with contextlib.suppress(InputError):
            games.append(find_game(name))
    return games


def locate_planner(game: "Game", name: str) -> str:
    """The reference that a planner's name stands for. Each game lists its own built-in planners."""
    try:
        return Plugins("planner", game.planners).locate(name)
    except InputError:
        for other in installed_games():
            if name in other.planners:
                raise InputError(
                    f"'{name}' plays {other.name}, not {game.name}; choose from: {', '.join(game.planners)}"
                ) from None
        raise


def anchored(name: str, folder: Path = Path()) -> str:
    """Makes the file in a reference absolute, so that it means the same in every process."""
    file, _, attribute = name.rpartition(":")
    return f"{(folder / file).absolute()}:{attribute}" if file.endswith(".py") else name


def same_code(reference: str, other: str) -> bool:
    """Whether two references agree but for the file's folder."""
    return Path(reference).name == Path(other).name


def attribute_of(module: ModuleType, location: str, name: str) -> Any:
    if not hasattr(module, name):
        raise InputError(f"{location} has no '{name}'; check the name after the colon")
    return getattr(module, name)


def add_to_import_path(folder: Path) -> None:
    """Lets a user's file import the files beside it."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _import_file(location: str) -> ModuleType:
    """Imports it once and under its own name, so that other modules and worker processes find it too."""
    path = Path(location).absolute()
    if path.stem not in sys.modules and not path.is_file():
        raise InputError(f"there is no file {path}; check the path")
    add_to_import_path(path.parent)
    module = importlib.import_module(path.stem)
    if Path(getattr(module, "__file__", None) or "").resolve() != path.resolve():
        raise InputError(f"{path}: another module is already called '{path.stem}'; rename the file")
    return module
