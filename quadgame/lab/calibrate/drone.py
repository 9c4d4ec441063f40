"""Fits the time by which a drone trails a moving reference, for any driver with `lead_s` and `lead_z_s`.

Under a position loop with no velocity input, sent - place = lead x velocity + inertia x acceleration + bias.
The same smoothing on both sides leaves that true, and takes the noise out of the derivatives.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from quadgame.games.api import Array, Phase
from quadgame.lab.calibrate.findings import Findings, rounded
from quadgame.lab.calibrate.sources import LoggedMotion, Stretch, Trace

_STEP_S, _SMOOTHING = 0.01, 25  # steps, as a standard deviation
_EDGE = 4 * _SMOOTHING
_LEAST_SPEED = 0.015  # m/s, as a standard deviation
_LEAST_EXPLAINED = 0.9
_AXES = {"lead_s": ([0, 1], "sideways"), "lead_z_s": ([2], "in height")}


def fit_drones(session: LoggedMotion, findings: Findings) -> None:
    for side, robot in session.config.robots.items():
        settings = dict(robot)
        if not _AXES.keys() <= settings.keys():
            findings.note(f"{side}'s robot has no lead to fit: it is sent the reference's velocity.")
            continue
        leads = np.array([settings[key] for key, (axes, _) in _AXES.items() for _ in axes])
        flights = [_smoothed(stretch, leads) for stretch in session.stretches[side]]
        samples = np.concatenate([np.empty((3, 0, 3)), *flights], axis=1)
        for key, (axes, where) in _AXES.items():
            own = samples[..., axes]
            if not own.size or own[1].std(axis=0).max() < _LEAST_SPEED:
                findings.note(
                    f"No {key} for {side}: it hardly moved {where} in play. Fly a game of a minute."
                )
                continue
            gaps, *motion = (own - own.mean(axis=1, keepdims=True)).reshape(3, -1)
            (lead, _), (squares,), *_ = np.linalg.lstsq(np.column_stack(motion), gaps)
            miss, explained = np.sqrt(squares / len(gaps)), 1 - squares / (gaps @ gaps)
            if lead < 0 or explained < _LEAST_EXPLAINED:
                findings.note(
                    f"No {key} for {side}: a lead explains only {explained:.0%} of its motion {where}."
                )
                continue
            findings.set(f"players.{side}.robot.{key}", rounded(lead, 3), f"was {settings[key]:g}")
            findings.note(
                f"{side} trails its reference by {lead:.2f} s {where}, which gives its place to "
                f"{1000 * miss:.1f} mm RMS over {own.shape[1] * _STEP_S:.0f} s of play.",
                **{f"{side}_{key}_mm": 1000 * miss},
            )


def _smoothed(stretch: Stretch, leads: Array) -> Array:
    """How far ahead the reference was sent, the velocity and the acceleration; by time and axis."""
    rows = np.array(
        [
            (time, *command.target[:3], *command.velocity[:3], *command.pose[:3])
            for time, command in stretch
            if command.pose and command.state in (Phase.PLAYING, Phase.HOLDING)
        ]
    )
    if len(rows) < 2 or np.ptp(rows[:, 0]) < 3 * _EDGE * _STEP_S:
        return np.empty((3, 0, 3))
    even = Trace(rows[:, 0], rows[:, 1:]).at(np.arange(rows[0, 0], rows[-1, 0], _STEP_S))
    target, speed, place = np.split(gaussian_filter1d(even, _SMOOTHING, axis=0), 3, axis=1)
    velocity = np.gradient(place, _STEP_S, axis=0)
    series = np.stack([target + leads * speed - place, velocity, np.gradient(velocity, _STEP_S, axis=0)])
    return series[:, _EDGE:-_EDGE]
