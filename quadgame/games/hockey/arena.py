"""Air hockey on robots: when each gantry may move, how fast, and what stops it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from quadgame.games.api import (
    ARMED,
    SIDES,
    Action,
    Alarm,
    Array,
    Hazard,
    Lineup,
    MalletSetpoint,
    Mode,
    Phase,
    Pose,
    RobotPhase,
)
from quadgame.games.hockey.layout import TURN, X, Y
from quadgame.games.hockey.physics import boxed
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.shield import FULL_SPEED
from quadgame.games.hockey.watch import (
    MALLET_ASTRAY,
    MALLET_LOST,
    MATCH_WON,
    PUCK_HIDDEN,
    PUCK_STALLED,
    due_at,
    fallback,
    look,
    new_watch,
    order,
)

_HIDDEN = (math.nan, math.nan)
_FRESH_S = 0.1  # an older pose does not count as tracked
_BRAKING_S = 0.3  # for a halted gantry to come to rest, besides the lag
_PARKING_SLACK_S = 1.0


@dataclass(slots=True)
class _Gantry:
    index: int
    state: Array  # these three are live views of the watch
    order: Array
    estimate: Array
    robot: RobotPhase = RobotPhase.NOT_READY
    mode: Mode = Mode.OFF
    action: Action | None = None
    stop_at: tuple[float, float] | None = None  # where it was when it last stopped
    recalled: tuple[float, ...] = ()  # where the daemon last had it, until the guardian sees it
    since: float = -math.inf  # when it last began to follow orders, or stopped
    slow_until: float = -math.inf
    failed: bool = False  # lost or astray: it moves no more in this game
    warned: bool = False  # it has held for a following error once


class HockeyArena:
    def __init__(self, rules: HockeyRules, lineup: Lineup) -> None:
        self._rules, self._lineup, self._home = rules, lineup, rules.home
        _compile(rules, lineup)
        self._watch = watch = new_watch(rules, lineup)
        self._box = boxed(watch)
        views = zip(
            watch["states"], watch["shields"]["order"], watch["tracker"]["mallets"]["disc"], strict=True
        )
        gantries = [_Gantry(index, *arrays) for index, arrays in enumerate(views)]
        self._gantries = {side: gantries[SIDES.index(side)] for side in lineup.driven}
        self._phase, self._entered_at = Phase.IDLE, -math.inf
        self._poses: Mapping[str, Pose] = {}
        self._seen_at, self._latency = -math.inf, 0.0
        self._amiss = 0
        self._stay_halted = False
        self._rest_until = -math.inf

    def see(self, now: float, captured: float, poses: Mapping[str, Pose]) -> None:
        blue, red, puck = poses.get("blue", _HIDDEN), poses.get("red", _HIDDEN), poses.get("puck", _HIDDEN)
        self._poses, self._seen_at = poses, now
        if poses:
            self._latency = now - captured
        else:  # the tracker's time must not run ahead of the frames that will come
            captured = now - self._latency
        self._amiss = look(
            self._box,
            now,
            captured,
            float(blue[X]),
            float(blue[Y]),
            float(red[X]),
            float(red[Y]),
            float(puck[X]),
            float(puck[Y]),
        )

    def past(self) -> Mapping[str, Sequence[float]]:
        return {side: gantry.estimate[:2].tolist() for side, gantry in self._gantries.items()}

    def recall(self, past: Mapping[str, Sequence[float]]) -> None:
        for side, place in past.items():
            self._gantries[side].recalled = tuple(place)

    def inherit(self, past: Mapping[str, Sequence[float]]) -> None: ...

    def airborne(self) -> list[str]:
        return []

    def robot_changed(self, now: float, side: str, phase: RobotPhase) -> None:
        self._gantries[side].robot = phase
        self._settle_modes(now)

    def refusals(self, now: float) -> list[str]:
        rules, reasons = self._rules, []
        if now < self._rest_until:
            reasons.append(f"the table rests between matches; wait {math.ceil(self._rest_until - now)} s")
        for role in (*self._lineup.tracked, "puck"):
            name = "the puck" if role == "puck" else f"{role}'s mallet"
            if role not in self._poses or now - self._seen_at > _FRESH_S:
                reasons.append(f"{name} is not tracked; put it on the table, and check its body's name")
                continue
            x, y = self._poses[role][X], self._poses[role][Y]
            if abs(x) > rules.length / 2 or abs(y) > rules.width / 2:
                reasons.append(
                    f"{name} is at ({x:.2f}, {y:.2f}), off the table; put it on, and check that the mocap "
                    "is in metres from the table's centre"
                )
            elif role != "puck" and x * TURN[SIDES.index(role)] > 0:
                reasons.append(
                    f"{name} is in the other side's half; blue's goal is at -x, so check the bodies' names "
                    "and the mocap's axes"
                )
        return reasons

    def enter(self, now: float, phase: Phase) -> None:
        # Hands may be on the table unless the gantries were moving, and then nothing parks.
        self._stay_halted = phase is Phase.LANDING and self._phase not in (Phase.STARTING, Phase.PLAYING)
        if self._phase in ARMED and phase not in ARMED:
            self._rest_until = now + self._rules.rest_s
        self._phase, self._entered_at = phase, now
        self._watch["counting"] = phase is Phase.PLAYING
        for gantry in self._gantries.values():
            gantry.action, gantry.slow_until = None, now + self._rules.safety.slow_s
            if phase is Phase.HOLDING and self._amiss & (MALLET_ASTRAY << gantry.index):
                gantry.warned = True
                self._amiss &= ~(MALLET_ASTRAY << gantry.index)
        self._settle_modes(now)

    def _settle_modes(self, now: float) -> None:
        for gantry in self._gantries.values():
            mode, active = self._mode_for(gantry), gantry.robot is RobotPhase.ACTIVE
            following = mode is Mode.RUN and active
            if following != self._watch["following"][gantry.index] or mode is not gantry.mode:
                gantry.since, gantry.slow_until = now, now + self._rules.safety.slow_s
            if mode is Mode.RUN:
                gantry.stop_at = None
            elif self._phase is Phase.LANDING:
                gantry.failed = True  # a door that closes again must not restart the parking
            gantry.mode, self._watch["following"][gantry.index] = mode, following

    def _mode_for(self, gantry: _Gantry) -> Mode:
        if self._phase not in ARMED:
            return Mode.OFF
        cannot_park = self._phase is Phase.LANDING and (
            self._stay_halted or gantry.robot is not RobotPhase.ACTIVE
        )
        if gantry.failed or cannot_park or self._phase is Phase.HOLDING or gantry.robot is RobotPhase.LOST:
            return Mode.HALT
        return Mode.RUN

    def alarms(self, now: float) -> Sequence[Alarm]:
        starting = self._phase is Phase.STARTING
        if not (self._amiss or starting):
            return ()
        safety = self._rules.safety
        alarms = [alarm for side in self._gantries if (alarm := self._mallet_alarm(now, side))]
        if starting and now - self._entered_at > safety.start_timeout_s:
            cause = f"the mallets were not at home after {safety.start_timeout_s:g} s; check the homing"
            alarms.append(Alarm(Hazard.START_FAILED, cause))
        if self._lineup.real and self._phase in (Phase.PLAYING, Phase.HOLDING):
            remedy = "put it within a robot's reach, stand clear, then `quadgame resume`"
            if self._amiss & PUCK_HIDDEN:
                alarms.append(Alarm(Hazard.NEEDS_OPERATOR, f"the puck is hidden; {remedy}"))
            elif self._amiss & PUCK_STALLED:
                alarms.append(Alarm(Hazard.NEEDS_OPERATOR, f"the puck has stalled out of reach; {remedy}"))
        if self._amiss & MATCH_WON:
            (lost, _), (won, winner) = sorted(zip(self._watch["goals"].tolist(), SIDES, strict=True))
            alarms.append(Alarm(Hazard.TIME_UP, f"{winner} wins {won}-{lost}"))
        return alarms

    def _mallet_alarm(self, now: float, side: str) -> Alarm | None:
        gantry = self._gantries[side]
        if self._amiss & (MALLET_LOST << gantry.index):
            alarm = Alarm(Hazard.TRACKING_LOST, f"{side}'s mallet is not tracked", side)
        elif self._amiss & (MALLET_ASTRAY << gantry.index):
            cause = f"{side}'s mallet is not following its commands"
            if self._lineup.real and self._phase is Phase.PLAYING and not gantry.warned:
                return Alarm(Hazard.NEEDS_OPERATOR, f"{cause}; free it, stand clear, then `quadgame resume`")
            alarm = Alarm(
                Hazard.NOT_FOLLOWING, f"{cause}; check its power, its belts and the machine's mapping"
            )
        else:
            return None
        gantry.failed = True
        self._settle_modes(now)
        return alarm

    def settled(self, now: float) -> bool:
        if self._phase is Phase.STARTING:
            return all(self._at_home(now, gantry) for gantry in self._gantries.values())
        if self._phase is Phase.LANDING:
            return all(self._parked(now, gantry) for gantry in self._gantries.values())
        return False

    def _at_home(self, now: float, gantry: _Gantry) -> bool:
        safety, turn = self._rules.safety, TURN[gantry.index]
        return (
            gantry.robot is RobotPhase.ACTIVE
            and now - gantry.since > 2 * self._rules.lag_s + _FRESH_S  # any motion has shown by now
            and math.dist(turn * gantry.estimate[:2], self._home) < safety.following_error
            and math.dist(due_at(self._box, gantry.index, now - self._rules.lag_s), self._home) < 0.001
        )

    def _parked(self, now: float, gantry: _Gantry) -> bool:
        rules = self._rules
        if gantry.mode is Mode.HALT and now - gantry.since > _BRAKING_S + rules.lag_s:
            return True
        longest = rules.length / 2 / min(rules.safety.slow_speed, *rules.top_speed) + _PARKING_SLACK_S
        return now - self._entered_at > longest or (gantry.mode is Mode.RUN and self._at_home(now, gantry))

    def plan_due(self, now: float) -> bool:
        return bool(self._poses)

    def state(self, side: str) -> Array:
        return self._gantries[side].state.copy()

    def executed(self, side: str) -> Action:
        return tuple(self._gantries[side].order.tolist())

    def choose(self, side: str, action: Action | None) -> None:
        self._gantries[side].action = action

    def setpoint(self, now: float, side: str) -> MalletSetpoint:
        gantry = self._gantries[side]
        seen = self._poses.get(side)
        pose = None if seen is None else (float(seen[X]), float(seen[Y]))
        if gantry.mode is not Mode.RUN:
            return MalletSetpoint(gantry.mode, self._stopping_place(side, pose), (0.0, 0.0), pose, False)
        slow_speed = self._rules.safety.slow_speed
        if self._phase is not Phase.PLAYING:
            action: tuple[float, ...] = (*self._home, slow_speed, slow_speed)
        elif gantry.action is None:
            action = fallback(self._box, gantry.index)
        else:
            action = cast("tuple[float, ...]", gantry.action)
        x, y, speed_x, speed_y = action if len(action) == 4 else (*action, FULL_SPEED, FULL_SPEED)
        cap = slow_speed if now < gantry.slow_until else FULL_SPEED
        target, speeds, shielded = order(self._box, gantry.index, now, x, y, speed_x, speed_y, cap)
        return MalletSetpoint(Mode.RUN, target, speeds, pose, shielded)

    def _stopping_place(self, side: str, pose: tuple[float, float] | None) -> tuple[float, ...]:
        """Fixed once the mallet is seen: a target that followed the noise would make a robot drift."""
        gantry = self._gantries[side]
        if gantry.stop_at:
            return gantry.stop_at
        if (
            gantry.mode is Mode.HALT
            and self._watch["tracker"]["mallets"]["seen_at"][gantry.index] == -math.inf
        ):
            return gantry.recalled
        low, high, _, _ = self._rules.envelope(side)
        x, y = pose or gantry.estimate[:2].tolist()
        place = min(max(x, low[X]), high[X]), min(max(y, low[Y]), high[Y])
        if pose or gantry.mode is Mode.HALT:
            gantry.stop_at = place
        return place

    def correct(self, now: float, side: str, points: int) -> str:
        goals, index = self._watch["goals"], SIDES.index(side)
        if not 0 <= int(goals[index]) + points < 2**31:
            return f"{side} has {goals[index]} goals, so {points:+d} gives no score"
        goals[index] += points
        return ""

    def score(self) -> dict[str, dict[str, float]]:
        return {
            side: {"goals": goals} for side, goals in zip(SIDES, self._watch["goals"].tolist(), strict=True)
        }


def _compile(rules: HockeyRules, lineup: Lineup) -> None:
    box = boxed(new_watch(rules, lineup))
    look(box, *(0.0,) * 8)
    order(box, 0, 0.0, *fallback(box, 0), 0.0, 0.0, 0.0)
    due_at(box, 0, 0.0)
