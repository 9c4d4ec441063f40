"""As much of Qualisys Track Manager's real-time protocol as a client needs to stream rigid bodies."""

import math
import re
import socket
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape

from quadgame.drivers.mocap.emulators.tcp_server import TcpServer
from quadgame.drivers.mocap.quaternions import to_euler_xyz, to_matrix, transposed

_ERROR, _COMMAND, _XML, _DATA, _EVENT = 0, 1, 2, 3, 6  # kinds of packet
_SETTINGS_CHANGED = b"\x0b"
_MATRIX, _EULER = 5, 6  # kinds of component
_HEADER = struct.Struct("<II")  # size with the header, kind


@dataclass
class _Client:
    unread: bytes = b""
    version: str = "1.1"
    component: int = 0  # none until it asks for frames
    udp_port: int = 0  # if it wants them that way


class QtmServer(TcpServer):
    def __init__(self, address: tuple[str, int]) -> None:
        super().__init__(address)
        self._names: list[str] = []
        self._states: dict[socket.socket, _Client] = {}

    def publish(self, number: int, time: float, bodies: Mapping[str, Sequence[float]]) -> None:
        self.accept(_packet(_COMMAND, b"QTM RT Interface connected\0"))
        newcomers = [name for name in bodies if name not in self._names]
        self._names += newcomers
        self._states = {client: self._states.get(client) or _Client() for client in self.clients}
        for client, state in self._states.items():
            data = _packet(_EVENT, _SETTINGS_CHANGED) if newcomers and state.component else b""
            if state.udp_port:
                with socket.socket(type=socket.SOCK_DGRAM) as sender:
                    sender.sendto(
                        self._frame(number, time, bodies, state.component), ("127.0.0.1", state.udp_port)
                    )
            elif state.component:
                data += self._frame(number, time, bodies, state.component)
            state.unread += self.exchange(client, data)
            while len(state.unread) >= (
                size := max(int.from_bytes(state.unread[:4], "little"), _HEADER.size)
            ):
                command, state.unread = state.unread[_HEADER.size : size], state.unread[size:]
                if client in self.clients:
                    state.unread += self.exchange(
                        client, self._answer(state, command.rstrip(b"\0").decode().lower())
                    )

    def _answer(self, client: _Client, command: str) -> bytes:
        word, _, rest = command.partition(" ")
        if word == "version":
            client.version = rest or client.version
            return _packet(_COMMAND, f"Version {'set to' if rest else 'is'} {client.version}\0".encode())
        if word == "qtmversion":
            return _packet(_COMMAND, b"QTM Version is 2023.3\0")
        if word == "getparameters" and rest.strip() == "6d":
            body = "<Body><Name>{}</Name><RGBColor>255</RGBColor></Body>"
            bodies = "".join(body.format(escape(name)) for name in self._names)
            root = f"QTM_Parameters_Ver_{client.version}"
            xml = f"<{root}><The_6D><Bodies>{len(self._names)}</Bodies>{bodies}</The_6D></{root}>\0"
            return _packet(_XML, xml.encode())
        if word == "streamframes" and (match := re.fullmatch(r"allframes (?:udp:(\d+) )?6d(euler)? ?", rest)):
            client.udp_port, client.component = int(match[1] or 0), _EULER if match[2] else _MATRIX
            return b""
        return _packet(_ERROR, b"Parse Error\0")

    def _frame(
        self, number: int, time: float, bodies: Mapping[str, Sequence[float]], component: int
    ) -> bytes:
        values: list[float] = []
        for name in self._names:
            pose = bodies.get(name, [math.nan] * 7)
            rotation = pose[3:] or (0.0, 0.0, 0.0, 1.0)
            values += [1000 * metres for metres in pose[:3]]
            if component == _MATRIX:
                values += transposed(to_matrix(rotation))
            else:  # QTM's standard order, R = Rx Ry Rz
                values += map(math.degrees, to_euler_xyz(rotation))
        data = _packet(component, struct.pack(f"<ihh{len(values)}f", len(self._names), 0, 0, *values))
        return _packet(_DATA, struct.pack("<qII", round(time * 1e6), number % 2**32, 1) + data)


def _packet(kind: int, body: bytes) -> bytes:
    return _HEADER.pack(_HEADER.size + len(body), kind) + body
