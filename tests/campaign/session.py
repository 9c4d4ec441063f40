"""One seeded session, from idle to stopped. Episodes branch off it at a hundred moments."""

import math
import random

from quadgame.config.loading import load_config
from quadgame.config.schema import Config
from quadgame.games.api import ARMED, Phase
from quadgame.sim.rig import Rig
from tests.campaign.fast_room import fast_rules
from tests.campaign.faults import allow_offset, with_poses
from tests.campaign.log import Log
from tests.campaign.referee import FlightReferee, TableReferee

EPISODES = 100

FAST_LINEUPS = (("quad", "zmq", "zmq"), ("quad", "qdrone2", "qdrone2"))
LINEUPS = (
    ("quad", "qdrone2", "qdrone2"),
    ("hockey", "zmq", "zmq"),
    ("quad", "qdrone1", "qdrone2"),
    ("hockey", "grbl", None),
    ("quad", "qdrone2", "zmq"),
    ("hockey", "evo", None),
    ("quad", "qdrone2", None),
    ("hockey", "zmq", None),
    ("quad", "qdrone1", "qdrone1"),
    ("quad", "zmq", "qdrone1"),
    ("quad", "crazyflie", "crazyflie"),
    ("quad", "crazyflie", "qdrone2"),
    ("quad", "mavlink", "mavlink"),
    ("quad", "mavlink", "qdrone2"),
    ("quad", "crazyflie", "mavlink"),
    *FAST_LINEUPS,
)
ROBOTS = {
    "qdrone1": {"listen": "127.0.0.1:0", "peer": "127.0.0.1"},
    "qdrone2": {"listen": "127.0.0.1:0", "peer": "127.0.0.1"},
    "zmq": {"bind": "tcp://127.0.0.1:*"},
    "crazyflie": {},
    "mavlink": {"listen": "127.0.0.1:0", "peer": "127.0.0.1", "size": (0.5, 0.5), "cells": 4},
    "grbl": {"port": "unused"},
    "evo": {"port": "unused"},
}
PLANNERS = {"quad": "tests.campaign.planners:Rammer", "hockey": "tests.campaign.planners:Slammer"}
TABLES = {
    "zmq": {},
    "grbl": {"lag_s": 0.07},
    "evo": {"length": 0.895, "width": 0.435, "reach_x": (-0.389, -0.081), "reach_y": 0.157}
    | {"speed": (0.64, 0.64), "acceleration": 5.5, "lag_s": 0.045},
}
WIDE_ROOM = {  # for drones that stray further from their targets
    **{"x_range": (-2.0, 2.0), "y_range": (-2.0, 2.0), "z_range": (0.3, 1.4)},
    "obstacle": {"side_clearance": 0.4},
    "flight": {"separation": 0.75, "takeoff_height": 0.5},
}
IMPATIENT = {"hang_s": 0.2, "failures": 2, "starve_s": 1.3, "hold_s": 0.3}  # keeps episodes short


def configure(game, blue, red, rules=None, emulator=None, planner=None, **more):
    def player(side, driver):
        driven = {"planner": planner or PLANNERS[game], "robot": {"driver": driver, **ROBOTS.get(driver, {})}}
        if driver == "mavlink":
            driven["robot"]["system_id"] = 1 + (side == "red")
        elif driver == "crazyflie":
            driven["robot"]["uri"] = f"radio://0/{80 + (side == 'red')}/2M"
        return {"body": side} | (driven if driver else {})

    return Config.model_validate(
        {
            "game": game,
            "rules": rules,
            "emulator": emulator,
            "mocap": {"driver": "zmq", "connect": "tcp://127.0.0.1:5556"},
            "players": {"blue": player("blue", blue), "red": player("red", red)},
            **more,
        }
    )


