"""Fits the table to a puck's path, and tries the result on a part of the path that the fit has not seen."""

import math
from collections.abc import Mapping

import numpy as np

from quadgame.drivers.mocap.transform import Placement
from quadgame.games.api import SIDES, Array
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.calibrate.findings import Findings, rounded
from quadgame.lab.calibrate.forecast import HORIZON_S, forecast_errors
from quadgame.lab.calibrate.impacts import (
    LEAST_SPEED,
    Impacts,
    Mask,
    decay_rates,
    dot,
    find_impacts,
    fit_lines,
    length,
)
from quadgame.lab.calibrate.sources import Trace
from quadgame.lab.calibrate.walls import OUTWARDS, Walls, find_walls, turned

_BLOCK_S, _BLOCKS = 2.0, 4  # the last of every four blocks is kept out of the fit
_LEAST_FRAMES, _LEAST_SAMPLES = 100, 3
_LONGEST_PERIOD_S = 1 / 29
_LEAST_TURN_DEG = 0.1
_TOUCH = 0.004  # m by which a mallet's distance from the puck may be off in a strike
_STEADY_S = 0.01  # to either side of a strike, for the mallet's velocity


def fit_table(traces: Mapping[str, Trace], rules: HockeyRules, placed: Placement, findings: Findings) -> None:
    """`rules` gives the radii, and `placed` the mocap's settings under which the traces were made."""
    whole = traces.get("puck")
    if whole is None or len(whole.times) < _LEAST_FRAMES:
        findings.note(f"The table is not fitted: the puck is seen in fewer than {_LEAST_FRAMES} frames.")
        return
    period = float(np.median(np.diff(whole.times)))
    if period > _LONGEST_PERIOD_S:
        findings.note(
            f"The table is not fitted: it needs 30 frames a second, and these are {1 / period:.3g}."
        )
        return
    kept = ~_held_out(whole.times - whole.times[0])
    puck = Trace(whole.times[kept], whole.points[kept])
    lines = fit_lines(puck, period)
    every_impact = find_impacts(puck, lines)
    mallets = [traces[side] for side in SIDES if side in traces and len(traces[side].times) >= _LEAST_FRAMES]
    clear = np.ones(len(every_impact.times), bool)  # a goalkeeper's blocks line up like a wall's bounces
    for mallet in mallets:
        distances = length(every_impact.points - mallet.at(every_impact.times))
        clear &= distances > 1.5 * (rules.puck_radius + rules.mallet_radius)
    impacts = every_impact.only(clear)
    moving = lines.points[lines.straight & (length(lines.velocities) > LEAST_SPEED)]
    walls = find_walls(impacts, moving) if len(moving) else Walls(0.0, {}, ())
    bounces = walls.bounces(impacts)
    if sum(map(np.sum, bounces.values())) < _LEAST_SAMPLES:
        findings.note(
            f"The table is not fitted: no puck bounces off a wall {_LEAST_SAMPLES} times. "
            "Send one round the table for a minute, and check that the mocap's x and y lie along its sides."
        )
        return

    _size(walls, impacts, rules, findings)
    _bounce(walls, impacts, findings)
    _set_median(findings, "drag", *decay_rates(puck, lines, every_impact), "free flights", most=5.0)
    if mallets:
        ratios = np.concatenate([_strikes(every_impact, mallet, rules) for mallet in mallets])
        _set_median(findings, "mallet_restitution", ratios, np.ones_like(ratios), "strikes")
    findings.set("rules.noise", rounded(min(lines.noise, rules.puck_radius / 2), 5), "of a moving puck")
    findings.set("rules.frame_rate_hz", min(max(round(1 / period), 30), 1000))
    _place(walls, placed, findings)

    size = dict(zip(("length", "width"), (walls.span + 2 * rules.puck_radius).tolist(), strict=True))
    _validate(whole, period, walls, rules.model_copy(update=findings.settings["rules"] | size), findings)


def _held_out(times: Array) -> Mask:
    held: Mask = times // _BLOCK_S % _BLOCKS == _BLOCKS - 1
    return held


def _size(walls: Walls, impacts: Impacts, rules: HockeyRules, findings: Findings) -> None:
    radius, bounces = rules.puck_radius, walls.bounces(impacts)
    offsets = turned(impacts.points, -walls.turn) - walls.centre
    findings.set("rules.puck_radius", radius, "as given; the length and width depend on it")
    for axis, (name, ends) in enumerate({"length": ("-x", "+x"), "width": ("-y", "+y")}.items()):
        if missing := [wall for wall in ends if wall not in bounces]:
            findings.note(
                f"No {name}, nor the origin along it: the puck hardly bounced off the wall at "
                f"{' or '.join(missing)}. It is at least {walls.span[axis] + 2 * radius:.3f} m, which the "
                "prediction assumes; measure it."
            )
            continue
        misses = abs(offsets[bounces[ends[0]] | bounces[ends[1]], axis]) - walls.span[axis] / 2
        remark = f"{len(misses)} bounces, {1000 * np.sqrt(np.mean(misses**2)):.1f} mm RMS from the walls"
        findings.set(f"rules.{name}", rounded(walls.span[axis] + 2 * radius, 4), remark)

    asides = [abs(offsets[own, 1]).min() for wall, own in bounces.items() if wall[1] == "x"]
    mouth = rules.model_copy(update={"width": walls.span[1] + 2 * radius}).mouth
    if len(bounces) == len(OUTWARDS) and min(asides) < mouth / 2 - radius:
        remark = "at most, as the puck bounced off an end wall there; measure it"
        findings.set("rules.goal_width", rounded(max(2 * min(asides), 2.1 * radius), 3), remark)


