"""The emulators must punish what the real firmware punishes, and the rules must describe them."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quadgame.config.loading import Overrides, load_config
from quadgame.drivers.evo.emulator import DEFENCE_MM
from quadgame.drivers.evo.firmware import MOVE
from quadgame.drivers.gantry.path import MalletPath
from quadgame.drivers.mount import Mount
from quadgame.errors import InputError
from quadgame.games.api import Phase
from quadgame.games.hockey.rules import HockeyRules
from quadgame.lab.check.offline import check_parts
from tests.gantry.bench import Bench


class Terminal:
    """Talks to blue's firmware with no driver."""

    def __init__(self, name, *assignments):
        self.world = Bench(name, *assignments).world
        self.device, self.now = self.world.devices["blue"], 0.0

    def send(self, data, seconds):
        self.device.receive(self.now, data)
        self.now += seconds
        self.world.advance(self.now)
        return self.device.transmit(self.now)


STOCK = "settings: {1: 25, 11: 0.1, 120: 15000, 121: 15000}"
JOG = b"$J=X-9F600\n"


def homed_board(board=""):
    terminal = Terminal("hockey-grbl", f"emulator.grbl={{{board}}}")
    terminal.send(b"", 0.1)
    assert terminal.send(b"$J=X-9F900\n", 0.1) == b"error:8\r\n"
    assert terminal.send(b"$H\n", 0.1) + terminal.send(b"?", 0.4) == b""
    assert terminal.send(b"", 2) == b"ok\r\n"
    return terminal


@pytest.fixture
def homed():
    return homed_board(STOCK)


@pytest.mark.parametrize(
    ("line", "code"), [(b"$J=X5F900", 15), (b"$J=X-5", 22), (b"$J=G1X-5F900", 16), (b"$J=X-F9", 2)]
)
def test_grbl_refuses_bad_jogs(homed, line, code):
    assert homed.send(line + b"\n", 0.1) == b"error:%d\r\n" % code


def test_grbl_loses_what_does_not_fit_its_buffers(homed):
    answers = homed.send(b"".join(b"$J=X-%dF600\n" % (10 * step) for step in range(1, 31)), 0.2)
    assert answers == b"ok\r\n" * 15
    assert homed.device.overflows > 0


def test_grbl_runs_what_is_left_in_its_receive_buffer_after_a_cancel(homed):
    homed.send(b"$J=X-100F6000\n", 0.2)
    homed.send(b"\x85$J=X-200F60000\n", 1)
    assert b"<Idle|MPos:-200.000" in homed.send(b"?", 0.1)


def test_a_second_cancel_locks_grbl_up_while_it_says_idle(homed):
    homed.send(b"$J=X-100F600\n", 0.2)
    for _ in range(30):
        homed.send(b"\x85", 0.01)
    assert homed.send(b"$J=X-9F900\n?", 0.1).startswith(b"<Idle")
    assert homed.send(b"", 1) == b""
    assert homed.send(b"~", 0.1) == b"ok\r\n"


@pytest.mark.parametrize("firmware", ["grbl", "grblhal"])
def test_a_jog_planned_as_the_steps_end_blocks_the_next(firmware):
    terminal, answers = homed_board(f"firmware: {firmware}"), b""
    for attempt in range(100):
        answers += terminal.send(b"$J=X-2F6000\n", 0.009 + attempt / 1e4)
        answers += terminal.send(b"$J=X-3F6000\n$J=X-1F6000\n", 0.1)
    assert 0 < answers.count(b"error:8") < 50


def test_grblhals_door_strands_a_jog_until_its_stop_command():
    terminal = homed_board("firmware: grblhal")
    terminal.send(b"$J=X-100F600\n", 0.2)
    for is_open in (True, False):
        terminal.device.suffer(terminal.now, "door", is_open)
        terminal.send(b"", 0.3)
        assert terminal.send(b"?", 0.1).startswith(b"<Jog")
    terminal.send(b"\x19", 0.1)
    assert terminal.send(b"?", 0.1).startswith(b"<Idle")


