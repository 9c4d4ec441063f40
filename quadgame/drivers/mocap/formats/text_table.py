"""A text table, whatever its separator and decimal mark. It knows nothing of poses."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from quadgame.errors import InputError

MAX_BYTES = 100 << 20
TOP_ROWS = 200  # in which the header must lie
SEPARATORS = "\t;|, "  # a tie goes to the earlier; the last stands for any run of white space
NUMBER = re.compile(r"[-+]?(\d+[.,]\d+|\d+\.?|\.\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")
WORDS = dict.fromkeys(["", "-", "na", "n/a", "#n/a", "null", "none"], "nan") | {"true": "1", "false": "0"}


class TextTable:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            if not path.is_file():
                raise InputError(f"{path}: no such file")
            if path.stat().st_size > MAX_BYTES:
                raise InputError(
                    f"{path}: over {MAX_BYTES >> 20} MiB; export rigid bodies only, or less time"
                )
            lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
        filled = [index for index, line in enumerate(lines) if line.strip(SEPARATORS + '"')]
        self._lines = [lines[index] for index in filled]
        self._line_numbers = [index + 1 for index in filled]
        top = [line.lstrip(" ").lstrip("#%") for line in self._lines[:TOP_ROWS]]
        scores = {mark: sum(map(count_numbers, _split(top, mark))) for mark in SEPARATORS}
        self._separator = max(scores, key=scores.__getitem__)
        if not scores[self._separator] or "\0" in "".join(top):
            raise InputError(f"{path}: holds no table of numbers; save the recording as CSV text in UTF-8")
        self.top = [[cell.strip() for cell in row] for row in _split(top, self._separator)]  # comments too

    def is_comment(self, row: int) -> bool:
        return self._lines[row].lstrip(" ").startswith(("#", "%"))

    def read(self, first_row: int, width: int, columns: Iterable[int]) -> "Cells":
        """The given columns from `first_row` on, without comments and repeats of the rows above it."""
        above = set(self._lines[:first_row])
        rows = [
            row
            for row in range(first_row, len(self._lines))
            if not self.is_comment(row) and self._lines[row] not in above
        ]
        texts: dict[int, list[str]] = {column: [] for column in columns}
        for row, cells in zip(rows, _split((self._lines[row] for row in rows), self._separator), strict=True):
            if len(cells) != width:
                shifted = len(cells) < width and self._separator == " " and row != rows[-1]
                if shifted or any(map(str.strip, cells[width:])):
                    raise InputError(
                        f"{self.path}:{self._line_numbers[row]}: {len(cells)} values for {width} columns; "
                        "mend the line, or with decimal commas separate the columns by semicolons"
                    )
                cells += [""] * (width - len(cells))
            for column, text in texts.items():
                text.append(cells[column].strip())
        return Cells(self.path, np.array([self._line_numbers[row] for row in rows]), texts)


class Cells:
    def __init__(self, path: Path, lines: NDArray[np.int64], texts: dict[int, list[str]]) -> None:
        self.path, self.lines, self.texts = path, lines, texts

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """A row for each line, with NaN for what is empty."""
        if any("," in "".join(self.texts[column]) for column in columns):
            self._check_marks(columns)
        return np.array([self._column(column) for column in columns]).T

    def _column(self, column: int) -> NDArray[np.float64]:
        try:
            return np.array([text or "nan" for text in self.texts[column]], dtype=float)
        except ValueError:
            return np.array([self._number(column, row) for row in range(len(self.lines))])

    def _number(self, column: int, row: int) -> float:
        text = self.texts[column][row]
        try:
            return float(WORDS.get(text.lower()) or text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            raise self._error(column, row, "is not a number; mend or delete the line") from None

    def _check_marks(self, columns: Sequence[int]) -> None:
        """1,234 is a fraction only beside other decimal commas, and 1.234 only away from them."""
        commas, points = ({column: self._marked(column, mark) for column in columns} for mark in ",.")
        decimal_commas = any(rows and not self._grouped(column, rows) for column, rows in commas.items())
        for column in columns:
            mixed = commas[column] and points[column]
            doubtful = points[column] if decimal_commas else commas[column]
            if mixed or (doubtful and self._grouped(column, doubtful)):
                reason = "may hold a thousands separator; save the file with decimal points and no separators"
                raise self._error(column, (doubtful or commas[column])[0], reason)

    def _marked(self, column: int, mark: str) -> list[int]:
        return [row for row, text in enumerate(self.texts[column]) if mark in text]

    def _grouped(self, column: int, rows: list[int]) -> bool:
        return all(THOUSANDS.fullmatch(self.texts[column][row]) for row in rows)

    def _error(self, column: int, row: int, text: str) -> InputError:
        return InputError(
            f"{self.path}:{self.lines[row]}: {self.texts[column][row]!r:.40} in column {column + 1} {text}"
        )


def count_numbers(cells: Iterable[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell.strip())) for cell in cells)


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Line by line, so that a stray quote cannot swallow the rest."""
    for line in lines:
        if separator == " ":  # "x [mm]" is one cell
            yield (
                re.split(r"\s+(?![\s(\[])", line.strip())
                if "[" in line or "(" in line
                else line.split() or [""]
            )
        elif '"' in line and len(line) < csv.field_size_limit():
            yield next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        else:
            yield line.split(separator)
