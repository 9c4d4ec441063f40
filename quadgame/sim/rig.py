"""The daemon's own dispatcher, codecs and planners in an emulated lab, on a simulated clock."""

import heapq
import itertools
import math
import pkgutil
import random
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from quadgame.config.schema import Config
from quadgame.daemon.core.core import Core
from quadgame.daemon.core.dispatcher import Dispatcher, make_codecs
from quadgame.daemon.core.events import (
    Ask,
    AskCosts,
    Dismiss,
    Event,
    Order,
    Output,
    Plan,
    TakeOver,
    Timer,
    WorkerCall,
    WorkerFailed,
    WorkerReady,
)
from quadgame.daemon.processes.cost_main import Scorer
from quadgame.drivers.api import Command
from quadgame.drivers.emulation.api import Device
from quadgame.drivers.links.api import Failsafe, Link, LinkListener
from quadgame.drivers.mocap.message import Frame
from quadgame.games.api import Phase
from quadgame.planners.budget import Budget
from quadgame.planners.player import PlannerSpec, Player
from quadgame.plugins import find_game

_FAILSAFE_EVERY_S = 0.02
_LOAD_S = 1.0  # to replace a worker
_HANDOVER_EVERY_S = 1 / 60  # how often the daemon saves its state for the guardian


class SimulatedLink(Link):
    """Passes bytes straight to an emulated device and back, and runs the real link's failsafe."""

    def __init__(self, device: Device, clock: Callable[[], float], failsafe: str) -> None:
        self._device, self._clock, self._connected = device, clock, False
        self.failsafe = failsafe
        self._failsafe: Failsafe | None = pkgutil.resolve_name(failsafe)() if failsafe else None

    def open(self, listener: LinkListener) -> None:
        self._listener = listener
        if self._connected:  # the guardian has inherited it
            self._device.transmit(self._clock())  # replies to the daemon
            listener.opened()

    def send(self, data: bytes) -> None:
        if self._failsafe:
            self._failsafe.heard(self._clock(), data)
        if self._connected:
            self._device.receive(self._clock(), data)

    def run_failsafe(self, now: float) -> None:
        if self._failsafe and (data := self._failsafe.poll(now)) and self._connected:
            self._device.receive(now, data)

    def exchange(self, now: float) -> None:
        self.run_failsafe(now)
        if self._device.plugged != self._connected:
            self._connected = self._device.plugged
            if self._connected:
                self._device.opened(now)
                self._listener.opened()
            else:
                self._listener.closed("unplugged")
        if (data := self._device.transmit(now)) and self._device.plugged:
            self._listener.received(data)


