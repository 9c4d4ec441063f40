"""The grbl driver between the real core and the emulated firmware, on a simulated clock."""

import itertools
import math
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadgame.drivers.grbl.machine import Machine
from quadgame.drivers.grbl.settings import GrblSettings
from quadgame.drivers.mount import Mount
from quadgame.errors import InputError
from quadgame.games.api import Phase, RobotPhase
from quadgame.games.hockey.rules import HockeyRules
from tests.gantry.bench import Bench

HAL = "emulator.grbl={firmware: grblhal, resets_on_open: false, settings: {%s}}"
FIRMWARES = pytest.mark.parametrize("board", ["emulator.grbl.settings={1: 25}", HAL % "", HAL % "10: 3"])
ROBOT = "players.blue.robot"
REPLY_PIECES = b"ok\n \n <Idle <Door:0 |MPos: |WCO: |Bf: 1 , - nan > $110= [OPT: ] ALARM: error:".split(b" ")


def grbl(*assignments, **options):
    return Bench("hockey-grbl", *assignments, **options)


def test_nothing_moves_or_is_written_before_arm():
    bench = grbl()
    assert bench.travel(4) == 0
    assert bench.codec.status == (RobotPhase.READY, "")
    assert bench.sent_since(0).replace(b"?", b"") == b"$I\n$$\n"
    assert bench.sent[0][0] > 1  # not into the bootloader


def test_each_arm_homes_and_stop_parks():
    bench = grbl()
    for game in (1, 2):
        bench.play()
        assert bench.device.homings == game
        bench.order("stop")
        assert bench.reaches(Phase.STOPPED)
        assert bench.travel(0.5) < 0.001
        assert math.dist(bench.mallet, bench.config.rules.home) < 0.002


@pytest.mark.parametrize(
    "assignments",
    [
        [],
        [HAL % "10: 3", "emulator.grbl.work_offset_mm=[-50, 20]", "rules.lag_s=0.07"],
        ["emulator.grbl={corexy: true, settings: {100: 10, 101: 10}}"],
        ["emulator.grbl={corexy: true, firmware: grblhal}", "rules.lag_s=0.07"],
        ["emulator.grbl.settings={1: 25, 11: 0.1, 120: 15000, 121: 15000}", "rules.lag_s=0.064"],
        ["emulator.grbl={work_offset_mm: [-80, 33], settings: {10: 0}}"],
        ["emulator.grbl.work_offset_mm=[-80, 33]"],
        [f"{ROBOT}.axes=[-y, x]"],
        [f"{ROBOT}.axes=[y, -x]", f"{ROBOT}.origin_mm=[160, -135]"],
        [f"{ROBOT}.rate_hz=100", "emulator.grbl.settings={10: 3, 11: 0.3}", "rules.lag_s=0.08"],
        ["rules.frame_rate_hz=60"],
        ["rules.frame_rate_hz=360"],
    ],
)
def test_it_follows_within_its_reach_and_buffers(assignments):
    bench = grbl(*assignments).play()
    started, places = bench.now, []
    bench.run_until(lambda: places.append(bench.mallet), 3)
    assert bench.phase is Phase.PLAYING, bench.cause
    low, high, _, _ = bench.config.rules.envelope("blue")
    for axis, values in enumerate(zip(*places, strict=True)):
        assert min(values) == pytest.approx(low[axis], abs=0.001)
        assert max(values) == pytest.approx(high[axis], abs=0.001)
    assert bench.device.overflows == 0
    jogs = bench.sent_since(started).replace(b"?", b"").splitlines()
    assert all(re.fullmatch(rb"\$J=G53G21X[-\d.]+Y[-\d.]+F[1-9]\d*", jog) for jog in jogs)
    rate = bench.config.robots["blue"].rate_hz
    assert 0.6 * rate < len(jogs) / 3 < 1.01 * rate  # fast jogs are joined in pairs


@pytest.mark.parametrize(
    ("board", "joined"),
    [
        ("emulator.grbl.settings={}", True),
        ("emulator.grbl.settings={100: 10, 101: 10}", False),
        (HAL % "", False),
    ],
)
def test_jogs_are_joined_before_they_pile_up_in_a_board_that_steps_too_fast_to_parse_them(board, joined):
    bench = grbl(board).play()
    started, waiting = bench.now, []
    bench.run_until(lambda: waiting.append(bench.device._received.count(b"\n")), 3)
    assert (bench.sent_since(started).count(b"$J") < 3 * 160) == joined
    assert sum(waiting) < 1.35 * len(waiting)  # 1.7 if only overdue jogs are joined


