"""A log as MP4 or GIF. It is read, drawn and encoded a little at a time."""

import functools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray
from PIL import Image

from quadgame.daemon.log_format import LogReader
from quadgame.errors import InputError
from quadgame.extras import require_extra
from quadgame.files import check_output, drafted
from quadgame.games.api import ARMED, SIDES, Phase
from quadgame.lab.frames.table import Columns, Mark, Tabulator
from quadgame.lab.logs import TimeRange, joined, logged_config, read_blocks
from quadgame.lab.video.moment import WINDOW_S, Moment
from quadgame.lab.video.picture import Picture
from quadgame.lab.viewer.colors import COLORS
from quadgame.plugins import find_game

Rgba = NDArray[np.uint8]


class _Format(NamedTuple):
    codec: str
    pixels: str
    rate: int  # pictures a second
    height: int
    options: dict[str, str]


class _Caption(NamedTuple):
    words: str = ""
    color: str = "text"
    until: float = math.inf


_FORMATS = {
    ".mp4": _Format("libx264", "yuv420p", 30, 720, {"preset": "superfast", "crf": "20"}),
    ".gif": _Format("gif", "pal8", 20, 360, {}),  # its delays are in whole hundredths of a second
}
_GOAL_SHOWN_S = 1.0
_LONGEST_GAP_S = 1.0  # a longer stretch with no rows is cut short


def write_video(
    reader: LogReader, out: Path, force: bool, times: TimeRange, speed: float = 1.0, height: int | None = None
) -> int:
    """Returns the number of pictures. With no start in `times`, it leaves out the time while disarmed."""
    if not 0.01 <= speed <= 100:
        raise InputError(f"--speed {speed:g}: choose from 0.01 to 100")
    if height is not None and not (120 <= height <= 2160 and height % 2 == 0):
        raise InputError(f"--height {height}: choose an even number of pixels from 120 to 2160")
    require_extra("video", "a video")
    check_output(out, force, [reader.path])
    config, kind = logged_config(reader), _FORMATS[out.suffix.lower()]
    picture, table = Picture(find_game(config.game), config.rules, height or kind.height), Tabulator(config)

    def pictures() -> Iterator[Rgba]:
        state, caption, read = Phase.IDLE, _Caption(), 0
        for moment in _moments(map(table.analysed, read_blocks(reader, table)), times, speed / kind.rate):
            while read < len(table.marks) and (mark := table.marks[read]).time <= moment.time:
                state = mark.event.state if mark.kind == "state" else state
                caption, read = _caption_after(mark, caption, speed), read + 1
            if times.start > 0 or state in ARMED:
                planners = {side: np.nan_to_num(moment.latest(f"{side}_planner")) for side in SIDES}
                names = {side: table.planners[int(planners[side])] or side for side in SIDES}
                minutes, seconds = divmod(int(moment.time), 60)
                clock = f"{minutes}:{seconds:02d}" + f"  {speed:g}x" * (speed != 1)
                words = caption.words if moment.time < caption.until else ""
                yield picture.of_moment(moment, names, clock, words, caption.color)

    with drafted(out, force) as file:
        if not (count := _encode(pictures(), file, out.suffix.lower())):
            raise InputError(
                f"{reader.path} has no game to show in that time; it lasts {table.now:.1f} s. "
                "Choose the time with --from and --to"
            )
    return count


def _moments(blocks: Iterator[Columns], times: TimeRange, step: float) -> Iterator[Moment]:
    rows: Columns = {}
    time = times.start
    for block in blocks:
        if time > times.end:
            continue  # the rest is still read, to learn whether the log is whole
        kept = (
            [{name: column[rows["time"] > time - WINDOW_S] for name, column in rows.items()}] if rows else []
        )
        rows = joined([*kept, block])
        while time <= min(rows["time"][-1], times.end):
            first, after = np.searchsorted(rows["time"], [time - WINDOW_S, time], "right")
            if after and time - rows["time"][after - 1] < _LONGEST_GAP_S:
                yield Moment(time, {name: column[first:after] for name, column in rows.items()})
                time += step
            else:
                time = float(rows["time"][after])


def _caption_after(mark: Mark, caption: _Caption, speed: float) -> _Caption:
    if mark.kind == "fault":
        return _Caption(f"fault: {mark.text}", "fault")
    if mark.kind == "state":
        if caption.color == "fault" and mark.event.state in (Phase.LANDING, Phase.FAULT):
            return caption
        return _Caption("" if mark.event.state is Phase.PLAYING else mark.text)
    if mark.kind == "goal":
        return _Caption(mark.text, mark.side, mark.time + _GOAL_SHOWN_S * speed)
    return caption


def _encode(pictures: Iterator[Rgba], file: BinaryIO, suffix: str) -> int:
    import av

    kind, count = _FORMATS[suffix], 0
    palette = Image.new("P", (1, 1))
    palette.putpalette(_palette()[:-1, 1:].tobytes())
    with av.open(file, "w", format=suffix[1:]) as container:
        stream: Any = container.add_stream(kind.codec, kind.rate, kind.options)
        for count, rgba in enumerate(pictures, 1):
            if count == 1:
                codec = stream.codec_context
                codec.height, codec.width, codec.pix_fmt = *rgba.shape[:2], kind.pixels
            if kind.pixels == "pal8":
                indices = np.asarray(
                    Image.fromarray(rgba).convert("RGB").quantize(palette=palette, dither=Image.Dither.NONE)
                )
                frame = av.VideoFrame.from_ndarray((indices, _palette()), "pal8")
            else:
                frame = av.VideoFrame.from_ndarray(rgba, "rgba")
            container.mux(stream.encode(frame))
        if count:
            container.mux(stream.encode())
    return count


@functools.cache
def _palette() -> NDArray[np.uint8]:
    """256 rows of ARGB: each colour in shades over the floor and the page. The last one is transparent."""
    colors = {name: 255 * np.array(to_rgb(color)) for name, color in COLORS.items()}
    shades = [colors[name] for name in ("page", "floor", "line", "fault")]
    for name in ("line", "text", "faint", "blue", "red", "puck", "forecast", "warning"):
        for ground, shares in (("floor", (0.07, 0.14, 0.25, 0.4, 0.6, 0.8, 1)), ("page", (0.35, 0.7))):
            shades += [share * colors[name] + (1 - share) * colors[ground] for share in shares]
    shades += [colors["page"]] * (256 - len(shades))
    return np.column_stack([[255] * 255 + [0], np.round(shades)]).astype(np.uint8)
