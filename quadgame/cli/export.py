"""`quadgame export`."""

import argparse
import json
import sys
from pathlib import Path

from quadgame.cli.arguments import add_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_conversion(parser, "FILE.csv, with a row for each frame, or FILE.mcap")


def run(arguments: argparse.Namespace) -> int:
    from quadgame.daemon.log_format import LogReader
    from quadgame.lab.export.writer import export
    from quadgame.lab.logs import flaw_of

    reader = LogReader(arguments.log)
    frames = export(reader, arguments.out, arguments.force)
    print_conversion(arguments, frames, flaw_of(reader))
    return 0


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
