"""`quadgame export`."""

import argparse
import json
import math
import re
import sys
from pathlib import Path

from quadgame.cli.arguments import add_json, positive_number
from quadgame.errors import InputError

_VIDEOS = (".mp4", ".gif")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_conversion(
        parser, "FILE.csv or FILE.mcap, with a row for each frame; or a video, FILE.mp4 or FILE.gif"
    )
    time = "seconds or M:SS, as on the viewer's timeline"
    parser.add_argument("--from", type=_seconds, default=0.0, dest="start", metavar="TIME", help=time)
    parser.add_argument("--to", type=_seconds, default=math.inf, dest="end", metavar="TIME", help=time)
    parser.add_argument(
        "--speed", type=positive_number, metavar="N", help="of a video: 0.01 to 100 (default: 1)"
    )
    parser.add_argument(
        "--height", type=int, metavar="PIXELS", help="of a video (default: 720, or 360 for GIF)"
    )


def run(arguments: argparse.Namespace) -> int:
    from quadgame.daemon.log_format import LogReader
    from quadgame.lab.export.writer import export
    from quadgame.lab.logs import TimeRange, flaw_of

    out, speed, height = arguments.out, arguments.speed, arguments.height
    if arguments.start >= arguments.end:
        raise InputError("--from must come before --to")
    reader, times = LogReader(arguments.log), TimeRange(arguments.start, arguments.end)
    if out.suffix.lower() in _VIDEOS:
        from quadgame.lab.video.writer import write_video

        frames = write_video(reader, out, arguments.force, times, speed or 1.0, height)
    elif speed or height is not None:
        raise InputError("--speed and --height are for videos; end the name in .mp4 or .gif")
    else:
        frames = export(reader, out, arguments.force, times)
    print_conversion(arguments, frames, flaw_of(reader))
    return 0


def _seconds(text: str) -> float:
    if not (time := re.fullmatch(r"(?:(\d{1,6}):)?(\d{1,9}(?:\.\d*)?)", text)):
        raise argparse.ArgumentTypeError(f"must be seconds, such as 75 or 1:15.5, not {text}")
    return 60 * int(time[1] or 0) + float(time[2])


def add_conversion(parser: argparse.ArgumentParser, out_help: str) -> None:
    parser.add_argument("log", type=Path, metavar="LOG")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=out_help)
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")
    add_json(parser)


def print_conversion(arguments: argparse.Namespace, frames: int, flaw: str) -> None:
    if flaw:
        print(f"note: {flaw}", file=sys.stderr)
    result = {"out": str(arguments.out), "frames": frames, "complete": not flaw}
    print(json.dumps(result) if arguments.json else f"{arguments.out}: {frames} frames")
