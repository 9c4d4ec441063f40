"""The calibration file, which `quadgame calibrate-camera` writes."""

import base64
import binascii
import io
import textwrap
from pathlib import Path
from typing import Annotated, Literal, cast

import cv2
import numpy as np
from pydantic import Field, ValidationError, ValidationInfo, field_validator
from ruamel.yaml import YAML

from quadgame.drivers.camera.geometry import Geometry, Lens, Picture
from quadgame.errors import InputError
from quadgame.settings import Positive, Settings
from quadgame.yaml_file import problems_in, read_document

Body = Literal["puck", "blue", "red"]
Point = tuple[float, float]
Level = Annotated[int, Field(ge=0, le=255)]
Side = Annotated[int, Field(ge=32, le=4096)]

_PICTURE_BYTES = 60_000  # keeps the file within the size that a YAML file may have here
_HEADER = """\
# Written by `quadgame calibrate-camera`. Run that again after moving the camera or changing a marker.
# Lengths are in metres, and `corners` in pixels. `picture` is the empty table, as a JPEG in base64.
"""


class Marker(Settings):
    """The round patch of colour by which a body is known."""

    rgb: tuple[Level, Level, Level]
    radius: Annotated[float, Field(ge=0.003, le=0.2)]
    height: Annotated[float, Field(ge=0, le=0.3)] = 0.0  # of its middle, above the surface
    rim: Annotated[float, Field(ge=0, le=0.6)] = 0.0  # the height of its coloured side; 0 for a sticker


class Calibration(Settings):
    size: tuple[Side, Side]  # of the picture
    table: tuple[
        Annotated[float, Field(ge=0.2, le=5)], Annotated[float, Field(ge=0.1, le=5)]
    ]  # length, width
    corners: tuple[Point, Point, Point, Point]
    lens: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    camera: tuple[float, float, Annotated[float, Field(gt=0.3)]]  # its position
    markers: dict[Body, Marker]
    reach: dict[Literal["blue", "red"], Point] = Field(default={})  # least and greatest x that a robot sweeps
    carriage_radius: Positive = 0.08  # what moves within this distance of a robot's mallet is the robot
    picture: str

    @field_validator("corners")
    @classmethod
    def _convex(cls, corners: tuple[Point, ...]) -> tuple[Point, ...]:
        check_corners(corners)
        return corners

    @field_validator("markers")
    @classmethod
    def _has_puck(cls, markers: dict[Body, Marker]) -> dict[Body, Marker]:
        if "puck" not in markers:
            raise ValueError("has no puck; run `quadgame calibrate-camera` again")
        return markers

    @field_validator("picture")
    @classmethod
    def _decodes(cls, text: str, info: ValidationInfo) -> str:
        picture = _decode(text)
        if picture is None or picture.shape[1::-1] != info.data.get("size", picture.shape[1::-1]):
            raise ValueError("is damaged, or not of the stated size; run `quadgame calibrate-camera` again")
        return text

    def geometry(self) -> Geometry:
        return Geometry(Lens(self.size, self.lens), self.corners, self.table, self.camera)

    def empty_table(self) -> Picture:
        return cast(Picture, _decode(self.picture))

    def as_yaml(self) -> bytes:
        yaml, text = YAML(typ="safe", pure=True), io.StringIO()
        yaml.representer.sort_base_mapping_type_on_output = False
        yaml.dump(self.model_dump(mode="json", exclude={"picture"}), text)
        picture = textwrap.indent(self.picture, "  ")
        return f"{_HEADER}{text.getvalue()}picture: |\n{picture}".encode()


def read_calibration(path: Path) -> Calibration:
    if not path.exists():
        raise InputError(f"there is no calibration {path}; make it with `quadgame calibrate-camera`")
    document = read_document(path)
    try:
        calibration = Calibration.model_validate(document.data)
    except ValidationError as error:
        document.problems += problems_in(error)
    document.raise_problems()
    return calibration


def check_corners(corners: tuple[Point, ...]) -> None:
    """Raises ValueError unless they go round a table, in either direction."""
    outline = np.array(corners, np.float32)
    if abs(outline).max() > 1e5 or not cv2.isContourConvex(outline) or cv2.contourArea(outline) < 1000:
        raise ValueError(
            "the corners do not go round a table; give them in the order -x-y, +x-y, +x+y, -x+y, in pixels"
        )


def encode_picture(picture: Picture) -> str:
    for quality in (92, 85, 70, 50, 30, 15, 5):
        _, data = cv2.imencode(
            ".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
        )
        if len(data) <= _PICTURE_BYTES:
            break
    return base64.encodebytes(data.tobytes()).decode()


def _decode(text: str) -> Picture | None:
    try:
        data = np.frombuffer(base64.b64decode(text), np.uint8)
        return cast("Picture | None", cv2.imdecode(data, cv2.IMREAD_COLOR))
    except (binascii.Error, ValueError, cv2.error):
        return None
