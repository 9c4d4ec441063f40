"""A VRPN server with a tracker for each rigid body, after vrpn_Connection.C and vrpn_Tracker.C."""

import struct
from collections.abc import Mapping, Sequence

from quadgame.drivers.mocap.emulators.tcp_server import TcpServer

_COOKIE = b"vrpn: ver. 07.35  0\0\0\0\0\0"
_SENDER_DESCRIPTION, _TYPE_DESCRIPTION, _POSE_TYPE = -1, -2, 4
_EPOCH_S = 1_800_000_000


class VrpnServer(TcpServer):
    """Like Motive's, it goes on sending the last pose of a body that it has lost."""

    def __init__(self, address: tuple[str, int]) -> None:
        super().__init__(address)
        self._poses: dict[str, Sequence[float]] = {}

    def publish(self, number: int, time: float, bodies: Mapping[str, Sequence[float]]) -> None:
        describe = self.accept(_COOKIE) or not bodies.keys() <= self._poses.keys()
        self._poses.update(bodies)
        messages = []
        if describe:
            messages.append(_description(_TYPE_DESCRIPTION, _POSE_TYPE, "vrpn_Tracker Pos_Quat"))
            messages += [_description(_SENDER_DESCRIPTION, *sender) for sender in enumerate(self._poses, 1)]
        for sender, pose in enumerate(self._poses.values(), 1):
            report = struct.pack(">ii7d", 0, 0, *pose[:3], *pose[3:] or (0, 0, 0, 1))
            messages.append(_message(time, sender, _POSE_TYPE, report))
        for client in self.clients:
            self.exchange(client, b"".join(messages))


def _description(kind: int, identity: int, name: str) -> bytes:
    text = name.encode() + b"\0"
    return _message(0.0, identity, kind, struct.pack(">i", len(text)) + text)


def _message(time: float, sender: int, kind: int, body: bytes) -> bytes:
    seconds, microseconds = divmod(round(time * 1e6), 1_000_000)
    header = struct.pack(">6i", 24 + len(body), _EPOCH_S + seconds, microseconds, sender, kind, 0)
    return header + body + bytes(-len(body) % 8)
