"""The guardian's process. It waits; if the daemon dies or freezes while armed, it lands the robots."""

import asyncio
import contextlib
import gc
import math
import mmap
import os
import select
import shutil
import socket
import time
from datetime import datetime
from pathlib import Path
from typing import Any

import msgpack
import structlog

from quadgame.config.schema import Config
from quadgame.daemon.console import Console
from quadgame.daemon.control_loop import FLUSH_S, ControlLoop
from quadgame.daemon.core.core import Core
from quadgame.daemon.core.dispatcher import make_codecs
from quadgame.daemon.core.events import HandoverState, Order, TakeOver
from quadgame.daemon.event_loop import precise_runner
from quadgame.daemon.live_stream import LiveStream
from quadgame.daemon.log_writer import LogWriter
from quadgame.daemon.operator.server import ControlSocket
from quadgame.daemon.processes.channel import Channel
from quadgame.daemon.processes.guardian import HEARTBEAT
from quadgame.daemon.processes.host import raise_priority
from quadgame.drivers.mocap.subscriber import connect
from quadgame.errors import InputError
from quadgame.linux import kill_process, open_process, process_state
from quadgame.plugins import find_game
from quadgame.runtime_folder import make_own_folder

_LOOK_EVERY_S = 0.02

Held = dict[str, list[int]]

log = structlog.get_logger()


def main() -> None:
    channel = Channel()
    setup, daemon_pid, inbox, shared_file = next(channel.messages)
    daemon = open_process(daemon_pid)
    if os.getppid() != daemon_pid:
        return
    written, folder = Config.model_validate(setup["config"]), Path(setup["folder"])
    landing = EmergencyLanding(written, folder)
    gc.freeze()
    raise_priority(above_daemon=True)
    landing.connect_to_poses()
    channel.send("ready")
    heartbeat = mmap.mmap(shared_file, HEARTBEAT.size)
    if cause := _stand_by(
        daemon, channel, socket.socket(fileno=inbox), heartbeat, written.watchdog.frozen_s, landing.held
    ):
        os.dup2(landing.held["stderr"][0], 2)
        with contextlib.closing(Console()), precise_runner() as runner:
            log.error(f"{cause}; the guardian is landing the robots")
            summary = runner.run(landing.land(TakeOver(cause, _read_handover(shared_file))))
            landing.write_log(Path(setup["log_folder"]), summary)
    shutil.rmtree(folder, ignore_errors=True)


def _stand_by(
    daemon: int, channel: Channel, inbox: socket.socket, heartbeat: mmap.mmap, frozen_s: float, held: Held
) -> str:
    """Waits until the daemon is dead. Returns what happened to it, or "" if nothing was armed."""
    inbox.setblocking(False)
    cause, suspect = "the daemon died", False
    while True:
        # A killed daemon is a zombie at once, but its descriptor also waits for threads stuck on the disk.
        dead = select.select([daemon], [], [], _LOOK_EVERY_S)[0] or process_state(os.getppid()) == "Z"
        _receive_descriptors(inbox, held)
        with contextlib.suppress(OSError):
            if channel.socket.recv(1 << 12, socket.MSG_DONTWAIT):  # the daemon's pings
                channel.send("ready")
        (ticked_at,) = HEARTBEAT.unpack_from(heartbeat)
        if dead:
            return cause if ticked_at < math.inf else ""
        # It looks twice: if the whole machine stood still, the daemon has a moment to show life.
        suspect, twice = time.monotonic() - ticked_at > frozen_s, suspect
        if suspect and twice:
            kill_process(daemon)  # two writers must never share a link
            select.select([daemon], [], [], 0.1)
            return "the daemon froze, and was killed"


def _read_handover(shared_file: int) -> HandoverState:
    unpacker = msgpack.Unpacker(use_list=False)  # reads one state; the end of a longer one may follow it
    unpacker.feed(os.pread(shared_file, os.fstat(shared_file).st_size, HEARTBEAT.size))
    return HandoverState(*next(unpacker, ((), {}, {})))


