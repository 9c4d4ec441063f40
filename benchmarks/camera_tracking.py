"""The camera's tracker beside the usual recipe, on rendered scenes: python benchmarks/camera_tracking.py

Each scene has its own tilt (up to 25 degrees), lens, colours, lamps, noise and compression. It has markings
in the puck's colour, a gantry, hands and shots of up to 10 m/s, and is calibrated from clicks that miss by a
pixel. The tracker was tuned on the seeds below 1200. Errors are against the renderer's truth, so they include
the calibration's. A puck reported more than its radius from the true one is false.

The recipe thresholds the whole frame in HSV and takes the largest contour's centroid. It gets the tracker's
calibration, a mask of the table, and for each scene the thresholds and the opening that do best against the
truth. Its error counts only the frames that it gets right, and its time is that without mask or opening.
Times are CPU time on one thread, after decoding.
"""

import argparse
import itertools
import math
import time
from collections import Counter, defaultdict

import cv2
import numpy as np

from quadgame.drivers.camera.emulator.scene import MARKER_HEIGHTS, Scene
from quadgame.drivers.camera.geometry import table_corners
from quadgame.drivers.camera.learn import learn
from quadgame.drivers.camera.tracker import Tracker
from quadgame.errors import InputError
from quadgame.games.hockey.rules import HockeyRules
from quadgame.games.hockey.table import Table

RULES = HockeyRules()
RATE_HZ = 100


def action(seed, frames):
    """Shots of up to 10 m/s between mallets that never rest. In each 5 s a hand reaches in for 0.8 s."""
    rng, table = np.random.default_rng(seed), Table(RULES, seed)
    back, front, across = RULES.reach
    for frame in range(frames):
        if frame % 20 == 0:
            table.follow("blue", (rng.uniform(back, front), rng.uniform(-across, across)))
            table.follow("red", (-rng.uniform(back, front), rng.uniform(-across, across)))
        if frame % 50 == 0 and abs(table.puck[0]) < RULES.length / 2:
            speed, angle = rng.choice([0.3, rng.uniform(1, 10), 10.0]), rng.uniform(0, math.tau)
            table.puck[2:] = speed * math.cos(angle), speed * math.sin(angle)
        if frame % 500 == 0:
            hand_x, wall = rng.uniform(back, front), rng.choice([-1, 1])
        table.advance(1 / RATE_HZ)
        bodies = {side: mallet.tolist() for side, mallet in table.mallets.items()}
        if abs(table.puck[0]) < RULES.length / 2:
            bodies["puck"] = table.puck.tolist()
        depth = 0.3 * math.sin(math.pi * (frame % 500 - 400) / 80)
        hand = (hand_x, wall * (RULES.width / 2 + 0.1 - depth), 0, 0) if 400 <= frame % 500 < 480 else None
        yield frame / RATE_HZ, bodies, hand


class Recipe:
    def __init__(self, calibration, examples):
        self.geometry = calibration.geometry()
        outline = np.concatenate(
            [np.linspace(a, b, 9) for a, b in itertools.pairwise(table_corners(1, 0.5)[[0, 1, 2, 3, 0]])]
        )
        self.mask = np.zeros(calibration.size[::-1], np.uint8)
        cv2.fillPoly(self.mask, [self.geometry.to_pixels(outline).round().astype(np.int32)], 255)
        self.colours = {
            body: cv2.cvtColor(np.uint8([[marker.rgb]]), cv2.COLOR_RGB2HSV_FULL)[0, 0].tolist()
            for body, marker in calibration.markers.items()
        }
        examples = [(self.hsv(shot.picture), shot.puck) for shot in examples]

        def cost(choice):
            places = ((self.puck(hsv, *choice), truth) for hsv, truth in examples)
            return sum(min(math.dist(place, truth), 0.022) if place else 0.022 for place, truth in places)

        self.choice = min(itertools.product((6, 14), (0.55, 0.8), (0.4, 0.7), (0, 7)), key=cost)

    @staticmethod
    def hsv(picture):
        return cv2.cvtColor(picture, cv2.COLOR_BGR2HSV_FULL)

    def threshold(self, hsv, body, hues, saturation, value, wrap=False):
        hue, s, v = self.colours[body]
        turns = [turn for turn in (-256, 0, 256) if -hues <= hue + turn <= 255 + hues] if wrap else [0]
        masks = [
            cv2.inRange(hsv, (hue + turn - hues, saturation * s, value * v), (hue + turn + hues, 255, 255))
            for turn in turns
        ]
        return masks[0] if len(masks) == 1 else masks[0] | masks[1]

    @staticmethod
    def centroid(mask):
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        moments = cv2.moments(max(contours, key=cv2.contourArea)) if contours else {"m00": 0}
        return (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]) if moments["m00"] else None

    def puck(self, hsv, hues, saturation, value, opening):
        mask = self.threshold(hsv, "puck", hues, saturation, value, wrap=True) & self.mask
        if opening:
            mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((opening, opening), np.uint8))
        pixel = self.centroid(mask)
        return pixel and self.geometry.to_table(pixel, MARKER_HEIGHTS["puck"]).tolist()

    def run_bare(self, picture):
        """Returns the CPU time for the puck alone, and for all three bodies."""
        start, hsv, times = time.thread_time(), self.hsv(picture), []
        for body in ("puck", "blue", "red"):
            self.centroid(self.threshold(hsv, body, *self.choice[:3]))
            times.append(time.thread_time() - start)
        return times[0], times[-1]


