"""Which column of a recording holds what: Motive's export, Tracker's export, a plain table, or TUM."""

import itertools
import re
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from quadgame.drivers.mocap.formats.settings import Quantity, TimeUnit
from quadgame.drivers.mocap.formats.text_table import NUMBER, WORDS, TextTable, count_numbers
from quadgame.drivers.mocap.transform import Y_UP, Axes, Unit
from quadgame.errors import InputError, suggest

POSITION, QUATERNION = ("x", "y", "z"), ("qx", "qy", "qz", "qw")
UNNAMED = ""  # the body of a table that names none
NAME_COLUMNS = (
    "name the columns, by heading or by number from 1, as in `columns: {time: 1, x: 2, y: 3, z: 4}`"
)

_LENGTHS: dict[Unit, str] = {
    "m": "m|met(er|re)s?",
    "cm": "cm|centimet(er|re)s?",
    "mm": "mm|millimet(er|re)s?",
}
_TIMES: dict[TimeUnit, str] = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|millis(econds?)?",
    "us": "[uµμ]s|usecs?|micros(econds?)?",
    "ns": "ns|nsecs?|nanos(econds?)?",
    "days": "days?",
}
_UNIT = "|".join([*_LENGTHS.values(), *_TIMES.values()])
_HEADING = re.compile(rf"(?P<name>.+?)(?:[\s_/]+[(\[]?|[(\[])(?P<unit>{_UNIT})?[)\]]?", re.IGNORECASE)
_GENERAL = {
    "time": r"t|time|time[ _]?stamp|stamp|secs?|seconds",
    "dt": r"dt|delta[ _]?t(ime)?",
    "frame": r"frame([ _]?(number|no))?",
    "run": r"run|traj|trajectory|trial|episode|take",
    "name": r"name|body|object|subject|rigid[ _]?body",
    "visible": r"visible|valid|tracked|tracking[ _]?valid",
    "occluded": r"occluded",
}
_COORDINATE = re.compile(
    r"(?:(?P<body>.+?)[\s_.:/]+)??(?:(?:field|pose|transform)[._]+)*"
    r"(?:(?:position|pos|translation|p|t|(?P<turn>orientation|rotation|rot|quaternion|quat|q))[\s_.]*)?"
    r"(?P<axis>[xyzw])",
    re.IGNORECASE,
)
_NO_BODY = re.compile(
    r"(^|[\W_])(v|vel|velocity|speed|a|acc|accel|acceleration|w|omega|gyro|mag|angular|linear|force|euler|"
    r"target|ref|cmd|setpoint|err|error|std)($|[\W_])",
    re.IGNORECASE,
)
_TRACKER_OBJECT = re.compile(r"(?:Global Angle\s*)?(?:\((?P<rotation>.*?)\)\s*)?(?P<name>.*)")


@dataclass
class Layout:
    first_row: int
    width: int
    general: dict[str, int] = field(default_factory=dict)  # the column of time, run and so on
    bodies: dict[str, dict[str, int]] = field(default_factory=dict)  # of x ... qw; three angles use qx qy qz
    angles: Literal["euler_deg", "helical_rad", "helical_deg"] | None = None
    units: Unit | None = None
    time_unit: TimeUnit | None = None
    rate_hz: float | None = None
    axes: Axes | None = None
    assumed_tum: bool = False


def find_layout(table: TextTable, columns: Mapping[Quantity, int | str | None]) -> Layout:
    for row, cells in enumerate(table.top):
        start = [cell.lower() for cell in cells[:2]]
        if start[0] == "frame" and row > 2 and "position" in map(str.lower, table.top[row - 1]):
            layout = _motive(table, row)
        elif start == ["frame", "sub frame"] and "tx" in map(str.lower, cells):
            layout = _tracker(table, row)
        else:
            continue
        if columns:
            raise InputError(
                f"{table.path}: Motive's and Tracker's exports name their columns; remove `columns`"
            )
        return layout
    return _plain(table, columns)


