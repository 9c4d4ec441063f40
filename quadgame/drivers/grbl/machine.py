"""What a GRBL board says of itself, checked against what the rules ask of it. Settings are never written."""

import math

from quadgame.drivers.grbl.replies import OPTIONS, SETTING, Report
from quadgame.drivers.mount import MM_PER_M, Mount, Point
from quadgame.games.api import Envelope

# The numbers of GRBL's settings. Those of an axis are X's; Y's are one more.
JUNCTION_DEVIATION, REPORT_INCHES, HOMING_ON, HOMING_DIRECTIONS = 11, 13, 22, 23
MAX_FEED, ACCELERATION, TRAVEL = 110, 120, 130  # mm/min, mm/s^2, mm

MISPLACED_M = 0.015  # between the homed machine and the mocap


class Machine:
    def __init__(self, envelope: Envelope, mount: Mount) -> None:
        self._envelope, self.mount, self._centred = envelope, mount, bool(mount.centred_on)
        self.work_offset: Point = (0.0, 0.0)
        self.forget()

    def forget(self) -> None:
        self._settings: dict[int, float] = {}
        self._options = b""
        self.planner_blocks, self.receive_bytes = 15, 128  # stock; builds before 1.1f do not say

    def learn(self, line: bytes) -> bool:
        """Store an answer to `$I` or `$$`. Returns whether the line was one."""
        if found := SETTING.fullmatch(line):
            self._settings[int(found[1])] = float(found[2])
        elif found := OPTIONS.fullmatch(line):
            self._options, self.planner_blocks, self.receive_bytes = found[1], int(found[2]), int(found[3])
        return found is not None

    def check(self) -> str:
        """Why the machine cannot play, or nothing. Call it once the settings are in; it fixes the mount."""
        settings, envelope = self._settings, self._envelope
        needed = [first + axis for first in (MAX_FEED, ACCELERATION, TRAVEL) for axis in (0, 1)]
        if missing := [f"${number}" for number in needed if number not in settings]:
            return f"GRBL did not list {', '.join(missing)}: check the cable and the firmware's version"
        if self._centred:
            self.mount = self.mount.centred(envelope, (sum(self._travel(0)) / 2, sum(self._travel(1)) / 2))
        problems = []
        if settings.get(HOMING_ON) == 0:
            problems.append("homing is off: fit limit switches and set $22=1")
        if settings.get(REPORT_INCHES):
            problems.append("it reports inches: set $13=0")
        for axis in (0, 1):
            problems += self._axis_problems(axis)
        return "GRBL cannot play these rules: " + "; ".join(problems) if problems else ""

    def advice(self, period: float) -> str:
        """A warning if $11 is too low. GRBL lets the velocity turn by about sqrt(8 x acceleration x $11)."""
        change = MM_PER_M * math.hypot(*self._envelope.acceleration) * period
        needed = change**2 / (8 * min(self._settings[ACCELERATION], self._settings[ACCELERATION + 1]))
        needed = math.ceil(round(100 * needed, 6)) / 100
        if self._settings.get(JUNCTION_DEVIATION, needed) >= needed:
            return ""
        return f"GRBL will slow down in curves and fall behind: raise $11 to {needed:g} or more"

    def position(self, report: Report) -> Point:
        """In machine coordinates."""
        x_mm, y_mm = report.position
        if report.is_work_position:
            return x_mm + self.work_offset[0], y_mm + self.work_offset[1]
        return x_mm, y_mm

    def misplaced(self, position: Point, pose: tuple[float, ...]) -> str:
        """What to mend if the mocap sees the homed mallet elsewhere than the mount says, or nothing."""
        distance = math.dist(self.mount.to_table(*position), pose)
        if distance <= MISPLACED_M:
            return ""
        x_mm, y_mm = self.mount.anchored(pose, position).origin_mm
        return (
            f"after homing, the mocap sees the mallet {distance * MM_PER_M:.0f} mm from where GRBL has it: "
            f"if `axes` is [{', '.join(self.mount.axes)}], set `origin_mm: [{x_mm:.1f}, {y_mm:.1f}]`"
        )

    def _travel(self, axis: int) -> Point:
        length = self._settings[TRAVEL + axis]
        homes_low = int(self._settings.get(HOMING_DIRECTIONS, 0)) >> axis & 1
        zero_at_switch = b"Z" in self._options  # built with HOMING_FORCE_SET_ORIGIN
        return (0.0, length) if zero_at_switch and homes_low else (-length, 0.0)

    def _axis_problems(self, axis: int) -> list[str]:
        problems = []
        feed = 60 * self.mount.per_axis(self._envelope.speed)[axis]
        acceleration = self.mount.per_axis(self._envelope.acceleration)[axis]
        for number, wanted, unit, rule in (
            (MAX_FEED + axis, feed, "mm/min", "speed"),
            (ACCELERATION + axis, acceleration, "mm/s^2", "acceleration"),
        ):
            if self._settings[number] < round(wanted):
                problems.append(
                    f"${number} is {self._settings[number]:g} {unit} and the rules need {wanted:.0f}: "
                    f"raise it, or lower the mallet's {rule}"
                )
        (low, high), (least, most) = self.mount.spans(self._envelope)[axis], self._travel(axis)
        if round(low, 2) < least or round(high, 2) > most:
            problems.append(
                f"the mallet's reach needs {'XY'[axis]} from {low:.0f} to {high:.0f} mm and ${TRAVEL + axis} "
                f"allows {least:g} to {most:g}: check `origin_mm` and `axes`, or shrink the reach"
            )
        return problems
