"""Each fault that labs report from flying with motion capture, met by drones in the air."""

import copy
import math
import re

import msgpack
import pytest

from quadgame.daemon.core.frame_clock import FrameClock
from quadgame.daemon.core.pose_gate import PoseGate
from quadgame.drivers.mocap.quaternions import about_axis
from quadgame.games.api import Phase
from quadgame.games.quad.game import GAME
from tests.campaign.faults import first_of_all, turned
from tests.flight.flights import BOTH_LANDED, Flight

FALSE_POSES = {
    "occluded": lambda: lambda pose: None,
    "zeros": lambda: lambda pose: (0.0,) * 6 + (1.0,),
    "nan": lambda: lambda pose: (math.nan, *pose[1:]),
    "frozen": first_of_all,
    "millimetres": lambda: lambda pose: (*(1000 * value for value in pose[:3]), *pose[3:]),
    "jumped": lambda: lambda pose: (pose[0] + 0.25, *pose[1:]),
    "flipped": lambda: lambda pose: turned(pose, (0, 0, 1, 0)),
    "turned by a sixth": lambda: lambda pose: turned(pose, (0, 0, 0.5, 0.75**0.5)),
}
CAUSES = {
    "occluded": "check its markers",
    "zeros": "zeros",
    "nan": "not a number",
    "frozen": "frozen",
    "millimetres": "jumped by",
    "jumped": "jumped by",
    "flipped": "flipped by",
    "turned by a sixth": "flipped by",
}


def watch_errors(flight):
    """How far each pose that blue is sent is from the truth, in metres or radians."""
    errors = []

    def note(now, event, outputs):
        if outputs and (pose := getattr(outputs[0], "pose", None)) and flight.world.devices["blue"].flying:
            errors.append(math.dist((*pose[:3], pose[5]), (*flight.blue.position, flight.blue.yaw)))

    flight.observers.append(note)
    return errors


def test_only_a_new_pose_is_marked_as_measured():
    flight = Flight().play()
    flight.run(0.2)
    assert all(command.drone.measured for _, command in flight.sent)
    flight.sent.clear()
    flight.spoil(lambda pose: None)
    flight.run(0.1)
    assert flight.sent and all(command.pose and not command.measured for _, command in flight.sent)
    flight.sent.clear()
    flight.tamper = lambda frame: [frame, frame]
    flight.run(0.2)
    measured = [command.frame for _, command in flight.sent if command.measured]
    assert len(set(measured)) == len(measured) == len(flight.sent) / 2


@pytest.mark.parametrize("kind", FALSE_POSES)
def test_a_false_pose_never_reaches_the_drone(kind):
    flight = Flight(aim="drone").play(1.5)
    errors = watch_errors(flight)
    flight.spoil(FALSE_POSES[kind](), 0.2)
    flight.run(1.5)
    assert flight.phase is Phase.PLAYING and all(command.pose for _, command in flight.sent)

    flight.spoil(FALSE_POSES[kind]())
    began = flight.now
    assert 0.22 < flight.seconds_to_fault() < 0.3
    assert flight.fault.startswith("blue is not tracked") and CAUSES[kind] in flight.fault
    assert flight.outcome() == {"blue": ["tracking lost"], "red": ["landed"]}
    assert not any(command.pose for now, command in flight.sent if now > began + 0.28)
    assert max(errors) < 0.04


def test_a_drone_that_loses_tracking_is_stopped_before_it_sinks():
    flight = Flight(aim="drone", gusts=0).play(5)
    assert math.hypot(*flight.blue.velocity[:2]) > 0.2
    place = flight.blue.position[:2]
    flight.spoil(lambda pose: None)
    flight.outcome()
    assert math.dist(place, flight.blue.position[:2]) < 0.3


@pytest.mark.parametrize("hidden_s", [0.0, 0.2])
def test_swapped_identities_reach_neither_drone(hidden_s):
    flight = Flight(starts={"blue": (-1, 0.4, 0.4, 1.57), "red": (-1, -0.39, 0.4, 1.57)}).play()
    errors, swap_at = watch_errors(flight), flight.now + hidden_s
    flight.tamper = lambda frame: [
        frame._replace(
            poses={"blue": frame.poses["red"], "red": frame.poses["blue"]} if flight.now > swap_at else {}
        )
    ]
    assert flight.outcome() == {"blue": ["tracking lost"], "red": ["tracking lost"]}
    assert max(errors) < 0.03 and "blue's pose jumped to where red was" in flight.fault


