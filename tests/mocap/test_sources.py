"""What is particular to each source, without a bridge round it."""

import socket
import struct
import sys
import types
from unittest import mock

import natnet
import pytest
from natnet.packet_buffer import PacketBuffer

from quadgame.drivers.mocap import network
from quadgame.drivers.mocap.emulators import vrpn_server
from quadgame.drivers.mocap.emulators.motive import MotiveServer
from quadgame.drivers.mocap.emulators.object_stream import datagrams
from quadgame.drivers.mocap.frame_builder import FrameBuilder
from quadgame.drivers.mocap.sources import natnet_client, vrpn
from quadgame.drivers.mocap.sources.optitrack import NatNetSettings
from quadgame.drivers.mocap.sources.vicon import ViconSettings
from quadgame.drivers.mocap.sources.vicon_udp import ITEM, FrameAssembler
from quadgame.drivers.mocap.transform import Transform
from quadgame.errors import InputError
from quadgame.plugins import SOURCES


class DataStreamException(Exception):
    pass


class Client:
    """A double of vicon_dssdk's client, with the documented signatures."""

    StreamMode = types.SimpleNamespace(EServerPush=2)

    def __init__(self):
        self.numbers, self.connected, self.enabled, self.mode = [500, 501, 531, 3], False, False, 0

    def Connect(self, hostname):
        self.connected = True

    def IsConnected(self):
        return self.connected

    def Disconnect(self):
        self.connected = False

    def EnableSegmentData(self):
        self.enabled = self.connected

    def SetStreamMode(self, streamMode):
        self.mode = streamMode

    def GetFrame(self):
        if not self.enabled or self.mode != self.StreamMode.EServerPush:
            raise DataStreamException("not set up")
        self.number = self.numbers.pop(0) if self.numbers else None
        return self.number is not None

    def GetFrameNumber(self):
        return self.number

    def GetFrameRate(self):
        return 100.0

    def GetLatencyTotal(self):
        return 0.004

    def GetSubjectNames(self):
        return ["blue", "hidden", "twin", "twin", "empty"]

    def GetSubjectRootSegmentName(self, subjectName):
        if subjectName == "empty":
            raise DataStreamException("Unknown")
        return "root"

    def GetSegmentGlobalTranslation(self, subjectName, segmentName):
        assert segmentName == "root"
        return ((0.0, 0.0, 0.0), True) if subjectName == "hidden" else ((100.0, 200.0, 300.0), False)

    def GetSegmentGlobalRotationQuaternion(self, subjectName, segmentName):
        return ((0.0, 0.0, 0.0, 0.0), True) if subjectName == "hidden" else ((0.0, 0.0, 0.6, 0.8), False)


def test_vicon_dssdk_gives_capture_times_and_ends_on_silence(monkeypatch):
    client = Client()
    sdk = types.SimpleNamespace(Client=mock.Mock(return_value=client, StreamMode=Client.StreamMode))
    sdk.DataStreamException = DataStreamException
    monkeypatch.setitem(
        sys.modules, "vicon_dssdk", types.SimpleNamespace(ViconDataStream=sdk, __spec__=object())
    )
    captures = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        settings = ViconSettings(driver="vicon", connect=f"127.0.0.1:{server.getsockname()[1]}").prepared(
            None
        )
        with pytest.raises(ConnectionError, match="sent nothing"):
            captures.extend(filter(None, settings.captures()))
    assert [capture.number for capture in captures] == [500, 501, 531, 3]
    assert [capture.time for capture in captures] == pytest.approx([5.0, 5.01, 5.31, 0.03])
    assert captures[0].latency == 0.004
    assert Transform(settings)(captures[0].bodies) == {"blue": pytest.approx((0.1, 0.2, 0.3, 0, 0, 0.6, 0.8))}
    assert not client.connected


@pytest.mark.parametrize(
    ("driver", "package"),
    [("vicon", "motioncapture"), ("natnet", "natnet"), ("qualisys", "qtm_rt"), ("ros2", "cyclonedds")],
)
def test_a_missing_package_is_named_and_mock_mode_does_without(monkeypatch, tmp_path, driver, package):
    for name in (package, "vicon_dssdk"):
        monkeypatch.setitem(sys.modules, name, None)
    settings = SOURCES.load(driver)(driver=driver)
    with pytest.raises(InputError, match=f"pip install .*{package.replace('_', '-')}>="):
        settings.bridge_command(tmp_path, tmp_path)
    assert settings.mocked(tmp_path).bridge_command(tmp_path, tmp_path) is None


def frame(number, count):
    return datagrams(number, {f"body{index}": (1, 1, 1) for index in range(count)}, 256)