class Rig(Dispatcher):
    """Tests inject faults through `tamper`, `plan_seconds` and the `world`, and watch through `observers`.

    With `real`, the core takes the emulated lab for real hardware. Nothing is opened either way.
    """

    def __init__(self, config: Config, seed: int = 0, real: bool = False) -> None:
        mocked = config.mocked(Path("/nonexistent")).model_copy(update={"mock": not real})
        super().__init__(mocked, Core(mocked), make_codecs(mocked), lambda: self.now, self._run_worker)
        players = self.config.players
        self.world = config.world_settings.world(
            config.rules, {side: players[side].robot for side in players}
        )
        self.now = 0.0
        self.commands: dict[str, Command] = {}  # the last to each side
        self.observers: list[Callable[[float, Event, list[Output]], None]] = []
        self.tamper: Callable[[Frame], Iterable[Frame]] = lambda frame: [frame]  # what arrives for each frame
        self.plan_seconds = dict.fromkeys(self.codecs, 0.0005)  # infinity hangs
        self._random = random.Random(seed)
        self._frame_period, self._frames = 1 / config.world_settings.rate_hz, 0
        self._latency = config.world_settings.latency_ms / 1000
        self._captured: deque[Frame] = deque()  # frames that have not arrived yet
        self._specs = dict(config.planners)
        if config.rules.own_cost():
            self._scorer = Scorer(find_game(config.game), config.rules, config.folder)
        self._workers: dict[int, Player] = {}
        self._worker_ids, self._order = itertools.count(1), itertools.count()
        self._queue: list[tuple[float, int, Event]] = []
        self._links = {
            side: SimulatedLink(self.world.devices[side], self._time, robot.link().failsafe)
            for side, robot in self.config.robots.items()
        }
        self._handover, self._handover_at = self.core.snapshot(), 0.0
        for side, link in self._links.items():
            self.drive(side, link)
        for side, spec in self._specs.items():
            self.load(side, spec, after=0.0)

    @property
    def phase(self) -> Phase:
        return self.core.supervisor.phase

    def order(self, name: str) -> list[str]:
        """Gives an operator's command. Returns the reasons for a refusal."""
        return self.try_arm() if name == "arm" else self.submit(Order(name))

    def load(self, side: str, spec: PlannerSpec, after: float = _LOAD_S) -> None:
        """Give a side a new worker, as a reload does."""
        config, worker, seed = self.config, next(self._worker_ids), self._random.getrandbits(63)
        player = Player(find_game(config.game), config.rules, side, spec, seed, config.folder)
        player.warm_up()
        self._specs[side], self._workers[worker] = spec, player
        models, sources = player.resources.models, player.resources.sources
        self._post(WorkerReady(side, worker, spec.model_dump(), seed, models, sources), after)

    def start(self) -> None:
        """Arm as soon as the checks pass, and run until play begins."""
        self.run_until(lambda: not self.refusals(), 15.0)
        if reasons := self.try_arm():
            raise RuntimeError(f"arming was refused: {reasons}")
        self.run_until(lambda: self.phase is not Phase.STARTING, 300.0)

    def stall(self, seconds: float) -> None:
        """Freezes the daemon for this long. The frames of that time are lost."""
        end = self.now + seconds
        step = _FAILSAFE_EVERY_S if any(link.failsafe for link in self._links.values()) else seconds
        while self.now < end:
            self.now = min(self.now + step, end)
            self.world.advance(self.now)
            for link in self._links.values():
                link.run_failsafe(self.now)
        self._frames = math.ceil(self.now / self._frame_period)

    def take_over(self, cause: str) -> None:
        """The daemon is gone, and the guardian goes on with a new core on the links that are open."""
        self.core, self.codecs = Core(self.config), make_codecs(self.config, standby=True)
        self.robots, self._queue = {}, []
        self.take_over_links(TakeOver(cause, self._handover), self._links)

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

    def _step(self, end: float) -> None:
        frame_at = self._frames * self._frame_period
        queued_at = self._queue[0][0] if self._queue else math.inf
        arrives_at = self._captured[0].time + self._latency if self._captured else math.inf
        polls = [robot.codec.wake_at for robot in self.robots.values()]
        self.now = max(self.now, min(end, frame_at, arrives_at, queued_at, self.core.wake_at, *polls))
        self.world.advance(self.now)
        if self.now >= self._handover_at:
            self._handover, self._handover_at = self.core.snapshot(), self.now + _HANDOVER_EVERY_S
            self.sample_telemetry(self.now)
        for side, robot in self.robots.items():
            self._links[side].exchange(self.now)
            if robot.codec.telemetry_port and (packet := self.world.devices[side].telemetry(self.now)):
                robot.codec.receive_telemetry(self.now, packet)
            robot.poll()
        if self.now >= frame_at:
            self._frames += 1
            poses = self.world.poses()
            self._captured.append(Frame(self._frames, frame_at, self.config.mock, poses, self._latency))
        while self._captured and self.now >= self._captured[0].time + self._latency:
            for frame in self.tamper(self._captured.popleft()):
                self.feed(frame)
        while self._queue and self._queue[0][0] <= self.now:
            self.feed(heapq.heappop(self._queue)[-1])
        if self.now >= self.core.wake_at:
            self.feed(Timer())

    def _sent(self, command: Command) -> None:
        self.commands[command.side] = command

    def _record(self, now: float, event: Event, outputs: list[Output]) -> None:
        for observer in self.observers:
            observer(now, event, outputs)

    def _run_worker(self, call: WorkerCall) -> None:
        if isinstance(call, Ask):
            self._ask(call)
        elif isinstance(call, AskCosts):
            self._post(self._scorer.score([call])[0])
        elif isinstance(call, Dismiss):
            del self._workers[call.worker]
            if call.broken:
                self.load(call.side, self._specs[call.side])
        elif call.hook == "reset":
            self._workers[call.worker].reset()

    def _ask(self, ask: Ask) -> None:
        player, seconds = self._workers[ask.worker], self.plan_seconds[ask.side]
        if seconds == math.inf:
            return
        budget = Budget(player.work_cap)
        try:
            action = player.decide(np.array(ask.state), ask.executed, ask.dt, budget)
        except Exception as error:
            self._post(WorkerFailed(ask.side, ask.worker, repr(error)), seconds)
        else:
            plan = Plan(ask.side, ask.worker, action, budget.granted, seconds, None, player.after_cap)
            self._post(plan, seconds)

    def _post(self, event: Event, after: float = 0.0) -> None:
        heapq.heappush(self._queue, (self.now + after, next(self._order), event))
