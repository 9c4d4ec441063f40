"""The fault campaign: `python -m tests.campaign --episodes 10000`. docs/safety.md says what it shows.

Each episode injects one to three faults at some moment of a session. They strike the poses, their timing, the
wiring, the links, the batteries, the programs or the operator's commands. The guardian's own death is left to
benchmarks/guardian.py. Unless docs/safety.md excuses it, an episode fails if, by the emulators' true state:

- the drones come near enough to touch or to disturb each other (0.66 m for two QDrone 2), or one touches an
  obstacle, leaves the field, or enters an obstacle's clearance in play;
- a flight ends in anything but a gentle landing, which includes being disarmed above 6 cm;
- a drone is sent a pose that is 0.2 m or 20 degrees wrong (0.53 m or 43 degrees in the rooms for 1.5 m/s), or
  a yaw that steps by a whole turn;
- a mallet is sent or goes out of its reach, is sent too fast, or moves when told to stand;
- a command is late or not finite, a lasting fault goes unnoticed, a hold ends by itself after `pause`, or the
  session never ends;
- a fault or a refusal names a cause that was not injected, or the log does not replay to the same outputs.
"""

import argparse
import contextlib
import functools
import gc
import itertools
import json
import math
import os
import sys
import traceback
from collections import Counter
from multiprocessing import get_context

from quadgame.games.hockey import gantry
from quadgame.games.hockey.layout import TURN
from quadgame.games.quad import reference
from tests.campaign.episode import FAULTS, Episode
from tests.campaign.session import EPISODES, LINEUPS, ROBOTS, Session, is_fast, lineup_of


def main():
    options = parse_arguments()
    if options.no_shield:
        remove_shields()
    numbers = choose_episodes(options)
    sessions = [list(group) for _, group in itertools.groupby(numbers, lambda number: number // EPISODES)]
    outcomes = []
    # What has run before Ctrl-C is still worth a summary.
    with contextlib.suppress(KeyboardInterrupt), get_context("fork").Pool(options.workers) as pool:
        for batch in pool.imap(functools.partial(run_session, plan=options.faults), sessions):
            outcomes += batch
            for outcome in batch:
                if outcome["problems"] or options.verbose:
                    print(json.dumps(outcome), file=sys.stderr)
            print(f"{len(outcomes)} of {len(numbers)}", file=sys.stderr)
    summary = summarise(outcomes)
    print(json.dumps(summary, indent=1))
    return int(bool(summary["failed"]) or len(outcomes) < len(numbers))


def parse_arguments():
    parser = argparse.ArgumentParser(
        prog="python -m tests.campaign",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--episodes", type=int, default=1000, help="how many to run")
    parser.add_argument("--first", type=int, default=0, help="the first one's number, which is its seed")
    parser.add_argument("--step", type=int, default=1, help="from one's number to the next")
    parser.add_argument("--workers", type=int, default=1, help="how many sessions run at once")
    parser.add_argument("--game", choices=sorted(FAULTS), help="only this game's episodes")
    parser.add_argument("--robot", choices=sorted(ROBOTS), help="only episodes with this driver")
    parser.add_argument(
        "--faults", nargs="+", default=(), metavar="A,B", help="in place of any: one of each list, in turn"
    )
    parser.add_argument("--fast", action="store_true", help="only episodes in rooms for 1.5 m/s")
    parser.add_argument("--verbose", action="store_true", help="print every episode, not only failures")
    parser.add_argument("--no-shield", action="store_true", help="show that the campaign can fail")
    return parser.parse_args()


def choose_episodes(options):
    """An episode keeps its number whatever is left out, so `--first N --episodes 1` always repeats it."""

    def wanted(number):
        game, *drivers = lineup_of(number)
        if options.fast and not is_fast(number):
            return False
        return options.game in (None, game) and (not options.robot or options.robot in drivers)

    candidates = range(options.first, sys.maxsize, options.step)
    if not any(map(wanted, candidates[: EPISODES * len(LINEUPS)])):
        sys.exit("no episode has that game and robot; change --game, --robot or --step")
    return list(itertools.islice(filter(wanted, candidates), options.episodes))


def summarise(outcomes):
    failures = [outcome for outcome in outcomes if outcome["problems"]]
    return {
        "episodes": len(outcomes),
        "failed": len(failures),
        "games": Counter(outcome["lineup"][0] for outcome in outcomes),
        "phases": Counter(outcome["phase"] for outcome in outcomes),
        "faults": Counter(fault for outcome in outcomes for fault in outcome["faults"]),
        "excused": Counter(excuse for outcome in outcomes for excuse in outcome["excused"]),
        "problems": Counter(problem for outcome in failures for problem in outcome["problems"]),
        "failures": failures,
    }


def run_session(numbers, plan):
    """The outcomes of these episodes, which all belong to one session."""
    session, outcomes = Session(numbers[0] // EPISODES), []
    gc.disable()  # a collection in a child would copy every page
    for number, _ in enumerate(session.moments(), numbers[0] // EPISODES * EPISODES):
        if number in numbers:
            session.referee.problems.update(session.log.replay())
            outcomes.append({"episode": number, "lineup": session.lineup, **branch(session, number, plan)})
        if number == numbers[-1]:
            break
    gc.collect()
    return outcomes


def branch(session, number, plan):
    """A child process is a copy of the whole session, so no episode has to take off for itself."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            outcome = Episode(session, number).run(plan)
        except BaseException:
            outcome = {"faults": [], "phase": "", "excused": [], "problems": [traceback.format_exc()]}
        os.write(writer, json.dumps(outcome).encode())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        outcome = json.load(pipe)
    os.waitpid(child, 0)
    return outcome


def remove_shields():
    def advance(reference, measured, wanted, yaw_rate, dt, bounds, *rest):
        """The limits of speed and acceleration stay."""
        open_air = bounds.copy()
        open_air["field"] = [[-math.inf], [math.inf]]
        open_air["box_count"], open_air["separation"] = 0, 0.0
        return shielded_advance(reference, measured, wanted, yaw_rate, dt, open_air, *rest)

    def order(box, side, now, x, y, *speeds):
        _, speed, _ = shielded_order(box, side, now, x, y, *speeds)
        return (float(TURN[side] * x), float(TURN[side] * y)), speed, False

    shielded_advance, reference._advance = reference._advance, advance
    shielded_order, gantry.shielded_order = gantry.shielded_order, order


if __name__ == "__main__":
    sys.exit(main())
