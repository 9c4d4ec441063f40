"""What a GRBL board says of itself, checked against what the rules ask of it. Settings are never written."""

import math

from quadgame.drivers.grbl.replies import OPTIONS, SETTING, Report
from quadgame.drivers.mount import MM_PER_M, Mount, Point
from quadgame.games.api import Envelope

# The numbers of GRBL's settings. Those of an axis are X's; Y's are one more.
IDLE_DELAY, STATUS_FIELDS, JUNCTION_DEVIATION, REPORT_INCHES = 1, 10, 11, 13
SOFT_LIMITS, HARD_LIMITS, HOMING_ON, HOMING_DIRECTIONS, HOMING_FEED, PULL_OFF = 20, 21, 22, 23, 25, 27
DOOR_OPTIONS = 61  # grblHAL only
STEPS_PER_MM, MAX_FEED, ACCELERATION, TRAVEL = 100, 110, 120, 130  # the last three: mm/min, mm/s^2, mm

NEVER_IDLE = 255  # as $1, keeps the motors on
AVR_STEPS_PER_S = 30000
AVR_PARSING_S, AVR_STEP_LOAD = (
    0.0021,
    0.82,
)  # a jog at rest; the processor's share that the top step rate takes
LEAST_HEADROOM = 2.0  # of acceleration over the rules', for the machine to make up lost time

MISPLACED_M = 0.015  # between the homed machine and the mocap


class Machine:
    def __init__(self, envelope: Envelope, mount: Mount) -> None:
        self._envelope, self.mount, self._centred = envelope, mount, bool(mount.centred_on)
        self.work_offset: Point | None = None
        self.forget()

    def forget(self) -> None:
        self._settings: dict[int, float] = {}
        self._options = b""
        self.is_hal = self._is_fluidnc = False
        self.planner_blocks, self.receive_bytes = 15, 128  # stock; builds before 1.1f do not say

    def learn(self, line: bytes) -> bool:
        """Store an answer to `$I` or `$$`. Returns whether the line was one."""
        if found := SETTING.fullmatch(line):
            self._settings[int(found[1])] = float(found[2])
        elif found := OPTIONS.fullmatch(line):
            self._options, self.planner_blocks, self.receive_bytes = found[1], int(found[2]), int(found[3])
        self.is_hal |= line == b"[FIRMWARE:grblHAL]"
        self._is_fluidnc |= line.startswith(b"[VER:") and b"FluidNC" in line
        return found is not None

    @property
    def feed_scale(self) -> float:
        """A jog's feed for a unit of the mallet's speed. CoreXY GRBL applies it to the motors' travel."""
        return math.sqrt(2) if b"C" in self._options and not self.is_hal else 1.0

    def parses_within(self, seconds: float, speeds: Point) -> bool:
        """Whether stepping at these speeds leaves the processor enough of that time to parse a jog."""
        if not self._on_avr:
            return True
        load = AVR_STEP_LOAD * max(self._step_rates(speeds)) / AVR_STEPS_PER_S
        return seconds * (1 - load) >= AVR_PARSING_S

    def check(self) -> str:
        """Returns why the machine cannot play, if it cannot. Also centres a mount that has no origin."""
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
        if self.is_hal and int(settings.get(DOOR_OPTIONS, 0)) & 1:
            problems.append(f"it ignores the door while it jogs: set $61={settings[DOOR_OPTIONS] - 1:g}")
        for axis in (0, 1):
            problems += self._axis_problems(axis)
        return "GRBL cannot play these rules: " + "; ".join(problems) if problems else ""

    def advice(self, period: float) -> str:
        """Returns a warning if the settings let the machine play, but make it fall behind."""
        settings, remedies = self._settings, []
        wanted = self._per_motor(self._envelope.acceleration)
        # GRBL lets the velocity turn by about sqrt(8 x acceleration x $11) from one jog to the next.
        change = math.hypot(*wanted) * period
        deviation = change**2 / (8 * min(settings[ACCELERATION], settings[ACCELERATION + 1]))
        deviation = math.ceil(round(100 * deviation, 6)) / 100
        if settings.get(JUNCTION_DEVIATION, deviation) < deviation:
            remedies.append(f"raise $11 to {deviation:g} or more")
        for axis in (0, 1):
            if settings[ACCELERATION + axis] < (least := round(LEAST_HEADROOM * wanted[axis])):
                remedies.append(f"raise ${ACCELERATION + axis} to {least} or lower rules.acceleration")
        if self._on_avr and settings.get(IDLE_DELAY, NEVER_IDLE) != NEVER_IDLE:
            remedies.append("set $1=255, or it waits after every stop")
        return "GRBL will fall behind at full speed: " + "; ".join(remedies) if remedies else ""

    def position(self, report: Report) -> Point | None:
        """The reported position in machine coordinates. None if that needs an offset that was never sent."""
        if not report.is_work_position:
            return report.position
        offset = self.work_offset
        return offset and (report.position[0] + offset[0], report.position[1] + offset[1])

    def misplaced(self, position: Point, pose: tuple[float, ...]) -> str:
        """Returns what to mend, if the mocap does not see the homed mallet where the mount puts it."""
        distance = math.dist(self.mount.to_table(*position), pose)
        if distance <= MISPLACED_M:
            return ""
        x_mm, y_mm = self.mount.anchored(pose, position).origin_mm
        return (
            f"after homing, the mocap sees the mallet {distance * MM_PER_M:.0f} mm from where GRBL has it: "
            f"if `axes` is [{', '.join(self.mount.axes)}], set `origin_mm: [{x_mm:.1f}, {y_mm:.1f}]`"
        )

    @property
    def _on_avr(self) -> bool:
        return not (self.is_hal or self._is_fluidnc)

    def _per_motor(self, limits: tuple[float, ...]) -> Point:
        return self.mount.per_motor(limits, corexy=b"C" in self._options)

    def _step_rates(self, speeds: tuple[float, ...]) -> Point:
        first, second = self._per_motor(speeds)
        return first * self._settings.get(STEPS_PER_MM, 0), second * self._settings.get(STEPS_PER_MM + 1, 0)

    def _travel(self, axis: int) -> Point:
        """The least and the greatest machine coordinate that the firmware accepts."""
        settings = self._settings
        length = settings[TRAVEL + axis]
        homes_low = int(settings.get(HOMING_DIRECTIONS, 0)) >> axis & 1
        pull_off = settings.get(PULL_OFF, 0) if self.is_hal and settings.get(HARD_LIMITS) else 0
        if b"Z" in self._options or self._is_fluidnc:  # zero is where homing ends
            return (0.0, length - pull_off) if homes_low else (pull_off - length, 0.0)
        return pull_off - length, 0.0 - pull_off

    def _axis_problems(self, axis: int) -> list[str]:
        problems = []
        speed = self._per_motor(self._envelope.speed)[axis]
        acceleration = self._per_motor(self._envelope.acceleration)[axis]
        steps = self._step_rates(self._envelope.speed)[axis]
        if self._on_avr and steps > AVR_STEPS_PER_S:
            problems.append(
                f"the rules need {steps:.0f} steps a second and it makes {AVR_STEPS_PER_S}: lower the "
                f"microstepping until ${STEPS_PER_MM + axis} is {AVR_STEPS_PER_S // speed:g} or less, "
                "or lower the mallet's speed"
            )
        for number, wanted, unit, rule in (
            (MAX_FEED + axis, 60 * speed, "mm/min", "speed"),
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
                f"allows {least:g} to {most:g}{' after the pull-off ($27)' * self.is_hal}: "
                "check `origin_mm` and `axes`, or shrink the reach"
            )
        return problems
