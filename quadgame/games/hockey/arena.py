"""Air hockey on robots: what refuses arming, what stops a game, and the score."""

import math
from collections.abc import Mapping, Sequence

from quadgame.games.api import (
    ARMED,
    SIDES,
    Action,
    Alarm,
    Array,
    Hazard,
    Lineup,
    MalletSetpoint,
    Phase,
    Pose,
    RobotPhase,
)
from quadgame.games.hockey import monitor
from quadgame.games.hockey.gantry import Gantry
from quadgame.games.hockey.layout import TURN, X, Y
from quadgame.games.hockey.puck_check import IN_MALLET, LIFTED, PuckCheck, height_refusal
from quadgame.games.hockey.records import boxed
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.signals import HAND, HIDDEN

_UNSEEN = (math.nan, math.nan)
_HAND_S = 1.0  # for which a hand that has moved counts as still there
_HAND_CAUSE = "the camera sees a hand, or something else, move within a robot's reach"
_CONFUSED = "the puck keeps jumping between places; remove any second puck or reflection"
_FRESH_S = 0.1  # an older pose does not count as tracked
_PARKING_SLACK_S = 1.0


class HockeyArena:
    def __init__(self, rules: HockeyRules, lineup: Lineup) -> None:
        self._rules, self._lineup = rules, lineup
        monitor.warm_up(rules, lineup)
        self._monitor = monitor.new_monitor(rules, lineup)
        self._box, self._goals = boxed(self._monitor), self._monitor["goals"]  # both are live views
        self._gantries = {side: Gantry(side, rules, self._monitor) for side in lineup.driven}
        self._phase, self._entered_at = Phase.IDLE, -math.inf
        self._poses: Mapping[str, Pose] = {}
        self._seen_at, self._latency = -math.inf, 0.0
        self._flags = 0
        self._may_park = True
        self._puck_check, self._puck_doubt = PuckCheck(rules), ""
        self._rest_until = self._hand_at = -math.inf

    def see(self, now: float, captured: float, poses: Mapping[str, Pose]) -> None:
        self._poses, self._seen_at = poses, now
        if poses:
            self._latency = now - captured
        else:  # the tracker's time must not run ahead of the frames that will come
            captured = now - self._latency
        if HAND in poses:
            self._hand_at = now
        mallets = [poses.get("blue"), poses.get("red")]
        for gantry in self._gantries.values():
            mallets[gantry.index] = gantry.locate(now, captured, mallets[gantry.index], HIDDEN in poses)
        blue, red = mallets[0] or _UNSEEN, mallets[1] or _UNSEEN
        puck = poses.get("puck", _UNSEEN)
        self._puck_doubt = "" if puck is _UNSEEN else self._puck_check.doubt(puck, poses)
        if self._puck_doubt:
            puck = _UNSEEN
            if self._puck_doubt is LIFTED:
                self._monitor["tracker"]["lifted_at"] = captured
        self._flags = monitor.observe(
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

    def snapshot(self) -> Mapping[str, Sequence[float]]:
        return {side: gantry.estimate[:2].tolist() for side, gantry in self._gantries.items()}

    def restore(self, snapshot: Mapping[str, Sequence[float]]) -> None:
        for side, place in snapshot.items():
            self._gantries[side].recalled = tuple(place)

    def carry_over(self, snapshot: Mapping[str, Sequence[float]]) -> None: ...

    def airborne(self) -> list[str]:
        return []

    def robot_changed(self, now: float, side: str, phase: RobotPhase) -> None:
        self._gantries[side].robot = phase
        self._update_modes(now)

    def refusals(self, now: float) -> list[str]:
        rules, reasons = self._rules, []
        if now < self._rest_until:
            reasons.append(f"the table rests between matches; wait {math.ceil(self._rest_until - now)} s")
        if now - self._hand_at < _HAND_S:
            reasons.append(f"{_HAND_CAUSE}; stand clear")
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
        if not reasons and (doubt := height_refusal(self._poses) or self._puck_doubt):
            reasons.append(
                f"{doubt}; {'check their markers' if doubt is IN_MALLET else 'lay it on the table'}"
            )
        if self._flags & monitor.PUCK_CONFUSED:
            reasons.append(_CONFUSED)
        return reasons

    def enter(self, now: float, phase: Phase) -> None:
        # Only gantries that were moving park: otherwise hands may be on the table.
        self._may_park = self._phase in (Phase.STARTING, Phase.PLAYING)
        if self._phase in ARMED and phase not in ARMED:
            self._rest_until = now + self._rules.rest_s
        self._phase, self._entered_at = phase, now
        self._puck_check.fix_height(phase in ARMED)
        self._flags &= ~monitor.PUCK_STILL  # the robots get their time to clear it again
        self._monitor["counting"] = phase is Phase.PLAYING
        for gantry in self._gantries.values():
            gantry.action, gantry.slow_until = None, now + self._rules.safety.slow_s
            if phase is Phase.HOLDING and self._flags & (monitor.MALLET_OFF_PATH << gantry.index):
                gantry.warned = True
                self._flags &= ~(monitor.MALLET_OFF_PATH << gantry.index)
        self._update_modes(now)

    def _update_modes(self, now: float) -> None:
        # One robot's open door stops both. A lost robot can no longer report its door.
        unguarded = any(g.robot in (RobotPhase.BLOCKED, RobotPhase.LOST) for g in self._gantries.values())
        for gantry in self._gantries.values():
            gantry.update_mode(now, self._phase, self._may_park and not unguarded)

    def alarms(self, now: float) -> Sequence[Alarm]:
        starting, has_hand = self._phase is Phase.STARTING, now - self._hand_at < _HAND_S
        if not (self._flags or starting or has_hand):
            return ()
        safety = self._rules.safety
        alarms = [alarm for side in self._gantries if (alarm := self._mallet_alarm(now, side))]
        if has_hand:
            alarms.append(self._hand_alarm(now))
        if starting and now - self._entered_at > safety.start_timeout_s:
            cause = f"the mallets were not at home after {safety.start_timeout_s:g} s; check the homing"
            if HIDDEN in self._poses:
                cause += ", and that the camera sees each mallet where it homes"
            alarms.append(Alarm(Hazard.START_FAILED, cause))
        if self._phase in (Phase.PLAYING, Phase.HOLDING) and (trouble := self._puck_trouble()):
            alarms.append(Alarm(Hazard.NEEDS_OPERATOR, f"{trouble}, stand clear, then `quadgame resume`"))
        if self._flags & monitor.MATCH_WON:
            (lost, _), (won, winner) = sorted(zip(self._goals.tolist(), SIDES, strict=True))
            alarms.append(Alarm(Hazard.TIME_UP, f"{winner} wins {won}-{lost}"))
        return alarms

    def _puck_trouble(self) -> str:
        """Why somebody may be about to reach for the puck, and what to do. An emulated table serves again."""
        if self._flags & monitor.PUCK_CONFUSED:
            return _CONFUSED
        if not self._lineup.real:
            return ""
        remedy = "put it within a robot's reach"
        if self._flags & monitor.PUCK_HIDDEN:
            return f"{self._puck_doubt or 'the puck is hidden'}; {remedy}"
        if self._flags & monitor.PUCK_STALLED:
            return f"the puck has stalled out of reach; {remedy}"
        if self._flags & monitor.PUCK_STILL:
            return f"the puck has lain still for {self._rules.safety.still_s:g} s; move it clear of the walls"
        return ""

    def _hand_alarm(self, now: float) -> Alarm:
        """A start or a parking cannot be held, so the gantries stop for good."""
        if self._phase in (Phase.PLAYING, Phase.HOLDING):
            return Alarm(Hazard.NEEDS_OPERATOR, f"{_HAND_CAUSE}; stand clear, then `quadgame resume`")
        for gantry in self._gantries.values():
            gantry.failed = True
        self._update_modes(now)
        return Alarm(Hazard.NEEDS_OPERATOR, f"{_HAND_CAUSE}; stand clear")

    def _mallet_alarm(self, now: float, side: str) -> Alarm | None:
        gantry = self._gantries[side]
        if self._flags & (monitor.MALLET_LOST << gantry.index):
            alarm = Alarm(Hazard.TRACKING_LOST, f"{side}'s mallet is not tracked", side)
        elif self._flags & (monitor.MALLET_OFF_PATH << gantry.index):
            cause = f"{side}'s mallet is not following its commands"
            if self._lineup.real and self._phase is Phase.PLAYING and not gantry.warned:
                return Alarm(Hazard.NEEDS_OPERATOR, f"{cause}; free it, stand clear, then `quadgame resume`")
            alarm = Alarm(
                Hazard.NOT_FOLLOWING, f"{cause}; check its power, its belts and the machine's mapping"
            )
        else:
            return None
        gantry.failed = True
        self._update_modes(now)
        return alarm

    def settled(self, now: float) -> bool:
        if self._phase is Phase.STARTING:
            return all(gantry.at_home(now) for gantry in self._gantries.values())
        if self._phase is Phase.LANDING:
            rules = self._rules
            longest = rules.length / 2 / min(rules.safety.slow_speed, *rules.top_speed) + _PARKING_SLACK_S
            return now - self._entered_at > longest or all(g.parked(now) for g in self._gantries.values())
        return False

    def plan_due(self, now: float) -> bool:
        return bool(self._poses)

    def state(self, side: str) -> Array:
        return self._gantries[side].state

    def executed(self, side: str) -> Action:
        return tuple(self._gantries[side].order.tolist())

    def choose(self, side: str, action: Action | None) -> None:
        self._gantries[side].action = action

    def setpoint(self, now: float, side: str) -> MalletSetpoint:
        return self._gantries[side].setpoint(now, self._poses.get(side), self._phase is Phase.PLAYING)

    def correct(self, now: float, side: str, points: int) -> str:
        goals, index = self._goals, SIDES.index(side)
        if not 0 <= int(goals[index]) + points < 2**31:
            return f"{side} has {goals[index]} goals, so {points:+d} gives no score"
        goals[index] += points
        return ""

    def score(self) -> dict[str, dict[str, float]]:
        goals = self._goals.tolist()
        score = {"blue": {"goals": goals[0]}, "red": {"goals": goals[1]}}
        if HIDDEN in self._poses:  # for how long nothing has checked that the mallet follows its orders
            for side, gantry in self._gantries.items():
                if (
                    self._rules.safety.mallet_hidden_s
                    < (hidden_s := self._seen_at - gantry.seen_at)
                    < math.inf
                ):
                    score[side]["mallet_unchecked_s"] = hidden_s
        return score