def _bounce(walls: Walls, impacts: Impacts, findings: Findings) -> None:
    """A fast bounce counts for more: it is measured better, and misjudging it costs more."""
    across, along = [], []
    for wall, own in walls.bounces(impacts).items():
        out, velocities = turned(np.array(OUTWARDS[wall]), walls.turn), np.stack(impacts.only(own)[2:])
        across.append(velocities @ out)
        along.append(velocities @ turned(out, math.pi / 2))
    arriving, leaving = np.hstack(across)
    _set_median(findings, "wall_restitution", -leaving / arriving, arriving, "bounces")
    arriving, leaving = np.hstack(along)
    slanting = abs(arriving) > LEAST_SPEED
    ratios = leaving[slanting] / arriving[slanting]
    _set_median(findings, "wall_tangential", ratios, abs(arriving[slanting]), "slanting bounces")


def _strikes(impacts: Impacts, mallet: Trace, rules: HockeyRules) -> Array:
    """The restitution of each impact that this mallet made."""
    earlier, place, later = (mallet.at(impacts.times + shift) for shift in (-_STEADY_S, 0, _STEADY_S))
    velocity, change = (later - earlier) / (2 * _STEADY_S), impacts.after - impacts.before
    normal = change / length(change)[:, None]
    miss = length(impacts.points - place - normal * (rules.puck_radius + rules.mallet_radius))
    closing = dot(velocity - impacts.before, normal)
    struck = (miss < _TOUCH + 0.1 * rules.mallet_radius) & (closing > LEAST_SPEED)
    return dot(impacts.after - velocity, normal)[struck] / closing[struck]


def _set_median(
    findings: Findings, name: str, values: Array, weights: Array, what: str, most: float = 1.0
) -> None:
    if len(values) < _LEAST_SAMPLES:
        findings.note(f"No {name}: it needs {_LEAST_SAMPLES} {what}, and there are {len(values)}.")
        return
    low, median, high = np.quantile(values, (0.25, 0.5, 0.75), weights=weights, method="inverted_cdf")
    remark = f"{len(values)} {what}, half of them from {low:.2f} to {high:.2f}"
    findings.set(f"rules.{name}", rounded(np.clip(median, 0.001, most), 3), remark)


def _place(walls: Walls, placed: Placement, findings: Findings) -> None:
    """An axis with a missing wall keeps its origin."""
    known = [{f"-{axis}", f"+{axis}"} <= set(walls.found) for axis in "xy"]
    shift = turned(walls.centre * known, walls.turn + math.radians(placed.yaw_deg))
    origin = [rounded(value, 4) for value in np.add(placed.origin, [*shift, 0])]
    findings.set("mocap.origin", origin, f"the table's centre was {1000 * np.hypot(*shift):.1f} mm off")
    if abs(turn := math.degrees(walls.turn)) >= _LEAST_TURN_DEG:
        findings.set("mocap.yaw_deg", rounded(placed.yaw_deg + turn, 2), f"it was turned {turn:.2f} degrees")


def _validate(puck: Trace, period: float, walls: Walls, rules: HockeyRules, findings: Findings) -> None:
    """Tests predictions from held-out frames that have a bounce, and no other impact, within the horizon."""
    impacts = find_impacts(puck, fit_lines(puck, period))
    off_wall, ends = np.any(list(walls.bounces(impacts).values()), axis=0), puck.times + HORIZON_S

    def ahead(times: Array) -> Mask:
        return np.searchsorted(times, ends, side="right") > np.searchsorted(times, puck.times, side="right")

    seen_at_end = ahead(puck.times) & (
        np.searchsorted(puck.times, ends + period) - np.searchsorted(puck.times, ends - period) > 1
    )
    held = _held_out(puck.times - puck.times[0]) & _held_out(ends - puck.times[0])
    chosen = held & seen_at_end & ahead(impacts.times[off_wall]) & ~ahead(impacts.times[~off_wall])
    if not chosen.any():
        findings.note(
            "The fit is untried: the part that was kept out of it holds no bounce. Record for longer."
        )
        return
    on_table = Trace(puck.times, turned(puck.points, -walls.turn) - walls.centre)
    fitted, steady = (1000 * float(errors.mean()) for errors in forecast_errors(on_table, chosen, rules))
    findings.note(
        f"With these values the tracker's {1000 * HORIZON_S:.0f} ms prediction through a bounce is off by "
        f"{fitted:.0f} mm on average, and constant velocity by {steady:.0f} mm ({chosen.sum()} predictions, "
        "on the quarter of the data that was kept out of the fit).",
        prediction_mm=fitted,
        constant_velocity_mm=steady,
        predictions=chosen.sum(),
    )
