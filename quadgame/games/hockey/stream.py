"""Measures a pose stream's frame period and noise as it arrives, so that nobody has to state them."""

import math

import numpy as np

from quadgame.compiled import kernel
from quadgame.games.hockey.records import Record

_LONGEST_PERIOD = 0.04  # s; a slower source cannot arm, so a longer gap is an outage
_PERIOD_GAIN, _NOISE_GAIN = 0.05, 0.01  # once the first frames are in
_MEDIAN_ERROR = 0.6745  # of a normal distribution, in standard deviations
LEAST_NOISE = 1e-4  # m

STREAM = np.dtype(
    [
        ("period", "f8"),
        ("frames", "i8"),
        ("frame_at", "f8"),
        ("noise", "f8"),  # the standard deviation of a coordinate of the puck
        ("samples", "i8"),
        ("times", "f8", 2),  # of the puck's last two positions, the newest last
        ("places", "f8", (2, 2)),
    ]
)


@kernel
def note_frame(stream: Record, time: float) -> None:
    """Updates the mean period with a frame that holds any body."""
    gap, stream.frame_at = time - stream.frame_at, time
    if 0 < gap <= _LONGEST_PERIOD:
        stream.frames += 1
        stream.period += max(1 / stream.frames, _PERIOD_GAIN) * (gap - stream.period)


@kernel
def note_puck(stream: Record, time: float, x: float, y: float, most_noise: float) -> None:
    """Updates the noise from how far the puck lies off the line through its last two positions.

    The estimate steps towards the median of that error, so bounces and outliers hardly move it.
    """
    times, places = stream.times, stream.places
    gap, before = time - times[1], times[1] - times[0]
    steady = gap > 0 and before > 0 and gap + before < 3 * stream.period
    for axis, place in enumerate((x, y)):
        if steady:
            ratio = gap / before
            miss = place - places[1, axis] - ratio * (places[1, axis] - places[0, axis])
            error = abs(miss) / math.sqrt(1 + (1 + ratio) ** 2 + ratio**2)
            if error < 2 * most_noise:  # or else it is another body
                stream.samples += 1
                step = 1 + max(3 / (stream.samples + 4), _NOISE_GAIN)
                noise = stream.noise * (step if error > _MEDIAN_ERROR * stream.noise else 1 / step)
                stream.noise = min(max(noise, LEAST_NOISE), most_noise)
        places[0, axis], places[1, axis] = places[1, axis], place
    times[0], times[1] = times[1], time