def test_a_negated_quaternion_is_the_same_attitude():
    flight = Flight().play()
    signs = iter([1, -1, -1] * 100)
    flight.spoil(lambda pose: turned(pose, (0, 0, 0, next(signs))))
    flight.run(1)
    assert flight.core.status()["rejected_poses"] == 0
    assert all(abs(command.pose[5] - math.pi / 2) < 0.02 for _, command in flight.sent)


def test_a_burst_of_old_frames_is_not_taken_for_fresh():
    flight, held = Flight(aim="drone").play(2), []
    flight.tamper = lambda frame: held.append(frame) or []
    flight.run(0.36)
    flight.sent.clear()
    for frame in held[:-6]:
        flight.feed(frame)
    assert flight.sent and not any(command.pose for _, command in flight.sent)
    flight.tamper = lambda frame: [frame]
    assert flight.outcome() == BOTH_LANDED


def test_a_late_pose_is_brought_up_to_date():
    flight, queue = Flight(aim="drone").play(2), []
    flight.tamper = lambda frame: queue.append(frame) or queue[-5:-4]
    flight.run(0.5)
    errors = watch_errors(flight)
    flight.run(0.5)
    assert flight.phase is Phase.PLAYING and max(errors) < 0.012  # 80 ms of flight is 0.02 m


@pytest.mark.parametrize(("numbers", "seconds"), [(-500, 0), (0, -1e3), (-500, -1e3), (10**9, 1e9)])
def test_a_restart_of_numbers_or_clock_is_survived(numbers, seconds):
    flight = Flight().play()
    flight.tamper = lambda frame: (
        2 * [frame._replace(number=frame.number + numbers, time=frame.time + seconds)]
    )
    flight.run(1)
    assert flight.phase is Phase.PLAYING and all(command.pose for _, command in flight.sent)


@pytest.mark.parametrize(
    ("tamper", "reason"),
    [
        (lambda frame: [], "no pose frames arrive"),  # no data, or the wrong port
        (lambda frame: [frame._replace(poses={"red": frame.poses["red"]})], "blue is not tracked"),
        (lambda frame: [frame._replace(number=1)], "does not advance"),
        (lambda frame: [frame._replace(time=frame.time * 1e3)], "seems to count milliseconds"),
        (lambda frame: [frame._replace(time=(frame.time + 1.8e9) * 1e9)], "seems to count nanoseconds"),
        (lambda frame: [frame._replace(time=frame.time / 60)], "`time` runs slow"),
        (lambda frame: [frame._replace(latency=0.125)], "reports a latency of 0.12 s"),
    ],
)
def test_no_take_off_without_poses(tamper, reason):
    flight = Flight()
    flight.tamper = tamper
    flight.run(4)
    assert reason in " ".join(flight.order("arm"))
    assert flight.phase is Phase.IDLE


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (FALSE_POSES["millimetres"](), "millimetres"),
        (lambda pose: (pose[0], pose[2], -pose[1], *pose[3:]), "axis"),
    ],
)
def test_no_take_off_in_wrong_units_or_axes(change, reason):
    flight = Flight()
    flight.spoil(change)
    flight.run(4)
    assert reason in " ".join(flight.order("arm"))


def test_noise_is_told_from_a_drone_that_is_being_carried():
    noisy, carried = Flight(noise=0.005), Flight()
    carried.spoil(lambda pose: shifted(pose, 0.1 * math.sin(6 * carried.now)))
    for flight, reason in ((noisy, "mm of noise"), (carried, "has not stood still")):
        flight.run(4)
        assert reason in flight.order("arm")[0]


def test_no_take_off_on_a_frozen_pose():
    flight = Flight()
    flight.run(1)
    flight.spoil(first_of_all())
    flight.run(4)
    assert "blue's pose is frozen" in flight.order("arm")[0]


@pytest.mark.parametrize("mistake", ["backwards", "crossed names", "x and y swapped"])
def test_a_miswired_drone_is_let_down_near_where_it_stood(mistake):
    flight = Flight()
    if mistake == "crossed names":
        flight.tamper = lambda frame: [
            frame._replace(poses=dict(zip(["red", "blue"], frame.poses.values(), strict=True)))
        ]
    else:
        backwards = mistake == "backwards"
        flight.spoil(FALSE_POSES["flipped"]() if backwards else lambda pose: (-pose[1], -pose[0], *pose[2:]))
    flight.arm().seconds_to_fault()
    assert "does not follow its commands" in flight.fault
    assert flight.run_until(lambda: flight.phase is Phase.FAULT, 10)
    for airframe, place in ((flight.blue, (-1, 1)), (flight.red, (1, -1))):
        assert airframe.grounded and math.dist(airframe.position[:2], place) < 0.7


def shifted(pose, metres):
    return (pose[0] + metres, *pose[1:])


def yawed(pose, degrees):
    return turned(pose, about_axis(2, math.radians(degrees)))


