"""A viewer that falls so far behind that the daemon's stream drops records."""

import itertools
import threading

from quadgame.daemon.core.events import Timer
from quadgame.daemon.live_stream import History, LiveStream
from quadgame.daemon.log_format import LogReader, pack_record
from quadgame.lab.logs import read_log
from quadgame.lab.viewer.live import Live
from tests.running import wait_for


class SlowViewer(Live):
    """Follows a real stream while `awake` is set. `reply` stands in for the control socket."""

    def __init__(self, reply):
        self.reply, self.awake, self.newest = reply, threading.Event(), None
        super().__init__([])

    def _call(self, command):
        return None, self.reply()

    def _scored(self, columns):
        self.newest = columns
        self.awake.wait()
        return columns


def test_it_catches_up_with_every_goal_reload_and_fault_that_it_missed(hockey_log, folder):
    def publish(time, event, outputs, took=0.0):
        time += 1e-9 * next(count)  # on the real clock no two records have the same time
        history.add(time, event, outputs)
        stream.append(pack_record(time, event, outputs, took))
        stream.publish()

    def notable(marks):
        return [(mark.kind, mark.side, mark.text) for mark in marks]

    log, history, stream = read_log(hockey_log), History(), LiveStream(folder / "control.sock", "one")
    viewer = SlowViewer(
        lambda: stream.status() | {"config": log.config.as_data(), "history": history.as_hex()}
    )
    following = threading.Thread(target=viewer._follow, daemon=True)
    following.start()
    records, count = iter(LogReader(hockey_log)), itertools.count()
    try:
        wait_for(lambda: publish(*next(records)) or viewer.newest)  # now it sleeps, before the game began
        publish(*(record := next(records)))
        for _ in range(20_000):  # more than all the queues between the two hold
            publish(record.time, Timer(), [])
        for record in records:
            publish(*record)
        viewer.awake.set()
        wait_for(lambda: publish(record.time + 1, Timer(), []) or viewer.tape.end > log.events[-1].time)
    finally:
        viewer.awake.set()
        viewer._answering = "another"
        following.join()
        stream.close()
    assert {"goal", "correction", "reload", "fault"} <= {mark.kind for mark in log.events}
    assert notable(viewer.tape.marks) == notable(log.events)
    assert viewer.tape.frames < len(log.frames["time"])  # it did lose rows
