"""Whole flights on the QDrone's own logic: landings, batteries, heading, and the floor."""

import math

import pytest

from quadgame.drivers.qdrone.emulator import Onboard
from quadgame.games.api import Mode, Phase
from tests.campaign.faults import turned
from tests.flight.flights import BOTH_LANDED, Flight
from tests.running import LENIENT, quadgame

MODELS = ["qdrone1", "qdrone2"]
OVER_THE_OBSTACLE = {"blue": (0.0, 0, 0.72, 0), "red": (0.9, 0, 0.4, 0)}


def raised(height):
    return lambda pose: (*pose[:2], pose[2] + height, *pose[3:])


def test_the_demo_lands_both_models_and_exits_with_0(tmp_path):
    models = "--set", "players.blue.robot.driver=qdrone1", "--blue", "hover", "--red", "hover"
    arguments = "--mock", "--duration", 1, "--json", "--socket", tmp_path / "control.sock", *LENIENT
    run = quadgame("run", "quad", *models, *arguments, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert '"flights": {"blue": ["landed"], "red": ["landed"]}' in run.stdout


def test_the_end_of_the_model_after_a_landing_is_no_fault_and_a_second_game_follows():
    flight = Flight("qdrone1", "qdrone2").play()
    flight.order("stop")
    assert flight.outcome() == BOTH_LANDED
    assert flight.run_until(lambda: all(drone.spent for drone in flight.world.devices.values()), 0.2)
    assert flight.phase is Phase.STOPPED
    flight.start()
    assert flight.phase is Phase.PLAYING


@pytest.mark.parametrize("model", MODELS)
def test_it_follows_without_overshoot_in_spite_of_the_onboard_integrators(model):
    flight, errors = Flight(model, None, starts={"blue": (-1.0, -1.0, 0.9, 0)}, gusts=0).arm(), []
    flight.run_until(lambda: flight.commands["blue"].velocity[2], 20)
    for _ in range(200):
        flight.run(0.1)
        errors.append(math.dist(flight.blue.position, flight.commands["blue"].target[:3]))
        assert flight.blue.position[2] < 0.91
    assert errors[-1] < 0.01 and max(errors) < 0.05


def test_a_battery_that_is_read_ends_the_flight_beside_the_obstacle():
    flight = Flight(starts=OVER_THE_OBSTACLE).play()
    flight.suffer("battery_draining")
    flight.seconds_to_fault()
    assert "its battery is down to 14.4 V" in flight.fault
    assert flight.outcome() == BOTH_LANDED


def test_a_drone_with_a_weak_battery_is_not_armed():
    flight = Flight(battery_s=5)
    flight.run(3.2)
    assert "its battery is under 14.8 V" in " ".join(flight.order("arm"))


def test_a_battery_that_is_not_read_brings_the_drone_down_where_it_is():
    flight = Flight("qdrone1", starts=OVER_THE_OBSTACLE).play()
    flight.suffer("battery_low")
    assert flight.seconds_to_fault() < 0.5
    assert "sinks unasked; the likely causes are a low battery" in flight.fault
    assert flight.outcome() == {"blue": ["low battery"], "red": ["landed"]}
    assert flight.world.report()["out_of_control"] == ["blue hit the obstacle"]


@pytest.mark.parametrize("guardian", [False, True])
def test_a_hidden_qdrone_1_stays_armed_all_through_its_slow_failsafe(guardian):
    flight = Flight("qdrone1", starts={"blue": (-1, 1, 0.9, 0)}).play()
    drone = flight.world.devices["blue"]
    flight.spoil(lambda pose: None)
    if guardian:
        flight.stall(0.3)
        flight.take_over("the daemon died")
    flight.run(3)
    assert (drone.state, flight.phase) == (Onboard.FAILSAFE, Phase.LANDING) and not flight.blue.grounded
    assert flight.run_until(lambda: flight.phase is Phase.FAULT, 12) and drone.spent
    assert drone.failure != "disarmed in the air"


@pytest.mark.parametrize("model", MODELS)
def test_a_miswired_drone_is_not_dropped(model):
    flight = Flight(model, model)
    flight.spoil(lambda pose: turned(pose, (0, 0, 1, 0)))
    flight.arm().seconds_to_fault()
    assert set(flight.outcome()["blue"]) <= {"tracking lost"}
    assert math.dist(flight.blue.position[:2], (-1, 1)) < {"qdrone1": 1.1, "qdrone2": 0.7}[model]


@pytest.mark.parametrize("model", MODELS)
def test_a_lone_drone_that_is_sent_the_pose_of_a_parked_one_does_not_fly_away(model):
    flight = Flight(model, None)
    flight.tamper = lambda frame: [
        frame._replace(poses={"blue": frame.poses["red"], "red": frame.poses["blue"]})
    ]
    flight.arm().seconds_to_fault()
    assert "names are not crossed" in flight.fault
    assert not flight.run_until(lambda: flight.blue.position[2] > 1.2, 8)
    assert flight.outcome()["blue"] == ["tracking lost"]


@pytest.mark.parametrize(("model", "digits"), [("qdrone1", 9), ("qdrone2", 9), ("qdrone1", 3)])
def test_two_drones_with_crossed_names_are_not_dropped(model, digits):
    """A QDrone 1 lifts off first. If poses are rounded, the one that it is sent then looks frozen."""
    flight = Flight(model, "qdrone2", noise=1e-5)

    def rounded(pose):
        return tuple(round(value, digits) for value in pose)

    flight.tamper = lambda frame: [
        frame._replace(poses={"blue": rounded(frame.poses["red"]), "red": rounded(frame.poses["blue"])})
    ]
    flight.arm().seconds_to_fault()
    assert "name" in flight.fault
    assert {ending for endings in flight.outcome().values() for ending in endings} == {"tracking lost"}


@pytest.mark.parametrize("seed", range(2))
def test_the_yaw_never_steps_by_a_whole_turn(seed):
    """It faces the way where yaw wraps, and its rigid body flips for a moment before `arm`."""
    flight = Flight(seed=seed)
    flight.blue.yaw = math.pi
    flight.run(1)
    flight.spoil(lambda pose: turned(pose, (0, 0, 1, 0)), 0.05)
    flight.run(3)
    assert flight.order("arm") == []
    flight.run(0.1)
    flight.take_over("the daemon died")
    flight.run(0.1)
    yaws = [command.pose[5] for now, command in flight.sent if command.pose and not 1 <= now < 1.1]
    assert max(yaws) - min(yaws) < 0.1


def test_a_relaunched_model_is_sent_a_yaw_without_the_last_game_s_turns():
    flight = Flight(red=None).play()
    flight.core.arena.choose = lambda side, action, choose=flight.core.arena.choose: choose(side, 6)
    assert flight.run_until(lambda: flight.blue.yaw > 6, 20)
    flight.order("stop")
    flight.outcome()
    flight.start()
    assert flight.phase is Phase.PLAYING and abs(flight.commands["blue"].pose[5]) < 1


@pytest.mark.parametrize(("at_start", "later"), [(-0.045, -0.045), (0.04, 0.07), (0, -0.045), (0, 0.045)])
def test_a_floor_that_reads_off_is_landed_on_gently(at_start, later):
    flight = Flight()
    flight.spoil(raised(at_start))
    flight.play(2).spoil(raised(later))
    flight.run(2)
    flight.order("stop")
    assert flight.run_until(lambda: flight.blue.grounded, 10) and flight.blue.velocity[2] > -0.8
    assert (flight.outcome(), flight.phase) == (BOTH_LANDED, Phase.STOPPED)


def test_a_floor_that_reads_low_does_not_raise_the_ceiling():
    flight = Flight(starts={"blue": (-1, 1, 1.0, 0)})
    flight.spoil(raised(-0.045))
    assert flight.play(3).world.report()["offences"] == []


def test_a_fault_after_a_jump_of_the_pose_names_the_jump():
    flight = Flight(rules={"flight": {"max_error": 0.035}}).play(3)
    flight.spoil(raised(0.047))
    flight.seconds_to_fault()
    assert "its pose jumped" in flight.fault


def test_stop_during_the_start_lands_a_hovering_drone_beside_the_obstacle():
    flight = Flight("zmq", "zmq")
    drone = flight.world.devices["blue"]
    flight.blue.position[:], advance = (0.0, 0.0, 0.8), drone.advance
    flight.blue._thrust = 9.81
    drone.advance = lambda now, dt: drone.flying and advance(now, dt)  # it hovers by itself until it is armed
    flight.arm().run(0.01)
    assert flight.phase is Phase.STARTING
    flight.order("stop")
    drone.advance = advance
    assert flight.outcome()["blue"] == ["landed"]


@pytest.mark.parametrize("model", ["zmq", "qdrone2"])
def test_reset_does_not_disarm_a_drone_that_is_stuck_in_the_air(model):
    flight = Flight(model).play()
    flight.blue.advance = lambda *inputs: None  # caught in the net
    flight.order("stop")
    assert flight.run_until(lambda: flight.phase is Phase.FAULT, 15)
    assert "may still be in the air" in flight.order("reset")[0]
    flight.run(0.1)
    assert flight.commands["blue"].mode is Mode.LAND
    flight.order("estop")
    assert flight.order("reset") == []
    flight.run(0.1)
    assert flight.commands["blue"].mode is Mode.OFF
