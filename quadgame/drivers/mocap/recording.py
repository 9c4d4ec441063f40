"""Reads a recording into runs of timed poses."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from quadgame.drivers.mocap.formats.layouts import (
    NAME_COLUMNS,
    POSITION,
    QUATERNION,
    UNNAMED,
    Layout,
    find_layout,
)
from quadgame.drivers.mocap.formats.settings import RecordingSettings
from quadgame.drivers.mocap.formats.text_table import Cells, TextTable
from quadgame.drivers.mocap.quaternions import from_euler_xyz
from quadgame.drivers.mocap.transform import UNIT_LENGTH_TOLERANCE, Transform
from quadgame.errors import InputError, suggest

Floats = NDArray[np.float64]

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "days": 86400.0}
PLAUSIBLE_STEP_S = (0.0004, 0.5)  # between rows whose time has no stated unit
PLAUSIBLE_METRES = 20.0  # for positions with no stated unit
MAX_REPEATED_SHARE = 0.2  # of rows with the time of the row before


class Run(NamedTuple):
    label: str  # from the run column; empty without one
    times: Floats  # s from its first frame, rising
    poses: dict[str, Floats]  # by body: a row per frame of x y z, then qx qy qz qw if known; NaN if not seen

    def frames(self) -> Iterator[list[tuple[str, list[float]]]]:
        for index in range(len(self.times)):
            yield [(name, poses[index].tolist()) for name, poses in self.poses.items()]


def read_runs(settings: RecordingSettings) -> list[Run]:
    """The poses that a bridge would publish: in metres, in the field's frame. A 2-D table lies at z = 0."""
    settings, runs = read_raw(settings)
    place = Transform(settings)
    for run in runs:
        for index, bodies in enumerate(run.frames()):
            placed = place(bodies)
            for name, poses in run.poses.items():
                poses[index] = placed.get(name, np.nan)
    return runs


def read_raw(settings: RecordingSettings) -> tuple[RecordingSettings, list[Run]]:
    """The settings completed with the file's axes and units, and its runs in those. Raises InputError."""
    table = TextTable(settings.path)
    layout = find_layout(table, settings.columns)
    clock = next((key for key in ("time", "dt", "frame") if key in layout.general), None)
    numeric = {key: layout.general[key] for key in (clock, "visible", "occluded") if key in layout.general}
    columns = sorted(
        {*numeric.values(), *(column for body in layout.bodies.values() for column in body.values())}
    )
    cells = table.read(layout.first_row, layout.width, {*columns, *layout.general.values()})
    numbers = cells.numbers(columns)
    numbers[np.isinf(numbers)] = np.nan
    values = dict(zip(columns, numbers.T, strict=True))

    stamps = values[numeric[clock]] if clock else np.arange(len(numbers), dtype=float)
    usable = ~np.isnan(stamps) & (numbers.any(axis=1) | (clock is None))  # a row of zeros has no time either
    poses = {name: _poses(settings, layout, name, values) for name in layout.bodies}
    for pose in poses.values():
        if "visible" in numeric:
            pose[~(values[numeric["visible"]] > 0)] = np.nan
        if "occluded" in numeric:
            pose[values[numeric["occluded"]] > 0] = np.nan
    runs = [
        _run(settings, layout, cells, label, rows, stamps, poses, clock == "dt")
        for label, rows in _rows_by_run(settings, layout, cells, usable).items()
    ]
    seconds = _seconds_per_stamp(settings, layout, clock, runs)
    if all(np.isnan(pose).all() for pose in poses.values()):
        raise InputError(f"{settings.path}: every row's position is empty, NaN or zero; check the columns")
    units = settings.units or layout.units or _metres_if_plausible(settings, poses)
    completed = settings.model_copy(update={"units": units, "axes": settings.axes or layout.axes})
    return completed, [run._replace(times=run.times * seconds) for run in runs]


def _poses(settings: RecordingSettings, layout: Layout, name: str, values: dict[int, Floats]) -> Floats:
    body = layout.bodies[name]
    if "x" not in body or "y" not in body:
        raise InputError(f"{settings.path}: {name or 'the body'} has no position; export positions too")
    flat = np.zeros_like(values[body["x"]])
    position = np.column_stack([values[body[axis]] if axis in body else flat for axis in POSITION])
    seen = np.isfinite(position).all(axis=1) & position.any(axis=1)
    position[~seen] = np.nan
    if not (parts := [values[body[key]] for key in QUATERNION if key in body]):
        return position
    attitude = np.column_stack(parts)
    if layout.angles and len(parts) == 3:
        angles = attitude if layout.angles == "helical_rad" else np.radians(attitude)
        if layout.angles == "euler_deg":
            attitude = np.array([from_euler_xyz(*row) for row in angles.tolist()]).reshape(-1, 4)
        else:  # the axis, scaled by the angle
            half = np.linalg.norm(angles, axis=1, keepdims=True) / 2
            attitude = np.hstack([angles * np.sinc(half / np.pi) / 2, np.cos(half)])
    squared = (attitude[seen] ** 2).sum(axis=1)
    rotations = np.count_nonzero(abs(squared - 1) < UNIT_LENGTH_TOLERANCE)
    if (
        attitude.shape[1] < 4
        or rotations < 0.9 * np.count_nonzero(squared > 0)
        or rotations == 0 < len(squared)
    ):
        if layout.assumed_tum:
            raise InputError(
                f"{settings.path}: has no headings and is not TUM's t x y z qx qy qz qw; {NAME_COLUMNS}"
            )
        numbers = ", ".join(str(body[key] + 1) for key in QUATERNION if key in body)
        raise InputError(
            f"{settings.path}: columns {numbers} are no unit quaternion; name qx to qw in `columns`, "
            "or play positions only with `columns: {qw: null}`"
        )
    return np.hstack([position, attitude])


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


