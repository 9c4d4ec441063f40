"""The sources against other people's programs: rclpy, VRPN's server, and Qualisys' C++ client."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import msgpack
import numpy as np
import pytest
import zmq

from quadgame.drivers.mocap import network
from quadgame.drivers.mocap.emulators.qtm import QtmServer
from quadgame.plugins import SOURCES
from tests.mocap.harness import RunningBridge
from tests.running import PATIENCE_S, wait_for

EXAMPLES = Path(__file__).parents[2] / "examples"
TURN = [0.1, -0.1, 0.7, 0.7]
ROS_PYTHON = Path(sys.prefix, "ros", "bin", "python")
needs_rclpy = pytest.mark.skipif(
    not (ROS_PYTHON.exists() or os.environ.get("CI")), reason="`make ros` installs rclpy"
)

# With a unicast locator of its own and no other transport, Fast DDS uses neither multicast nor the network.
LOOPBACK_ONLY = """<?xml version="1.0"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<transport_descriptors><transport_descriptor><transport_id>lo</transport_id><type>UDPv4</type>
<maxInitialPeersRange>8</maxInitialPeersRange>
<interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList></transport_descriptor>
</transport_descriptors>
<participant profile_name="lo" is_default_profile="true"><rtps>
<userTransports><transport_id>lo</transport_id></userTransports>
<useBuiltinTransports>false</useBuiltinTransports><builtin>
<metatrafficUnicastLocatorList><locator><udpv4><address>127.0.0.1</address></udpv4></locator>
</metatrafficUnicastLocatorList>
<initialPeersList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></initialPeersList>
</builtin></rtps></participant></profiles>
"""

RCLPY_PUBLISHER = """
import itertools, time, rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.qos import qos_profile_sensor_data
rclpy.init()
node = rclpy.create_node("mocap")
blue = node.create_publisher(PoseStamped, "/vrpn_mocap/blue/pose", qos_profile_sensor_data)
red = node.create_publisher(PoseStamped, "/red/pose", 10)
for number in itertools.count(1):
    message = PoseStamped()
    message.header.stamp.sec, message.header.stamp.nanosec = 1000 + number // 100, number % 100 * 10**7
    at, turn = message.pose.position, message.pose.orientation
    at.x, at.z, turn.x, turn.y, turn.z, turn.w = float(number), 1.0, 0.1, -0.1, 0.7, 0.7
    blue.publish(message)
    at.y = -2.0
    red.publish(message)
    time.sleep(0.01)
"""

# The motioncapture package holds all of VRPN, whose server is called here by its C++ names.
VRPN_SERVER = """
import ctypes as c, itertools, sys, time, numpy, motioncapture
vrpn = c.CDLL(motioncapture.__file__)
class Timeval(c.Structure):
    _fields_ = [("seconds", c.c_long), ("microseconds", c.c_long)]
create = vrpn._Z29vrpn_create_server_connectionPKcS0_S0_
create.restype = c.c_void_p
connection = c.c_void_p(create(sys.argv[1].encode(), None, None))
trackers = {name: c.create_string_buffer(1 << 16) for name in (b"blue", b"stuck", b"gone")}
for name, memory in trackers.items():
    vrpn._ZN19vrpn_Tracker_ServerC1EPKcP15vrpn_Connectioni(memory, name, connection, 1)
