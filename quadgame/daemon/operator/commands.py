"""Carries out the operator's commands, and reports the daemon's status."""

import math
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import structlog

from quadgame.config.loading import Overrides
from quadgame.config.schema import Config
from quadgame.daemon.core.core import ORDERS
from quadgame.daemon.core.events import Correction, Order
from quadgame.daemon.core.supervisor import Trigger
from quadgame.daemon.operator.arming import Arming
from quadgame.daemon.processes.reload import reread_planners
from quadgame.errors import InputError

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


class OperatorCommands:
    def __init__(self, config: Config, options: RunOptions, arming: Arming, realtime: bool) -> None:
        """`config` is as written, even in mock mode."""
        self.ready = False  # the first planners are loaded
        self._config, self._options, self._arming, self._realtime = config, options, arming, realtime
        self._control, self._workers = arming.control, arming.workers
        self._snapshot: dict[str, Any] = {}
        self._snapshot_at = -math.inf

    async def answer(self, command: str) -> dict[str, Any]:
        reply: dict[str, Any] = {}
        refused: list[str] = []
        try:
            if command in ORDERS:
                refused = self.order(command)
            elif command == "arm":
                refused = await self._arming.arm()
            elif command == "start":  # the viewer's; only the daemon can be sure that nothing real moves
                refused = self.start_emulated()
            elif command == "reload":
                reply["messages"] = await self._reload()
            elif score := re.fullmatch(r"score (blue|red) ([+-]?[0-9]{1,3})", command):
                refused = self._control.submit(Correction(score[1], int(score[2])))
            elif command == "config":
                reply["config"] = self._config.as_data()
            elif command == "history":
                reply["history"] = self._control.history.as_hex()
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
            self._arming.cancel()
        return self._control.submit(Order(name))

    def status(self) -> dict[str, Any]:
        can_arm = self._control.core.supervisor.allows(Trigger.ARM)
        guardian = "standing by" if self._arming.guardian.ready else "starting"
        return {
            **self._control.status(),
            **self._arming.recorder.status(),
            "save_errors": self._workers.save_errors,
            "refusals": self._arming.refusals() if can_arm and not self._arming.shutting_down else [],
            "arm_pending": self._arming.pending,
            "realtime": self._realtime,
            "guardian": guardian if self._config.watchdog.guardian else "off",
        }

    def start_emulated(self) -> list[str]:
        """Arms emulated robots as soon as the checks pass. Returns the reasons for a refusal."""
        if not self._config.mock:
            return ["real robots are armed only from the terminal, with `quadgame arm`"]
        reasons = self._control.core.objection(Trigger.ARM)
        self._arming.pending = not reasons
        return reasons

    async def _reload(self) -> list[str]:
        options = self._options
        if not self.ready or self._arming.shutting_down or self._workers.busy.locked():
            raise InputError("planners are being loaded, or the daemon is shutting down; try again")
        async with self._workers.busy:
            planners = await reread_planners(options.config, options.overrides, self._config)
            changed = self._workers.activate_all(await self._workers.preload(planners))
        return [
            f"{side}: {spec.name} {'takes over' if side in changed else 'is unchanged'}"
            + f" (--{side} still overrides the file)" * (side in options.overrides.planners)
            for side, spec in planners.items()
        ]
