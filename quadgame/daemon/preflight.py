"""The checks that must pass before anything is armed."""

from quadgame.daemon.config import Config
from quadgame.daemon.core import Core
from quadgame.games.api import RobotPhase


def refusals(config: Config, core: Core, now: float) -> list[str]:
    if now - core.frame_at > 1:
        reasons = ["no pose frames arrive; check that the mocap runs, and the address under `mocap`"]
    elif core.clock.doubt:
        reasons = [f"the pose frames are not believed: {core.clock.doubt}"]
    else:
        reasons = core.arena.refusals(now)
    if core.seats and not config.mock and any(frame.synthetic for _, frame in core.recent_frames):
        reasons.append("the poses are synthetic (a recording or an emulator); real robots need live ones")
    for side, seat in core.seats.items():
        if seat.robot is not RobotPhase.READY:
            reasons.append(f"{side}'s robot is not ready: {seat.robot_reason or seat.robot}")
        if seat.worker is None:
            reasons.append(f"{side}'s planner is not loaded yet")
    return reasons