@pytest.mark.parametrize(("firmware", "speed"), [("grbl", 354), ("grblhal", 500)])
def test_corexy_grbl_applies_the_feed_to_its_motors(firmware, speed):
    terminal = homed_board(f"firmware: {firmware}, corexy: true")
    terminal.send(b"$J=X-300F30000\n", 0.1)
    before = terminal.device.position
    terminal.send(b"", 0.2)
    assert 1000 * math.dist(before, terminal.device.position) / 0.2 == pytest.approx(speed, abs=2)


def test_grbl_garbles_its_replies_past_its_step_rate():
    terminal = homed_board("settings: {100: 80, 101: 80}")
    terminal.send(b"$J=X-300F60000\n", 0.1)
    assert not terminal.send(b"?", 0.05).startswith(b"<")


@pytest.mark.parametrize(("speed", "firmware_ms"), [(700, 64), (1000, 74)])
def test_grbl_lags_like_the_real_firmware(homed, speed, firmware_ms):
    """The figures are GRBL's own, run on an emulated AVR, for jogs at 200 Hz and the path's speed."""
    radius = 120
    homed.send(b"$J=X-40Y-150F60000\n", 1)
    for tick in range(1, 301):
        angle = speed * tick / 200 / radius
        place = -160 + radius * math.cos(angle), -150 + radius * math.sin(angle)
        homed.send(b"$J=G90G21X%.2fY%.2fF%d\n" % (*place, 60 * speed), 0.005)
    behind = 2 * radius * math.asin(math.dist(place, homed.device.motion.position) / (2 * radius))
    assert 1000 * behind / speed + 5 == pytest.approx(firmware_ms, abs=10)


@pytest.mark.parametrize(("speed", "firmware_jogs"), [(1000, 208), (1200, 200), (1400, 182), (1500, 177)])
def test_grbl_takes_too_few_jogs_when_it_steps_fast(speed, firmware_jogs):
    """The figures are GRBL's own on simavr: the 5 ms jogs that it takes in a second, three at a time."""
    terminal, radius, sent, taken = homed_board(), 120, 0, 0
    terminal.send(b"$J=X-40Y-150F60000\n", 1)
    for _ in range(1000):
        jog = b""
        if sent - taken < 3:
            sent += 1
            angle = speed * sent / 200 / radius
            place = -160 + radius * math.cos(angle), -150 + radius * math.sin(angle)
            jog = b"$J=G53G21X%.2fY%.2fF%d\n" % (*place, 60 * speed)
        taken += terminal.send(jog, 0.001).count(b"\n")
    assert taken == pytest.approx(firmware_jogs, abs=5)


@pytest.mark.parametrize(
    ("board", "move", "event", "firmware_ms"),
    [
        ("", b"", "reset", {b"Grbl": 5}),
        (STOCK, b"", "reset", {b"Grbl": 28}),
        ("", JOG, "reset", {b"ALARM:3": 260, b"Grbl": 762}),
        (STOCK, JOG, "reset", {b"ALARM:3": 31, b"Grbl": 558}),
        ("", JOG, "limit", {b"ALARM:1": 258, b"[MSG:Reset": 759}),
        ("", b"$H\n", "reset", {b"ALARM:6": 3, b"Grbl": 506}),
        (STOCK, b"$H\n", "reset", {b"ALARM:6": 8, b"Grbl": 535}),
        ("", b"$H\n", "door", {b"ALARM:7": 2, b"Grbl": 505}),
        ("firmware: grblhal", JOG, "reset", {b"ALARM:3": 4, b"Grbl": 106}),
        ("firmware: grblhal", JOG, "limit", {b"ALARM:1": 2, b"[MSG:Reset": 104}),
        ("firmware: grblhal", b"$H\n", "door", {b"ALARM:7": 3, b"Grbl": 106}),
    ],
)
def test_grbl_is_slow_to_report_an_alarm_and_to_greet(board, move, event, firmware_ms):
    """The figures are the firmware's own: GRBL's on simavr, and grblHAL's in its Simulator."""
    terminal, heard, times = homed_board(board), b"", {}
    terminal.send(b"$J=X-150Y-150F60000\n", 1)
    terminal.send(move, 0.1)
    if event == "reset":
        terminal.device.receive(terminal.now, b"\x18")
    else:
        terminal.device.suffer(terminal.now, event, True)
    for ms in range(1, 1000):
        heard += terminal.send(b"", 0.001)
        times = {word: ms for word in firmware_ms if word in heard} | times
    assert times == pytest.approx(firmware_ms, abs=8)