def test_glitches_that_build_up_a_small_jump_and_a_wrong_latency_are_played_through():
    flight = Flight(aim="drone").play(1)
    for change, step in ((shifted, 0.045), (yawed, 15)):
        sizes = iter([step, *[2 * step] * 4])
        flight.spoil(lambda pose, change=change, sizes=sizes: change(pose, next(sizes, 0)))
        flight.run(1)
    latencies = iter([0.15, 0, 6.6e22])
    flight.tamper = lambda frame: [frame._replace(latency=next(latencies, 0.0))]
    flight.run(1)
    flight.spoil(lambda pose: shifted(pose, 0.045))
    flight.run(2)
    assert flight.phase is Phase.PLAYING and all(command.pose for _, command in flight.sent)


@pytest.mark.parametrize(("at_once", "a_second"), [(0, 0.009), (0.12, 0)])
def test_late_frames_land_the_drones_while_they_will_still_do_to_fly_by(at_once, a_second):
    flight, queue = Flight(aim="drone").play(1), []
    began = flight.now

    def delayed(frame):
        queue.append(frame)
        due = flight.now - at_once - a_second * (flight.now - began)
        return [queue.pop(0) for old in list(queue) if old.time <= due + 1e-9]

    flight.tamper = delayed
    assert flight.outcome() == BOTH_LANDED
    assert re.match(r"the pose frames arrive 0\.1\d s late", flight.fault)


def test_an_outlier_in_the_lead_in_frames_is_not_believed_and_the_game_replays_by_itself():
    flight = Flight()
    flight.run(3.2)
    flight.spoil(FALSE_POSES["flipped"](), 0.03)
    flight.run_until(lambda: flight.core.gate.doubts, 1)
    outlier = flight.core.recent_frames[-1]
    assert flight.run_until(lambda: flight.core.recent_frames[0] is outlier, 1)
    records, game = [], copy.deepcopy(flight.core)
    game.clock, game.gate = FrameClock(), PoseGate(GAME.bodies)  # a replay has seen no earlier frame
    flight.observers.append(lambda now, event, outputs: records.append((now, event, outputs)))
    assert flight.order("arm") == []
    flight.run(1)
    assert flight.phase is Phase.STARTING and not flight.fault and flight.core.gate.rejected <= 2
    for now, event, outputs in records:
        logged = type(event)(*msgpack.unpackb(msgpack.packb(event), use_list=False))
        assert game.handle(now, logged) == outputs


@pytest.mark.parametrize(
    ("tamper", "cause"),
    [
        (lambda frame: [], "blue is not tracked: no pose frames arrive"),
        (lambda frame: [frame._replace(number=1)], "blue is not tracked: the frames' number or time"),
        (lambda frame: [frame._replace(latency=0.3)], "blue is not tracked: the pose frames are late"),
        (lambda frame: [frame._replace(poses={"red": (0.0,) * 7})], "blue is not tracked; check its markers"),
    ],
)
def test_lost_tracking_names_its_own_cause(tamper, cause):
    flight = Flight().arm()
    flight.tamper = tamper
    flight.seconds_to_fault()
    assert flight.fault.startswith(cause)


def test_a_drone_comes_down_steadily_on_poses_that_are_nearly_too_old():
    flight, queue = Flight(aim="drone").play(3), []
    began = flight.now

    def delayed(frame):
        queue.append(frame)
        due = flight.now - min(0.1 * (flight.now - began), 0.18)
        return [queue.pop(0) for old in list(queue) if old.time <= due + 1e-9]

    flight.tamper = delayed
    assert not flight.run_until(lambda: flight.fault and abs(flight.blue.velocity[2]) > 0.45, 8)
    assert flight.outcome() == BOTH_LANDED


def test_a_rounded_pose_that_freezes_in_the_climb_does_not_send_the_drone_to_the_ceiling():
    flight, frozen = Flight(noise=0.00003), []
    flight.spoil(lambda pose: frozen[0] if frozen else tuple(round(value, 3) for value in pose))
    flight.arm().run_until(lambda: flight.blue.position[2] > 0.33, 30)
    frozen.append(flight.core.gate.snapshot()["blue"][1])
    assert flight.seconds_to_fault() < 0.5
    assert "blue is not tracked" in flight.fault
    assert not flight.run_until(lambda: flight.blue.position[2] > 0.6, 5)


def test_a_drone_that_is_stopped_while_it_rises_is_not_disarmed_on_its_way_down():
    flight = Flight("zmq", "zmq").arm()
    flight.run_until(lambda: flight.blue.position[2] > 0.06, 10)
    flight.order("stop")
    assert flight.outcome() == BOTH_LANDED
