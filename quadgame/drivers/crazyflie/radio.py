"""Carries packets to one Crazyflie with cflib's link drivers. It runs in the link process, and may block."""

import threading
import time
from typing import Any

from cflib.crtp.crtpstack import CRTPPacket
from cflib.crtp.radiodriver import RadioDriver
from cflib.crtp.udpdriver import UdpDriver

from quadgame.drivers.crazyflie import crtp

# The driver repeats whatever matters, and a late target could lift a drone that was restarted.
_STALE_S = 0.15
_STUCK_S = 1.5  # a working dongle brings an acknowledgement, or word of 100 lost packets, sooner
_STREAMS = (crtp.POSITION, crtp.POSE, crtp.TARGET, crtp.LEVEL)  # only the newest of each is worth sending


class Outbox:
    """Packets that wait for the radio, oldest first. It holds one of each stream, and no duplicates."""

    def __init__(self) -> None:
        self._packets: dict[bytes, tuple[float, bytes]] = {}

    def put(self, now: float, packet: bytes) -> None:
        key = next((stream for stream in _STREAMS if packet.startswith(stream)), packet)
        self._packets.pop(key, None)
        self._packets[key] = (now, packet)

    def take(self, now: float) -> bytes | None:
        while self._packets:
            put_at, packet = self._packets.pop(next(iter(self._packets)))
            if now - put_at < _STALE_S:
                return packet
        return None


class Radio:
    """cflib's `Crazyflie` class is not used: it takes seconds to connect, and closing it stops the motors."""

    def __init__(self, uri: str) -> None:
        self._uri, self._by_dongle = uri, uri.startswith("radio:")
        self._outbox, self._filled = Outbox(), threading.Condition()
        self._driver = self._connect()
        self._alive_at = time.monotonic()
        threading.Thread(target=self._transmit, daemon=True).start()

    def send(self, message: bytes) -> None:
        with self._filled:
            for packet in crtp.split(message):
                self._outbox.put(time.monotonic(), packet)
            self._filled.notify()

    def receive(self, timeout_s: float) -> bytes:
        packet = self._driver.receive_packet(timeout_s)
        if self._by_dongle:
            self._keep_connected(answered=packet is not None)
        if packet is None or (packet.port, packet.channel) == (15, 3):  # an empty acknowledgement
            return b""
        return crtp.join([bytes([packet.header, *packet.data])])

    def close(self) -> None:
        self._driver.close()

    def _keep_connected(self, answered: bool) -> None:
        # cflib agrees on packet numbering only as it connects, and only if the drone answers at that moment.
        # Without it, a drone that still numbers packets acknowledges ours and drops them as duplicates.
        if self._unanswered.is_set() or (answered and self._driver.needs_resending):
            old, self._driver = self._driver, self._connect()  # the dongle is reset if all its users let go
            old.close()
        elif not answered:
            if time.monotonic() - self._alive_at > _STUCK_S:
                # cflib's threads may be dead or spinning by now, and closing it would wait for them.
                raise SystemExit("its Crazyradio has stopped working; plug it in again")
            return
        self._alive_at = time.monotonic()

    def _connect(self) -> Any:
        driver = RadioDriver() if self._by_dongle else UdpDriver()
        self._unanswered = unanswered = threading.Event()
        try:
            driver.connect(self._uri, None, lambda reason: unanswered.set())
        except Exception as error:  # cflib raises plain ones
            raise OSError(
                f"cannot open {self._uri} ({error}); plug the Crazyradio in, close cfclient, "
                "and let this user open it (see docs/crazyflie.md)"
            ) from None
        return driver

    def _transmit(self) -> None:
        while True:
            with self._filled:
                packet = self._filled.wait_for(lambda: self._outbox.take(time.monotonic()))
            if packet:
                self._driver.send_packet(CRTPPacket(packet[0], packet[1:]))
