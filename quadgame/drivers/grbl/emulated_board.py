"""The settings of an emulated GRBL board, built to suit the rules unless the configuration says otherwise."""

import math
from typing import Literal, NamedTuple

from pydantic import Field

from quadgame.drivers.grbl.machine import ACCELERATION, HOMING_DIRECTIONS, MAX_FEED, STATUS_FIELDS, TRAVEL
from quadgame.drivers.mount import Mount
from quadgame.games.api import Envelope
from quadgame.settings import Settings

MARGIN_MM = 5.0  # of travel round the reach
SPEED_HEADROOM, ACCELERATION_HEADROOM = 1.25, 2.5  # over the rules', as the manual recommends
_USUAL = {1: 255, 11: 1, 13: 0, 20: 1, 21: 1, 22: 1, 23: 0, 25: 12000, 27: 1, 100: 20, 101: 20}


class Firmware(NamedTuple):
    """The figures in which the two firmwares differ."""

    banner: str
    planner_blocks: int
    receive_bytes: int
    segments: int  # of steps, which are prepared ahead and cause lag
    line_s: float  # to parse and plan one line
    steps_per_s: float  # the most that a motor gets
    status_fields: int  # the stock $10
    alarm_s: float  # for which it is deaf and silent after it reports an alarm


FIRMWARES = {
    "grbl": Firmware("Grbl 1.1h ['$' for help]", 15, 128, 5, 0.0021, 30000, 1, 0.5),
    "grblhal": Firmware("GrblHAL 1.1f ['$' or '$HELP' for help]", 100, 1024, 9, 0.0002, math.inf, 511, 0.1),
}


class Board(Settings):
    firmware: Literal["grbl", "grblhal"] = "grbl"
    corexy: bool = False
    planner_blocks: int | None = Field(default=None, ge=1)  # None: the firmware's own
    receive_bytes: int | None = Field(default=None, ge=64)
    resets_on_open: bool = True  # a board with its own USB does not
    work_offset_mm: tuple[float, float] = (0.0, 0.0)
    settings: dict[int, float] = Field(default_factory=dict)  # by GRBL's number

    @property
    def figures(self) -> Firmware:
        sizes = self.model_dump(include={"planner_blocks", "receive_bytes"}, exclude_none=True)
        return FIRMWARES[self.firmware]._replace(**sizes)

    def build(self, mount: Mount, envelope: Envelope) -> tuple[Mount, dict[int, float]]:
        """Returns the machine's true mount, and `$` settings that suit the envelope."""
        settings = {number: float(value) for number, value in _USUAL.items()}
        settings[STATUS_FIELDS] = self.figures.status_fields
        speeds = mount.per_motor(envelope.speed, self.corexy)
        accelerations = mount.per_motor(envelope.acceleration, self.corexy)
        for axis, (low, high) in enumerate(mount.spans(envelope)):
            needed = high - low + MARGIN_MM if mount.centred_on else max(-low, high)
            settings[TRAVEL + axis] = math.ceil(needed + MARGIN_MM)
            settings[MAX_FEED + axis] = round(60 * SPEED_HEADROOM * speeds[axis])
            settings[ACCELERATION + axis] = round(ACCELERATION_HEADROOM * accelerations[axis])
            if not mount.centred_on and low >= 0:
                settings[HOMING_DIRECTIONS] += 1 << axis
        settings |= self.settings
        if mount.centred_on:
            mount = mount.centred(envelope, (-settings[TRAVEL] / 2, -settings[TRAVEL + 1] / 2))
        return mount, dict(sorted(settings.items()))
