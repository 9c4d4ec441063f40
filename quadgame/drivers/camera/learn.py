"""Makes a calibration from one picture and a user's clicks."""

import contextlib
import itertools
from collections.abc import Collection
from typing import Annotated, NamedTuple, cast

import cv2
import numpy as np
from pydantic import Field

from quadgame.drivers.camera.calibration import (
    Body,
    Calibration,
    Marker,
    Point,
    check_corners,
    encode_picture,
)
from quadgame.drivers.camera.disc import Sighting, find_near
from quadgame.drivers.camera.geometry import Floats, Geometry, Lens, Picture, table_corners
from quadgame.drivers.camera.glare import is_in_glare, without_glare
from quadgame.drivers.camera.patch import View
from quadgame.drivers.camera.tracker import Tracker, target_of
from quadgame.drivers.camera.walls import WallFit, fit_walls
from quadgame.errors import InputError
from quadgame.games.hockey.rules import HockeyRules
from quadgame.settings import Settings

NAMES = {"puck": "the puck", "blue": "blue's mallet", "red": "red's mallet"}

_CARRIAGE_MARGIN = 0.045  # m by which a carriage may stand out from its mallet, as the camera sees it
_LEAST_RADIUS_PX = 3.0
_INDEPENDENT_POINTS = 10  # of an outline; neighbours share their errors
_WHITER = 40  # levels above a marker, from which a pixel is glare on the table and no part of the marker


class Clicks(Settings):
    """What a user says of the picture. Places are in pixels, and heights in metres above the surface."""

    corners: tuple[Point, Point, Point, Point]
    bodies: dict[Body, Point]
    heights: dict[Body, Annotated[float, Field(ge=0, le=0.3)]] = Field(default={})
    camera_height: Annotated[float, Field(gt=0.3, le=10)] | None = None


class Learned(NamedTuple):
    calibration: Calibration
    walls: WallFit
    sightings: dict[str, Sighting]  # in the picture that it was made from


def learn(picture: Picture, clicks: Clicks, rules: HockeyRules, robots: Collection[str]) -> Learned:
    """`robots` are the sides within whose reach hands are looked for."""
    size, table = (picture.shape[1], picture.shape[0]), (rules.length, rules.width)
    if not 32 <= min(size) <= max(size) <= 4096:
        raise InputError(f"the picture is {size[0]} x {size[1]}; its sides must be from 32 to 4096 pixels")
    if "puck" not in clicks.bodies:
        raise InputError("the puck was not shown; point at it")
    try:
        check_corners(clicks.corners)
    except ValueError as error:
        raise InputError(str(error)) from None
    walls = fit_walls(picture, np.array(clicks.corners), table)
    lens = Lens(size, walls.lens)
    x, y, height = Geometry(lens, walls.corners, table).locate_camera(clicks.camera_height)
    camera = round(x, 4), round(y, 4), max(round(height, 4), 0.31)
    geometry = Geometry(lens, walls.corners, table, camera)
    _check_place("puck", clicks.bodies["puck"], size, geometry, rules)
    _check_order(picture, clicks, rules, geometry, Geometry(lens, np.roll(walls.corners, 1, axis=0), table))
    markers, covered, in_glare = {}, np.zeros(picture.shape[:2], np.uint8), set()
    for body, click in clicks.bodies.items():
        radius = rules.puck_radius if body == "puck" else rules.mallet_radius
        _check_place(body, click, size, geometry, rules)
        markers[body], seen = _learn_marker(
            picture, geometry, body, click, radius, clicks.heights.get(body, 0)
        )
        if is_in_glare(*_surroundings(picture, geometry, table, seen, radius, markers[body].height)):
            markers[body] = without_glare(markers[body])
            in_glare.add(body)
        for level in (0.0, markers[body].height):
            _fill(covered, geometry, seen[:2], 1.25 * max(radius, markers[body].radius), level, 255)
    empty = cv2.inpaint(cv2.medianBlur(picture, 3), covered, 3, cv2.INPAINT_TELEA)
    calibration = Calibration.model_validate(
        {
            "size": size,
            "table": table,
            "corners": walls.corners.round(2).tolist(),
            "lens": np.round(walls.lens, 5).tolist(),
            "camera": camera,
            "markers": markers,
            "reach": reach_of(rules, robots),
            "carriage_radius": round(rules.mallet_radius + _CARRIAGE_MARGIN, 4),
            "picture": encode_picture(cast(Picture, np.where(covered[..., None], empty, picture))),
        }
    )
    sightings = Tracker(calibration).track(picture, 0.0)
    for body in markers.keys() - sightings.keys():
        if body in in_glare:
            raise InputError(
                f"{NAMES[body]} seems to lie in a lamp's reflection, which hides its colour; "
                "move it out of the glare, or move the lamp"
            )
        raise InputError(
            f"{NAMES[body]} cannot be told from what is round it; move it to a clear part of the table, "
            "or give it a round marker of a strong colour that nothing else has"
        )
    return Learned(calibration, walls, sightings)


def reach_of(rules: HockeyRules, robots: Collection[str]) -> dict[str, Point]:
    """For each robot, the least and the greatest x at which a hand is in its way."""
    end, front = rules.length / 2, round(rules.reach[1] + rules.mallet_radius, 4)
    return {side: (-end, front) if side == "blue" else (-front, end) for side in robots}


def _check_order(
    picture: Picture, clicks: Clicks, rules: HockeyRules, given: Geometry, turned: Geometry
) -> None:
    """With the table's length and width crossed, the puck is far from round."""

    def outline(geometry: Geometry) -> float:
        with contextlib.suppress(InputError):
            return _learn_marker(picture, geometry, "puck", clicks.bodies["puck"], rules.puck_radius, 0.0)[
                1
            ].outline
        return 0.0

    if (as_given := outline(given)) < 0.7 and outline(turned) > max(as_given + 0.3, 0.5):
        raise InputError(
            "the order of the corners is wrong: from the first to the second is the table's length"
        )


