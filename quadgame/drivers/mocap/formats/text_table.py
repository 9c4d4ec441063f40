"""A text table, whatever its separator and decimal mark. It knows nothing of poses."""

import csv
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadgame.errors import InputError

MAX_BYTES = 100 << 20
TOP_ROWS = 200  # in which the header must lie
SEPARATORS = "\t;|, "  # a tie goes to the earlier; the last stands for any run of white space
NUMBER = re.compile(r"[-+]?(\d+[.,]\d+|\d+\.?|\.\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")
WORDS = dict.fromkeys(["", "-", "na", "n/a", "#n/a", "null", "none"], "nan") | {"true": "1", "false": "0"}


class Cells(NamedTuple):
    path: Path
    lines: NDArray[np.int64]  # each row's line in the file, from 1
    texts: dict[int, list[str]]  # by column

    def numbers(self, columns: Collection[int]) -> dict[int, NDArray[np.float64]]:
        """The columns as numbers, with NaN for what is empty."""
        if commas := [column for column in columns if "," in "".join(self.texts[column])]:
            # 1,234 is a fraction only beside other decimal commas, and 1.234 only away from them.
            decimal = any(not all(map(THOUSANDS.fullmatch, self._with(column, ","))) for column in commas)
            for column in columns:
                doubtful = self._with(column, "." if decimal else ",")
                if doubtful and ((column in commas and decimal) or all(map(THOUSANDS.fullmatch, doubtful))):
                    advice = "save the file with decimal points and no separators"
                    raise self._error(column, doubtful[0], f"may hold a thousands separator; {advice}")
        return {column: self._column(column) for column in columns}

    def _column(self, column: int) -> NDArray[np.float64]:
        values = np.empty(len(self.lines))
        try:
            for row, text in enumerate(self.texts[column]):
                values[row] = to_number(text)
        except ValueError:
            raise self._error(column, text, "is not a number; mend or delete the line") from None
        return np.where(np.isinf(values), np.nan, values)

    def _with(self, column: int, mark: str) -> list[str]:
        return [text for text in self.texts[column] if mark in text]

    def _error(self, column: int, text: str, reason: str) -> InputError:
        line = self.lines[self.texts[column].index(text)]
        return InputError(f"{self.path}:{line}: {text!r:.40} in column {column + 1} {reason}")


class TextTable:
    def __init__(self, path: Path) -> None:
        self.path = path
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: over {MAX_BYTES >> 20} MiB; export rigid bodies only, or less time")
        lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
        self._lines = [(number, line) for number, line in enumerate(lines, 1) if line.strip(SEPARATORS + '"')]
        top = [line.lstrip(" ").lstrip("#%") for _, line in self._lines[:TOP_ROWS]]
        # Only the last rows are counted, since names above the data may hold numbers too.
        scores = {mark: sum(count_numbers(_split(line, mark)) for line in top[-3:]) for mark in SEPARATORS}
        self._separator = max(scores, key=scores.__getitem__)
        if not scores[self._separator] or "\0" in "".join(top):
            raise InputError(f"{path}: holds no table of numbers; save the recording as CSV text in UTF-8")
        self.top = [[cell.strip() for cell in _split(line, self._separator)] for line in top]  # comments too
        self.lowered = [[cell.lower() for cell in cells] for cells in self.top]

    def is_comment(self, row: int) -> bool:
        return self._lines[row][1].lstrip(" ").startswith(("#", "%"))

    def is_data(self, row: int) -> bool:
        """Whether this row of `top` is mostly numbers."""
        cells = self.lowered[row]
        numbers, empty = count_numbers(cells), sum(cell in WORDS for cell in cells)
        return (
            not self.is_comment(row) and len(cells) > 1 and numbers > 0 and 2 * (numbers + empty) > len(cells)
        )

    def words_under(self, header: int) -> dict[int, str]:
        """The row under the headings, by column, unless it has numbers."""
        cells = [cell.strip("()[]") for row in self.lowered[header + 1 : header + 2] for cell in row]
        return {} if count_numbers(cells) else dict(enumerate(cells))

    def read(self, first_row: int, width: int, columns: Collection[int]) -> Cells:
        """These columns from `first_row` on, without comments, repeated headers or a cut-off last line."""
        above = {line for _, line in self._lines[:first_row]}
        rows = [
            pair for row, pair in enumerate(self._lines) if pair[1] not in above and not self.is_comment(row)
        ]
        if rows and len(_split(rows[-1][1], self._separator)) <= max(columns):
            rows.pop()
        texts: dict[int, list[str]] = {column: [] for column in columns}
        for number, line in rows:
            if len(cells := _split(line, self._separator)) != width:
                if (len(cells) < width and self._separator == " ") or any(map(str.strip, cells[width:])):
                    raise InputError(
                        f"{self.path}:{number}: {len(cells)} values for {width} columns; "
                        "mend the line, or with decimal commas separate the columns by semicolons"
                    )
                cells += [""] * (width - len(cells))
            for column, text in texts.items():
                text.append(cells[column].strip())
        return Cells(self.path, np.array([number for number, _ in rows]), texts)


def to_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float(WORDS.get(text.lower()) or text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))


def count_numbers(cells: Iterable[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell.strip())) for cell in cells)


def _split(line: str, separator: str) -> list[str]:
    """One line at a time, so that a stray quote cannot swallow the rest."""
    if separator == " ":  # "x [mm]" is one cell
        return re.split(r"\s+(?![\s(\[])", line.strip())
    if '"' in line and len(line) < csv.field_size_limit():
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator)
