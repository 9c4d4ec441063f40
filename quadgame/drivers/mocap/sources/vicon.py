"""Vicon's DataStream, through Vicon's own `vicon_dssdk` or the same C++ client inside `motioncapture`."""

import importlib
import itertools
import math
import socket
import time
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from quadgame.drivers.mocap import network
from quadgame.drivers.mocap.api import SILENCE_S, Capture, Captures, Emulator, MocapSettings
from quadgame.drivers.mocap.timing import BurstGuard
from quadgame.drivers.mocap.transform import Unit
from quadgame.errors import InputError
from quadgame.extras import how_to_install, installed


class ViconSettings(MocapSettings):
    connect: Annotated[str, network.usual_port(801)] = "127.0.0.1:801"
    client: Literal["vicon_dssdk", "motioncapture"] | None = None  # None takes the first that is installed
    units: Unit | None = "mm"

    remedies: ClassVar = {
        "body": "check its markers, and that it is enabled under that name. The client `motioncapture` "
        "sees a subject only if its root segment has the subject's name: rename that, or use `vicon_dssdk`"
    }

    def prepared(self, base: Path) -> Self:
        for client in [self.client] if self.client else ["vicon_dssdk", "motioncapture"]:
            if installed(client):
                return self.model_copy(update={"client": client})
        if self.client == "vicon_dssdk":
            raise InputError("vicon_dssdk is missing: install it from Vicon's DataStream SDK download")
        raise InputError(how_to_install("vicon", "without Vicon's own vicon_dssdk, the vicon source"))

    def mocked(self, folder: Path) -> MocapSettings:
        if not installed("motioncapture"):
            return super().mocked(folder)
        address = network.mock_address(folder, socket.SOCK_STREAM)
        return ViconSettings(driver="vicon", connect=address, client="motioncapture", synthetic=True)

    def emulator(self, folder: Path) -> Emulator:
        from quadgame.drivers.mocap.emulators.datastream import DataStreamServer

        return DataStreamServer(network.split(self.connect))

    def load_client(self) -> None:
        # Without numpy loaded first, motioncapture loads it during the first frames.
        sdk = self.client == "vicon_dssdk"
        for module in ["vicon_dssdk"] if sdk else ["numpy", "motioncapture"]:
            importlib.import_module(module)

    def captures(self) -> Captures:
        yield None
        try:  # the clients give no reason, and one of them spins, while nothing listens
            socket.create_connection(network.split(self.connect), SILENCE_S).close()
        except OSError as error:
            raise ConnectionError(
                f"cannot reach Vicon at {self.connect} ({error}): start Tracker, and check the address"
            ) from None
        yield from (_from_sdk if self.client == "vicon_dssdk" else _from_motioncapture)(self.connect)


def _from_sdk(address: str) -> Captures:
    from vicon_dssdk import ViconDataStream

    client = ViconDataStream.Client()
    try:
        client.Connect(address)
        client.EnableSegmentData()
        client.SetStreamMode(ViconDataStream.Client.StreamMode.EServerPush)
        last_number, captured = math.inf, 0.0
        while client.GetFrame():  # False after a second of silence
            number, rate = client.GetFrameNumber(), client.GetFrameRate()
            if not 0 < rate < math.inf:
                raise ConnectionError(f"Vicon at {address} reports no frame rate: set Tracker to Live")
            captured = captured + (number - last_number) / rate if number >= last_number else number / rate
            last_number = number
            bodies = [
                (name, _subject_pose(client, name, ViconDataStream.DataStreamException))
                for name in client.GetSubjectNames()
            ]
            yield Capture(number, captured, bodies, client.GetLatencyTotal())
        raise ConnectionError(f"Vicon at {address} sent nothing for {SILENCE_S:g} s: is Tracker live?")
    except ViconDataStream.DataStreamException as error:
        raise ConnectionError(f"Vicon at {address}: {error}") from None
    finally:
        if client.IsConnected():
            client.Disconnect()


def _subject_pose(client: Any, name: str, refusal: type[Exception]) -> tuple[float, ...]:
    """Zeros where it is occluded. One subject that the SDK refuses must not cost the others their frame."""
    try:
        segment = client.GetSubjectRootSegmentName(name)
        position, position_occluded = client.GetSegmentGlobalTranslation(name, segment)
        attitude, attitude_occluded = client.GetSegmentGlobalRotationQuaternion(name, segment)
    except refusal:
        return (0.0, 0.0, 0.0)
    return (0.0, 0.0, 0.0) if position_occluded or attitude_occluded else (*position, *attitude)


def _from_motioncapture(address: str) -> Captures:
    """This client gives no frame number or time, and never returns once the server has gone."""
    import motioncapture

    client = motioncapture.connect("vicon", {"hostname": address})
    guard = BurstGuard()
    for number in itertools.count(1):
        client.waitForNextFrame()
        arrival = time.perf_counter()
        if guard.fresh(arrival):
            bodies = []
            for name, body in client.rigidBodies.items():
                (x, y, z), turn = body.position.tolist(), body.rotation  # m, where Vicon has mm
                bodies.append((name, (x * 1000, y * 1000, z * 1000, turn.x, turn.y, turn.z, turn.w)))
            yield Capture(number, arrival, bodies)
