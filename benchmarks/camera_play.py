"""Goals of `mpc` through the rendered camera, and with perfect poses: python benchmarks/camera_play.py

It plays the shipped `hockey` against `scripted`, through the daemon's core on a simulated clock, so two beams
cross the picture. All poses come 60 times a second, one frame late. Each game has a scene of its own, which
the tracker was not tuned on. A false hold is counted, and resumed.
"""

import argparse
from collections import Counter

import cv2
import numpy as np

from quadgame.config.loading import Overrides, load_config
from quadgame.drivers.camera.emulator.rendered import RenderedCamera
from quadgame.drivers.mocap.message import decode, encode
from quadgame.games.api import Phase
from quadgame.games.hockey.game import GAME
from quadgame.lab.intervals import paired_ratio
from quadgame.sim.rig import Rig

FRAME_S = 1 / 60
REPEATS = 2  # games with perfect poses for each through the camera, since they are much quicker
SETTINGS = [
    f"rules.lag_s={0.01 + FRAME_S}",
    "rules.frame_rate_hz=60",
    "emulator.plant={noise: 0, lag_s: 0.01}",
]


def play(seed, seconds, through_camera):
    noise = 0.001 if through_camera else 0.0001  # what the estimator is told
    settings = [*SETTINGS, f"emulator.seed={seed}", f"rules.noise={noise}"]
    config = load_config("hockey", Overrides({"blue": "mpc", "red": "scripted"}, settings))
    rig, waiting, counts = Rig(config, seed), [], Counter()
    camera = through_camera and RenderedCamera(config.rules, config.robots, seed, say=lambda line: None)

    def late(frame):
        bodies = dict(camera.see(frame.time, rig.world.stage())) if camera else frame.poses
        message = encode(frame.number, frame.time, bodies, True, FRAME_S)
        waiting.append(decode(message, config.bodies, GAME.signals))
        return [waiting.pop(0)] if len(waiting) > 1 else []

    rig.tamper = late
    rig.start()
    before, end = rig.world.table.goals, rig.now + seconds
    while rig.run_until(lambda: rig.phase is not Phase.PLAYING, end - rig.now) and rig.now < end:
        counts["holds" if rig.phase is Phase.HOLDING else "faults"] += 1
        rig.run_until(lambda: not rig.order("resume"), end - rig.now)
    return counts + Counter({side: goals - before[side] for side, goals in rig.world.table.goals.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--games", type=int, default=20, help="of a minute each")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    games = {"perfect": [], "camera": []}
    for seed in range(args.first_seed, args.first_seed + args.games):
        games["perfect"] += [play(seed + 10_000 * repeat, 60, False) for repeat in range(REPEATS)]
        games["camera"].append(play(seed, 60, True))
        perfect = [counts["blue"] for counts in games["perfect"][-REPEATS:]]
        print(f"game {seed}: {dict(games['camera'][-1])}; with perfect poses {perfect}", flush=True)
    print("| poses | goals a minute | conceded a minute | holds | faults |\n|---|---|---|---|---|")
    for name, played in games.items():
        total = sum(played, Counter())
        scored, conceded = total["blue"] / len(played), total["red"] / len(played)
        print(f"| {name} | {scored:.2f} | {conceded:.2f} | {total['holds']} | {total['faults']} |")
    perfect, camera = (np.array([counts["blue"] for counts in played]) for played in games.values())
    kept = paired_ratio(camera, perfect.reshape(-1, REPEATS).mean(axis=1))
    print(f"The camera keeps {kept:.0%} of the goals.")


if __name__ == "__main__":
    main()
