"""The pose source `camera`. Reading its settings loads no numpy or OpenCV."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import Field, field_validator

from quadgame.drivers.mocap.api import Captures, EmulatedCamera, MocapSettings
from quadgame.extras import has_extra, require_extra
from quadgame.settings import Positive

if TYPE_CHECKING:
    from quadgame.games.api import Rules

_ONLY_HOCKEY = "a camera tracks only air hockey; choose another `driver`"
_SLACK = 0.002  # m between the calibration's sizes and the rules'


class CameraSettings(MocapSettings):
    device: Path = Path("/dev/video0")  # or a video file
    calibration: Path = Path("camera.yaml")
    exposure_ms: Annotated[float, Field(ge=0.1, le=50)] = 1.0
    gain: Annotated[int, Field(ge=0, le=100_000)] | None = None  # in the camera's own units
    speed: Positive = 1.0  # of a video file
    loop: bool = False

    remedies: ClassVar[dict[str, str]] = {
        "frame rate": "use a faster camera, with a fixed exposure, or calibrate with a smaller --size",
        "drops": "give the camera a USB port of its own, close other programs, and fix its exposure",
        "latency": "use a faster camera or a smaller --size, on a USB port of its own",
        "noise": "add steady light, lower mocap.gain, and stiffen the camera's mount",
        "body": "show at least half of its marker, in the light that `quadgame calibrate-camera` saw",
        "poses": "check that the camera is plugged in, `mocap.device`, and the lines above",
    }

    @field_validator("device", mode="before")
    @classmethod
    def _not_a_number(cls, device: object) -> object:
        if str(device).isdecimal():
            raise ValueError(f"write the camera's path, such as /dev/video{device}")
        return device

    def mocked(self, folder: Path) -> MocapSettings:
        if not has_extra("camera"):
            return super().mocked(folder)
        driver = f"{__name__}:{RenderedSettings.__name__}"
        return RenderedSettings(driver=driver, stage=f"ipc://{folder}/stage", exposure_ms=self.exposure_ms)

    def prepared(self, base: Path) -> Self:
        require_extra("camera", "the camera")
        from quadgame.drivers.camera.calibration import read_calibration
        from quadgame.drivers.camera.capture import first_picture, is_camera
        from quadgame.drivers.camera.observer import check_size

        device, path = ((base / path.expanduser()).absolute() for path in (self.device, self.calibration))
        calibration = read_calibration(path)
        if not is_camera(device):
            check_size(first_picture(device), calibration)
        return self.model_copy(update={"device": device, "calibration": path})

    def mismatches(self, rules: "Rules", robots: Collection[str], base: Path) -> list[str]:
        from quadgame.drivers.camera.calibration import read_calibration
        from quadgame.drivers.camera.learn import reach_of
        from quadgame.games.hockey.rules import HockeyRules

        if not isinstance(rules, HockeyRules):
            return [_ONLY_HOCKEY]
        calibration, problems = read_calibration(self.prepared(base).calibration), []
        length, width = calibration.table
        if max(abs(length - rules.length), abs(width - rules.width)) > _SLACK:
            problems.append(f"is for a table of {length:g} x {width:g} m, which the rules' is not")
        watched = {str(side): span for side, span in calibration.reach.items()}
        for side, (low, high) in reach_of(rules, robots).items():
            if side not in watched or not watched[side][0] - _SLACK < low < high < watched[side][1] + _SLACK:
                problems.append(f"does not look for hands in all of {side}'s reach")
        return [f"{self.calibration} {text}; run `quadgame calibrate-camera` again" for text in problems]

    def load_client(self) -> None:
        from quadgame.drivers.camera.calibration import read_calibration
        from quadgame.drivers.camera.observer import warm_up

        warm_up(read_calibration(self.calibration))

    def captures(self) -> Captures:
        from quadgame.drivers.camera.observer import device_captures

        return device_captures(
            self.device, self.calibration, self.exposure_ms, self.gain, self.speed, self.loop
        )


class RenderedSettings(MocapSettings):
    """What mock mode puts in the camera's place: the real tracker, on pictures of the emulated table."""

    stage: str  # where the emulator publishes what there is to see
    exposure_ms: float

    remedies: ClassVar[dict[str, str]] = CameraSettings.remedies

    def mismatches(self, rules: "Rules", robots: Collection[str], base: Path) -> list[str]:
        from quadgame.games.hockey.rules import HockeyRules

        return [] if isinstance(rules, HockeyRules) else [_ONLY_HOCKEY]

    def emulator(self, folder: Path) -> EmulatedCamera:
        from quadgame.drivers.camera.emulator.stage import StagePublisher

        return StagePublisher(self.stage)

    def load_client(self) -> None:
        from quadgame.drivers.camera.emulator.rendered import RenderedCamera
        from quadgame.drivers.camera.observer import warm_up
        from quadgame.games.hockey.rules import HockeyRules

        warm_up(RenderedCamera(HockeyRules(), ["blue"], 0).calibration)

    def captures(self) -> Captures:
        from quadgame.drivers.camera.emulator.rendered import rendered_captures

        return rendered_captures(self.stage, self.exposure_ms / 1000)
