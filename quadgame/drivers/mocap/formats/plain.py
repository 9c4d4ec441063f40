"""Plain tables, read by their headings or by the `columns` setting; and TUM, which has no headings."""

import re
import statistics
from collections.abc import Mapping

from quadgame.drivers.mocap.formats.layout import LENGTHS, POSITION, QUATERNION, UNNAMED, Layout, length_unit
from quadgame.drivers.mocap.formats.settings import Quantity, TimeUnit
from quadgame.drivers.mocap.formats.text_table import TextTable, count_numbers
from quadgame.errors import InputError, suggest

Columns = Mapping[Quantity, int | str | None]

TUM = "a TUM trajectory"
NAME_COLUMNS = (
    "name the columns, by heading or by number from 1, as in `columns: {time: 1, x: 2, y: 3, z: 4}`"
)

_TIMES: dict[TimeUnit, str] = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|millis(econds?)?",
    "us": "[uµμ]s|usecs?|micros(econds?)?",
    "ns": "ns|nsecs?|nanos(econds?)?",
    "days": "days?",
}
_UNIT = "|".join([*LENGTHS.values(), *_TIMES.values()])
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
    r"(?:(?P<body>.+?)(?:[\s_.:/-]+[(\[]?|[(\[]))??(?:(?:field|pose|transform)[._/]+)*"
    r"(?:(?:position|pos|translation|p|t|(?P<turn>orientation|rotation|rot|quaternion|quat|q))[\s_./(\[-]*)?"
    r"(?:RS[ _](?:R[ _])?)?(?P<axis>[xyzw])[)\]]?",  # EuRoC names its frames: p_RS_R_x, q_RS_w
    re.IGNORECASE,
)
_NO_BODY = re.compile(
    r"(^|[\W_])(v|vel|velocity|speed|a|acc|accel|acceleration|w|omega|gyro|mag|angular|linear|force|euler|"
    r"target|ref|cmd|setpoint|err|error|std)($|[\W_])",
    re.IGNORECASE,
)


def plain(table: TextTable, columns: Columns) -> Layout:
    layout, units = _blank_layout(table, columns)
    if layout.kind == TUM:
        return layout
    chosen = {key: _column_of(layout, key, choice) for key, choice in columns.items() if choice is not None}
    lowered = [heading.lower() for heading in layout.headings]
    stamps = [column for column, name in enumerate(lowered) if re.search(r"header[./]stamp$", name)]
    if stamps and "time" not in columns:  # ROS puts the arrival first; the capture time is the header's
        chosen["time"] = stamps[0]
    for column, heading in enumerate(layout.headings):
        meaning = _meaning(heading)
        if meaning and meaning[1] not in {*columns, *chosen} and column not in chosen.values():
            layout.claim(*meaning, column)
    for quantity, column in chosen.items():
        layout.claim(None if quantity in _GENERAL else UNNAMED, quantity, column)
    layout.bodies = {
        name: {key: column for key, column in body.items() if key in POSITION or "qx" in body}
        for name, body in layout.bodies.items()
        if "x" in body and "y" in body and not (name and "qw" in body and "qx" not in body)  # a quaternion
    }
    if not layout.bodies:
        headings = ", ".join(filter(None, layout.headings))
        found = f"among the headings {headings:.120}" if headings else "as there are no headings"
        raise InputError(f"{table.path}: cannot tell which columns are x and y, {found}; {NAME_COLUMNS}")
    stated = [units.get(column) or _name_and_unit(name)[1] for column, name in enumerate(layout.headings)]
    positions = [body[key] for body in layout.bodies.values() for key in POSITION if key in body]
    if len(lengths := {unit for column in positions if (unit := length_unit(stated[column]))}) > 1:
        raise InputError(
            f"{table.path}: positions are in {' and '.join(sorted(lengths))}; give them one unit"
        )
    layout.units = lengths.pop() if lengths else None
    if (clock := layout.general.get("time", layout.general.get("dt"))) is not None:
        from_rostopic = lowered[clock].startswith("field.")
        word = "ns" if from_rostopic else stated[clock].lower()
        layout.time_unit = next((unit for unit, form in _TIMES.items() if re.fullmatch(form, word)), None)
    return layout


def _blank_layout(table: TextTable, columns: Columns) -> tuple[Layout, dict[int, str]]:
    """A layout with the table's headings, and the row of units under them if there is one."""
    widths = {row: len(cells) for row, cells in enumerate(table.top) if table.is_data(row)}
    width = statistics.mode(widths.values()) if len(widths) > 1 else 0  # a title has fewer numbers than a row
    data = next((row for row in widths if widths[row] == width), None)
    if (header := _header_row(table, data, columns)) is not None:
        headings = table.top[header][: width if width and table.is_comment(header) else None]
        under = table.words_under(header).items()
        units = {column: word for column, word in under if re.fullmatch(_UNIT, word)}
        return Layout(table.path, "a plain table", header + 1 + bool(units), headings), units
    if data is None:
        raise InputError(f"{table.path}: found no rows of time and position; a recording needs at least two")
    if width == 8 and not any(columns.values()):
        body = {quantity: column for column, quantity in enumerate(POSITION + QUATERNION, 1)}
        return Layout(table.path, TUM, data, [""] * 8, {"time": 0}, {UNNAMED: body}), {}
    return Layout(table.path, "a plain table", data, [""] * width), {}


def _header_row(table: TextTable, data: int | None, columns: Columns) -> int | None:
    """The last row that names a position, or else a row of words just above the data."""
    wanted = {choice.lower() for choice in columns.values() if isinstance(choice, str)}
    for row in reversed(range(len(table.top))):
        if data is None or row < data or not (table.is_comment(row) or table.is_data(row)):
            quantities = {meaning[1] for meaning in map(_meaning, table.top[row]) if meaning}
            if {"x", "y"} <= quantities or wanted.intersection(table.lowered[row]):
                return table.top.index(table.top[row])  # joined files repeat it
    if data and len(above := table.top[data - 1]) == len(table.top[data]) and all(above[1:]):
        return None if count_numbers(above) or table.is_comment(data - 1) else data - 1
    return None


def _name_and_unit(heading: str) -> tuple[str, str]:
    heading = heading[:100].lstrip("#% ")  # a spreadsheet keeps the header's comment mark in its first cell
    match = _HEADING.fullmatch(heading)
    return (match["name"], match["unit"] or "") if match else (heading, "")


def _meaning(heading: str) -> tuple[str | None, str] | None:
    """Whose column it is (None for every body's), and what it holds."""
    name = _name_and_unit(heading)[0]
    for quantity, pattern in _GENERAL.items():
        if re.fullmatch(pattern, name, re.IGNORECASE):
            return None, quantity
    if not (match := _COORDINATE.fullmatch(name)) or _NO_BODY.search(match["body"] or ""):
        return None
    axis = match["axis"].lower()
    return match["body"] or UNNAMED, ("q" if match["turn"] or axis == "w" else "") + axis


def _column_of(layout: Layout, quantity: str, choice: int | str) -> int:
    headings, where = layout.headings, f"{layout.path}: columns.{quantity}"
    if isinstance(choice, int):
        if choice > len(headings):
            raise InputError(f"{where} is {choice}, but there are {len(headings)} columns")
        return choice - 1
    matches = [column for column, heading in enumerate(headings) if heading.lower() == choice.lower()]
    if len(matches) != 1:
        advice = suggest(choice, headings) if any(headings) and not matches else "give its number, from 1"
        raise InputError(f"{where}: no one column is headed '{choice}'; {advice}")
    return matches[0]
