"""An emulated mocap system that publishes pose messages itself."""

from collections.abc import Mapping, Sequence

import zmq

from quadgame.drivers.mocap.message import encode
from quadgame.runtime_folder import rebind_if_deleted

_CHECK_EVERY = 25  # frames


class PosePublisher:
    def __init__(self, endpoint: str) -> None:
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.PUB)
        self._socket.bind(endpoint)
        self._endpoint = endpoint

    def publish(self, number: int, time: float, bodies: Mapping[str, Sequence[float]]) -> None:
        self._socket.send(encode(number, time, bodies, synthetic=True))
        if number % _CHECK_EVERY == 0:
            rebind_if_deleted(self._socket, self._endpoint)

    def close(self) -> None:
        self._socket.close(linger=0)
