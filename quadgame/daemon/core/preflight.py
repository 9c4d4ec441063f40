"""The one table of checks: `arm` is refused for its failures, and `check --live` prints it whole."""

import contextlib
import difflib
import itertools
import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum, auto
from typing import NamedTuple, Self

from quadgame.config.schema import Config
from quadgame.daemon.core.core import Core
from quadgame.drivers.mocap.message import Frame, decode
from quadgame.games.api import Pose, RobotPhase

_SILENCE_S = 1.0
_LEAST_RATE_HZ, _GOOD_RATE_HZ = 25.0, 80.0
_MOST_JITTER_S = 0.005
_MOST_MISSED = 0.02  # of the frames, or of a body's poses
_LARGEST_ROOM = 30.0  # m
_FLAT = 0.05  # m by which the heights of bodies on one surface differ
_NAMES_SHOWN = 8
_TIME_UNITS = ("milliseconds", "microseconds", "nanoseconds")

Arrivals = Sequence[tuple[float, Frame]]


class Verdict(StrEnum):
    PASS = auto()
    WARN = auto()  # advice: it does not stop arming
    FAIL = auto()


class Check(NamedTuple):
    name: str
    verdict: Verdict
    found: str
    remedy: str = ""  # empty where `found` gives it already

    @classmethod
    def unless(cls, fine: bool, name: str, verdict: Verdict, found: str, remedy: str) -> Self:
        return cls(name, Verdict.PASS, found) if fine else cls(name, verdict, found, remedy)

    @property
    def text(self) -> str:
        return "; ".join(filter(None, (self.found, self.remedy)))


def refusals(config: Config, core: Core, now: float, last_message: bytes = b"") -> list[str]:
    failed = [check for check in checks(config, core, now, last_message) if check.verdict is Verdict.FAIL]
    loading = [side for side, slot in core.slots.items() if slot.worker is None]
    return [check.text for check in failed] + [f"{side}'s planner is not loaded yet" for side in loading]


def checks(config: Config, core: Core, now: float, last_message: bytes = b"") -> Iterator[Check]:
    """Runs every check on `core.recent_frames`, except those that an earlier failure makes meaningless."""
    arrivals = list(core.recent_frames)
    if config.mock and core.frame_at == -math.inf:
        yield Check("poses", Verdict.FAIL, "no pose frames arrive yet", "wait for the emulator to start")
    elif now - core.frame_at > _SILENCE_S or not arrivals:
        remedy = config.mocap.remedies.get(
            "poses", "check that the mocap runs, and the address under `mocap`"
        )
        yield Check("poses", Verdict.FAIL, "no pose frames arrive", remedy)
    elif core.clock.doubt:
        yield Check("poses", Verdict.FAIL, core.clock.doubt)
    else:
        yield from _timing(config, arrivals)
        yield from _scene(config, core, now, arrivals, last_message)
    if core.slots and not config.mock and any(frame.synthetic for _, frame in arrivals):
        found = "the poses are synthetic (a recording or an emulator)"
        yield Check("poses", Verdict.FAIL, found, "real robots need live ones")
    robots = config.robots
    for side, slot in core.slots.items():
        name, advice = f"{side}'s robot", slot.robot_reason
        if slot.robot is RobotPhase.READY:
            found = f"{robots[side].driver} is ready for these rules"
            yield Check.unless(not advice, name, Verdict.WARN, found, advice)
        else:
            yield Check(name, Verdict.FAIL, f"{name} is not ready: {advice or slot.robot}")


