"""Judges a battery by its voltage, and by the charge that the autopilot counts.

ArduCopter's count begins at 100% whatever battery is plugged in, so the voltage is always needed.
"""

import math

_FULL_CELL = 4.4  # V; no lithium cell has more
_SAG = 0.2  # V that a cell loses under load
_LEAST_PERCENT, _LOW_PERCENT = 35, 25  # to arm, and to go on flying. PX4 itself reacts below 15
_LOW_FOR_S = 1.5  # a hard manoeuvre pulls the voltage down for less


class Battery:
    def __init__(self, cells: int, low_cell_volts: float) -> None:
        self._cells, self._low_volts = cells, cells * low_cell_volts
        self._low_since = math.inf

    def objection(self, volts: float | None, percent: int | None) -> str:
        """Why a flight may not begin on it."""
        if volts is None:
            return "it reports no battery voltage; set up its battery monitor"
        if volts > self._cells * _FULL_CELL:
            return f"its battery has too many volts for {self._cells} cells; correct `cells`"
        if volts < (least := self._low_volts + self._cells * _SAG):
            return f"its battery is under {least:.1f} V; charge it, or correct `cells` ({self._cells})"
        if percent is not None and percent < _LEAST_PERCENT:
            return f"its battery is under {_LEAST_PERCENT}%; charge it"
        return ""

    def alarm(self, now: float, volts: float | None, percent: int | None) -> str:
        """Why a flight must end."""
        if percent is not None and percent <= _LOW_PERCENT:
            return f"its battery is down to {_LOW_PERCENT}%; charge it"
        sagging = volts is not None and volts < self._low_volts
        self._low_since = min(self._low_since, now) if sagging else math.inf
        if now - self._low_since >= _LOW_FOR_S:
            return f"its battery is under {self._low_volts:.1f} V; charge it"
        return ""
