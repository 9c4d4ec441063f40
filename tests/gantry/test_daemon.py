"""Hockey through the `quadgame` command, with the emulated firmware on real ptys."""

import contextlib
import json
import os
import subprocess
import sys
import time

from quadgame.daemon.config_file import find_config
from quadgame.daemon.control_client import Call, NoDaemonError

QUADGAME = [sys.executable, "-m", "quadgame"]
# So that a machine that stalls for seconds raises no alarm.
PATIENT = [
    "deadline_ms=60000",
    "watchdog.starve_s=600",
    "rules.safety={following_error: 1, mallet_hidden_s: 600, start_timeout_s: 600}",
]


class Daemon:
    def __init__(self, folder, process):
        self._folder, self._process = folder, process

    def order(self, name):
        return Call(self._folder / "control", name, 200).reply()

    def until(self, accept):
        give_up_at, status = time.monotonic() + 200, None
        while time.monotonic() < give_up_at and self._process.poll() is None:
            with contextlib.suppress(NoDaemonError):
                if (status := self.order("status"))["ok"] and accept(status):
                    return status
            time.sleep(0.1)
        raise AssertionError(status)

    def end(self):
        self._process.terminate()
        return json.loads(self._process.stdout.read()), self._process.wait()


@contextlib.contextmanager
def running(folder, config, *assignments):
    command = [*QUADGAME, "run", config, "--mock", "--json", "--socket", "control", "--log", "log"]
    command += [f"--set={assignment}" for assignment in (*PATIENT, *assignments)]
    environment = os.environ | {"QUADGAME_RUNTIME_DIR": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
        try:
            yield Daemon(folder, process)
        finally:
            process.terminate()


def goals(status):
    return sum(player["goals"] for player in status["players"].values())


def test_two_grbl_gantries_play_score_reload_and_replay(tmp_path_factory):
    folder = tmp_path_factory.mktemp("g")
    config, shipped = folder / "table.yaml", find_config("hockey-grbl").read_text()
    config.write_text(shipped.replace("{name: mpc}", "{name: still}"))
    patient = [f"players.{side}.robot.timeout_s=600" for side in ("blue", "red")]
    with running(folder, config, "rules.goal_width=0.44", *patient) as daemon:
        daemon.until(lambda status: status["state"] == "playing")
        config.write_text(shipped.replace("{name: mpc}", "{name: scripted}"))
        assert daemon.order("reload")["ok"]
        status = daemon.until(
            lambda status: status["players"]["blue"]["planner"] == "scripted" and goals(status)
        )
        assert status["state"] == "playing"
        summary, exit_status = daemon.end()
    assert (exit_status, summary["state"]) == (0, "stopped")
    assert 1 <= goals(summary) <= sum(summary["emulator"]["goals"].values())
    assert summary["emulator"]["overflowed_bytes"] == {"blue": 0, "red": 0}
    replay = json.loads(subprocess.check_output([*QUADGAME, "replay", folder / "log", "--json"]))
    assert (replay["ticks"], replay["differing"], replay["complete"]) == (summary["ticks"], 0, True)


def test_an_evo_whose_cable_is_pulled_stays_latched_when_it_is_back(tmp_path_factory):
    folder = tmp_path_factory.mktemp("g")
    pulls = [
        {"kind": "unplug", "at_s": 2 * count, "for_s": 0.5} for count in range(1, 100)
    ]  # one finds it armed
    with running(
        folder, "hockey-evo", "players.blue.planner.name=still", f"emulator.faults={json.dumps(pulls)}"
    ) as daemon:
        status = daemon.until(lambda status: status["state"] == "fault")
        assert "was unplugged" in status["fault"]
        status = daemon.until(lambda status: status["players"]["blue"]["robot"] == "ready")
        assert status["state"] == "fault"
        assert not daemon.order("arm")["ok"]
        daemon.order("reset")
        daemon.until(lambda status: daemon.order("arm")["ok"])