def _timing(config: Config, arrivals: Arrivals) -> Iterator[Check]:
    """Checks rate, jitter and drops. The rate is by the publisher's clock, so our own load fails nothing."""
    steps = [
        (later.number - earlier.number, later.time - earlier.time, arrived_later - arrived)
        for (arrived, earlier), (arrived_later, later) in itertools.pairwise(arrivals)
        if later.number > earlier.number and later.time > earlier.time
    ]
    if not steps:
        return
    rate = 1 / statistics.median(seconds / count for count, seconds, _ in steps)
    period = sum(between for _, _, between in steps) / sum(count for count, _, _ in steps)  # by our clock
    if rate < 1 and 0 < rate * period < 0.01:
        unit = _TIME_UNITS[min(round(math.log(1 / (rate * period), 1000)), len(_TIME_UNITS)) - 1]
        found = f"the frames' `time` is not in seconds: it seems to count {unit}"
        yield Check("frame rate", Verdict.FAIL, found, "make the publisher send seconds")
        return
    found = f"the mocap sends {rate:.0f} frames a second"
    if assumed := getattr(config.rules, "frame_rate_hz", None):
        fine = abs(rate / assumed - 1) < 0.1  # the game measures the rate itself, so this only warns
        remedy = f"set rules.frame_rate_hz, now {assumed:g}, to that for `match`, `--mock` and training"
    else:
        fine, remedy = rate >= _GOOD_RATE_HZ, "raise it to 100 or more"
    remedies = config.mocap.remedies
    if rate < _LEAST_RATE_HZ:
        yield Check("frame rate", Verdict.FAIL, found, remedies.get("frame rate", "raise it to 100 or more"))
    else:
        yield Check.unless(fine, "frame rate", Verdict.WARN, found, remedy)

    remedy = remedies.get("drops", "wire the mocap to this computer, and close other programs on both")
    jitter = sorted(abs(between - seconds) for _, seconds, between in steps)[int(0.95 * len(steps))]
    found = f"95% of the frames are within {jitter * 1000:.1f} ms of their time"
    yield Check.unless(jitter <= _MOST_JITTER_S, "jitter", Verdict.WARN, found, remedy)
    sent = sum(count for count, _, _ in steps)
    found = f"{sent - len(steps)} of {sent} frames were dropped"
    yield Check.unless(sent - len(steps) <= _MOST_MISSED * sent, "drops", Verdict.WARN, found, remedy)


def _scene(config: Config, core: Core, now: float, arrivals: Arrivals, message: bytes) -> Iterator[Check]:
    bodies = [_body(config, role, arrivals, message) for role in config.bodies]
    yield from bodies
    if poses := arrivals[-1][1].poses:
        reach = max(abs(value) for pose in poses.values() for value in pose[:3])
        if reach > _LARGEST_ROOM:
            found = f"a coordinate reads {reach:.0f}, which looks like millimetres"
            yield Check("units", Verdict.FAIL, found, "set `mocap.units: mm`")
            return
        yield Check("units", Verdict.PASS, f"the largest coordinate is {reach:.2f} m")
        yield _up_axis(poses)
    if not any(body.verdict is Verdict.FAIL for body in bodies):
        yield from _start(core, now)


def _body(config: Config, role: str, arrivals: Arrivals, message: bytes) -> Check:
    name, title = config.bodies[role], f"{role}'s body"
    if share := sum(role in frame.poses for _, frame in arrivals) / len(arrivals):
        found, remedy = (
            f"'{name}' is in {share:.0%} of the frames",
            config.mocap.remedies.get("body", "uncover its markers, and mask reflections"),
        )
        return Check.unless(share >= 1 - _MOST_MISSED, title, Verdict.WARN, found, remedy)
    seen: list[str] = []
    with contextlib.suppress(ValueError):
        seen = sorted(map(str, decode(message).poses))
    spare = {other.lower(): other for other in seen if other not in config.bodies.values()}
    found = f"{role} is not tracked: the mocap has no '{name}'"
    if seen:
        found += f", only {', '.join(seen[:_NAMES_SHOWN])}" + ", ..." * (len(seen) > _NAMES_SHOWN)
    remedy = "check its markers, and that its rigid body is enabled under that name"
    remedy = config.mocap.remedies.get("body", remedy)
    if close := difflib.get_close_matches(name.lower(), spare, n=1, cutoff=0.5):
        remedy = f"did you mean '{spare[close[0]]}'? If not, {remedy}"
    return Check(title, Verdict.FAIL, found, remedy)


def _up_axis(poses: Mapping[str, Pose]) -> Check:
    """Checks that z is up. It only warns, as a drone may hover and markers may stand tall."""
    by_axis = zip(*(pose[:3] for pose in poses.values()), strict=True)
    *across, height = (max(values) - min(values) for values in by_axis)
    found = f"the bodies' heights differ by {height:.2f} m"
    if height > _FLAT > min(across):
        axis, axes = ("y", "[-z, -x, y]") if across[1] <= across[0] else ("x", "[y, z, x]")
        remedy = f"if they rest on one surface, {axis} is up: set `mocap.axes`, to {axes} if it was [x, y, z]"
        return Check("up axis", Verdict.WARN, f"{found}, but their {axis} agree", remedy)
    return Check("up axis", Verdict.PASS, found)


def _start(core: Core, now: float) -> Iterator[Check]:
    reasons = core.arena.refusals(now)
    if reasons:  # the game would blame the markers for a pose that the gate keeps from it
        yield from (Check("poses", Verdict.FAIL, doubt) for doubt in core.gate.doubts.values())
    yield from (Check("floor and start", Verdict.FAIL, reason) for reason in reasons)
    if not reasons:
        yield Check("floor and start", Verdict.PASS, "every body is where a game may begin")
