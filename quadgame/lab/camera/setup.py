"""Calibrates a camera from a user's clicks or in the browser, and writes the file."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from quadgame.config.schema import Config
from quadgame.drivers.camera.calibration import Calibration
from quadgame.drivers.camera.capture import Frames, Request, camera_frames, is_camera, video_frames
from quadgame.drivers.camera.geometry import Picture
from quadgame.drivers.camera.learn import Clicks, learn
from quadgame.drivers.camera.source import CameraSettings
from quadgame.errors import InputError
from quadgame.files import printable, write_atomically
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.camera.findings import findings
from quadgame.lab.camera.page import CalibrationPage
from quadgame.lab.pages import serving

_SETTLING_FRAMES = 15  # until a camera has taken its new exposure


class CameraSetup:
    def __init__(
        self,
        config: Config,
        source: Path,
        size: tuple[int, int],
        out: Path,
        force: bool,
        say: Callable[[str], None],
    ) -> None:
        if not isinstance(config.rules, HockeyRules):
            raise InputError("a camera tracks only air hockey; try `quadgame init lab-webcam-grbl`")
        camera = config.mocap if isinstance(config.mocap, CameraSettings) else CameraSettings(driver="camera")
        self._rules, self._robots, self._source = config.rules, list(config.robots), source.absolute()
        self._request = Request(size, camera.exposure_ms, camera.gain)
        self._out, self._force, self._say = out, force, say

    def from_clicks(self, clicks: Clicks) -> dict[str, Any]:
        with self._opened() as (first, _):
            learned = learn(first, clicks, self._rules, self._robots)
        return findings(learned, clicks, self._rules) | {"out": self._save(learned.calibration)}

    def in_browser(self, port: int, show: Callable[[str], None]) -> dict[str, Any]:
        """Returns once the user has saved. `show` is given the page's address."""
        with self._opened() as (first, frames):
            page = CalibrationPage(first, is_camera(self._source), self._rules, self._robots, self._save)
            with serving(page.answer, port) as server:
                show(server.url)
                server.open_browser()
                return page.watch(frames) | {"out": printable(self._out)}

    @contextlib.contextmanager
    def _opened(self) -> Iterator[tuple[Picture, Frames]]:
        live = is_camera(self._source)
        frames = (
            camera_frames(self._source, self._request, self._say)
            if live
            else video_frames(self._source, loop=True)
        )
        with contextlib.closing(frames):
            yield next(itertools.islice(frames, _SETTLING_FRAMES if live else 0, None)).picture, frames

    def _save(self, calibration: Calibration) -> str:
        write_atomically(self._out, calibration.as_yaml(), self._force)
        return printable(self._out)
