"""Bags as the `rosbags` library writes them, in each storage format."""

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2, typesys

from quadgame.drivers.mocap.playback import FileSettings
from quadgame.drivers.mocap.recording import read_recording, read_runs
from quadgame.errors import InputError

START_NS = 1_800_000_000 * 10**9
TF = "tf2_msgs/msg/TFMessage"


def write_bag(folder, storage):
    """Blue is on a pose topic and red on /tf, stamped 0.3 ms later. Red's propeller is a child of red."""
    ros1 = storage == "bag"
    store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if ros1 else typesys.Stores.LATEST)
    store.register(typesys.get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))

    def make(name, *values):
        return store.types[name if "/" in name else f"geometry_msgs/msg/{name}"](*values)

    def header(stamp, frame):
        time = make("builtin_interfaces/msg/Time", *divmod(stamp, 10**9))
        return make("std_msgs/msg/Header", *[0] * ros1, time, frame)

    def transform(stamp, parent, child, x):
        moved = make("Transform", make("Vector3", x, 0.0, 1.0), make("Quaternion", 0.0, 0.0, 0.0, 1.0))
        return make("TransformStamped", header(stamp, parent), child, moved)

    path = folder / ("take.bag" if ros1 else "take")
    plugin = rosbag2.StoragePlugin.MCAP if storage == "mcap" else rosbag2.StoragePlugin.SQLITE3
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin) as bag:
        connections = {}
        for frame in range(4):
            stamp, turn = START_NS + frame * 10**7, make("Quaternion", 0.0, 0.0, 0.6, 0.8)
            pose = make("Pose", make("Point", 1.0 + frame, 2.0, 0.5), turn)
            tree = [
                transform(stamp + 300_000, "world", "red", -1.0),
                transform(stamp, "red", "propeller", 0.1),
            ]
            messages = {
                "/vrpn_mocap/blue/pose": make("PoseStamped", header(stamp, "world"), pose),
                "/tf": make(TF, tree[frame == 2 :]),
                "/chatter": make("std_msgs/msg/String", "hello"),
            }
            for topic, message in messages.items():
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = bag.add_connection(topic, kind, typestore=store)
                data = (store.serialize_ros1 if ros1 else store.serialize_cdr)(message, kind)
                bag.write(connections[topic], stamp + frame**2 * 10**7, data)  # it arrives ever later
    return path if storage in ("bag", "folder") else next(path.glob(f"*.{storage}"))


@pytest.mark.parametrize("storage", ["bag", "db3", "mcap", "folder"])
def test_poses_are_timed_by_their_stamps_and_named_by_topic_or_frame(tmp_path, storage):
    recording = read_recording(FileSettings(path=write_bag(tmp_path, storage)))
    (run,) = recording.placed()
    assert run.times == pytest.approx([0, 0.01, 0.02, 0.03])
    assert run.poses["blue"][3] == pytest.approx([4, 2, 0.5, 0, 0, 0.6, 0.8])
    assert run.poses["red"][:, 0] == pytest.approx([-1, -1, np.nan, -1], nan_ok=True)
    assert recording.summary.endswith(
        "a ROS bag; bodies: blue, red; in m; time from the headers' stamps, 100 Hz; "
        "left out: /chatter, /tf propeller"
    )


@pytest.mark.parametrize("storage", ["bag", "db3", "mcap"])
def test_a_bag_that_was_cut_short_is_named(tmp_path, storage):
    path = write_bag(tmp_path, storage)
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(InputError, match="is not a whole ROS bag"):
        read_runs(FileSettings(path=path))
