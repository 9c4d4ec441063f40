"""Turns pictures into the bodies of a pose message, and tells the user why one is missing."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2

from quadgame.drivers.camera.alignment import Alignment
from quadgame.drivers.camera.calibration import Calibration, read_calibration
from quadgame.drivers.camera.capture import Request, camera_frames, is_camera, video_frames
from quadgame.drivers.camera.geometry import Picture
from quadgame.drivers.camera.learn import NAMES
from quadgame.drivers.camera.tracker import Tracker
from quadgame.drivers.mocap.api import Capture, Captures, complain
from quadgame.errors import InputError
from quadgame.games.hockey.signals import HAND, HIDDEN

Bodies = list[tuple[str, Sequence[float]]]

_DARKEST = 0.15  # of the light at calibration
_LONG_HIDDEN_S = 0.5
_REPEAT_S = 1.0  # between equal lines; the bridge thins them out further


class Observer:
    def __init__(self, calibration: Calibration, say: Callable[[str], None] = complain) -> None:
        self._tracker, self._alignment, self._say = Tracker(calibration), Alignment(calibration), say
        self._robots = {
            str(side): sum(span) / 2
            for side, span in calibration.reach.items()
            if side in calibration.markers
        }
        self._seen_at: dict[str, float] = {}
        self._said_at: dict[str, float] = {}

    def bodies(self, picture: Picture, now: float) -> Bodies:
        """Empty where it cannot trust the picture."""
        self._alignment.check(picture, now)
        tracker = self._tracker
        found = tracker.track(picture, now)
        if self._alignment.moved:
            self._tell(now, "the camera or the table has moved; run `quadgame calibrate-camera` again")
            return []
        if tracker.light < _DARKEST:
            self._tell(now, "the picture is much darker than at calibration; uncover the lens, and add light")
            return []
        for name in tracker.lookalikes:
            self._tell(now, f"two things look like {NAMES[name]}, so it is left out; take one away")
        bodies: Bodies = [(name, (seen.x, seen.y, 0.0)) for name, seen in found.items()]
        if tracker.intruder:
            bodies.append((HAND, (*tracker.intruder, 0.0)))
        hidden = [side for side in self._robots if side not in found]
        for side in self._robots:
            if side in found:
                self._seen_at[side] = now
            elif now - self._seen_at.get(side, math.inf) > _LONG_HIDDEN_S:
                self._tell(
                    now,
                    f"{NAMES[side]} is hidden. A game goes on from the gantry's own position, and until the "
                    "mallet shows again a jam, lost steps or a loose belt go unnoticed",
                )
        return [*bodies, (HIDDEN, (self._robots[hidden[0]], 0.0, 0.0))] if hidden else bodies

    def _tell(self, now: float, line: str) -> None:
        if now - self._said_at.get(line, -math.inf) > _REPEAT_S:
            self._said_at[line] = now
            self._say(line)


def device_captures(
    device: Path, calibration_file: Path, exposure_ms: float, gain: int | None, speed: float, loop: bool
) -> Captures:
    calibration, live = read_calibration(calibration_file), is_camera(device)
    observer, request = Observer(calibration), Request(calibration.size, exposure_ms, gain)
    for frame in camera_frames(device, request, complain) if live else video_frames(device, speed, loop):
        check_size(frame.picture, calibration)
        bodies = observer.bodies(frame.picture, frame.time)
        latency = time.monotonic() - frame.time if live else 0.0
        yield Capture(frame.number, frame.time, bodies, latency, synthetic=not live)


def check_size(picture: Picture, calibration: Calibration) -> None:
    if (size := picture.shape[1::-1]) != calibration.size:
        raise InputError(
            "the pictures are {} x {}, but the calibration is for {} x {}; run `quadgame calibrate-camera` "
            "on this source".format(*size, *calibration.size)
        )


def warm_up(calibration: Calibration) -> None:
    """Compiles the tracker, so that no frame waits for that."""
    cv2.setNumThreads(1)  # the planner needs the other cores
    Tracker(calibration).warm_up()
