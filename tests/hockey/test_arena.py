import math

import numpy as np
import pytest

from quadgame.games.api import Hazard, Lineup, Mode, Phase, RobotPhase
from quadgame.games.hockey.arena import HockeyArena
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.table import Table

RULES = HockeyRules()


class Bench:
    """An arena that drives blue on a true table. `spoil` edits each frame."""

    def __init__(self, rules=RULES, real=True, tracked=("blue",), sides=("blue",), rate_hz=200, side="blue"):
        self.arena = HockeyArena(rules, Lineup((side,), tracked, {}, real))
        self.table, self.dt, self.now, self.side = Table(rules, 1, sides), 1 / rate_hz, 100.0, side
        self.table.serving = False
        self.table.put_puck(-0.2, 0.1)
        self.tracked, self.spoil, self.jammed, self.action = tracked, lambda poses: None, False, rules.home

    def tick(self):
        self.table.advance(self.dt)
        self.now += self.dt
        poses = {role: pose for role, pose in self.table.poses().items() if role in (*self.tracked, "puck")}
        self.spoil(poses)
        self.arena.see(self.now, self.now, poses)
        self.arena.choose(self.side, self.action)
        self.setpoint = self.arena.setpoint(self.now, self.side)
        if not self.jammed:
            self.table.follow(self.side, self.setpoint.target, self.setpoint.speed)

    def run(self, seconds, until=lambda: False):
        """Returns how long it ran."""
        start = self.now
        while self.now - start < seconds:
            self.tick()
            if until():
                break
        return self.now - start

    def play(self):
        self.run(0.1)
        self.arena.enter(self.now, Phase.STARTING)
        self.arena.robot_changed(self.now, self.side, RobotPhase.ACTIVE)
        assert self.run(5, self.settled) < 5
        self.arena.enter(self.now, Phase.PLAYING)
        return self

    def settled(self):
        return self.arena.settled(self.now)

    def hazards(self):
        return [alarm.hazard for alarm in self.arena.alarms(self.now)]

    def puck_error(self):
        error = self.arena.state("blue")[:4] - self.table.puck
        return math.hypot(*error[:2]), math.hypot(*error[2:])

    def errors(self, seconds):
        """Until the puck is in a goal."""
        errors = []
        self.run(seconds, lambda: abs(self.table.puck[0]) > 0.5 or errors.append(self.puck_error()))
        return np.reshape(errors, (-1, 2))


def hide(role):
    return lambda poses: poses.pop(role, None)


@pytest.mark.parametrize("rate_hz", [60, 120, 200, 360])
def test_tracks_through_walls_and_mallets_at_any_frame_rate(rate_hz):
    bench = Bench(rate_hz=rate_hz, tracked=("blue", "red"), sides=("blue", "red"))
    errors = []
    for angle in np.linspace(0, 3, 8):
        bench.table.put_puck(0, 0.01, 4 * math.cos(angle), 4 * math.sin(angle))
        bench.run(0.09)
        errors.append(bench.errors(0.5))
    position, velocity = np.vstack(errors).T
    assert bench.table.record["touches"].sum() > 0
    assert np.quantile(position, 0.95) < 0.0015
    assert np.median(velocity) < 0.02 and np.quantile(velocity, 0.95) < 0.15


def test_coasts_through_a_hidden_bounce():
    bench = Bench()
    bench.table.put_puck(-0.2, 0, 1, 1)
    bench.run(0.15)
    bench.spoil = hide("puck")
    assert bench.errors(0.3)[:, 0].max() < 0.005
    assert bench.table.puck[3] < 0


def test_outliers_do_not_move_the_estimate():
    bench, rng = Bench(), np.random.default_rng(0)
    bench.table.put_puck(-0.2, 0, 0.3, 0.5)
    bench.run(0.2)
    bench.spoil = lambda poses: rng.random() < 0.15 and poses.update(puck=(*rng.uniform(-0.24, 0.24, 2), 0))
    assert bench.errors(1.5)[:, 0].max() < 0.002