def _motive(table: TextTable, header: int) -> Layout:
    """A line of keys and values; rows for type, name, ID, and Position or Rotation; then the axes."""
    layout = Layout(header + 1, len(table.top[header]), {"time": 1}, time_unit="s", axes=Y_UP)
    facts = {key.lower(): value for cells in table.top[:header] for key, value in itertools.pairwise(cells)}
    layout.units = _length_unit(facts.get("length units", ""))
    if (rotation := facts.get("rotation type", "Quaternion")).upper() == "XYZ":
        layout.angles = "euler_deg"
    elif rotation.lower() != "quaternion":
        raise InputError(f"{table.path}: rotations are Euler {rotation}; export them as Quaternion or XYZ")
    types = next((row for row in range(header - 2) if "rigid body" in map(str.lower, table.top[row])), None)
    if types is None:
        raise InputError(f"{table.path}: this Motive export has no rigid body; export with Rigid Bodies on")
    rows = (table.top[types], table.top[types + 1], table.top[header - 1], table.top[header])
    for column, (kind, name, part, axis) in enumerate(zip(*rows, strict=False)):
        if kind.lower() == "rigid body" and part.lower() in ("position", "rotation"):
            quantity = ("q" if part.lower() == "rotation" else "") + axis.lower()
            _claim(table, layout.bodies.setdefault(name, {}), quantity, column)
    return layout


def _tracker(table: TextTable, header: int) -> Layout:
    """Objects; the rate; each name above its first column; Frame, Sub Frame, RX ... TZ; the units."""
    headings, units = table.top[header], _units_row(table, header)
    layout = Layout(header + 1 + bool(units), len(headings), {"frame": 0}, units="mm")
    for cells in table.top[:header]:
        if NUMBER.fullmatch(cells[0]) and not any(cells[1:]):
            layout.rate_hz = float(cells[0].replace(",", "."))
    above = reversed(table.top[:header])
    names = dict(enumerate(next((cells for cells in above if not any(cells[:2]) and any(cells)), [])))
    name = UNNAMED
    for column, heading in enumerate(map(str.upper, headings)):
        if names.get(column) and (label := _TRACKER_OBJECT.fullmatch(names[column])):
            if (label["rotation"] or "Helical").lower() not in ("helical", "quaternion"):
                raise InputError(
                    f"{table.path}: rotations are {label['rotation']}; export them as Quaternion"
                )
            subject, _, segment = label["name"].partition(":")
            name = subject if segment.lower() in (subject.lower(), "", "root") else label["name"]
        if re.fullmatch("R[XYZW]|T[XYZ]", heading):
            quantity = ("q" if heading[0] == "R" else "") + heading[1].lower()
            _claim(table, layout.bodies.setdefault(name, {}), quantity, column)
            if heading == "TX":
                layout.units = _length_unit(units.get(column, "mm"))
            elif heading == "RX" and "RW" not in map(str.upper, headings):
                if (unit := units.get(column, "").lower()) not in ("rad", "deg"):
                    raise InputError(f"{table.path}: the row that says if RX is in rad or deg is missing")
                layout.angles = "helical_rad" if unit == "rad" else "helical_deg"
    return layout


def _plain(table: TextTable, columns: Mapping[Quantity, int | str | None]) -> Layout:
    data = _first_data_row(table)
    header = _header_row(table, data, columns)
    if header is not None:
        headings, units = table.top[header], _units_row(table, header)
        layout = Layout(header + 1 + bool(units), len(headings))
    elif data is not None:
        headings, units, layout = [], {}, Layout(data, len(table.top[data]))
        if not columns and layout.width == 8:
            body = {quantity: column for column, quantity in enumerate(POSITION + QUATERNION, 1)}
            return Layout(data, 8, {"time": 0}, {UNNAMED: body}, assumed_tum=True)
    else:
        raise InputError(f"{table.path}: found no rows of time and position; a recording needs at least two")

    named = {
        quantity: _column_of(table, quantity, choice, headings, layout.width)
        for quantity, choice in columns.items()
        if choice is not None
    }
    for column, heading in enumerate(headings):
        meaning = _meaning(heading)
        if meaning and meaning[1] not in columns and column not in named.values():
            owner, quantity = meaning
            _claim(
                table,
                layout.general if owner is None else layout.bodies.setdefault(owner, {}),
                quantity,
                column,
            )
    for quantity, column in named.items():
        (layout.general if quantity in _GENERAL else layout.bodies.setdefault(UNNAMED, {}))[quantity] = column
    dropped = any(quantity in QUATERNION and choice is None for quantity, choice in columns.items())
    layout.bodies = {
        name: {
            key: column for key, column in body.items() if key in POSITION or ("qx" in body and not dropped)
        }
        for name, body in layout.bodies.items()
        if "x" in body and "y" in body
    }
    if not layout.bodies:
        found = f"among the headings {', '.join(headings):.120}" if headings else "as there are no headings"
        raise InputError(f"{table.path}: cannot tell which columns are x and y, {found}; {NAME_COLUMNS}")
    stated = {
        column: units.get(column) or _name_and_unit(heading)[1] for column, heading in enumerate(headings)
    }
    _read_units(table, layout, stated)
    return layout


