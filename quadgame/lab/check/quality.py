"""The latency and the noise of a source that knows remedies for them, as a camera does."""

import statistics
from collections.abc import Iterator, Sequence

import numpy as np

from quadgame.config.schema import Config
from quadgame.daemon.core.preflight import Arrivals, Check, Verdict

_MOST_LATENCY_S = 0.03


def noise_of(places: Sequence[Sequence[float]]) -> float:
    """The standard deviation of a coordinate. Second differences leave a steady motion out."""
    if len(places) < 3:
        return 0.0
    bends = np.diff(np.array([place[:2] for place in places]), n=2, axis=0)
    return float(1.48 * np.median(abs(bends)) / np.sqrt(6))


def quality_checks(config: Config, arrivals: Arrivals) -> Iterator[Check]:
    remedies, frames = config.mocap.remedies, [frame for _, frame in arrivals]
    if frames and "latency" in remedies:
        latency = statistics.median(frame.latency for frame in frames)
        found = f"{1000 * latency:.1f} ms from capture to poses; `quadgame calibrate` gives the whole delay"
        yield Check.unless(latency <= _MOST_LATENCY_S, "latency", Verdict.WARN, found, remedies["latency"])
    seen = {role: [frame.poses[role] for frame in frames if role in frame.poses] for role in config.bodies}
    if "noise" in remedies and (noises := {role: noise_of(poses) for role, poses in seen.items() if poses}):
        found = ", ".join(f"{role} {1000 * noise:.2f} mm" for role, noise in noises.items())
        assumed = getattr(config.rules, "noise", 0.0)
        remedy = f"{remedies['noise']}; `match` and training assume rules.noise, now {assumed:g} m"
        yield Check.unless(max(noises.values()) <= 1.5 * assumed, "noise", Verdict.WARN, found, remedy)