def test_replies_may_come_a_byte_at_a_time():
    bench = grbl()
    receive = bench.codec.receive
    bench.codec.receive = lambda now, data: b"".join(receive(now, bytes([byte])) for byte in data)
    bench.play().run(1)
    assert bench.phase is Phase.PLAYING


@pytest.mark.parametrize("board", ["emulator.grbl={settings: {%s}}", HAL])
def test_a_machine_that_falls_behind_gets_no_more_than_a_short_queue(board):
    bench = grbl(board % "10: 3, 11: 0.002", "rules.safety.following_error=1")
    bench.run(4)
    assert "raise $11" in bench.codec.status.reason
    bench.start()
    queued = []
    bench.run_until(lambda: queued.append(len(bench.device.motion.blocks)), 4)
    assert bench.phase is Phase.PLAYING
    assert 15 <= max(queued) <= 24
    assert bench.device.overflows == 0


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("unplug", "unplugged"),
        ("restart", "the board's power"),
        ("limit", "ALARM:1, a limit switch"),
        ("garble", "garbled line"),
        ("lose_byte", "error:.*check the cable"),
        ("full_buffer", "buffer is full"),
    ],
)
def test_a_fault_stops_the_gantry_and_latches_until_reset_and_arm(fault, cause):
    bench = grbl(real=True).play()
    bench.suffer(fault, for_s=1.5)
    assert bench.reaches(Phase.FAULT)
    assert re.search(cause, bench.cause)
    assert bench.travel(5) == 0
    assert bench.device.overflows == 0
    assert bench.order("resume")
    assert bench.order("arm")
    assert not bench.order("reset")
    assert bench.travel(0.5) == 0
    bench.play()
    assert bench.device.homings == 2


@pytest.mark.parametrize(
    ("fault", "cause"), [("restart", "GRBL restarted"), ("full_buffer", "buffer is full")]
)
def test_the_driver_notices_without_the_mocap(fault, cause):
    bench = grbl("rules.safety.following_error=1").play()
    bench.suffer(fault)
    assert bench.reaches(Phase.FAULT)
    assert cause in bench.cause


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: b"", "stopped answering"),
        (lambda data: data.replace(b"ok\r\n", b""), "left a line unanswered"),
        (lambda data: data.replace(b"ok\r\n", b"ok\r\n" * 9), "not sent"),
        (lambda data: data + b"x" * 2000, "garbled"),
        (lambda data: data.replace(b"MPos:", b"MPos"), "garbled"),
    ],
)
def test_lost_and_stray_replies_are_faults(change, cause):
    bench = grbl("rules.safety.following_error=1").play()
    receive = bench.codec.receive
    bench.codec.receive = lambda now, data: receive(now, change(data))
    assert bench.reaches(Phase.FAULT)
    assert cause in bench.cause
    assert bench.travel(1) == 0


def test_silence_at_rest_is_a_fault():
    bench = grbl().play()
    bench.order("pause")
    bench.run(0.5)
    bench.device.transmit = lambda now: b""
    assert bench.reaches(Phase.FAULT)
    assert "stopped answering" in bench.cause


@FIRMWARES
@pytest.mark.parametrize("open_s", [0.01, 1.3])
def test_the_door_holds_until_resume_and_no_old_jog_runs(open_s, board):
    bench = grbl(board).play()
    bench.suffer("door", for_s=open_s)
    assert bench.reaches(Phase.HOLDING, 0.05)
    assert "door" in bench.cause
    assert "door" in bench.order("resume")[0]
    bench.run(0.2)
    assert bench.travel(open_s + 1) == 0
    assert not bench.order("resume")
    assert 0.1 < bench.top_speed(0.9) <= 1.01 * math.sqrt(2) * bench.config.rules.safety.slow_speed
    assert bench.top_speed(1.5) > 1.3
    assert (bench.phase, bench.device.homings) == (Phase.PLAYING, 1)


