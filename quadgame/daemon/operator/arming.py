"""What the daemon adds to arming: its processes and disk must be ready, and each game may get its own log."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from quadgame.daemon.control_loop import FLUSH_S, ControlLoop
from quadgame.daemon.core.events import Event, RobotChanged
from quadgame.daemon.core.supervisor import Trigger
from quadgame.daemon.log_format import pack_record
from quadgame.daemon.processes.guardian import Guardian
from quadgame.daemon.processes.workers import Workers
from quadgame.daemon.recorder import Recorder

_ARM_WITHIN_S = 5.0  # of the request; later, the operator may have given up and walked in


@dataclass
class Arming:
    control: ControlLoop
    workers: Workers
    recorder: Recorder
    guardian: Guardian
    pending: bool  # `run --arm` still waits for the checks to pass
    shutting_down: bool = False
    _cancelled_at: float = -math.inf

    def cancel(self) -> None:
        """Gives up every request to arm that is still waiting."""
        self.pending, self._cancelled_at = False, time.monotonic()

    def refusals(self) -> list[str]:
        config, workers = self.control.config, self.workers
        if objection := self.control.core.objection(Trigger.ARM):
            return objection
        reasons = self.control.refusals() + self.recorder.refusals() + workers.refusals()
        waits = {
            "the daemon is shutting down": self.shutting_down,
            "the guardian is not standing by yet": config.watchdog.guardian and not self.guardian.ready,
            "planners are being loaded": workers.busy.locked()
            or workers.replacing
            or (config.log_per_game and self.recorder.is_open),
        }
        return reasons + [reason for reason, applies in waits.items() if applies]

    async def arm(self) -> list[str]:
        """Returns the reasons for a refusal. Raises InputError if the game's log cannot be made."""
        per_game = self.control.config.log_per_game
        if reasons := self.refusals() or (await self._open_game_log() if per_game else []):
            return reasons
        self.guardian.heartbeat(self.control.ticked_at)
        if not (reasons := self.control.try_arm()):
            self.pending = False
        return reasons

    async def arm_if_pending(self) -> None:
        if self.pending:  # a `stop` may have come since this was scheduled
            await self.arm()

    async def end_game_logs(self, status: Callable[[], dict[str, Any]]) -> None:
        """Closes each game's log once the game is over, except the last. Runs until it is cancelled."""
        while True:
            await asyncio.sleep(FLUSH_S)
            if self.recorder.is_open and not self.control.is_needed and not self.shutting_down:
                async with self.workers.busy:
                    await self.recorder.end_log(status())
                    self.workers.renew()

    async def _open_game_log(self) -> list[str]:
        asked_at = time.monotonic()
        async with self.workers.busy:
            writer = await asyncio.to_thread(self.recorder.create_log)
        stale = self._cancelled_at >= asked_at or time.monotonic() - asked_at > _ARM_WITHIN_S
        if reasons := self.refusals() or ["it was stopped meanwhile, or the disk was too slow"] * stale:
            await asyncio.to_thread(writer.discard)
            return reasons
        slots = self.control.core.slots.values()
        robots: list[Event] = [RobotChanged(slot.side, slot.robot, slot.robot_reason) for slot in slots]
        for event in (*self.workers.current, *robots):
            writer.append(pack_record(time.monotonic(), event, [], 0.0))
        self.recorder.use(writer)
        return []
