"""The quadrotor game on real drones."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from quadgame.games.api import (
    SIDES,
    Action,
    Alarm,
    Array,
    DroneSetpoint,
    Hazard,
    Lineup,
    Phase,
    Pose,
    RobotPhase,
)
from quadgame.games.quad.capture import CaptureWatch
from quadgame.games.quad.constants import pack
from quadgame.games.quad.cost import on_tail, stage_cost
from quadgame.games.quad.dynamics import box_gap, gap_to, in_box
from quadgame.games.quad.estimator import Track
from quadgame.games.quad.landing import Approach, free_floor
from quadgame.games.quad.miswiring import Wiring
from quadgame.games.quad.pilot import Pilot, Stage
from quadgame.games.quad.profile import drone_profile
from quadgame.games.quad.reference import Reference
from quadgame.games.quad.routes import Router, Turn, Waypoint, length
from quadgame.games.quad.rules import QuadRules
from quadgame.games.quad.shield import bounds_for, extend_sweep, free_sweep
from quadgame.games.quad.stand import FLOOR_HEIGHT, Stand
from quadgame.games.quad.start_checks import refusals
from quadgame.games.schedule import next_step_at

_START_SLACK_S = 60.0  # for take-off, turning and waiting, besides the way to the starts


class QuadArena:
    def __init__(self, rules: QuadRules, lineup: Lineup) -> None:
        self._rules, self._lineup = rules, lineup
        self._bounds = bounds_for(rules, drone_profile(None))
        self._constants = {side: pack(rules.seen_by(side)) for side in SIDES}
        wiring = Wiring()
        self._pilots = {
            side: Pilot(side, rules.seen_by(side), drone_profile(lineup.profiles.get(side)), wiring)
            for side in SIDES
        }
        blue, red = self._pilots.values()
        blue.other, red.other = red, blue
        self._driven = [self._pilots[side] for side in lineup.driven]
        self._only_tracked = [self._pilots[side] for side in SIDES if side not in lineup.driven]
        self._capture = CaptureWatch(rules) if rules.capture else None
        self._phase = Phase.IDLE
        self._now = self._armed_at = self._next_step = 0.0
        self._starts: dict[str, tuple[float, float, float, float]] = {
            side: start for side, start in rules.flight.starts.items() if side in lineup.driven
        }
        height_error = max(
            (drone_profile(each).height_error for each in lineup.profiles.values()), default=0.0
        )
        self._router = Router(rules, height_error) if self._starts else None
        self._turns: list[Turn] = []
        self._start_by = math.inf
        self._steps = 0
        self._costs = dict.fromkeys(SIDES, 0.0)
        self._tail_steps = dict.fromkeys(SIDES, 0)
        self._compile()

    def see(self, now: float, captured: float, poses: Mapping[str, Pose]) -> None:
        for side, pilot in self._pilots.items():
            pilot.see(now, captured, poses.get(side))
        for pilot in self._only_tracked:
            pilot.rest()
        if self._capture and self._phase is Phase.PLAYING:
            blue, red = self._pilots.values()
            self._capture.see(now - self._now, blue.track.motion, red.track.motion)
        self._now = now

    def snapshot(self) -> Mapping[str, Sequence[float]]:
        snapshot = {}
        for side, pilot in self._pilots.items():
            snapshot[side], snapshot[f"{side}.stand"] = pilot.track.snapshot(), pilot.stand.snapshot()
            if pilot.stage is not Stage.DOWN:
                snapshot[f"{side}.reference"] = pilot.reference.values
        return snapshot

    def restore(self, snapshot: Mapping[str, Sequence[float]]) -> None:
        self.carry_over(snapshot)
        for side, pilot in self._pilots.items():
            if side in snapshot:
                pilot.track.restore(snapshot[side])
            pilot.inherited = snapshot.get(f"{side}.reference", ())

    def carry_over(self, snapshot: Mapping[str, Sequence[float]]) -> None:
        for side, pilot in self._pilots.items():
            pilot.stand = Stand(*snapshot.get(f"{side}.stand", ()))

    def robot_changed(self, now: float, side: str, phase: RobotPhase) -> None:
        self._pilots[side].robot_changed(phase)

    def refusals(self, now: float) -> list[str]:
        tracks = {side: pilot.track for side, pilot in self._pilots.items()}
        reasons = list(refusals(now, tracks, self._lineup, self._rules, self._bounds))
        if not reasons and self._route() is None:
            return ["there is no way to rules.flight.starts from where the drones stand; move them"]
        return reasons

    def enter(self, now: float, phase: Phase) -> None:
        self._phase, self._next_step, self._now = phase, now, now
        if self._capture:
            self._capture.interrupt()
        if phase is Phase.STARTING:
            self._armed_at, self._turns = now, self._route() or []
            slowest = min(*self._rules.blue.speed, *self._rules.red.speed)
            self._start_by = now + _START_SLACK_S + 1.5 * length(self._places(), self._turns) / slowest
        for pilot in self._driven:
            if phase is Phase.STARTING:
                pilot.take_off(now)
            elif phase is Phase.PLAYING:
                pilot.fly(now)
            elif phase is Phase.LANDING:
                pilot.land(now)
            else:
                pilot.follower.let_go()
                if phase is Phase.IDLE or (phase is not Phase.HOLDING and pilot.stage is not Stage.STUCK):
                    pilot.stage = Stage.DOWN

    def alarms(self, now: float) -> Sequence[Alarm]:
        # One that has landed may be picked up and carried off while the other is still on its way.
        landing = self._phase is Phase.LANDING
        alarms = []
        for pilot in self._pilots.values():
            if not (landing and pilot.stage is Stage.DOWN) and (alarm := pilot.alarm(now)):
                alarms.append(alarm)
        if self._phase is Phase.STARTING and now > self._start_by:
            alarms.append(Alarm(Hazard.START_FAILED, "the drones did not reach rules.flight.starts in time"))
        if not landing and now - self._armed_at > self._rules.flight.max_flight_s:
            alarms.append(Alarm(Hazard.TIME_UP, "the flight reached rules.flight.max_flight_s"))
        if self._capture and self._capture.result and self._phase is Phase.PLAYING:
            alarms.append(self._capture.result)
        return alarms

    def settled(self, now: float) -> bool:
        if self._phase is not Phase.STARTING:
            return all(pilot.stage in (Stage.DOWN, Stage.STUCK) for pilot in self._driven)
        for pilot in self._driven:
            if pilot.turn_has_come():
                pilot.take_off(now)
        if not all(pilot.in_position() for pilot in self._driven):
            return False
        if not self._turns:
            return True
        for pilot in self._driven:
            pilot.fly(now)
        for side, way in self._turns.pop(0).items():
            pilot = self._pilots[side]
            raised = max(pilot.stand.floor, 0.0)  # as the shield's least heights are
            pilot.follower.way = [(x, y, z + raised) for x, y, z in way]
            pilot.follower.heading = self._starts[side][-1]
        return False

    def airborne(self) -> list[str]:
        return [pilot.side for pilot in self._driven if pilot.stage is Stage.STUCK]

    def plan_due(self, now: float) -> bool:
        if (following := next_step_at(now, self._next_step, self._rules.step_s)) is None:
            return False
        self._next_step = following
        self._steps += 1
        for side in SIDES:
            state = self.state(side)
            self._costs[side] += stage_cost(state, self._constants[side])
            self._tail_steps[side] += on_tail(state)
        return True

    def state(self, side: str) -> Array:
        pilot = self._pilots[side]
        return np.array(pilot.track.state + pilot.other.track.state)

    def executed(self, side: str) -> Action:
        return self._pilots[side].follower.begin_step(self._now)

    def choose(self, side: str, action: Action | None) -> None:
        self._pilots[side].follower.choose(action)

    def setpoint(self, now: float, side: str) -> DroneSetpoint:
        return self._pilots[side].setpoint(now)

    def correct(self, now: float, side: str, points: int) -> str:
        return "the quadrotor game has no points to correct"

    def score(self) -> dict[str, dict[str, float]]:
        steps = max(self._steps, 1)
        score = {
            side: {"mean_cost": self._costs[side] / steps, "tail_share": self._tail_steps[side] / steps}
            for side in SIDES
        }
        for side, figures in score.items():
            if self._rules.costs.function:  # the core has its mean, from another process
                del figures["mean_cost"]
            if self._capture:
                figures |= self._capture.score(side)
        return score

    def _places(self) -> dict[str, Waypoint]:
        """Where the drones hover after take-off."""
        states = {side: pilot.track.state for side, pilot in self._pilots.items()}
        height = self._rules.flight.takeoff_height
        return {side: (x, y, z if z > FLOOR_HEIGHT else height) for side, (x, y, z, *_) in states.items()}

    def _route(self) -> list[Turn] | None:
        goals = {side: start[:3] for side, start in self._starts.items()}
        return self._router.turns(self._places(), goals) if self._router else []

    def _compile(self) -> None:
        """Call every kernel now, on scratch values, so that none compiles during a flight."""
        track, sweep, state = Track(), np.zeros((2, 3)), self.state("blue")
        track.see(0.0, 0.0, (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0))
        Reference(self._rules, drone_profile(None)).advance((0.0, 0.0, 0.0), 0.0, 0.01, track.estimate, sweep)
        free_sweep(track.estimate, self._bounds, sweep)
        extend_sweep(track.estimate, 0.0, sweep)
        free_floor(np.zeros(3), sweep, 1.0, 0.0, self._bounds)
        box_gap(0.0, 0.0, self._bounds)
        Approach(Reference(self._rules, drone_profile(None)), drone_profile(None)).sink(over_obstacle=False)
        gap_to(0, 0.0, 0.0, self._bounds)
        in_box(0.0, 0.0, 0.0, self._bounds)
        stage_cost(state, self._constants["blue"])
        on_tail(state)
