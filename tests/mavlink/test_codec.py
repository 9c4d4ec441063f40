import itertools
import math
import random

import pytest
from pytest import approx

from quadgame.drivers.mavlink.battery import Battery
from quadgame.drivers.mavlink.codec import MavlinkCodec
from quadgame.games.api import Mode
from tests.mavlink.bench import EMULATORS, Bench

ARM, LAND = 400, 21
both = pytest.mark.parametrize("firmware", EMULATORS)


def nothing(data):
    return b""


@both
def test_it_flies_twice_follows_its_targets_and_writes_no_parameter(firmware):
    bench = Bench(firmware)
    for _ in range(2):
        bench.fly().velocity = [0.3, -0.2, 0.1, 0.5]  # through half a turn, where the yaw wraps
        bench.run(4)
        assert bench.frame.position == approx(bench.target[:3], abs=0.15)
        assert bench.frame.yaw == approx(bench.target[3], abs=0.1)
        assert bench.codec.telemetry["battery_v"] == approx(16.2)
        assert bench.codec.telemetry["firmware"].lower() == firmware
        assert bench.land().reason == "it has landed" and not bench.drone.failure
    assert not {"PARAM_SET", "PARAM_EXT_SET"} & {message.get_type() for message in bench.sent}
    stamps = [message.usec for message in bench.sent if message.get_type() == "VISION_POSITION_ESTIMATE"]
    assert all(20_000 <= after - before <= 40_000 for before, after in itertools.pairwise(stamps))
    assert sum(len(message.get_msgbuf()) for message in bench.sent) / bench.now < 115_200 / 10 / 2


@both
def test_stock_parameters_are_refused_with_values_that_then_pass(firmware):
    bench = Bench(firmware)
    bench.drone.parameters = dict(bench.drone.DEFAULTS)
    bench.run(4)
    bench.mode = Mode.RUN
    bench.run(1)
    assert bench.phase == "not_ready" and ARM not in bench.commands()
    words = bench.reason.split()
    advice = {words[at - 3]: words[at - 1] for at, word in enumerate(words) if word == "(now"}
    assert advice.keys() == bench.drone.INDOORS.keys()
    for name, value in advice.items():
        bench.drone.parameters[name] = type(bench.drone.INDOORS[name])(value)
    bench.mode = Mode.OFF
    bench.fly().land()


@pytest.mark.parametrize(
    ("firmware", "change", "advice"),
    [
        ("arducopter", {"FS_GCS_ENABLE": 1}, "set FS_GCS_ENABLE to 5 (now 1), so that it lands"),
        ("arducopter", {"FENCE_ENABLE": 1}, "set FENCE_ACTION to 2 (now 1)"),
        ("arducopter", {"GUID_OPTIONS": 17}, "set GUID_OPTIONS to 1 (now 17)"),
        ("arducopter", {"MAV_GCS_SYSID": 255}, "set MAV_GCS_SYSID to 240 (now 255)"),
        ("px4", {"COM_OF_LOSS_T": 0.1}, "set COM_OF_LOSS_T to 1 (now 0.1)"),
        ("px4", {"COM_LOW_BAT_ACT": 3}, "set COM_LOW_BAT_ACT to 2 (now 3), so that no failsafe climbs"),
    ],
)
def test_a_parameter_that_is_changed_later_is_noticed(firmware, change, advice):
    bench = Bench(firmware).reaches("ready")
    bench.drone.parameters |= change
    assert advice in bench.reaches("not_ready", 4).reason


def test_old_firmware_is_named():
    bench = Bench("px4")
    del bench.drone.parameters["EKF2_HGT_REF"]
    bench.run(3)
    assert "no parameter EKF2_HGT_REF" in bench.reason


@both
@pytest.mark.parametrize(("offset", "turn", "words"), [(0.1, 0, "estimate is over"), (0, 0.12, "heading is")])
def test_an_estimate_that_differs_from_the_mocap_is_refused(firmware, offset, turn, words):
    bench = Bench(firmware).reaches("ready")
    fuse = bench.drone.estimator.fuse
    bench.drone.estimator.fuse = lambda now, at, yaw: fuse(now, (at[0], at[1], at[2] + offset), yaw + turn)
    bench.run(5)
    assert words in bench.reason


def test_each_missing_thing_is_named():
    def reason(bench):
        bench.run(3)
        return bench.reason

    deaf, mute, hidden, flat = (Bench("px4") for _ in range(4))
    deaf.up, mute.down, hidden.see, flat.drone.charge = nothing, nothing, lambda pose: None, 0.3
    assert "does not hear us" in reason(deaf)
    assert "no autopilot is heard" in reason(mute)
    assert "not tracked" in reason(hidden)
    assert "charge it" in reason(flat)
    assert "is system 7, not 1" in reason(Bench("px4", system=7))
    assert "correct `cells`" in reason(Bench("px4", cells=6))
    assert "correct `cells`" in reason(Bench("px4", cells=3))


def test_arducopter_is_prepared_again_after_a_restart_and_its_height_stays_true():
    bench = Bench("arducopter")
    bench.see = lambda pose: (*pose[:2], pose[2] + 0.045, *pose[3:])
    bench.reaches("ready").drone.restart()
    bench.run(15)
    assert 'it says "PreArm: Gyros inconsistent"' in bench.reason
    assert bench.reaches("ready").drone.estimator.position[2] == approx(0.045, abs=0.01)
    bench.fly().land()


