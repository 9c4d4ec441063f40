"""What a table robot's fit means for its configuration: lag, limits and how it is mounted."""

import math
from typing import get_args

import numpy as np

from quadgame.drivers.mount import Direction, Mount
from quadgame.games.api import Envelope
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.calibrate.findings import Findings, rounded
from quadgame.lab.calibrate.mallet_fit import MalletFit, Mapping, Response
from quadgame.lab.calibrate.sources import LoggedMotion

_LEAST_MOTION = 0.01  # m, as a standard deviation in every direction
_MOST_MISS = 0.03  # m RMS, for a fit to be believed
_KEEPS_UP = 0.97  # of a limit in the rules
_LAG_GROWTH = 0.004  # s, which is worth a note
_SCALE_ERROR, _SKEW_ERROR = 0.02, 0.01
_DIRECTIONS: dict[Direction, tuple[int, int]] = dict(
    zip(get_args(Direction), ((1, 0), (-1, 0), (0, 1), (0, -1)), strict=True)
)


def fit_mallets(session: LoggedMotion, rules: HockeyRules, findings: Findings) -> None:
    """The rules serve both robots, so they get the longer lag and the lower limits."""
    responses = [response for side in session.stretches if (response := _fit(session, side, rules, findings))]
    if not responses:
        return
    lags, speeds_x, speeds_y, accelerations = zip(*responses, strict=True)
    findings.set("rules.lag_s", rounded(max(lags), 4), "from capture to motion")
    sensing = session.sensing_delay_s
    findings.note(
        f"Of `lag_s`, {1000 * sensing:.0f} ms is the mocap's known delay. The other "
        f"{1000 * (max(lags) - sensing):.0f} ms is the robot's, and any that the mocap does not report.",
        sensing_delay_s=sensing,
        actuation_lag_s=max(lags) - sensing,
    )
    speed = [rounded(min(speeds), 3) for speeds in (speeds_x, speeds_y)]
    if speed != [rounded(top, 3) for top in rules.top_speed]:
        pairs = zip(speed, rules.top_speed, rules.speed, strict=True)
        findings.set(
            "rules.speed", [new if new < _KEEPS_UP * top else old for new, top, old in pairs], "as reached"
        )
    if min(accelerations) < rules.acceleration:
        findings.set("rules.acceleration", rounded(min(accelerations), 2), "as reached")


def _fit(session: LoggedMotion, side: str, rules: HockeyRules, findings: Findings) -> Response | None:
    stretches, seen = session.stretches[side], session.traces.get(side)
    fit = MalletFit(stretches, seen) if stretches and seen else None
    if (
        not fit
        or len(fit.seen.times) < 100
        or np.linalg.eigvalsh(np.cov(fit.seen.points.T))[0] < _LEAST_MOTION**2
    ):
        findings.note(
            f"{side}'s robot is not fitted: it must move in x and y. Let `scripted` play for a minute."
        )
        return None
    # Where the limits are known, a look-ahead planner's delay must not be mistaken for lower ones.
    robot = session.config.robots[side]
    response = fit.solve_lag(rules) if robot.profile.checks_limits else fit.solve(rules)
    # A limit counts only if the path is clearly worse without it.
    best = abs(fit.misses(response)).mean()
    for name, most in zip(Response._fields[1:], (*rules.top_speed, rules.acceleration), strict=True):
        unlimited = response._replace(**{name: most})
        if getattr(response, name) > _KEEPS_UP * most or abs(fit.misses(unlimited)).mean() < 1.05 * best:
            response = unlimited
    miss = math.sqrt(2 * np.mean(fit.misses(response) ** 2))
    if miss > _MOST_MISS:
        findings.note(
            f"{side}'s robot is not fitted: it strays {1000 * miss:.0f} mm RMS. Check its belts and `body`."
        )
        return None
    findings.note(
        f"{side}'s robot: with a lag of {1000 * response.lag:.1f} ms, speeds of {response.speed_x:.2f} and "
        f"{response.speed_y:.2f} m/s and {response.acceleration:.1f} m/s^2, its orders give its path to "
        f"{1000 * miss:.1f} mm RMS.",
        **{f"{side}_lag_s": response.lag, f"{side}_path_mm": 1000 * miss},
    )
    slow, fast = fit.slow_and_fast_lag(response)
    if fast - slow > _LAG_GROWTH:
        findings.note(
            f"{side}'s lag grows with its speed, from {1000 * slow:.0f} ms in slow moves to "
            f"{1000 * fast:.0f} ms in fast ones, as GRBL's does. `lag_s` is the one value that fits best.",
            **{f"{side}_slow_lag_s": slow, f"{side}_fast_lag_s": fast},
        )
    if mount := robot.mount(rules.envelope(side)):
        _remount(fit.mapping(response), side, mount, rules.envelope(side), findings)
    return response


def _remount(mapping: Mapping, side: str, mount: Mount, envelope: Envelope, findings: Findings) -> None:
    key, centred_on = f"players.{side}.robot", mount.centred_on
    if centred_on:
        mount = mount.centred(envelope, (0.0, 0.0))
    axes = []
    for name, direction in zip("XY", mount.axes, strict=True):
        moved = mapping.matrix @ _DIRECTIONS[direction]
        axes.append(max(_DIRECTIONS, key=lambda other: moved @ _DIRECTIONS[other]))
        if not mapping.precise:
            continue
        if abs((scale := math.hypot(*moved)) - 1) > _SCALE_ERROR:
            findings.note(
                f"{side}'s machine moves {scale:.3f} times as far in {name} as it is told: divide its steps "
                "per millimetre by that, and calibrate again.",
                **{f"{side}_scale_{name.lower()}": scale},
            )
        if (skew := min(abs(moved)) / scale) > _SKEW_ERROR:
            findings.note(
                f"{side}'s {name} axis is {math.degrees(skew):.1f} degrees askew: align the machine."
            )
    machine = mount.to_machine(*mapping.place)
    origin = Mount((axes[0], axes[1]), (0.0, 0.0)).anchored(tuple(mapping.seen), machine).origin_mm
    findings.set(f"{key}.axes", axes)
    shift = math.dist(origin, mount.origin_mm)
    if centred_on:  # the travel is in the firmware, not in the log
        findings.note(
            f"{side}'s origin is {shift:.1f} mm off. To mend it, set its `origin_mm` to {centred_on}, "
            f"plus [{origin[0]:.1f}, {origin[1]:.1f}]."
        )
    else:
        findings.set(
            f"{key}.origin_mm", [rounded(value, 1) for value in origin], f"it was {shift:.1f} mm off"
        )