@pytest.mark.parametrize(("firmware", "greets"), [("grbl", False), ("grblhal", True)])
def test_grbl_forgets_a_reset_just_after_a_limit_alarm(firmware, greets):
    terminal = homed_board(f"firmware: {firmware}")
    terminal.device.suffer(terminal.now, "limit", True)
    assert terminal.send(b"", 0.01) == b"ALARM:1\r\n"
    answer = terminal.send(b"\x18", 1)
    assert answer.startswith(b"[MSG:Reset to continue]") and (b"Grbl" in answer) == greets
    assert b"Grbl" in terminal.send(b"\x18", 0.1)


@pytest.mark.parametrize(("rate", "keeps_up"), [(60, True), (62, True), (66, False), (80, False)])
def test_the_evo_reads_under_a_byte_a_millisecond(rate, keeps_up):
    """On simavr its firmware keeps up with 62 packets a second, and loses bytes at 66."""
    terminal = Terminal("hockey-evo")
    for _ in range(3 * rate):
        terminal.send(MOVE.pack(b"mm2", 200, 200, 20000, 275, 0, 0), 1 / rate)
    assert (terminal.device.overflows == 0) == keeps_up


@pytest.mark.parametrize(
    ("target", "firmware_ms"),
    [((227, 72), (34, 52, 68.5)), ((360, 72), (72.5, 136.5, 201)), ((217, 350), (93, 189.5, 287))],
)
def test_the_evo_moves_like_the_real_firmware(target, firmware_ms):
    """The figures are the EVO's own on simavr: from the packet to 10, 50 and 90% of the way."""
    terminal = Terminal("hockey-evo")
    start, length = terminal.device.position, math.dist(DEFENCE_MM, target) / 1000
    terminal.send(MOVE.pack(b"mm2", *target, 32000, 275, 0, 0), 0.0005)
    for share, milliseconds in zip((0.1, 0.5, 0.9), firmware_ms, strict=True):
        while math.dist(start, terminal.device.position) < share * length and terminal.now < 1:
            terminal.send(b"", 0.0005)
        assert 1000 * terminal.now == pytest.approx(milliseconds, abs=2)


@pytest.mark.parametrize(("speed", "moves"), [(0x6D6D, False), (0, True)])
def test_the_evo_loses_a_packet_with_sync_bytes_and_cannot_be_told_to_stand(speed, moves):
    terminal = Terminal("hockey-evo")
    before = terminal.device.position
    terminal.send(MOVE.pack(b"mm2", 200, 200, speed, 275, 0, 0), 0.5)
    assert (terminal.device.position != before) == moves


@pytest.mark.parametrize(
    ("name", "extra_ms"),
    [("hockey", 0), ("hockey", 20), ("hockey-grbl", 0), ("hockey-grbl", 30), ("hockey-evo", 0)],
)
def test_the_rules_give_each_machines_lag(name, extra_ms):
    lag_s = Bench(name).config.rules.lag_s + extra_ms / 1000
    bench = Bench(name, f"emulator.plant.lag_s={lag_s}")
    bench.start()
    ideal, ideals, places = MalletPath(bench.config.rules.envelope("blue"), bench.now, bench.mallet), [], []
    for _ in range(800):
        ideals.append(ideal.at(bench.now)[:2])
        places.append(bench.mallet)
        ideal.order(bench.now, bench.commands["blue"].target, bench.commands["blue"].velocity)
        bench.run(0.005)
    errors = [
        np.abs(np.array(places[300:]) - ideals[300 - ticks : 800 - ticks]).mean() for ticks in range(30)
    ]
    behind_s = 0.01 if name == "hockey-grbl" else 0  # in this sweep GRBL itself lags 60 ms, and 44 in play
    assert 0.005 * np.argmin(errors) == pytest.approx(lag_s + behind_s, abs=0.011)
    assert min(errors) < 0.008


