"""The evo driver between the real core and the emulated firmware, on a simulated clock."""

import math
import random

import pytest

from quadgame.config.loading import Overrides, load_config
from quadgame.drivers.api import Command
from quadgame.drivers.evo.driver import EvoSettings
from quadgame.drivers.evo.emulator import BOOT_S, EmulatedEvo
from quadgame.drivers.evo.firmware import MOVE
from quadgame.errors import InputError
from quadgame.games.api import Mode, Phase, RobotPhase
from tests.gantry.bench import Bench


def evo(*assignments):
    return Bench("hockey-evo", *assignments)


def test_nothing_is_sent_before_arm_or_after_stop():
    bench = evo()
    bench.run(1)
    assert not bench.sent
    bench.play().order("stop")
    assert bench.reaches(Phase.STOPPED)
    bench.run(0.2)
    assert math.dist(bench.mallet, bench.config.rules.home) < 0.002
    stopped = bench.now
    bench.run(1)
    assert not bench.sent_since(stopped)


@pytest.mark.parametrize("frame_rate", [60, 200, 360])
def test_it_gets_sixty_packets_a_second_and_reads_them_all(frame_rate):
    bench = evo(f"rules.frame_rate_hz={frame_rate}").play()
    started, read = bench.now, bench.device.packets
    assert bench.travel(3) > 1.5
    assert bench.phase is Phase.PLAYING
    assert len(bench.sent_since(started)) / MOVE.size == pytest.approx(180, abs=2)
    assert bench.device.packets - read == pytest.approx(180, abs=2)
    assert bench.device.overflows == 0


def test_no_speed_puts_the_sync_bytes_in_a_payload():
    bench = evo()
    start = (-0.3385, 0.0)  # the machine's Y is 109, the byte 0x6D, which the speed's high byte follows
    for thousandths in range(1080, 1160, 4):
        codec = bench.config.robots["blue"].codec(bench.config.rules.envelope("blue"))
        codec.opened(0)
        limits = (thousandths / 2000,) * 2
        for tick in range(60):
            command = Command(
                "blue", tick, Phase.PLAYING, "planner", Mode.RUN, (-0.1, 0.15), limits, start, False
            )
            if packet := codec.command(tick / 200, command):
                assert MOVE.unpack(packet)[3] >> 8 != 0x6D
                assert b"mm" not in packet[2:]


@pytest.mark.parametrize("order", ["pause", "estop"])
def test_it_brakes_without_coming_back(order):
    bench = evo().play()
    bench.order(order)
    before = bench.mallet
    travelled = bench.travel(0.3)
    assert travelled < 0.09
    assert travelled < math.dist(before, bench.mallet) + 0.01
    assert bench.travel(1) < 0.001


def test_wild_turns_keep_it_in_its_reach_and_it_stands_soon_after_a_halt():
    config = evo().config
    robot, envelope = config.robots["blue"], config.rules.envelope("blue")
    limits = list(zip(envelope.low, envelope.high, strict=True))
    for seed in range(40):
        chance, codec, board = (
            random.Random(seed),
            robot.codec(envelope),
            EmulatedEvo(robot.mount(envelope), robot.baud),
        )
        codec.opened(0)
        places = []
        for tick in range(720):
            if not tick or chance.random() < 0.03:
                target = tuple(chance.choice([*ends, chance.uniform(*ends)]) for ends in limits)
            mode, now = Mode.RUN if tick < 600 else Mode.HALT, tick / 200
            command = Command(
                "blue", tick, Phase.PLAYING, "planner", mode, target, envelope.speed, board.position, False
            )
            board.receive(now, codec.command(now, command))
            for step in range(1, 6):
                board.advance(now + step / 1000, 0.001)
            places.append(board.position)
        for axis, (low, high) in enumerate(limits):
            assert all(low - 0.008 < place[axis] < high + 0.008 for place in places), seed
        assert math.dist(places[668], places[-1]) < 0.001, seed  # the core waits 0.3 s and the lag


@pytest.mark.parametrize(("fault", "cause"), [("unplug", "unplugged"), ("restart", "not following")])
def test_a_fault_stops_it_nearby_and_latches(fault, cause):
    bench = evo().play()
    bench.suffer(fault, for_s=1)
    assert bench.travel(2) < 0.09
    assert bench.phase is Phase.FAULT
    assert cause in bench.cause
    assert not bench.sent_since(bench.now - 1)


def test_it_is_not_armed_while_it_starts():
    bench = evo()
    bench.suffer("restart")
    bench.run(9.3)
    assert "the EVO is starting" in bench.codec.status.reason
    assert bench.run_until(lambda: bench.codec.status.phase is RobotPhase.READY, 70)
    assert bench.now > BOOT_S + 1


@pytest.mark.parametrize("opens_at", [0, 11.5, 40, 63])
def test_a_port_opened_during_its_start_is_not_ready_before_its_move(opens_at):
    envelope = load_config("hockey-evo", Overrides({}, [])).rules.envelope("blue")
    robot = EvoSettings(driver="evo", port="none")
    codec, board, now = robot.codec(envelope), EmulatedEvo(robot.mount(envelope), robot.baud), opens_at
    board.suffer(0, "restart", True)
    board.advance(now, now)
    board.transmit(now)
    codec.opened(now)
    while codec.status.phase is not RobotPhase.READY:
        board.advance(now := now + 0.1, 0.1)
        if data := board.transmit(now):
            codec.receive(now, data)
        codec.poll(now)
    assert BOOT_S + 1 < now < BOOT_S + 8
    standby = robot.standby_codec(envelope)
    standby.opened(now)
    assert standby.status.phase is RobotPhase.READY


@pytest.mark.parametrize(
    ("assignment", "remedy"),
    [
        ("rules.speed=[1.2, 1.2]", "add up to 1.28 m/s"),
        ("rules.acceleration=11", "add up to 11 m/s"),
        ("rules.reach_y=0.17", "it has 60 to 375"),
        ("players.blue.robot.origin_mm=[217.5, 300]", "it has 58 to 367"),
        ("players.blue.robot.rate_hz=80", "60"),
        ("players.blue.robot.axes=[x, -x]", "x once and y once"),
    ],
)
def test_what_it_cannot_do_is_refused(assignment, remedy):
    with pytest.raises(InputError, match=remedy):
        evo(assignment)
