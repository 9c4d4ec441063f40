"""Fits a table robot: the lag and limits with which its orders give its path, and how it is mounted."""

import math
from typing import NamedTuple, get_args

import numpy as np
from scipy.optimize import least_squares, minimize_scalar

from quadgame.compiled import kernel
from quadgame.drivers.robots.evo import EvoSettings
from quadgame.drivers.robots.gantry import Direction, Mount
from quadgame.drivers.robots.grbl import GrblSettings
from quadgame.games.api import Array, Envelope
from quadgame.games.hockey.layout import SPEED_X, SPEED_Y, X, Y
from quadgame.games.hockey.physics import drive_axis
from quadgame.games.hockey.rules import MAX_LAG_S, HockeyRules
from quadgame.lab.calibrate.findings import Findings, rounded
from quadgame.lab.calibrate.impacts import length
from quadgame.lab.calibrate.sources import Session, Stretch, Trace

_SETTLING_S = 0.3  # at a stretch's start, which is left out
_LEAST_MOTION = 0.01  # m, as a standard deviation in every direction
_LONGEST_STEP = 0.002  # s
_MOST_FRAMES = 20_000  # spread over the log
_NOISE = 0.003  # m; misses beyond this count for less
_MOST_MISS = 0.03  # m RMS, for a fit to be believed
_KEEPS_UP = 0.97  # of a limit in the rules
_SPREAD = 0.02  # m, as a standard deviation, of the places of rest
_SCALE_ERROR, _SKEW_ERROR = 0.02, 0.01
_DIRECTIONS: dict[Direction, tuple[int, int]] = dict(
    zip(get_args(Direction), ((1, 0), (-1, 0), (0, 1), (0, -1)), strict=True)
)


class Response(NamedTuple):
    lag: float
    speed_x: float
    speed_y: float
    acceleration: float


class Mapping(NamedTuple):
    """Orders that lead to `place` + step put the mallet at `seen` + `matrix` @ step."""

    place: Array
    seen: Array
    matrix: Array
    precise: bool  # it rested in enough places to tell its scale


