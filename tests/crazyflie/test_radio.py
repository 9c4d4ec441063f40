"""cflib's real radio driver under ours, on an emulated dongle that numbers packets as the drone does."""

import time
from collections import deque
from types import SimpleNamespace

import pytest

pytest.importorskip("cflib")

from cflib.crtp import radiodriver

from quadgame.drivers.crazyflie import crtp
from quadgame.drivers.crazyflie.radio import Outbox, Radio

VERSION = crtp.VERSION + b"\0"


class RadioChip:
    """One drone's end. It echoes each request for the version."""

    def __init__(self):
        self.in_range, self.received = True, []
        self.restart()

    def restart(self):
        self.numbered, self.up, self.down = False, 1, 1
        self.replies, self.last_reply = deque(), b"\xf3"

    def acknowledge(self, packet):
        if packet[:2] == b"\xff\x05":
            self.numbered, self.up, self.down = True, 1, 1
            return packet
        if not self.numbered or packet[0] >> 3 & 1 != self.up:
            self.up ^= 1
            if (packet := bytes([packet[0] | 0x0C]) + packet[1:]) != b"\xff":
                self.received.append(packet)
                self.replies += [packet] * (packet == VERSION)
        reply = self.replies.popleft() if self.replies else b"\xf3"
        self.down ^= 1
        return bytes([reply[0] & 0xF3 | self.down << 2]) + reply[1:]


class Dongle:
    DR_2MPS, version = 2, 0.53

    def __init__(self):
        self.chips, self.openings, self.plugged = {1: RadioChip(), 2: RadioChip()}, 0, True
        self.set_channel = self.set_data_rate = self.set_arc = self.close = lambda *_: None

    def __call__(self, devid):
        self.openings += 1
        return self

    def set_address(self, address):
        self.chip = self.chips[address[-1]]

    def send_packet(self, data):
        time.sleep(0.001)
        if not self.plugged:
            return None
        reply = self.chip.acknowledge(bytes(data)) if self.chip.in_range else b""
        return SimpleNamespace(ack=bool(reply), data=reply, retry=0)


@pytest.fixture
def dongle(monkeypatch):
    dongle = Dongle()
    monkeypatch.setattr(radiodriver, "Crazyradio", dongle)
    monkeypatch.setattr(radiodriver.RadioManager, "_radios", [])
    return dongle


@pytest.fixture
def radios(dongle):
    radios = [Radio(f"radio://0/80/2M/E7E7E7E70{number}") for number in dongle.chips]
    yield radios
    for radio in radios:
        radio.close()


def ask(radio):
    while True:
        radio.send(crtp.join([VERSION]))
        if radio.receive(0.02) == crtp.join([VERSION]):
            return


@pytest.mark.parametrize("restarted", [False, True])
def test_two_drones_share_a_dongle_and_one_comes_back_to_no_stale_target(dongle, radios, restarted):
    near, far = radios
    ask(near)
    ask(far)
    chip, stale = dongle.chips[2], crtp.target(0, 0, 1, 0)
    chip.in_range = False
    far.send(crtp.join([stale]))
    for _ in range(2):  # the second attempt begins with no drone to agree on numbering with
        driver = far._driver
        while far._driver is driver:
            far.receive(0.02)
    ask(near)
    if restarted:
        chip.restart()
    chip.in_range = True
    ask(far)
    assert stale not in chip.received
    assert dongle.openings == 1


def test_an_unplugged_dongle_is_reported(dongle, radios):
    dongle.plugged = False
    with pytest.raises(SystemExit, match="plug it in again"):
        while True:
            radios[0].receive(0.02)


def test_a_slow_radio_gets_the_newest_of_each_stream_in_order():
    outbox, land = Outbox(), crtp.land(0, 2)
    old, new = crtp.target(0, 0, 1, 0), crtp.target(0, 0, 2, 0)
    outbox.put(0.0, crtp.arm(True, 12))
    for packet in (old, crtp.position((0, 0, 1)), new, land, land, crtp.END_OF_STREAM):
        outbox.put(0.5, packet)
    assert list(iter(lambda: outbox.take(0.51), None)) == [
        crtp.position((0, 0, 1)),
        new,
        land,
        crtp.END_OF_STREAM,
    ]
