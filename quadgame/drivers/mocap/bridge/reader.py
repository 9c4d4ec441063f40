"""The bridge's child: reads one source, places its poses and publishes them."""

import math
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import zmq

from quadgame.child_process import end_with_parent
from quadgame.drivers.mocap.api import SILENCE_S, Capture, Job, MocapSettings, complain
from quadgame.drivers.mocap.bridge.gaps import GapReport
from quadgame.drivers.mocap.bridge.keys import read_secret_key
from quadgame.drivers.mocap.bridge.supervisor import (
    BEAT_S,
    FINISHED,
    LOADED,
    NEWS,
    REFUSED,
    RETRY_S,
    STREAMING,
    WAITING,
)
from quadgame.drivers.mocap.message import encode
from quadgame.drivers.mocap.transform import Transform
from quadgame.errors import InputError
from quadgame.runtime_folder import make_own_folder, rebind_if_deleted

MAX_LATENCY_S = 1.0  # a longer one is ignored: Motive reports the age of a take that it plays back
_ORPHAN_S = 120  # without a bridge, before it ends; long enough for the guardian to land


def publish(job: Job, settings: MocapSettings, socket: "zmq.Socket[bytes]") -> None:
    place, gaps = Transform(settings), GapReport()
    extra_latency = settings.latency_ms / 1000
    last_kind, last_beat, last_frame = "", 0.0, -math.inf
    for capture in _reconnecting(settings):
        if capture:
            poses = place(capture.bodies)
            latency = extra_latency + (capture.latency if 0 < capture.latency < MAX_LATENCY_S else 0.0)
            synthetic = capture.synthetic or settings.synthetic
            socket.send(encode(capture.number, capture.time - extra_latency, poses, synthetic, latency))
        now = time.perf_counter()
        if capture:
            if now - last_frame > SILENCE_S:
                _tell(f"{NEWS}frames arrive, with {', '.join(poses) or 'no body in view'}")
            last_frame = now
            if job.report_gaps:
                for line in gaps.add(capture.time, poses.keys(), capture.bodies):
                    _tell(NEWS + line)
        beat_kind = STREAMING if capture else WAITING
        if beat_kind != last_kind or now - last_beat > BEAT_S:
            has_bridge = _tell(beat_kind)
            if job.outlive_bridge:
                rebind_if_deleted(socket, job.bind)
                if has_bridge:
                    signal.alarm(_ORPHAN_S)  # it ends this process even while a client spins in C
            elif not has_bridge:
                return
            last_kind, last_beat = beat_kind, now
    for line in gaps.finish() if job.report_gaps else []:
        _tell(NEWS + line)
    _tell(f"{NEWS}the recording has ended")


def _reconnecting(settings: MocapSettings) -> Iterator[Capture | None]:
    while True:
        try:
            yield from settings.captures()
        except OSError as error:
            complain(str(error))
            yield None
            time.sleep(RETRY_S)
        else:
            return


def _tell(line: str) -> bool:
    """Returns whether the bridge is still there."""
    try:
        print(line, flush=True)
    except OSError:
        return False
    return True


def _bind(job: Job, socket: "zmq.Socket[bytes]") -> None:
    socket.linger = 500  # ms, for the last frames of a recording
    if job.key:
        socket.curve_secretkey, socket.curve_server = read_secret_key(job.key), True
    try:
        if job.outlive_bridge:
            make_own_folder(Path(job.bind.removeprefix("ipc://")).parent, 0o700)  # it may have been deleted
        socket.bind(job.bind)
    except zmq.ZMQError as error:
        raise InputError(
            f"cannot publish at {job.bind} ({zmq.strerror(error.errno or 0)}): "
            "give a free port at an address of this computer, as in tcp://127.0.0.1:5556"
        ) from None
    if job.source["driver"] == "file":  # a subscriber that already waits should get the first frame
        socket.poll(1000)


def main() -> int:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the bridge hears Ctrl-C too, and ends this process
    job = Job.model_validate_json(sys.argv[1])
    if sys.platform == "linux" and not job.outlive_bridge:  # Windows has no SIGKILL
        end_with_parent(signal.SIGKILL)
    with zmq.Context() as context, context.socket(zmq.XPUB) as socket:
        try:
            settings = job.settings()
            settings.load_client()
            _tell(LOADED)
            if sys.stdin.readline():  # a spare waits here, and ends if its bridge does
                _bind(job, socket)
                publish(job, settings, socket)
        except InputError as error:
            complain(str(error))
            return REFUSED
        except ImportError as error:
            complain(f"the {job.source['driver']} client cannot be loaded ({error}): install it again")
            return REFUSED
    return FINISHED


if __name__ == "__main__":
    sys.exit(main())
