"""A mocap source is a settings class that can read its system's stream. A bridge publishes the frames."""

import contextlib
import sys
from collections.abc import Collection, Generator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self, runtime_checkable

from pydantic import Field

from quadgame.child_process import python_module
from quadgame.drivers.mocap.transform import Placement
from quadgame.plugins import SOURCES
from quadgame.settings import Settings

if TYPE_CHECKING:
    import zmq

    from quadgame.games.api import Rules

SILENCE_S = 1.0  # a source that is silent for longer counts as gone


class Capture(NamedTuple):
    """One frame, in the source's own axes and units."""

    number: int
    time: float  # s, on any clock that advances with the cameras
    bodies: Sequence[tuple[str, Sequence[float]]]  # name; x y z, then qx qy qz qw if known. Not yet checked
    latency: float = 0.0  # s from exposure to sending, as the source reports it
    synthetic: bool = False


Captures = Generator[Capture | None, None, None]


class Emulator(Protocol):
    """An emulated mocap system. No call blocks."""

    def publish(self, number: int, time: float, bodies: Mapping[str, Sequence[float]]) -> None: ...

    def close(self) -> None: ...


@runtime_checkable
class EmulatedCamera(Protocol):
    """An emulated source that is given the world's `stage` instead of its poses. No call blocks."""

    def film(self, number: int, now: float, stage: Mapping[str, Any]) -> None: ...

    def close(self) -> None: ...


class MocapSettings(Placement):
    """The `mocap:` entry of a configuration, and the factory of its source."""

    driver: str
    latency_ms: float = Field(default=0.0, ge=0, le=500)  # known delay beyond what the source reports
    synthetic: bool = False  # mark its poses so that no real robot arms on them

    remedies: ClassVar[dict[str, str]] = {}  # by check of `check --live`, where a mocap's would not help

    def endpoint(self, folder: Path) -> str:
        """What the daemon subscribes to. `folder` is private to it."""
        return f"ipc://{folder}/poses"

    def secure(self, socket: "zmq.Socket[bytes]") -> None:
        """Set the CURVE options, if any, of the socket that will connect to `endpoint`."""

    def bridge_command(self, folder: Path, base: Path) -> list[str] | None:
        """The process that publishes at `endpoint`, if one is needed. It ends when its stdin closes.

        Relative paths start at `base`. It reads files, and raises InputError where the source cannot work.
        """
        job = Job.of(self.prepared(base), self.endpoint(folder), outlive_bridge=True)
        return [*python_module("quadgame.drivers.mocap.bridge.supervisor"), job.model_dump_json()]

    def mocked(self, folder: Path) -> "MocapSettings":
        """A source that reads `emulator(folder)` and nothing else. The same for the same folder."""
        mocked: MocapSettings = SOURCES.load("zmq")(driver="zmq", connect=f"ipc://{folder}/poses")
        return mocked

    def emulator(self, folder: Path) -> Emulator | EmulatedCamera:
        """Called on what `mocked` returned. The poses that it is given come out at `endpoint`, synthetic."""
        raise NotImplementedError

    def prepared(self, base: Path) -> Self:
        """The same, ready for `captures`. Raises InputError for a missing package or an unreadable file."""
        return self

    def mismatches(self, rules: "Rules", robots: Collection[str], base: Path) -> list[str]:
        """Why it cannot serve a game with these rules and these driven sides. It may read files."""
        return []

    def summary(self) -> str:
        """After `prepared`: what it took its input to be, where it had to work that out."""
        return ""

    def load_client(self) -> None:
        """Import what `captures` needs, so that a spare reader can start at once."""

    def captures(self) -> Captures:
        """Connect and read. None says "alive, no frame yet"; OSError asks for a reconnect.

        It may also block or spin, as the bridge then replaces the process.
        """
        raise NotImplementedError


class Job(Settings):
    """A bridge's settings, as they are passed to its processes."""

    source: dict[str, Any]
    bind: str
    key: Path | None = None  # a file with the secret CURVE key
    report_gaps: bool = False
    outlive_bridge: bool = False  # the reader goes on, as a daemon will start another bridge

    @classmethod
    def of(cls, source: MocapSettings, bind: str, **options: Any) -> Self:
        return cls(source=source.model_dump(mode="json"), bind=bind, **options)

    def settings(self) -> MocapSettings:
        settings: MocapSettings = SOURCES.load(self.source["driver"]).model_validate(self.source)
        return settings


def complain(text: str) -> None:
    """From `captures`: tell the user of something that needs no reconnect. The bridge thins out repeats."""
    with contextlib.suppress(OSError):  # the bridge may have gone, and the poses are still needed
        print(text, file=sys.stderr, flush=True)
