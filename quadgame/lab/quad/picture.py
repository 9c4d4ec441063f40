"""The flying field from above, and the drones' heights beside it, for videos."""

import math

import numpy as np

from quadgame.games.api import SIDES
from quadgame.games.quad.rules import QuadRules
from quadgame.lab.video.moment import WINDOW_S, Moment
from quadgame.lab.video.sheet import Sheet, Span

_GAUGE_WIDTH, _GAUGE_GAP = 130, 70
_RING = np.linspace(0, 2 * math.pi, 91)
_CONE = np.linspace(-math.pi / 6, math.pi / 6, 13)


class FieldPicture:
    aspect = 4 / 3
    score_kind = ("mean cost", "lower is better")
    score_room = (85, 255)  # each score lies between these distances from the middle

    def __init__(self, sheet: Sheet, rules: QuadRules, across: Span, up: Span) -> None:
        """Draws all that does not move."""
        self._sheet, self._rules = sheet, rules
        xs, ys, zs = rules.x_range, rules.y_range, rules.z_range
        self._place = sheet.fit(xs, ys, (across[0], across[1] - _GAUGE_WIDTH - _GAUGE_GAP), up)
        sheet.box(xs, ys, "line", "floor")
        for x in np.arange(math.floor(2 * xs[0] + 1) / 2, xs[1], 0.5):
            sheet.line([(x, y) for y in ys], ("line", 0.45), 1)
        for y in np.arange(math.floor(2 * ys[0] + 1) / 2, ys[1], 0.5):
            sheet.line([(x, y) for x in xs], ("line", 0.45), 1)
        for obstacle, box in zip(rules.obstacles, rules.keep_outs(), strict=True):
            tall, (x, y), (length, width, _) = math.isinf(box[4]), obstacle.centre, obstacle.size
            inside = np.clip(box[:2], *xs).tolist(), np.clip(box[2:4], *ys).tolist()
            sheet.box(*inside, ("warning", 0.6), ("warning", 0.14 if tall else 0.07), dashed=not tall)
            sheet.box((x - length / 2, x + length / 2), (y - width / 2, y + width / 2), fill="faint")

        ceiling = self._use_gauge()
        sheet.box((0, 1), zs, "line", "floor")
        for order, (obstacle, box) in enumerate(zip(rules.obstacles, rules.keep_outs(), strict=True)):
            left, share = 0.43 + 0.14 * order / len(rules.obstacles), 0.12 / len(rules.obstacles)
            sheet.box((left, left + share), (0, min(obstacle.size[2], zs[1])), fill="faint")
            sheet.line([(0, box[4]), (1, box[4])], ("warning", 0.6), dashed=True)
        sheet.line([(0, 0), (1, 0)], "faint")
        for z in (0, *zs):
            sheet.text(f"{z:.1f}", (-0.07, z), align="right")
        sheet.text("height, m", (0.5, 0.96 * ceiling))

    def score(self, moment: Moment, side: str) -> str:
        cost = moment.latest(f"{side}_mean_cost")
        return "" if math.isnan(cost) else f"{cost:z.2f}"

    def draw(self, moment: Moment) -> None:
        sheet, rules = self._sheet, self._rules
        sheet.map(rules.x_range, rules.y_range, *self._place)
        for side in SIDES:
            sheet.trail(moment.path(side, WINDOW_S), side, 5)
        for side in SIDES:
            self._draw_drone(moment, side)
        self._use_gauge()
        for side, middle in zip(SIDES, (0.22, 0.78), strict=True):
            (z,), fresh = moment.pose(side, "z")
            sheet.line([(middle, 0), (middle, z)], (side if fresh else "faint", 0.4))
            sheet.line([(middle - 0.15, z), (middle + 0.15, z)], side if fresh else "faint", 9)

    def _use_gauge(self) -> float:
        """Maps the sheet to the heights beside the field. Returns the greatest."""
        (_, right), up = self._place
        ceiling, left = 1.1 * self._rules.z_range[1], right + _GAUGE_GAP
        self._sheet.map((0, 1), (0, ceiling), (left, left + _GAUGE_WIDTH), up)
        return ceiling

    def _draw_drone(self, moment: Moment, side: str) -> None:
        (x, y, yaw), fresh = moment.pose(side, "x", "y", "yaw")
        if math.isnan(x):
            return
        sheet, color, capture = self._sheet, side if fresh else "faint", self._rules.capture

        def at(distance: float, angle: float) -> tuple[float, float]:
            return x + distance * math.cos(yaw + angle), y + distance * math.sin(yaw + angle)

        glow = 0.4 if moment.latest(f"{side}_on_tail") == 1 else 0.14
        sheet.line([(x, y), *(at(0.6, angle) for angle in _CONE)], fill=(color, glow))
        if capture and capture.by in (side, "either"):
            ring = np.array([at(capture.range, angle) for angle in _RING])
            low, high = np.transpose([self._rules.x_range, self._rules.y_range])
            ring[((ring < low) | (ring > high)).any(axis=1)] = math.nan  # so that it stays on the field
            sheet.line(ring, (color, 0.4), 1.5)
        for corner in (1, 3, 5, 7):
            sheet.line([(x, y), rotor := at(0.15, corner * math.pi / 4)], color, 4)
            sheet.disc(rotor, 0.075, color, 2.5, (color, 0.25))
        sheet.line([at(0.14, 0), at(0.08, 2.4), at(0.08, -2.4)], fill=color)
        if not fresh:
            sheet.text("not tracked", (x, y - 0.3), "warning")
