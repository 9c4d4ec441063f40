"""Capture, against a stand-in for OpenCV's V4L2 backend that follows its source and a UVC driver's habits."""

import itertools
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from quadgame.drivers.camera import capture
from quadgame.drivers.camera.capture import Request, camera_frames, is_camera

DEVICE = Path("/dev/null")  # a character device that anyone may open; the stand-in never does
REQUEST = Request((640, 480), 1.0)
TRANSFER_S = 0.009


class Webcam:
    """It takes the nearest format, size and rate that it has. A frame is lost while all buffers are full."""

    def __init__(self, rates, manual=True, clock_offset=0.0):
        self.rates, self.manual, self.clock_offset = rates, manual, clock_offset
        self.values = {cv2.CAP_PROP_AUTO_EXPOSURE: 3, cv2.CAP_PROP_EXPOSURE: 156, cv2.CAP_PROP_BUFFERSIZE: 4}
        self.format, self.now, self.queue, self.exposed = "YUYV", 100.0, [], 100.0
        self.plugged, self.released = True, False

    def isOpened(self):
        return True

    def set(self, key, value):
        if key == cv2.CAP_PROP_FOURCC:
            name = value.to_bytes(4, "little").decode()
            self.format = name if name in self.rates else self.format
        elif key == cv2.CAP_PROP_EXPOSURE and self.values[cv2.CAP_PROP_AUTO_EXPOSURE] == 1:
            self.values[key] = max(value, 20)
        elif key == cv2.CAP_PROP_AUTO_EXPOSURE and self.manual:
            self.values[key] = value
        return True

    def get(self, key):
        fixed = {
            cv2.CAP_PROP_FRAME_WIDTH: 640,
            cv2.CAP_PROP_FRAME_HEIGHT: 480,
            cv2.CAP_PROP_FPS: self.rates[self.format],
            cv2.CAP_PROP_FOURCC: int.from_bytes(self.format.encode(), "little"),
        }
        return float((fixed | self.values).get(key, -1))

    def grab(self):
        period = 1 / self.rates[self.format]
        while not self.queue or self.exposed + period + TRANSFER_S <= self.now:
            self.exposed += period
            self.now = max(self.now, self.exposed + TRANSFER_S)
            if len(self.queue) < self.values[cv2.CAP_PROP_BUFFERSIZE]:
                self.queue.append(self.exposed)
        self.values[cv2.CAP_PROP_POS_MSEC] = 1000 * (self.queue.pop(0) + self.clock_offset)
        return self.plugged

    def retrieve(self):
        return True, np.zeros((480, 640, 3), np.uint8)

    def release(self):
        self.released = True


@pytest.fixture
def plug_in(monkeypatch):
    def plug(webcam):
        monkeypatch.setattr(cv2, "VideoCapture", lambda *_: webcam)
        monkeypatch.setattr(capture, "time", SimpleNamespace(monotonic=lambda: webcam.now))
        said = []
        return camera_frames(DEVICE, REQUEST, said.append), said

    return plug


@pytest.mark.parametrize(
    ("rates", "chosen"),
    [
        ({"YUYV": 30, "MJPG": 120}, "MJPG at 120"),
        ({"YUYV": 60, "MJPG": 60}, "YUYV at 60"),
        ({"YUYV": 75}, "YUYV at 75"),
    ],
)
def test_it_takes_the_fastest_format_and_says_what_it_got(plug_in, rates, chosen):
    frames, said = plug_in(Webcam(rates))
    next(frames)
    assert f"640 x 480 {chosen} frames a second" in said[0]
    assert "fixed at 2 ms (1 asked for)" in said[1]


def test_it_says_when_the_exposure_stays_automatic(plug_in):
    frames, said = plug_in(Webcam({"YUYV": 30}, manual=False))
    next(frames)
    assert "refused a fixed exposure" in said[1]


@pytest.mark.parametrize("stall_s", [0.025, 0.035, 0.5])
def test_after_a_stall_the_next_frame_is_fresh_and_the_lost_ones_are_counted(plug_in, stall_s):
    frames, _ = plug_in(webcam := Webcam({"YUYV": 100}))
    *_, before = itertools.islice(frames, 5)
    assert webcam.now - before.time == pytest.approx(TRANSFER_S)
    webcam.now += stall_s
    after = next(frames)
    assert webcam.now - after.time < TRANSFER_S + 0.01
    assert after.number - before.number == round(100 * (after.time - before.time)) > 1


def test_stamps_from_another_clock_are_not_believed(plug_in):
    frames, said = plug_in(webcam := Webcam({"YUYV": 30}, clock_offset=1.7e9))
    assert next(frames).time == webcam.now
    assert "no capture times" in said[-1]


def test_an_unplugged_camera_is_let_go_and_asks_for_a_reconnect(plug_in):
    frames, _ = plug_in(webcam := Webcam({"YUYV": 30}))
    next(frames)
    webcam.plugged = False
    with pytest.raises(OSError, match="check its cable"):
        next(frames)
    assert webcam.released


def test_a_camera_that_is_not_plugged_in_is_known_by_its_name(tmp_path):
    assert is_camera(Path("/dev/v4l/by-id/usb-none-video-index0"))
    assert not is_camera(tmp_path / "clip.avi")
    with pytest.raises(OSError, match="plug it in"):
        next(camera_frames(tmp_path / "video0", REQUEST, print))
