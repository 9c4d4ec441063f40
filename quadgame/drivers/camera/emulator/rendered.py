"""A rendered camera that has been calibrated as a user would do it, with the real tracker behind it."""

import math
import time
from collections.abc import Callable, Collection, Mapping
from typing import Any

import msgpack
import zmq

from quadgame.drivers.camera.emulator.scene import Scene
from quadgame.drivers.camera.learn import learn
from quadgame.drivers.camera.observer import Bodies, Observer
from quadgame.drivers.mocap.api import Capture, Captures, complain
from quadgame.games.hockey.rules import HockeyRules

_DELAY_S = 0.010  # at least, from the exposure to the poses: readout, USB and decoding
_LETS_GO_S = 3.0  # after the robots have last moved, a person lets go of their mallet


class RenderedCamera:
    def __init__(
        self,
        rules: HockeyRules,
        robots: Collection[str],
        seed: int,
        exposure_s: float = 0.001,
        say: Callable[[str], None] = complain,
    ) -> None:
        self._scene, self._robots = Scene(rules, robots, seed, exposure_s), robots
        self.calibration = learn(*self._scene.set_up(), rules, robots).calibration
        self._observer, self._moved_at = Observer(self.calibration, say), -math.inf

    def see(self, now: float, stage: Mapping[str, Any]) -> Bodies:
        """`stage` is what `TableWorld.stage` returns."""
        bodies = stage["bodies"]
        if any(math.hypot(*bodies[side][2:]) > 0.1 for side in self._robots):
            self._moved_at = now
        shot = self._scene.shoot(
            now, bodies, stage["hand"], now - self._moved_at < _LETS_GO_S, stage["covered"]
        )
        return self._observer.bodies(shot.picture, now)


def rendered_captures(endpoint: str, exposure_s: float) -> Captures:
    camera = None
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.linger, socket.conflate = 0, True  # the newest wins
        socket.subscribe(b"")
        socket.connect(endpoint)
        while True:
            if not socket.poll(250):
                yield None
                continue
            number, now, exposed_at, stage = msgpack.unpackb(socket.recv())
            if not camera:
                camera = RenderedCamera(
                    HockeyRules(**stage["rules"]), stage["robots"], stage["seed"], exposure_s
                )
                continue
            bodies = camera.see(now, stage)
            time.sleep(max(exposed_at + _DELAY_S - time.monotonic(), 0.0))
            yield Capture(number, now, bodies, time.monotonic() - exposed_at, synthetic=True)