def _header_row(
    table: TextTable, data: int | None, columns: Mapping[Quantity, int | str | None]
) -> int | None:
    """The last row that names a position, or else a row of words just above them."""
    wanted = {choice.lower() for choice in columns.values() if isinstance(choice, str)}
    for row in reversed(range(len(table.top))):
        if data is not None and row > data and (table.is_comment(row) or _is_data(table, row)):
            continue
        quantities = {meaning[1] for meaning in map(_meaning, table.top[row]) if meaning}
        if {"x", "y"} <= quantities or wanted & {cell.lower() for cell in table.top[row]}:
            return table.top.index(table.top[row])  # joined files repeat it
    if data and len(above := table.top[data - 1]) == len(table.top[data]) and all(above[1:]):
        return None if count_numbers(above) or table.is_comment(data - 1) else data - 1
    return None


def _first_data_row(table: TextTable) -> int | None:
    """A title may hold numbers too, but seldom as many as the rows below."""
    widths = {row: len(cells) for row, cells in enumerate(table.top) if _is_data(table, row)}
    usual = statistics.mode(widths.values()) if len(widths) > 1 else None
    return next((row for row, width in widths.items() if width == usual), None)


def _is_data(table: TextTable, row: int) -> bool:
    cells = table.top[row]
    numbers, empty = count_numbers(cells), sum(cell.lower() in WORDS for cell in cells)
    return not table.is_comment(row) and len(cells) > 1 and numbers > 0 and 2 * (numbers + empty) > len(cells)


def _units_row(table: TextTable, header: int) -> dict[int, str]:
    cells = [cell.strip("()[]") for row in table.top[header + 1 : header + 2] for cell in row]
    has_units = not count_numbers(cells) and any(re.fullmatch(_UNIT, cell, re.IGNORECASE) for cell in cells)
    return dict(enumerate(cells)) if has_units else {}


def _name_and_unit(heading: str) -> tuple[str, str]:
    match = _HEADING.fullmatch(heading)
    return (match["name"], match["unit"] or "") if match else (heading, "")


def _meaning(heading: str) -> tuple[str | None, str] | None:
    """Whose column it is (None for everybody's), and what it holds."""
    name = _name_and_unit(heading[:100])[0]
    for quantity, pattern in _GENERAL.items():
        if re.fullmatch(pattern, name, re.IGNORECASE):
            return None, quantity
    match = _COORDINATE.fullmatch(name)
    if not match or _NO_BODY.search(match["body"] or ""):
        return None
    axis = match["axis"].lower()
    return match["body"] or UNNAMED, ("q" if match["turn"] or axis == "w" else "") + axis


def _claim(table: TextTable, columns: dict[str, int], quantity: str, column: int) -> None:
    if columns.setdefault(quantity, column) != column:
        raise InputError(
            f"{table.path}: columns {columns[quantity] + 1} and {column + 1} could both be {quantity}; "
            f"rename one, or in a plain table choose, as in `columns: {{{quantity}: {column + 1}}}`"
        )


def _column_of(table: TextTable, quantity: str, choice: int | str, headings: list[str], width: int) -> int:
    if isinstance(choice, int):
        if choice > width:
            raise InputError(f"{table.path}: columns.{quantity} is {choice}, but there are {width} columns")
        return choice - 1
    matches = [column for column, heading in enumerate(headings) if heading.lower() == choice.lower()]
    if len(matches) == 1:
        return matches[0]
    advice = suggest(choice, headings) if headings and not matches else "give its number, from 1"
    raise InputError(f"{table.path}: columns.{quantity}: no one column is headed '{choice}'; {advice}")


def _read_units(table: TextTable, layout: Layout, stated: Mapping[int, str]) -> None:
    positions = [column for body in layout.bodies.values() for key, column in body.items() if key in POSITION]
    lengths = {unit for column in positions if (unit := _length_unit(stated.get(column, "")))}
    if len(lengths) > 1:
        raise InputError(
            f"{table.path}: positions are in {' and '.join(sorted(lengths))}; give them one unit"
        )
    layout.units = lengths.pop() if lengths else None
    word = stated.get(layout.general.get("time", layout.general.get("dt", -1)), "")
    layout.time_unit = next(
        (unit for unit, form in _TIMES.items() if re.fullmatch(form, word, re.IGNORECASE)), None
    )


def _length_unit(word: str) -> Unit | None:
    return next((unit for unit, form in _LENGTHS.items() if re.fullmatch(form, word, re.IGNORECASE)), None)
