"""ROS 2's pose messages and topics as DDS carries them. Only their real, nested type names match."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from cyclonedds import core, domain, idl, qos, sub, topic
from cyclonedds.idl import types

Received = tuple[str, str | None, float, Sequence[float]]  # body, its parent frame if from /tf, stamp, pose

if TYPE_CHECKING:
    SequenceOf = list
    PoseNumbers = list[float]
else:
    SequenceOf, PoseNumbers = types.sequence, types.array[types.float64, 7]

_TF_DEPTH = 16  # several publishers share /tf, so more than its newest message is kept


@dataclass
class Time(idl.IdlStruct, typename="builtin_interfaces::msg::dds_::Time_"):
    sec: types.int32
    nanosec: types.uint32


@dataclass
class Header(idl.IdlStruct, typename="std_msgs::msg::dds_::Header_"):
    stamp: Time
    frame_id: str


@dataclass
class Point(idl.IdlStruct, typename="geometry_msgs::msg::dds_::Point_"):
    x: types.float64
    y: types.float64
    z: types.float64


@dataclass
class Vector3(idl.IdlStruct, typename="geometry_msgs::msg::dds_::Vector3_"):
    x: types.float64
    y: types.float64
    z: types.float64


@dataclass
class Quaternion(idl.IdlStruct, typename="geometry_msgs::msg::dds_::Quaternion_"):
    x: types.float64
    y: types.float64
    z: types.float64
    w: types.float64


@dataclass
class Pose(idl.IdlStruct, typename="geometry_msgs::msg::dds_::Pose_"):
    position: Point
    orientation: Quaternion


@dataclass
class PoseStamped(idl.IdlStruct, typename="geometry_msgs::msg::dds_::PoseStamped_"):
    header: Header
    pose: Pose

    @classmethod
    def deserialize(cls, data: bytes, *_: Any, **__: Any) -> Any:
        return _FlatPose.deserialize(data)


@dataclass
class Transform(idl.IdlStruct, typename="geometry_msgs::msg::dds_::Transform_"):
    translation: Vector3
    rotation: Quaternion


@dataclass
class TransformStamped(idl.IdlStruct, typename="geometry_msgs::msg::dds_::TransformStamped_"):
    header: Header
    child_frame_id: str
    transform: Transform


@dataclass
class TFMessage(idl.IdlStruct, typename="tf2_msgs::msg::dds_::TFMessage_"):
    transforms: SequenceOf[TransformStamped]

    @classmethod
    def deserialize(cls, data: bytes, *_: Any, **__: Any) -> Any:
        return _FlatTransforms.deserialize(data)


@dataclass
class _FlatPose(idl.IdlStruct):
    """A message is read as a flat type, which has the same bytes and is far quicker to build."""

    sec: types.int32
    nanosec: types.uint32
    frame_id: str
    pose: PoseNumbers


@dataclass
class _FlatTransform(idl.IdlStruct):
    sec: types.int32
    nanosec: types.uint32
    frame_id: str
    child_frame_id: str
    pose: PoseNumbers


@dataclass
class _FlatTransforms(idl.IdlStruct):
    transforms: SequenceOf[_FlatTransform]


@cache
def join(number: int, peers: tuple[str, ...] = ()) -> tuple[Any, Any]:
    """A domain and a participant in it. Discovery is by unicast; with no peers it stays on loopback."""
    interface = "" if peers else '<Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>'
    addresses = "".join(f'<Peer address="{host}"/>' for host in peers or ["127.0.0.1"])
    settings = (
        f"<CycloneDDS><Domain><General>{interface}<AllowMulticast>false</AllowMulticast></General>"
        "<Discovery><ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>99"
        f"</MaxAutoParticipantIndex><SPDPInterval>1 s</SPDPInterval><Peers>{addresses}</Peers></Discovery>"
        "</Domain></CycloneDDS>"
    )
    try:
        return domain.Domain(number, settings), domain.DomainParticipant(number)
    except core.DDSException as error:
        raise ConnectionError(f"cannot join ROS domain {number} ({error}): check `peers`") from None


def ros_topic(participant: Any, name: str) -> tuple[Any, Any]:
    """A ROS topic and its quality of service. A best-effort reader hears reliable publishers too."""
    is_tf = name.endswith("/tf")
    policy = qos.Qos(
        qos.Policy.Reliability.BestEffort, qos.Policy.History.KeepLast(_TF_DEPTH if is_tf else 1)
    )
    return topic.Topic(participant, f"rt{name}", TFMessage if is_tf else PoseStamped), policy


class Subscriber:
    def __init__(self, number: int, peers: Sequence[str], topics: Mapping[str, str]) -> None:
        _, participant = join(number, tuple(peers))
        self._waits = core.WaitSet(participant)
        self._readers = {
            body: sub.DataReader(participant, *ros_topic(participant, name)) for body, name in topics.items()
        }
        anything = core.SampleState.Any | core.ViewState.Any | core.InstanceState.Any
        for reader in self._readers.values():
            self._waits.attach(core.ReadCondition(reader, anything))

    def receive(self, timeout_s: float) -> list[Received]:
        """Wait for a message, then take all that wait."""
        self._waits.wait(round(timeout_s * 1e9))
        poses: list[Received] = []
        for body, reader in self._readers.items():
            for message in reader.take(_TF_DEPTH):
                if isinstance(message, _FlatPose):
                    poses.append((body, None, message.sec + message.nanosec / 1e9, message.pose))
                elif isinstance(message, _FlatTransforms):
                    for one in message.transforms:
                        child, parent = one.child_frame_id.lstrip("/"), one.frame_id.lstrip("/")
                        poses.append((child, parent, one.sec + one.nanosec / 1e9, one.pose))
        return poses
