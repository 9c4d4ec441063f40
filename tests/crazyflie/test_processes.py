"""The real cflib in the link process, over its UDP transport to the emulator."""

import asyncio
import contextlib
import os
import signal
import time
from pathlib import Path

import pytest

pytest.importorskip("cflib")

from quadgame.daemon.log_format import LogReader
from quadgame.drivers.crazyflie import crtp
from quadgame.drivers.crazyflie.settings import CrazyflieSettings
from tests.running import LENIENT, children_of, is_running, wait_for


def test_the_guardian_lands_both_through_a_link_process_that_is_killed_too(run_daemon, folder):
    daemon = run_daemon(
        "lab-crazyflie", "--mock", "--blue", "hover", "--red", "hover", "--log", "x.qglog", *LENIENT
    )
    # On a busy computer a late report may end the game by now, but that too must end in two landings.
    daemon.until(lambda status: status["state"] not in ("idle", "starting"))
    (spare,) = daemon.children("links.process_main")
    (carrier,) = children_of(spare)
    children = daemon.children()
    daemon.process.kill()
    os.kill(carrier, signal.SIGKILL)
    wait_for(lambda: not any(map(is_running, children)))
    (path,) = folder.glob("*-guardian.qglog")
    reader = LogReader(path)
    assert sum(1 for _ in reader) > 0
    for endings in reader.summary["emulator"]["flights"].values():
        assert endings in (("landed",), ("onboard landing",))


class Recorder:
    """Stands for both the codec and the drone."""

    def __init__(self):
        self.packets, self.is_open = [], False

    def opened(self):
        self.is_open = True

    def closed(self, reason):
        self.is_open = False

    def receive(self, now, data):
        self.packets += crtp.split(data)

    def transmit(self, now):
        return b""


def test_the_link_process_orders_a_landing_after_its_spare_and_everyone_else_is_gone(folder):
    link = CrazyflieSettings(driver="crazyflie", uri="radio://0/80/2M").mocked(folder, "blue").link()
    recorder, target = Recorder(), crtp.target(0, 0, 1, 0)

    async def until(condition, each=lambda: None):
        give_up_at = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < give_up_at
            each()
            await asyncio.sleep(0.01)
            wire.exchange(0.0)

    async def scenario():
        link.open(recorder)
        await until(lambda: target in recorder.packets, lambda: link.send(crtp.join([target])))
        for spare in children_of(os.getpid()):
            if "links.process_main" in Path(f"/proc/{spare}/cmdline").read_text():
                carriers.extend(children_of(spare))
                os.kill(spare, signal.SIGKILL)
        link.close()
        await until(lambda: crtp.END_OF_STREAM in recorder.packets)

    carriers = []
    with contextlib.closing(link.wire(recorder, link.address)) as wire:
        asyncio.run(scenario())
        assert next(packet for packet in recorder.packets if packet != target) == crtp.land(-0.25, 2.4)
        assert carriers
        wait_for(lambda: not any(map(is_running, carriers)))
