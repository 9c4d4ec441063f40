"""The emulated firmware, against what the real one did in simulation and against the vendor's client.

The expected figures were measured on firmware of April 2024, in the CrazySim fork, on a 30 g rigid body.
"""

import math
import socket
import struct
import threading
import time

import numpy as np
import pytest

from quadgame.drivers.crazyflie.emulator.firmware import RELEASES, Firmware
from quadgame.drivers.emulation.airframe import Airframe, quaternion

END_OF_STREAM, MOTORS_OFF = b"\x7d" + bytes(5), b"\x7c\x00"
LAND = struct.pack("<BBBff?f", 0x8C, 8, 0, 0.0, 0.0, True, 2.5)
AT_REST, FLYING, LOCKED = 14, 30, 68


class Bench:
    def __init__(self, release="2026.08", full_poses=True, brushless=False, yaw=0.0):
        self.frame = Airframe(0.0, 0.0, yaw)
        self.firmware = Firmware(self.frame, RELEASES[release], brushless, {"stabilizer.estimator": 2})
        self.full_poses, self.now = full_poses, 0.0
        self.run(1)

    def send(self, *packets):
        for packet in packets:
            self.firmware.receive(self.now, packet)

    def run(self, seconds, target=None):
        """Returns rows of time, x, y, z and thrust. `target` is x, y, z and yaw, or a function of time."""
        frame, rows = self.frame, []
        for step in range(1, round(seconds * 100) + 1):
            self.now += 0.01
            self.firmware.step(self.now)
            for _ in range(2):
                frame.advance(0.005, *self.firmware.motors)
            attitude = quaternion(frame.roll, frame.pitch, frame.yaw)
            pose = struct.pack("<BB7f", 0x6D, 8, *frame.position, *attitude)
            self.send(pose if self.full_poses else struct.pack("<B3f", 0x6C, *frame.position))
            if target and step % 2 == 0:
                x, y, z, yaw = target(step / 100) if callable(target) else target
                self.send(struct.pack("<BB4f", 0x7C, 7, x, y, z, math.degrees(yaw)))
            rows.append((step / 100, *frame.position, self.firmware.motors[0]))
        return np.array(rows)

    def take_off(self, yaw=0.0):
        return self.run(6, lambda t: (0, 0, min(1, t / 2), yaw))

    @property
    def info(self):
        return self.firmware.supervisor.info


def first(rows, happened):
    assert happened.any()
    return rows[np.argmax(happened), 0]


@pytest.fixture
def hovering():
    bench = Bench()
    bench.take_off()
    assert bench.info == FLYING
    return bench


def test_it_takes_off_and_steps_like_the_real_firmware():
    bench = Bench()
    assert bench.info == AT_REST
    rows = bench.take_off()
    assert [first(rows, rows[:, 3] > z) for z in (0.05, 0.9)] == pytest.approx([0.53, 2.19], abs=0.05)
    assert rows[:, 3].max() == pytest.approx(1.08, abs=0.01)
    rows = bench.run(6, (1, 0, 1, 0))
    assert [first(rows, rows[:, 1] > x) for x in (0.1, 0.5, 0.9)] == pytest.approx(
        [0.39, 0.78, 1.29], rel=0.1
    )
    rows = bench.run(6, (1, 0, 2, 0))
    assert [first(rows, rows[:, 3] > z) for z in (1.5, 1.9)] == pytest.approx([0.55, 0.98], rel=0.1)
    assert rows[:, 3].max() == pytest.approx(2.11, abs=0.02)


def test_without_targets_it_drifts_then_falls_and_locks(hovering):
    start = hovering.run(3, lambda t: (t, 0, 1, 0))[-1, 1]
    rows = hovering.run(4)
    assert first(rows, rows[:, 4] == 0) == pytest.approx(2.02, abs=0.05)
    assert rows[-1, 1] - start == pytest.approx(1.05, abs=0.15)
    assert hovering.info == LOCKED
    assert hovering.run(1, (0, 0, 1, 0))[:, 4].max() == 0


def test_it_recovers_from_a_gap_of_one_and_a_half_seconds(hovering):
    hovering.run(1.5)
    assert hovering.run(2, (0, 0, 1, 0))[:, 3].min() > 0.95


def test_an_onboard_landing_ends_unlocked_and_it_flies_again(hovering):
    hovering.send(LAND, END_OF_STREAM)
    rows = hovering.run(9)
    assert first(rows, rows[:, 3] < 0.03) == pytest.approx(2.5, abs=0.1)
    assert first(rows, rows[:, 4] == 0) == pytest.approx(2.51, abs=0.03)
    assert hovering.info == AT_REST
    assert hovering.take_off()[-1, 3] > 0.9


