"""The parameters that a flight needs: those that the driver sets, and those that it only checks."""

from collections.abc import Sequence
from typing import NamedTuple

from quadgame.drivers.crazyflie.exchange import Script
from quadgame.drivers.crazyflie.onboard import INITIAL_POSE, Onboard

_OLDEST_PROTOCOL = 7  # 2023.11, the first to report that it is locked
_KALMAN, _PID = 2, 1
# The drone's speed limit over the game's. It applies along the body's axes, and must let the drone catch up.
_SPEED_HEADROOM = 1.5
_STOCK_SPEED = 1.0  # m/s


class _Range(NamedTuple):
    least: float
    greatest: float
    stock: float
    otherwise: str


_SAFE = {
    "supervisor.tmblChckEn": _Range(1, 255, 1, "its motors would run on after a crash"),
    "motorPowerSet.enable": _Range(0, 0, 0, "its motors would ignore the controller"),
    "pm.lowVoltage": _Range(3.1, 3.6, 3.2, "it would not be landed at the right charge"),
    **{f"posCtlPid.{axis}Kp": _Range(1.5, 3, 2, "it would stray from its targets") for axis in "xyz"},
    **{
        f"posCtlPid.{axis}Limit": _Range(19, 45, 20, "it would not brake as the shield expects")
        for axis in "rp"
    },
}
# Its filter mixes what these decks measure with our poses. A range finder takes the obstacle for the floor.
_DECKS = {
    **dict.fromkeys(("deck.bcFlow", "deck.bcFlow2"), "Flow"),
    **dict.fromkeys(("deck.bcZRanger", "deck.bcZRanger2"), "Z-ranger"),
    **dict.fromkeys(("deck.bcLoco", "deck.bcDWM1000"), "Loco"),
    "deck.bcLighthouse4": "Lighthouse",
}


def set_up(onboard: Onboard, speeds: Sequence[float], problems: list[str]) -> Script[None]:
    """Make a drone on the floor ready to fly at `speeds` (x, y, z), or add to `problems` why it cannot."""
    yield from onboard.identify()
    if onboard.protocol < _OLDEST_PROTOCOL:
        problems.append(f"its firmware, {onboard.release}, is too old; flash 2023.11 or later with cfclient")
        return
    yield from onboard.read_tables()
    sideways, upwards = (max(_STOCK_SPEED, _SPEED_HEADROOM * speed) for speed in (max(speeds[:2]), speeds[2]))
    wanted = {
        "stabilizer.estimator": _KALMAN,
        "stabilizer.controller": _PID,
        "posCtlPid.xVelMax": sideways,
        "posCtlPid.yVelMax": sideways,
        "posCtlPid.zVelMax": upwards,
    }
    if missing := onboard.lacks([*wanted, *INITIAL_POSE, "kalman.resetEstimation"]):
        problems.append(f"its firmware was built without {missing[0]}; flash a stock release with cfclient")
        return
    yield from onboard.read([*_SAFE, *_DECKS, "system.selftestPassed", "posCtlPid.zKi"])
    problems += _unsafe(onboard.parameters)
    if not problems:
        yield from onboard.write(wanted)
    yield from onboard.start_reports()


def _unsafe(values: dict[str, float]) -> list[str]:
    problems = [
        f"{name} is {values[name]:.3g}, so {safe.otherwise}; set it to {safe.stock:g} in cfclient"
        for name, safe in _SAFE.items()
        if not safe.least <= values.get(name, safe.stock) <= safe.greatest
    ]
    decks = sorted({deck for name, deck in _DECKS.items() if values.get(name)})
    problems += [f"its {deck} deck would contradict the mocap; take it off" for deck in decks]
    if not values.get("system.selftestPassed", 1):
        problems.append("it failed its self-test; cfclient's console says which part")
    return problems
