"""A ROS 2 node on loopback that publishes rigid bodies as transforms, as motion-capture drivers do."""

from collections.abc import Mapping, Sequence

from cyclonedds.pub import DataWriter

from quadgame.drivers.mocap import dds

_EPOCH_S = 1_800_000_000  # a stamp of 0 would mean "none"


class TfPublisher:
    def __init__(self, domain: int, topic: str) -> None:
        _, participant = dds.join(domain)
        self._writer = DataWriter(participant, *dds.ros_topic(participant, topic))

    def publish(self, number: int, time: float, bodies: Mapping[str, Sequence[float]]) -> None:
        header = dds.Header(dds.Time(_EPOCH_S + int(time), int(time % 1 * 1e9)), "world")
        transforms = [
            dds.TransformStamped(
                header, name, dds.Transform(dds.Vector3(*pose[:3]), dds.Quaternion(*pose[3:] or (0, 0, 0, 1)))
            )
            for name, pose in bodies.items()
        ]
        self._writer.write(dds.TFMessage(transforms))

    def close(self) -> None:
        del self._writer  # cyclonedds has no other way to end one