def lineup_of(episode):
    return LINEUPS[episode // EPISODES % len(LINEUPS)]


def is_fast(episode):
    return episode // EPISODES % len(LINEUPS) >= len(LINEUPS) - len(FAST_LINEUPS)


class Session(Rig):
    def __init__(self, number):
        self.random = random.Random(f"session {number}")
        self.lineup = game, blue, red = lineup_of(number * EPISODES)
        rules, emulator = self._room() if game == "quad" else (TABLES[blue], {})
        if blue == "grbl" and number // len(LINEUPS) % 2:  # every other session
            emulator = {"grbl": {"firmware": "grblhal"}}
        planner = None
        if is_fast(number * EPISODES):
            rules, emulator = fast_rules(self.random, (blue, red)), emulator | {"starts": {}}
            continuous = {"continuous": True, "rate_hz": self.random.choice([4, 20, 50])}
            planner = {"name": PLANNERS[game]} | self.random.choice([{}, continuous, continuous])
        config = configure(game, blue, red, rules, emulator | {"seed": number}, planner, watchdog=IMPATIENT)
        super().__init__(config, number, real=True)
        if game == "quad":
            self._install_mocap()
        self.log = Log(self.config)
        self.referee = (FlightReferee if game == "quad" else TableReferee)(self)
        self.observers += [lambda *record: self.log.append(*record), self.referee.watch]

    def planner(self, side):
        worker = self.core.slots[side].worker
        return worker and self._workers[worker].planner

    def moments(self):
        """Runs the session, and stops `EPISODES` times on the way."""
        flying = self.config.game == "quad"
        takeoff_s, play_s, landing_s = (10.0, 35.0, 4.0) if flying else (0.6, 4.0, 0.6)
        before_arming = 6 if flying else 1
        self.run(0.5)
        yield
        while self.refusals():
            assert self.now < 15, self.refusals()
            self.run(0.5)
        yield from range(before_arming)
        self.order("arm")
        yield from self._spread(14, takeoff_s)
        for _ in range(4):  # on the way to the starts, or homing
            self.run_until(lambda: self.phase is not Phase.STARTING, self.random.uniform(0, takeoff_s / 2))
            yield
        self.run_until(lambda: self.phase is not Phase.STARTING, 300.0)
        self._expect(Phase.PLAYING)
        yield from self._spread(65 - before_arming, play_s)
        self.order("pause")
        yield from self._spread(5, 1.0)
        self.order("resume")
        self.run(1.5)
        self._expect(Phase.PLAYING)
        self.order("stop")
        yield from self._spread(10, landing_s)
        self.run_until(lambda: self.phase not in ARMED, 60.0)
        self._expect(Phase.STOPPED)
        yield

    def _expect(self, phase):
        if self.phase is not phase:
            self.referee.problems.add(f"with no fault injected, it was {self.phase} rather than {phase}")

    def _spread(self, count, seconds):
        began = self.now
        for offset in sorted(self.random.uniform(0, seconds) for _ in range(count)):
            self.run(began + offset - self.now)
            yield

    def _install_mocap(self):
        """Some rooms' floors read a little off and uneven, and some mocaps round to millimetres."""
        uniform, choice = self.random.uniform, self.random.choice
        floor, slope = choice([(0.0, 0.0), (uniform(-0.03, 0.03), uniform(-0.005, 0.005))])
        rounds = choice([False, False, True])

        def measured(role, pose):
            pose = (*pose[:2], pose[2] + floor + slope * pose[0], *pose[3:])
            return tuple([round(value * 1000) / 1000 for value in pose]) if rounds else pose

        allow_offset(self, self.config.lineup.driven, abs(floor) + 1.5 * abs(slope))
        if floor or rounds:
            self.tamper = lambda frame: [with_poses(frame, measured)]

    def _room(self):
        uniform, choice = self.random.uniform, self.random.choice

        def place(side):
            return side * uniform(0.5, 1.4), uniform(-1.4, 1.4), uniform(-math.pi, math.pi)

        emulator = {
            "rate_hz": choice([50, 50, 50, 100]),
            "noise": choice([0.00003, 0.0002, 0.0005, 0.001]),
            "gusts": choice([0.01, 0.03, 0.05]),
            "wind": (uniform(-0.05, 0.05), uniform(-0.05, 0.05), 0.0),
            "starts": {"blue": place(-1), "red": place(1)},
        }
        # Some sessions begin with blue just above the obstacle.
        starts = {"blue": (uniform(-0.1, 0.1), uniform(-0.2, 0.2), 0.73, 0.0)} if choice([0, 0, 1]) else {}
        if starts:
            emulator["starts"]["red"] = (uniform(0.95, 1.4), *place(1)[1:])
        places = emulator["starts"]
        if "crazyflie" in self.lineup:
            emulator["crazyflie"] = {
                "firmware": choice(["2025.09", "2026.08"]),
                "brushless": choice([False, True]),
            }
        if self.lineup[1:] == ("crazyflie", "crazyflie"):  # the shipped game, which is smaller and faster
            rules = load_config("lab-crazyflie").as_data()["rules"]
            emulator["starts"] = {side: (0.65 * x, 0.65 * y, yaw) for side, (x, y, yaw) in places.items()}
            starts = {side: (x, y, 0.7, yaw) for side, (x, y, _, yaw) in starts.items()}
            return rules | {"flight": rules["flight"] | {"starts": starts}}, emulator
        if "mavlink" not in self.lineup:
            return {"flight": {"starts": starts}}, emulator
        emulator["mavlink"] = {"px4": choice([(), (1,), (1,), (2,), (1, 2)])}
        emulator["starts"] = {side: (x + math.copysign(0.3, x), *rest) for side, (x, *rest) in places.items()}
        starts = {side: (x, y, 0.9, yaw) for side, (x, y, _, yaw) in starts.items()}
        return WIDE_ROOM | {"flight": WIDE_ROOM["flight"] | {"starts": starts}}, emulator