class Tally:
    def __init__(self):
        self.counts, self.values = Counter(), defaultdict(list)

    def add_puck(self, name, place, shot):
        error = math.dist(place, shot.puck) if place and shot.puck else math.inf
        right = error < RULES.puck_radius
        self.counts[name, "frames"] += 1
        self.counts[name, "false"] += bool(place) and not right
        self.counts[name, "showing"] += shot.puck_shows >= 0.5
        self.counts[name, "found"] += right and shot.puck_shows >= 0.5
        if right:
            self.values[name, "error"].append(error)

    def rms_mm(self, *key):
        return 1000 * math.sqrt(np.mean(np.square(self.values[key])))

    def row(self, name):
        counts = {what: self.counts[name, what] for what in ("frames", "false", "showing", "found")}
        times = 1000 * np.array(self.values[name, "time"])
        return (
            f"| {name} | {self.rms_mm(name, 'error'):.2f} | {counts['found'] / counts['showing']:.2%} | "
            f"{counts['false']} in {counts['frames']} | {times.mean():.3f} | {np.percentile(times, 99):.3f} |"
        )


def run_scene(seed, frames, exposure_s, tally):
    scene = Scene(RULES, ["blue"], seed, exposure_s)
    still, clicks = scene.set_up()
    calibration = learn(still, clicks, RULES, ["blue"]).calibration
    examples = [
        scene.shoot(*moment) for moment in itertools.islice(action(seed, frames), 0, None, frames // 12)
    ]
    tracker, recipe = Tracker(calibration), Recipe(calibration, [shot for shot in examples if shot.puck])
    Tracker(calibration).warm_up()
    hand_at, noticed, alarmed = -math.inf, False, False
    for frame, (now, bodies, hand) in enumerate(action(seed, frames)):
        shot = scene.shoot(now, bodies, hand)
        start = time.thread_time()
        found = tracker.track(shot.picture, now)
        tally.values["tracker", "time"].append(time.thread_time() - start)
        tally.add_puck("tracker", found["puck"][:2] if "puck" in found else None, shot)
        if frame % 4 == 0:  # it has no memory, so a sample of the frames is enough
            puck_alone, all_three = recipe.run_bare(shot.picture)
            tally.values["recipe", "time"].append(all_three)
            tally.values["recipe", "puck time"].append(puck_alone)
            tally.add_puck("recipe", recipe.puck(recipe.hsv(shot.picture), *recipe.choice), shot)
        for side in found.keys() - {"puck"}:
            tally.values[side, "error"].append(math.dist(found[side][:2], bodies[side][:2]))
        if hand:
            if now - hand_at > 1:
                tally.counts["hands"] += 1
                entered_at, noticed = now, False
            hand_at = now
            if tracker.intruder and not noticed:
                noticed = True
                tally.values["hand", "delay"].append(now - entered_at)
        elif now - hand_at > 1:
            tally.counts["false holds"] += bool(tracker.intruder) and not alarmed
            tally.counts["clear frames"] += 1
        alarmed = bool(tracker.intruder)


def report(tally):
    print("| | RMS mm | found where half shows | false pucks | mean ms | p99 ms |\n|---|---|---|---|---|---|")
    print(tally.row("tracker"), tally.row("recipe"), sep="\n")
    print(
        f"The recipe for the puck alone takes {1000 * np.mean(tally.values['recipe', 'puck time']):.3f} ms."
    )
    for side, where in (("blue", "under its gantry"), ("red", "under a hand")):
        share = len(tally.values[side, "error"]) / tally.counts["tracker", "frames"]
        print(f"The mallet {where}: seen in {share:.1%} of frames, {tally.rms_mm(side, 'error'):.2f} mm RMS.")
    delays = tally.values["hand", "delay"]
    print(
        f"Hands: {len(delays)} of {tally.counts['hands']} noticed, a median {np.median(delays):.2f} s after "
        f"they set out from 0.1 m beyond the wall; {tally.counts['false holds']} false holds in "
        f"{tally.counts['clear frames'] / RATE_HZ:.0f} s without one."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first-seed", type=int, default=1200)
    parser.add_argument("--scenes", type=int, default=60)
    parser.add_argument("--frames", type=int, default=500, help="in each scene")
    parser.add_argument("--exposure-ms", type=float, default=1.0)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    tally = Tally()
    for seed in range(args.first_seed, args.first_seed + args.scenes):
        try:
            run_scene(seed, args.frames, args.exposure_ms / 1000, tally)
        except InputError as error:
            print(f"scene {seed} was refused at calibration: {error}")
        if (seed - args.first_seed + 1) % 5 == 0 or seed == args.first_seed + args.scenes - 1:
            print(f"\nAfter seed {seed}:")
            report(tally)


if __name__ == "__main__":
    main()
