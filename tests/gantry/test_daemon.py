"""Hockey through the `quadgame` command, with the emulated firmware on real ptys."""

import json

from quadgame.config.loading import find_config
from tests.commands import quadgame_here
from tests.running import LENIENT, UNGUARDED

# So that a machine that stalls for seconds raises no alarm.
PATIENT = (
    *LENIENT,
    *UNGUARDED,
    "--set=deadline_ms=60000",
    "--set=rules.safety={following_error: 1, mallet_hidden_s: 600, start_timeout_s: 600}",
)


def goals(status):
    return sum(player["goals"] for player in status["players"].values())


# Its actions depend on how many rounds it was given between frames, which only the log can tell a replay.
RESTLESS = """
import time
from quadgame.planners.hockey.scripted import Scripted

class Restless(Scripted):
    after_cap, rounds = 2, 0

    def plan(self, state, budget):
        x, y = super().plan(state, budget)
        return x, y + 1e-9 * self.rounds

    def after_plan(self, budget):
        budget.cap -= int(time.monotonic() * 1000) % 2 * hasattr(budget, "_until")  # as a busy machine would
        while budget.more():
            self.rounds += 1
"""


def test_two_grbl_gantries_play_score_reload_and_replay(folder, run_daemon):
    config, shipped = folder / "table.yaml", find_config("hockey-grbl").read_text()
    config.write_text(shipped.replace("{name: mpc}", "{name: still}"))
    timeouts = [f"--set=players.{side}.robot.timeout_s=600" for side in ("blue", "red")]
    daemon = run_daemon(config, "--mock", "--set=rules.goal_width=0.44", *PATIENT, *timeouts)
    daemon.until_state("playing")
    (folder / "restless.py").write_text(RESTLESS)
    config.write_text(shipped.replace("{name: mpc}", "{name: 'restless.py:Restless'}"))
    assert daemon.call("reload")["ok"]
    status = daemon.until(lambda status: "Restless" in status["players"]["blue"]["planner"] and goals(status))
    assert status["state"] == "playing"
    summary = daemon.finish()
    assert (daemon.process.returncode, summary["state"]) == (0, "stopped")
    assert 1 <= goals(summary) <= sum(summary["emulator"]["goals"].values())
    assert summary["emulator"]["overflowed_bytes"] == {"blue": 0, "red": 0}
    trust = "--trust", f"{folder}/restless.py:Restless"
    replay = json.loads(quadgame_here("replay", summary["log"], "--json", *trust).stdout)
    assert (replay["differing"], replay["complete"]) == (0, True)
    assert replay["plans_rerun"] > 0


def test_an_evo_whose_cable_is_pulled_stays_latched_when_it_is_back(run_daemon):
    # Again and again, so that one finds it armed.
    pulls = json.dumps([{"kind": "unplug", "at_s": 2 * count, "for_s": 0.5} for count in range(1, 100)])
    daemon = run_daemon("hockey-evo", "--mock", "--blue=still", f"--set=emulator.faults={pulls}", *PATIENT)
    assert "was unplugged" in daemon.until_state("fault")["fault"]
    assert daemon.until(lambda status: status["players"]["blue"]["robot"] == "ready")["state"] == "fault"
    assert not daemon.call("arm")["ok"]
    assert daemon.call("reset")["ok"]
    daemon.until(lambda status: daemon.call("arm")["ok"])