def test_the_boards_own_start_button_finds_nothing_to_run_after_the_door():
    bench = grbl().play()
    bench.suffer("door", for_s=1)
    bench.run(1.002)
    bench.device.receive(bench.now, b"~")
    assert bench.travel(1) == 0


def test_a_door_that_opens_while_parking_ends_the_parking():
    bench = grbl().play()
    bench.order("stop")
    bench.run(0.3)
    bench.suffer("door", for_s=0.02)
    bench.run(0.1)
    assert bench.travel(3) == 0


def test_an_open_door_refuses_arming_and_ends_homing():
    bench = grbl()
    bench.suffer("door", for_s=3.1)
    assert "door is open" in bench.refusal()
    assert not bench.refusal(1)
    bench.run(0.3)
    bench.suffer("door")
    assert bench.reaches(Phase.FAULT)
    assert "ALARM:7" in bench.cause


@FIRMWARES
def test_pause_stops_the_gantry_within_what_was_queued(board):
    bench = grbl(board).play()
    bench.order("pause")
    assert bench.travel(0.25) < 0.2
    assert bench.travel(1) == 0
    bench.order("resume")
    assert bench.travel(2) > 1
    assert (bench.phase, bench.device.homings) == (Phase.PLAYING, 1)


@pytest.mark.parametrize("order", ["estop", "stop"])
def test_homing_can_be_stopped(order):
    bench = grbl()
    assert not bench.refusal(2)
    assert bench.travel(0.3) > 0.03
    bench.order(order)
    assert bench.travel(3) < 0.003
    assert bench.phase is (Phase.FAULT if order == "estop" else Phase.STOPPED)


def test_the_guardian_ends_the_homing_of_a_dead_daemon():
    bench = grbl()
    assert not bench.refusal(2)
    bench.run(0.3)
    codec = bench.config.robots["blue"].standby_codec(bench.config.rules.envelope("blue"))
    codec.opened(bench.now)
    bench.robots["blue"].codec = codec
    assert bench.travel(3) < 0.003


def test_estop_stops_the_steps_at_once():
    bench = grbl().play()
    bench.order("estop")
    assert bench.travel(3) < 0.012
    bench.order("reset")
    bench.play()


@FIRMWARES
def test_an_arm_just_after_estop_waits_for_the_greeting(board):
    bench = grbl(board).play()
    bench.order("estop")
    assert bench.reaches(Phase.FAULT, 0.5)
    assert not bench.order("reset")
    bench.play()
    assert bench.device.homings == 2


def test_homing_against_an_obstacle_is_a_fault():
    bench = grbl()
    bench.suffer("jam")
    bench.start()
    assert bench.reaches(Phase.FAULT)
    assert "ALARM:9" in bench.cause


@pytest.mark.parametrize(
    ("board", "remedy"),
    [
        ("emulator.grbl.settings={110: 500}", "$110 is 500 mm/min and the rules need 86220"),
        ("emulator.grbl.settings={121: 10}", "$121 is 10 mm/s^2 and the rules need 12000"),
        ("emulator.grbl.settings={130: 200}", "$130 allows -200 to 0"),
        ("emulator.grbl.settings={22: 0}", "$22=1"),
        ("emulator.grbl.settings={13: 1}", "$13=0"),
        (HAL % "10: 1", "$10=3"),
        (HAL % "10: 2", "without their offset"),
        (HAL % "27: 6", "after the pull-off"),
        (HAL % "61: 3", "set $61=2"),
        ("emulator.grbl.settings={100: 80}", "until $100 is 20 or less"),
        ("emulator.grbl.corexy=true", "until $100 is 10 or less"),
    ],
)
def test_a_machine_that_cannot_play_the_rules_is_never_armed(board, remedy):
    bench = grbl(board)
    assert remedy in bench.refusal(4)
    assert b"=" not in bench.sent_since(0)


@pytest.mark.parametrize(
    ("reply", "remedy"), [(b"\xf8\x00\x80\n", "no greeting"), (b"Grbl 0.9j ['$' for help]\r\n", "cannot jog")]
)
def test_something_else_on_the_port_is_never_armed(reply, remedy):
    bench = grbl()
    bench.device.transmit = lambda now: reply
    assert remedy in bench.refusal(6)
    assert set(bench.sent_since(0)) <= {0x18}


