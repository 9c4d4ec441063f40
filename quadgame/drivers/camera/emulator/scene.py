"""A rendered webcam over a table, with the faults that real ones have. A seed chooses the whole scene."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, cast

import cv2
import numpy as np

from quadgame.drivers.camera.calibration import Body
from quadgame.drivers.camera.emulator.paint import (
    Canvas,
    Colour,
    Optics,
    Shape,
    develop,
    noise_bank,
    paint,
    project,
)
from quadgame.drivers.camera.geometry import Picture, table_corners
from quadgame.drivers.camera.learn import Clicks
from quadgame.games.hockey.rules import HockeyRules

Motion = Sequence[float]  # x, y, vx, vy

SIZE = (640, 480)
HEIGHTS: dict[Body, float] = {"puck": 0.004, "blue": 0.02, "red": 0.02}  # of their tops
MARKER_HEIGHTS = {"puck": 0.002, "blue": 0.015, "red": 0.015}  # of the middle of their coloured parts

_RED, _ORANGE, _YELLOW = (0.03, 0.03, 0.62), (0.02, 0.2, 0.75), (0.04, 0.6, 0.7)
_GREEN, _CYAN, _BLUE = (0.08, 0.36, 0.04), (0.55, 0.5, 0.08), (0.5, 0.12, 0.03)
_WHITE, _ALUMINIUM, _BLACK, _WOOD = (0.7, 0.7, 0.7), (0.45, 0.44, 0.42), (0.02, 0.02, 0.02), (0.04, 0.12, 0.3)
_SKINS = ((0.25, 0.33, 0.55), (0.13, 0.21, 0.4), (0.04, 0.07, 0.15))
_WALL_HEIGHT, _BEAM_HEIGHT, _HAND_HEIGHT = 0.012, 0.06, 0.07


class Shot(NamedTuple):
    picture: Picture
    puck: tuple[float, float] | None  # where it was when the rows that show it were exposed
    puck_shows: float  # the share of it that nothing hides


class Scene:
    """`robots` are the sides with a gantry. A person's hand holds any other mallet."""

    def __init__(
        self, rules: HockeyRules, robots: Collection[str], seed: int, exposure_s: float = 0.001
    ) -> None:
        self._rules, self._robots = rules, robots
        self._rng = rng = np.random.default_rng([seed, 16])
        self.dark = rng.random() < 0.3  # a black table
        self.colours = {"puck": self._pick(_RED, _RED, _ORANGE, _YELLOW, _GREEN, _CYAN)}
        self.colours |= {"blue": self._pick(_BLUE, _BLUE, _GREEN, _RED), "red": self._pick(_RED, _ORANGE)}
        self._skin, self._sleeve = self._pick(*_SKINS), self._pick(_BLACK, _ALUMINIUM, (0.15, 0.06, 0.04))
        self._beam_colour, self._rods = self._pick(_BLACK, _ALUMINIUM), rng.random() < 0.4
        self._shadow, self._sun = (
            rng.uniform(0.25, 0.6),
            rng.uniform(-0.5, 0.5, 2),
        )  # m sideways for each m up
        self._flicker, self._mains_hz = rng.uniform(0.03, 0.2), rng.choice([50.02, 59.97])
        self._drift = rng.uniform(0, math.tau, 2)
        self._jpeg_quality = int(rng.integers(70, 90)) if rng.random() < 0.5 else 0  # or else YUYV
        self._noise = noise_bank(rng, rng.uniform(1.5, 4.0), SIZE[0])
        height, tilt = rules.length * rng.uniform(0.8, 1.2), rng.uniform(0, math.radians(25))
        bearing, barrel = rng.uniform(0, math.tau), rng.uniform(0, 0.25)
        self.optics = Optics(
            SIZE,
            height * np.array([math.tan(tilt) * math.cos(bearing), math.tan(tilt) * math.sin(bearing), 1]),
            rng.uniform(-0.06, 0.06),
            (-barrel, barrel * rng.uniform(0, 0.4)),
            rng.normal(0, 4, 2),
            np.column_stack([table_corners(rules.length + 0.04, rules.width + 0.04), np.zeros(4)]),
        )
        self._canvas = self._draw_table(exposure_s, readout_s=rng.uniform(0.004, 0.008))
        self._empty = self._canvas.light.copy()

    def set_up(self) -> tuple[Picture, Clicks]:
        """A still table, and a user's calibration of it: corners a pixel off, and a camera 1 cm off."""
        rules, rng = self._rules, self._rng
        home = rules.home[0]
        places = {"puck": (-0.09 * rules.length, -0.24 * rules.width), "blue": (home, 0), "red": (-home, 0)}
        picture = self.shoot(
            0.0, {body: (*place, 0, 0) for body, place in places.items()}, held=False
        ).picture
        corners = np.column_stack([table_corners(rules.length, rules.width), np.zeros(4)])
        bodies = {}
        for body, height in HEIGHTS.items():
            x, y = places[body]
            if body in self._robots:  # beside the beam, on the camera's side
                x += math.copysign(0.75 * rules.mallet_radius, self.optics.position[0] - x)
            bodies[body] = self.optics.project((x, y, height))[0].round().tolist()
        clicks = {
            "corners": (self.optics.project(corners) + rng.normal(0, 1, (4, 2))).tolist(),
            "bodies": bodies,
            "heights": MARKER_HEIGHTS,
            "camera_height": self.optics.position[2] + rng.normal(0, 0.01),
        }
        return picture, Clicks.model_validate(clicks)

    def shoot(
        self,
        time: float,
        bodies: Mapping[str, Motion],
        hand: Motion | None = None,
        held: bool = True,
        covered: Collection[str] = (),
    ) -> Shot:
        """`hand` reaches in over the nearer side wall. Without `held`, people have let go of their mallets.

        A plate on its carriage hides each mallet in `covered`.
        """
        canvas, rules = self._canvas, self._rules
        np.copyto(canvas.light, self._empty)
        canvas.traced.fill(0)
        shapes = []
        if (puck := bodies.get("puck")) is not None:
            top = _moving(puck, HEIGHTS["puck"], rules.puck_radius, self.colours["puck"])._replace(traced=1.0)
            shapes += [top._replace(height=0.0, colour=_darker(top.colour)), top._replace(gloss=0.1)]
        for side in ("blue", "red"):
            if side in bodies:
                shapes += self._mallet(side, bodies[side], held)
        shapes += [_moving(bodies[side], 0.03, 1.25 * rules.mallet_radius, _BLACK) for side in covered]
        if hand is not None:
            shapes += self._hand(hand, 0.0, math.copysign(1.0, hand[1]))
        for shape in shapes:
            if shape.radius > 0.01 and shape.height:
                paint(canvas, self._shadow_of(shape))
        areas = [paint(canvas, shape) for shape in sorted(shapes, key=lambda shape: shape.height)]
        picture = self._expose(time)
        if puck is None:
            return Shot(picture, None, 0.0)
        x, y, vx, vy = puck
        delay = 0.0
        for _ in range(3):
            _, row = project(self.optics.packed, x + vx * delay, y + vy * delay, HEIGHTS["puck"])
            delay = canvas.readout_s * (row / SIZE[1] - 0.5)
        return Shot(picture, (x + vx * delay, y + vy * delay), float(canvas.traced.sum()) / max(areas[1], 1))

    def _pick(self, *colours: Colour) -> Colour:
        blue, green, red = (
            colours[self._rng.integers(len(colours))] * self._rng.uniform(0.9, 1.1, 3)
        ).tolist()
        return blue, green, red

    def _mallet(self, side: str, motion: Motion, held: bool) -> list[Shape]:
        rules = self._rules
        disc = _moving(motion, HEIGHTS[cast(Body, side)], rules.mallet_radius, self.colours[side])
        shapes = [disc._replace(height=0.01, colour=_darker(disc.colour)), disc._replace(gloss=0.1)]
        if side not in self._robots:
            shapes.append(disc._replace(height=0.05, radius=0.4 * disc.radius, colour=_darker(disc.colour)))
            outwards = 1.0 if side == "red" else -1.0
            grip = (motion[0] + outwards * 0.03, *motion[1:])
            return shapes + (self._hand(grip, outwards, 0.0) if held else [])
        beam = disc._replace(y=0.0, vy=0.0, height=_BEAM_HEIGHT, half_y=rules.width / 2 + 0.05)
        beam = beam._replace(radius=0.011, colour=self._beam_colour)
        if self._rods:
            shapes += [beam._replace(x=beam.x + aside, radius=0.004) for aside in (-0.014, 0.014)]
            shapes.append(beam._replace(radius=0.002, colour=_BLACK))
        else:
            shapes.append(beam)
        return [
            *shapes,
            disc._replace(height=_BEAM_HEIGHT + 0.005, radius=0.016, half_y=0.012, colour=_BLACK),
        ]

    def _hand(self, motion: Motion, arm_x: float, arm_y: float) -> list[Shape]:
        """A palm with fingers, a wrist and a sleeve. (arm_x, arm_y) points towards the shoulder."""
        palm = _moving(motion, _HAND_HEIGHT, 0.036, self._skin)

        def part(along: float, aside: float, half_length: float, radius: float) -> Shape:
            x, y = palm.x + along * arm_x - aside * arm_y, palm.y + along * arm_y + aside * arm_x
            return palm._replace(
                x=x, y=y, half_x=half_length * arm_x, half_y=half_length * arm_y, radius=radius
            )

        fingers = [part(-0.04, aside, 0.02, 0.008) for aside in (-0.027, -0.009, 0.009, 0.027)]
        return [
            *fingers,
            palm,
            part(0.07, 0, 0.04, 0.026),
            part(0.3, 0, 0.16, 0.04)._replace(colour=self._sleeve),
        ]

    def _shadow_of(self, shape: Shape) -> Shape:
        x, y = (np.array(shape[:2]) + shape.height * self._sun).tolist()
        share = 1 - math.sqrt(1 - self._shadow)  # most shadows here are two, one upon the other
        return shape._replace(x=x, y=y, height=0.0, shadow=share, softness=0.15 * shape.height)

    def _draw_table(self, exposure_s: float, readout_s: float) -> Canvas:
        rules, rng, optics = self._rules, self._rng, self.optics
        end, side = rules.length / 2, rules.width / 2

        def beyond_walls(height: float, margin: float = 0.0) -> np.ndarray:
            x, y = np.moveaxis(optics.position[:2] + (optics.position[2] - height) * optics.slopes, -1, 0)
            depth = np.maximum(abs(x) - end, abs(y) - side) - margin
            return cast(np.ndarray, np.clip(0.5 + depth * optics.focal / optics.position[2] / 1.8, 0, 1))

        x, y = np.moveaxis(optics.position[:2] + optics.position[2] * optics.slopes, -1, 0)
        lamp_x, lamp_y = rng.uniform(-0.6, 0.6, 2) * (end, side)
        lamp = rng.uniform(0.8, 1.1) / (1 + ((x - lamp_x) ** 2 + (y - lamp_y) ** 2) / rules.length**2) ** 1.5
        glare = np.zeros_like(lamp)
        for _ in range(2):  # strip lights, each with a saturated core and a wide halo
            at_x, at_y = rng.uniform(-0.8, 0.8, 2) * (end, side)
            distance = np.hypot(x - at_x, np.maximum(abs(y - at_y) - rng.uniform(0.02, 0.1), 0))
            glare += rng.uniform(0.6, 1.5) * np.exp(-((distance / 0.02) ** 2)) + 0.15 * np.exp(
                -distance / 0.05
            )
        surface = self._pick(_BLACK if self.dark else _WHITE)
        light = lamp[..., None] * (np.array(surface) + np.mean(surface) * 3) / 4 + glare[..., None]
        top, foot = beyond_walls(_WALL_HEIGHT), beyond_walls(0.0)
        layers = (light, np.zeros_like(lamp), lamp, glare, top)
        light, traced, lamp, glare, walls = (np.ascontiguousarray(layer, np.float32) for layer in layers)
        canvas = Canvas(
            light,
            traced,
            lamp,
            glare,
            walls,
            _WALL_HEIGHT,
            optics.slopes,
            optics.packed,
            exposure_s,
            readout_s,
        )
        line = Shape(0.0, 0.0, 0.0, 0.002, self.colours["puck"], gloss=1.0)
        markings = [line._replace(x=at * end, half_y=side) for at in (-0.35, 0.0, 0.35)]
        markings.append(line._replace(radius=0.3 * side, hole=0.3 * side - 0.004))
        for at_x, at_y in table_corners(1.3 * end, 1.1 * side).tolist():
            spot = line._replace(x=at_x, y=at_y, radius=0.007)
            markings += [spot, spot._replace(radius=0.2 * side, hole=0.2 * side - 0.004)]
        markings.append(line._replace(x=0.18 * end, y=0.7 * side, radius=rules.puck_radius))  # a puck's twin
        for marking in markings:
            paint(canvas, marking)
        rail = np.array(
            self._pick(_WHITE, _WOOD, _ALUMINIUM) if self.dark else self._pick(_BLACK, _WOOD, _BLUE)
        )
        floor = cv2.resize(rng.uniform(0.01, 0.2, (12, 16, 3)), SIZE, interpolation=cv2.INTER_NEAREST)
        for cover, colour in ((foot, 0.5 * rail), (top, rail), (beyond_walls(_WALL_HEIGHT, 0.035), floor)):
            light += cover[..., None] * (lamp[..., None] * colour - light)
        return canvas

    def _expose(self, time: float) -> Picture:
        canvas = self._canvas
        ripple_hz = 2 * self._mains_hz
        row_times = time + canvas.readout_s * np.linspace(-0.5, 0.5, SIZE[1])
        flicker = (
            self._flicker * np.sinc(ripple_hz * canvas.exposure_s) * np.sin(math.tau * ripple_hz * row_times)
        )
        daylight = 0.85 + 0.25 * math.sin(time / 5 + self._drift[0])
        warmth = 0.08 * math.sin(time / 8 + self._drift[1])
        tint = np.tile(np.array([1 - warmth, 1, 1 + warmth], np.float32), SIZE[0])
        gains = (daylight * (1 + flicker)).astype(np.float32)
        picture = develop(canvas.light, gains, tint, self._noise, self._rng.integers(1 << 30, size=SIZE[1]))
        if self._jpeg_quality:
            _, data = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, self._jpeg_quality])
            return cast(Picture, cv2.imdecode(data, cv2.IMREAD_COLOR))
        return cast(
            Picture, cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_YUYV), cv2.COLOR_YUV2BGR_YUYV)
        )


def _moving(motion: Motion, height: float, radius: float, colour: Colour) -> Shape:
    x, y, vx, vy = map(float, motion)
    return Shape(x, y, height, radius, colour, vx=vx, vy=vy)


def _darker(colour: Colour) -> Colour:
    return 0.6 * colour[0], 0.6 * colour[1], 0.6 * colour[2]
