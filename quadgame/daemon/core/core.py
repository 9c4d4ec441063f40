"""The control core: timestamped events in, outputs out. It reads no clock and opens nothing."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from quadgame.config.schema import Config
from quadgame.daemon.core.cost_totals import CostTotals
from quadgame.daemon.core.events import (
    AskCosts,
    Begin,
    CallHook,
    Correction,
    Event,
    Fault,
    HandoverState,
    Notice,
    Order,
    Output,
    Plan,
    Refusal,
    Rejected,
    RobotChanged,
    ScoreChanged,
    StateChanged,
    StepCosts,
    TakeOver,
    Telemetry,
    Timer,
    Trouble,
    Won,
    WorkerFailed,
    WorkerReady,
)
from quadgame.daemon.core.frame_clock import FrameClock
from quadgame.daemon.core.planning import Planning
from quadgame.daemon.core.player_slot import PlayerSlot, Tally
from quadgame.daemon.core.pose_gate import PoseGate
from quadgame.daemon.core.supervisor import CONSEQUENCES, Supervisor, Trigger
from quadgame.drivers.api import Command
from quadgame.drivers.mocap.message import Frame
from quadgame.games.api import ARMED, SIDES, Alarm, Arena, Hazard, Mode, Phase, RobotPhase
from quadgame.plugins import find_game

SILENCE_S = 0.03  # without a frame, before the timer keeps packets flowing ...
KEEP_ALIVE_S = 0.01  # ... at this interval

_PLAN_LASTS_FRAMES = 2.5  # where each frame has its own plan, that plan outlasts one dropped frame
_LONGEST_PERIOD_S = 0.04  # a slower mocap cannot arm, so a longer gap is an outage
_PERIOD_GAIN = 0.1  # of the running mean

_NO_FRAMES_S = 0.1  # of silence, before lost tracking is put down to that
_LEAD_IN_FRAMES = 32  # enough for a new game's estimator to settle
_NO_SNAPSHOT = HandoverState((), {}, {})
_ENDS_GAME = (RobotPhase.LOST, RobotPhase.MISWIRED, RobotPhase.NOT_READY, RobotPhase.LOW_ON_BATTERY)

ORDERS = {name: Trigger[name.upper()] for name in ("pause", "resume", "stop", "estop", "reset")}


class Core:
    def __init__(self, config: Config) -> None:
        game = find_game(config.game)
        self.supervisor = Supervisor()
        self._outputs: list[Output] = []  # of the event that is being handled
        self._planning = planning = Planning(config, self._outputs, self._answer)
        self.slots = planning.slots
        self.ticks = 0  # frames
        self.frame_at = -math.inf
        self.recent_frames: deque[tuple[float, Frame]] = deque(maxlen=_LEAD_IN_FRAMES)  # while disarmed
        self._before_frames: deque[HandoverState] = deque(maxlen=_LEAD_IN_FRAMES)  # one for each
        self._config, self._game, self._waits_for_plan = config, game, game.waits_for_plan
        self._bodies, self._own_cost = config.believable_bodies, config.rules.own_cost()
        self._costs = CostTotals(self._own_cost or "", 0.0)
        self._start_game(_NO_SNAPSHOT)
        self._frame_number, self._synthetic = 0, False
        self._keep_alive_at = 0.0
        self._give_up_at = math.inf  # on a hold that a planner caused
        self._inherited_score: Mapping[str, Mapping[str, float]] = {}  # in the guardian: the daemon's
        self._handlers: dict[type, Callable[[float, Any], None]] = {
            Frame: self._on_frame,
            Timer: self._on_timer,
            Plan: planning.on_plan,
            WorkerReady: planning.on_worker_ready,
            WorkerFailed: planning.on_worker_failed,
            RobotChanged: self._on_robot_changed,
            Telemetry: lambda now, report: self.slots[report.side].telemetry.update(report.values),
            StepCosts: lambda now, step: self._outputs.extend(self._costs.add(step)),
            Begin: self._on_begin,
            Order: self._on_order,
            Correction: self._on_correction,
            Trouble: lambda now, trouble: self._fire(now, Trigger.FAULT, trouble.cause),
            TakeOver: self._on_take_over,
        }

    def handle(self, now: float, event: Event) -> list[Output]:
        self._outputs.clear()
        self._handlers[type(event)](now, event)
        return self._outputs.copy()

    @property
    def wake_at(self) -> float:
        """When a `Timer` is due, unless another event comes first."""
        wake_at = self._keep_alive_at
        for slot in self.slots.values():
            if slot.due < wake_at:
                wake_at = slot.due
        return wake_at

    def workers_to_wake(self) -> list[int]:
        """The workers whose plans the next frame will wait for."""
        if not self._waits_for_plan or self.supervisor.phase is not Phase.PLAYING:
            return []
        return [slot.worker for slot in self.slots.values() if slot.worker and slot.hung_at == math.inf]

    def objection(self, trigger: Trigger) -> list[str]:
        """Why the present phase does not allow the trigger; empty if it does."""
        if self.supervisor.allows(trigger):
            return []
        if self.supervisor.phase is Phase.FAULT:
            return [f"a fault is latched: {self.supervisor.fault}. Mend its cause, then `quadgame reset`"]
        return [f"the daemon is {self.supervisor.phase}"]

    def status(self) -> dict[str, Any]:
        players: dict[str, dict[str, Any]] = {side: {"planner": None} for side in self._config.players}
        for side, score in (self._inherited_score or self.score()).items():
            players.setdefault(side, {"planner": None}).update(score)
        for side, slot in self.slots.items():
            players[side] |= {"planner": slot.planner, "robot": slot.robot, **asdict(slot.tally)}
            if slot.telemetry:
                players[side]["telemetry"] = dict(slot.telemetry)
        return {
            "game": self._config.game,
            "state": self.supervisor.phase,
            "trigger": self.supervisor.trigger,
            "cause": self.supervisor.cause,
            "fault": self.supervisor.fault or None,
            "ticks": self.ticks,
            "late_plans": sum(slot.tally.late_plans for slot in self.slots.values()),
            "rejected_poses": self.gate.rejected,
            "players": players,
        }

    def snapshot(self) -> HandoverState:
        score = self.score() if self.supervisor.phase in ARMED else {}
        return HandoverState(self.clock.snapshot(), self.gate.snapshot(), self.arena.snapshot(), score)

    def begin(self) -> Begin:
        """The event that arms. It hands the game the clock and the gate that passed the preflight checks."""
        return Begin(tuple(self.recent_frames), self._before_frames[0])

    def score(self) -> dict[str, dict[str, float]]:
        score = self.arena.score()
        return {side: self._costs.figures(side) | score[side] for side in score} if self._own_cost else score

    def _start_game(self, snapshot: HandoverState) -> None:
        self.arena: Arena = self._game.part("arena")(self._config.rules, self._config.lineup)
        self._planning.arena = self.arena
        self.clock, self.gate = FrameClock(*snapshot.clock), PoseGate(self._bodies, snapshot.gate)
        self.arena.carry_over(snapshot.arena)
        self._period, self._captured_at = 0.0, -math.inf  # the mean time between frames, and the last one
        self._silent_at = -math.inf  # from then on, the timer ticks with no poses
        self._goals: dict[str, float] = {}  # by side, as last reported
        self._has_goals = any("goals" in figures for figures in self.arena.score().values())

    def _on_frame(self, now: float, frame: Frame) -> None:
        self._planning.answer_pending_frames(now)
        self.ticks += 1
        if self._see(now, frame):
            self._tick(now)
            if self.gate.doubts:
                self._outputs += map(Rejected._make, self.gate.doubts.items())
        else:  # the frame is not new, so the commands stand. If no new one comes, the timer takes over
            self._answer_all(now)
            doubt = self.clock.doubt or "the frame is repeated or out of order"
            self._outputs += [Rejected(role, doubt) for role in frame.poses]

    def _see(self, now: float, frame: Frame) -> bool:
        self.frame_at, self._frame_number, self._synthetic = now, frame.number, frame.synthetic
        if not (armed := self.supervisor.phase in ARMED):
            self.recent_frames.append((now, frame))
            self._before_frames.append(self.snapshot())
            armed = bool(self.arena.airborne())  # a drone that would not come down still flies by these poses
        if (captured := self.clock.capture_time(now, frame, armed)) is None:
            return False
        self._keep_alive_at = now + SILENCE_S
        gap, self._captured_at = captured - self._captured_at, captured
        self._period += _PERIOD_GAIN * (min(max(gap, 0.0), _LONGEST_PERIOD_S) - self._period)
        if self._waits_for_plan:  # a drone's plan stands through a gap, and it needs the predicted poses
            self._silent_at = now + _PLAN_LASTS_FRAMES * self._period
        poses = self.gate.believable(captured, frame.poses, armed)
        for signal in frame.signals:
            poses[signal] = ()
        self.arena.see(now, captured, poses)
        return True

    def _on_timer(self, now: float, _: Timer) -> None:
        self._planning.expire(now)
        if now < self._keep_alive_at:
            return
        self._keep_alive_at = now + KEEP_ALIVE_S
        if now < self._silent_at:  # the next frame is not overdue yet, so the commands stand
            self._answer_all(now)
        else:
            self._planning.answer_pending_frames(now)  # there are any only with a very long deadline
            self.arena.see(now, now, {})
            self._tick(now)

    def _tick(self, now: float) -> None:
        if self._has_goals and self.supervisor.phase is Phase.PLAYING:
            self._note_score(corrected=False)
        if self.supervisor.phase in ARMED:
            self._supervise(now)
        step_begins = False
        if self.supervisor.phase is Phase.PLAYING:
            step_begins = self.arena.plan_due(now)
            for slot in self.slots.values():
                if slot.is_due(now, step_begins):
                    self._planning.ask(now, slot, self._period)
                elif self._waits_for_plan:  # nothing is seen, and the last frame's plan is out of date
                    self._planning.fall_back(now, slot)
        for slot in self.slots.values():
            if self._waits_for_plan and slot.due < math.inf:
                slot.owes_answer = True
            else:
                self._answer(now, slot)
        if step_begins and self._own_cost:  # after the commands, which are sent first
            self._outputs.append(AskCosts(now, {side: self.arena.state(side).tolist() for side in SIDES}))

    def _answer_all(self, now: float) -> None:
        for slot in self.slots.values():
            self._answer(now, slot)

    def _note_score(self, corrected: bool) -> None:
        for side, figures in self.arena.score().items():
            if change := figures.get("goals", 0) - self._goals.get(side, 0):
                self._goals[side] = figures["goals"]
                self._outputs.append(ScoreChanged(side, int(figures["goals"]), int(change), corrected))

    def _supervise(self, now: float) -> None:
        supervisor = self.supervisor
        if self._synthetic and self.slots and not self._config.mock:
            self._fire(now, Trigger.FAULT, "the poses turned synthetic; stop the recording or emulator")
        if self.clock.overdue:
            self._fire(now, Trigger.FAULT, self.clock.doubt)
        for alarm in self.arena.alarms(now):
            if alarm.hazard is Hazard.GAME_WON:
                self._outputs.append(Won(alarm.role, alarm.cause))
            self._fire(now, CONSEQUENCES[alarm.hazard], self._cause(now, alarm))
        if supervisor.phase is Phase.PLAYING:
            for slot in self.slots.values():
                if cause := slot.breakdown(now):
                    self._fire(now, Trigger.HOLD, cause)
                    self._give_up_at = now + self._config.watchdog.hold_s
        elif supervisor.phase is Phase.HOLDING:
            if now >= self._give_up_at:
                self._fire(now, Trigger.FAULT, supervisor.cause)
        elif self.arena.settled(now):
            self._fire(now, Trigger.SETTLED, "")

    def _cause(self, now: float, alarm: Alarm) -> str:
        """The alarm's cause. Where tracking is lost, adds what the clock or the gate knows of why."""
        if alarm.hazard is not Hazard.TRACKING_LOST:
            return alarm.cause
        if now - self.frame_at > _NO_FRAMES_S:
            return f"{alarm.cause}: no pose frames arrive; check the mocap and its network"
        reason = self.clock.doubt or self.gate.doubts.get(alarm.role)
        return f"{alarm.cause}: {reason}" if reason else f"{alarm.cause}; check its markers and the mocap"

    def _fire(self, now: float, trigger: Trigger, cause: str) -> None:
        supervisor = self.supervisor
        before, trigger_before, fault_before = supervisor.phase, supervisor.trigger, supervisor.fault
        changed = supervisor.fire(trigger, cause)
        if supervisor.fault and not fault_before:
            self._outputs += (fault := Fault(supervisor.fault)), fault.notice
        if changed or supervisor.trigger is not trigger_before:
            self._outputs += (change := StateChanged(supervisor.phase, trigger, cause)), change.notice
        if not changed:
            return
        phase, self._give_up_at = supervisor.phase, math.inf
        self.arena.enter(now, phase)
        for slot in self.slots.values():
            self._outputs += slot.enter_phase(now)
            if phase is Phase.PLAYING:
                self.arena.choose(slot.side, None)
            if slot.owes_answer:
                self._answer(now, slot)
            if slot.worker is not None and (before in ARMED) != (phase in ARMED):
                self._outputs.append(CallHook(slot.worker, "reset" if phase in ARMED else "save"))

    def _answer(self, now: float, slot: PlayerSlot) -> None:
        slot.owes_answer = False
        setpoint = self.arena.setpoint(now, slot.side)
        phase = self.supervisor.phase
        source = slot.source if phase is Phase.PLAYING else "safety"
        if setpoint.shielded and not slot.shielded and phase is Phase.PLAYING:
            slot.shielded = True
            slot.tally.shield_overrides += 1
        if self.supervisor.estopped:
            setpoint = setpoint._replace(mode=Mode.ESTOP)
        elif not setpoint.target:  # the guardian has not seen this robot yet, so any target would be a guess
            return
        self._outputs.append(Command(slot.side, self._frame_number, phase, source, *setpoint))

    def _on_robot_changed(self, now: float, change: RobotChanged) -> None:
        slot = self.slots[change.side]
        slot.robot, slot.robot_reason = RobotPhase(change.phase), change.reason
        self.arena.robot_changed(now, slot.side, slot.robot)
        reason = change.reason and f": {change.reason}"
        text = f"{slot.side}'s robot is {slot.robot.replace('_', ' ')}{reason}"
        self._outputs.append(Notice("info", text))
        landed = self.supervisor.phase is Phase.LANDING and slot.robot is RobotPhase.NOT_READY
        if slot.robot in _ENDS_GAME and not landed:
            self._fire(now, Trigger.FAULT, text)
        elif slot.robot is RobotPhase.BLOCKED:
            self._fire(now, Trigger.HOLD, text)

    def _on_begin(self, now: float, begin: Begin) -> None:
        if reasons := self.objection(Trigger.ARM):  # a new arena would drop what is in the air
            self._outputs.append(Refusal(reasons))
            return
        self._start_game(HandoverState(*begin.snapshot or _NO_SNAPSHOT))
        self._costs = CostTotals(self._own_cost or "", now)
        for slot in self.slots.values():
            slot.tally = Tally()
            self.arena.robot_changed(now, slot.side, slot.robot)
        for arrived, frame in begin.frames:
            self._see(arrived, Frame(*frame))
        self.recent_frames.clear()
        self._before_frames.clear()
        self._fire(now, Trigger.ARM, "arm")

    def _on_take_over(self, now: float, takeover: TakeOver) -> None:
        snapshot = HandoverState(*takeover.snapshot)  # a log holds plain tuples
        self.clock, self.gate = FrameClock(*snapshot.clock), PoseGate(self._bodies, snapshot.gate)
        self.arena.restore(snapshot.arena)
        self._inherited_score = snapshot.score
        self._fire(now, Trigger.TAKE_OVER, takeover.cause)

    def _on_order(self, now: float, order: Order) -> None:
        trigger = ORDERS[order.name]
        between_games = self.supervisor.phase in (Phase.STARTING, Phase.LANDING)
        if trigger is Trigger.PAUSE and between_games and self._game.stops_in_place:
            # The game ends as a held one does: its robots stay where they are.
            self._fire(now, Trigger.STOP, order.name)
            self.arena.enter(now, Phase.HOLDING)
            self.arena.enter(now, Phase.LANDING)
            return
        reasons = self.objection(trigger)
        if trigger is Trigger.RESUME and not reasons:
            reasons = [self._cause(now, alarm) for alarm in self.arena.alarms(now)]
            reasons += [reason for slot in self.slots.values() for reason in slot.resume_refusals()]
        if trigger is Trigger.RESET and not reasons and not self.supervisor.estopped:
            reasons = [
                f"{side} may still be in the air, and would fall; bring it down, or `estop` first"
                for side in self.arena.airborne()
            ]
        if reasons:
            self._outputs.append(Refusal(reasons))
            return
        self._fire(now, trigger, "emergency stop" if trigger is Trigger.ESTOP else order.name)
        if trigger is Trigger.PAUSE:  # a planner's hold is the operator's from now on, and has no time limit
            self._give_up_at = math.inf
        if trigger is Trigger.ESTOP:
            self._answer_all(now)

    def _on_correction(self, now: float, correction: Correction) -> None:
        if reason := self.arena.correct(now, *correction):
            self._outputs.append(Refusal([reason]))
        self._note_score(corrected=True)