@pytest.mark.parametrize(
    ("packets", "motors_off_s", "locked"),
    [
        ([END_OF_STREAM], 0.01, False),
        ([LAND], 2.02, True),
        ([LAND, END_OF_STREAM, struct.pack("<BB4f", 0x7C, 7, 0, 0, 1, 0)], 2.02, True),
        ([MOTORS_OFF], 0.01, True),
        ([MOTORS_OFF, END_OF_STREAM], 0.01, False),
        ([b"\x6d\x03"], 0.02, True),
        ([b"\x9d\x03"], 0.02, True),
    ],
)
def test_the_ways_to_drop_it(hovering, packets, motors_off_s, locked):
    hovering.send(*packets)
    rows = hovering.run(3)
    assert first(rows, rows[:, 4] == 0) == pytest.approx(motors_off_s, abs=0.05)
    assert (hovering.info == LOCKED) == locked


def test_one_keep_alive_demands_the_next(hovering):
    hovering.send(b"\x6d\x04")
    rows = hovering.run(2, (0, 0, 1, 0))
    assert first(rows, rows[:, 4] == 0) == pytest.approx(1.02, abs=0.05)


@pytest.mark.parametrize(
    ("release", "full_poses", "crashes"),
    [("2025.09", True, True), ("2025.09", False, False), ("2025.12", True, False)],
)
def test_full_poses_crash_old_firmware_that_faces_backwards(release, full_poses, crashes):
    bench = Bench(release, full_poses)
    bench.take_off()
    bench.run(2, (0, 0, 1, 2))
    assert (abs(bench.run(5, (0, 0, 1, 3.1))[:, 1:4] - (0, 0, 1)).max() > 0.9) == crashes


def test_with_positions_alone_it_flies_off_unless_it_is_told_its_heading():
    assert abs(Bench(full_poses=False, yaw=3.1).take_off(3.1)[:, 1:3]).max() > 2


def test_a_brushless_one_must_be_armed():
    bench = Bench(brushless=True)
    assert bench.run(1, (0, 0, 1, 0))[:, 4].max() == 0
    bench.send(b"\x9d\x01\x01")
    assert bench.firmware.outbox[-1] == b"\x9d\x81\x01\x01"
    assert bench.take_off()[-1, 3] > 0.9


def test_cflib_connects_logs_sets_parameters_and_flies_it():
    pytest.importorskip("cflib")
    import cflib.crtp
    from cflib.crazyflie import Crazyflie
    from cflib.crazyflie.log import LogConfig

    bench, connected, logged = Bench(), threading.Event(), {}
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(0.005)
        client = None

        def serve_until(condition, each=lambda: None):
            nonlocal client
            deadline = time.monotonic() + 60
            while not condition():
                assert time.monotonic() < deadline
                try:
                    packet, client = server.recvfrom(64)
                    bench.send(packet)
                except TimeoutError:
                    each()
                    bench.run(0.05)
                while client and bench.firmware.outbox:
                    server.sendto(bench.firmware.outbox.pop(0), client)

        cflib.crtp.init_drivers()
        drone = Crazyflie()
        drone.fully_connected.add_callback(lambda uri: connected.set())
        drone.open_link(f"udp://127.0.0.1:{server.getsockname()[1]}")
        try:
            serve_until(connected.is_set)
            assert drone.platform.get_protocol_version() == 12
            assert drone.param.get_value("posCtlPid.thrustBase") == "36000"
            drone.param.set_value("posCtlPid.xVelMax", 1.5)
            block = LogConfig("state", 50)
            for name in ("supervisor.info", "stateEstimate.x", "stateEstimate.z", "pm.vbat"):
                block.add_variable(name)
            drone.log.add_config(block)
            block.data_received_cb.add_callback(lambda stamp, values, block: logged.update(values))
            block.start()
            serve_until(
                lambda: logged.get("stateEstimate.x", 0) > 0.45,
                lambda: drone.commander.send_position_setpoint(0.5, 0, 0.5, 90),
            )
            assert logged["supervisor.info"] == FLYING
            assert logged["pm.vbat"] == pytest.approx(4.2)
            assert bench.firmware.parameters["posCtlPid.xVelMax"] == 1.5
            assert bench.frame.yaw == pytest.approx(math.pi / 2, abs=0.1)
            drone.high_level_commander.land(0.0, 2.0)
            drone.commander.send_notify_setpoint_stop()
            serve_until(lambda: bench.frame.grounded and bench.info == AT_REST)
        finally:
            drone.close_link()