@pytest.mark.parametrize(("puck", "frames"), [((0.3, -0.2, 0, 0), 4), ((-0.2, 0.1, 6, -1), 2)])
def test_follows_a_puck_put_back_or_struck_by_an_unseen_mallet(puck, frames):
    bench = Bench()
    bench.run(0.2)
    bench.table.put_puck(*puck)
    for _ in range(frames):
        bench.tick()
    position, velocity = bench.puck_error()
    assert position < 0.002 and velocity < 0.4


def test_red_sees_the_table_turned_and_an_untracked_opponent_at_home():
    bench = Bench(tracked=("red",), sides=("red",), side="red").play()
    bench.action = (-0.3, -0.1)
    bench.run(1.5)
    assert bench.setpoint.target == (0.3, 0.1)
    assert bench.arena.state("red")[[0, 1, 4, 5]] == pytest.approx([0.2, -0.1, -0.3, -0.1], abs=0.002)
    assert bench.arena.state("red")[8:] == pytest.approx([-RULES.home[0], 0, 0, 0])


def test_counts_each_goal_once_and_only_in_play():
    bench = Bench(real=False).play()
    shots = [(0.2, 0, 9, 0), (0.3, 0.12, 5, 0), (0.4, 0, 0.5, 0), (-0.47, -0.05, -1, 0)]
    for phase in (Phase.PLAYING, Phase.HOLDING):
        bench.arena.enter(bench.now, phase)
        for x, y, vx, vy in shots:
            bench.table.put_puck(x, y)
            bench.run(0.1)
            bench.table.put_puck(x, y, vx, vy)
            bench.run(0.5 if y < 0.1 else 0.1)
        assert bench.arena.score() == {"blue": {"goals": 2}, "red": {"goals": 1}}
    assert bench.arena.correct(bench.now, "red", -2)
    assert not bench.arena.correct(bench.now, "red", -1)
    assert bench.arena.score()["red"] == {"goals": 0}


@pytest.mark.parametrize("lag_s", [0.01, 0.064])
def test_wild_actions_stay_within_reach_and_the_cap_and_raise_no_alarm(lag_s):
    rules = HockeyRules(lag_s=lag_s, speed=(3, 3), safety={"speed_cap": 1.0})
    bench, rng = Bench(rules, real=False).play(), np.random.default_rng(0)
    low, high, _, _ = rules.envelope("blue")
    for _ in range(40):
        bench.action = (*rng.uniform(-2, 2, 2).tolist(), *rng.uniform(-1, 9, 2).tolist())
        for _ in range(rng.integers(1, 60)):
            bench.tick()
            mallet = bench.table.mallets["blue"]
            assert (mallet[:2] > np.subtract(low, 1e-4)).all() and (mallet[:2] < np.add(high, 1e-4)).all()
            assert 0 <= min(bench.setpoint.speed) <= max(bench.setpoint.speed) <= 1
            assert bench.setpoint.shielded and not bench.hazards()


def test_the_speed_limit_falls_towards_the_end_of_the_reach():
    bench = Bench(real=False).play()
    bench.run(1.1)
    bench.action = (RULES.reach[1], 0.0)
    bench.run(1, lambda: bench.table.mallets["blue"][0] > RULES.reach[1] - 0.02)
    assert bench.setpoint.speed[0] < math.sqrt(2 * RULES.acceleration * 0.02)
    assert not bench.setpoint.shielded


def test_the_fallback_saves_a_shot_that_a_still_mallet_lets_in():
    for action, conceded in ((RULES.home, 1), (None, 0)):
        bench = Bench(real=False).play()
        bench.run(1.1)
        bench.action = action
        bench.table.put_puck(0.3, 0.064, -3, 0)
        bench.run(0.5)
        assert bench.table.goals["red"] == conceded


def test_first_moves_are_slow_after_arm_and_after_resume():
    bench = Bench().play()
    bench.action = (-0.45, -0.14)
    for _ in range(2):
        assert bench.run(2, lambda: max(bench.setpoint.speed) > 0.2) == pytest.approx(1, abs=0.01)
        bench.arena.enter(bench.now, Phase.HOLDING)
        bench.run(0.2)
        assert (bench.setpoint.mode, bench.setpoint.speed) == (Mode.HALT, (0, 0))
        bench.arena.enter(bench.now, Phase.PLAYING)
        bench.action = (-0.45, 0.14)


