"""What `mpc` wants, and what it assumes. Rewards and costs are in goals."""

from typing import Annotated

import numpy as np
from pydantic import Field

from quadgame.games.hockey.records import Record, boxed, new_record
from quadgame.settings import NonNegative, Positive, Settings, Share

_Soon = Annotated[float, Field(ge=0, le=0.5)]  # s


class Style(Settings):
    # Rewards
    on_target: NonNegative = 0.01  # any shot on goal, besides its chance of scoring
    lure: NonNegative = 0.1  # a soft pass, which draws an attacking opponent out of its goal
    lure_speed: Positive = 0.86
    impatience: NonNegative = 0.7  # 1/s
    # Costs
    conceding: NonNegative = 3.0
    danger: NonNegative = 1.0  # per second of the puck in the own goal's mouth
    straying: NonNegative = 0.1  # per second and square metre from the stance,
    exposure: NonNegative = 3.0  # and more while the opponent could shoot
    blind_exposure: NonNegative = 10.0  # and still more if its mallet is not tracked
    lingering: NonNegative = 0.02  # the puck left at the own end
    # The stance
    boldness: NonNegative = 2.0  # the share of shots let in that a metre further forward is worth
    run_up: NonNegative = 0.125  # m kept from the front of the reach
    solid: Share = 0.95  # the share of the mallet's width that surely stops a shot
    urgent_s: _Soon = 0.1  # a shot this near is met square on
    # The opponent
    anticipation_s: _Soon = 0.06  # how far beyond the lag its strike is predicted
    noticing_s: NonNegative = 0.008  # for a defender to see a shot, besides the lag
    person_s: Positive = 0.1  # for each metre of table: a shot this quick surely beats an untracked mallet
    trust: Share = 0.4  # the chance that it leaves a puck alone
    softness: Positive = 0.012  # m of clearance that turn an even chance of scoring into a good one
    # Standard errors
    position_doubt: NonNegative = 0.0005
    velocity_doubt: NonNegative = 0.004
    surprise_doubt: NonNegative = 0.6  # of the latest jumps in the puck's tracked velocity
    strike_doubt: NonNegative = 0.05  # m/s more, for a foreseen strike
    lag_doubt_s: NonNegative = 0.0005
    scatter_doubt: NonNegative = 0.5  # of the measured scatter of the lag


STYLE = np.dtype([(name, "f4") for name in Style.model_fields])


def style_box(style: Style) -> Record:
    return boxed(new_record(STYLE, **style.model_dump()))
