"""Records for live viewers. The daemon publishes them, and so does the guardian during its landing."""

import os
from collections import deque
from pathlib import Path

import msgpack
import zmq

from quadgame.daemon.core import events
from quadgame.daemon.core.events import Event, Output
from quadgame.daemon.log_format import pack_record
from quadgame.errors import InputError

_NOTABLE_OUTPUTS = {
    events.StateChanged,
    events.Fault,
    events.ScoreChanged,
    events.Won,
    events.Swap,
    events.Notice,
}
_HISTORY_RECORDS = 500


class LiveStream:
    """Each message has two parts: [session, number] as msgpack, and then the records.

    A viewer tells from the first part that it has missed records, or that another daemon has started.
    """

    def __init__(self, control_socket: Path, session: str) -> None:
        self._path = control_socket.absolute().with_name(f"{control_socket.name}.live")
        self._session, self._published = session, 0
        self._unpublished: list[bytes] = []
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.PUB)
        self._socket.setsockopt(zmq.LINGER, 0)
        self._socket.setsockopt(zmq.SNDHWM, 120)  # a watcher that falls two seconds behind loses records
        umask = os.umask(0o117)
        try:
            self._socket.bind(f"ipc://{self._path}")
        except zmq.ZMQError as error:
            self._socket.close()
            raise InputError(f"cannot create {self._path}: {error.strerror}; shorten --socket") from None
        finally:
            os.umask(umask)

    def append(self, payload: bytes) -> None:
        self._unpublished.append(payload)

    def publish(self) -> None:
        """Sends the records since the last call, as one message."""
        if self._unpublished:
            self._published += 1
            header = msgpack.packb((self._session, self._published))
            self._socket.send_multipart([header, b"".join(self._unpublished)])
            self._unpublished.clear()

    def status(self) -> dict[str, str]:
        return {"live": f"ipc://{self._path}", "session": self._session}

    def close(self) -> None:
        self._socket.close()
        self._path.unlink(missing_ok=True)


class History:
    """The latest states, faults, goals, swaps and notices, for a viewer that came late or missed them."""

    def __init__(self) -> None:
        self._payloads: deque[bytes] = deque(maxlen=_HISTORY_RECORDS)

    def add(self, now: float, event: Event, outputs: list[Output]) -> None:
        if notable := [output for output in outputs if type(output) in _NOTABLE_OUTPUTS]:
            if type(event) is events.WorkerReady:
                event = event._replace(models={}, sources={})
            elif type(event) not in (events.RobotChanged, events.TakeOver):
                event = events.Timer()
            self._payloads.append(pack_record(now, event, notable, 0.0))

    def as_hex(self) -> str:
        """The records, for a reply in JSON."""
        return b"".join(self._payloads).hex()