def _receive_descriptors(inbox: socket.socket, held: Held) -> None:
    with contextlib.suppress(OSError):
        while (message := socket.recv_fds(inbox, 64, 4))[0]:
            name, descriptors = message[0].decode(), message[1]
            for descriptor in held.get(name, ()):
                os.close(descriptor)
            held[name] = descriptors


class EmergencyLanding:
    """Runs the daemon's own core and drivers, with no planners. It is built ahead, so as to start at once."""

    def __init__(self, written: Config, folder: Path) -> None:
        self.held: Held = {}
        self._written_config, self._folder = written, folder
        self._config = config = written.mocked(folder) if written.mock else written
        self._live: LiveStream | None = None
        self._core = Core(config)
        self._codecs = make_codecs(config, standby=True)
        self._links = {side: robot.link() for side, robot in config.robots.items()}
        self._records: list[bytes] = []  # written after the landing, as the disk may be what froze

    def connect_to_poses(self) -> None:
        """Connects now, while the socket's path exists. No pose is sent here until `land` subscribes."""
        self._poses = connect(self._config.mocap, self._folder)

    async def land(self, takeover: TakeOver) -> dict[str, Any]:
        self._control = ControlLoop(self._config, self._core, self._codecs, self._record)
        with contextlib.ExitStack() as stack:
            self._control.listen(self._folder, stack, self._poses)
            with contextlib.suppress(OSError, InputError):  # an emulated robot's link may be bound in it
                make_own_folder(self._folder, 0o700)
            for side, link in self._links.items():
                link.inherit(self.held.get(side, ()))
            self._control.take_over_links(takeover, self._links)
            server = ControlSocket(self.held["control"][0])
            stack.callback(server.close)
            with contextlib.suppress(InputError):  # a viewer is no reason to give up the landing
                self._live = LiveStream(server.path, self._folder.name)
                stack.callback(self._live.close)
            serving = asyncio.create_task(server.serve(self._answer))
            while self._control.is_needed:
                await asyncio.sleep(_LOOK_EVERY_S)
                if self._live:
                    self._live.publish()
            await asyncio.sleep(FLUSH_S)
            serving.cancel()
            await asyncio.wait([serving])
        return self._control.status() | {"emulator": self._emulator_report()}

    def _record(self, payload: bytes) -> None:
        self._records.append(payload)
        if self._live:
            self._live.append(payload)

    def write_log(self, folder: Path, summary: dict[str, Any]) -> None:
        config = self._written_config
        path = folder / f"{find_game(config.game).name}-{datetime.now():%Y%m%d-%H%M%S}-guardian.qglog"
        try:
            writer = LogWriter(path, config)
        except InputError as error:
            log.error(str(error))
            return
        for record in self._records:
            writer.append(record)
        writer.close(summary)
        log.info("the guardian has finished", log=str(path))

    async def _answer(self, command: str) -> dict[str, Any]:
        if command == "estop":
            self._control.submit(Order(command))
        ok = command in ("status", "stop", "estop", "config", "history")
        messages = [] if ok else ["the daemon is gone, and the guardian is landing; only `estop` works"]
        reply = {"ok": ok, "messages": messages, "guardian": "in control", **self._control.status()}
        if command == "config":
            reply["config"] = self._written_config.as_data()
        elif command == "history":
            reply["history"] = self._control.history.as_hex()
        return reply | (self._live.status() if self._live else {})

    def _emulator_report(self) -> object:
        if not self.held.get("the emulator"):
            return None
        with socket.socket(fileno=self.held["the emulator"][0]) as channel, contextlib.suppress(OSError):
            channel.settimeout(2.0)
            channel.shutdown(socket.SHUT_WR)
            return next(msgpack.Unpacker(channel.makefile("rb")), [None])[0]
        return None


if __name__ == "__main__":
    main()
