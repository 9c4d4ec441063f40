"""The exports of Motive, Vicon Tracker and Qualisys. Each reader returns None for any other table."""

import itertools
import re

from quadgame.drivers.mocap.formats.layout import MATRIX, POSITION, UNNAMED, Layout, length_unit
from quadgame.drivers.mocap.formats.text_table import NUMBER, TextTable, count_numbers, to_number
from quadgame.drivers.mocap.transform import Y_UP
from quadgame.errors import InputError

_TRACKER_OBJECT = re.compile(r"(?:Global Angle\s*)?(?:\((?P<rotation>.*?)\)\s*)?(?P<name>.*)")


def motive(table: TextTable) -> Layout | None:
    """A line of keys and values; rows for type, name, ID, and Position or Rotation; then the axes."""
    top = table.lowered
    header = next(
        (row for row in range(3, len(top)) if top[row][0] == "frame" and "position" in top[row - 1]), 0
    )
    if not header:
        return None
    if (types := next((row for row in range(header - 2) if "rigid body" in top[row]), None)) is None:
        raise InputError(f"{table.path}: this Motive export has no rigid body; export with Rigid Bodies on")
    facts = {key: value for cells in top[:header] for key, value in itertools.pairwise(cells)}
    rotation = facts.get("rotation type", "quaternion" if "w" in top[header] else "xyz")
    if rotation not in ("quaternion", "xyz"):
        raise InputError(
            f"{table.path}: rotations are Euler {rotation.upper()}; export them as Quaternion or XYZ"
        )
    rows = (top[types], table.top[types + 1], top[header - 1], top[header])
    columns = list(itertools.zip_longest(*rows, fillvalue=""))
    headings = [" ".join(parts[1:]).strip() for parts in columns]
    layout = Layout(
        table.path, "a Motive export", header + 1, headings, {"time": 1}, time_unit="s", axes=Y_UP
    )
    layout.units = length_unit(facts.get("length units", ""))
    if rotation == "xyz":
        layout.attitude, layout.kind = "euler_deg", "a Motive export with Euler angles in the order XYZ"
    for column, (kind, name, part, axis) in enumerate(columns):
        if kind == "rigid body" and part in ("position", "rotation"):
            layout.claim(name, "q" * (part == "rotation") + axis, column)
    return layout


def tracker(table: TextTable) -> Layout | None:
    """Objects; the rate; each name above its first column; Frame, Sub Frame, RX ... TZ; the units."""
    rows = (
        row
        for row, cells in enumerate(table.lowered)
        if cells[:2] == ["frame", "sub frame"] and "tx" in cells
    )
    if (header := next(rows, None)) is None:
        return None
    above, headings, units = table.top[:header], table.lowered[header], table.words_under(header)
    layout = Layout(table.path, "a Tracker export", header + 1 + bool(units), table.top[header], {"frame": 0})
    layout.rate_hz = next(
        (to_number(rate) for rate, *rest in above if NUMBER.fullmatch(rate) and not any(rest)), None
    )
    names = dict(
        enumerate(next((cells for cells in reversed(above) if not any(cells[:2]) and any(cells)), []))
    )
    name = UNNAMED
    for column, heading in enumerate(headings):
        if names.get(column) and (label := _TRACKER_OBJECT.fullmatch(names[column])):
            if (label["rotation"] or "helical").lower() not in ("helical", "quaternion"):
                raise InputError(
                    f"{table.path}: rotations are {label['rotation']}; export them as Quaternion"
                )
            subject, _, segment = label["name"].partition(":")
            name = subject if segment.lower() in (subject.lower(), "", "root") else label["name"]
        if re.fullmatch("r[xyzw]|t[xyz]", heading):
            layout.claim(name, "q" * (heading[0] == "r") + heading[1], column)
        if heading == "tx":
            layout.units = length_unit(units.get(column, "mm"))
        elif heading == "rx" and "rw" not in headings:
            if units.get(column) not in ("rad", "deg"):
                raise InputError(f"{table.path}: the row that says if RX is in rad or deg is missing")
            layout.attitude = "helical_rad" if units[column] == "rad" else "helical_deg"
    return layout


def qualisys(table: TextTable) -> Layout | None:
    """Lines of a key and its values, perhaps headings, then rows: perhaps frame and time, then each body."""
    facts = {cells[0].upper(): cells[1:] for cells in table.top}
    names = [name for name in facts.get("BODY_NAMES") or facts.get("MARKER_NAMES", []) if name]
    numeric = (NUMBER.fullmatch(cells[0]) and count_numbers(cells) > 2 for cells in table.top)
    first = next(itertools.compress(itertools.count(), numeric), 0)
    if not (names and first and facts.get("FREQUENCY")):
        return None
    rigid, cells = "BODY_NAMES" in facts, max(table.top[first:], key=count_numbers)  # a row with no gap
    parts = (*POSITION, "roll", "pitch", "yaw", "residual", *MATRIX) if rigid else POSITION
    filled = [column for column, cell in enumerate(cells) if cell]  # an empty column parts two rigid bodies
    labelled = any(cell.lower() in ("measured", "gap-filled", "virtual", "edited", "mixed") for cell in cells)
    parts += ("type",) * labelled
    if (leading := len(filled) - len(names) * len(parts)) not in (0, 2):
        raise InputError(
            f"{table.path}: this Qualisys export has unknown columns; export 3D or 6D data alone"
        )
    layout = Layout(table.path, "a Qualisys export", first, [""] * len(cells), attitude="matrix", units="mm")
    layout.rate_hz, layout.general = to_number(facts["FREQUENCY"][0]), {"frame": 0} if leading else {}
    layout.headings[:leading] = ["Frame", "Time"][:leading]
    for column, (name, part) in zip(filled[leading:], itertools.product(names, parts), strict=True):
        layout.headings[column] = f"{name} {part}"
        if part in POSITION or part in MATRIX:
            layout.claim(name, part, column)
    return layout
