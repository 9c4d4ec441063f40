"""Logs of games played on the simulated clock."""

import contextlib

from quadgame.daemon.log_format import pack_record
from quadgame.daemon.log_writer import LogWriter
from quadgame.games.api import ARMED
from quadgame.sim.rig import Rig

MINE = """
from quadgame.planners.resources import read_model

class Mine:
    def __init__(self, rules, rng):
        self.y = float(read_model("y.txt"))

    def plan(self, state, budget):
        return -0.3, self.y
"""


@contextlib.contextmanager
def recorded(config, path):
    """Yields a rig whose game has begun."""
    rig, writer = Rig(config), LogWriter(path, config)
    rig.observers.append(lambda now, event, outputs: writer.append(pack_record(now, event, outputs, 0.0)))
    rig.start()
    yield rig
    writer.close(rig.core.status())


def finish(rig, order="stop"):
    rig.order(order)
    assert rig.run_until(lambda: rig.phase not in ARMED, 60)
