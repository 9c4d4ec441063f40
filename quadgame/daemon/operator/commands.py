"""Carries out the operator's commands, and says how things stand."""

import asyncio
import math
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import structlog

from quadgame.config.loading import Overrides
from quadgame.config.schema import Config
from quadgame.daemon.control_loop import LAST_WORDS_S, ControlLoop
from quadgame.daemon.core.core import ORDERS
from quadgame.daemon.core.events import Correction, Event, Order, RobotChanged
from quadgame.daemon.core.preflight import refusals
from quadgame.daemon.core.supervisor import Trigger
from quadgame.daemon.log_format import pack_record
from quadgame.daemon.processes.guardian import Guardian
from quadgame.daemon.processes.reload import reread_planners
from quadgame.daemon.processes.workers import Workers
from quadgame.daemon.recorder import Recorder
from quadgame.errors import InputError

_ARM_WITHIN_S = 5.0  # of the request; later, the operator may have given up and walked in
_SNAPSHOT_S = 0.02  # a status may be this old

log = structlog.get_logger()


@dataclass(frozen=True)
class RunOptions:
    config: str
    overrides: Overrides
    socket: Path
    log: Path | None = None
    arm: bool = False  # once, as soon as the checks pass
    duration_s: float = math.inf


@dataclass
class OperatorCommands:
    config: Config  # as written
    options: RunOptions
    control: ControlLoop
    workers: Workers
    recorder: Recorder
    guardian: Guardian
    realtime: bool
    ready: bool = False  # the first planners are loaded
    leaving: bool = False

    def __post_init__(self) -> None:
        self.arm_wanted = self.options.arm
        self.recorder.in_use = lambda: self.control.is_needed or not self.ready
        self._busy = asyncio.Lock()  # with planners or log files
        self._snapshot: dict[str, Any] = {}
        self._snapshot_at = self._stopped_at = -math.inf

    async def answer(self, command: str) -> dict[str, Any]:
        reply: dict[str, Any] = {}
        refused: list[str] = []
        try:
            if command in ORDERS:
                refused = self.order(command)
            elif command == "arm":
                refused = await self.arm()
            elif command == "reload":
                reply["messages"] = await self._reload()
            elif score := re.fullmatch(r"score (blue|red) ([+-]?[0-9]{1,3})", command):
                refused = self.control.order(Correction(score[1], int(score[2])))
            elif command == "config":
                reply["config"] = self.config.as_data()
            elif command != "status":
                refused = [
                    f"unknown command; choose from: status, arm, {', '.join(ORDERS)}, reload, score, config"
                ]
        except InputError as error:
            log.warning(f"{command} refused; nothing changed", reason=str(error))
            refused = str(error).splitlines()
        if command != "status" or time.monotonic() - self._snapshot_at > _SNAPSHOT_S:
            self._snapshot, self._snapshot_at = self.status(), time.monotonic()
        return {"ok": not refused, "messages": refused, **reply, **self._snapshot}

    def order(self, name: str) -> list[str]:
        """Returns the reasons for a refusal."""
        if name in ("stop", "estop"):
            self.arm_wanted, self._stopped_at = False, time.monotonic()
        return self.control.order(Order(name))

    def refusals(self) -> list[str]:
        core = self.control.core
        if objection := core.objection(Trigger.ARM):
            return objection
        reasons = (
            refusals(self.config, core, time.monotonic(), self.control.last_message)
            + self.recorder.refusals()
            + self.workers.refusals()
        )
        waits = {
            "the daemon is shutting down": self.leaving,
            "the guardian is not standing by yet": self.config.watchdog.guardian and not self.guardian.ready,
            "planners are being loaded": self._busy.locked()
            or self.workers.replacing
            or (self.config.log_per_game and self.recorder.is_open),
        }
        return reasons + [reason for reason, applies in waits.items() if applies]

    async def arm(self) -> list[str]:
        """Returns the reasons for a refusal. Raises InputError if the game's log cannot be made."""
        if reasons := self.refusals() or (await self._open_game_log() if self.config.log_per_game else []):
            return reasons
        self.arm_wanted = False
        self.guardian.beat(self.control.ticked_at)
        self.control.feed(self.control.core.begin())
        return []

    async def arm_as_wanted(self) -> None:
        if self.arm_wanted:  # still: a `stop` may have come since this was scheduled
            await self.arm()

    async def end_game_logs(self) -> None:
        """Runs until it is cancelled."""
        while True:
            await asyncio.sleep(LAST_WORDS_S)
            over = not self.control.is_needed
            if self.recorder.is_open and over and not self.leaving:  # the session ends the last log itself
                async with self._busy:
                    await self.recorder.end_log(self.status())
                    self.workers.renew()

    def status(self) -> dict[str, Any]:
        can_arm = self.control.core.supervisor.allows(Trigger.ARM)
        guardian = "standing by" if self.guardian.ready else "starting"
        return {
            **self.control.status(),
            **self.recorder.status(),
            "save_errors": self.workers.save_errors,
            "refusals": self.refusals() if can_arm and not self.leaving else [],
            "realtime": self.realtime,
            "guardian": guardian if self.config.watchdog.guardian else "off",
        }

    async def _open_game_log(self) -> list[str]:
        asked_at = time.monotonic()
        async with self._busy:
            writer = await asyncio.to_thread(self.recorder.create_log)
        stale = self._stopped_at >= asked_at or time.monotonic() - asked_at > _ARM_WITHIN_S
        if reasons := self.refusals() or ["it was stopped meanwhile, or the disk was too slow"] * stale:
            await asyncio.to_thread(writer.discard)
            return reasons
        slots = self.control.core.slots.values()
        standing: list[Event] = [RobotChanged(slot.side, slot.robot, slot.robot_reason) for slot in slots]
        for event in (*self.workers.current, *standing):
            writer.append(pack_record(time.monotonic(), event, [], 0.0))
        self.recorder.use(writer)
        return []

    async def _reload(self) -> list[str]:
        options = self.options
        if not self.ready or self.leaving or self._busy.locked():
            raise InputError("planners are being loaded, or the daemon is shutting down; try again")
        async with self._busy:
            planners = await reread_planners(options.config, options.overrides, self.config)
            changed = self.workers.put_to_work(await self.workers.preload(planners))
        return [
            f"{side}: {spec.name} {'takes over' if side in changed else 'is unchanged'}"
            + f" (--{side} still overrides the file)" * (side in options.overrides.planners)
            for side, spec in planners.items()
        ]
