"""The shipped Crazyflie game under the real core and driver, on the simulated clock."""

import math
import random
from collections import Counter

import pytest

pytest.importorskip("cflib")

from quadgame.config.loading import Overrides, load_config
from quadgame.daemon.core.safe_limits import unsafe_settings
from quadgame.drivers.crazyflie import crtp
from quadgame.errors import InputError
from quadgame.games.api import Phase
from quadgame.sim.rig import Rig
from tests.campaign.faults import change_frames, yawed
from tests.campaign.faults.frames import delayed
from tests.flight.flights import BOTH_LANDED, Flight

RAMMER = "{name: 'tests.campaign.planners:Rammer', aim: drone}"


class Game(Flight):
    def __init__(self, *changes, planner="{name: hover}", seed=0):
        planners = [f"players.{side}.planner={planner}" for side in ("blue", "red")]
        config = load_config("lab-crazyflie", Overrides({}, [f"emulator.seed={seed}", *planners, *changes]))
        assert unsafe_settings(config) == []
        Rig.__init__(self, config, seed)
        self.blue, self.red = self.world.airframes.values()
        self.drone, self.sent = self.world.devices["blue"], []

    def arm(self):
        self.run_until(lambda: not self.refusals(), 15)
        assert self.order("arm") == []
        return self

    def refusal(self):
        self.run(8)
        return " ".join(self.order("arm"))

    def touchdown_speed(self):
        assert self.run_until(lambda: self.blue.position[2] < 0.02, 6)
        return -self.blue.velocity[2]

    def is_locked(self):
        return self.codecs["blue"].telemetry["onboard"] == "locked"


@pytest.mark.parametrize(
    "drones", ["{firmware: '2026.08', brushless: true}", "{firmware: '2024.10', brushless: true}", "{}"]
)
def test_rammers_come_close_but_never_into_the_downwash_and_fly_a_second_game(drones):
    game = Game(f"emulator.crazyflie={drones}", planner=RAMMER)
    game.play(10).order("stop")
    assert game.outcome() == BOTH_LANDED
    assert 0.35 <= game.world.report()["least_separation"] < 0.55
    game.play(1).order("stop")
    assert game.outcome() == {side: ["landed"] * 2 for side in BOTH_LANDED}
    game.run(3)
    assert game.drone.firmware.supervisor.armed == ("brushless" not in drones) and not game.is_locked()


@pytest.mark.parametrize(("firmware", "stream"), [("2025.09", crtp.POSITION), ("2025.12", crtp.POSE)])
def test_old_and_new_firmware_hover_facing_backwards_within_their_share_of_the_radio(firmware, stream):
    room = "emulator={rate_hz: 240, starts: {blue: [-0.7, 0.7, 3.1]}}"
    game = Game(room, f"emulator.crazyflie.firmware='{firmware}'").play()
    sent, receive = Counter(), game.drone.receive
    game.drone.receive = lambda now, data: (
        sent.update(packet[:1] for packet in crtp.split(data)),
        receive(now, data),
    )
    game.run(4)
    assert game.phase is Phase.PLAYING and math.dist(game.blue.position, (-0.7, 0.7, 0.4)) < 0.03
    assert sent == pytest.approx({stream[:1]: 400, crtp.TARGET[:1]: 200}, abs=2)
    assert game.codecs["blue"].telemetry == pytest.approx(
        {
            "onboard": "flying",
            "firmware": firmware,
            "battery_v": 3.75,
            "estimate_error_m": 0,
            "heading_error_deg": 0,
        },
        abs=1,
    )


@pytest.mark.parametrize(
    ("parameter", "value", "reason"),
    [
        (
            "supervisor.tmblChckEn",
            0,
            "tmblChckEn is 0, so its motors would run on after a crash; set it to 1",
        ),
        ("posCtlPid.rLimit", 10, "set it to 20"),
        ("pm.lowVoltage", 2.5, "set it to 3.2"),
        ("deck.bcFlow2", 1, "its Flow deck would contradict the mocap"),
    ],
)
def test_arming_is_refused_with_the_value_to_set_until_it_is_set(parameter, value, reason):
    game = Game()
    game.drone.stored[parameter] = value
    game.drone.launch()
    assert reason in game.refusal()
    game.drone.stored.clear()
    game.drone.launch()
    game.play()


