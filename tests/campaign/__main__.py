"""The fault campaign: `python -m tests.campaign --episodes 10000`. docs/safety.md says what it shows."""

import argparse
import contextlib
import gc
import json
import math
import os
import sys
import traceback
from collections import Counter

from quadgame.games.hockey import arena as hockey_arena
from quadgame.games.hockey.layout import TURN
from quadgame.games.quad import reference
from tests.campaign.episode import Episode
from tests.campaign.session import EPISODES, Session


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.campaign", description=__doc__)
    parser.add_argument("--episodes", type=int, default=800, help="how many to run")
    parser.add_argument("--first", type=int, default=0, help="the first one's number, which is its seed")
    parser.add_argument("--step", type=int, default=1, help="from one's number to the next")
    parser.add_argument("--no-shield", action="store_true", help="show that the campaign can fail")
    parser.add_argument(
        "--faults", nargs="+", default=(), metavar="A,B", help="in place of any: one of each list, in turn"
    )
    options = parser.parse_args()
    if options.no_shield:
        remove_shields()
    numbers = range(options.first, options.first + options.episodes * options.step, options.step)
    outcomes = []
    with contextlib.suppress(KeyboardInterrupt):  # what has run so far is still worth a summary
        for outcome in run(numbers, options.faults):
            outcomes.append(outcome)
            if outcome["problems"]:
                print(json.dumps(outcome), file=sys.stderr)
            if len(outcomes) % EPISODES == 0:
                print(f"{len(outcomes)} of {len(numbers)}", file=sys.stderr)
    failures = [outcome for outcome in outcomes if outcome["problems"]]
    summary = {
        "episodes": len(outcomes),
        "failed": len(failures),
        "games": Counter(outcome["lineup"][0] for outcome in outcomes),
        "phases": Counter(outcome["phase"] for outcome in outcomes),
        "faults": Counter(fault for outcome in outcomes for fault in outcome["faults"]),
        "excused": Counter(excuse for outcome in outcomes for excuse in outcome["excused"]),
        "problems": Counter(problem for outcome in failures for problem in outcome["problems"]),
        "failures": failures,
    }
    print(json.dumps(summary, indent=1))
    return int(bool(failures) or len(outcomes) < len(numbers))


def run(numbers, plan):
    for session_number in sorted({number // EPISODES for number in numbers}):
        session = Session(session_number)
        gc.freeze()  # a collection in a child would copy every page
        for number, _ in enumerate(session.moments(), session_number * EPISODES):
            if number in numbers:
                session.referee.problems.update(session.log.replay())
                yield {"episode": number, "lineup": session.lineup, **branch(session, number, plan)}
            if number >= numbers[-1]:
                return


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
    def steer(reference, measured, wanted, dt, bounds, other, sweep):
        """The limits of speed and acceleration stay."""
        open_air = bounds.copy()
        open_air["field"] = [[-math.inf], [math.inf]]
        open_air["z_safe"], open_air["separation"] = -math.inf, 0.0
        return shielded_steer(reference, measured, wanted, dt, open_air, other, sweep)

    def order(box, side, now, x, y, *speeds):
        _, speed, _ = shielded_order(box, side, now, x, y, *speeds)
        return (float(TURN[side] * x), float(TURN[side] * y)), speed, False

    shielded_steer, reference.steer = reference.steer, steer
    shielded_order, hockey_arena.order = hockey_arena.order, order


if __name__ == "__main__":
    sys.exit(main())
