"""What stands behind the calibration page: the latest picture, the user's clicks and the live tracking."""

import base64
import itertools
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import ValidationError

from quadgame.drivers.camera.calibration import Calibration
from quadgame.drivers.camera.capture import Frame
from quadgame.drivers.camera.disc import Sighting
from quadgame.drivers.camera.geometry import Picture, table_corners
from quadgame.drivers.camera.learn import Clicks, circle, learn
from quadgame.drivers.camera.tracker import Tracker
from quadgame.errors import InputError
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.camera.findings import findings
from quadgame.lab.check.quality import noise_of
from quadgame.lab.pages import inline_page

_HERE = Path(__file__).parent
_RECENT = 60  # frames behind the live figures


class CalibrationPage:
    def __init__(
        self,
        first: Picture,
        is_live: bool,
        rules: HockeyRules,
        robots: Collection[str],
        save: Callable[[Calibration], str],
    ) -> None:
        """A video stands at its `first` picture until it is calibrated. `save` returns the file's name."""
        self._is_live, self._rules, self._robots, self._save = is_live, rules, robots, save
        self._still = self._picture = first
        self._lock = threading.Lock()
        self._calibration: Calibration | None = None
        self._tracker: Tracker | None = None
        self._recent: dict[str, deque[Sighting | None]] = {}
        self._clicks_fit = False  # then a camera's picture is kept, as the bodies will be moved
        self._findings: dict[str, Any] = {}
        self.saved = threading.Event()

    def watch(self, frames: Iterator[Frame]) -> dict[str, Any]:
        """Returns the findings once the calibration has been saved."""
        for frame in itertools.takewhile(lambda _: not self.saved.is_set(), frames):
            with self._lock:
                if self._is_live and not self._clicks_fit:
                    self._still = frame.picture
                self._picture = frame.picture if self._tracker else self._still
                if self._calibration and self._tracker:
                    found = self._tracker.track(frame.picture, frame.time)
                    for body in self._calibration.markers:
                        self._recent[body].append(found.get(body))
        time.sleep(0.2)  # for the page to hear that it has been saved
        return self._findings

    def answer(self, request: str, numbers: dict[str, float], body: bytes) -> Any:
        if request == "GET /":
            return inline_page(_HERE / "page.html", (_HERE / "page.js").read_text("utf-8"))
        with self._lock:
            try:
                match request:
                    case "GET /state":
                        return self._state()
                    case "POST /calibrate":
                        return self._calibrate(Clicks.model_validate_json(body))
                    case "POST /pause" | "POST /retake":
                        self._clicks_fit &= request == "POST /pause"
                        self._calibration = self._tracker = None
                        return {}
                    case "POST /save" if self._calibration:
                        name = self._save(self._calibration)
                        self.saved.set()
                        return {"saved": name}
            except InputError as error:
                return {"error": str(error)}
            except ValidationError as error:
                problem = error.errors()[0]
                return {"error": f"{' '.join(map(str, problem['loc']))}: {problem['msg']} (in metres)"}
        raise KeyError(request)

    def _calibrate(self, clicks: Clicks) -> dict[str, Any]:
        self._calibration = self._tracker = None
        learned = learn(self._still, clicks, self._rules, self._robots)
        self._calibration, self._tracker = learned.calibration, Tracker(learned.calibration)
        self._clicks_fit = True
        self._recent = defaultdict(lambda: deque(maxlen=_RECENT))
        corners = table_corners(*learned.calibration.table)
        outline = np.linspace(corners, np.roll(corners, -1, axis=0), 16, axis=1).reshape(-1, 2)
        outline_px = learned.calibration.geometry().to_pixels(outline).tolist()
        self._findings = findings(learned, clicks, self._rules)
        return self._findings | {"outline": outline_px}

    def _state(self) -> dict[str, Any]:
        jpeg = base64.b64encode(cv2.imencode(".jpg", self._picture)[1].tobytes()).decode()
        state: dict[str, Any] = {
            "picture": f"data:image/jpeg;base64,{jpeg}",
            "size": self._picture.shape[1::-1],
            "bodies": {},
        }
        if self._calibration and self._tracker:
            state["bodies"] = {body: self._figures(self._calibration, body) for body in self._recent}
            intruder = self._tracker.intruder
            state["hand"] = intruder and circle(self._calibration.geometry(), intruder, 0.05, 0.0).tolist()
        return state

    def _figures(self, calibration: Calibration, body: Any) -> dict[str, Any]:
        recent, marker, rules = self._recent[body], calibration.markers[body], self._rules
        seen = [sighting for sighting in recent if sighting]
        figures: dict[str, Any] = {"seen": len(seen) / len(recent)}
        if last := recent[-1]:
            radius = rules.puck_radius if body == "puck" else rules.mallet_radius
            gap = min(rules.length / 2 - abs(last.x), rules.width / 2 - abs(last.y)) - radius
            figures |= {
                "x": 1000 * last.x,
                "y": 1000 * last.y,
                "gap": 1000 * gap,
                "fit": 1000 * last.error,
                "noise": 1000 * noise_of(seen),
                "outline": circle(calibration.geometry(), last[:2], marker.radius, marker.height).tolist(),
            }
        return figures
