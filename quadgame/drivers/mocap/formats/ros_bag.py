"""Poses from ROS 1 and ROS 2 bags, through `rosbags`."""

from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadgame.drivers.mocap.frame_builder import SAME_FRAME_S, body_of
from quadgame.errors import InputError
from quadgame.extras import require_extra

_TF = "tf2_msgs/msg/TFMessage"
_PARTS = {  # the attributes of each type of message that hold its position, and its attitude if it has one
    "geometry_msgs/msg/PoseStamped": ("pose.position", "pose.orientation"),
    "geometry_msgs/msg/PoseWithCovarianceStamped": ("pose.pose.position", "pose.pose.orientation"),
    "nav_msgs/msg/Odometry": ("pose.pose.position", "pose.pose.orientation"),
    "geometry_msgs/msg/PointStamped": ("point", ""),
    "geometry_msgs/msg/TransformStamped": ("transform.translation", "transform.rotation"),
    _TF: ("transform.translation", "transform.rotation"),
}
_NUMBERS = {
    kind: attrgetter(*(f"{point}.{axis}" for axis in "xyz"), *(f"{turn}.{axis}" for axis in "xyzw" if turn))
    for kind, (point, turn) in _PARTS.items()
}


def is_bag(path: Path) -> bool:
    return path.suffix.lower() in (".bag", ".db3", ".mcap") or (path / "metadata.yaml").is_file()


def read_bag(path: Path, body: str) -> tuple[NDArray[np.float64], dict[str, NDArray[np.float64]], list[str]]:
    """The frames' times in seconds, each body's poses with NaN where it is missing, and what was left out."""
    require_extra("bags", f"{path}: reading a ROS bag")
    left_out: set[str] = set()
    try:
        samples = sorted(_samples(path, left_out), key=lambda sample: sample[0])
    except Exception as error:  # each storage format has errors of its own
        raise InputError(
            f"{path}: is not a whole ROS bag ({error}); if it was cut short, reindex it"
        ) from None
    children = {child for _, _, child, _, _ in samples if child}
    names: dict[tuple[str, str], str] = {}
    frames: list[tuple[int, dict[str, list[float]]]] = []
    for stamp, topic, child, parent, pose in samples:
        if child and parent in children:  # it is given relative to something that moves
            left_out.add(f"{topic} {child}")
            continue
        if (topic, child) not in names:
            name = child or body_of(topic) or body
            names[topic, child] = f"{topic} {child}".strip() if name in names.values() else name
        if not frames or names[topic, child] in frames[-1][1] or stamp - frames[-1][0] > SAME_FRAME_S * 1e9:
            if frames and stamp == frames[-1][0]:
                continue  # a message that was sent twice
            frames.append((stamp, {}))
        frames[-1][1][names[topic, child]] = pose
    if len(frames) < 2:
        kinds = ", ".join(kind.rpartition("/")[2] for kind in _PARTS)
        raise InputError(f"{path}: holds fewer than two poses; record a topic with one of {kinds}")
    poses: dict[str, NDArray[np.float64]] = {}
    for index, (_, frame) in enumerate(frames):
        for name, pose in frame.items():
            if name not in poses:
                poses[name] = np.full((len(frames), len(pose)), np.nan)
            poses[name][index] = pose
    return np.array([stamp - frames[0][0] for stamp, _ in frames]) / 1e9, poses, sorted(left_out)


def _samples(path: Path, left_out: set[str]) -> Iterator[tuple[int, str, str, str, list[float]]]:
    """Each pose's stamp in ns, topic, child frame if it is from /tf, parent frame, and numbers."""
    from rosbags import rosbag1, rosbag2, typesys

    # A bag's own definitions of its types would be compiled and run, so only the library's are used.
    ros1 = path.suffix.lower() == ".bag"
    types = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if ros1 else typesys.Stores.LATEST)
    types.register(typesys.get_types_from_msg("geometry_msgs/TransformStamped[] transforms", _TF))
    deserialize: Any = types.deserialize_ros1 if ros1 else types.deserialize_cdr
    with rosbag1.Reader(path) if ros1 else rosbag2.Reader(path) as bag:
        wanted = [
            one for one in bag.connections if one.msgtype in _PARTS and not one.topic.endswith("tf_static")
        ]
        left_out.update(one.topic for one in bag.connections if one not in wanted)
        for connection, received, data in bag.messages(wanted) if wanted else ():
            whole, is_tf = deserialize(data, connection.msgtype), connection.msgtype == _TF
            for message in whole.transforms if is_tf else [whole]:
                pose = list(_NUMBERS[connection.msgtype](message))
                header, child = message.header, message.child_frame_id.lstrip("/") if is_tf else ""
                stamp = header.stamp.sec * 10**9 + header.stamp.nanosec or received
                yield stamp, connection.topic, child, header.frame_id.lstrip("/"), pose
