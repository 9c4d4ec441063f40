"""One picture of a game: its field, and above it the players, the score and a caption."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadgame.games.api import SIDES, Game, Rules
from quadgame.lab.video.moment import Moment
from quadgame.lab.video.sheet import HEIGHT, Sheet

_MARGIN = 24
_SCORE_AT, _CAPTION_AT = HEIGHT - 50, 26  # heights
_FIELD = (54, HEIGHT - 104)


class Picture:
    def __init__(self, game: Game, rules: Rules, height: int = HEIGHT) -> None:
        kind = game.part("picture")
        self._roles, self._sheet = list(game.bodies), Sheet(kind.aspect, height)
        self._field: Any = kind(self._sheet, rules, (_MARGIN, self._sheet.width - _MARGIN), _FIELD)
        self._sheet.keep_background()

    def of_poses(self, poses: Mapping[str, Sequence[float]]) -> NDArray[np.uint8]:
        """The field alone, with the bodies at x, y and, for drones, z and yaw. Returns RGB, row by row."""
        rows = {"time": np.zeros(1)}
        for role in self._roles:
            pose = (*poses.get(role, ()), *[math.nan] * 5)
            names = ("x", "y", "z", "yaw", "rejected")
            rows |= {
                f"{role}_{name}": np.array([value], float) for name, value in zip(names, pose, strict=False)
            }
        self._sheet.clear()
        self._field.draw(Moment(0.0, rows))
        return self._sheet.rgba()[..., :3].copy()

    def of_moment(
        self, moment: Moment, names: Mapping[str, str], clock: str, caption: str, color: str
    ) -> NDArray[np.uint8]:
        """Returns RGBA, which the next picture overwrites."""
        sheet, field, middle = self._sheet, self._field, self._sheet.width / 2
        sheet.clear()
        field.draw(moment)
        sheet.use_units()
        for order, words in enumerate(field.score_kind):
            sheet.text(words, (middle, _SCORE_AT + 11 * (len(field.score_kind) - 1) - 22 * order), size=19)
        for side, turn in zip(SIDES, (-1, 1), strict=True):
            inner, outer = field.score_room
            align: Any = "right" if turn < 0 else "left"
            score, room = field.score(moment, side), middle - outer - _MARGIN
            sheet.text(score, (middle + turn * inner, _SCORE_AT), side, 60, align, True, outer - inner - 16)
            sheet.text(names[side], (middle + turn * outer, _SCORE_AT), side, 30, align, room=room)
        sheet.text(clock, (_MARGIN, _CAPTION_AT), size=22, align="left")
        if caption:
            sheet.text(caption, (middle, _CAPTION_AT), color, 26, room=sheet.width - 320)
        return sheet.rgba()
