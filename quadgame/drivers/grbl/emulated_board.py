"""The settings of an emulated GRBL board, built to suit the rules unless the configuration says otherwise."""

import math

from pydantic import Field

from quadgame.drivers.grbl.machine import ACCELERATION, HOMING_DIRECTIONS, MAX_FEED, TRAVEL
from quadgame.drivers.mount import Mount
from quadgame.games.api import Envelope
from quadgame.settings import Settings

STATUS_FIELDS, SOFT_LIMITS, HOMING_FEED, PULL_OFF, STEPS_PER_MM = 10, 20, 25, 27, 100

MARGIN_MM = 5.0  # of travel round the reach
HEADROOM = 1.25  # of speed and acceleration over the rules'
_USUAL = {10: 1, 11: 0.1, 13: 0, 20: 1, 21: 1, 22: 1, 23: 0, 25: 12000, 27: 1, 100: 20, 101: 20}


class Board(Settings):
    planner_blocks: int = Field(default=15, ge=1)  # grblHAL has 100,
    receive_bytes: int = Field(default=128, ge=64)  # and 1,024
    resets_on_open: bool = True  # a board with its own USB does not
    work_offset_mm: tuple[float, float] = (0.0, 0.0)
    settings: dict[int, float] = Field(default_factory=dict)  # by GRBL's number

    def build(self, mount: Mount, envelope: Envelope) -> tuple[Mount, dict[int, float]]:
        """The machine's true mount, and its `$` settings."""
        settings = {number: float(value) for number, value in _USUAL.items()}
        for axis, (low, high) in enumerate(mount.spans(envelope)):
            needed = high - low + MARGIN_MM if mount.centred_on else max(-low, high)
            settings[TRAVEL + axis] = math.ceil(needed + MARGIN_MM)
            settings[MAX_FEED + axis] = round(60 * HEADROOM * mount.per_axis(envelope.speed)[axis])
            settings[ACCELERATION + axis] = round(HEADROOM * mount.per_axis(envelope.acceleration)[axis])
            if not mount.centred_on and low >= 0:
                settings[HOMING_DIRECTIONS] += 1 << axis
        settings |= self.settings
        if mount.centred_on:
            mount = mount.centred(envelope, (-settings[TRAVEL] / 2, -settings[TRAVEL + 1] / 2))
        return mount, dict(sorted(settings.items()))