class MalletFit:
    def __init__(self, stretches: list[Stretch], seen: Trace) -> None:
        self._times = [np.array([time for time, _ in stretch]) for stretch in stretches]
        self._orders = [np.array([(*c.target, *c.velocity) for _, c in stretch]) for stretch in stretches]
        self._starts = seen.at(np.array([times[0] for times in self._times]))
        following = np.zeros(len(seen.times), bool)
        for times in self._times:
            following |= (seen.times > times[0] + _SETTLING_S) & (seen.times < times[-1])
        frames = np.flatnonzero(following)[:: following.sum() // _MOST_FRAMES + 1]
        self.seen = Trace(seen.times[frames], seen.points[frames])

    def path(self, response: Response) -> Trace:
        """With no lag."""
        paths = [
            _follow(times, orders, start, np.array(response[1:3]), response.acceleration)
            for times, orders, start in zip(self._times, self._orders, self._starts, strict=True)
        ]
        return Trace(np.concatenate(self._times), np.concatenate(paths))

    def misses(self, response: Response) -> Array:
        """Under the best mapping."""
        places = self.path(response).at(self.seen.times - response.lag)
        design = np.column_stack([places, np.ones(len(places))])
        misses: Array = (design @ np.linalg.lstsq(design, self.seen.points)[0] - self.seen.points).ravel()
        return misses

    def mapping(self, response: Response) -> Mapping:
        """Mostly from the mallet at rest, where no error of the lag or the limits looks like one of scale."""
        path, times = self.path(response), self.seen.times - response.lag
        places = path.at(times)
        travel = sum(length(path.at(times + shift) - places) for shift in (-0.1, -0.05, 0.03))
        weights = 1 / (1 + (travel / _NOISE) ** 2)
        place, seen = (np.average(points, axis=0, weights=weights) for points in (places, self.seen.points))
        own, cross = np.split(np.cov(places.T, self.seen.points.T, aweights=weights)[:2], 2, axis=1)
        matrix = np.linalg.lstsq(own, cross)[0].T.astype(float)
        return Mapping(place, seen, matrix, np.linalg.eigvalsh(own)[0] > _SPREAD**2)

    def solve_lag(self, rules: HockeyRules) -> Response:
        limits = (*rules.top_speed, rules.acceleration)
        result = minimize_scalar(
            lambda lag: np.mean(self.misses(Response(lag, *limits)) ** 2), bounds=(0, MAX_LAG_S)
        )
        return Response(float(result.x), *limits)

    def solve(self, rules: HockeyRules) -> Response:
        """No order asks for more than the rules allow, so no more can show."""
        most = np.array([MAX_LAG_S, *rules.top_speed, rules.acceleration])
        guesses = [
            Response(lag, *most[1:] * share) for lag in np.linspace(0.005, 0.245, 13) for share in (0.5, 0.9)
        ]
        result = least_squares(
            lambda values: self.misses(Response(*values)),
            min(guesses, key=lambda guess: abs(self.misses(guess)).mean()),
            bounds=(most * (0, 0.05, 0.05, 0.05), most),
            x_scale=most,
            diff_step=0.005,
            loss="soft_l1",
            f_scale=_NOISE,
            xtol=1e-4,
            max_nfev=30,
        )
        return Response(*result.x.tolist())


def fit_mallets(session: Session, rules: HockeyRules, findings: Findings) -> None:
    """The rules serve both robots, so they get the longer lag and the lower limits."""
    responses = [response for side in session.stretches if (response := _fit(session, side, rules, findings))]
    if not responses:
        return
    lags, speeds_x, speeds_y, accelerations = zip(*responses, strict=True)
    findings.set("rules.lag_s", rounded(max(lags), 4), "from capture to motion")
    speed = [rounded(min(speeds), 3) for speeds in (speeds_x, speeds_y)]
    if speed != [rounded(top, 3) for top in rules.top_speed]:
        pairs = zip(speed, rules.top_speed, rules.speed, strict=True)
        findings.set(
            "rules.speed", [new if new < _KEEPS_UP * top else old for new, top, old in pairs], "as reached"
        )
    if min(accelerations) < rules.acceleration:
        findings.set("rules.acceleration", rounded(min(accelerations), 2), "as reached")


def _fit(session: Session, side: str, rules: HockeyRules, findings: Findings) -> Response | None:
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
    # GRBL's limits are read from the board. Its look-ahead would pass for lower ones, but it is lag.
    robot = session.config.robots[side]
    response = fit.solve_lag(rules) if isinstance(robot, GrblSettings) else fit.solve(rules)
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
    if isinstance(robot, GrblSettings | EvoSettings):
        _remount(fit.mapping(response), side, robot, rules.envelope(side), findings)
    return response


def _remount(
    mapping: Mapping, side: str, robot: GrblSettings | EvoSettings, envelope: Envelope, findings: Findings
) -> None:
    mount, key = robot.mount(envelope), f"players.{side}.robot"
    centred = isinstance(robot, GrblSettings) and robot.origin_mm is None
    if centred:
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
    if centred:  # the travel is in the firmware, not in the log
        findings.note(
            f"{side}'s origin is {shift:.1f} mm off. To mend it, set its `origin_mm` to the middle of "
            f"its travel, usually [-$130/2, -$131/2], plus [{origin[0]:.1f}, {origin[1]:.1f}]."
        )
    else:
        findings.set(
            f"{key}.origin_mm", [rounded(value, 1) for value in origin], f"it was {shift:.1f} mm off"
        )


@kernel
def _follow(times: Array, orders: Array, start: Array, speeds: Array, acceleration: float) -> Array:
    """The mallet's place when each order is given."""
    places = np.empty((len(times), 2))
    for axis, speed_slot in ((X, SPEED_X), (Y, SPEED_Y)):
        place, velocity = start[axis], 0.0
        places[0, axis] = place
        for index in range(1, len(times)):
            target, speed = orders[index - 1, axis], min(orders[index - 1, speed_slot], speeds[axis])
            duration = times[index] - times[index - 1]
            steps = math.ceil(duration / _LONGEST_STEP)
            for _ in range(steps):
                place, velocity = drive_axis(place, velocity, target, speed, acceleration, duration / steps)
            places[index, axis] = place
    return places
