"""What `match`, `train` and `compare` share."""

import argparse
import json
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from quadgame.cli.arguments import positive_count

if TYPE_CHECKING:
    from quadgame.lab.results import Results


def add_experiment(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=_seed, default=0, metavar="K", help="fixes the result (default: 0)")
    parser.add_argument(
        "--workers", type=positive_count, default=-1, metavar="N", help="processes (default: one a core)"
    )
    add_force(parser)


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace output files that exist")


def add_plot(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the results (.png, .svg or .pdf)")


def show_warnings_plainly() -> None:
    warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)


def print_report(report: "Results", as_json: bool) -> None:
    if as_json:
        print(json.dumps(report.data))
    else:
        for table in report.tables:
            print_table(*table)


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints a Markdown table, which reads well in a terminal and never wraps a number."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print(title, end="\n\n")
    for row in (header, ["-" * width for width in widths], *rows):
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)), "|")
    print()


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number, 0 or more, not {text}")
    return int(text)
