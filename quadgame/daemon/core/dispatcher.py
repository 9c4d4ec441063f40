"""Feeds the core and carries out its outputs, for the daemon, the guardian, `check --live` and the rig."""

from collections.abc import Callable, Mapping

from quadgame.config.schema import Config
from quadgame.daemon.core.core import Core
from quadgame.daemon.core.events import (
    Correction,
    Event,
    Order,
    Output,
    Refusal,
    RobotChanged,
    TakeOver,
    Telemetry,
    WorkerCall,
)
from quadgame.daemon.core.preflight import refusals
from quadgame.daemon.core.supervisor import Trigger
from quadgame.drivers.api import Codec, Command
from quadgame.drivers.links.api import Link
from quadgame.drivers.robot import Robot
from quadgame.errors import InputError
from quadgame.games.api import ARMED, RobotPhase

_TELEMETRY_EVERY_S = 1.0


def make_codecs(config: Config, standby: bool = False) -> dict[str, Codec]:
    """One for each driven side. `standby` gives the guardian's, for robots that are armed already."""
    return {
        side: (robot.standby_codec if standby else robot.codec)(config.rules.envelope(side))
        for side, robot in config.robots.items()
    }


class Dispatcher:
    """It does no I/O. A subclass queues and records events, through the methods at the end."""

    def __init__(
        self,
        config: Config,
        core: Core,
        codecs: dict[str, Codec],
        clock: Callable[[], float],
        call_worker: Callable[[WorkerCall], None],
    ) -> None:
        self.config, self.core, self.codecs = config, core, codecs
        self._time, self._call_worker = clock, call_worker
        self.robots: dict[str, Robot] = {}
        self.last_message = b""  # the newest frame as it arrived, with every body that the mocap sees
        self._need_poses = [side for side, robot in config.robots.items() if robot.profile.needs_poses]
        self._telemetry: dict[str, Telemetry] = {}  # the last that was posted
        self._telemetry_at = 0.0

    def drive(self, side: str, link: Link) -> None:
        """Joins a side's codec to its link, and opens it. May raise InputError."""
        robot = self.robots[side] = Robot(
            self.codecs[side], link, self._time, lambda status: self._post(RobotChanged(side, *status))
        )
        self._attach(side, robot)
        robot.open()

    def feed(self, event: Event, now: float | None = None) -> list[Output]:
        now = now or self._time()
        outputs: list[Output] = []
        try:
            outputs = self.core.handle(now, event)
            for output in outputs:  # the robots come first
                if type(output) is Command and output.side in self.robots:
                    self.robots[output.side].command(now, output)
            for output in outputs:
                if type(output) is Command:
                    self._sent(output)
                elif isinstance(output, WorkerCall):
                    self._call_worker(output)
        finally:
            self._record(now, event, outputs)
        return outputs

    def submit(self, event: Order | Correction) -> list[str]:
        """Feeds an operator's event. Returns the reasons for a refusal."""
        return [reason for output in self.feed(event) if type(output) is Refusal for reason in output.reasons]

    def refusals(self) -> list[str]:
        """Why the robots cannot be armed now."""
        core = self.core
        return core.objection(Trigger.ARM) or refusals(self.config, core, self._time(), self.last_message)

    def try_arm(self) -> list[str]:
        """Begins a game if every check passes. Returns the reasons for a refusal."""
        if not (reasons := self.refusals()):
            self.feed(self.core.begin())
        return reasons

    def take_over_links(self, takeover: TakeOver, links: Mapping[str, Link]) -> None:
        """Starts to land the robots of a dead daemon. It needs a new core and standby codecs."""
        self.feed(takeover)
        for side, link in links.items():
            try:
                self.drive(side, link)
            except InputError as error:  # the other robot must still land
                self.robots[side].closed(str(error))

    def sample_telemetry(self, now: float) -> None:
        """Posts what the robots report, if it has changed, at most once a second. Call it often."""
        if now < self._telemetry_at:
            return
        self._telemetry_at = now + _TELEMETRY_EVERY_S
        for side, codec in self.codecs.items():
            if (event := Telemetry(side, dict(codec.telemetry))) != self._telemetry.get(side, (side, {})):
                self._telemetry[side] = event
                self._post(event)

    @property
    def is_needed(self) -> bool:
        """True while armed, and while a drone that would not come down still flies by our poses."""
        return self.core.supervisor.phase in ARMED or any(
            self.codecs[side].status.phase in (RobotPhase.STARTING, RobotPhase.ACTIVE)
            for side in self._need_poses
        )

    def _post(self, event: Event) -> None:
        """Feeds the event soon, but never from inside another one."""
        raise NotImplementedError

    def _record(self, now: float, event: Event, outputs: list[Output]) -> None:
        """Follows every event, even one that raised."""
        raise NotImplementedError

    def _sent(self, command: Command) -> None:
        """Follows each command, as soon as all of its event's commands are written."""

    def _attach(self, side: str, robot: Robot) -> None:
        """Precedes the opening of a robot's link."""