for number in itertools.count(1):
    for name, x in ((b"blue", number), (b"stuck", 5)):
        stamp = Timeval(1000 + number // 100, number % 100 * 10**4)
        pose = (c.c_double * 3)(x, 0, 1), (c.c_double * 4)(0.1, -0.1, 0.7, 0.7)
        vrpn._ZN19vrpn_Tracker_Server11report_poseEi7timevalPKdS2_j(trackers[name], 0, stamp, *pose, 4)
    vrpn._ZN18vrpn_Connection_IP8mainloopEPK7timeval(connection, None)
    time.sleep(0.01)
"""

QUALISYS_CLIENT = """
import json, sys, numpy, motioncapture
options = {"hostname": "127.0.0.1", "port": sys.argv[1], "enable_pointcloud": "false"}
client = motioncapture.connect("qualisys", options)
client.waitForNextFrame()
for name, body in client.rigidBodies.items():
    print(name, *body.position, body.rotation.x, body.rotation.y, body.rotation.z, body.rotation.w)
"""


@contextlib.contextmanager
def running(*arguments, python=sys.executable, **options):
    with subprocess.Popen([python, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def ros_environment(folder, domain):
    (folder / "dds.xml").write_text(LOOPBACK_ONLY)
    return os.environ | {
        "ROS_DOMAIN_ID": str(domain),
        "ROS_HOME": str(folder),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "FASTDDS_DEFAULT_PROFILES_FILE": str(folder / "dds.xml"),
    }


def message_with(bridge, *names):
    return wait_for(
        lambda: (message := bridge.receive()) and set(message["bodies"]) == set(names) and message
    )


@needs_rclpy
def test_ros2_hears_best_effort_and_reliable_rclpy_publishers(folder):
    topics = "/vrpn_mocap/blue/pose,/red/pose"
    with (
        running("-c", RCLPY_PUBLISHER, python=ROS_PYTHON, env=ros_environment(folder, 231)),
        RunningBridge.alone(folder, "ros2", topics, "--set", "domain=231") as bridge,
    ):
        message = message_with(bridge, "blue", "red")
    blue, red = message["bodies"]["blue"], message["bodies"]["red"]
    assert (blue[1:], red[1:]) == ([0, 1, *TURN], [-2, 1, *TURN])
    assert min(abs(message["time"] - 1000 - pose[0] / 100) for pose in (blue, red)) < 1e-3


@needs_rclpy
def test_the_example_node_publishes_a_zmq_robots_target(folder):
    command = {"mode": "run", "target": [0.5, -1.0, 0.4, np.pi / 2], "velocity": [0.2, 0.0, 0.0, 0.0]}
    address = f"ipc://{folder}/blue"
    with (
        zmq.Context.instance().socket(zmq.PUB) as robot,
        running(EXAMPLES / "ros2_commands.py", address, python=ROS_PYTHON, env=ros_environment(folder, 232)),
        RunningBridge.alone(folder, "ros2", "/target", "--set", "domain=232") as bridge,
    ):
        robot.linger = 0
        robot.bind(address)
        message = wait_for(lambda: robot.send(msgpack.packb(command)) or bridge.receive())
    assert message["bodies"] == {"target": pytest.approx([0.5, -1, 0.4, 0, 0, 0.5**0.5, 0.5**0.5])}


def test_vrpn_reads_the_real_server_and_leaves_out_a_repeated_pose(folder):
    address = network.free_address(socket.SOCK_STREAM)
    with running("-c", VRPN_SERVER, address), RunningBridge.alone(folder, "vrpn", address) as bridge:
        messages = [message_with(bridge, "blue") for _ in range(5)]
    for message in messages:
        number, *rest = message["bodies"]["blue"]
        assert (message["time"], rest) == (pytest.approx(1000 + number / 100, abs=1e-3), [0, 1, *TURN])


def test_qualisys_own_cpp_client_reads_the_emulated_server_as_ours_does():
    address = network.free_address(socket.SOCK_STREAM)
    pose, base_port = (0.5, -1.0, 0.25, *TURN), network.split(address)[1] - 1
    with contextlib.closing(QtmServer(network.split(address))) as server:
        server.publish(1, 0.0, {"blue": pose, "hidden": pose})
        with running("-c", QUALISYS_CLIENT, base_port, stdout=subprocess.PIPE, text=True) as client:
            deadline = time.monotonic() + PATIENCE_S
            while client.poll() is None and time.monotonic() < deadline:
                server.publish(2, 0.01, {"blue": pose})
                time.sleep(0.005)
            assert client.returncode == 0
            name, *theirs = client.stdout.read().split()
        for capture in SOURCES.load("qualisys")(driver="qualisys", connect=address).captures():
            if capture:
                break
            server.publish(3, 0.02, {"blue": pose})
    ours = dict(capture.bodies)
    assert (name, [float(value) for value in theirs]) == ("blue", pytest.approx(pose, abs=1e-5))
    assert ours["blue"] == pytest.approx((500, -1000, 250, *TURN), abs=1e-4)
    assert np.isnan(ours["hidden"]).all()