@pytest.mark.parametrize("real", [True, False])
@pytest.mark.parametrize("trouble", ["hidden", "stalled", "lifted off"])
def test_an_unattended_puck_holds_real_gantries_until_it_is_back(real, trouble):
    bench = Bench(real=real).play()
    assert bench.run(2, bench.hazards) >= 2  # stalled, but within reach
    if trouble == "stalled":
        bench.table.put_puck(0, 0)
    else:
        bench.spoil = hide("puck") if trouble == "hidden" else lambda poses: poses.update(puck=(0, 0.6, 0))
    assert bench.run(2, bench.hazards) == pytest.approx(1 if real else 2, abs=0.03)
    bench.arena.enter(bench.now, Phase.HOLDING)
    bench.run(1)
    assert bench.hazards() == [Hazard.NEEDS_OPERATOR] * real
    bench.spoil = lambda poses: None
    bench.table.put_puck(-0.2, 0.1)
    assert bench.run(1, lambda: not bench.hazards()) < 0.05


def test_a_following_error_holds_once_and_is_then_a_fault():
    bench = Bench().play()
    bench.jammed, bench.action = True, (-0.2, -0.1)
    assert bench.run(2, bench.hazards) < 1
    assert bench.hazards() == [Hazard.NEEDS_OPERATOR]
    bench.arena.enter(bench.now, Phase.HOLDING)
    assert bench.run(0.5, bench.hazards) >= 0.5
    bench.arena.enter(bench.now, Phase.PLAYING)
    found = []
    bench.run(2, lambda: found.extend(bench.hazards()) or found)
    assert found == [Hazard.NOT_FOLLOWING]
    bench.arena.enter(bench.now, Phase.LANDING)
    assert bench.run(2, bench.settled) < 0.5
    assert bench.setpoint.mode is Mode.HALT


def test_a_lost_mallet_is_a_fault_but_a_persons_is_not():
    bench = Bench(real=False, tracked=("blue", "red"), sides=("blue", "red")).play()
    bench.spoil = hide("red")
    assert bench.run(1, bench.hazards) >= 1
    bench.spoil = dict.clear
    assert bench.run(1, bench.hazards) == pytest.approx(0.5, abs=0.02)
    assert bench.hazards() == [Hazard.TRACKING_LOST]
    assert bench.arena.setpoint(bench.now, "blue").mode is Mode.HALT


@pytest.mark.parametrize("held", [False, True])
def test_stop_parks_slowly_unless_hands_may_be_on_the_table(held):
    bench = Bench().play()
    bench.action = (-0.2, -0.1)
    bench.run(2)
    if held:
        bench.arena.enter(bench.now, Phase.HOLDING)
    bench.arena.enter(bench.now, Phase.LANDING)
    assert bench.run(3, lambda: max(bench.setpoint.speed) > 0.2 or bench.settled()) < 2
    assert bench.settled()
    assert bench.table.mallets["blue"][:2] == pytest.approx((-0.2, -0.1) if held else RULES.home, abs=0.002)


def test_homing_that_never_ends_fails_the_start():
    bench = Bench(HockeyRules(safety={"start_timeout_s": 1}))
    bench.run(0.1)
    bench.arena.enter(bench.now, Phase.STARTING)
    bench.arena.robot_changed(bench.now, "blue", RobotPhase.STARTING)
    bench.run(2, lambda: bench.hazards() or bench.settled())
    assert bench.hazards() == [Hazard.START_FAILED]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (hide("puck"), "puck is not tracked"),
        (lambda poses: poses.update(blue=(-424, 0, 0)), "metres"),
        (lambda poses: poses.update(blue=(0.4, 0, 0)), "other side's half"),
    ],
)
def test_arming_is_refused_with_the_reason(spoil, reason):
    bench = Bench()
    bench.run(0.05)
    assert not bench.arena.refusals(bench.now) and bench.setpoint.mode is Mode.OFF
    bench.spoil = spoil
    bench.tick()
    (refusal,) = bench.arena.refusals(bench.now)
    assert reason in refusal