@pytest.mark.parametrize(
    ("change", "reason"),
    [("emulator.crazyflie.firmware='2023.02'", "too old"), ("emulator.battery_s=40", "charged one")],
)
def test_old_firmware_and_a_tired_battery_are_refused(change, reason):
    assert reason in Game(change).refusal()


def test_arming_waits_for_an_answer_and_for_the_estimate_to_agree():
    game = Game()
    game.drone.receive, receive = lambda now, data: None, game.drone.receive
    assert "does not answer" in game.refusal()
    no_poses = (crtp.POSE, crtp.POSITION, crtp.PARAMETER_WRITE + b"\0\0")
    game.drone.receive = lambda now, data: receive(
        now, crtp.join(one for one in crtp.split(data) if not one.startswith(no_poses))
    )
    game.run(5)
    game.blue.position[0] += 0.3
    game.drone.firmware.estimator.position_error[0] -= 0.3
    game.run(0.8)
    assert "estimate does not agree" in " ".join(game.order("arm"))
    game.drone.receive = receive
    game.play()


def test_a_heading_that_drifts_on_old_firmware_ends_the_game_in_time():
    game = Game("emulator.crazyflie.firmware='2025.09'").play()
    game.suffer("gyro_drift")
    assert game.seconds_to_fault() < 5 and "estimate has left the mocap's" in game.fault
    assert game.outcome() == {"blue": ["onboard landing"], "red": ["landed"]}


def test_it_is_landed_on_free_floor_when_its_battery_runs_low():
    game = Game("rules.flight.starts={blue: [0, 0, 0.8, 0]}").play()
    game.suffer("battery_low")
    assert game.seconds_to_fault() < 1.5 and "battery" in game.fault
    assert game.outcome() == BOTH_LANDED


def test_it_plays_on_with_a_third_of_its_packets_lost():
    game = Game(planner=RAMMER).play()
    game.suffer("packet_loss", 2)
    game.run(3)
    game.order("stop")
    assert game.outcome() == BOTH_LANDED and not game.fault


def test_after_the_radio_was_silent_for_over_a_second_it_lands_and_reports_again():
    game = Game(planner=RAMMER).play(2)
    game.suffer("link_stalled", 1.3)
    assert game.outcome() == BOTH_LANDED and "link" in game.fault


def test_a_drone_that_restarts_on_the_floor_is_not_lifted_again():
    game = Game().play()
    game.suffer("brown_out", 0.1)
    game.run(15)
    assert game.outcome() == {"blue": ["brown-out"], "red": ["landed"]}


def test_without_poses_it_lands_by_itself_on_the_spot():
    game = Game("rules.flight.starts={blue: [-0.6, 0.6, 0.95, 0]}").play()
    game.spoil(lambda pose: None)
    assert game.touchdown_speed() < 1.0
    assert game.outcome() == {"blue": ["onboard landing"], "red": ["landed"]}
    game.run(3)
    assert math.dist(game.blue.position[:2], (-0.6, 0.6)) < 0.3 and not game.is_locked()


def test_a_frozen_pose_from_a_mocap_that_rounds_does_not_send_it_away():
    game, held = Game("emulator.noise=0.00003"), []
    game.spoil(lambda pose: held[0] if held else tuple(round(value, 3) for value in pose))
    game.play(3)
    held.append(tuple(round(value, 3) for value in game.world.poses()["blue"]))
    assert game.outcome() == {"blue": ["onboard landing"], "red": ["landed"]} and "markers" in game.fault
    assert math.dist(game.blue.position[:2], held[0][:2]) < 0.3


@pytest.mark.parametrize("firmware", ["2025.09", "2026.08"])
def test_a_body_that_is_defined_backwards_comes_down_near_where_it_stood(firmware):
    game = Game(f"emulator.crazyflie.firmware='{firmware}'")
    game.spoil(lambda pose: yawed(pose, math.pi))
    start = game.blue.position[:2]
    game.arm().run(12)
    assert "heading" in game.fault and game.blue.grounded and game.drone.firmware.motors[0] == 0
    assert math.dist(game.blue.position[:2], start) < 0.8


