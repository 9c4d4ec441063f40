"""The real core, codecs and planners round an emulated lab, on a simulated clock."""

import heapq
import itertools
import math
import random
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import cast

import numpy as np

from quadgame.config.schema import Config
from quadgame.daemon.core.core import Core
from quadgame.daemon.core.events import (
    Ask,
    CallHook,
    Dismiss,
    Event,
    Order,
    Output,
    Plan,
    Refusal,
    RobotChanged,
    TakeOver,
    Timer,
    WorkerFailed,
    WorkerReady,
)
from quadgame.daemon.core.preflight import refusals
from quadgame.daemon.core.supervisor import Trigger
from quadgame.drivers.api import Command, RobotStatus
from quadgame.drivers.emulation.api import ServesTelemetry
from quadgame.drivers.mocap.message import Frame
from quadgame.drivers.telemetry import ReadsTelemetry
from quadgame.games.api import Phase
from quadgame.games.registry import find_game
from quadgame.planners.budget import Budget
from quadgame.planners.player import PlannerSpec, Player

_LOAD_S = 1.0  # to replace a worker
_BEAT_S = 1 / 60  # how often the daemon leaves its past for the guardian


class Rig:
    """Tests inject faults through `tamper`, `plan_seconds` and the `world`, and watch through `observers`.

    With `real`, the core takes the emulated lab for real hardware. Nothing is opened either way.
    """

    def __init__(self, config: Config, seed: int = 0, real: bool = False) -> None:
        self.config = config.mocked(Path("/nonexistent")).model_copy(update={"mock": not real})
        self.core = Core(self.config)
        players = self.config.players
        self.world = config.world_settings.world(
            config.rules, {side: players[side].robot for side in players}
        )
        self.codecs = {
            side: robot.codec(config.rules.envelope(side)) for side, robot in self.config.robots.items()
        }
        self._with_telemetry = {
            side
            for side, codec in self.codecs.items()
            if isinstance(codec, ReadsTelemetry) and codec.telemetry_port
        }
        self.now = 0.0
        self.commands: dict[str, Command] = {}  # the last to each side
        self.observers: list[Callable[[float, Event, list[Output]], None]] = []
        self.tamper: Callable[[Frame], Iterable[Frame]] = lambda frame: [frame]  # what arrives for each frame
        self.plan_seconds = dict.fromkeys(self.codecs, 0.0005)  # infinity hangs
        self._random = random.Random(seed)
        self._frame_period, self._frames = 1 / config.world_settings.rate_hz, 0
        self._specs = dict(config.planners)
        self._workers: dict[int, Player] = {}
        self._worker_ids, self._order = itertools.count(1), itertools.count()
        self._queue: list[tuple[float, int, Event]] = []
        self._linked = dict.fromkeys(self.codecs, False)
        self._statuses: dict[str, RobotStatus] = {}
        self._past, self._beat_at = self.core.past(), 0.0
        for side, spec in self._specs.items():
            self.load(side, spec, after=0.0)

    @property
    def phase(self) -> Phase:
        return self.core.supervisor.phase

    def refusals(self) -> list[str]:
        return self.core.objection(Trigger.ARM) or refusals(self.config, self.core, self.now)

    def order(self, name: str) -> list[str]:
        """Returns the reasons for a refusal."""
        if name == "arm":
            if not (reasons := self.refusals()):
                self.feed(self.core.begin())
            return reasons
        outputs = self.feed(Order(name))
        return [reason for output in outputs if isinstance(output, Refusal) for reason in output.reasons]

    def load(self, side: str, spec: PlannerSpec, after: float = _LOAD_S) -> None:
        """Give a side a new worker, as a reload does."""
        config, worker, seed = self.config, next(self._worker_ids), self._random.getrandbits(63)
        player = Player(find_game(config.game), config.rules, side, spec, seed, config.folder)
        player.warm_up()
        self._specs[side], self._workers[worker] = spec, player
        models, sources = player.resources.models, player.resources.sources
        self._post(after, WorkerReady(side, worker, spec.model_dump(), seed, models, sources))

    def start(self) -> None:
        """Arm as soon as the checks pass, and run until play begins."""
        self.run_until(lambda: not self.refusals(), 15.0)
        if reasons := self.order("arm"):
            raise RuntimeError(f"arming was refused: {reasons}")
        self.run_until(lambda: self.phase is not Phase.STARTING, 300.0)

    def stall(self, seconds: float) -> None:
        """The daemon gets no processor for so long. The frames of that time are lost."""
        self.now += seconds
        self.world.advance(self.now)
        self._frames = math.ceil(self.now / self._frame_period)

    def take_over(self, cause: str) -> None:
        """The daemon is gone, and the guardian goes on with a new core on the links that are open."""
        self.core, self.codecs, self._queue, self._statuses = Core(self.config), {}, [], {}
        self.feed(TakeOver(cause, self._past))
        for side, robot in self.config.robots.items():
            self.codecs[side] = robot.standby_codec(self.config.rules.envelope(side))
            if self._linked[side]:
                self.world.devices[side].transmit(self.now)  # replies to the daemon
                self.codecs[side].opened(self.now)

    def run(self, seconds: float) -> None:
        self.run_until(lambda: False, seconds)

    def run_until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Returns whether the condition came true in time."""
        end = self.now + seconds
        while not condition():
            if self.now >= end:
                return False
            self._step(end)
        return True

    def feed(self, event: Event) -> list[Output]:
        outputs = self.core.handle(self.now, event)
        for observer in self.observers:
            observer(self.now, event, outputs)
        for output in outputs:
            if isinstance(output, Command) and output.side in self.codecs:
                self.commands[output.side] = output
                self._send(output.side, self.codecs[output.side].command(self.now, output))
            elif isinstance(output, Ask):
                self._ask(output)
            elif isinstance(output, CallHook) and output.hook == "reset":
                self._workers[output.worker].reset()
            elif isinstance(output, Dismiss):
                del self._workers[output.worker]
                if output.broken:
                    self.load(output.side, self._specs[output.side])
        return outputs

    def _step(self, end: float) -> None:
        frame_at = self._frames * self._frame_period
        queued_at = self._queue[0][0] if self._queue else math.inf
        polls = [codec.wake_at for codec in self.codecs.values()]
        self.now = max(self.now, min(end, frame_at, queued_at, self.core.wake_at, *polls))
        self.world.advance(self.now)
        if self.now >= self._beat_at:
            self._past, self._beat_at = self.core.past(), self.now + _BEAT_S
        for side in self.codecs:
            self._exchange(side)
        if self.now >= frame_at:
            self._frames += 1
            for frame in self.tamper(Frame(self._frames, frame_at, self.config.mock, self.world.poses())):
                self.feed(frame)
        while self._queue and self._queue[0][0] <= self.now:
            self.feed(heapq.heappop(self._queue)[-1])
        if self.now >= self.core.wake_at:
            self.feed(Timer())

    def _exchange(self, side: str) -> None:
        codec, device = self.codecs[side], self.world.devices[side]
        if device.plugged != self._linked[side]:
            self._linked[side] = device.plugged
            if device.plugged:
                device.opened(self.now)
                codec.opened(self.now)
            else:
                codec.closed(self.now, "unplugged")
        received = device.transmit(self.now)
        self._send(side, codec.receive(self.now, received) if received and device.plugged else b"")
        if side in self._with_telemetry and (packet := cast(ServesTelemetry, device).telemetry(self.now)):
            cast(ReadsTelemetry, codec).receive_telemetry(self.now, packet)
        if self.now >= codec.wake_at:
            self._send(side, codec.poll(self.now))

    def _send(self, side: str, data: bytes) -> None:
        if data and self._linked[side]:
            self.world.devices[side].receive(self.now, data)
        if (status := self.codecs[side].status) != self._statuses.get(side):
            self._statuses[side] = status
            self._post(0.0, RobotChanged(side, *status))

    def _ask(self, ask: Ask) -> None:
        player, seconds = self._workers[ask.worker], self.plan_seconds[ask.side]
        if seconds == math.inf:
            return
        budget = Budget(player.work_cap)
        try:
            action = player.decide(np.array(ask.state), ask.executed, ask.dt, budget)
        except Exception as error:
            self._post(seconds, WorkerFailed(ask.side, ask.worker, repr(error)))
        else:
            self._post(seconds, Plan(ask.side, ask.worker, action, budget.granted, seconds, None))

    def _post(self, after: float, event: Event) -> None:
        heapq.heappush(self._queue, (self.now + after, next(self._order), event))