def test_the_plant_may_differ_from_the_rules():
    bench = Bench("hockey", "emulator.plant={drag: 1.0}")
    bench.world.table.put_puck(0, -0.1, 0, 0.2)
    bench.run(1)
    assert bench.world.table.puck[3] == pytest.approx(0.2 / math.e, rel=0.01)
    assert bench.config.rules.drag == HockeyRules().drag


def test_a_tracked_opponent_plays():
    bench = Bench("hockey").play()
    bench.run(10)
    assert bench.phase is Phase.PLAYING
    assert bench.world.table.record["touches"][1] > 0


def test_faults_can_be_scheduled_in_the_configuration():
    bench = Bench("hockey-evo", "emulator.faults=[{kind: unplug, at_s: 2}]")
    bench.start()
    assert bench.reaches(Phase.LANDING)
    assert bench.now == pytest.approx(2, abs=0.01)
    with pytest.raises(InputError, match="'door' needs a grbl robot"):
        check_parts(load_config("hockey-evo", Overrides({}, ["emulator.faults=[{kind: door, at_s: 2}]"])))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("faults=[{kind: unplugg, at_s: 2}]", "did you mean 'unplug'"),
        ("grbl.planner_block=100", "emulator.grbl.planner_block: .* did you mean 'planner_blocks'"),
        ("grbl.planner_blocks=0", "emulator.grbl.planner_blocks"),
        ("rate=100", "did you mean 'rate_hz'"),
    ],
)
def test_a_mistake_under_emulator_is_named(setting, message):
    with pytest.raises(InputError, match=message):
        check_parts(load_config("hockey-grbl", Overrides({}, [f"emulator.{setting}"])))


ENVELOPE = HockeyRules().envelope("blue")
POINTS = st.tuples(*(st.floats(low, high) for low, high in zip(ENVELOPE.low, ENVELOPE.high, strict=True)))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from([("x", "y"), ("-y", "x"), ("y", "-x"), ("-x", "y")]), POINTS)
def test_a_mount_maps_there_and_back(axes, point):
    mount = Mount(axes, (217.5, -40.0))
    assert mount.to_table(*mount.to_machine(*point)) == pytest.approx(point, abs=1e-9)
    assert mount.anchored(point, mount.to_machine(*point)).origin_mm == pytest.approx(mount.origin_mm)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(POINTS, st.floats(0, 1.4), st.integers(1, 60)), min_size=1, max_size=12))
def test_the_path_keeps_to_the_envelope_whatever_the_targets(legs):
    path, now = MalletPath(ENVELOPE, 0.0, (-0.3, 0.0)), 0.0
    for target, speed, steps in [*legs, (legs[0][0], 1.0, 200)]:
        for _ in range(steps):
            path.order(now, target, (speed, speed))
            before, point, now = path.at(now).velocity_x, path.at(now + 0.005), now + 0.005
            assert abs(point.velocity_x - before) <= 12 * 0.005 + 1e-9
            assert abs(point.velocity_x) <= max(speed, abs(before))
            assert ENVELOPE.low[0] - 2e-4 < point.x < ENVELOPE.high[0] + 2e-4
    assert point[:2] == pytest.approx(legs[0][0], abs=1e-6)


class Dither:
    """Mostly picks a new target in every frame, so that its mallet never arrives anywhere."""

    def __init__(self, rules, rng):
        self._reach, self._rng, self._frames = rules.reach, np.random.default_rng(0), 0

    def plan(self, state, budget):
        (back, front, side), rng = self._reach, self._rng
        if self._frames == 0:
            self._frames = 1 if rng.random() < 0.93 else rng.integers(5, 40)
            self._target = rng.uniform(back, front), rng.uniform(-side, side)
        self._frames -= 1
        return self._target


@pytest.mark.parametrize("name", ["hockey-grbl", "hockey-evo"])
@pytest.mark.parametrize("frame_rate", [60, 199, 360])
def test_the_mallet_keeps_to_the_path_of_its_orders_at_any_frame_rate(name, frame_rate):
    planner = f"players.blue.planner.name={__name__}:Dither"
    bench = Bench(name, planner, f"rules.frame_rate_hz={frame_rate}", "rules.safety.following_error=0.02")
    bench.start()
    assert bench.travel(10) > 3
    assert bench.phase is Phase.PLAYING, bench.cause
