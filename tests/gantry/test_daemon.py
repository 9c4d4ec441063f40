"""Hockey through the `quadgame` command, with the emulated firmware on real ptys."""

import json

from quadgame.config.loading import find_config
from tests.commands import replayed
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


def test_two_grbl_gantries_play_score_reload_and_replay(folder, run_daemon):
    config, shipped = folder / "table.yaml", find_config("hockey-grbl").read_text()
    config.write_text(shipped.replace("{name: mpc}", "{name: still}"))
    timeouts = [f"--set=players.{side}.robot.timeout_s=600" for side in ("blue", "red")]
    daemon = run_daemon(config, "--mock", "--set=rules.goal_width=0.44", *PATIENT, *timeouts)
    daemon.until_state("playing")
    config.write_text(shipped.replace("{name: mpc}", "{name: scripted}"))
    assert daemon.call("reload")["ok"]
    status = daemon.until(lambda status: status["players"]["blue"]["planner"] == "scripted" and goals(status))
    assert status["state"] == "playing"
    summary = daemon.finish()
    assert (daemon.process.returncode, summary["state"]) == (0, "stopped")
    assert 1 <= goals(summary) <= sum(summary["emulator"]["goals"].values())
    assert summary["emulator"]["overflowed_bytes"] == {"blue": 0, "red": 0}
    replay = replayed(summary["log"])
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
