"""Reads a recording into runs of timed poses."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadgame.drivers.mocap.formats import vendors
from quadgame.drivers.mocap.formats.layout import MATRIX, POSITION, QUATERNION, UNNAMED, Layout
from quadgame.drivers.mocap.formats.plain import NAME_COLUMNS, TUM, plain
from quadgame.drivers.mocap.formats.ros_bag import is_bag, read_bag
from quadgame.drivers.mocap.formats.settings import RecordingSettings
from quadgame.drivers.mocap.formats.text_table import Cells, TextTable
from quadgame.drivers.mocap.quaternions import from_euler_xyz, from_matrix, transposed
from quadgame.drivers.mocap.transform import UNIT_LENGTH_TOLERANCE, Transform, Unit
from quadgame.errors import InputError, suggest

Floats = NDArray[np.float64]

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "days": 86400.0}
PLAUSIBLE_STEP_S = (0.0004, 0.5)  # between rows whose time has no stated unit
PLAUSIBLE_METRES, PLAUSIBLE_FLAT_METRES = 20.0, 10.0  # for positions with no stated unit: with z, and without
MAX_REPEATED_SHARE = 0.2  # of rows with the time of the row before
MOST_LISTED = 12  # names, in a summary


class Run(NamedTuple):
    label: str  # from the run column; empty without one
    times: Floats  # s from its first frame, rising
    poses: dict[str, Floats]  # by body: a row per frame of x y z, then qx qy qz qw if known; NaN if not seen

    def frames(self) -> Iterator[list[tuple[str, list[float]]]]:
        for index in range(len(self.times)):
            yield [(name, poses[index].tolist()) for name, poses in self.poses.items()]


class Recording(NamedTuple):
    settings: RecordingSettings  # completed with the file's axes and units
    runs: list[Run]  # in those
    summary: str  # what the file was taken to be, in one line

    def placed(self) -> list[Run]:
        """The poses as a bridge publishes them: in metres, in the field's frame. A missing z is 0."""
        place = Transform(self.settings)
        runs = [
            run._replace(poses={name: poses.copy() for name, poses in run.poses.items()}) for run in self.runs
        ]
        for run in runs:
            for index, bodies in enumerate(map(place, run.frames())):
                for name, poses in run.poses.items():
                    poses[index] = bodies.get(name, np.nan)
        return runs


def read_runs(settings: RecordingSettings) -> list[Run]:
    """The recording's runs, in metres and in the field's frame. Raises InputError."""
    return read_recording(settings).placed()


def read_recording(settings: RecordingSettings) -> Recording:
    path, assumed = settings.path, ""
    if is_bag(path) and path.exists():
        times, poses, left_out = read_bag(path, settings.body)
        runs, clock = [Run("", times, poses)], "the headers' stamps"
        layout = Layout(path, "a ROS bag", 0, [], units="m")
    elif path.is_file():
        try:
            table = TextTable(path)
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
        layout = _layout(table, settings)
        runs, clock, left_out = _read_table(table, layout, settings)
    else:
        raise InputError(f"{path}: no such file")
    if not (units := settings.units or layout.units):
        units, assumed = _metres_if_plausible(layout, runs), " (assumed; otherwise set `units`)"
    bodies = _listed(dict.fromkeys(name for run in runs for name in run.poses))
    summary = f"{path}: {layout.kind}; bodies: {bodies}; in {units}{assumed}; time from {clock}, "
    summary += f"{1 / median_step(runs):.4g} Hz; left out: {_listed(left_out) or 'nothing'}"
    return Recording(
        settings.model_copy(update={"units": units, "axes": settings.axes or layout.axes}), runs, summary
    )


def median_step(runs: list[Run]) -> float:
    return float(np.median(np.concatenate([np.diff(run.times) for run in runs])))


def _listed(names: Collection[str]) -> str:
    shown = ", ".join(f"{name:.40}" for name in list(names)[:MOST_LISTED])
    return f"{shown} and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else shown


def _layout(table: TextTable, settings: RecordingSettings) -> Layout:
    named, chosen = vendors.motive(table) or vendors.tracker(table), any(settings.columns.values())
    if named and chosen:
        raise InputError(f"{table.path}: {named.kind} names its own columns; remove `columns`")
    layout = named or (not chosen and vendors.qualisys(table)) or plain(table, settings.columns)
    if any(key in QUATERNION and choice is None for key, choice in settings.columns.items()):
        layout.bodies = {
            name: {key: body[key] for key in POSITION if key in body} for name, body in layout.bodies.items()
        }
    return layout


