"""The supervisor's promises, and the core's deadlines, event by event."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadgame.daemon.core.events import Ask, Begin, Order, Plan, Refusal, Timer, WorkerFailed
from quadgame.daemon.core.supervisor import CONSEQUENCES, Supervisor, Trigger
from quadgame.drivers.api import Command
from quadgame.drivers.mocap.message import Frame
from quadgame.games.api import ARMED, Hazard, Phase
from quadgame.planners.player import PlannerSpec
from quadgame.sim.rig import Rig
from tests.campaign.session import configure
from tests.flight.flights import BOTH_LANDED, Flight


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(Trigger), min_size=10, max_size=40))
def test_the_supervisor_arms_only_when_told_lands_before_it_stops_and_keeps_the_first_cause(triggers):
    supervisor = Supervisor()
    for number, trigger in enumerate(triggers):
        before, fault = supervisor.phase, supervisor.fault
        supervisor.fire(trigger, f"cause {number}")
        if before not in ARMED and supervisor.phase in ARMED:
            assert trigger in (Trigger.ARM, Trigger.TAKE_OVER) and not fault
        if before in ARMED and supervisor.phase not in ARMED:
            assert trigger is Trigger.ESTOP or (before, trigger) == (Phase.LANDING, Trigger.SETTLED)
        if fault and not (trigger is Trigger.RESET and before not in ARMED):
            assert supervisor.fault == fault and supervisor.phase in (Phase.LANDING, Phase.FAULT)


def test_every_hazard_has_a_consequence():
    assert set(CONSEQUENCES) == set(Hazard)


class Awaiting:
    """A hockey core that has just got a frame, and has asked for its plan."""

    def __init__(self):
        rig = Rig(configure("hockey", "zmq", None, planner="still"))
        rig.start()
        rig.run(0.0225)
        self.core, self.at = rig.core, rig.now
        self.frame = Frame(10**6, self.at, True, rig.world.poses())
        (self.ask,) = self.core.handle(self.at, self.frame)
        assert type(self.ask) is Ask

    def commands(self, after, event):
        return [output for output in self.core.handle(self.at + after, event) if type(output) is Command]

    def plan(self, after):
        return self.commands(after, Plan("blue", self.ask.worker, (-0.3, 0.1), 0, after, None))


def test_a_plan_in_time_answers_its_frame():
    (command,) = Awaiting().plan(0.001)
    assert (command.frame, command.source, command.target) == (10**6, "planner", (-0.3, 0.1))


def test_the_fallback_goes_out_before_the_deadline_and_the_late_plan_is_dropped():
    game = Awaiting()
    assert game.core.wake_at - game.at == pytest.approx(0.0032)
    assert [command.source for command in game.commands(0.00321, Timer())] == ["fallback"]
    assert game.plan(0.0035) == [] and game.core.status()["late_plans"] == 1


@pytest.mark.parametrize("event", [Order("pause"), Order("stop"), WorkerFailed("blue", 1, "it died")])
def test_a_frame_that_awaits_its_plan_is_answered_when_the_plan_is_given_up(event):
    assert len(Awaiting().commands(0.001, event)) == 1


def test_a_repeated_frame_leaves_the_plan_standing():
    game = Awaiting()
    game.plan(0.001)
    assert [command.target for command in game.commands(0.002, game.frame)] == [(-0.3, 0.1)]


def test_packets_keep_flowing_when_frames_stop():
    flight = Flight().play()
    flight.tamper = lambda frame: []
    flight.run(1)
    times = [now for now, _ in flight.sent]
    assert len(times) > 90 and max(map(float.__sub__, times[1:], times)) < 0.031


def test_a_planner_that_stays_hung_is_replaced_then_holds_then_lands():
    flight = Flight().play()
    flight.plan_seconds["blue"], began = math.inf, flight.now
    assert flight.run_until(lambda: flight.phase is Phase.HOLDING, 5.1)
    assert flight.core.slots["blue"].tally.planner_failures >= 2
    assert flight.seconds_to_fault() == pytest.approx(5, abs=0.05)
    assert flight.fault.startswith("blue's planner hover") and flight.now - began < 10.1
    assert flight.outcome() == BOTH_LANDED


def test_a_pause_takes_over_a_planners_hold():
    flight = Flight().play()
    flight.plan_seconds["blue"] = math.inf
    assert flight.run_until(lambda: flight.phase is Phase.HOLDING, 5.1)
    assert flight.order("pause") == []
    flight.run(6)
    assert (flight.phase, flight.core.supervisor.cause) == (Phase.HOLDING, "pause")


def test_a_reload_loses_no_decision():
    flight = Flight().play(1)
    flight.load("blue", PlannerSpec(name="tests.campaign.planners:Rammer"), after=0.2502)
    flight.run(2)
    assert flight.core.status()["late_plans"] == 0 and math.hypot(*flight.blue.velocity) > 0.05


def test_each_game_has_its_own_tally():
    rig = Rig(configure("hockey", "zmq", None, planner="still"))
    rig.start()
    rig.run(0.2)
    rig.order("stop")
    assert rig.run_until(lambda: not rig.refusals(), 15)
    assert rig.core.status()["players"]["blue"]["decisions"] > 0
    rig.order("arm")
    assert rig.core.status()["players"]["blue"]["decisions"] == 0


def test_a_second_begin_cannot_drop_a_flight():
    flight = Flight().play()
    assert [type(output) for output in flight.feed(Begin(()))] == [Refusal]
    flight.run(0.5)
    assert flight.phase is Phase.PLAYING


@pytest.mark.parametrize("who", ["the guardian", "stop", "estop"])
def test_homing_is_stopped_even_if_a_byte_is_lost(who):
    rig = Rig(configure("hockey", "grbl", None, planner="still"))
    board = rig.world.devices["blue"]
    rig.run(4)
    assert rig.order("arm") == []
    rig.run(0.2)
    assert board.state == "Home"
    board.suffer(rig.now, "lose_byte", begins=True)
    if who == "the guardian":
        rig.take_over("the daemon died")
    else:
        rig.order(who)
    rig.run(0.3)
    assert board.state != "Home"
