"""A running daemon, followed into a tape. The daemon has the same work however many people watch."""

import contextlib
import math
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
from quadgame.daemon.core.events import Record
from quadgame.daemon.log_format import decode_records
from quadgame.daemon.operator.client import Call, NoDaemonError
from quadgame.daemon.operator.status_text import next_step
from quadgame.lab.frames.table import Columns, Tabulator
from quadgame.lab.logs import joined
from quadgame.lab.viewer.tape import Tape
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
        self._sockets = sockets
        self._hand_socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._attach()

    def order(self, command: str) -> list[str]:
        """Gives the daemon that is shown a command. Returns why it may not have been carried out."""
        try:
            return list(Call(self._socket, command, _PATIENCE_S).reply()["messages"])
        except NoDaemonError:
            return [f"no daemon answers at {self._socket}"]

    def present(self) -> dict[str, Any]:
        """The status for the page, with what the operator can do next."""
        status = self.status
        return status and status | {"next": next_step(status)}

    def move_hand(self, x: float, y: float) -> None:
        """Moves the person's mallet on an emulated table."""
        if self._hand:
            with contextlib.suppress(OSError):
                self._hand_socket.sendto(POINT.pack(x, y), str(self._hand))

    def run(self) -> None:
        """Follows the daemon, its guardian, and any daemon that is started in its place. Never returns."""
        threading.Thread(target=self._keep_asking, daemon=True).start()
        os.nice(_NICENESS)  # this thread's alone, so `stop` is not held up
        while True:
            self._follow()
            while True:
                with contextlib.suppress(NoDaemonError):
                    self._attach()
                    break
                time.sleep(_STATUS_EVERY_S)

    def _call(self, command: str) -> tuple[Path, dict[str, Any]]:
        """The first socket that answers, and its reply."""
        errors = []
        for path in self._sockets:
            try:
                reply = Call(path, command, _PATIENCE_S).reply()
            except NoDaemonError as error:
                errors.append(str(error))
                continue
            if reply["ok"] and "session" in reply:
                return path, reply
            errors += reply["messages"] or [f"the daemon at {path} is of an older release; restart it"]
        raise NoDaemonError("\n".join(errors))

    def _attach(self) -> None:
        self._socket, status = self._call("config")
        config = Config.model_validate(status.pop("config"))
        hand = getattr(config.emulator, "hand", None) if config.mock else None
        self._hand, self._table = hand and config.folder / hand, Tabulator(config, paths=True)
        self.tape = Tape(config, config.label, self._table.marks, live=True, hand=bool(hand))
        self.status, self._session, self._stream = status, status["session"], status["live"]
        self._answering = self._session  # the session of the last daemon to answer

    def _keep_asking(self) -> None:
        while True:
            try:
                _, status = self._call("status")
            except NoDaemonError:
                status = {}
            self._answering = status.get("session", self._session)
            self.status = status if self._answering == self._session else {}
            time.sleep(_STATUS_EVERY_S)

    def _follow(self) -> None:
        """Adds the session's records to the tape, until another daemon answers."""
        tape, table = self.tape, self._table
        unpacked: list[Columns] = []
        for records in self._batches():
            # The newest row may still be waiting for its commands.
            for part in [*table.blocks(records), *table.rest(hold_back=1)]:
                unpacked.append(part := tape.prepared(self._scored(table.analysed(part))))
                tape.recent = (*tape.recent, part)
            if sum(len(part["time"]) for part in unpacked) >= _BLOCK_ROWS:
                tape.add(joined(unpacked))
                tape.blocks.pop(len(tape.index) - _KEPT_BLOCKS, None)
                tape.recent, unpacked = tuple(unpacked), []
            tape.end = table.now

    def _batches(self) -> Iterator[list[Record]]:
        """The session's records as they come. The daemon's history fills in the events that were missed."""
        stream: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        expected, last_time = None, -math.inf
        with stream:
            stream.subscribe(b"")
            stream.connect(self._stream)
            while self._answering == self._session:
                batch: list[Record] = []
                stream.poll(round(1000 * _STATUS_EVERY_S))
                while stream.poll(0):
                    header, body = stream.recv_multipart()
                    session, number = msgpack.unpackb(header)
                    if session != self._session:
                        return
                    records = _records(body)
                    if number != expected:
                        batch += [each for each in self._history() if last_time < each.time < records[0].time]
                    batch += records
                    expected, last_time = number + 1, records[-1].time
                yield batch

    def _history(self) -> list[Record]:
        with contextlib.suppress(NoDaemonError):
            _, reply = self._call("history")
            if reply["session"] == self._session:
                return _records(bytes.fromhex(reply["history"]))
        return []

    def _scored(self, columns: Columns) -> Columns:
        """Takes the running means from the daemon's status, since the viewer may have missed frames."""
        for side, figures in self.status.get("players", {}).items():
            for name in figures.keys() & {"mean_cost", "tail_share", "won"}:
                columns[f"{side}_{name}"] = np.full_like(columns["time"], figures[name])
        return columns


def _records(packed: bytes) -> list[Record]:
    unpacker, payloads, start = msgpack.Unpacker(), [], 0
    unpacker.feed(packed)
    while start < len(packed):
        unpacker.skip()
        payloads.append(packed[start : (start := unpacker.tell())])
    return list(decode_records(payloads))