def _read_table(
    table: TextTable, layout: Layout, settings: RecordingSettings
) -> tuple[list[Run], str, list[str]]:
    """The runs, where their time came from, and the columns that were left out."""
    clock = next((key for key in ("time", "dt", "frame") if key in layout.general), "")
    general = {key: column for key, column in layout.general.items() if key in (clock, "visible", "occluded")}
    numeric = sorted(
        {*general.values(), *(column for body in layout.bodies.values() for column in body.values())}
    )
    used = {*numeric, *(layout.general[key] for key in ("run", "name") if key in layout.general)}
    cells = table.read(layout.first_row, len(layout.headings), used)
    values = cells.numbers(numeric)
    poses = {name: _poses(layout, name, values) for name in layout.bodies}
    for pose in poses.values():
        if "visible" in general:
            pose[~(values[general["visible"]] > 0)] = np.nan
        if "occluded" in general:
            pose[values[general["occluded"]] > 0] = np.nan
    stamps = values[general[clock]] if clock else np.arange(len(cells.lines), dtype=float)
    timed = ~np.isnan(stamps)
    if clock:  # a row of zeros has no time
        timed &= np.any(list(values.values()), axis=0)
    runs = []
    for label, rows in _rows_by_run(settings, layout, cells, timed).items():
        times = np.cumsum(stamps[rows]) if clock == "dt" else stamps[rows]
        runs.append(Run(label, *_frames(layout, cells, np.array(rows), times, poses, settings.body)))
    if not any(len(run.times) > 1 for run in runs):
        raise InputError(f"{layout.path}: found no rows of time and position; a recording needs at least two")
    seconds = _seconds_per_stamp(settings, layout, clock, median_step(runs))
    if all(np.isnan(pose).all() for pose in poses.values()):
        raise InputError(f"{layout.path}: every row's position is empty, NaN or zero; check the columns")
    labels = [heading or f"column {column + 1}" for column, heading in enumerate(layout.headings)]
    left_out = [
        labels[column]
        for column, name in enumerate(layout.headings)
        if column not in used and (name or not any(layout.headings))
    ]
    origin = labels[general[clock]] if clock else "the order of the rows"
    return [run._replace(times=run.times * seconds) for run in runs], origin, left_out


def _poses(layout: Layout, name: str, values: dict[int, Floats]) -> Floats:
    body = layout.bodies[name]
    if "x" not in body or "y" not in body:
        raise InputError(f"{layout.path}: {name or 'the body'} has no position; export positions too")
    flat = np.zeros_like(values[body["x"]])
    position = np.column_stack([values[body[axis]] if axis in body else flat for axis in POSITION])
    seen = np.isfinite(position).all(axis=1) & position.any(axis=1)
    position[~seen] = np.nan
    parts = [body[key] for key in QUATERNION + MATRIX if key in body]
    if not parts:
        return position
    attitude = _quaternions(layout, np.column_stack([values[column] for column in parts]))
    squared = (attitude[seen] ** 2).sum(axis=1)
    rotations = np.count_nonzero(abs(squared - 1) < UNIT_LENGTH_TOLERANCE)
    too_few = rotations < 0.9 * np.count_nonzero(squared > 0) or (len(squared) and not rotations)
    if attitude.shape[1] < 4 or too_few:
        if layout.kind == TUM:
            raise InputError(
                f"{layout.path}: has no headings and is not TUM's t x y z qx qy qz qw; {NAME_COLUMNS}"
            )
        numbers = ", ".join(str(column + 1) for column in parts)
        raise InputError(
            f"{layout.path}: columns {numbers} are no unit quaternion; "
            "name qx to qw in `columns`, or play positions only with `columns: {qw: null}`"
        )
    return np.hstack([position, attitude])


def _quaternions(layout: Layout, parts: Floats) -> Floats:
    """Converted here, since a bridge runs without scipy."""
    if layout.attitude == "matrix":
        return np.array([from_matrix(transposed(row)) for row in parts.tolist()]).reshape(-1, 4)
    if layout.attitude == "quaternion" or parts.shape[1] != 3:
        return parts
    angles = parts if layout.attitude == "helical_rad" else np.radians(parts)
    if layout.attitude == "euler_deg":
        return np.array([from_euler_xyz(*row) for row in angles.tolist()]).reshape(-1, 4)
    half = np.linalg.norm(angles, axis=1, keepdims=True) / 2  # helical: the axis, scaled by the angle
    return np.hstack([angles * np.sinc(half / np.pi) / 2, np.cos(half)])