def test_poses_that_grow_late_are_not_fused_so_it_lands_without_swinging():
    game = Game().play()
    began, start = game.now, game.blue.position[:2]
    change_frames(game, delayed(game, lambda: min(0.05 * (game.now - began), 0.2)))
    assert game.outcome() == {side: ["onboard landing"] for side in BOTH_LANDED} and "late" in game.fault
    assert math.dist(game.blue.position[:2], start) < 0.3


@pytest.mark.parametrize("delay", [0.11, 0.13, 0.15])
def test_a_swing_from_a_delay_that_the_mocap_does_not_report_ends_in_a_gentle_landing(delay):
    game, speeds = Game("emulator.starts={blue: [-0.6, 0.6, 0], red: [0.6, -0.6, 0]}"), []
    late = delayed(game, lambda: delay)
    change_frames(game, lambda frame: [old._replace(time=frame.time) for old in late(frame)[-1:]])
    game.observers.append(lambda *_: speeds.append(math.hypot(*game.blue.velocity)))
    game.arm().run_until(lambda: game.fault, 40)
    assert game.outcome() == BOTH_LANDED and "late" in game.fault
    assert max(speeds) < 1.0


def test_the_link_lands_it_when_daemon_and_guardian_are_both_silent():
    game = Game(planner=RAMMER).play(2)
    while game.blue.position[2] > 0.02:
        game.stall(0.02)
    assert -game.blue.velocity[2] < 1.0
    game.stall(5)
    assert game.world.report()["flights"] == {side: ["onboard landing"] for side in BOTH_LANDED}
    assert game.drone.firmware.supervisor.can_fly


def test_an_estop_stops_the_motors_at_once_and_it_flies_again_after_a_restart():
    game = Game().play()
    game.order("estop")
    game.run(0.1)
    assert game.drone.firmware.motors[0] == 0
    game.run(1)
    assert game.is_locked() and game.order("reset") == []
    game.play()


@pytest.mark.parametrize("seed", range(3))
def test_the_guardian_lands_it(seed):
    moment = random.Random(seed)
    game = Game(f"emulator.crazyflie.brushless={seed == 1}", planner=RAMMER, seed=seed).arm()
    game.run(1.5 + 3 * seed + moment.random())
    game.stall(0.15 + 0.15 * seed)  # the last is so late that the link has begun to land it
    game.take_over("the daemon died")
    assert set(game.outcome()["blue"]) <= {"landed", "onboard landing"}
    game.run(4)
    assert game.blue.grounded and game.drone.firmware.motors[0] == 0 and not game.is_locked()


@pytest.mark.parametrize(
    "other", ["{driver: qdrone2, listen: '127.0.0.1:0', peer: 127.0.0.1}", "{driver: zmq, bind: 'ipc://red'}"]
)
def test_it_plays_against_another_make(other):
    blue = "{driver: crazyflie, uri: 'radio://0/80/2M'}"
    planners = [f"players.{side}.planner={RAMMER}" for side in BOTH_LANDED]
    game = Game.__new__(Game)
    Rig.__init__(
        game,
        load_config(
            "quad", Overrides({}, [f"players.blue.robot={blue}", f"players.red.robot={other}", *planners])
        ),
    )
    (game.blue, game.red), game.sent = game.world.airframes.values(), []
    game.play(8).order("stop")
    assert game.outcome() == BOTH_LANDED


@pytest.mark.parametrize(
    ("uri", "problem"),
    [
        ("radio://0/126/2M", "a channel from 0 to 125"),
        ("usb://0", "write it as cfclient shows it"),
        ("radio://1/80/2m/e7e7e7e702", "address E7E7E7E702 on channel 80"),
    ],
)
def test_a_wrong_uri_or_one_that_both_drones_have_is_refused(uri, problem):
    with pytest.raises(InputError, match=problem):
        load_config("lab-crazyflie", Overrides({}, [f"players.blue.robot.uri={uri}"]))
