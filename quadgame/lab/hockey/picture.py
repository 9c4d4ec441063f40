"""The table, the mallets and the puck with its forecast, for videos."""

import math

from quadgame.games.api import SIDES
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.video.moment import Moment
from quadgame.lab.video.sheet import Sheet, Span


class TablePicture:
    aspect = 16 / 9
    score_kind = ("goals",)
    score_room = (50, 170)  # each score lies between these distances from the middle

    def __init__(self, sheet: Sheet, rules: HockeyRules, across: Span, up: Span) -> None:
        """Draws all that does not move."""
        self._sheet, self._rules = sheet, rules
        end, edge, rim = rules.length / 2, rules.width / 2, 0.018 * rules.length
        self._outside = (-end - rim, end + rim), (-edge - rim, edge + rim)
        self._place = sheet.fit(*self._outside, across, up)
        sheet.box(*self._outside, fill="line")
        sheet.box((-end, end), (-edge, edge), fill="floor")
        sheet.line([(0, -edge), (0, edge)], "line", 3)
        sheet.disc((0, 0), 0.16 * rules.width, "line", 3)
        for side, turn in zip(SIDES, (-1, 1), strict=True):
            sheet.box((turn * end, turn * (end + rim)), (-rules.mouth / 2, rules.mouth / 2), fill=side)

    def score(self, moment: Moment, side: str) -> str:
        return f"{moment.latest(f'{side}_goals'):.0f}"

    def draw(self, moment: Moment) -> None:
        sheet, rules = self._sheet, self._rules
        sheet.map(*self._outside, *self._place)
        for side in SIDES:
            (x, y), fresh = moment.pose(side, "x", "y")
            if not math.isnan(x):
                color = side if fresh else "faint"
                sheet.trail(moment.path(side, 0.4), side, 3)
                sheet.disc((x, y), rules.mallet_radius, color, 4, (color, 0.8))
                sheet.disc((x, y), rules.mallet_radius / 2, ("page", 0.5), 3, color)
        sheet.trail(moment.path("puck", 0.6, top_speed=8 * rules.length), "puck", 5)  # a serve is a jump
        (x, y), fresh = moment.pose("puck", "x", "y")
        if fresh:
            for number in range(1, 5):
                ahead = [moment.latest(f"forecast{number}_{axis}") for axis in "xy"]
                if abs(ahead[0]) < rules.length / 2:
                    sheet.disc(ahead, rules.puck_radius / 4, fill=("forecast", 1 - number / 7))
            sheet.disc((x, y), rules.puck_radius, fill="puck")