def _run(
    settings: RecordingSettings,
    layout: Layout,
    cells: Cells,
    label: str,
    row_list: list[int],
    stamps: Floats,
    poses: dict[str, Floats],
    stamps_are_steps: bool,
) -> Run:
    """With a name column, each body has rows of its own, and rows with one time make a frame."""
    rows = np.array(row_list)
    tracks = {name or settings.body: (np.arange(len(rows)), pose) for name, pose in poses.items()}
    if "name" in layout.general and list(poses) == [UNNAMED]:
        names = np.array(cells.texts[layout.general["name"]])[rows]
        tracks = {
            name or settings.body: (np.flatnonzero(names == name), poses[UNNAMED])
            for name in dict.fromkeys(names.tolist())
        }
    stamps = np.cumsum(stamps[rows]) if stamps_are_steps else stamps[rows]
    times, frame_of = np.unique(stamps, return_inverse=True)
    if len(times) * len(tracks) > 50 * max(len(rows) * len(poses), 10_000):
        raise InputError(f"{settings.path}: {len(tracks)} bodies are too many; try `columns: {{name: null}}`")
    framed = {}
    for name, (own, pose) in tracks.items():
        _check_order(settings, layout, stamps[own], cells.lines[rows[own]])
        framed[name] = np.full((len(times), pose.shape[1]), np.nan)
        frames, first = np.unique(frame_of[own], return_index=True)
        framed[name][frames] = pose[rows[own[first]]]
        twice = (framed[name][frame_of[own]] != pose[rows[own]]).any(axis=1)  # two poses at one time
        framed[name][frame_of[own][twice]] = np.nan
    return Run(label, times - times[0], framed)


def _check_order(
    settings: RecordingSettings, layout: Layout, stamps: Floats, lines: NDArray[np.int64]
) -> None:
    steps = np.diff(stamps)
    if (steps < 0).any():
        advice = (
            NAME_COLUMNS
            if layout.assumed_tum
            else "sort the rows, or name the run or name column in `columns`"
        )
        raise InputError(f"{settings.path}:{lines[1:][steps < 0][0]}: the time goes back; {advice}")
    if np.count_nonzero(steps == 0) > max(1, MAX_REPEATED_SHARE * len(steps)):
        raise InputError(
            f"{settings.path}:{lines[1:][steps == 0][0]}: many rows have the time of the row before; "
            "export it with more digits, or if they are several bodies, name the name column in `columns`"
        )


def _seconds_per_stamp(
    settings: RecordingSettings, layout: Layout, clock: str | None, runs: list[Run]
) -> float:
    steps = [np.diff(run.times) for run in runs if len(run.times) > 1]
    if not steps:
        raise InputError(
            f"{settings.path}: found no rows of time and position; a recording needs at least two"
        )
    if clock in (None, "frame"):
        if (rate_hz := settings.rate_hz or layout.rate_hz or 0) > 0:
            return 1 / rate_hz
        raise InputError(f"{settings.path}: found no time column; set `rate_hz`, or {NAME_COLUMNS}")
    if unit := settings.time_unit or layout.time_unit:
        return SECONDS[unit]
    step = float(np.median(np.concatenate(steps)))
    if not PLAUSIBLE_STEP_S[0] <= step <= PLAUSIBLE_STEP_S[1]:
        raise InputError(
            f"{settings.path}: the time rises by {step:.3g} a row, which is unlikely to be seconds; "
            f"set `time_unit` to one of {', '.join(SECONDS)}"
        )
    return 1.0


def _metres_if_plausible(settings: RecordingSettings, poses: dict[str, Floats]) -> str:
    reach = np.concatenate([abs(pose[:, :3]).max(axis=1) for pose in poses.values()])
    if np.count_nonzero(reach > PLAUSIBLE_METRES) > 0.01 * np.count_nonzero(reach > 0):
        raise InputError(
            f"{settings.path}: positions reach {np.nanmax(reach):.4g}, which is unlikely to be metres; "
            "set `units` to mm, cm or m"
        )
    return "m"
