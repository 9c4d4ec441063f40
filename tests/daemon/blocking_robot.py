"""The zmq robot, reached as if through a vendor's blocking library."""

import time

import zmq

from quadgame.drivers.links.process import ProcessLink
from quadgame.drivers.links.publisher import ZmqWire
from quadgame.drivers.zmq_robot.driver import ZmqRobotSettings


class Radio:
    def __init__(self, address):
        socket = zmq.Context.instance().socket(zmq.PUB)
        socket.bind(address)
        self.send, self.close = socket.send, socket.close

    def receive(self, timeout_s):
        time.sleep(timeout_s)
        return b""


class RadioLink(ProcessLink):
    def wire(self, device, address):
        return ZmqWire(device, address)


class BlockingRobot(ZmqRobotSettings):
    def link(self):
        return RadioLink(f"{__name__}:Radio", self.bind, key="one radio")