def test_a_wrong_origin_is_caught_before_the_first_jog_with_the_right_one():
    bench = grbl()
    bench.tamper = lambda frame: [
        frame._replace(
            poses={**frame.poses, "blue": (frame.poses["blue"][0] + 0.05, *frame.poses["blue"][1:])}
        )
    ]
    bench.start()
    assert bench.reaches(Phase.FAULT)
    origin = re.search(r"origin_mm: \[(.*), (.*)\]", bench.cause).groups()
    assert [float(value) for value in origin] == pytest.approx([139 - 50, -152.5], abs=2)
    assert b"$J" not in bench.sent_since(0)


def test_fluidnc_may_have_positive_travel():
    machine = Machine(HockeyRules().envelope("blue"), Mount(("x", "y"), (460.0, 152.5)))
    lines = b"$22=1 $23=3 $100=80 $110=1e5 $111=1e5 $120=30000 $121=30000 $130=330 $131=310"
    for line in lines.replace(b"1e5", b"100000").split():
        machine.learn(line)
    assert "allows -330 to 0" in machine.check()
    machine.learn(b"[VER:3.7 FluidNC v3.7.8:]")
    assert not machine.check()


def test_a_refused_jog_is_no_fault_unless_all_are_refused():
    bench = grbl("rules.safety.following_error=1").play()
    receive, refusals = bench.codec.receive, iter([b"error:8"] * 5)
    bench.codec.receive = lambda now, data: receive(now, re.sub(b"ok", lambda _: next(refusals, b"ok"), data))
    bench.run(0.5)
    assert bench.phase is Phase.PLAYING
    refusals = itertools.repeat(b"error:8")
    assert bench.reaches(Phase.FAULT)
    assert "error:8" in bench.cause


def test_a_rate_that_the_baud_cannot_carry_is_refused():
    with pytest.raises(InputError, match="9600 baud carries 27 jogs"):
        grbl(f"{ROBOT}.baud=9600")


def test_no_mix_of_faults_and_orders_moves_it_unasked_or_leaves_it_stuck():
    chance, bench = random.Random(1), grbl().play()
    faults = ["door", "door", "unplug", "restart", "limit", "garble", "lose_byte", "full_buffer"]
    orders = ["pause", "resume", "resume", "stop", "estop", "reset", "reset", "arm", "arm", "arm"]
    for _ in range(40):
        event = chance.choice(faults + 3 * orders)
        if event in faults:
            bench.suffer(event, for_s=chance.choice([0.004, 0.1, 1.3]))
        else:
            bench.order(event)
        bench.run(chance.choice([0.001, 0.01, 0.05, 0.4, 3]))
        if bench.phase in (Phase.HOLDING, Phase.FAULT, Phase.STOPPED, Phase.IDLE) and chance.random() < 0.3:
            bench.run(1.5)
            assert bench.travel(0.5) == 0, (bench.now, bench.cause)
    bench.order("estop")
    bench.run(2)
    bench.order("reset")
    bench.play()


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.sampled_from(REPLY_PIECES) | st.binary(max_size=3), max_size=30))
def test_no_reply_breaks_the_codec_or_makes_it_send_a_move(pieces):
    codec = GrblSettings(driver="grbl", port="none").codec(HockeyRules().envelope("blue"))
    codec.opened(0)
    sent = codec.receive(1, b"Grbl 1.1h\n<Idle|MPos:0,0,0>\n" + b"".join(pieces)) + codec.poll(9)
    assert b"$J" not in sent
    assert b"$H" not in sent


@pytest.mark.parametrize("lose_the_reset", [False, True])
def test_jogs_in_a_blocked_buffer_do_not_run_after_a_halt(lose_the_reset):
    bench = grbl().play()
    bench.suffer("full_buffer", for_s=0.7)
    bench.run(0.02)
    bench.order("pause")
    if lose_the_reset:
        receive = bench.device.receive
        bench.device.receive = lambda now, data: data == b"\x18" or receive(now, data)
        assert bench.run_until(lambda: bench.core.supervisor.fault, 0.3)
        bench.device.receive = receive
    bench.run(0.3)
    assert bench.travel(2) < 0.001
    assert "left a line unanswered" in bench.cause
