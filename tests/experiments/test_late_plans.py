"""Every command says truly whether it is the planner's, and every decision without a plan is counted."""

import itertools

import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.daemon.core.events import Ask, Notice
from quadgame.drivers.api import Command
from quadgame.games.api import Phase
from quadgame.sim.rig import Rig

CORNER = (-0.3, 0.1)


class Corner:
    def __init__(self, rules, rng): ...

    def plan(self, state, budget):
        return CORNER


class Watched(Rig):
    def __init__(self, game, planners, *assignments):
        super().__init__(load_config(game, Overrides(planners, assignments)))
        self.start()
        self.run(0.3)
        self.outputs = []
        self.observers.append(lambda now, _, outputs: self.outputs.extend((now, each) for each in outputs))
        self.tally = self.core.slots["blue"].tally

    def blues(self, kind):
        return [(now, each) for now, each in self.outputs if type(each) is kind and each.side == "blue"]


def table(rate, *assignments):
    stated = f"rules.frame_rate_hz={rate}"
    return Watched("hockey", {"blue": f"{__name__}:Corner"}, "players.red=null", stated, *assignments)


@pytest.mark.parametrize("rate", [30, 60, 200])
def test_a_plan_outlasts_a_dropped_frame_at_any_rate(rate):
    rig = table(rate)
    rig.tamper = lambda frame: [frame] * bool(frame.number % 10)
    rig.run(1)
    times, commands = zip(*rig.blues(Command), strict=True)
    assert {(each.source, each.target) for each in commands} == {("planner", CORNER)}
    assert rig.tally.late_plans == 0
    assert max(later - earlier for earlier, later in itertools.pairwise(times)) < 0.031


@pytest.mark.parametrize("rate", [30, 60, 200])
@pytest.mark.parametrize("blind", [lambda frame: [], lambda frame: [frame._replace(poses={})]])
def test_the_fallback_of_a_blind_table_is_labelled_and_counted(rate, blind):
    rig = table(rate, "rules.safety.mallet_hidden_s=0.5")
    rig.tamper = blind
    rig.run(0.1)
    assert rig.commands["blue"].source == "fallback"
    rig.tamper = lambda frame: [frame]
    rig.run(0.1)
    commands = [each for _, each in rig.blues(Command)]
    assert all((each.source == "planner") == (each.target == CORNER) for each in commands)
    fallbacks = [each.frame for each in commands if each.source == "fallback"]
    assert len(set(fallbacks)) <= rig.tally.late_plans <= len(fallbacks)  # some only repeat the last
    assert (rig.phase, commands[-1].source) == (Phase.PLAYING, "planner")


@pytest.mark.parametrize(
    "build",
    [
        lambda: Watched("quad", {"blue": "hover", "red": "hover"}, "rules.step_s=0.02"),
        lambda: table(50, "deadline_ms=100"),
    ],
)
def test_steps_that_pass_while_a_plan_is_awaited_are_late_plans(build):
    rig = build()
    decisions, rig.plan_seconds["blue"] = rig.tally.decisions, 0.05
    assert rig.tally.late_plans == 0
    rig.run(1.2)
    assert rig.tally.decisions - decisions == pytest.approx(60, abs=1)
    assert len(rig.blues(Ask)) == pytest.approx(20, abs=1)
    assert rig.tally.late_plans == pytest.approx(40, abs=1)
    (warning,) = [each.text for _, each in rig.outputs if type(each) is Notice]
    assert "longer than a step" in warning