def summary(assembled):
    return assembled and (assembled[0], len(assembled[1]) // ITEM.size)


def test_a_udp_frame_is_complete_as_soon_as_that_can_be_known():
    frames = FrameAssembler()
    assert [summary(frames.add([part])) for part in frame(1, 7)] == [None, None, (1, 7)]  # the last has room
    frames = FrameAssembler()
    assert [summary(frames.add([part])) for part in frame(2, 6)] == [None, None]
    assert summary(frames.flush()) == (2, 6)
    assert [summary(frames.add([part])) for part in frame(3, 6)] == [None, (3, 6)]  # as many as before
    assert summary(frames.add(frame(4, 6)[:1])) is None
    assert summary(frames.add(frame(5, 6)[:1])) == (4, 3)  # its other half was lost
    assert summary(frames.add(frame(5, 6)[1:])) == (5, 6)


def test_of_udp_frames_the_newest_wins_and_a_restart_is_followed():
    frames = FrameAssembler()
    assert summary(frames.add(frame(900, 2) + frame(902, 2) + frame(901, 2))) == (902, 2)
    assert frames.add(frame(902, 2)) is None
    assert summary(frames.add([b"noise", *frame(1, 2)])) == (1, 2)


@pytest.mark.parametrize(
    "data", [b"", b"hello there", frame(1, 2)[0][:100], bytes(range(1, 5)) + b"\1" * 252]
)
def test_other_datagrams_are_refused(data):
    with pytest.raises(ValueError, match="not Tracker's"):
        FrameAssembler().add([data])


def packet(kind, body):
    return struct.pack("<HH", kind, len(body)) + body


def server_info(version, group=b""):
    return packet(
        1, struct.pack("<256s8BQH?4s", b"Motive", 3, 1, 0, 0, *version, 0, 0, 1000, 1511, bool(group), group)
    )


@pytest.mark.parametrize("version", [(3, 0), (4, 0), (4, 1), (4, 2)])
def test_a_natnet_frame_with_every_section_reads_as_in_the_package(capsys, version):
    def section(*items):
        size = struct.pack("<I", len(b"".join(items))) if version >= (4, 1) else b""
        return struct.pack("<I", len(items)) + size + b"".join(items)

    def body(identity, flags):
        return struct.pack("<I8fH", identity, 1, 2, identity, 0, 0, 0, 1, 0, flags)

    def description(name, identity):
        fields = name + struct.pack("<xIi3f", identity, -1, 0, 0, 0) + bytes(20 if version >= (4, 2) else 4)
        return section(fields)  # a count of one reads as the kind "rigid body"

    models = packet(5, struct.pack("<I", 2) + description(b"blue", 7) + description(b"red", 8))
    marker, channels = struct.pack("<I4fHf", 1, 1, 2, 3, 0.01, 0, 0), struct.pack("<III2f", 1, 1, 2, 5, 6)
    data = struct.pack("<I", 300) + section(
        b"blue\0" + struct.pack("<I6f", 2, *range(6)), b"all\0" + bytes(4)
    )
    data += section(bytes(12)) + section(body(7, 1), body(8, 2), body(9, 1))
    data += section(struct.pack("<II", 1, 1) + body(3, 1))
    if version >= (4, 1):
        data += section(struct.pack("<II", 1, 1) + body(4, 1) + struct.pack("<I", 1) + marker)
    data += section(marker, marker) + section(channels) + section(channels)
    data += struct.pack("<IId3Q", 0, 0, 2.5, 2**40, 2**40, 2**40 + 6) + bytes(14)

    theirs = natnet.DataFrame.read_from_buffer(PacketBuffer(data), natnet.Version(*version))
    assert (theirs.suffix.timestamp, [body.tracking_valid for body in theirs.rigid_bodies]) == (
        2.5,
        [1, 0, 1],
    )
    decoder = natnet_client.Decoder()
    assert decoder.add([packet(7, data), server_info(version)]) is None  # no names yet
    for size in range(len(data) - 14):
        assert decoder.add([models, packet(7, data[:size])]) is None
    assert "cannot decode a NatNet" in capsys.readouterr().err
    bodies = [("blue", theirs.rigid_bodies[0].pos + theirs.rigid_bodies[0].rot), ("red", (0, 0, 0))]
    assert decoder.add([packet(7, data)])[:4] == (300, 2.5, bodies, 0.006)


def test_natnet_2_is_refused():
    with pytest.raises(ConnectionError, match="or later"):
        natnet_client.Decoder().add([server_info((2, 10))])


def test_the_group_that_motive_names_is_joined_on_the_interface_towards_it():
    decoder, listener = natnet_client.Decoder(), mock.create_autospec(socket.socket, instance=True)
    decoder.add([server_info((3, 0), bytes([239, 1, 2, 3]))])
    natnet_client.join(listener, decoder.group, "127.0.0.1")
    listener.bind.assert_called_once_with(("", 1511))
    listener.setsockopt.assert_called_with(
        socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, bytes([239, 1, 2, 3, 127, 0, 0, 1])
    )


def test_natnet_reports_latency_and_is_y_up():
    address = network.free_address(socket.SOCK_DGRAM)
    settings, server = (
        NatNetSettings(driver="natnet", connect=address),
        MotiveServer(network.split(address), 0.005),
    )
    for capture in settings.captures():
        if capture:
            break
        server.publish(8, 0.08, {"blue": (1, 2, 3)})
    server.close()
    assert (capture.number, capture.time, capture.latency) == (8, 0.08, 0.005)
    assert Transform(settings)(capture.bodies)["blue"][:3] == (-3, -1, 2)


def sized(*numbers, body=b""):
    return (
        struct.pack(
            f"<{len(numbers)}I",
            *numbers,
        )
        + struct.pack("<I", len(body))
        + body
    )


@pytest.mark.parametrize("new_sections", [0, 2])
def test_natnet_4_5_is_read_in_its_own_layout_and_in_the_one_that_was_asked_for(new_sections):
    blue = sized(1, body=b"blue\0" + struct.pack("<I", 7) + bytes(60))
    models = struct.pack("<I", 3) + sized(9, body=b"\xff" * 21) + sized(3, body=b"\xff" * 700) + blue
    data = (
        struct.pack("<I", 300)
        + 2 * sized(0)
        + sized(1, body=struct.pack("<I8fH", 7, 1, 2, 3, 0, 0, 0, 1, 0, 1))
    )
    data += 5 * sized(0) + new_sections * sized(1, body=b"\xff" * 30)
    data += struct.pack("<IId3Q", 0, 0, 2.5, 2**40, 2**40, 2**40 + 6) + bytes(14)
    capture = natnet_client.Decoder().add([server_info((4, 5)), packet(5, models), packet(7, data)])
    assert capture[:4] == (300, 2.5, [("blue", (1, 2, 3, 0, 0, 0, 1))], 0.006)
    assert natnet_client._requests(greeted=False)[0][4 + 265 : 4 + 269] == bytes([4, 2, 0, 0])


def test_a_force_plate_or_an_unknown_description_loses_no_name_in_natnet_3():
    def body(name, identity):
        return struct.pack("<I", 1) + name + struct.pack("<xIi3fI", identity, -1, 0, 0, 0, 0)

    plate = (
        struct.pack("<II", 3, 1) + b"serial\0" + struct.pack("<161f3I", *[1e9] * 161, 0, 0, 2) + b"Fx\0Fy\0"
    )
    models = (
        struct.pack("<I", 4) + body(b"blue", 7) + plate + body(b"red", 8) + struct.pack("<I", 99) + bytes(9)
    )
    poses = b"".join(struct.pack("<I8fH", identity, 1, 2, 3, 0, 0, 0, 1, 0, 1) for identity in (7, 8))
    data = struct.pack("<4I", 300, 0, 0, 2) + poses + bytes(16 + 46)
    capture = natnet_client.Decoder().add([server_info((3, 1)), packet(5, models), packet(7, data)])
    assert [name for name, _ in capture.bodies] == ["blue", "red"]


def test_bodies_that_come_one_by_one_make_one_frame_and_the_newest_wins():
    frames = FrameBuilder()
    for name in ("blue", "red"):
        frames.add(0.0, name, 5.0, (1, 1, 1))
    assert len(frames.take(0.0).bodies) == 2
    frames.add(0.01, "blue", 5.01, (2, 1, 1))
    assert frames.take(0.01) is None  # red is expected
    assert frames.take(frames.due)[1:3] == (5.01, [("blue", (2, 1, 1))])
    frames.add(0.013, "red", 5.01, (2, 1, 1))
    assert 5.01 < frames.take(frames.due).time < 5.0101  # or the daemon would take it for a repeat
    for stamp in (5.02, 5.03, 5.03, 5.04):  # a backlog, with one message twice
        for name in ("blue", "red"):
            frames.add(0.5, name, stamp, (stamp, 1, 1))
    assert frames.take(0.5)[:3] == (6, 5.04, [("blue", (5.04, 1, 1)), ("red", (5.04, 1, 1))])


def test_a_vrpn_stream_reads_the_same_however_it_is_cut():
    stream = (
        vrpn.COOKIE
        + vrpn_server._description(-2, 4, vrpn.POSE_TYPE)
        + vrpn_server._description(-1, 2, "blue")
    )
    stream += vrpn_server._message(1.5, 2, 9, b"other") + vrpn_server._message(
        1.5, 2, 4, vrpn.POSE.pack(0, 0, *range(7))
    )
    for cut in range(len(stream)):
        decoder = vrpn.Decoder()
        decoder.add(0.0, stream[:cut])
        decoder.add(0.0, stream[cut:])
        assert decoder.frames.take(0.0).bodies == [("blue", tuple(range(7)))]
    with pytest.raises(ConnectionError, match="no VRPN"):
        vrpn.Decoder().add(0.0, b"HTTP/1.1 400 Bad Request\r\n\r\n")
