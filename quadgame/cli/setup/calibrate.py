"""`quadgame calibrate`."""

import argparse
import json
from pathlib import Path
from typing import cast

from quadgame.cli.arguments import add_json, add_set, positive_number
from quadgame.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="LOG_OR_RECORDING")
    parser.add_argument(
        "--puck-radius", type=positive_number, metavar="M", help="default: the log's, or the standard 0.022"
    )
    add_set(parser, "how to read a recording, such as units=mm or body=NAME")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from quadgame.cli.setup.bridge import source_from
    from quadgame.drivers.mocap.playback import FileSettings
    from quadgame.lab.calibrate.fit import calibrate_log, calibrate_recording, is_log

    if not is_log(arguments.file):
        source = cast(FileSettings, source_from("file", str(arguments.file), arguments.set))
        findings = calibrate_recording(source, arguments.puck_radius)
    elif arguments.set:
        raise InputError(f"{arguments.file} is a log, which has its own settings; drop --set")
    else:
        findings = calibrate_log(arguments.file, arguments.puck_radius)
    result = {"settings": findings.settings, "quality": findings.quality, "notes": findings.notes}
    print(json.dumps(result) if arguments.json else findings.as_yaml())
    return 0
