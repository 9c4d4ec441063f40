import math

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.spatial.transform import Rotation

from quadgame.drivers.mocap.message import decode, encode
from quadgame.drivers.mocap.transform import Y_UP, Placement, Transform

LEVEL = (0.0, 0.0, 0.0, 1.0)
SIGNED = ["x", "y", "z", "-x", "-y", "-z"]


def matrix_of(axes):
    return np.array([np.eye(3)["xyz".index(axis[-1])] * (-1 if axis[0] == "-" else 1) for axis in axes])


def test_axes_are_accepted_exactly_when_they_are_a_rotation():
    for axes in ((x, y, z) for x in SIGNED for y in SIGNED for z in SIGNED):
        if np.linalg.det(matrix_of(axes)) > 0.5:
            Placement(axes=axes)
        else:
            with pytest.raises(ValidationError, match=r"mirror|once"):
                Placement(axes=axes)


def test_y_up_becomes_z_up_and_a_turn_about_up_becomes_yaw():
    turn = Rotation.from_euler("y", 30, degrees=True).as_quat()
    pose = Transform(Placement(axes=Y_UP, units="mm"))([("a", (100, 200, 300, *turn))])["a"]
    assert pose == pytest.approx((-0.3, -0.1, 0.2, *Rotation.from_euler("z", 30, degrees=True).as_quat()))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([Y_UP, ("x", "-y", "-z"), ("y", "z", "x")]))
def test_the_whole_placement_agrees_with_matrices(seed, axes):
    rng = np.random.default_rng(seed)
    position, origin, shift = rng.normal(size=(3, 3))
    field_yaw, body_yaw = rng.uniform(-180, 180, 2)
    attitude = Rotation.from_quat(rng.normal(size=4))
    offsets = {"a": {"position": tuple(shift), "yaw_deg": body_yaw}}
    placement = Placement(axes=axes, units="cm", origin=tuple(origin), yaw_deg=field_yaw, offsets=offsets)
    poses = Transform(placement)([("a", (*position, *attitude.as_quat())), ("b", position)])

    swap, field = matrix_of(axes), Rotation.from_euler("z", -field_yaw, degrees=True).as_matrix()
    nose = Rotation.from_euler("z", body_yaw, degrees=True).as_matrix()
    expected = field @ swap @ attitude.as_matrix() @ swap.T @ nose
    tracked = field @ (swap @ position / 100 - origin)
    assert poses["b"] == pytest.approx(tracked)
    assert poses["a"][:3] == pytest.approx(tracked + expected @ shift)
    assert Rotation.from_quat(poses["a"][3:]).as_matrix() == pytest.approx(expected)


@pytest.mark.parametrize(
    "pose",
    [
        (0, 0, 0),
        (0, 0, 0, *LEVEL),
        (math.nan, 1, 1),
        (1, math.inf, 1),
        (1, 1, 1, 0, 0, 0, 0),
        (1, 1, 1, *[math.nan] * 4),
    ],
)
def test_zeros_and_nan_are_not_moved_to_a_plausible_place(pose):
    place = Transform(Placement(origin=(1, 1, 0), offsets={"a": {"position": (0, 0, 0.1)}}))
    assert place([("a", pose), ("b", (2, 2, 2))]) == {"b": (1, 1, 2)}


@pytest.mark.parametrize("poses", [[(1, 1, 1), (2, 2, 2)], [(0, 0, 0), (2, 2, 2)], [(1, 1, 1)] * 3])
def test_a_name_that_comes_again_is_not_seen(poses):
    assert Transform(Placement())([("a", pose) for pose in poses]) == {}


def test_nor_is_one_that_a_message_holds_twice():
    data = msgpack.packb(
        {"frame": 1, "time": 0.5, "bodies": {"A": [1, 1, 1], "B": [2, 2, 2], "c": [3, 3, 3]}}
    )
    assert decode(data.replace(b"B", b"A"), {"blue": "A", "red": "c"}).poses == {"red": (3, 3, 3)}


def test_a_message_carries_its_latency():
    assert decode(encode(1, 0.5, {}, latency=0.004)).latency == 0.004
    assert decode(encode(1, 0.5, {})).latency == 0
    for latency in (-0.1, math.nan):
        with pytest.raises(ValueError, match="latency"):
            decode(encode(1, 0.5, {}, latency=latency))


@pytest.mark.parametrize("odd", [None, "text", [1, 2], [1, None, 3], {"x": 1}, [0.5] * 40])
def test_a_body_with_no_pose_costs_a_message_nothing_else(odd):
    usual = {"frame": 7, "time": 2, "latency": 0.01, "bodies": {"A": [1, 2.5, 3], "hand": [0, 0, 0]}}
    unusual = usual | {"frame": 7.0, "bodies": usual["bodies"] | {"B": odd, "hand": odd}}
    frames = [decode(msgpack.packb(one), {"blue": "A", "red": "B"}, ["hand"]) for one in (usual, unusual)]
    assert {repr(tuple(frame)) for frame in frames} == {
        repr((7, 2.0, False, {"blue": (1.0, 2.5, 3.0)}, 0.01, ("hand",)))
    }