def _rows_by_run(
    settings: RecordingSettings, layout: Layout, cells: Cells, usable: NDArray[np.bool_]
) -> dict[str, list[int]]:
    labels = cells.texts[layout.general["run"]] if "run" in layout.general else [""] * len(usable)
    rows: dict[str, list[int]] = {}
    for row in np.flatnonzero(usable).tolist():
        rows.setdefault(labels[row], []).append(row)
    if settings.run is None:
        return rows
    if (label := str(settings.run)) not in rows:
        raise InputError(f"{settings.path}: there is no run '{label}'; {suggest(label, filter(None, rows))}")
    return {label: rows[label]}


def _frames(
    layout: Layout, cells: Cells, rows: NDArray[np.int64], stamps: Floats, poses: dict[str, Floats], body: str
) -> tuple[Floats, dict[str, Floats]]:
    """One run's times and poses. With a name column, the rows that have one time make a frame."""
    tracks = {name or body: (np.arange(len(rows)), pose) for name, pose in poses.items()}
    if "name" in layout.general and list(poses) == [UNNAMED]:
        names = np.array(cells.texts[layout.general["name"]])[rows]
        tracks = {
            name or body: (np.flatnonzero(names == name), poses[UNNAMED])
            for name in dict.fromkeys(names.tolist())
        }
    times, frame_of = np.unique(stamps, return_inverse=True)
    if len(times) * len(tracks) > 50 * max(len(rows) * len(poses), 10_000):
        raise InputError(f"{layout.path}: {len(tracks)} bodies are too many; try `columns: {{name: null}}`")
    framed = {}
    for name, (own, pose) in tracks.items():
        _check_order(layout, np.diff(stamps[own]), cells.lines[rows[own]][1:])
        framed[name] = np.full((len(times), pose.shape[1]), np.nan)
        frames, first = np.unique(frame_of[own], return_index=True)
        framed[name][frames] = pose[rows[own[first]]]
        twice = (framed[name][frame_of[own]] != pose[rows[own]]).any(axis=1)  # two poses at one time
        framed[name][frame_of[own][twice]] = np.nan
    return times - times[0], framed


def _check_order(layout: Layout, steps: Floats, lines: NDArray[np.int64]) -> None:
    if (steps < 0).any():
        advice = "sort the rows, or name the run or name column in `columns`"
        advice = NAME_COLUMNS if layout.kind == TUM else advice
        raise InputError(f"{layout.path}:{lines[steps < 0][0]}: the time goes back; {advice}")
    if np.count_nonzero(steps == 0) > max(1, MAX_REPEATED_SHARE * len(steps)):
        raise InputError(
            f"{layout.path}:{lines[steps == 0][0]}: many rows have the time of the row before; "
            "export it with more digits, or if they are several bodies, name the name column in `columns`"
        )


def _seconds_per_stamp(settings: RecordingSettings, layout: Layout, clock: str, step: float) -> float:
    if clock in ("", "frame"):
        if (rate_hz := settings.rate_hz or layout.rate_hz or 0) > 0:
            return 1 / rate_hz
        raise InputError(f"{layout.path}: found no time column; set `rate_hz`, or {NAME_COLUMNS}")
    unit = settings.time_unit or layout.time_unit
    if not unit and not PLAUSIBLE_STEP_S[0] <= step <= PLAUSIBLE_STEP_S[1]:
        raise InputError(
            f"{layout.path}: the time rises by {step:.3g} a row, which is unlikely to be seconds; "
            f"set `time_unit` to one of {', '.join(SECONDS)}"
        )
    return SECONDS[unit or "s"]


def _metres_if_plausible(layout: Layout, runs: list[Run]) -> Unit:
    reach = np.concatenate([abs(pose[:, :3]).max(axis=1) for run in runs for pose in run.poses.values()])
    most = PLAUSIBLE_METRES if any("z" in body for body in layout.bodies.values()) else PLAUSIBLE_FLAT_METRES
    if np.count_nonzero(reach > most) > 0.01 * np.count_nonzero(reach > 0):
        raise InputError(
            f"{layout.path}: positions reach {np.nanmax(reach):.4g}, which is unlikely to be metres; "
            "set `units` to mm, cm or m"
        )
    return "m"
