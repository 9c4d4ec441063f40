"""How mock mode's emulator tells the rendered camera, in the bridge, what there is to see."""

import time
from collections.abc import Mapping
from typing import Any

import msgpack
import zmq


class StagePublisher:
    def __init__(self, endpoint: str) -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.PUB)
        self._socket.bind(endpoint)

    def film(self, number: int, now: float, stage: Mapping[str, Any]) -> None:
        self._socket.send(msgpack.packb((number, now, time.monotonic(), stage)))

    def close(self) -> None:
        self._socket.close(linger=0)
