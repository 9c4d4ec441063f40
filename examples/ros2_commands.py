"""A ROS 2 node that turns the `zmq` robot's commands into ROS messages, so that any ROS robot can play.

    python ros2_commands.py tcp://127.0.0.1:5557 --ros-args -r __ns:=/blue

The address is the robot's `bind`. It needs rclpy, pyzmq and msgpack, and not quadgame. It publishes:

    target    geometry_msgs/PoseStamped   where the robot should be, in the field's frame
    velocity  geometry_msgs/TwistStamped  a drone's velocity at the target; a mallet's speed limits
    mode      std_msgs/String             off, run, halt, land or estop

The robot must obey `mode`, and must stop or land by itself when the messages stop.
"""

import math
import sys

import msgpack
import rclpy
import zmq
from geometry_msgs.msg import PoseStamped, TwistStamped
from std_msgs.msg import String


def main():
    rclpy.init()
    node = rclpy.create_node("quadgame_commands")
    kinds = {"target": PoseStamped, "velocity": TwistStamped, "mode": String}
    publishers = {topic: node.create_publisher(kind, topic, 1) for topic, kind in kinds.items()}
    commands = zmq.Context().socket(zmq.SUB)
    commands.conflate = True  # only the newest command matters
    commands.subscribe(b"")
    commands.connect(sys.argv[1])
    while rclpy.ok():
        if not commands.poll(100):
            continue
        command = msgpack.unpackb(commands.recv())
        x, y, z, yaw = (*map(float, command["target"]), 0.0, 0.0)[:4]  # a mallet's has only x and y
        rates = (*map(float, command.get("velocity") or command["speed"]), 0.0, 0.0)
        target, velocity = PoseStamped(), TwistStamped()
        target.header.stamp, target.header.frame_id = node.get_clock().now().to_msg(), "field"
        position, attitude, twist = target.pose.position, target.pose.orientation, velocity.twist
        position.x, position.y, position.z = x, y, z
        attitude.z, attitude.w = math.sin(yaw / 2), math.cos(yaw / 2)
        velocity.header = target.header
        twist.linear.x, twist.linear.y, twist.linear.z, twist.angular.z = rates[:4]
        publishers["mode"].publish(String(data=command["mode"]))
        publishers["target"].publish(target)
        publishers["velocity"].publish(velocity)


if __name__ == "__main__":
    main()
