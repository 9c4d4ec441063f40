"""The mock process: an emulated lab on the real wires."""

import contextlib
import gc
import select
import time
from collections import deque
from pathlib import Path
from typing import Any

from quadgame.config.schema import Config
from quadgame.daemon.processes.channel import Channel
from quadgame.daemon.processes.host import raise_priority
from quadgame.drivers.mocap.api import EmulatedCamera
from quadgame.drivers.telemetry import TelemetryWire
from quadgame.sim.hand_socket import HandSocket

_TICK_S = 0.001


def main() -> None:
    channel = Channel()
    data, folder, addresses = next(channel.messages)
    config = Config.model_validate(data).mocked(Path(folder))
    settings, names = config.world_settings, config.bodies
    world: Any = settings.world(config.rules, {side: player.robot for side, player in config.players.items()})
    world.advance(0.0)
    world.poses()  # whatever compiles has done so before the clock starts
    raise_priority()  # hardware does not wait for a busy computer either
    with contextlib.ExitStack() as stack:
        mocap: Any = stack.enter_context(contextlib.closing(config.mocap.emulator(Path(folder))))
        films = isinstance(mocap, EmulatedCamera)
        wires: list[Any] = [
            robot.link().wire(world.devices[side], addresses[side]) for side, robot in config.robots.items()
        ]
        for device in world.devices.values():
            if path := device.telemetry_path:
                wires.append(stack.enter_context(contextlib.closing(TelemetryWire(device, path))))
        if hand := getattr(settings, "hand", None):
            wires.append(
                stack.enter_context(contextlib.closing(HandSocket(config.folder / hand, world.move_hand)))
            )
        captured: deque[tuple[int, float, Any]] = deque()  # frames that the sensing delay holds back
        gc.freeze()
        began, frame, wait = time.monotonic(), 0, 0.0
        while not select.select([channel.socket], [], [], wait)[0]:
            now = time.monotonic() - began
            for wire in wires:
                wire.exchange(now)
            world.advance(now)
            if (due := int(now * settings.rate_hz)) > frame:
                frame = due
                if films:
                    captured.append((frame, now, world.stage()))
                else:
                    poses = {names[role]: pose for role, pose in world.poses().items() if role in names}
                    captured.append((frame, now, poses))
            while captured and now >= captured[0][1] + settings.latency_ms / 1000:
                number, captured_at, scene = captured.popleft()
                stamp = captured_at + settings.latency_ms / 1000  # like a source that hides its delay
                (mocap.film if films else mocap.publish)(number, stamp, scene)
            wait = min(_TICK_S, max((frame + 1) / settings.rate_hz - (time.monotonic() - began), 1e-4))
        with contextlib.suppress(OSError):
            channel.send(world.report())


if __name__ == "__main__":
    main()
