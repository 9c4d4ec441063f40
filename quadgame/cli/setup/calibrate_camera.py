"""`quadgame calibrate-camera`."""

import argparse
import contextlib
import json
import math
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from quadgame.cli.arguments import add_json, add_set
from quadgame.errors import InputError
from quadgame.extras import require_extra

if TYPE_CHECKING:
    from quadgame.drivers.camera.learn import Clicks

_BODIES = ("puck", "blue", "red")


def _pixel(text: str) -> tuple[float, float]:
    with contextlib.suppress(ValueError):
        x, y = map(float, text.split(","))
        if math.isfinite(x + y):
            return x, y
    raise argparse.ArgumentTypeError(f"write a pixel as X,Y, such as 320,240, not {text}")


def _size(text: str) -> tuple[int, int]:
    with contextlib.suppress(ValueError):
        width, height = map(int, text.lower().split("x"))
        if 32 <= min(width, height) <= max(width, height) <= 4096:
            return width, height
    raise argparse.ArgumentTypeError(f"write it as WIDTHxHEIGHT, such as 640x480, not {text}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser._negative_number_matcher = re.compile(r"-\d")  # or a corner at -5,40 would pass for an option
    parser.add_argument(
        "config", metavar="CONFIG", help="gives the table's size, the robots and the exposure"
    )
    parser.add_argument(
        "source", type=Path, metavar="SOURCE", help="a camera such as /dev/video0, or a video"
    )
    parser.add_argument("--out", type=Path, default=Path("camera.yaml"), metavar="FILE", help="(%(default)s)")
    parser.add_argument("--force", action="store_true", help="replace that file")
    add_set(parser)
    parser.add_argument("--size", type=_size, default=(640, 480), metavar="WxH", help="of a camera (640x480)")
    parser.add_argument("--port", type=int, default=0, metavar="N", help="on 127.0.0.1 (default: a free one)")
    flags = parser.add_argument_group("with no browser", "Pixels count from the top left of the first frame.")
    flags.add_argument(
        "--corners",
        type=_pixel,
        nargs=4,
        metavar="X,Y",
        help="of the playing surface, at -x-y, +x-y, +x+y and -x+y",
    )
    for body in _BODIES:
        flags.add_argument(f"--{body}", type=_pixel, metavar="X,Y", help="a pixel of its marker")
    for name in (*_BODIES, "camera"):
        what = "its lens (default: estimated)" if name == "camera" else "its marker (default: 0)"
        flags.add_argument(f"--{name}-height", type=float, metavar="M", help=f"above the surface, of {what}")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    require_extra("camera", "the camera")
    from quadgame.config.loading import Overrides, load_config
    from quadgame.files import check_output
    from quadgame.lab.camera.setup import CameraSetup

    config, clicks = load_config(arguments.config, Overrides({}, arguments.set)), _clicks(arguments)
    check_output(arguments.out, arguments.force, [Path(arguments.config), arguments.source])

    def show(url: str) -> None:
        print(json.dumps({"url": url}) if arguments.json else url, flush=True)

    def say(line: str) -> None:
        print(line, file=sys.stderr)

    setup = CameraSetup(config, arguments.source, arguments.size, arguments.out, arguments.force, say)
    try:
        result = setup.from_clicks(clicks) if clicks else setup.in_browser(arguments.port, show)
    except BrokenPipeError:
        raise
    except OSError as error:  # the camera's
        raise InputError(str(error)) from None
    if arguments.json and not clicks:  # its one object was the page's address
        say(_as_text(result))
    else:
        print(json.dumps(result) if arguments.json else _as_text(result))
    return 0


def _as_text(result: dict[str, Any]) -> str:
    warnings = [f"warning: {line}" for line in result["warnings"]]
    return "\n".join([*result["found"], *warnings, f"wrote {result['out']}"])


def _clicks(arguments: argparse.Namespace) -> "Clicks | None":
    from pydantic import ValidationError

    from quadgame.drivers.camera.learn import Clicks

    given = vars(arguments)
    bodies = {body: given[body] for body in _BODIES if given[body]}
    heights = {body: given[f"{body}_height"] for body in _BODIES if given[f"{body}_height"] is not None}
    if not (arguments.corners or bodies or heights or arguments.camera_height):
        return None
    if not arguments.corners or "puck" not in bodies:
        raise InputError("with no browser, give --corners and --puck; with one, give no pixels or heights")
    try:
        return Clicks.model_validate(
            {
                "corners": arguments.corners,
                "bodies": bodies,
                "heights": heights,
                "camera_height": given["camera_height"],
            }
        )
    except ValidationError as error:
        problem = error.errors()[0]
        name = problem["loc"][1] if problem["loc"][0] == "heights" else "camera"
        raise InputError(
            f"--{name}-height {problem['msg'].removeprefix('Input ')}; give it in metres"
        ) from None
