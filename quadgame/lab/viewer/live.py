"""A running daemon, followed into a tape. The daemon has the same work however many people watch."""

import contextlib
import os
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import zmq

from quadgame.config.schema import Config
from quadgame.daemon.core.events import Fault, StateChanged
from quadgame.daemon.core.supervisor import Trigger
from quadgame.daemon.log_format import decode_records
from quadgame.daemon.operator.client import Call, NoDaemonError
from quadgame.games.api import Phase
from quadgame.lab.frames.table import Columns, Tabulator
from quadgame.lab.viewer.tape import Tape, joined
from quadgame.sim.hand_socket import POINT

_BLOCK_ROWS = 500
_KEPT_BLOCKS = 1440  # an hour at 200 Hz
_STATUS_EVERY_S = 0.2
_PATIENCE_S = 2.0
_NICENESS = 10  # planners run at 2


class Live:
    def __init__(self, sockets: Sequence[Path]) -> None:
        """Raises NoDaemonError if none answers."""
        self.status: dict[str, Any] = {}  # empty while the daemon does not answer
        self.stop_wanted = threading.Event()
        self._sockets = sockets
        self._hand_socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._restarted = False
        self._attach()

    def move_hand(self, x: float, y: float) -> None:
        """Moves the person's mallet on an emulated table."""
        if self._hand:
            with contextlib.suppress(OSError):
                self._hand_socket.sendto(POINT.pack(x, y), str(self._hand))

    def run(self) -> None:
        """Follows the daemon, and any that is started in its place. Never returns."""
        threading.Thread(target=self._keep_asking, daemon=True).start()
        os.nice(_NICENESS)  # this thread's alone, so `stop` is not held up
        while True:
            self._follow()
            while not self.status:
                time.sleep(_STATUS_EVERY_S)
            with contextlib.suppress(NoDaemonError):
                self._attach()
                self._restarted = False

    def _call(self, command: str) -> dict[str, Any]:
        errors = []
        for path in self._sockets:
            try:
                reply = Call(path, command, _PATIENCE_S).reply()
            except NoDaemonError as error:
                errors.append(str(error))
                continue
            if "state" in reply:
                return reply
            errors += reply["messages"]
        raise NoDaemonError("\n".join(errors))

    def _attach(self) -> None:
        status = self._call("config")
        config = Config.model_validate(status.pop("config"))
        hand = getattr(config.emulator, "hand", None) if config.mock else None
        self._hand, self._table = hand and config.folder / hand, Tabulator(config, paths=True)
        for side in config.planners:
            self._table.set_planner(side, "planner", status["players"][side]["planner"])
        self._table.take(StateChanged(Phase(status["state"]), Trigger(status["trigger"]), status["cause"]))
        if status["fault"]:
            self._table.take(Fault(status["fault"]))
        self.tape = Tape(config, config.label, self._table.marks, live=True, hand=bool(hand))
        self.status, self._stream, self._ticks = status, status["live"], status["ticks"]

    def _keep_asking(self) -> None:
        while True:
            stop = self.stop_wanted.is_set()
            self.stop_wanted.clear()
            try:
                status = self._call("stop" if stop else "status")
            except NoDaemonError:
                self.status = {}
            else:
                self._restarted |= status["ticks"] < self._ticks
                self.status, self._ticks = status, status["ticks"]
            time.sleep(_STATUS_EVERY_S / 2)
            self.stop_wanted.wait(_STATUS_EVERY_S / 2)

    def _follow(self) -> None:
        """Adds the daemon's records to the tape until it is restarted."""
        tape, table = self.tape, self._table
        unpacked: list[Columns] = []
        stream: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        with stream:
            stream.subscribe(b"")
            stream.connect(self._stream)
            while not self._restarted:
                if not stream.poll(round(1000 * _STATUS_EVERY_S)):
                    continue
                records = decode_records(_waiting_payloads(stream))
                # The newest row may still be waiting for its commands.
                for part in [*table.blocks(records), *table.rest(hold_back=1)]:
                    unpacked.append(part := self._scored(table.analysed(part)))
                    tape.recent = (*tape.recent, part)
                if sum(len(part["time"]) for part in unpacked) >= _BLOCK_ROWS:
                    tape.add(joined(unpacked))
                    tape.blocks.pop(len(tape.index) - _KEPT_BLOCKS, None)
                    tape.recent, unpacked = tuple(unpacked), []
                tape.end = table.now

    def _scored(self, columns: Columns) -> Columns:
        """Takes the score from the daemon's status, since the viewer may have missed the game's start."""
        for side, figures in self.status.get("players", {}).items():
            for name in ("goals", "mean_cost", "tail_share"):
                if name in figures:
                    columns[f"{side}_{name}"] = np.full_like(columns["time"], figures[name])
        return columns


def _waiting_payloads(stream: zmq.Socket[bytes]) -> Iterator[bytes]:
    while stream.poll(0):
        message, unpacker, start = stream.recv(), msgpack.Unpacker(), 0
        unpacker.feed(message)
        while start < len(message):
            unpacker.skip()
            yield message[start : (start := unpacker.tell())]