def _check_place(body: str, click: Point, size: Point, geometry: Geometry, rules: HockeyRules) -> None:
    x, y = geometry.to_table(click)
    where = f"{NAMES[body]}, at pixel {click[0]:g},{click[1]:g},"
    if not (0 <= click[0] < size[0] and 0 <= click[1] < size[1]):
        raise InputError(f"{where} is outside the picture of {size[0]} x {size[1]}; count from its top left")
    if abs(x) > 0.55 * rules.length or abs(y) > 0.55 * rules.width:
        raise InputError(f"{where} is off the table; check that place and the corners")
    if (body == "blue" and x > 0) or (body == "red" and x < 0):
        raise InputError(
            f"{where} is in the other side's half; the first and last corners are at blue's end (-x)"
        )


def _learn_marker(
    picture: Picture, geometry: Geometry, body: str, click: Point, body_radius: float, height: float
) -> tuple[Marker, Sighting]:
    """Measures the marker's radius, as it may be a sticker, or a puck with a rim of another colour."""
    place = geometry.to_table(click, height)
    middle, around = np.zeros((2, *picture.shape[:2]), np.uint8)
    _fill(middle, geometry, place, 0.25 * body_radius, height, 1)
    _fill(around, geometry, place, 3 * body_radius, height, 1)
    _fill(around, geometry, place, 1.3 * body_radius, height, 0)  # or it may be the median, next to glare
    blue, green, red = np.median(picture[middle > 0], axis=0).astype(int).tolist()
    plain = np.empty_like(picture)
    plain[:] = np.median(picture[around > 0], axis=0)
    white = picture.min(axis=2, keepdims=True)
    np.maximum(plain, white, out=plain, where=white > min(red, green, blue) + _WHITER)
    view = View(picture, plain, np.ones(3), geometry.packed, np.zeros((2, 4)))
    pixel = float(np.linalg.norm(geometry.to_table(np.add(click, 0.5**0.5), height) - place))
    fits = []
    radii = (body_radius * 1.015 ** np.arange(-85, 26)).round(5).tolist()
    rims = [0.0] if body == "puck" else np.unique(np.linspace(0, 2 * height, 10).round(4)).tolist()
    for radius, rim in itertools.product(radii, rims):
        # Only a marker as wide as its mallet can go on down the side.
        if radius > max(_LEAST_RADIUS_PX * pixel, 0.003, 0.85 * body_radius if rim else 0.0):
            marker = Marker(rgb=(red, green, blue), radius=min(radius, 0.2), height=height, rim=rim)
            seen = find_near(view, target_of(body, marker), float(click[0]), float(click[1]), False)
            if seen.outline and np.hypot(*(place - seen[:2])) < 1.1 * radius:
                # A part of an outline fits many radii, and then the body's own is the likeliest.
                doubt = 0.3 * (1.05 - seen.outline) * abs(np.log(radius / body_radius))
                arc = seen.outline * min(radius / body_radius, 1.0)
                fits.append((arc - 5 * seen.error / body_radius - doubt, marker, seen))
    if not fits:
        raise InputError(
            f"no round marker shows at pixel {click[0]:g},{click[1]:g}, where {NAMES[body]} should be; "
            "point at its coloured part, with at least half of it in view and out of glare. Also check "
            "the corners, and the sizes under `rules`"
        )
    _, marker, seen = max(fits, key=lambda fit: fit[0])
    return _with_rim(marker, seen, [fit[1:] for fit in fits]) if len(rims) > 1 else marker, seen


def _with_rim(best: Marker, seen: Sighting, fits: list[tuple[Marker, Sighting]]) -> Marker:
    """A rim changes only how closely an outline fits, and that little. So all close fits are averaged."""
    sizes, errors = zip(
        *(
            ((marker.radius, marker.rim), other.error)
            for marker, other in fits
            if other.outline > seen.outline - 0.1 and abs(marker.radius / best.radius - 1) < 0.08
        ),
        strict=True,
    )
    weights = (min(errors) / np.array(errors)) ** _INDEPENDENT_POINTS
    radius, rim = np.average(sizes, axis=0, weights=weights).round(5).tolist()
    return best.model_copy(update={"radius": radius, "rim": rim})


def _surroundings(
    picture: Picture, geometry: Geometry, table: Point, seen: Sighting, radius: float, height: float
) -> tuple[Picture, Picture]:
    """The pixels of the playing surface in a ring round a body, and those of the whole surface."""
    ring, surface = np.zeros((2, *picture.shape[:2]), np.uint8)
    _fill(ring, geometry, seen[:2], 1.7 * radius, height, 1)
    _fill(ring, geometry, seen[:2], 1.2 * radius, height, 0)
    cv2.fillPoly(surface, [geometry.to_pixels(table_corners(*table)).round().astype(np.int32)], 1)
    return picture[ring & surface > 0], picture[surface > 0]


def circle(geometry: Geometry, centre: Floats | Point, radius: float, height: float) -> Floats:
    """Its outline, in pixels."""
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    return geometry.to_pixels(
        np.add(centre, radius * np.column_stack([np.cos(angles), np.sin(angles)])), height
    )


def _fill(
    mask: Picture, geometry: Geometry, centre: Floats | Point, radius: float, height: float, value: int
) -> None:
    cv2.fillPoly(mask, [circle(geometry, centre, radius, height).round().astype(np.int32)], value)