@both
def test_a_refusal_to_arm_quotes_the_autopilot(firmware):
    bench = Bench(firmware).arm()
    bench.drone.complaint = "Gyro 0 uncalibrated"
    assert "refused to arm" in bench.reaches("not_ready").reason and "Gyro 0 uncalibrated" in bench.reason


@both
@pytest.mark.parametrize("seconds", [0.0, 0.11, 0.2, 2.0, 3.7, 4.2])
@pytest.mark.parametrize("mode", [Mode.LAND, Mode.OFF])
def test_an_order_to_stop_at_any_time_of_the_take_off_ends_on_the_floor(firmware, seconds, mode):
    bench = Bench(firmware).arm()
    bench.run(seconds)
    bench.mode, bench.velocity, bench.target[2] = mode, [0.0, 0.0, -0.2, 0.0], bench.frame.position[2]
    bench.run(7)
    assert bench.frame.grounded and not bench.drone.armed and not bench.drone.failure


@both
def test_an_estop_is_sent_at_once_and_repeated_until_it_arrives(firmware):
    bench = Bench(firmware).fly()
    bench.mode, bench.up, bench.sent = Mode.ESTOP, nothing, []
    bench.run(0.001)
    assert ARM in bench.commands()
    bench.run(0.3)
    bench.up = lambda data: data
    assert bench.run(0.15, lambda: bench.drone.failure == "e-stop")


@both
def test_without_poses_it_follows_for_a_while_and_then_we_land_it(firmware):
    bench = Bench(firmware).fly()
    bench.see, bench.velocity = lambda pose: None, [0.3, 0.0, 0.0, 0.0]
    assert bench.run(2.7, lambda: bench.drone.mode == "land") and bench.frame.position[0] > 1.5
    assert "not tracked" in bench.reaches("not_ready", 5).reason and not bench.drone.failure


@both
def test_a_straying_estimate_ends_the_flight(firmware):
    bench = Bench(firmware).fly()
    bench.drone.estimator.drift = 0.1
    assert "estimate strayed" in bench.reaches("lost").reason
    bench.land()


@both
@pytest.mark.parametrize("way", ["up", "down"])
def test_a_link_that_stalls_either_way_is_noticed(firmware, way):
    bench = Bench(firmware).fly()
    setattr(bench, way, nothing)
    assert not bench.run(0.35, lambda: bench.phase != "active")
    assert "link" in bench.reaches("blocked", 0.4).reason
    bench.reaches("lost", 1).mode, bench.velocity = Mode.LAND, [0.0, 0.0, -0.2, 0.0]
    assert bench.run(20, lambda: not bench.drone.armed) and bench.frame.grounded


@both
def test_the_safety_pilot_is_left_alone_but_still_gets_poses(firmware):
    bench = Bench(firmware).fly()
    bench.drone.take_by_hand()
    assert "transmitter" in bench.reaches("lost", 1.2).reason
    bench.mode, bench.sent = Mode.LAND, []
    bench.reaches("not_ready")
    assert not {LAND, ARM, 176} & set(bench.commands())
    assert bench.now - bench.drone.estimator.fused_at < 0.05


@both
def test_a_return_home_is_turned_into_a_landing(firmware):
    bench = Bench(firmware).fly()
    bench.drone._enter("return")
    assert not bench.run(12, lambda: bench.frame.position[2] > 4) and not bench.drone.armed


@both
def test_a_low_battery_is_reported_while_it_can_still_be_steered(firmware):
    bench = Bench(firmware).fly()
    bench.drone.charge = 0.24
    assert "battery" in bench.reaches("low_on_battery", 1).reason
    assert not bench.land().drone.failure


def test_a_voltage_must_stay_low_to_count():
    battery = Battery(4, 3.5)
    alarms = [battery.alarm(now, volts, 100) for now, volts in enumerate([13.5, 13.5, 15, 13.9, 13.9, 13.9])]
    assert alarms == [""] * 5 + ["its battery is under 14.0 V; charge it"]


@both
@pytest.mark.parametrize("hears", [True, False])
def test_the_guardians_codec_lands_it_and_never_arms(firmware, hears):
    bench = Bench(firmware).fly()
    bench.codec, bench.sent = MavlinkCodec(1, Battery(4, 3.5), 0.25, in_flight=True), []
    if not hears:
        bench.down = nothing
    bench.velocity = [0.3, 0.0, 0.0, 0.0]
    bench.run(2)
    bench.mode, bench.velocity = Mode.LAND, [0.0, 0.0, -0.2, 0.0]
    assert bench.run(12, lambda: not bench.drone.armed) and not bench.drone.failure
    assert bench.frame.position[0] == approx(1.6, abs=0.15)
    for bench.mode in (Mode.OFF, Mode.RUN):
        assert not bench.run(3, lambda: bench.drone.armed)


@both
@pytest.mark.parametrize("seed", range(3))
def test_a_link_that_loses_splits_and_damages_messages_still_flies_it(firmware, seed):
    chance = random.Random(seed)

    def noisy(data):
        if not data or chance.random() < 0.1:
            return b""
        at = chance.randrange(len(data))
        return data[:at] + chance.randbytes(1) + data[at + 1 :] if chance.random() < 0.03 else data

    bench = Bench(firmware)
    bench.up = bench.down = noisy
    bench.fly().land()
    assert not bench.drone.failure and math.dist(bench.frame.position[:2], (1.0, -0.5)) < 0.25
