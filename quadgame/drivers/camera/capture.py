"""Pictures, with their capture times, from a V4L2 camera or a video file."""

import itertools
import math
import os
import time
from collections import deque
from collections.abc import Callable, Generator
from pathlib import Path
from typing import NamedTuple, cast

import cv2

from quadgame.drivers.camera.geometry import Picture
from quadgame.errors import InputError

_FORMATS = ("YUYV", "MJPG")  # at the same rate the first wins, as it needs no decoding
_BUFFERS = 4  # with too few, a driver halves its rate
_MANUAL_EXPOSURE = 1  # V4L2_EXPOSURE_MANUAL
_EXPOSURE_UNIT_MS = 0.1
_OLDEST_S = 60.0  # an older stamp is from some other clock


class Frame(NamedTuple):
    number: int  # skips the frames that were lost
    time: float  # of capture, on `time.monotonic`
    picture: Picture


Frames = Generator[Frame, None, None]


class Request(NamedTuple):
    size: tuple[int, int]
    exposure_ms: float
    gain: int | None = None


def is_camera(device: Path) -> bool:
    """By its name, as a camera that is unplugged has no file."""
    return device.is_char_device() or (device.parts[:2] == ("/", "dev") and not device.is_file())


def camera_frames(device: Path, request: Request, say: Callable[[str], None]) -> Frames:
    """Always the newest frame. It tells `say` what the camera agreed to, and ends with OSError."""
    if not device.exists():
        raise OSError(f"there is no camera at {device}; plug it in, or look for its name in /dev/v4l/by-id")
    if not os.access(device, os.R_OK | os.W_OK):
        raise OSError(f"no permission to use {device}; add this user to the group `video`, and log in again")
    camera = cv2.VideoCapture(str(device), cv2.CAP_V4L2)
    try:
        if not camera.isOpened():
            raise OSError(
                f"{device} gives no pictures; close any program that uses it. If the camera has two names, "
                "take the one that ends in index0"
            )
        period = 1 / _choose_format(camera, request.size)
        for line in (_describe(camera, device), *_fix_exposure(camera, request)):
            say(line)
        yield from _newest(camera, device, period, say)
    finally:
        camera.release()


def _choose_format(camera: cv2.VideoCapture, size: tuple[int, int]) -> float:
    """Returns the rate. A driver answers a request with the nearest that it has."""

    def ask(name: str) -> tuple[bool, float]:
        camera.set(cv2.CAP_PROP_FOURCC, int.from_bytes(name.encode(), "little"))
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        camera.set(cv2.CAP_PROP_FPS, 1000)
        return _size(camera) == size, camera.get(cv2.CAP_PROP_FPS)

    camera.set(cv2.CAP_PROP_BUFFERSIZE, _BUFFERS)
    _, rate = ask(max(_FORMATS, key=ask))
    return rate if rate > 0 else 30.0


def _size(camera: cv2.VideoCapture) -> tuple[int, int]:
    return round(camera.get(cv2.CAP_PROP_FRAME_WIDTH)), round(camera.get(cv2.CAP_PROP_FRAME_HEIGHT))


def _describe(camera: cv2.VideoCapture, device: Path) -> str:
    name = int(camera.get(cv2.CAP_PROP_FOURCC)).to_bytes(4, "little").decode(errors="replace")
    width, height = _size(camera)
    return f"{device} gives {width} x {height} {name} at {camera.get(cv2.CAP_PROP_FPS):.4g} frames a second"


def _fix_exposure(camera: cv2.VideoCapture, request: Request) -> list[str]:
    """Also stops the white balance and the focus from wandering. Returns what came of it."""
    camera.set(cv2.CAP_PROP_AUTO_WB, 0)
    camera.set(cv2.CAP_PROP_AUTOFOCUS, 0)
    camera.set(cv2.CAP_PROP_AUTO_EXPOSURE, _MANUAL_EXPOSURE)
    camera.set(cv2.CAP_PROP_EXPOSURE, max(1, round(request.exposure_ms / _EXPOSURE_UNIT_MS)))
    exposure_ms = camera.get(cv2.CAP_PROP_EXPOSURE) * _EXPOSURE_UNIT_MS
    if camera.get(cv2.CAP_PROP_AUTO_EXPOSURE) == _MANUAL_EXPOSURE and exposure_ms > 0:
        lines = [f"its exposure is fixed at {exposure_ms:.3g} ms ({request.exposure_ms:g} asked for)"]
    else:
        lines = ["it refused a fixed exposure, so a fast puck may blur; try `v4l2-ctl --list-ctrls`"]
    if request.gain is not None:
        took = camera.set(cv2.CAP_PROP_GAIN, request.gain)
        lines.append(f"its gain is {camera.get(cv2.CAP_PROP_GAIN):g}" if took else "it refused the gain")
    return lines


def _newest(camera: cv2.VideoCapture, device: Path, period: float, say: Callable[[str], None]) -> Frames:
    ages: deque[float] = deque(maxlen=64)  # the least is that of a frame that never waited in the queue
    number, last, stamped, skipped = 0, -math.inf, True, 0
    while camera.grab():
        now, captured = time.monotonic(), camera.get(cv2.CAP_PROP_POS_MSEC) / 1000
        if stamped and not 0 <= now - captured < _OLDEST_S:
            say("its driver gives no capture times, so frames are stamped as they arrive, without a latency")
            stamped = False
        captured = captured if stamped else now
        ages.append(now - captured)
        if now - captured > min(ages) + period and skipped < _BUFFERS:  # a newer frame is waiting
            skipped += 1
            continue
        decoded, picture = camera.retrieve()
        if decoded and picture is not None and captured > last:
            number += max(1, round((captured - last) / period)) if number else 1
            last, skipped = captured, 0
            yield Frame(number, captured, cast(Picture, picture))
    raise OSError(f"{device} sends no pictures; check its cable, and close any other program that uses it")


def first_picture(path: Path) -> Picture:
    return next(_decoded(path))[1]


def video_frames(path: Path, speed: float = 1.0, loop: bool = False) -> Frames:
    """Every frame of a video file, each at its own time."""
    numbers, due = itertools.count(1), time.monotonic()
    for _ in itertools.count() if loop else range(1):
        for interval, picture in _decoded(path):
            due += interval / speed
            time.sleep(max(due - time.monotonic(), 0.0))
            yield Frame(next(numbers), due, picture)


def _decoded(path: Path) -> Generator[tuple[float, Picture], None, None]:
    """Each picture, with the time since the one before."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; name a video, or a camera such as /dev/video0")
    video, last = cv2.VideoCapture(os.fsdecode(path.absolute()), cv2.CAP_FFMPEG), None
    try:
        rate = video.get(cv2.CAP_PROP_FPS)
        while (read := video.read())[0]:
            now = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            has_time = last is not None and 0 < now - last < 1
            yield now - (last or 0) if has_time else 1 / (rate if rate >= 1 else 30), cast(Picture, read[1])
            last = now
    finally:
        video.release()
    if last is None:
        raise InputError(f"{path} holds no picture that OpenCV can decode; convert it to MP4 or AVI")
