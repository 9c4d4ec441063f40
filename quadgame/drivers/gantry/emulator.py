"""What the emulated serial robots share: a cable that takes time, and a carriage that can lose steps."""

from collections import deque

from quadgame.drivers.emulation.api import EmulatedTableRobot, FaultEffect
from quadgame.drivers.gantry.driver import BITS_PER_BYTE
from quadgame.drivers.mount import Mount, Point

ADAPTER_S = 0.001  # a USB serial adapter's delay, each way

GANTRY_FAULTS = {"jam": FaultEffect(loses_position=True), "unplug": FaultEffect(), "lose_byte": FaultEffect()}


class SerialLine:
    """One direction of a serial line."""

    def __init__(self, baud: int) -> None:
        self._byte_s = BITS_PER_BYTE / baud
        self._bytes: deque[tuple[float, int]] = deque()  # each with its time of arrival
        self._free_at = 0.0
        self.losses = 0  # so many of the next bytes vanish, as a cheap adapter's do

    def put(self, now: float, data: bytes) -> None:
        arrival = max(self._free_at, now + ADAPTER_S)
        lost = min(self.losses, len(data))
        self.losses -= lost
        for byte in data[lost:]:
            arrival += self._byte_s
            self._bytes.append((arrival, byte))
        self._free_at = arrival

    def take(self, now: float) -> bytes:
        arrived = bytearray()
        while self._bytes and self._bytes[0][0] <= now:
            arrived.append(self._bytes.popleft()[1])
        return bytes(arrived)


class EmulatedGantry(EmulatedTableRobot):
    """A table robot on a serial port, with `GANTRY_FAULTS`. Subclasses are the firmware."""

    def __init__(self, mount: Mount, baud: int) -> None:
        self.jammed = False
        self._mount = mount
        self._from_host, self._to_host = SerialLine(baud), SerialLine(baud)
        self._carriage: Point = (0.0, 0.0)  # where it really is, in machine millimetres

    @property
    def position(self) -> Point:
        return self._mount.to_table(*self._carriage)

    def receive(self, now: float, data: bytes) -> None:
        self._from_host.put(now, data)

    def transmit(self, now: float) -> bytes:
        return self._to_host.take(now)

    def suffer(self, now: float, fault: str, begins: bool) -> None:
        if fault == "unplug":
            self.plugged = not begins
        elif fault == "jam":
            self.jammed = begins
        elif fault == "lose_byte" and begins:
            self._from_host.losses += 1

    def _step(self, x_mm: float, y_mm: float) -> None:
        """The motors turn by this much. A jammed carriage stays, and the firmware cannot tell."""
        if not self.jammed:
            self._carriage = self._carriage[0] + x_mm, self._carriage[1] + y_mm
